/* A walk: the loop nest that moves elements from one layout to another, with as few dimensions as
 * it can have. Copies, fills and uploads are all walks, on the host and on the device. */
#ifndef STF_LIB_DATA_WALK_H
#define STF_LIB_DATA_WALK_H

#include "lib/data/layout.h"

struct stfi_walk {
    size_t run; /* bytes that are contiguous on both sides; 0 if there is nothing to move */
    unsigned rank;
    size_t extent[STF_MAX_RANK];
    size_t target_step[STF_MAX_RANK]; /* in bytes */
    size_t source_step[STF_MAX_RANK];
};

/* The layouts have equal extents, or are both packed. */
struct stfi_walk stfi_walk_copy(const struct stfi_layout *target, const struct stfi_layout *source);

/* From the target's elements, packed. */
struct stfi_walk stfi_walk_unpack(const struct stfi_layout *target);

/* From a single element. */
struct stfi_walk stfi_walk_fill(const struct stfi_layout *target);

/* Moves the bytes on the calling thread. */
void stfi_walk_run(const struct stfi_walk *walk, void *target, const void *source);

#endif
