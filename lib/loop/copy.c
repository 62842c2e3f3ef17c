#include "lib/loop/copy.h"

#include <stdlib.h>
#include <string.h>

/* The copy is made twice: with no memory to measure it, and then for real. */
struct block {
    unsigned char *memory;
    size_t size;
};

static void *append(struct block *block, const void *bytes, size_t size) {
    void *copy = block->memory ? block->memory + block->size : NULL;
    if (copy && bytes)
        memcpy(copy, bytes, size);
    block->size += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    return copy;
}

static const char *append_text(struct block *block, const char *text) {
    return text ? append(block, text, strlen(text) + 1) : NULL;
}

static const stf_param *append_params(struct block *block, const stf_loop_source *source) {
    stf_param params[STF_MAX_LOOP_PARAMS];
    for (size_t i = 0; i < source->param_count; i++) {
        const bool has_operator = source->params[i].kind == STF_PARAM_REDUCE;
        params[i] = source->params[i];
        params[i].type = append_text(block, params[i].type);
        params[i].name = append_text(block, params[i].name);
        params[i].combine = append_text(block, has_operator ? params[i].combine : NULL);
        params[i].identity = append_text(block, has_operator ? params[i].identity : NULL);
    }
    return append(block, params, source->param_count * sizeof *params);
}

static const stf_definitions *const *append_definitions(struct block *block,
                                                        const stf_loop_source *source) {
    const stf_definitions **list = append(block, NULL, source->definition_count * sizeof *list);
    for (size_t i = 0; i < source->definition_count; i++) {
        stf_definitions group = *source->definitions[i];
        group.name = append_text(block, group.name);
        group.text = append_text(block, group.text);
        const stf_definitions *copy = append(block, &group, sizeof group);
        if (list)
            list[i] = copy;
    }
    return list;
}

static stf_loop *append_loop(struct block *block, const stf_loop_source *source) {
    stf_loop *loop = append(block, NULL, sizeof *loop);
    stf_loop_source copy = *source;
    copy.site.name = append_text(block, source->site.name);
    copy.site.file = append_text(block, source->site.file);
    copy.indices = append_text(block, source->indices);
    copy.body = append_text(block, source->body);
    copy.params = append_params(block, source);
    copy.definitions = append_definitions(block, source);
    if (loop)
        *loop = (stf_loop){.source = copy};
    return loop;
}

stf_loop *stfi_loop_copy(const stf_loop_source *source) {
    struct block measured = {0};
    (void)append_loop(&measured, source);
    struct block block = {.memory = malloc(measured.size)};
    return append_loop(&block, source);
}
