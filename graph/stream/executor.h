/* The stream executor runs every epoch of the stream back end, and those of the
 * graph back end that are multi-device or run in order. Each launch issues every operation with the
 * job's values, so nothing is patched. The back-end interface describes these functions. */
#ifndef STF_GRAPH_STREAM_EXECUTOR_H
#define STF_GRAPH_STREAM_EXECUTOR_H

#include "graph/op/params.h"
#include "graph/stream/streams.h"

stf_status stfi_executor_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                               struct stfi_executable **executable);
stf_status stfi_executor_launch(struct stfi_lowering *lowering, struct stfi_streams *streams,
                                struct stfi_executable *executable, struct stfi_job *job);
void stfi_executor_discard(struct stfi_executable *executable);

#endif
