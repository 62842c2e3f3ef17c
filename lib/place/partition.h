/* The partitioners: how a grid cuts a box into parts, and which member takes each. */
#ifndef STF_LIB_PLACE_PARTITION_H
#define STF_LIB_PLACE_PARTITION_H

#include "lib/record/place.h"

#include <stf/box.h>

#define STFI_MAX_PARTS 1024

struct stfi_partition {
    stf_box box;
    int64_t counts[STF_MAX_RANK]; /* of parts along each index */
    int64_t chunk[STF_MAX_RANK];  /* their length, or 0 if they share the index evenly */
    size_t part_count;
};

/* The box has been checked and is not empty, and the grid has its members listed. */
stf_status stfi_partition_make(const stf_place *grid, const stf_box *box,
                               struct stfi_partition *partition, struct stfi_error *error);

/* Parts are numbered first index fastest, and none is empty. */
stf_box stfi_partition_part(const struct stfi_partition *partition, size_t number);

static inline unsigned stfi_partition_device(const stf_place *grid, size_t number) {
    return grid->members[number % grid->member_count];
}

#endif
