/* An instantiated graph. The back-end interface describes these functions. */
#ifndef STF_GRAPH_LOWER_EXECUTABLE_H
#define STF_GRAPH_LOWER_EXECUTABLE_H

#include "graph/lower/nodes.h"
#include "lib/backend/backend.h"

stf_status stfi_executable_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                                 struct stfi_executable **executable);
stf_status stfi_executable_patch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                                 const struct stfi_job *job, uint32_t op);
stf_status stfi_executable_launch(struct stfi_lowering *lowering,
                                  struct stfi_executable *executable, const struct stfi_job *job);
void stfi_executable_discard(struct stfi_executable *executable);

#endif
