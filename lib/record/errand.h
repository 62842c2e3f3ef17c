/* Recording a background task: see lib/storage/background.h. */
#ifndef STF_LIB_RECORD_ERRAND_H
#define STF_LIB_RECORD_ERRAND_H

#include "lib/record/recorder.h"
#include "lib/storage/background.h"

/* Checks the task, and says how many bytes it counts as. It changes nothing. */
stf_status stfi_errand_check(const struct stfi_recorder *recorder, const stf_host_params *params,
                             const stf_arg *args, size_t arg_count, size_t *bytes);

/* For a task that has been checked, between the back end's enter and leave. Adds its errand, and
 * records the copies to its snapshots. */
stf_status stfi_record_errand(struct stfi_recorder *recorder, struct stfi_background *background,
                              const stf_host_params *params, const stf_arg *args, size_t arg_count,
                              size_t bytes);

#endif
