/* The spill pass runs an epoch whose data do not fit on the device. Those that spill live on the
 * host, and each operation's part of them is loaded into the window for it. What is needed last
 * makes way. A load waits only for the room that it takes, so it runs well ahead of its task.
 *
 * Regions. One plan is right for any number of iterations because a body leaves the window as it
 * found it. Its residents are pinned there before it starts, and all else has left by each marker.
 */
#include "lib/passes/passes.h"
#include "lib/passes/residents.h"
#include "lib/passes/stays.h"

#include <stdlib.h>

struct spiller {
    struct stfi_stays stays;
    const struct stfi_footprints *footprints;
    struct stfi_need *needs;           /* working space, with room for all */
    struct stfi_candidate *candidates; /* the same */
    uint32_t depth;
    size_t rooms[STFI_MAX_DEPTH + 1];                /* by depth: what is not pinned */
    struct stfi_pins outer_pins[STFI_MAX_DEPTH + 1]; /* by depth */
    bool lacks_room;
};

static bool is_well(const struct spiller *p) {
    return p->stays.status == STF_OK && !p->lacks_room;
}

static uint32_t stay_at(const struct spiller *p, uint32_t chunk) {
    return p->stays.chunks[chunk].stay;
}

static bool is_pinned(const struct spiller *p, uint32_t chunk) {
    return stfi_stay_is_pinned(&p->stays, stay_at(p, chunk));
}

/* Tasks. */

static void add_device_op(struct spiller *p) {
    struct stfi_stays *s = &p->stays;
    const struct stfi_dag *dag = s->dag;
    const struct stfi_op *op = &dag->ops[s->op];
    uint32_t count = 0;
    STFI_FOR_NEEDS (need, p->footprints, s->op, s->op + 1)
        p->needs[count++] = *need;
    p->lacks_room = !stfi_stays_claim(s, p->needs, count, false);
    if (!is_well(p))
        return;
    STFI_FOR_NEEDS (need, p->footprints, s->op, s->op + 1)
        stfi_stays_use(s, need);
    STFI_FOR_DATA (operand, dag, op) {
        const struct stfi_chunks chunks = p->footprints->of_datum[operand->datum];
        if (count != 0 && chunks.first != chunks.end)
            dag->spill.origins[operand - dag->operands] =
                stfi_stay(s, stay_at(p, chunks.first))->origin;
    }
    stfi_stays_keep_op(s);
}

/* Results go to the host as soon as they are final, and not all at the epoch's end. */
static void store_final_results(struct spiller *p) {
    struct stfi_stays *s = &p->stays;
    STFI_FOR_NEEDS (need, p->footprints, s->op, s->op + 1) {
        const uint32_t number = stay_at(p, need->chunks.first);
        const struct stfi_stay *stay = stfi_stay(s, number);
        if (stay->last_use == STFI_NONE && stay->last_write <= s->op)
            stfi_stay_store(s, number);
    }
}

/* Calls the function once for each stay that has a chunk of a host task's needs of this mode. */
static void for_overlapped(struct spiller *p, unsigned mode,
                           void (*function)(struct stfi_stays *, uint32_t)) {
    struct stfi_stays *s = &p->stays;
    uint32_t latest = STFI_NONE;
    STFI_FOR_NEEDS (need, p->footprints, s->op, s->op + 1)
        for (uint32_t c = need->chunks.first; (need->mode & mode) && c < need->chunks.end; c++)
            if (stay_at(p, c) != STFI_NONE && stay_at(p, c) != latest)
                function(s, latest = stay_at(p, c));
}

static void evict_unless_pinned(struct stfi_stays *s, uint32_t number) {
    if (!stfi_stay_is_pinned(s, number))
        stfi_stay_evict(s, number);
}

static void add_host_task(struct spiller *p) {
    struct stfi_stays *s = &p->stays;
    for_overlapped(p, STFI_READS | STFI_WRITES, stfi_stay_store);
    for_overlapped(p, STFI_WRITES, evict_unless_pinned);
    STFI_FOR_NEEDS (need, p->footprints, s->op, s->op + 1)
        stfi_stays_use(s, need);
    stfi_stays_keep_op(s);
    for_overlapped(p, STFI_WRITES, stfi_stay_load);
}

