/* The copies pass merges each task's operands into accesses, and inserts a fetch wherever a task
 * needs a datum at a place where it is not valid. It notes what the epoch leaves each datum as, and
 * puts the allocation and the release of the arena around all else.
 *
 * Tiles and order. A datum's uses fall into phases: any uses of one split's tiles, or any reads.
 * Every operation of a phase has a read access to the whole, and a join between two phases writes
 * it. Within a phase each tile is a datum of its own. So no pass needs to know where tiles lie, and
 * other sizes of the same pattern are the same key.
 *
 * Tiles and validity. While its tiles are in use the whole stays valid at one place, its anchor:
 * the device, unless only host tasks use it. A host task on a tile of a datum anchored on the
 * device fetches that tile alone, and what it writes is sent back at once.
 *
 * Regions. One plan is right for any number of iterations because a body leaves each datum as it
 * found it: one that it only reads is valid wherever it is read, and one that it writes is valid at
 * one place.
 *
 * Data that spill get their order here, and their fetches from the spill pass. */
#include "lib/passes/passes.h"

#include <stdlib.h>

/* In place of a split: the whole, or tiles of several splits. */
#define ANY_PART (STFI_NONE - 1)

/* How the task in hand uses a datum. All zero between tasks. */
struct usage {
    uint8_t mode;   /* merged over its operands; a whole's includes its tiles' */
    bool added;     /* its access is among the task's */
    uint32_t split; /* for a whole: the one split that the task uses, or ANY_PART */
};

struct tiling {
    /* Of a whole. */
    uint32_t phase_split; /* a split, ANY_PART, or STFI_NONE if the phase has no use yet */
    bool phase_writes;
    uint8_t anchor;

    /* For a whole, counts phases from 1. For a tile, the phase in which it came to the host. */
    uint32_t phase;
};

struct region_use {
    /* Over the epoch. A datum is contained if its first task overwrites it, and its last comes
     * before the end of the body that the first is in. No iteration then sees another's contents.
     */
    uint32_t first_op; /* plus one */
    uint32_t body;     /* the marker that starts that body, plus one; or 0 */
    uint32_t body_depth;
    bool contained;

    /* In the region in hand. */
    uint8_t places;
    bool written;
    bool by_tiles;
    bool local; /* contained in the region */
};

/* The graph keeps its old operations until the end. Each datum's `exit` is its state so far. */
struct inserter {
    struct stfi_dag *dag;
    struct stfi_buffer ops;
    struct stfi_buffer accesses;
    stf_status status; /* of appending to those, which is checked once */

    const struct stfi_op *task; /* in hand */
    enum stfi_place place;      /* where that runs */
    uint32_t served;            /* its operand that is being fetched for, or STFI_NONE */
    uint32_t first_access;      /* of the operation in hand */
    bool uses_arena;            /* the same */

    /* By datum. */
    struct usage *usage;
    struct tiling *tiling;
    struct region_use *region_uses;

    uint32_t *listed; /* the wholes that the region in hand uses */
    uint32_t listed_count;
    uint32_t open[STFI_MAX_DEPTH]; /* the markers that opened the regions around the task */
    uint32_t depth;
};

static void add_access(struct inserter *p, uint32_t datum, unsigned mode, enum stfi_place place) {
    const struct stfi_access access = {datum, (uint8_t)mode, (uint8_t)place};
    if (p->status == STF_OK)
        p->status = stfi_accesses_add(&p->accesses, access);
    p->uses_arena |= stfi_access_is_in_arena(p->dag, &access);
}

/* The operation owns the accesses added since the one before it. */
static void add_op(struct inserter *p, struct stfi_op op) {
    const bool is_barrier = stfi_kind_is_arena(op.kind) || stfi_kind_is_marker(op.kind);
    if (is_barrier || p->uses_arena || p->dag->has_regions)
        add_access(p, p->dag->datum_count, is_barrier ? STFI_WRITES : STFI_READS, STFI_DEVICE);
    p->uses_arena = false;
    op.first_access = p->first_access;
    p->first_access = (uint32_t)(p->accesses.size / sizeof(struct stfi_access));
    op.access_count = p->first_access - op.first_access;
    if (p->status == STF_OK && !stfi_buffer_append(&p->ops, &op, sizeof op))
        p->status = STF_ERROR_OUT_OF_MEMORY;
}

static void insert_op(struct inserter *p, enum stfi_kind kind) {
    add_op(p, (struct stfi_op){.kind = kind, .task = p->task->task, .served = p->served});
}

static bool needs_no_fetch(const struct stfi_dag_datum *whole) {
    return whole->unified || whole->spills;
}

/* Whether the whole has contents that are not valid at the place. */
static bool lacks(const struct inserter *p, uint32_t whole, enum stfi_place place) {
    const struct stfi_dag_datum *datum = &p->dag->data[whole];
    return !datum->empty && !needs_no_fetch(datum) && datum->exit.valid != 0 &&
           !(datum->exit.valid & STFI_AT(place));
}

