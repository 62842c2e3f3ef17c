/* The checking mode's launch: a plan's operations one at a time, with a look at the data before and
 * after each task. */
#ifndef STF_LIB_CHECK_SERIAL_H
#define STF_LIB_CHECK_SERIAL_H

#include "lib/trace/file.h"
#include "lib/trace/run.h"

struct stfi_checks {
    struct stfi_file *outputs; /* or NULL */
    bool dump;
    struct stfi_error *finding; /* the first mistake that is seen goes here, unless it is set */
};

/* `job` is the run's, and has a plan. A failure may set its ran_in_part. */
stf_status stfi_serial_launch(struct stfi_backend *backend, const struct stfi_run *run,
                              struct stfi_job *job, struct stfi_checks checks);

#endif
