#include "lib/passes/stays.h"

#include <stdlib.h>

/* What accesses name after the data and the arena: these, the chunks, and two for each stay. */
enum { LOADS, STORES, FIRST_CHUNK };
enum { ROOM, CONTENTS };

#define UNSTAGED (SIZE_MAX - 1)

/* For each temporary, which keeps planning linear. */
enum { MOST_SLOTS_TRIED = 1024 };

struct staging_slot {
    size_t offset, size;
    uint32_t last_use;
};

static void check(struct stfi_stays *s, bool had_memory) {
    if (!had_memory && s->status == STF_OK)
        s->status = STF_ERROR_OUT_OF_MEMORY;
}

static uint32_t stay_count(const struct stfi_stays *s) {
    return (uint32_t)(s->stays.size / sizeof(struct stfi_stay));
}

static uint32_t order_of(const struct stfi_stays *s, uint32_t stay, unsigned aspect) {
    return FIRST_CHUNK + s->footprints.chunk_count + 2 * stay + aspect;
}

uint32_t stfi_stays_order_count(const struct stfi_stays *s) {
    return order_of(s, stay_count(s), ROOM);
}

static void add_access(struct stfi_stays *s, struct stfi_buffer *to, struct stfi_access access) {
    if (s->status == STF_OK)
        s->status = stfi_accesses_add(to, access);
}

static void order(struct stfi_stays *s, struct stfi_buffer *to, uint32_t what, unsigned mode) {
    add_access(s, to, (struct stfi_access){s->dag->datum_count + 1 + what, (uint8_t)mode, 0});
}

/* As in an epoch with regions, every operation reads the arena, and a barrier writes it. */
static void add_op(struct stfi_stays *s, struct stfi_op op, bool is_barrier) {
    add_access(s, &s->accesses,
               (struct stfi_access){s->dag->datum_count, is_barrier ? STFI_WRITES : STFI_READS,
                                    STFI_DEVICE});
    const struct stfi_op *ops = s->ops.bytes;
    const size_t count = s->ops.size / sizeof op;
    op.first_access = count != 0 ? ops[count - 1].first_access + ops[count - 1].access_count : 0;
    op.access_count = (uint32_t)(s->accesses.size / sizeof(struct stfi_access)) - op.first_access;
    check(s, stfi_buffer_append(&s->ops, &op, sizeof op));
}

static void add_pending(struct stfi_stays *s, size_t first) {
    const struct stfi_access *pending = s->pending.bytes;
    for (size_t i = first; i < s->pending.size / sizeof *pending; i++)
        add_access(s, &s->accesses, pending[i]);
    s->pending.size = first * sizeof *pending;
}

void stfi_stays_keep_op(struct stfi_stays *s) {
    const struct stfi_op *op = &s->dag->ops[s->op];
    STFI_FOR_ACCESSES (access, s->dag, op)
        if (access->datum != s->dag->datum_count)
            add_access(s, &s->accesses, *access);
    add_pending(s, 0);
    add_op(s, *op, stfi_kind_is_marker(op->kind));
}

/* Copies. */

static uint32_t last_use_of(const struct stfi_stays *s, struct stfi_chunks chunks) {
    uint32_t last = 0;
    for (uint32_t c = chunks.first; c < chunks.end; c++)
        last = (uint32_t)stfi_larger(last, s->footprints.chunks[c].last_use);
    return last;
}

/* A temporary takes the first slot that is large enough and whose last one is dead. One that lasts
 * through a region needs a slot that no iteration uses. */
static void stage(struct stfi_stays *s, uint32_t whole) {
    const struct stfi_chunks chunks = s->footprints.of_datum[whole];
    const struct staging_slot wanted = {s->dag->spill.staging_size,
                                        stfi_chunks_room(&s->footprints, chunks),
                                        last_use_of(s, chunks)};
    const bool lasts_through = s->op <= s->region_end && wanted.last_use >= s->region_end;
    const uint32_t first_use = lasts_through ? s->region_start : s->op;
    struct staging_slot *slots = s->staging.bytes;
    const size_t count = s->staging.size / sizeof *slots;
    for (size_t tried = 0; tried < stfi_smaller(count, MOST_SLOTS_TRIED); tried++) {
        const size_t i = count > MOST_SLOTS_TRIED ? s->staging_cursor++ % count : tried;
        if (slots[i].last_use < first_use && slots[i].size >= wanted.size) {
            slots[i].last_use = wanted.last_use;
            s->staged_at[whole] = slots[i].offset;
            order(s, &s->accesses, LOADS, STFI_READS);
            return;
        }
    }
    check(s, stfi_buffer_append(&s->staging, &wanted, sizeof wanted));
    s->staged_at[whole] = wanted.offset;
    s->dag->spill.staging_size = stfi_add_bytes(wanted.offset, wanted.size);
}