static void make_valid(struct inserter *p, uint32_t whole, enum stfi_place place) {
    if (!lacks(p, whole, place))
        return;
    struct stfi_dag_datum *datum = &p->dag->data[whole];
    datum->exit.valid |= STFI_AT(place);
    const bool keeps_gaps = datum->has_gaps && (datum->wrapped & STFI_AT(place));
    add_access(p, whole, STFI_FETCHES, place);
    insert_op(p, keeps_gaps ? STFI_FETCH_STRIDED : STFI_FETCH_CONTIGUOUS);
}

/* Tiles. */

static void find_anchors(struct inserter *p) {
    const struct stfi_dag *dag = p->dag;
    for (uint32_t i = 0; i < dag->datum_count; i++)
        p->tiling[i] = (struct tiling){
            .phase_split = STFI_NONE,
            .anchor = dag->data[i].wrapped & STFI_AT(STFI_DEVICE) ? STFI_DEVICE : STFI_HOST,
            .phase = dag->data[i].whole == i,
        };
    for (const struct stfi_op *op = dag->ops; dag->has_tiles && op < dag->ops + dag->op_count; op++)
        if (stfi_kind_place(op->kind) == STFI_DEVICE)
            STFI_FOR_DATA (operand, dag, op)
                p->tiling[dag->data[operand->datum].whole].anchor = STFI_DEVICE;
}

static void end_phase(struct tiling *whole) {
    whole->phase_split = STFI_NONE;
    whole->phase_writes = false;
    whole->phase++;
}

/* Joins the whole's phase, or ends it and starts another. */
static void enter_phase(struct inserter *p, uint32_t whole, uint32_t split, bool writes) {
    struct tiling *tiling = &p->tiling[whole];
    const bool same_split = tiling->phase_split == split && split != ANY_PART;
    if (tiling->phase_split != STFI_NONE && !same_split && (tiling->phase_writes || writes)) {
        add_access(p, whole, STFI_WRITES, tiling->anchor);
        insert_op(p, STFI_NOTHING);
        end_phase(tiling);
    }
    tiling->phase_split = tiling->phase_split == STFI_NONE || same_split ? split : ANY_PART;
    tiling->phase_writes |= writes;
}

/* A fetch of the whole is a read of it, and so part of a phase. */
static void fetch_whole(struct inserter *p, uint32_t whole, enum stfi_place place) {
    if (lacks(p, whole, place))
        enter_phase(p, whole, ANY_PART, false);
    make_valid(p, whole, place);
}

static bool is_away_from_anchor(const struct inserter *p, uint32_t whole) {
    return p->place != p->tiling[whole].anchor && !needs_no_fetch(&p->dag->data[whole]);
}

/* A tile's gaps are its neighbours. */
static void fetch_tile(struct inserter *p, uint32_t tile, enum stfi_place place) {
    const struct stfi_dag_datum *datum = &p->dag->data[tile];
    add_access(p, tile, STFI_FETCHES, place);
    add_access(p, datum->whole, STFI_READS, STFI_DEVICE);
    insert_op(p, datum->has_gaps ? STFI_FETCH_STRIDED : STFI_FETCH_CONTIGUOUS);
    p->tiling[tile].phase = p->tiling[datum->whole].phase;
}

static void prepare_tile(struct inserter *p, uint32_t tile, uint32_t whole) {
    enter_phase(p, whole, p->usage[whole].split, p->usage[whole].mode & STFI_WRITES);
    make_valid(p, whole, p->tiling[whole].anchor);
    const bool needs_contents = (p->usage[tile].mode & STFI_READS) || p->task->empty;
    if (needs_contents && lacks(p, whole, p->place) &&
        p->tiling[tile].phase != p->tiling[whole].phase)
        fetch_tile(p, tile, p->place);
}

static void note_tile_written(struct inserter *p, uint32_t tile, uint32_t whole) {
    struct stfi_exit *state = &p->dag->data[whole].exit;
    state->written = true;
    if (is_away_from_anchor(p, whole)) {
        fetch_tile(p, tile, STFI_DEVICE);
        state->valid |= STFI_AT(STFI_DEVICE);
    } else {
        state->valid = (uint8_t)STFI_AT(p->place);
        p->tiling[tile].phase = 0;
    }
}

/* Regions. */

