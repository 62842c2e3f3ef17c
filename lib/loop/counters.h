/* Block counters are words in device memory, by which the blocks of one kernel find the last of
 * them to finish a reduction, wait for each other at a barrier, and share out work.
 *
 * They must start at zero, which scratch does not, and clearing them would cost a node. So they are
 * cleared once, and each kernel leaves them as it needs them. A task's are those of its number in
 * the epoch: tasks that may overlap then never share any, as a context's epochs do not overlap. */
#ifndef STF_LIB_LOOP_COUNTERS_H
#define STF_LIB_LOOP_COUNTERS_H

#include "lib/exec/backend.h"

/* All zero is an empty set. */
struct stfi_block_counters {
    struct stfi_buffer pages; /* of void *; NULL until a task needs one */
};

/* Called between the back end's enter and leave. */
stf_status stfi_block_counters_release(struct stfi_block_counters *counters,
                                       struct stfi_backend *backend);

/* Called outside enter and leave. */
stf_status stfi_block_counters_find(struct stfi_block_counters *counters,
                                    struct stfi_backend *backend, uint32_t task, void **found);

/* Gives the recorded tasks that have counters of one set those of another. */
stf_status stfi_block_counters_replace(const struct stfi_block_counters *old,
                                       struct stfi_block_counters *counters,
                                       struct stfi_backend *backend, struct stfi_key tasks,
                                       unsigned char *values);

#endif
