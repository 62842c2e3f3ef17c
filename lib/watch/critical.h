/* The critical path: the chain of dependent operations that took longest. An operation in a loop's
 * body weighs as much as all its iterations. */
#ifndef STF_LIB_WATCH_CRITICAL_H
#define STF_LIB_WATCH_CRITICAL_H

#include "lib/watch/album.h"

struct stfi_chain_end {
    uint64_t ns;       /* of the longest chain that ends with the operation */
    uint32_t previous; /* in that chain, or STFI_NONE */
    bool critical;
};

/* Fills `ends`, by operation, and returns the path's time over all timed launches. With no times,
 * nothing is critical. */
uint64_t stfi_critical_path(const struct stfi_picture *picture, struct stfi_chain_end *ends);

#endif