static void find_contained(struct inserter *p) {
    const struct stfi_dag *dag = p->dag;
    uint32_t bodies[STFI_MAX_DEPTH + 1] = {0};
    uint32_t depth = 0;
    for (uint32_t i = 0; i < dag->op_count; i++) {
        const struct stfi_op *op = &dag->ops[i];
        STFI_FOR_DATA (operand, dag, op) {
            const uint32_t whole = dag->data[operand->datum].whole;
            struct region_use *use = &p->region_uses[whole];
            if (use->first_op == 0)
                *use = (struct region_use){.first_op = i + 1,
                                           .body = bodies[depth],
                                           .body_depth = depth,
                                           .contained = true};
            if (use->first_op == i + 1)
                use->contained &=
                    operand->mode == STFI_WRITES && operand->datum == whole && !op->empty;
            use->contained &= depth >= use->body_depth && bodies[use->body_depth] == use->body;
        }
        depth += stfi_kind_opens_region(op->kind);
        depth -= op->kind == STFI_REGION_END && depth > 0;
        if (stfi_kind_opens_region(op->kind) || op->kind == STFI_REGION_ELSE)
            bodies[depth] = i + 1;
    }
}

static void list_region(struct inserter *p, uint32_t opening) {
    while (p->listed_count > 0)
        p->region_uses[p->listed[--p->listed_count]].places = 0;
    uint32_t depth = 0;
    const struct stfi_op *op = &p->dag->ops[opening];
    do {
        STFI_FOR_DATA (operand, p->dag, op) {
            const uint32_t whole = p->dag->data[operand->datum].whole;
            struct region_use *use = &p->region_uses[whole];
            if (use->places == 0) {
                p->listed[p->listed_count++] = whole;
                use->written = use->by_tiles = false;
                use->local = use->contained && use->first_op > opening + 1;
            }
            use->places |= STFI_AT(stfi_kind_place(op->kind));
            use->written |= (operand->mode & STFI_WRITES) != 0;
            use->by_tiles |= operand->datum != whole;
        }
        depth += stfi_kind_opens_region(op->kind);
        depth -= op->kind == STFI_REGION_END;
        op++;
    } while (depth > 0);
}

/* The same at every marker of a region, which is what makes its ends agree. */
static void settle(struct inserter *p, uint32_t whole) {
    const struct region_use *use = &p->region_uses[whole];
    const unsigned places = use->places | (use->by_tiles ? STFI_AT(p->tiling[whole].anchor) : 0);
    const enum stfi_place home = places & STFI_AT(STFI_DEVICE) ? STFI_DEVICE : STFI_HOST;
    fetch_whole(p, whole, home);
    if (use->written)
        p->dag->data[whole].exit.valid = (uint8_t)STFI_AT(home);
    else if (places & STFI_AT(STFI_HOST))
        fetch_whole(p, whole, STFI_HOST);
    end_phase(&p->tiling[whole]);
}

static void prepare_marker(struct inserter *p) {
    if (stfi_kind_opens_region(p->task->kind))
        p->open[p->depth++] = (uint32_t)(p->task - p->dag->ops);
    list_region(p, p->open[p->depth - 1]);
    p->depth -= p->task->kind == STFI_REGION_END;
    for (uint32_t i = 0; i < p->listed_count; i++)
        settle(p, p->listed[i]);
}

/* To the memory pass, a temporary whose contents last through a region is used by its markers. */
static void hold_temporaries(struct inserter *p) {
    for (uint32_t i = 0; i < p->listed_count; i++) {
        const uint32_t whole = p->listed[i];
        if (!p->usage[whole].added && p->dag->data[whole].size_class != 0 &&
            !p->region_uses[whole].local)
            add_access(p, whole, STFI_WRITES, STFI_DEVICE);
    }
}

/* The steps that each of a task's data goes through, in order. */

/* A write covers its datum and needs no fetch, unless the task is empty and so writes nothing, or
 * it writes only a tile. */
static void merge_modes(struct inserter *p, uint32_t datum, uint32_t whole, unsigned mode) {
    struct usage *usage = &p->usage[whole];
    const uint32_t split = datum == whole ? ANY_PART : p->dag->data[datum].split;
    usage->split = usage->mode == 0 || usage->split == split ? split : ANY_PART;
    usage->mode |= mode | (datum == whole ? 0 : STFI_READS);
    p->usage[datum].mode |= mode;
}

/* A task that names a whole, or tiles of two of its splits, counts as using the whole. */
static bool by_tiles(const struct inserter *p, uint32_t whole) {
    return p->usage[whole].split != ANY_PART;
}

static void prepare(struct inserter *p, uint32_t datum, uint32_t whole) {
    const unsigned mode = p->usage[whole].mode;
    if (by_tiles(p, whole)) {
        prepare_tile(p, datum, whole);
        return;
    }
    if (!(mode & STFI_WRITES))
        enter_phase(p, whole, ANY_PART, false);
    if ((mode & STFI_READS) || p->task->empty)
        fetch_whole(p, whole, p->place);
}

