/* Parts: boxes of a datum's elements, by their positions from 0. */
#ifndef STF_LIB_DATA_PART_H
#define STF_LIB_DATA_PART_H

#include "lib/data/layout.h"

struct stfi_part {
    size_t lower[STF_MAX_RANK];
    size_t upper[STF_MAX_RANK];
};

/* A run of elements that ignores the ends of rows takes this many at most. */
struct stfi_parts {
    unsigned count;
    struct stfi_part of[2 * STF_MAX_RANK - 1];
};

struct stfi_part stfi_part_all(const struct stfi_layout *whole);

/* The elements of a tile that lies `offset` bytes into its whole. A tile of a lower rank than its
 * whole is a run of consecutive elements. */
struct stfi_parts stfi_parts_of(const struct stfi_layout *whole, size_t offset,
                                const struct stfi_layout *tile);

/* The inverse, for one part. Returns its offset. */
size_t stfi_part_layout(const struct stfi_layout *whole, const struct stfi_part *part,
                        struct stfi_layout *layout);

static inline bool stfi_parts_meet(const struct stfi_part *a, const struct stfi_part *b) {
    for (unsigned d = STF_MAX_RANK; d-- > 0;)
        if (a->lower[d] >= b->upper[d] || b->lower[d] >= a->upper[d])
            return false;
    return true;
}

#endif
