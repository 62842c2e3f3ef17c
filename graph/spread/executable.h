/* The executable of a spread epoch, on both CUDA back ends. Like the stream back end's it holds no
 * values: each launch issues every operation on the lane of its task's device, after the copies
 * that the directories call for. The back-end interface describes these functions. */
#ifndef STF_GRAPH_SPREAD_EXECUTABLE_H
#define STF_GRAPH_SPREAD_EXECUTABLE_H

#include "graph/op/params.h"
#include "graph/spread/lanes.h"

stf_status stfi_spread_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                             struct stfi_executable **executable);
void stfi_spread_discard(struct stfi_executable *executable);
stf_status stfi_spread_launch(struct stfi_lowering *lowering, struct stfi_spread_lanes *lanes,
                              struct stfi_executable *executable, struct stfi_job *job);

#endif