static void add_accesses(struct inserter *p, uint32_t datum, uint32_t whole) {
    if (!by_tiles(p, whole)) {
        datum = whole;
    } else if (!p->usage[whole].added) {
        add_access(p, whole, STFI_READS, p->place);
        if (is_away_from_anchor(p, whole)) /* the upload of the whole reads the host copy */
            add_access(p, whole, STFI_READS, STFI_DEVICE);
        p->usage[whole].added = true;
    }
    if (!p->usage[datum].added)
        add_access(p, datum, p->usage[datum].mode, p->place);
    p->usage[datum].added = true;
}

static void note_written(struct inserter *p, uint32_t datum, uint32_t whole) {
    if (!by_tiles(p, whole)) {
        p->dag->data[whole].exit = (struct stfi_exit){(uint8_t)STFI_AT(p->place), true};
        end_phase(&p->tiling[whole]);
    } else if (p->usage[datum].added) {
        note_tile_written(p, datum, whole);
        p->usage[datum].added = false; /* once, however often it is named */
    }
}

static void add_task(struct inserter *p) {
    const struct stfi_dag *dag = p->dag;
    const bool is_marker = stfi_kind_is_marker(p->task->kind);
    p->place = stfi_kind_place(p->task->kind);
    if (is_marker)
        prepare_marker(p);
    STFI_FOR_DATA (operand, dag, p->task)
        merge_modes(p, operand->datum, dag->data[operand->datum].whole, operand->mode);
    STFI_FOR_DATA (operand, dag, p->task) {
        p->served = p->place == STFI_DEVICE ? (uint32_t)(operand - dag->operands) : STFI_NONE;
        prepare(p, operand->datum, dag->data[operand->datum].whole);
    }
    p->served = STFI_NONE;
    STFI_FOR_DATA (operand, dag, p->task)
        add_accesses(p, operand->datum, dag->data[operand->datum].whole);
    if (is_marker)
        hold_temporaries(p);

    struct stfi_op op = *p->task;
    op.kind = op.empty ? STFI_NOTHING : op.kind;
    add_op(p, op);

    STFI_FOR_DATA (operand, dag, p->task)
        if (operand->mode & STFI_WRITES)
            note_written(p, operand->datum, dag->data[operand->datum].whole);
    STFI_FOR_DATA (operand, dag, p->task)
        p->usage[operand->datum] = p->usage[dag->data[operand->datum].whole] = (struct usage){0};
}

static void add_all(struct inserter *p) {
    const struct stfi_dag *dag = p->dag;
    bool has_arena = false;
    for (struct stfi_dag_datum *datum = dag->data; datum < dag->data + dag->datum_count; datum++) {
        datum->exit.valid = datum->valid;
        has_arena |= stfi_is_in_arena(datum, STFI_DEVICE);
    }
    find_anchors(p);
    if (dag->has_regions)
        find_contained(p);

    p->task = dag->ops;
    if (has_arena)
        insert_op(p, STFI_ARENA_ALLOC);
    for (uint32_t i = 0; i < dag->op_count; i++) {
        p->task = &dag->ops[i];
        add_task(p);
    }

    /* Work that the caller queues after the epoch may read wrapped device memory. */
    for (uint32_t i = 0; i < dag->datum_count; i++)
        if ((dag->data[i].wrapped & STFI_AT(STFI_DEVICE)) && dag->data[i].exit.written)
            make_valid(p, i, STFI_DEVICE);
    if (has_arena)
        insert_op(p, STFI_ARENA_FREE);
}

stf_status stfi_pass_copies(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    const size_t count = (size_t)dag->datum_count + 1;
    struct inserter p = {
        .dag = dag,
        .served = STFI_NONE,
        .usage = calloc(count, sizeof *p.usage),
        .tiling = calloc(count, sizeof *p.tiling),
        .region_uses = calloc(dag->has_regions ? count : 1, sizeof *p.region_uses),
        .listed = calloc(dag->has_regions ? count : 1, sizeof *p.listed),
    };
    if (p.usage && p.tiling && p.region_uses && p.listed && stfi_buffer_reserve(&p.accesses, 0) &&
        stfi_buffer_reserve(&p.ops, (dag->op_count + (size_t)2) * sizeof *dag->ops))
        add_all(&p);
    else
        p.status = STF_ERROR_OUT_OF_MEMORY;
    free(p.usage);
    free(p.tiling);
    free(p.region_uses);
    free(p.listed);

    free(dag->ops);
    dag->ops = p.ops.bytes;
    dag->op_count = (uint32_t)(p.ops.size / sizeof *dag->ops);
    dag->accesses = p.accesses.bytes;
    dag->access_count = (uint32_t)(p.accesses.size / sizeof *dag->accesses);
    if (p.status == STF_ERROR_TOO_LARGE)
        return stfi_fail(options->error, p.status,
                         "its tasks, copies and regions must make under 2^29 accesses to data");
    return stfi_pass_result(p.status == STF_OK, options);
}
