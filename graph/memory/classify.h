/* Finding out what kind of memory the caller has wrapped. */
#ifndef STF_GRAPH_MEMORY_CLASSIFY_H
#define STF_GRAPH_MEMORY_CLASSIFY_H

#include "graph/device/device.h"
#include "lib/data/datum.h"

stf_status stfi_classify_memory(const struct stfi_device *device, const void *memory, size_t size,
                                enum stfi_memory *kind);

#endif
