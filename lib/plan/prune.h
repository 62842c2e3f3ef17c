/* The pruning pass: drops edges that other paths imply. Each such edge makes instantiation slower,
 * and can keep the driver from seeing a chain as a chain. */
#ifndef STF_LIB_PLAN_PRUNE_H
#define STF_LIB_PLAN_PRUNE_H

#include "lib/plan/ancestry.h"

/* `kept` orders the nodes exactly as `edges` does, and lists each node's edges in rising order.
 * Returns false when out of memory, with nothing to free. */
bool stfi_plan_prune(const struct stfi_edges *edges, const struct stfi_ancestors *ancestry,
                     struct stfi_edges *kept);

#endif