/* The pending accesses from `first_pending` on are the copy's. */
static void add_copy(struct stfi_stays *s, uint32_t number, struct stfi_chunks chunks,
                     enum stfi_place to, size_t first_pending) {
    struct stfi_dag *dag = s->dag;
    const struct stfi_chunk *first = &s->footprints.chunks[chunks.first];
    const struct stfi_dag_datum *whole = &dag->data[first->whole];
    add_access(s, &s->accesses, (struct stfi_access){first->whole, STFI_NAMES, (uint8_t)to});
    if (s->staged_at[first->whole] == UNSTAGED)
        stage(s, first->whole);
    order(s, &s->accesses, to == STFI_DEVICE ? LOADS : STORES, STFI_WRITES);
    for (uint32_t c = chunks.first; c < chunks.end; c++)
        order(s, &s->accesses, FIRST_CHUNK + c, to == STFI_DEVICE ? STFI_READS : STFI_WRITES);
    add_pending(s, first_pending);

    const struct stfi_spill_move move = {first->start, stfi_chunks_bytes(&s->footprints, chunks),
                                         stfi_stay(s, number)->origin, s->staged_at[first->whole]};
    const bool keeps_gaps = to == STFI_HOST && whole->has_gaps;
    add_op(s,
           (struct stfi_op){.kind = keeps_gaps ? STFI_FETCH_STRIDED : STFI_FETCH_CONTIGUOUS,
                            .task = dag->ops[s->op].task,
                            .served = STFI_NONE,
                            .spill_move = (uint32_t)(dag->spill.moves.size / sizeof move) + 1},
           false);
    check(s, stfi_buffer_append(&dag->spill.moves, &move, sizeof move));
}

static size_t pending_count(const struct stfi_stays *s) {
    return s->pending.size / sizeof(struct stfi_access);
}

void stfi_stay_load(struct stfi_stays *s, uint32_t number) {
    const size_t first_pending = pending_count(s);
    order(s, &s->pending, order_of(s, number, ROOM), STFI_WRITES);
    add_copy(s, number, stfi_stay(s, number)->chunks, STFI_DEVICE, first_pending);
}

static bool is_read_again(const struct stfi_stays *s, uint32_t chunk) {
    const uint32_t next = s->chunks[chunk].next_need;
    const struct stfi_need *need = next != STFI_NONE ? &s->footprints.needs[next] : NULL;
    return s->footprints.chunks[chunk].last_use >= s->op &&
           !(need && need->overwrites && need->stretch == s->stretch);
}

/* A region may not run, so what it pins stays dirty. */
void stfi_stay_store(struct stfi_stays *s, uint32_t number) {
    struct stfi_stay *stay = stfi_stay(s, number);
    struct stfi_chunks dirty = stay->dirty;
    while (dirty.first < dirty.end && !is_read_again(s, dirty.first))
        dirty.first++;
    while (dirty.first < dirty.end && !is_read_again(s, dirty.end - 1))
        dirty.end--;
    if (dirty.first == dirty.end)
        return;
    const size_t first_pending = pending_count(s);
    order(s, &s->pending, order_of(s, number, ROOM), STFI_READS);
    order(s, &s->pending, order_of(s, number, CONTENTS), STFI_WRITES);
    add_copy(s, number, dirty, STFI_HOST, first_pending);
    stay->was_stored = true;
    if (!stfi_stay_is_pinned(s, number))
        stay->dirty = (struct stfi_chunks){0};
}

void stfi_stay_evict(struct stfi_stays *s, uint32_t number) {
    struct stfi_stay *stay = number != STFI_NONE ? stfi_stay(s, number) : NULL;
    if (!stay || !stay->is_resident)
        return;
    stfi_stay_store(s, number);
    stay->is_resident = false;
    for (uint32_t c = stay->chunks.first; c < stay->chunks.end; c++)
        s->chunks[c].stay = STFI_NONE;
}

