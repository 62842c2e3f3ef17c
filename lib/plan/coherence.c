#include "lib/plan/blocks.h"

#include <stdlib.h>

/* How the task in hand uses a datum. All zero between tasks. */
struct usage {
    uint8_t mode; /* merged over its arguments; a whole's includes its tiles' */
    bool added;   /* its access is among the task's */

    uint32_t split; /* for a whole: the one split that the task uses, or STFI_ANY_PART */
};

struct pass {
    struct stfi_builder builder;
    struct stfi_tile_state *tiles;
    struct stfi_blocks blocks;
    struct usage *usage;
    struct stfi_task task;
    enum stfi_place place;
};

static void for_each_datum(struct pass *pass, void (*step)(struct pass *, uint32_t datum,
                                                           uint32_t whole, unsigned mode)) {
    for (uint32_t i = 0; i < pass->task.arg_count; i++) {
        const unsigned mode = stfi_arg_mode(pass->task.args[i]);
        const uint32_t datum = stfi_arg_number(pass->task.args[i]);
        if (mode != 0)
            step(pass, datum, stfi_key_whole(pass->builder.key, datum), mode);
    }
}

/* A write covers its datum and needs no fetch, unless the task is empty and so writes nothing, or
 * it writes only a tile. */
static void merge_modes(struct pass *pass, uint32_t datum, uint32_t whole, unsigned mode) {
    struct usage *usage = &pass->usage[whole];
    const uint32_t split =
        datum == whole ? STFI_ANY_PART : stfi_key_parents(pass->builder.key)[datum];
    usage->split = usage->mode == 0 || usage->split == split ? split : STFI_ANY_PART;
    usage->mode |= mode | (datum == whole ? 0 : STFI_READS);
    pass->usage[datum].mode |= mode;
}

/* A task that names a whole, or tiles of two of its splits, counts as using the whole. */
static bool by_tiles(const struct pass *pass, uint32_t whole) {
    return pass->usage[whole].split != STFI_ANY_PART;
}

static void prepare(struct pass *pass, uint32_t datum, uint32_t whole, unsigned mode) {
    (void)mode;
    struct stfi_builder *builder = &pass->builder;
    struct usage *usage = &pass->usage[whole];
    const bool writes = usage->mode & STFI_WRITES;
    if (by_tiles(pass, whole)) {
        stfi_tiles_enter_phase(builder, pass->tiles, whole, usage->split, writes);
        stfi_tiles_before(builder, pass->tiles, datum, pass->place,
                          (pass->usage[datum].mode & STFI_READS) || pass->task.empty);
        return;
    }
    const bool fetches = ((usage->mode & STFI_READS) || pass->task.empty) &&
                         stfi_builder_lacks(builder, whole, pass->place);
    if (fetches || !writes)
        stfi_tiles_enter_phase(builder, pass->tiles, whole, STFI_ANY_PART, false);
    if (fetches)
        stfi_builder_make_valid(builder, whole, pass->place);
}

static void add_access(struct pass *pass, uint32_t datum, uint32_t whole, unsigned mode) {
    (void)mode;
    if (!by_tiles(pass, whole)) {
        datum = whole;
    } else if (!pass->usage[whole].added) {
        stfi_tiles_hold_whole(&pass->builder, pass->tiles, whole, pass->place);
        pass->usage[whole].added = true;
    }
    if (!pass->usage[datum].added)
        stfi_builder_access(&pass->builder, datum, pass->usage[datum].mode, pass->place);
    pass->usage[datum].added = true;
}

static void apply_write(struct pass *pass, uint32_t datum, uint32_t whole, unsigned mode) {
    if (!(mode & STFI_WRITES))
        return;
    if (!by_tiles(pass, whole)) {
        pass->builder.current[whole] = (struct stfi_exit){(uint8_t)STFI_AT(pass->place), true};
        stfi_tiles_end_phase(pass->tiles, whole);
    } else if (pass->usage[datum].added) {
        stfi_tiles_after_write(&pass->builder, pass->tiles, datum, pass->place);
        pass->usage[datum].added = false; /* once, however often it is named */
    }
}

static void forget(struct pass *pass, uint32_t datum, uint32_t whole, unsigned mode) {
    (void)mode;
    pass->usage[datum] = pass->usage[whole] = (struct usage){0};
}

