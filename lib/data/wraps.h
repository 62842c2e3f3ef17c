/* The wrapped data, indexed by address, so that finding an overlap takes logarithmic time. */
#ifndef STF_LIB_DATA_WRAPS_H
#define STF_LIB_DATA_WRAPS_H

#include "lib/data/table.h"

struct stfi_wrap;

/* All zero is an empty index. */
struct stfi_wraps {
    struct stfi_wrap *roots[2]; /* by whether the data are read-only */
};

/* A datum of the index that has a byte in common with this memory, or NULL. Those that are
 * read-only do not count if this memory is too. */
const struct stfi_datum *stfi_wraps_find(const struct stfi_wraps *wraps,
                                         const struct stfi_table *table, const void *memory,
                                         const struct stfi_layout *layout, bool read_only);

/* Empty data are ignored. Returns false when out of memory. */
bool stfi_wraps_add(struct stfi_wraps *wraps, const struct stfi_table *table,
                    const struct stfi_datum *datum);

/* It need not be in the index. */
void stfi_wraps_remove(struct stfi_wraps *wraps, const struct stfi_table *table,
                       const struct stfi_datum *datum);

#endif
