/* Recording a loop or a launch at a place. On a grid it becomes one task for each part, over slices
 * of its per-element data, and one for each reduction. So no pass knows about grids. */
#ifndef STF_LIB_LOOP_PLACED_H
#define STF_LIB_LOOP_PLACED_H

#include "lib/loop/record.h"

/* The place has been checked, and has its members listed. */
stf_status stfi_record_loop_at(struct stfi_recorder *recorder, struct stfi_registry *registry,
                               const stf_place *place, const stf_loop_params *params,
                               const stf_site *site, const stf_arg *args, size_t arg_count);

#endif
