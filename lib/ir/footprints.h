/* Footprints: which bytes of the data that spill each operation needs.
 *
 * The ends of a whole's tiles' ranges cut it into chunks, so that any range is a run of chunks.
 * Chunks are numbered by whole and then by address. */
#ifndef STF_LIB_IR_FOOTPRINTS_H
#define STF_LIB_IR_FOOTPRINTS_H

#include "lib/ir/dag.h"

/* It ends where the next starts. So each whole has one more, which nothing needs. */
struct stfi_chunk {
    size_t start;
    uint32_t whole;
    uint32_t last_use;   /* the operation after which its contents are dead; STFI_NONE for never */
    uint32_t last_write; /* on the device */
};

struct stfi_chunks {
    uint32_t first, end;
};

/* Chunks that must lie together. An operation's needs are disjoint, and in rising order. */
struct stfi_need {
    struct stfi_chunks chunks;
    uint32_t op;
    uint32_t stretch; /* counts the markers before that */
    uint8_t mode;
    bool overwrites; /* on the device, and all of them */
};

struct stfi_footprints {
    const struct stfi_dag *dag;
    struct stfi_chunk *chunks;
    uint32_t chunk_count;
    struct stfi_chunks *of_datum; /* empty unless it spills */
    struct stfi_need *needs;
    uint32_t *first_need; /* by operation, and one more */
    size_t typical;       /* the size of the need that the average byte belongs to */
};

/* Returns false when out of memory. Either way the footprints are to be freed. */
bool stfi_footprints_find(const struct stfi_dag *dag, struct stfi_footprints *footprints);
void stfi_footprints_free(struct stfi_footprints *footprints);

/* Sorts needs, makes one of those that overlap, or with `touching` also meet, and returns how many
 * are left. */
uint32_t stfi_needs_merge(struct stfi_need *needs, uint32_t count, bool touching);

/* The device memory that an operation's needs take together. */
size_t stfi_footprint_bytes(const struct stfi_footprints *footprints, uint32_t op);

/* The part of this much room that copies need in order to run beside the tasks. One range is on its
 * way in, one is being worked on, and one is on its way out. Small ones need more, for latency. */
static inline size_t stfi_lead_in(const struct stfi_footprints *footprints, size_t room) {
    return stfi_larger(3 * footprints->typical, room / 32);
}

#define STFI_FOR_NEEDS(need, footprints, first_op, end_op)                                         \
    for (const struct stfi_need *                                                                  \
             need = (footprints)->needs + (footprints)->first_need[first_op],                      \
            *need##_end = (footprints)->needs + (footprints)->first_need[end_op];                  \
         (need) < need##_end; (need)++)

static inline bool stfi_need_is_on_device(const struct stfi_footprints *footprints,
                                          const struct stfi_need *need) {
    return stfi_kind_place(footprints->dag->ops[need->op].kind) == STFI_DEVICE;
}

static inline size_t stfi_chunks_bytes(const struct stfi_footprints *footprints,
                                       struct stfi_chunks chunks) {
    return footprints->chunks[chunks.end].start - footprints->chunks[chunks.first].start;
}

/* On the device, chunks keep the alignment that they have in their whole. */
static inline size_t stfi_chunks_skew(const struct stfi_footprints *footprints,
                                      struct stfi_chunks chunks) {
    return footprints->chunks[chunks.first].start % STFI_DATA_ALIGNMENT;
}

static inline size_t stfi_chunks_room(const struct stfi_footprints *footprints,
                                      struct stfi_chunks chunks) {
    return stfi_round_up(stfi_chunks_skew(footprints, chunks) +
                             stfi_chunks_bytes(footprints, chunks),
                         STFI_DATA_ALIGNMENT);
}

#endif