/* Regions. */

static uint32_t find_end(const struct stfi_dag *dag, uint32_t op) {
    for (uint32_t depth = 1; depth != 0;) {
        op++;
        depth += stfi_kind_opens_region(dag->ops[op].kind);
        depth -= dag->ops[op].kind == STFI_REGION_END;
    }
    return op;
}

/* Lists what the region needs on the device, with the needs that overlap as one. */
static uint32_t list_region(const struct spiller *p, uint32_t end) {
    uint32_t count = 0;
    STFI_FOR_NEEDS (need, p->footprints, p->stays.op, end + 1) {
        if (!stfi_need_is_on_device(p->footprints, need))
            continue;
        p->needs[count] = *need;
        p->needs[count++].overwrites = false;
    }
    return stfi_needs_merge(p->needs, count, false);
}

static size_t room_to_pin(const struct spiller *p, uint32_t count) {
    size_t bytes = 0;
    for (const struct stfi_need *need = p->needs; need < p->needs + count; need++)
        if (!is_pinned(p, need->chunks.first))
            bytes = stfi_add_bytes(bytes, stfi_chunks_room(p->footprints, need->chunks));
    return bytes;
}

static enum stfi_tenure tenure_of(const struct spiller *p, struct stfi_chunks chunks,
                                  uint32_t end) {
    if (is_pinned(p, chunks.first))
        return STFI_TENURE_GRANTED;
    for (uint32_t c = chunks.first; c < chunks.end; c++)
        if (p->footprints->chunks[c].last_use >= end)
            return p->stays.dag->ops[p->stays.op].kind == STFI_REGION_IF ? STFI_TENURE_NONE
                                                                         : STFI_TENURE_POSSIBLE;
    return STFI_TENURE_NONE;
}

/* Leaves only the residents in the list. The markers' own scalars are among them. */
static uint32_t keep_residents(struct spiller *p, uint32_t count, uint32_t end) {
    const struct stfi_footprints *f = p->footprints;
    const uint32_t opening = p->stays.op;
    size_t room = p->rooms[p->depth];
    for (uint32_t i = 0; i < count; i++)
        p->candidates[i] =
            (struct stfi_candidate){p->needs[i].chunks, tenure_of(p, p->needs[i].chunks, end)};
    STFI_FOR_NEEDS (need, f, opening, opening + 1) {
        struct stfi_candidate *own = stfi_candidate_of(p->candidates, count, need->chunks.first);
        if (own->tenure != STFI_TENURE_GRANTED)
            room -= stfi_smaller(room, stfi_chunks_room(f, own->chunks));
        own->tenure = STFI_TENURE_GRANTED;
    }
    if (!stfi_choose_residents(f, opening + 1, end, room, p->candidates, count))
        p->stays.status = STF_ERROR_OUT_OF_MEMORY;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (p->candidates[i].tenure == STFI_TENURE_GRANTED)
            p->needs[kept++] = p->needs[i];
    return kept;
}

/* An iteration finds what the one before it has written. */
static void note_region_writes(struct spiller *p, uint32_t end) {
    struct stfi_stays *s = &p->stays;
    STFI_FOR_NEEDS (need, p->footprints, s->op, end + 1) {
        if (!(need->mode & STFI_WRITES))
            continue;
        for (uint32_t c = need->chunks.first; c < need->chunks.end; c++)
            s->chunks[c].has_contents = true;
        if (stfi_need_is_on_device(p->footprints, need) && is_pinned(p, need->chunks.first))
            stfi_stay_note_written(s, need->chunks);
    }
}

/* If all that the region needs fits, it looks for no room, so what else is there can stay too. */
static void enter_region(struct spiller *p) {
    struct stfi_stays *s = &p->stays;
    const uint32_t end = find_end(s->dag, s->op);
    const size_t room = p->rooms[p->depth];
    if (p->depth == 0) {
        s->region_start = s->op;
        s->region_end = end;
    }
    uint32_t count = list_region(p, end);
    const bool fits = room_to_pin(p, count) <= room;
    if (!fits)
        count = keep_residents(p, count, end);
    p->rooms[++p->depth] = fits ? 0 : room - stfi_smaller(room, room_to_pin(p, count));
    p->lacks_room = is_well(p) && !stfi_stays_claim(s, p->needs, count, !fits);
    if (!is_well(p))
        return;
    p->outer_pins[p->depth] = stfi_stays_pin_all(s);
    note_region_writes(p, end);
}

