#include "lib/check/contents.h"

#include <string.h>

static stf_status move_now(struct stfi_backend *backend, const struct stfi_move_request *request) {
    const stf_status status = backend->ops->move(backend, request);
    return status == STF_OK ? backend->ops->wait(backend) : status;
}

static stf_status download(struct stfi_backend *backend, struct stfi_contents contents,
                           void *target) {
    return move_now(backend, &(struct stfi_move_request){.target = target,
                                                         .source = contents.memory,
                                                         .traversal.run = contents.layout->span});
}

static void pack(const struct stfi_layout *layout, void *target, const void *source) {
    const struct stfi_layout packed = stfi_layout_packed(layout);
    const struct stfi_traversal traversal = stfi_traversal_copy(&packed, layout);
    stfi_traversal_run(&traversal, target, source);
}

/* A row of a matrix spans all of it, so the device packs it into pinned memory. */
static stf_status gather(struct stfi_backend *backend, struct stfi_contents contents,
                         void *target) {
    const struct stfi_layout packed = stfi_layout_packed(contents.layout);
    struct stfi_move_request request = {.source = contents.memory,
                                        .traversal = stfi_traversal_copy(&packed, contents.layout)};
    stf_status status =
        backend->ops->allocate(backend, STFI_HOST, packed.span, false, &request.target);
    if (status != STF_OK)
        return status;
    status = move_now(backend, &request);
    if (status == STF_OK)
        memcpy(target, request.target, packed.span);
    const stf_status released =
        backend->ops->release(backend, STFI_HOST, packed.span, request.target);
    return status != STF_OK ? status : released;
}

stf_status stfi_contents_read(struct stfi_backend *backend, struct stfi_contents contents,
                              struct stfi_buffer *elements) {
    void *target = stfi_buffer_extend(elements, stfi_layout_bytes(contents.layout));
    if (!target)
        return stfi_fail_host_memory(backend->error, "checking");
    if (contents.place == STFI_HOST || backend->unified) {
        pack(contents.layout, target, contents.memory);
        return STF_OK;
    }
    return (contents.layout->packed ? download : gather)(backend, contents, target);
}

stf_status stfi_contents_write(struct stfi_backend *backend, struct stfi_contents contents,
                               const void *source) {
    const size_t size = stfi_layout_bytes(contents.layout);
    void *pinned = NULL;
    stf_status status = backend->ops->allocate(backend, STFI_HOST, size, true, &pinned);
    if (status != STF_OK)
        return status;
    pack(contents.layout, pinned, source);
    status = move_now(
        backend, &(struct stfi_move_request){.target = contents.memory,
                                             .source = pinned,
                                             .traversal = stfi_traversal_unpack(contents.layout)});
    const stf_status released = backend->ops->release(backend, STFI_HOST, size, pinned);
    return status != STF_OK ? status : released;
}

stf_status stfi_contents_zero(struct stfi_backend *backend, struct stfi_contents contents) {
    const size_t span = contents.layout->span;
    if (contents.place == STFI_HOST || backend->unified) {
        memset(contents.memory, 0, span);
        return STF_OK;
    }
    const unsigned char zero = 0;
    const struct stfi_layout bytes = {.rank = 1,
                                      .packed = true,
                                      .span = span,
                                      .element_size = 1,
                                      .extent = {span, 1, 1, 1},
                                      .stride = {1, span, span, span}};
    return move_now(backend, &(struct stfi_move_request){contents.memory, &zero, sizeof zero,
                                                         stfi_traversal_fill(&bytes), false});
}
