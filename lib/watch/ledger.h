/* A ledger: a few sums for each of a bounded number of names. */
#ifndef STF_LIB_WATCH_LEDGER_H
#define STF_LIB_WATCH_LEDGER_H

#include "lib/base/buffer.h"

#include <stdint.h>

#define STFI_LEDGER_COLUMNS 5

struct stfi_ledger_row {
    uint64_t hash;
    uint64_t total;
    uint64_t sums[STFI_LEDGER_COLUMNS];
    char name[512];
};

/* All zero is an empty one. */
struct stfi_ledger {
    struct stfi_buffer rows;
    struct stfi_ledger_row rest; /* names for which there was no room, or no memory */
};

void stfi_ledger_add(struct stfi_ledger *ledger, const char *name, unsigned column,
                     uint64_t amount);

/* Sorts the rows by falling total, moves all but `most` into the rest, and returns how many stay.
 */
size_t stfi_ledger_rank(struct stfi_ledger *ledger, size_t most);

#endif
