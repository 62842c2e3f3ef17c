#include "lib/place/partition.h"

#include <stf/body.h>

enum { DEFAULT_ROUNDS = 4 };

static int64_t length_of(const stf_box *box, unsigned d) {
    return box->upper[d] - box->lower[d];
}

static void share_evenly(struct stfi_partition *partition, unsigned d, int64_t count) {
    const int64_t length = length_of(&partition->box, d);
    partition->counts[d] = count < length ? count : length;
}

static void cut_in_chunks(struct stfi_partition *partition, unsigned d, size_t chunk) {
    const int64_t length = length_of(&partition->box, d);
    if (chunk == 0 || chunk >= (size_t)length)
        return;
    partition->chunk[d] = (int64_t)chunk;
    partition->counts[d] = (length - 1) / (int64_t)chunk + 1;
}

stf_status stfi_partition_make(const stf_place *grid, const stf_box *box,
                               struct stfi_partition *partition, struct stfi_error *error) {
    *partition = (struct stfi_partition){.box = *box, .counts = {1, 1, 1, 1}, .part_count = 1};
    const unsigned last = box->rank - 1;
    if (grid->kind == STF_PLACE_BLOCKED)
        share_evenly(partition, last, grid->member_count);
    else if (grid->kind == STF_PLACE_CYCLIC && grid->chunk[0] == 0)
        share_evenly(partition, last, (int64_t)grid->member_count * DEFAULT_ROUNDS);
    else if (grid->kind == STF_PLACE_CYCLIC)
        cut_in_chunks(partition, last, grid->chunk[0]);
    for (unsigned d = 0; d <= last; d++) {
        if (grid->kind == STF_PLACE_TILED)
            cut_in_chunks(partition, d, grid->chunk[d]);
        partition->part_count *= (size_t)partition->counts[d]; /* no more than its points */
    }
    if (partition->part_count <= STFI_MAX_PARTS)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_TOO_LARGE,
                     "the grid cuts it into %zu parts, and the limit is %d; use larger chunks",
                     partition->part_count, STFI_MAX_PARTS);
}

stf_box stfi_partition_part(const struct stfi_partition *partition, size_t number) {
    stf_box part = partition->box;
    for (unsigned d = 0; d < part.rank; d++) {
        const int64_t position = (int64_t)number % partition->counts[d];
        const int64_t chunk = partition->chunk[d];
        number /= (size_t)partition->counts[d];
        if (chunk == 0) {
            const stf_span span = stf_blocked_(stf_span_of(part.lower[d], part.upper[d]), position,
                                               partition->counts[d]);
            part.lower[d] = span.begin;
            part.upper[d] = span.end;
        } else {
            part.lower[d] += position * chunk;
            if (length_of(&part, d) > chunk)
                part.upper[d] = part.lower[d] + chunk;
        }
    }
    return part;
}
