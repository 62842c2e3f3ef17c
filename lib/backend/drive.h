/* Blocks as back ends see them, and driving one from the submitting thread. */
#ifndef STF_LIB_BACKEND_DRIVE_H
#define STF_LIB_BACKEND_DRIVE_H

#include "lib/backend/backend.h"

/* A block's scalars, in device memory. Those that it lacks are NULL. */
struct stfi_block_values {
    int64_t limit;
    const unsigned char *condition;
    size_t condition_size;
    int64_t *index;
    int32_t *capped;
};

struct stfi_block_values stfi_job_block(struct stfi_placed_job placed,
                                        const struct stfi_op *opening);

/* The loops that one launch is in. All zero at its start. */
struct stfi_driver {
    int64_t iterations[STFI_MAX_DEPTH];
    uint32_t depth;
};

/* Takes the step at the marker *op, after all work before it has been queued, and sets *op to the
 * operation that comes next. Waits if there is a condition to read. */
stf_status stfi_drive(struct stfi_driver *driver, struct stfi_backend *backend,
                      struct stfi_placed_job placed, uint32_t *op);

#endif