struct stfi_pins stfi_stays_pin_all(struct stfi_stays *s) {
    const struct stfi_pins outer = s->pins;
    s->pins = (struct stfi_pins){stay_count(s), stay_count(s)};
    return outer;
}

void stfi_stays_evict_unpinned(struct stfi_stays *s) {
    for (; s->pins.swept < stay_count(s); s->pins.swept++)
        stfi_stay_evict(s, s->pins.swept);
}

/* Finding room. */

/* A block is settled once its users are far enough behind to be over by the time that the copies
 * get to it. Taking a fresher one would make copies and tasks take turns. */
enum price { FREE, ONLY_ORDERS_TASKS, NEEDED_LATER, UNSETTLED, NEEDED_SOON };

enum { OPS_TO_SETTLE = 256 };

static uint64_t priced(enum price price, uint64_t detail) {
    return (uint64_t)price << 61 | detail;
}

static uint64_t price_of(const void *user, const struct stfi_window_block *block) {
    const struct stfi_stays *s = user;
    if (block->stay == STFI_NONE)
        return priced(FREE, block->size);
    const struct stfi_stay *stay = stfi_stay(s, block->stay);
    if (stay->is_resident && (stfi_stay_is_pinned(s, block->stay) || stay->held_for == s->op + 1))
        return STFI_PRICELESS;
    const bool is_live = stay->is_resident && stay->last_use >= s->op;
    if (is_live && stay->next_op != STFI_NONE &&
        s->demand[stay->next_op] - s->demand[s->op] < s->lead)
        return priced(NEEDED_SOON, STFI_NONE - stay->next_op);
    if (s->clock - stay->clock >= s->lead || s->op - stay->last_op >= OPS_TO_SETTLE)
        return is_live ? priced(NEEDED_LATER, STFI_NONE - stay->next_op)
                       : priced(FREE, block->size);
    const bool has_copies = is_live || stay->was_stored || s->claim_loads;
    return priced(has_copies ? UNSETTLED : ONLY_ORDERS_TASKS, stay->last_op);
}

static bool must_load(const struct stfi_stays *s, const struct stfi_need *need) {
    bool has_contents = false;
    for (uint32_t c = need->chunks.first; c < need->chunks.end; c++)
        has_contents |= s->chunks[c].has_contents;
    return s->always_loads || (has_contents && !need->overwrites);
}

static void find_next_op(const struct stfi_stays *s, struct stfi_stay *stay) {
    uint32_t next = STFI_NONE;
    for (uint32_t c = stay->chunks.first; c < stay->chunks.end; c++)
        next = (uint32_t)stfi_smaller(next, s->chunks[c].next_need);
    stay->next_op = next != STFI_NONE ? s->footprints.needs[next].op : STFI_NONE;
}

/* A stay of many chunks is often needed again after fewer needs than that. */
static void find_op_after(const struct stfi_stays *s, struct stfi_stay *stay,
                          const struct stfi_need *used) {
    const struct stfi_footprints *f = &s->footprints;
    const size_t later = (size_t)(f->needs + f->first_need[s->dag->op_count] - used) - 1;
    for (size_t i = 1; i <= stfi_smaller(later, stay->chunks.end - stay->chunks.first); i++) {
        if (used[i].chunks.first < stay->chunks.end && stay->chunks.first < used[i].chunks.end) {
            stay->next_op = used[i].op;
            return;
        }
    }
    find_next_op(s, stay);
}

