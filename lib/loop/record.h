/* Records a loop as one ordinary task: a generated kernel, or a host task. */
#ifndef STF_LIB_LOOP_RECORD_H
#define STF_LIB_LOOP_RECORD_H

#include "lib/loop/registry.h"
#include "lib/record/recorder.h"

/* `site` is the task's, in place of that of the params. */
stf_status stfi_record_loop(struct stfi_recorder *recorder, struct stfi_registry *registry,
                            const stf_loop_params *params, const stf_site *site,
                            const stf_arg *args, size_t arg_count);

#endif