static void add_op(struct spiller *p) {
    struct stfi_stays *s = &p->stays;
    const enum stfi_kind kind = s->dag->ops[s->op].kind;
    if (stfi_kind_opens_region(kind))
        enter_region(p);
    else if (stfi_kind_is_marker(kind))
        stfi_stays_evict_unpinned(s);
    if (is_well(p))
        (kind == STFI_HOST_CALL ? add_host_task : add_device_op)(p);
    s->stretch += stfi_kind_is_marker(kind);
    if (kind == STFI_REGION_END)
        s->pins = p->outer_pins[p->depth--];
    else if (is_well(p) && p->depth == 0 && kind != STFI_HOST_CALL)
        store_final_results(p);
}

/* The epoch leaves every datum that spills on the host. */
static void add_all(struct spiller *p) {
    struct stfi_stays *s = &p->stays;
    struct stfi_dag *dag = s->dag;
    for (uint32_t op = 0; op < dag->op_count && is_well(p); op++) {
        s->op = op;
        add_op(p);
    }
    for (size_t i = 0; is_well(p) && i < stfi_window_count(&s->window); i++) {
        const uint32_t number = stfi_window_blocks(&s->window)[i].stay;
        if (number != STFI_NONE && stfi_stay(s, number)->last_use == STFI_NONE)
            stfi_stay_evict(s, number);
    }
    for (struct stfi_dag_datum *datum = dag->data; datum < dag->data + dag->datum_count; datum++)
        if (datum->spills && datum->exit.written)
            datum->exit.valid = STFI_AT(STFI_HOST);
}

static void replace_ops(struct stfi_dag *dag, struct stfi_stays *s) {
    dag->spill.window_size = s->window.used;
    dag->spill.order_count = stfi_stays_order_count(s);
    free(dag->ops);
    free(dag->accesses);
    dag->ops = s->ops.bytes;
    dag->op_count = (uint32_t)(s->ops.size / sizeof *dag->ops);
    dag->accesses = s->accesses.bytes;
    dag->access_count = (uint32_t)(s->accesses.size / sizeof *dag->accesses);
    s->ops = s->accesses = (struct stfi_buffer){0};
}

stf_status stfi_pass_spill(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (!stfi_dag_spills(dag))
        return STF_OK;
    const size_t count = dag->operand_count + (size_t)1;
    struct spiller p = {.footprints = &p.stays.footprints,
                        .needs = calloc(count, sizeof *p.needs),
                        .candidates = calloc(count, sizeof *p.candidates),
                        .rooms = {dag->spill.window_limit}};
    dag->spill.origins = calloc(count, sizeof *dag->spill.origins);
    stfi_stays_begin(&p.stays, dag);
    p.stays.always_loads = options->target == STFI_FOR_SERIAL; /* checking zeroes the host's copy */
    if (!p.needs || !p.candidates || !dag->spill.origins)
        p.stays.status = STF_ERROR_OUT_OF_MEMORY;
    if (is_well(&p))
        add_all(&p);

    stf_status status = p.stays.status;
    if (status == STF_ERROR_TOO_LARGE) {
        stfi_error_set(options->error, status,
                       "its tasks and spills must make under 2^29 accesses");
    } else if (status != STF_OK) {
        status = stfi_pass_result(false, options);
    } else if (p.lacks_room) {
        *options->crowded_task = dag->ops[p.stays.op].task;
        status = stfi_fail(options->error, STF_ERROR_OUT_OF_MEMORY,
                           "its data need %zu bytes of device memory at once, and %zu are left",
                           stfi_footprint_bytes(p.footprints, p.stays.op), p.rooms[p.depth]);
    } else {
        replace_ops(dag, &p.stays);
    }
    stfi_stays_free(&p.stays);
    free(p.needs);
    free(p.candidates);
    return status;
}
