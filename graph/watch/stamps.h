/* Timing operations on the device: a stamp before and after each, all in one log. */
#ifndef STF_GRAPH_WATCH_STAMPS_H
#define STF_GRAPH_WATCH_STAMPS_H

#include "graph/builtin/library.h"
#include "graph/memory/pool.h"
#include "lib/exec/job.h"

/* All zero until a launch is timed. Graphs hold the log's address, so it never moves. It is no
 * part of the memory that is reported. */
struct stfi_stamps {
    cudaKernel_t kernel;
    void *log;
};

/* lib/exec/gpu.h describes these two. */
stf_status stfi_stamps_start(struct stfi_stamps *stamps, struct stfi_pool *pool,
                             const struct stfi_device *device);
stf_status stfi_stamps_take(const struct stfi_stamps *stamps, const struct stfi_device *device,
                            struct stfi_probe *probe);

stf_status stfi_stamps_issue(const struct stfi_stamps *stamps, struct stfi_error *error,
                             uint32_t op, bool ends, cudaStream_t stream);

stf_status stfi_stamps_add_node(const struct stfi_stamps *stamps, struct stfi_error *error,
                                uint32_t op, bool ends, cudaGraph_t graph,
                                const cudaGraphNode_t *parents, size_t parent_count,
                                cudaGraphNode_t *node);

/* Follows a wait, and keeps the first failure in *status. */
void stfi_stamps_destroy(struct stfi_stamps *stamps, const struct stfi_device *device,
                         stf_status *status);

#endif
