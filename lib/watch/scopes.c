#include "lib/watch/scopes.h"

#include <stdio.h>

/* A section, by its serial number, or a block, by its opening task. */
struct level {
    bool is_block;
    uint64_t identity;
    uint32_t scope;
};

struct walk {
    const struct stfi_run *run;
    struct stfi_buffer *scopes;
    struct stfi_section_path path;
    uint32_t blocks[STFI_MAX_DEPTH];
    uint32_t block_count;
    struct level levels[1 + 2 * STFI_MAX_SECTIONS + STFI_MAX_DEPTH];
    uint32_t depth;
};

static bool enter(struct walk *walk, bool is_block, uint64_t identity, const char *name) {
    const uint32_t number = (uint32_t)(walk->scopes->size / sizeof(struct stfi_scope));
    struct stfi_scope *scope = stfi_buffer_extend(walk->scopes, sizeof *scope);
    if (!scope)
        return false;
    scope->parent = walk->depth != 0 ? walk->levels[walk->depth - 1].scope : 0;
    scope->is_block = is_block;
    (void)snprintf(scope->name, sizeof scope->name, "%s", name ? name : "block");
    walk->levels[walk->depth++] = (struct level){is_block, identity, number};
    return true;
}

/* Leaves all levels from the first that has ended, and enters those that are then missing. */
static bool follow(struct walk *walk) {
    const struct stfi_section_path *path = &walk->path;
    uint32_t section = 0;
    uint32_t block = 0;
    for (; 1 + section + block < walk->depth;) {
        const struct level *level = &walk->levels[1 + section + block];
        if (level->is_block && block < walk->block_count && level->identity == walk->blocks[block])
            block++;
        else if (!level->is_block && section < path->count &&
                 level->identity == path->sections[section]->serial)
            section++;
        else
            break;
    }
    walk->depth = 1 + section + block;
    bool ok = true;
    for (; ok && section < path->count; section++)
        ok = enter(walk, false, path->sections[section]->serial, path->sections[section]->name);
    for (; ok && block < walk->block_count; block++)
        ok = enter(walk, true, walk->blocks[block],
                   stfi_run_site(walk->run, walk->blocks[block]).name);
    return ok;
}

bool stfi_scopes_find(const struct stfi_run *run, struct stfi_buffer *scopes, uint32_t *by_task) {
    struct walk walk = {.run = run, .scopes = scopes};
    if (!enter(&walk, false, 0, ""))
        return false;
    size_t start = 0;
    for (uint32_t number = 0; number < run->epoch->task_count; number++) {
        const struct stfi_task task = stfi_key_task(run->recorded, start);
        stfi_sections_find(run->sections, run->epoch, number, &walk.path);
        if (stfi_kind_opens(task.kind))
            walk.blocks[walk.block_count++] = number;
        if (!follow(&walk))
            return false;
        by_task[number] = walk.levels[walk.depth - 1].scope;
        walk.block_count -= task.kind == STFI_BLOCK_END;
        start = task.end;
    }
    return true;
}
