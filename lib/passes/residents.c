/* Keeping a chunk between two of its uses saves one round trip, and takes its room for as long as
 * that gap lasts. So gaps are kept for as long as they fit, the shortest first. The gap from one
 * round into the next is one of them. A candidate that has all its gaps kept is a resident. */
#include "lib/passes/residents.h"

#include <stdlib.h>

/* The operations strictly between two uses, counted from the round's first. If `to` is not after
 * `from`, it is in the next round. */
struct gap {
    uint32_t from, to;
    uint32_t chunk;
    uint32_t candidate;
    uint64_t order;
};

struct standing {
    size_t first_use;  /* its position among the uses */
    size_t bytes;      /* of its chunks that have gaps */
    uint32_t first_op; /* plus one */
    bool is_in_region;
    bool has_lost_a_gap;
};

struct use {
    uint32_t first, last; /* plus one */
};

/* The bytes held during each operation, as a tree of maxima. A node's includes its own addend. */
struct node {
    size_t most, added;
};

struct chooser {
    const struct stfi_footprints *footprints;
    uint32_t first_op, op_count;
    struct stfi_candidate *candidates;
    uint32_t count;
    struct standing *standings; /* by candidate */
    struct use *uses;           /* by chunk of a candidate */
    struct stfi_buffer gaps;
    struct node *tree;
    uint32_t leaves;
    bool failed;
};

// NOLINTBEGIN(misc-no-recursion): as deep as the tree
/* Adds to the operations from `first` up to `end`, and returns the most that one of them holds. */
static size_t hold(struct node *tree, size_t at, uint32_t width, int64_t first, int64_t end,
                   size_t bytes) {
    if (end <= 0 || first >= width || first >= end)
        return 0;
    struct node *node = &tree[at];
    if (first <= 0 && end >= width) {
        node->added = stfi_add_bytes(node->added, bytes);
        return node->most = stfi_add_bytes(node->most, bytes);
    }
    const uint32_t half = width / 2;
    const size_t left = hold(tree, 2 * at, half, first, end, bytes);
    const size_t right = hold(tree, 2 * at + 1, half, first - half, end - half, bytes);
    node->most = stfi_add_bytes(node->added, stfi_larger(tree[2 * at].most, tree[2 * at + 1].most));
    return stfi_add_bytes(node->added, stfi_larger(left, right));
}
// NOLINTEND(misc-no-recursion)

static size_t hold_through(const struct chooser *c, const struct gap *gap, size_t bytes) {
    if (gap->from < gap->to)
        return hold(c->tree, 1, c->leaves, gap->from + 1, gap->to, bytes);
    return stfi_larger(hold(c->tree, 1, c->leaves, gap->from + 1, c->op_count, bytes),
                       hold(c->tree, 1, c->leaves, 0, gap->to, bytes));
}

static int by_chunk(const void *chunk, const void *candidate) {
    const struct stfi_chunks chunks = ((const struct stfi_candidate *)candidate)->chunks;
    return (*(const uint32_t *)chunk >= chunks.end) - (*(const uint32_t *)chunk < chunks.first);
}

struct stfi_candidate *stfi_candidate_of(struct stfi_candidate *candidates, uint32_t count,
                                         uint32_t chunk) {
    return bsearch(&chunk, candidates, count, sizeof *candidates, by_chunk);
}

/* NULL for a need that takes none of the room. */
static const struct stfi_candidate *contender(const struct chooser *c,
                                              const struct stfi_need *need) {
    if (!stfi_need_is_on_device(c->footprints, need))
        return NULL;
    const struct stfi_candidate *candidate =
        stfi_candidate_of(c->candidates, c->count, need->chunks.first);
    return candidate->tenure == STFI_TENURE_GRANTED ? NULL : candidate;
}

static struct use *use_of(const struct chooser *c, uint32_t candidate, uint32_t chunk) {
    return &c->uses[c->standings[candidate].first_use + chunk -
                    c->candidates[candidate].chunks.first];
}

