/* The arguments of one call of a loop. */
#ifndef STF_LIB_LOOP_ARGUMENTS_H
#define STF_LIB_LOOP_ARGUMENTS_H

#include "lib/data/table.h"
#include "lib/ir/frame.h"

/* Checks a call against its loop and fills in the frame, but for `with`. It also starts the traits,
 * with what only the arguments show. `task_args` gets the arguments as the recorder takes them,
 * with the access that each parameter needs. *overwritten gets a bit for each parameter that needs
 * a snapshot; see snapshots.h. */
stf_status stfi_frame_fill(struct stfi_frame *frame, struct stfi_loop_traits *traits,
                           const struct stfi_description *description, const stf_box *box,
                           const struct stfi_table *table, const stf_arg *args, stf_arg *task_args,
                           uint32_t *overwritten, struct stfi_error *error);

#endif
