/* Tickets: the counters in device memory by which the blocks of one kernel find the last of them
 * to finish a reduction, and wait for each other at a barrier.
 *
 * They must start at zero, which scratch does not, and clearing them would cost a node. So they are
 * cleared once, and each kernel leaves them as it needs them. A task's are those of its number in
 * the epoch: tasks that may overlap then never share any, as a context's epochs do not overlap. */
#ifndef STF_LIB_LOOP_TICKETS_H
#define STF_LIB_LOOP_TICKETS_H

#include "lib/backend/backend.h"

/* All zero is an empty set. */
struct stfi_tickets {
    struct stfi_buffer pages; /* of void *; NULL until a task needs one */
};

/* Called outside enter and leave. */
stf_status stfi_tickets_find(struct stfi_tickets *tickets, struct stfi_backend *backend,
                             uint32_t task, void **found);

/* Called between them. */
stf_status stfi_tickets_release(struct stfi_tickets *tickets, struct stfi_backend *backend);

#endif
