/* The partitioners: how a grid cuts a box into parts, and which member takes each. */
#ifndef STF_LIB_PLACE_PARTITION_H
#define STF_LIB_PLACE_PARTITION_H

#include "lib/base/buffer.h"
#include "lib/record/place.h"

/* No part is empty. */
struct stfi_partition {
    stf_box box;
    const stf_part *parts;
    size_t part_count;
};

/* The box has been checked and is not empty, and the grid has its members listed. The parts lie in
 * `room`, and last until that is used again. */
stf_status stfi_partition_make(const stf_place *grid, const stf_box *box, struct stfi_buffer *room,
                               struct stfi_partition *partition, struct stfi_error *error);

/* One of `count` even shares of an index. Later ones are empty if the index is too short. */
stf_box stfi_box_share(stf_box box, unsigned d, int64_t number, int64_t count);

#endif
