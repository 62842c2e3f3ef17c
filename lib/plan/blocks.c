#include "lib/plan/blocks.h"

#include <stdlib.h>

struct stfi_block_use {
    /* Over the epoch. A datum is contained if its first task overwrites it, and its last comes
     * before the end of the body that the first is in. No iteration then sees another's contents.
     */
    uint32_t first_word; /* plus one */
    uint32_t body;       /* the word of the marker that starts that body, plus one; or 0 */
    uint32_t body_depth;
    bool contained;

    /* In the block in hand. */
    uint8_t places;
    bool written;
    bool by_tiles;
    bool local; /* contained in the block */
};

static void find_contained(struct stfi_key key, struct stfi_block_use *uses) {
    uint32_t bodies[STFI_MAX_DEPTH + 1] = {0};
    uint32_t depth = 0;
    for (uint32_t start = 0; start < stfi_key_task_words(key);) {
        const struct stfi_task task = stfi_key_task(key, start);
        for (uint32_t i = 0; i < task.arg_count; i++) {
            const unsigned mode = stfi_arg_mode(task.args[i]);
            if (mode == 0)
                continue;
            const uint32_t datum = stfi_arg_number(task.args[i]);
            const uint32_t whole = stfi_key_whole(key, datum);
            struct stfi_block_use *use = &uses[whole];
            if (use->first_word == 0)
                *use = (struct stfi_block_use){.first_word = start + 1,
                                               .body = bodies[depth],
                                               .body_depth = depth,
                                               .contained = true};
            if (use->first_word == start + 1)
                use->contained &= mode == STFI_WRITES && datum == whole && !task.empty;
            use->contained &= depth >= use->body_depth && bodies[use->body_depth] == use->body;
        }
        depth += stfi_kind_opens(task.kind);
        depth -= task.kind == STFI_BLOCK_END;
        if (stfi_kind_opens(task.kind) || task.kind == STFI_BLOCK_ELSE)
            bodies[depth] = start + 1;
        start = (uint32_t)task.end;
    }
}

bool stfi_blocks_begin(struct stfi_key key, struct stfi_blocks *blocks) {
    *blocks = (struct stfi_blocks){0};
    if (!stfi_key_has_blocks(key))
        return true;
    const size_t count = (size_t)stfi_key_datum_count(key) + 1;
    blocks->uses = calloc(count, sizeof *blocks->uses);
    blocks->listed = calloc(count, sizeof *blocks->listed);
    if (blocks->uses)
        find_contained(key, blocks->uses);
    return blocks->uses && blocks->listed;
}

void stfi_blocks_free(struct stfi_blocks *blocks) {
    free(blocks->uses);
    free(blocks->listed);
}

static void list_task(struct stfi_key key, struct stfi_blocks *blocks, const struct stfi_task *task,
                      uint32_t block_start) {
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const unsigned mode = stfi_arg_mode(task->args[i]);
        if (mode == 0)
            continue;
        const uint32_t datum = stfi_arg_number(task->args[i]);
        const uint32_t whole = stfi_key_whole(key, datum);
        struct stfi_block_use *use = &blocks->uses[whole];
        if (use->places == 0) {
            blocks->listed[blocks->listed_count++] = whole;
            use->written = use->by_tiles = false;
            use->local = use->contained && use->first_word > block_start + 1;
        }
        use->places |= STFI_AT(stfi_kind_place(task->kind));
        use->written |= (mode & STFI_WRITES) != 0;
        use->by_tiles |= datum != whole;
    }
}

static void list_block(struct stfi_key key, struct stfi_blocks *blocks, uint32_t block_start) {
    while (blocks->listed_count > 0)
        blocks->uses[blocks->listed[--blocks->listed_count]].places = 0;
    uint32_t depth = 0;
    size_t start = block_start;
    do {
        const struct stfi_task task = stfi_key_task(key, start);
        list_task(key, blocks, &task, block_start);
        depth += stfi_kind_opens(task.kind);
        depth -= task.kind == STFI_BLOCK_END;
        start = task.end;
    } while (depth > 0);
}

static void make_valid(struct stfi_builder *builder, struct stfi_tile_state *tiles, uint32_t whole,
                       enum stfi_place place) {
    if (!stfi_builder_lacks(builder, whole, place))
        return;
    stfi_tiles_enter_phase(builder, tiles, whole, STFI_ANY_PART, false);
    stfi_builder_make_valid(builder, whole, place);
}

/* The same at every marker of a block, which is what makes its ends agree. */
static void settle(struct stfi_builder *builder, struct stfi_tile_state *tiles, uint32_t whole,
                   const struct stfi_block_use *use) {
    const unsigned places = use->places | (use->by_tiles ? STFI_AT(tiles[whole].anchor) : 0);
    const enum stfi_place home = places & STFI_AT(STFI_DEVICE) ? STFI_DEVICE : STFI_HOST;
    make_valid(builder, tiles, whole, home);
    if (use->written)
        builder->current[whole].valid = (uint8_t)STFI_AT(home);
    else if (places & STFI_AT(STFI_HOST))
        make_valid(builder, tiles, whole, STFI_HOST);
    stfi_tiles_end_phase(tiles, whole);
}

void stfi_blocks_before_marker(struct stfi_builder *builder, struct stfi_tile_state *tiles,
                               struct stfi_blocks *blocks, uint32_t start) {
    const enum stfi_kind kind = stfi_key_task(builder->key, start).kind;
    if (stfi_kind_opens(kind))
        blocks->open[blocks->depth++] = start;
    list_block(builder->key, blocks, blocks->open[blocks->depth - 1]);
    blocks->depth -= kind == STFI_BLOCK_END;
    for (uint32_t i = 0; i < blocks->listed_count; i++)
        settle(builder, tiles, blocks->listed[i], &blocks->uses[blocks->listed[i]]);
}

bool stfi_blocks_lives_through(const struct stfi_builder *builder, const struct stfi_blocks *blocks,
                               uint32_t whole) {
    return stfi_state_size_class(builder->states[whole]) != 0 && !blocks->uses[whole].local;
}

/* What a conditional node's body can hold. A stream task might capture what it cannot. */
static bool fits_conditional(const struct stfi_op *op) {
    return !op->placed && op->kind != STFI_HOST_CALL && !stfi_kind_streams(op->kind);
}

void stfi_blocks_link(struct stfi_op *ops, uint32_t op_count) {
    uint32_t open[STFI_MAX_DEPTH];
    uint32_t depth = 0;
    for (uint32_t i = 0; i < op_count; i++) {
        if (stfi_kind_opens(ops[i].kind)) {
            open[depth++] = i;
            ops[i].partner = i;
        } else if (depth > 0 && stfi_kind_marks(ops[i].kind)) {
            struct stfi_op *opening = &ops[open[depth - 1]];
            struct stfi_op *previous = &ops[opening->partner];
            previous->partner = i;
            if (ops[i].kind == STFI_BLOCK_END) {
                ops[i].partner = open[--depth];
                ops[i].driven = previous->driven = opening->driven;
            }
        } else if (!fits_conditional(&ops[i])) {
            for (uint32_t d = 0; d < depth; d++)
                ops[open[d]].driven = true;
        }
    }
}