/* To the memory pass, a temporary whose contents last through a block is used by its markers. */
static void hold_temporaries(struct pass *pass) {
    for (uint32_t i = 0; i < pass->blocks.listed_count; i++) {
        const uint32_t whole = pass->blocks.listed[i];
        if (!pass->usage[whole].added &&
            stfi_blocks_lives_through(&pass->builder, &pass->blocks, whole))
            stfi_builder_access(&pass->builder, whole, STFI_WRITES, STFI_DEVICE);
    }
}

static void add_task(struct pass *pass) {
    const struct stfi_task *task = &pass->task;
    pass->place = stfi_kind_place(task->kind);
    if (stfi_kind_marks(task->kind))
        stfi_blocks_before_marker(&pass->builder, pass->tiles, &pass->blocks,
                                  pass->builder.origin.task_start);
    for_each_datum(pass, merge_modes);
    for_each_datum(pass, prepare);
    for_each_datum(pass, add_access);
    if (stfi_kind_marks(task->kind))
        hold_temporaries(pass);
    const size_t value_size = stfi_task_value_size(task);
    struct stfi_op *op = stfi_builder_op(&pass->builder, task->empty ? STFI_NOTHING : task->kind);
    if (op) {
        op->value_size = value_size;
        op->placed = task->placed;
    }
    for_each_datum(pass, apply_write);
    for_each_datum(pass, forget);
    pass->builder.origin.value_start += value_size;
}

static void add_ops(struct pass *pass) {
    struct stfi_builder *builder = &pass->builder;
    bool has_arena = false;
    for (uint32_t datum = 0; datum < builder->datum_count; datum++) {
        builder->current[datum].valid = builder->states[datum] & STFI_STATE_VALID;
        has_arena |= stfi_state_in_arena(builder->states[datum], STFI_DEVICE);
    }
    if (has_arena)
        stfi_builder_op(builder, STFI_ARENA_ALLOC);

    uint32_t count = 0;
    for (size_t start = 0; start < stfi_key_task_words(builder->key); start = pass->task.end) {
        pass->task = stfi_key_task(builder->key, start);
        builder->origin.task = count++;
        builder->origin.task_start = (uint32_t)start;
        add_task(pass);
    }

    /* Work that the caller queues after the epoch may read wrapped device memory. */
    for (uint32_t datum = 0; datum < builder->datum_count; datum++)
        if ((builder->states[datum] & STFI_STATE_USERS_DEVICE) && builder->current[datum].written)
            stfi_builder_make_valid(builder, datum, STFI_DEVICE);
    if (has_arena)
        stfi_builder_op(builder, STFI_ARENA_FREE);
}

stf_status stfi_plan_coherence(struct stfi_key key, struct stfi_schedule *schedule) {
    const uint32_t datum_count = stfi_key_datum_count(key);
    struct pass pass = {
        .builder = {.key = key, .states = stfi_key_states(key), .datum_count = datum_count},
        .tiles = stfi_tiles_begin(key),
        .usage = calloc((size_t)datum_count + 1, sizeof *pass.usage),
    };
    struct stfi_builder *builder = &pass.builder;
    builder->current = calloc((size_t)datum_count + 1, sizeof *builder->current);
    builder->failed = !stfi_blocks_begin(key, &pass.blocks) || !pass.tiles || !pass.usage ||
                      !builder->current || !stfi_buffer_reserve(&builder->accesses, 0);
    if (!builder->failed)
        add_ops(&pass);
    stfi_blocks_free(&pass.blocks);
    free(pass.tiles);
    free(pass.usage);

    *schedule = (struct stfi_schedule){
        .ops = builder->ops.bytes,
        .op_count = (uint32_t)(builder->ops.size / sizeof(struct stfi_op)),
        .accesses = builder->accesses.bytes,
        .access_count = (uint32_t)(builder->accesses.size / sizeof(struct stfi_access)),
        .exits = builder->current,
        .datum_count = datum_count,
    };
    if (builder->failed) {
        stfi_schedule_free(schedule);
        return builder->full ? STF_ERROR_TOO_LARGE : STF_ERROR_OUT_OF_MEMORY;
    }
    if (stfi_key_has_blocks(key))
        stfi_blocks_link(schedule->ops, schedule->op_count);
    return STF_OK;
}

void stfi_schedule_free(struct stfi_schedule *schedule) {
    free(schedule->ops);
    free(schedule->accesses);
    free(schedule->exits);
    *schedule = (struct stfi_schedule){0};
}
