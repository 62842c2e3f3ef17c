/* Slabs: the allocations that a store has for one datum.
 *
 * A datum's layers are the positions along its slowest dimension, so consecutive layers are both a
 * box of elements and one run of bytes. A slab holds such a range, with the datum's strides. */
#ifndef STF_LIB_DATA_SLABS_H
#define STF_LIB_DATA_SLABS_H

#include "lib/data/directory.h"

struct stfi_layers {
    unsigned dimension; /* unless there is only one layer */
    size_t count;
    size_t pitch;     /* in bytes */
    size_t thickness; /* the span of one */
};

struct stfi_interval {
    size_t lower;
    size_t upper;
};

/* A store's slabs are a buffer of these, in rising order. No two stand for the same bytes, so
 * together they take no more than the datum does. */
struct stfi_slab {
    struct stfi_interval layers;
    unsigned char *memory;
};

/* For a layout that has elements. */
struct stfi_layers stfi_layers_of(const struct stfi_layout *whole);

static inline struct stfi_interval stfi_all_layers(const struct stfi_layers *layers) {
    return (struct stfi_interval){0, layers->count};
}

/* Those of a tile that lies `offset` bytes into its whole. */
static inline struct stfi_interval stfi_layers_at(const struct stfi_layers *layers, size_t offset,
                                                  size_t span) {
    return (struct stfi_interval){offset / layers->pitch, (offset + span - 1) / layers->pitch + 1};
}

struct stfi_interval stfi_part_layers(const struct stfi_layers *layers,
                                      const struct stfi_part *part);

/* What a part has of some of its layers. */
struct stfi_part stfi_part_within(const struct stfi_layers *layers, struct stfi_part part,
                                  struct stfi_interval range);

/* The bytes of the whole that a slab stands for. They begin early enough for every element to be
 * aligned as it is in a whole copy. */
struct stfi_interval stfi_slab_bytes(const struct stfi_layers *layers, struct stfi_interval range);

static inline size_t stfi_interval_length(struct stfi_interval range) {
    return range.upper - range.lower;
}

static inline size_t stfi_slab_count(const struct stfi_buffer *slabs) {
    return slabs->size / sizeof(struct stfi_slab);
}

/* The slab that holds the layer, or else the next one, or else NULL. */
const struct stfi_slab *stfi_slab_from(const struct stfi_buffer *slabs, size_t layer);

/* Gives the positions of the slabs that one for *range must replace, and widens that to hold them.
 * If there are none, the result is empty, and says where the new one belongs. */
struct stfi_interval stfi_slabs_in_way(const struct stfi_buffer *slabs,
                                       const struct stfi_layers *layers,
                                       struct stfi_interval *range);

void stfi_slabs_remove(struct stfi_buffer *slabs, struct stfi_interval positions);

/* The buffer must have room. */
void stfi_slabs_insert(struct stfi_buffer *slabs, size_t position, struct stfi_slab slab);

#endif