/* Without a load, the operation in hand waits for the room's earlier users itself. */
static bool begin_stay(struct stfi_stays *s, const struct stfi_need *need) {
    const struct stfi_footprints *f = &s->footprints;
    const size_t room = stfi_chunks_room(f, need->chunks);
    s->claim_loads = must_load(s, need);
    const struct stfi_window_run run = stfi_window_find(&s->window, room, price_of, s);
    if (run.first == run.end)
        return false;
    const struct stfi_window_block *blocks = stfi_window_blocks(&s->window);
    const size_t first_pending = pending_count(s);
    for (size_t i = run.first; i < run.end; i++) {
        stfi_stay_evict(s, blocks[i].stay);
        if (blocks[i].stay != STFI_NONE)
            order(s, &s->pending, order_of(s, blocks[i].stay, ROOM), STFI_WRITES);
    }
    const uint32_t number = stay_count(s);
    struct stfi_stay stay = {.chunks = need->chunks,
                             .origin = blocks[run.first].offset +
                                       stfi_chunks_skew(f, need->chunks) -
                                       f->chunks[need->chunks.first].start,
                             .clock = s->clock,
                             .last_op = s->op,
                             .last_use = last_use_of(s, need->chunks),
                             .held_for = s->op + 1,
                             .is_resident = true};
    s->clock += stay.last_use > s->op ? room : 0;
    find_next_op(s, &stay);
    for (uint32_t c = need->chunks.first; c < need->chunks.end; c++)
        stay.last_write = (uint32_t)stfi_larger(stay.last_write, f->chunks[c].last_write);
    check(s, stfi_buffer_append(&s->stays, &stay, sizeof stay) &&
                 stfi_window_take(&s->window, run, room, number));
    if (s->status != STF_OK)
        return true;
    for (uint32_t c = need->chunks.first; c < need->chunks.end; c++)
        s->chunks[c].stay = number;
    order(s, &s->pending, order_of(s, number, ROOM), STFI_WRITES);
    if (s->claim_loads)
        add_copy(s, number, need->chunks, STFI_DEVICE, first_pending);
    return true;
}

/* The stay that has all of them, or STFI_NONE. */
static uint32_t stay_with(const struct stfi_stays *s, struct stfi_chunks chunks) {
    const uint32_t number = s->chunks[chunks.first].stay;
    return number == s->chunks[chunks.end - 1].stay ? number : STFI_NONE;
}

static bool claim_each(struct stfi_stays *s, const struct stfi_need *needs, uint32_t count) {
    for (const struct stfi_need *need = needs; need < needs + count; need++)
        if (stay_with(s, need->chunks) == STFI_NONE)
            for (uint32_t c = need->chunks.first; c < need->chunks.end; c++)
                stfi_stay_evict(s, s->chunks[c].stay);
    for (const struct stfi_need *need = needs; need < needs + count; need++)
        if (stay_with(s, need->chunks) != STFI_NONE)
            stfi_stay(s, stay_with(s, need->chunks))->held_for = s->op + 1;
    for (const struct stfi_need *need = needs; need < needs + count && s->status == STF_OK; need++)
        if (stay_with(s, need->chunks) == STFI_NONE && !begin_stay(s, need))
            return false;
    return true;
}

/* Wherever room is looked for, the pinned stays are the window's first blocks. */
static void start_afresh(struct stfi_stays *s) {
    stfi_stays_evict_unpinned(s);
    s->pending.size = 0;
    add_op(s, (struct stfi_op){.kind = STFI_NOTHING, .task = s->dag->ops[s->op].task}, true);
    size_t first = 0;
    while (first < stfi_window_count(&s->window) &&
           stfi_stay_is_pinned(s, stfi_window_blocks(&s->window)[first].stay))
        first++;
    check(s, stfi_window_clear(&s->window, first, s->dag->spill.window_limit));
}

static void sort_by_size(const struct stfi_footprints *f, struct stfi_need *needs, uint32_t count) {
    enum { MOST_SORTED = 64 };
    for (uint32_t i = 1; i < count && count <= MOST_SORTED; i++) {
        const struct stfi_need need = needs[i];
        uint32_t at = i;
        for (;
             at > 0 && stfi_chunks_room(f, needs[at - 1].chunks) < stfi_chunks_room(f, need.chunks);
             at--)
            needs[at] = needs[at - 1];
        needs[at] = need;
    }
}

bool stfi_stays_claim(struct stfi_stays *s, struct stfi_need *needs, uint32_t count, bool packs) {
    sort_by_size(&s->footprints, needs, count);
    if (!packs && claim_each(s, needs, count))
        return true;
    start_afresh(s);
    return s->status != STF_OK || claim_each(s, needs, count);
}

/* Uses. */

void stfi_stay_note_written(struct stfi_stays *s, struct stfi_chunks chunks) {
    struct stfi_chunks *dirty = &stfi_stay(s, s->chunks[chunks.first].stay)->dirty;
    if (dirty->first != dirty->end)
        chunks = (struct stfi_chunks){(uint32_t)stfi_smaller(chunks.first, dirty->first),
                                      (uint32_t)stfi_larger(chunks.end, dirty->end)};
    *dirty = chunks;
}

