#include "lib/record/signatures.h"

#include <stdlib.h>

enum { MAX_PREPARED = 64 };

struct prepared {
    size_t threads;
    size_t shared_bytes;
    struct stfi_attributes attributes;
    size_t max_blocks;
};

static bool make_room(struct stfi_signatures *signatures) {
    if (2 * (signatures->count + 1) <= signatures->capacity)
        return true;
    struct stfi_signatures grown = {
        .capacity = signatures->capacity ? 2 * signatures->capacity : 16,
        .count = signatures->count,
    };
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < signatures->capacity; i++)
        if (signatures->slots[i].kernel)
            *stfi_signatures_probe(&grown, signatures->slots[i].kernel) = signatures->slots[i];
    free(signatures->slots);
    *signatures = grown;
    return true;
}

static stf_status inspect(struct stfi_signatures *signatures, struct stfi_backend *backend,
                          const stf_function *function) {
    if (!make_room(signatures))
        return stfi_fail_host_memory(backend->error, "a kernel's signature");
    stf_status status = backend->ops->enter(backend);
    if (status != STF_OK)
        return status;
    struct stfi_signature signature = {.kernel = function->kernel};
    status = stfi_gpu_inspect_kernel(backend, function, stfi_declared_param_count(function),
                                     &signature.info);
    status = stfi_backend_leave(backend, status);
    if (status != STF_OK) {
        stfi_buffer_free(&signature.info.param_sizes);
        return status;
    }
    *stfi_signatures_probe(signatures, function->kernel) = signature;
    signatures->count++;
    return STF_OK;
}

stf_status stfi_signatures_find(struct stfi_signatures *signatures, struct stfi_backend *backend,
                                const stf_function *function, struct stfi_signature **signature) {
    if (!stfi_signatures_known(signatures, function->kernel)) {
        const stf_status status = inspect(signatures, backend, function);
        if (status != STF_OK)
            return status;
    }
    *signature = stfi_signatures_probe(signatures, function->kernel);
    return STF_OK;
}

stf_status stfi_signature_prepare(struct stfi_signature *signature, struct stfi_backend *backend,
                                  size_t threads, size_t shared_bytes,
                                  struct stfi_attributes attributes, size_t *max_blocks) {
    attributes.priority = 0;
    struct prepared wanted = {threads, shared_bytes, attributes, 0};
    const struct prepared *known = signature->prepared.bytes;
    const size_t count = signature->prepared.size / sizeof *known;
    for (size_t i = 0; i < count; i++) {
        if (memcmp(&known[i], &wanted, offsetof(struct prepared, max_blocks)) == 0) {
            *max_blocks = known[i].max_blocks;
            return STF_OK;
        }
    }

    stf_status status = backend->ops->enter(backend);
    if (status != STF_OK)
        return status;
    status = stfi_gpu_prepare_launch(backend, &signature->info, threads, shared_bytes, attributes,
                                     &wanted.max_blocks);
    status = stfi_backend_leave(backend, status);
    if (status != STF_OK)
        return status;
    *max_blocks = wanted.max_blocks;

    if (count == MAX_PREPARED)
        signature->prepared.size = 0;
    struct prepared *added = stfi_buffer_extend(&signature->prepared, sizeof *added);
    if (!added)
        return stfi_fail_host_memory(backend->error, "a kernel's signature");
    *added = wanted;
    return STF_OK;
}

void stfi_signatures_clear(struct stfi_signatures *signatures) {
    for (size_t i = 0; i < signatures->capacity; i++) {
        stfi_buffer_free(&signatures->slots[i].info.param_sizes);
        stfi_buffer_free(&signatures->slots[i].prepared);
    }
    free(signatures->slots);
    *signatures = (struct stfi_signatures){0};
}
