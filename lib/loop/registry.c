#include "lib/loop/registry.h"

#include "lib/base/hash.h"
#include "lib/base/size.h"
#include "lib/loop/description.h"

#include <stdlib.h>
#include <stf/loop.h>
#include <string.h>

/* Loops that are given as text at run time. */

/* The copy is made twice: with no memory to measure it, and then for real. */
struct block {
    unsigned char *memory;
    size_t size;
};

static void *append(struct block *block, const void *bytes, size_t size) {
    void *copy = block->memory ? block->memory + block->size : NULL;
    if (copy && bytes)
        memcpy(copy, bytes, size);
    block->size += stfi_round_up(size, sizeof(uint64_t));
    return copy;
}

static const char *append_text(struct block *block, const char *text) {
    return text ? append(block, text, strlen(text) + 1) : NULL;
}

static const stf_param *append_params(struct block *block, const stf_loop_source *source) {
    stf_param params[STF_MAX_LOOP_PARAMS];
    for (size_t i = 0; i < source->param_count; i++) {
        const bool has_operator = stfi_has_own_operation(&source->params[i]);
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
    copy.indices = append_text(block, source->indices);
    copy.body = append_text(block, source->body);
    copy.params = append_params(block, source);
    copy.definitions = append_definitions(block, source);
    if (loop)
        *loop = (stf_loop){.source = copy};
    return loop;
}

/* A loop with a copy of a checked source and of all that it points to but its site, in one block
 * for free(). NULL when out of memory. */
static stf_loop *loop_copy(const stf_loop_source *source) {
    struct block measured = {0};
    (void)append_loop(&measured, source);
    struct block block = {.memory = malloc(measured.size)};
    return append_loop(&block, source);
}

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
    (*known)->description.serial = ++registry->last_serial;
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
    stf_loop given = {.source = *source};
    struct stfi_description description;
    stf_status status = stfi_describe_loop(&given, &description, error);
    if (status != STF_OK)
        return status;
    stf_loop *copy =
        stfi_sites_keep(&registry->sites, &given.source.site) ? loop_copy(&given.source) : NULL;
    if (!copy)
        return stfi_fail_host_memory(error, "a loop");
    status = stfi_registry_adopt(registry, copy, error);
    if (status != STF_OK)
        return status;
    *loop = copy;
    registry->has_text_loops = true;
    return STF_OK;
}

struct stfi_known_loop *stfi_registry_find_created(const struct stfi_registry *registry,
                                                   const stf_loop *loop) {
    struct stfi_known_loop *known = registry->count != 0 ? *probe(registry, loop) : NULL;
    return known && known->owned && !stfi_loop_is_expanded(known->owned) ? known : NULL;
}

/* The entries after it are put in again, as a search stops at an empty slot. */
static void remove_one(struct stfi_registry *registry, const stf_loop *loop) {
    struct stfi_known_loop **slot = loop ? probe(registry, loop) : NULL;
    if (!slot || !*slot)
        return;
    free((*slot)->owned);
    free(*slot);
    *slot = NULL;
    registry->count--;
    const size_t mask = registry->capacity - 1;
    for (size_t i = (size_t)(slot - registry->slots) + 1; registry->slots[i & mask]; i++) {
        struct stfi_known_loop *moved = registry->slots[i & mask];
        registry->slots[i & mask] = NULL;
        *probe(registry, moved->description.loop) = moved;
    }
}

void stfi_registry_remove(struct stfi_registry *registry, struct stfi_known_loop *known) {
    remove_one(registry, known->for_part);
    for (size_t i = 0; i < STF_MAX_LOOP_PARAMS; i++)
        remove_one(registry, known->for_total[i]);
    remove_one(registry, known->description.loop);
}

void stfi_registry_free(struct stfi_registry *registry) {
    for (size_t i = 0; i < registry->capacity; i++) {
        if (registry->slots[i])
            free(registry->slots[i]->owned);
        free(registry->slots[i]);
    }
    free(registry->slots);
    stfi_sites_free(&registry->sites);
    stfi_buffer_free(&registry->counters.pages);
    stfi_buffer_free(&registry->boxes.placed);
    stfi_buffer_free(&registry->parts);
    *registry = (struct stfi_registry){0};
}
