#include "lib/base/buffer.h"
#include "lib/plan/schedule.h"

#include <stdlib.h>

struct builder {
    const uint32_t *states;
    uint32_t datum_count;
    struct stfi_exit *current; /* each datum's state at this point of the program */
    uint8_t *modes;            /* per datum, merged over the task in hand; 0 between tasks */
    struct stfi_buffer ops;
    struct stfi_buffer accesses;
    struct stfi_op origin; /* the task in hand, as inserted operations name it */
    bool failed;
};

static void add_access(struct builder *b, uint32_t datum, unsigned mode, enum stfi_place place) {
    struct stfi_access *access = stfi_buffer_extend(&b->accesses, sizeof *access);
    if (access)
        *access = (struct stfi_access){datum, (uint8_t)mode, (uint8_t)place};
    else
        b->failed = true;
}

/* Ends an operation: it owns the accesses added since the one before it. */
static void add_op(struct builder *b, enum stfi_kind kind, size_t value_size) {
    struct stfi_op *op = b->failed ? NULL : stfi_buffer_extend(&b->ops, sizeof *op);
    if (!op) {
        b->failed = true;
        return;
    }
    const uint32_t access_end = (uint32_t)(b->accesses.size / sizeof(struct stfi_access));
    *op = b->origin;
    op->kind = kind;
    op->access_count = access_end - op->first_access;
    op->value_size = value_size;
    b->origin.first_access = access_end;
}

static void add_arena_op(struct builder *b, enum stfi_kind kind) {
    add_access(b, b->datum_count, STFI_WRITES, STFI_DEVICE);
    add_op(b, kind, 0);
}

static void make_valid(struct builder *b, uint32_t datum, enum stfi_place place) {
    const uint32_t state = b->states[datum];
    struct stfi_exit *current = &b->current[datum];
    if (state & (STFI_STATE_EMPTY | STFI_STATE_UNIFIED))
        return;
    if (current->valid == 0 || (current->valid & STFI_AT(place)))
        return;
    current->valid |= STFI_AT(place);

    const uint32_t users = place == STFI_HOST ? STFI_STATE_USERS_HOST : STFI_STATE_USERS_DEVICE;
    const bool keep_gaps = (state & users) && (state & STFI_STATE_USERS_GAPS);
    add_access(b, datum, STFI_FETCHES, place);
    if (stfi_state_in_arena(state, STFI_DEVICE))
        add_access(b, b->datum_count, STFI_READS, STFI_DEVICE);
    add_op(b, keep_gaps ? STFI_FETCH_WALK : STFI_FETCH_BLOCK, 0);
}

/* A write covers its datum and needs no fetch, unless the task is empty and so writes nothing. */
static void fetch_inputs(struct builder *b, const struct stfi_task *task) {
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const unsigned mode = stfi_arg_mode(task->args[i]);
        if (mode == 0)
            continue;
        const uint32_t datum = stfi_arg_number(task->args[i]);
        b->modes[datum] |= mode;
        if ((mode & STFI_READS) || task->empty)
            make_valid(b, datum, stfi_kind_place(task->kind));
    }
}

static void add_task(struct builder *b, const struct stfi_task *task) {
    const enum stfi_place place = stfi_kind_place(task->kind);
    bool uses_arena = false;
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const uint32_t datum = stfi_arg_number(task->args[i]);
        if (stfi_arg_mode(task->args[i]) == 0 || b->modes[datum] == 0)
            continue;
        add_access(b, datum, b->modes[datum], place);
        if (b->modes[datum] & STFI_WRITES)
            b->current[datum] = (struct stfi_exit){(uint8_t)STFI_AT(place), true};
        b->modes[datum] = 0;
        uses_arena |= stfi_state_in_arena(b->states[datum], place);
    }
    if (uses_arena)
        add_access(b, b->datum_count, STFI_READS, STFI_DEVICE);
    const size_t value_size = stfi_task_value_size(task);
    add_op(b, task->empty ? STFI_NOTHING : task->kind, value_size);
    b->origin.value_start += value_size;
}

static void build(struct builder *b, struct stfi_key key) {
    bool has_arena = false;
    for (uint32_t datum = 0; datum < b->datum_count; datum++) {
        b->current[datum].valid = b->states[datum] & STFI_STATE_VALID;
        has_arena |= stfi_state_in_arena(b->states[datum], STFI_DEVICE);
    }
    if (has_arena)
        add_arena_op(b, STFI_ARENA_ALLOC);

    uint32_t count = 0;
    for (size_t start = 0; start < stfi_key_task_words(key) && !b->failed; count++) {
        const struct stfi_task task = stfi_key_task(key, start);
        b->origin.task = count;
        b->origin.task_start = (uint32_t)start;
        fetch_inputs(b, &task);
        add_task(b, &task);
        start = task.end;
    }

    /* Work that the caller queues after the epoch may read wrapped device memory. */
    for (uint32_t datum = 0; datum < b->datum_count; datum++)
        if ((b->states[datum] & STFI_STATE_USERS_DEVICE) && b->current[datum].written)
            make_valid(b, datum, STFI_DEVICE);
    if (has_arena)
        add_arena_op(b, STFI_ARENA_FREE);
}

bool stfi_plan_coherence(struct stfi_key key, struct stfi_schedule *schedule) {
    struct builder b = {.states = stfi_key_states(key), .datum_count = stfi_key_datum_count(key)};
    b.current = calloc((size_t)b.datum_count + 1, sizeof *b.current);
    b.modes = calloc((size_t)b.datum_count + 1, sizeof *b.modes);
    b.failed = !b.current || !b.modes || !stfi_buffer_reserve(&b.accesses, 0);
    if (!b.failed)
        build(&b, key);
    free(b.modes);

    *schedule = (struct stfi_schedule){
        .ops = b.ops.bytes,
        .op_count = (uint32_t)(b.ops.size / sizeof(struct stfi_op)),
        .accesses = b.accesses.bytes,
        .access_count = (uint32_t)(b.accesses.size / sizeof(struct stfi_access)),
        .exits = b.current,
        .datum_count = b.datum_count,
    };
    if (b.failed)
        stfi_schedule_free(schedule);
    return !b.failed;
}

void stfi_schedule_free(struct stfi_schedule *schedule) {
    free(schedule->ops);
    free(schedule->accesses);
    free(schedule->exits);
    *schedule = (struct stfi_schedule){0};
}
