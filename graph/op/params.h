/* From one operation of a plan to CUDA's parameters for it. Adding a node, patching it and issuing
 * on a stream all start here, so they cannot disagree. */
#ifndef STF_GRAPH_OP_PARAMS_H
#define STF_GRAPH_OP_PARAMS_H

#include "graph/builtin/mover.h"
#include "graph/host/queue.h"
#include "graph/memory/pool.h"
#include "graph/watch/stamps.h"
#include "lib/exec/backend.h"

/* What lowering needs of its back end. */
struct stfi_lowering {
    struct stfi_backend *backend;
    struct stfi_device *device;
    cudaKernel_t control; /* NULL until a region needs it */
    struct stfi_stamps stamps;
    struct stfi_host_queue *host_queue;
    struct stfi_pool *pool;
    struct stfi_graph_executable *first_discarded;
    struct stfi_graph_executable *last_discarded;
    struct stfi_spare_chains *spare_chains; /* see graph/stream/in_order.h */
    struct stfi_buffer arguments;           /* working space for one operation's */
    struct stfi_buffer traits;  /* and for those of a capture: see graph/lower/capture.h */
    uint32_t absent_attributes; /* the same */
};

/* For a kernel or a move. It points into itself, so must not be copied. */
struct stfi_node_params {
    enum cudaGraphNodeType type;      /* kernel, memcpy or memset */
    struct stfi_move_request request; /* a memcpy's */
    struct cudaMemsetParams memset;
    struct stfi_move_launch launch; /* a kernel's are launch.params */
};

/* They are valid until the next use of `lowering`. */
stf_status stfi_node_params_make(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                 const struct stfi_op *op, struct stfi_node_params *out);

/* The same, for a kernel also where a memcpy or a memset would do. */
stf_status stfi_kernel_params_make(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                   const struct stfi_op *op, struct stfi_node_params *out);

/* After this, neither allocates for an operation with so many operands. */
bool stfi_reserve_arguments(struct stfi_lowering *lowering, size_t operands);

/* A task's kernel may be a CUfunction (see lib/exec/gpu.h), so it goes to CUDA through these. */
stf_status stfi_kernel_node_add(struct stfi_error *error, cudaGraphNode_t *node, cudaGraph_t graph,
                                const cudaGraphNode_t *parents, size_t parent_count,
                                const struct cudaKernelNodeParams *from);
stf_status stfi_kernel_node_set(struct stfi_error *error, cudaGraphExec_t executable,
                                cudaGraphNode_t node, const struct cudaKernelNodeParams *from);
stf_status stfi_kernel_launch(struct stfi_error *error, const cudaLaunchConfig_t *config,
                              const void *handle, void **args);

#define STFI_MAX_LAUNCH_ATTRIBUTES 3
#define STFI_URGENT_PRIORITY (-1)

/* Returns how many there are. */
unsigned stfi_launch_attributes(struct stfi_attributes attributes,
                                cudaLaunchAttribute out[STFI_MAX_LAUNCH_ATTRIBUTES]);

/* Calls a stream task's function, with the streams of stfi_host_call_invoke. `current` is the
 * first one's device. */
stf_status stfi_stream_task_call_on(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                    const struct stfi_op *op, const struct stfi_device *current,
                                    const struct stfi_member_stream *streams, unsigned count);

/* The same, on one stream of device 0. */
stf_status stfi_stream_task_call(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                                 const struct stfi_op *op, cudaStream_t stream);

#endif
