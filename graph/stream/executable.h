/* The stream back end's executable: a plan's lanes. Each launch issues every operation with the
 * job's values, so nothing is patched. The back-end interface describes these functions. */
#ifndef STF_GRAPH_STREAM_EXECUTABLE_H
#define STF_GRAPH_STREAM_EXECUTABLE_H

#include "graph/op/params.h"
#include "lib/backend/backend.h"

stf_status stfi_streams_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                              struct stfi_executable **executable);
stf_status stfi_streams_launch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                               struct stfi_job *job);
void stfi_streams_discard(struct stfi_executable *executable);

#endif
