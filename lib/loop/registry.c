#include "lib/loop/registry.h"

#include "lib/base/hash.h"
#include "lib/loop/copy.h"
#include "lib/loop/frame.h"
#include "lib/loop/generate.h"
#include "lib/loop/refusals.h"

#include <stdlib.h>

/* The loop's slot, or the empty one where it belongs. The table must have slots. */
static struct stfi_known_loop **probe(const struct stfi_registry *registry, const stf_loop *loop) {
    for (size_t index = stfi_hash_word((uintptr_t)loop);; index++) {
        struct stfi_known_loop **slot = &registry->slots[index & (registry->capacity - 1)];
        if (!*slot || (*slot)->description.loop == loop)
            return slot;
    }
}

static bool make_room(struct stfi_registry *registry) {
    if (2 * (registry->count + 1) <= registry->capacity)
        return true;
    struct stfi_registry grown = *registry;
    grown.capacity = registry->capacity ? 2 * registry->capacity : 16;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < registry->capacity; i++)
        if (registry->slots[i])
            *probe(&grown, registry->slots[i]->description.loop) = registry->slots[i];
    free(registry->slots);
    *registry = grown;
    return true;
}

static stf_status add(struct stfi_registry *registry, const stf_loop *loop,
                      struct stfi_known_loop **known, struct stfi_error *error) {
    struct stfi_description description;
    const stf_status status = stfi_describe_loop(loop, &description, error);
    if (status != STF_OK)
        return status;
    *known = make_room(registry) ? calloc(1, sizeof **known) : NULL;
    if (!*known)
        return stfi_fail_host_memory(error, "a loop");
    (*known)->description = description;
    *probe(registry, loop) = *known;
    registry->count++;
    return STF_OK;
}

stf_status stfi_registry_find(struct stfi_registry *registry, const stf_loop *loop,
                              struct stfi_known_loop **known, struct stfi_error *error) {
    if (!loop)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "the loop is NULL");
    *known = registry->count != 0 ? *probe(registry, loop) : NULL;
    if (*known)
        return STF_OK;
    if (!stfi_loop_is_expanded(loop))
        return stfi_fail(error, STF_ERROR_INVALID_HANDLE,
                         "the loop was made neither by a macro nor by this context");
    return add(registry, loop, known, error);
}

stf_status stfi_registry_adopt(struct stfi_registry *registry, stf_loop *loop,
                               struct stfi_error *error) {
    struct stfi_known_loop *known = NULL;
    const stf_status status = add(registry, loop, &known, error);
    if (status == STF_OK)
        known->owned = loop;
    else
        free(loop);
    return status;
}

stf_status stfi_registry_create(struct stfi_registry *registry, const stf_loop_source *source,
                                const stf_loop **loop, struct stfi_error *error) {
    const stf_loop given = {.source = *source};
    struct stfi_description description;
    stf_status status = stfi_describe_loop(&given, &description, error);
    if (status != STF_OK)
        return status;
    stf_loop *copy = stfi_loop_copy(source);
    if (!copy)
        return stfi_fail_host_memory(error, "a loop");
    status = stfi_registry_adopt(registry, copy, error);
    if (status != STF_OK)
        return status;
    *loop = copy;
    registry->has_text_loops = true;
    return STF_OK;
}

static void set_function(struct stfi_known_loop *known, const void *kernel) {
    const stf_loop_source *source = &known->description.loop->source;
    uint32_t count = 0;
    for (; count < source->param_count; count++) {
        const stf_param *param = &source->params[count];
        known->sizes[count] =
            (uint32_t)(param->kind == STF_PARAM_VALUE ? param->size : sizeof(void *));
    }
    known->sizes[count++] = (uint32_t)stfi_frame_size(&known->description);
    if (known->description.reduction_count != 0)
        known->sizes[count++] = sizeof(void *);
    known->signature = (stf_signature_){.count = count, .sizes = known->sizes};
    known->function = (stf_function){.kernel = kernel, .signature_ = &known->signature};
}

static stf_status load(struct stfi_backend *backend, const struct stfi_program *program,
                       const void **kernel) {
    if (!backend->ops->load_program)
        return stfi_cuda_backend_check(program, backend->error);
    const stf_status status = backend->ops->enter(backend);
    if (status != STF_OK)
        return status;
    return stfi_backend_leave(backend, backend->ops->load_program(backend, program, kernel));
}

/* The advice goes first, as a long log is cut short. */
static void explain_unknown_name(const stf_loop *loop, struct stfi_error *error) {
    if (strstr(error->message, "\" is undefined") || strstr(error->message, "incomplete type"))
        stfi_error_prefix(error, "%s",
                          stfi_loop_is_expanded(loop)
                              ? "a type, constant or function of the file must be in an "
                                "STF_DEFINITIONS that the loop lists"
                              : "a type, constant or function must be in the source's "
                                "definitions, such as an STF_DEFINITIONS");
}

stf_status stfi_known_loop_compile(struct stfi_known_loop *known, struct stfi_backend *backend) {
    if (known->function.kernel)
        return STF_OK;
    struct stfi_text text = {0};
    struct stfi_program program;
    const void *kernel = NULL;
    stf_status status = stfi_check_meaning(known->description.loop, backend->error);
    if (status == STF_OK)
        status = stfi_generate(&known->description, &text, &program, backend->error);
    if (status == STF_OK)
        status = load(backend, &program, &kernel);
    stfi_buffer_free(&text.buffer);
    if (status == STF_ERROR_COMPILE)
        explain_unknown_name(known->description.loop, backend->error);
    if (status == STF_OK)
        set_function(known, kernel);
    else
        stfi_error_prefix(backend->error, "compiling %s",
                          stfi_loop_name(known->description.loop).text);
    return status;
}

void stfi_registry_free(struct stfi_registry *registry) {
    for (size_t i = 0; i < registry->capacity; i++) {
        if (registry->slots[i])
            free(registry->slots[i]->owned);
        free(registry->slots[i]);
    }
    free(registry->slots);
    stfi_buffer_free(&registry->tickets.pages);
    *registry = (struct stfi_registry){0};
}