void stfi_stays_use(struct stfi_stays *s, const struct stfi_need *need) {
    const bool is_on_device = stfi_need_is_on_device(&s->footprints, need);
    for (uint32_t c = need->chunks.first; c < need->chunks.end; c++) {
        s->chunks[c].next_need = s->next_needs[s->used_needs++];
        s->chunks[c].has_contents |= (need->mode & STFI_WRITES) != 0;
        if (!is_on_device)
            order(s, &s->pending, FIRST_CHUNK + c, need->mode);
    }
    for (uint32_t c = need->chunks.first; c < need->chunks.end; c++) {
        if (s->chunks[c].stay == STFI_NONE)
            continue;
        struct stfi_stay *stay = stfi_stay(s, s->chunks[c].stay);
        find_op_after(s, stay, need);
        c = stay->chunks.end - 1;
    }
    if (!is_on_device)
        return;
    const uint32_t number = s->chunks[need->chunks.first].stay;
    stfi_stay(s, number)->clock = s->clock;
    stfi_stay(s, number)->last_op = s->op;
    order(s, &s->pending, order_of(s, number, ROOM), STFI_READS);
    if (need->mode & STFI_WRITES) {
        order(s, &s->pending, order_of(s, number, CONTENTS), STFI_READS);
        stfi_stay_note_written(s, need->chunks);
    }
}

/* Beginning and ending. */

static void link_needs(struct stfi_stays *s, size_t link_count) {
    const struct stfi_footprints *f = &s->footprints;
    for (uint32_t c = 0; c < f->chunk_count; c++)
        s->chunks[c] = (struct stfi_chunk_state){STFI_NONE, STFI_NONE,
                                                 s->dag->data[f->chunks[c].whole].valid != 0};
    for (uint32_t i = 0; i < s->dag->datum_count; i++)
        s->staged_at[i] = s->dag->data[i].size_class != 0 ? UNSTAGED : STFI_NOT_STAGED;
    for (uint32_t n = f->first_need[s->dag->op_count]; n-- > 0;) {
        const struct stfi_need *need = &f->needs[n];
        if (!stfi_need_is_on_device(f, need))
            s->staged_at[f->chunks[need->chunks.first].whole] = STFI_NOT_STAGED;
        for (uint32_t c = need->chunks.end; c-- > need->chunks.first;) {
            s->next_needs[--link_count] = s->chunks[c].next_need;
            s->chunks[c].next_need = n;
        }
    }
    for (uint32_t op = 0; op < s->dag->op_count; op++)
        s->demand[op + 1] = s->demand[op] + stfi_footprint_bytes(f, op);
}

void stfi_stays_begin(struct stfi_stays *s, struct stfi_dag *dag) {
    *s = (struct stfi_stays){.dag = dag};
    const struct stfi_footprints *f = &s->footprints;
    check(s, stfi_footprints_find(dag, &s->footprints));
    if (s->status != STF_OK)
        return;
    size_t link_count = 0;
    STFI_FOR_NEEDS (need, f, 0, dag->op_count)
        link_count += need->chunks.end - need->chunks.first;
    if (link_count > STFI_MAX_ACCESSES) {
        s->status = STF_ERROR_TOO_LARGE;
        return;
    }
    s->lead = stfi_lead_in(f, dag->spill.window_limit);
    s->chunks = calloc(f->chunk_count + (size_t)1, sizeof *s->chunks);
    s->next_needs = calloc(link_count + 1, sizeof *s->next_needs);
    s->demand = calloc(dag->op_count + (size_t)1, sizeof *s->demand);
    s->staged_at = calloc(dag->datum_count + (size_t)1, sizeof *s->staged_at);
    check(s, s->chunks && s->next_needs && s->demand && s->staged_at &&
                 stfi_window_clear(&s->window, 0, dag->spill.window_limit));
    if (s->status == STF_OK)
        link_needs(s, link_count);
}

void stfi_stays_free(struct stfi_stays *s) {
    stfi_footprints_free(&s->footprints);
    stfi_buffer_free(&s->ops);
    stfi_buffer_free(&s->accesses);
    stfi_buffer_free(&s->pending);
    stfi_buffer_free(&s->window.blocks);
    stfi_buffer_free(&s->stays);
    stfi_buffer_free(&s->staging);
    free(s->chunks);
    free(s->next_needs);
    free(s->demand);
    free(s->staged_at);
}