static void add_gap(struct chooser *c, struct gap gap) {
    c->failed |= !stfi_buffer_append(&c->gaps, &gap, sizeof gap);
}

static void list_gaps_in_round(struct chooser *c) {
    const struct stfi_footprints *f = c->footprints;
    for (uint32_t op = 0, depth = 0; op < c->op_count; op++) {
        const enum stfi_kind kind = f->dag->ops[c->first_op + op].kind;
        depth += stfi_kind_opens_region(kind);
        STFI_FOR_NEEDS (need, f, c->first_op + op, c->first_op + op + 1) {
            const struct stfi_candidate *candidate = contender(c, need);
            if (!candidate)
                continue;
            const uint32_t number = (uint32_t)(candidate - c->candidates);
            struct standing *standing = &c->standings[number];
            standing->first_op = standing->first_op != 0 ? standing->first_op : op + 1;
            standing->is_in_region |= depth != 0;
            for (uint32_t chunk = need->chunks.first; chunk < need->chunks.end; chunk++) {
                struct use *use = use_of(c, number, chunk);
                if (use->last != 0)
                    add_gap(c, (struct gap){use->last - 1, op, chunk, number, 0});
                *use = (struct use){use->first != 0 ? use->first : op + 1, op + 1};
            }
        }
        depth -= kind == STFI_REGION_END;
    }
}

static size_t bytes_of(const struct chooser *c, uint32_t chunk) {
    return stfi_chunks_bytes(c->footprints, (struct stfi_chunks){chunk, chunk + 1});
}

static void list_gaps_between_rounds(struct chooser *c) {
    for (uint32_t number = 0; number < c->count; number++) {
        const struct stfi_candidate *candidate = &c->candidates[number];
        for (uint32_t chunk = candidate->chunks.first; chunk < candidate->chunks.end; chunk++) {
            const struct use *use = use_of(c, number, chunk);
            if (use->last == 0 || candidate->tenure == STFI_TENURE_NONE)
                continue;
            add_gap(c, (struct gap){use->last - 1, use->first - 1, chunk, number, 0});
            c->standings[number].bytes += bytes_of(c, chunk);
        }
    }
}

