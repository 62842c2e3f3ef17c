/* Loads the move kernel, and turns requests into launches of it. */
#ifndef STF_GRAPH_BUILTIN_MOVER_H
#define STF_GRAPH_BUILTIN_MOVER_H

#include "graph/builtin/library.h"
#include "graph/builtin/move.h"
#include "graph/device/device.h"
#include "lib/exec/job.h"

/* `params` points into the struct, so it must not be copied. */
struct stfi_move_launch {
    struct cudaKernelNodeParams params;
    void *args[1];
    struct stfi_move move;
};

/* Loads the kernel on first use. A request that is all zero gives a launch that does nothing. */
stf_status stfi_mover_prepare(const struct stfi_device *device,
                              const struct stfi_move_request *request,
                              struct stfi_move_launch *launch);

/* Queues a request on a stream of the current device, which is like `device`. */
stf_status stfi_mover_run(const struct stfi_device *device, const struct stfi_move_request *request,
                          cudaStream_t stream);

#endif
