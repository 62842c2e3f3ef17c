/* Recording a stream task across a grid of devices. It is one task, which has each member's
 * arguments in turn. A datum that has a copy or a share on each member is a slice for each. */
#ifndef STF_LIB_PLACE_ACROSS_H
#define STF_LIB_PLACE_ACROSS_H

#include "lib/record/recorder.h"

/* The place has been checked, and has its members listed. */
stf_status stfi_record_across(struct stfi_recorder *recorder, const stf_place *place,
                              const stf_stream_params *params, const stf_arg *args,
                              size_t arg_count);

#endif
