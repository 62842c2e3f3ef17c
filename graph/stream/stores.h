/* The memory of replicas on the context's devices, and managed memory. An allocation, a copy or a
 * release takes its place in the order of the context's stream. */
#ifndef STF_GRAPH_STREAM_STORES_H
#define STF_GRAPH_STREAM_STORES_H

#include "graph/stream/streams.h"

/* The store is a device or managed memory. */
stf_status stfi_store_allocate(struct stfi_streams *streams, unsigned store, size_t size,
                               void **memory);
stf_status stfi_store_release(struct stfi_streams *streams, unsigned store, size_t size,
                              void *memory);

/* From one allocation of a device to another. */
stf_status stfi_store_copy(struct stfi_streams *streams, unsigned device, void *target,
                           const void *source, size_t size);

/* Gives the member cleared counters, unless it has them. */
stf_status stfi_block_counters_ensure(struct stfi_streams *streams, unsigned member);

/* For all members. Memory that cannot be released goes with their pools. */
void stfi_block_counters_drop(struct stfi_streams *streams);

#endif
