/* Splits and their tiles. Both take slots in the table: a datum's children are its splits, and a
 * split's children are its tiles, each made when it is first asked for. */
#ifndef STF_LIB_STORAGE_SPLIT_H
#define STF_LIB_STORAGE_SPLIT_H

#include "lib/storage/storage.h"

/* These may grow the table, so they take and give slots. */

/* `extent` is a tile's, and 0 stands for the datum's. */
stf_status stfi_split(struct stfi_table *table, uint32_t whole, const size_t extent[STF_MAX_RANK],
                      uint32_t *split, struct stfi_error *error);

stf_status stfi_split_tile(struct stfi_table *table, uint32_t split,
                           const size_t position[STF_MAX_RANK], uint32_t *tile,
                           struct stfi_error *error);

/* The number of tiles along a dimension, which a split keeps in place of a stride. */
static inline size_t stfi_split_count(const struct stfi_datum *split, unsigned dimension) {
    return split->layout.stride[dimension];
}

/* Ends the handles of the datum's splits and tiles. */
void stfi_unsplit(struct stfi_storage *storage, struct stfi_datum *whole);

#endif