static int by_order(const void *left, const void *right) {
    const struct gap *a = left;
    const struct gap *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    if (a->chunk != b->chunk)
        return a->chunk < b->chunk ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static uint32_t reversed(uint32_t bits) {
    uint32_t result = 0;
    for (int i = 0; i < 32; i++, bits >>= 1)
        result = result << 1 | (bits & 1);
    return result;
}

/* What an inner region uses comes first, as that runs more often. Lengths are rounded, so that gaps
 * which are much alike go to the same few candidates. Those are spread over the round, so that the
 * copies for the others go on while the residents' tasks run. */
static void sort_gaps(const struct chooser *c) {
    struct gap *gaps = c->gaps.bytes;
    const size_t count = c->gaps.size / sizeof *gaps;
    for (struct gap *gap = gaps; gap < gaps + count; gap++) {
        const struct standing *standing = &c->standings[gap->candidate];
        const int64_t length =
            (int64_t)gap->to - gap->from + (gap->from < gap->to ? 0 : c->op_count);
        const unsigned rank = (unsigned)!standing->is_in_region << 8 |
                              (unsigned)stfi_count_class(length + length / 2, 63) << 1 |
                              (c->candidates[gap->candidate].tenure != STFI_TENURE_LIKELY);
        gap->order = (uint64_t)rank << 32 | reversed(standing->first_op);
    }
    qsort(gaps, count, sizeof *gaps, by_order);
}

static bool fits(size_t held, size_t more, size_t margin, size_t room) {
    return stfi_add_bytes(stfi_add_bytes(held, more), margin) <= room;
}

/* Returns whether all are kept. Small chunks may use half of the margin. */
static bool keep_gaps(const struct chooser *c, size_t room, size_t margin) {
    enum { SMALL = 64 };
    const struct stfi_footprints *f = c->footprints;
    memset(c->tree, 0, 2 * (size_t)c->leaves * sizeof *c->tree);
    STFI_FOR_NEEDS (need, f, c->first_op, c->first_op + c->op_count)
        if (contender(c, need))
            (void)hold(c->tree, 1, c->leaves, need->op - c->first_op, need->op - c->first_op + 1,
                       stfi_chunks_room(f, need->chunks));
    for (uint32_t i = 0; i < c->count; i++)
        c->standings[i].has_lost_a_gap = false;

    bool keeps_all = true;
    const struct gap *gaps = c->gaps.bytes;
    for (const struct gap *gap = gaps; gap < gaps + c->gaps.size / sizeof *gap; gap++) {
        const size_t bytes = bytes_of(c, gap->chunk);
        const bool is_kept = fits(hold_through(c, gap, 0), bytes,
                                  bytes <= margin / SMALL ? margin / 2 : margin, room);
        if (is_kept)
            (void)hold_through(c, gap, bytes);
        c->standings[gap->candidate].has_lost_a_gap |= !is_kept;
        keeps_all &= is_kept;
    }
    return keeps_all;
}

/* A resident also takes its padding, and the chunks that nothing uses. */
static void grant(const struct chooser *c, size_t room, size_t margin) {
    for (uint32_t i = 0; i < c->count; i++) {
        struct stfi_candidate *candidate = &c->candidates[i];
        const struct standing *standing = &c->standings[i];
        const size_t rest = stfi_chunks_room(c->footprints, candidate->chunks) - standing->bytes;
        if (standing->bytes == 0 || standing->has_lost_a_gap ||
            !fits(c->tree[1].most, rest, margin / 4, room))
            continue;
        (void)hold(c->tree, 1, c->leaves, 0, c->leaves, rest);
        candidate->tenure = STFI_TENURE_GRANTED;
    }
}

/* A marker's scalars stay for the whole of its region, which no gap says. */
static size_t room_for_markers(const struct chooser *c) {
    const struct stfi_footprints *f = c->footprints;
    size_t bytes = 0;
    STFI_FOR_NEEDS (need, f, c->first_op, c->first_op + c->op_count)
        if (stfi_kind_opens_region(f->dag->ops[need->op].kind) && contender(c, need))
            bytes += stfi_chunks_room(f, need->chunks);
    return bytes;
}

static void choose(struct chooser *c, size_t room) {
    list_gaps_in_round(c);
    list_gaps_between_rounds(c);
    if (c->failed)
        return;
    sort_gaps(c);
    room -= stfi_smaller(room, room_for_markers(c));
    const size_t margin = keep_gaps(c, room, 0) ? 0 : stfi_lead_in(c->footprints, room);
    if (margin != 0)
        (void)keep_gaps(c, room, margin);
    grant(c, room, margin);
}

bool stfi_choose_residents(const struct stfi_footprints *footprints, uint32_t first_op,
                           uint32_t end_op, size_t room, struct stfi_candidate *candidates,
                           uint32_t count) {
    struct chooser c = {.footprints = footprints,
                        .first_op = first_op,
                        .op_count = end_op - first_op,
                        .candidates = candidates,
                        .count = count,
                        .standings = calloc(count + (size_t)1, sizeof *c.standings),
                        .leaves = 1U << stfi_count_class(end_op - first_op, 31)};
    for (uint32_t i = 0; c.standings && i < count; i++)
        c.standings[i + 1].first_use =
            c.standings[i].first_use + candidates[i].chunks.end - candidates[i].chunks.first;
    c.uses = c.standings ? calloc(c.standings[count].first_use + 1, sizeof *c.uses) : NULL;
    c.tree = calloc(2 * (size_t)c.leaves, sizeof *c.tree);
    c.failed = !c.uses || !c.tree || !stfi_buffer_reserve(&c.gaps, 0);
    if (!c.failed)
        choose(&c, room);
    free(c.standings);
    free(c.uses);
    free(c.tree);
    stfi_buffer_free(&c.gaps);
    return !c.failed;
}
