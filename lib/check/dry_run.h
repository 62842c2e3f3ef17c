/* Checking a loop that is to run on the device: its host version runs first, on copies of its data.
 * The kernel is the usual one, so checking changes no bits. */
#ifndef STF_LIB_CHECK_DRY_RUN_H
#define STF_LIB_CHECK_DRY_RUN_H

#include "lib/check/points.h"
#include "lib/exec/backend.h"

/* Whether the operation is such a loop, a dry run of it is safe, and one could find something. */
bool stfi_has_dry_run(const struct stfi_job *job, const struct stfi_op *op);

/* No work may be queued. If it finds something, the kernel must not run, as it could fault the
 * device. The loop's outputs then have the host's results, so that the epoch can go on. */
stf_status stfi_dry_run(struct stfi_backend *backend, struct stfi_bound_job bound,
                        const struct stfi_op *op, struct stfi_loop_check *check);

#endif
