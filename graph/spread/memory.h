/* Memory on the team's other devices, and managed memory. As with member 0's, an allocation or a
 * release takes its place in the order of the context's stream. */
#ifndef STF_GRAPH_SPREAD_MEMORY_H
#define STF_GRAPH_SPREAD_MEMORY_H

#include "graph/spread/lanes.h"

/* The store is a device or managed memory. */
stf_status stfi_store_allocate(struct stfi_spread_lanes *lanes, unsigned store, size_t size,
                               void **memory);
stf_status stfi_store_release(struct stfi_spread_lanes *lanes, unsigned store, size_t size,
                              void *memory);

/* Gives the member cleared tickets, unless it has them. */
stf_status stfi_tickets_ensure(struct stfi_spread_lanes *lanes, unsigned member);

/* For all members. Memory that cannot be released goes with their pools. */
void stfi_tickets_drop(struct stfi_spread_lanes *lanes);

#endif
