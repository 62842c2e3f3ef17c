#include "graph/lower/executable.h"

#include <stdlib.h>

/* Host and device memory together, as measured with CUDA 13.0 on an H200. */
enum { BYTES_PER_NODE = 7500, MORE_BYTES_PER_ROOT = 108000 };

struct graph_executable {
    struct stfi_executable base;
    cudaGraph_t source; /* patching names nodes by their handles in it */
    cudaGraphExec_t instance;
    unsigned char *arena;
    uint32_t *host_ops; /* the operations that are host calls */
    uint32_t host_count;
    cudaGraphNode_t nodes[]; /* by operation */
};

static struct graph_executable *graph_of(struct stfi_executable *executable) {
    return (struct graph_executable *)executable;
}

void stfi_executable_discard(struct stfi_executable *executable) {
    struct graph_executable *graph = graph_of(executable);
    if (graph->instance)
        (void)stfi_cuda_try(cudaGraphExecDestroy(graph->instance));
    if (graph->source)
        (void)stfi_cuda_try(cudaGraphDestroy(graph->source));
    free(graph->host_ops);
    free(graph);
}

/* Running out of memory for the arena can show when its node is made, or only at launch. */
static stf_status mention_arena(const struct stfi_job *job, stf_status status,
                                struct stfi_error *error) {
    if (status == STF_ERROR_OUT_OF_MEMORY && job->plan->arena.size != 0)
        stfi_error_prefix(error, "with %zu bytes of temporaries", job->plan->arena.size);
    return status;
}

static stf_status add_nodes(struct stfi_lowering *lowering, const struct stfi_job *job,
                            struct graph_executable *graph, struct stfi_node_site *site,
                            cudaGraphNode_t *parents) {
    const struct stfi_edges *edges = &job->plan->edges;
    for (uint32_t v = 0; v < edges->node_count; v++) {
        const struct stfi_op *op = &job->plan->schedule.ops[v];
        site->parent_count = stfi_edges_into(edges, v);
        site->parents = site->parent_count ? parents : NULL;
        for (size_t i = 0; i < site->parent_count; i++)
            parents[i] = graph->nodes[edges->from[edges->start[v] + i]];
        if (op->kind == STFI_HOST_CALL)
            graph->host_ops[graph->host_count++] = v;
        graph->base.bytes += BYTES_PER_NODE + (site->parent_count ? 0 : MORE_BYTES_PER_ROOT);

        const stf_status status = stfi_node_add(lowering, site, job, op, &graph->nodes[v]);
        if (status != STF_OK) {
            stfi_error_prefix(lowering->device->error, "%s",
                              stfi_job_task_name(job, op->task).text);
            return status;
        }
    }
    graph->arena = site->arena;
    return STF_OK;
}

static stf_status lower(struct stfi_lowering *lowering, const struct stfi_job *job,
                        struct graph_executable *graph, cudaGraphNode_t *parents) {
    struct stfi_error *error = lowering->device->error;
    struct stfi_node_site site = {0};
    stf_status status = STFI_CUDA(error, cudaGraphCreate, &site.graph, 0);
    if (status != STF_OK)
        return status;
    graph->source = site.graph;
    status = add_nodes(lowering, job, graph, &site, parents);
    if (status != STF_OK)
        return status;

    cudaGraphExec_t instance = NULL;
    status = STFI_CUDA(error, cudaGraphInstantiate, &instance, graph->source,
                       site.uses_priorities ? cudaGraphInstantiateFlagUseNodePriority : 0);
    if (status == STF_OK)
        graph->instance = instance;
    return status;
}

stf_status stfi_executable_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                                 struct stfi_executable **executable) {
    struct stfi_error *error = lowering->device->error;
    const struct stfi_schedule *schedule = &job->plan->schedule;
    if (job->plan->arena.size > lowering->device->properties.totalGlobalMem)
        return stfi_fail(error, STF_ERROR_OUT_OF_MEMORY,
                         "the temporaries need %zu bytes, and the device has %zu",
                         job->plan->arena.size, lowering->device->properties.totalGlobalMem);
    size_t host_count = 0;
    for (uint32_t v = 0; v < schedule->op_count; v++)
        host_count += schedule->ops[v].kind == STFI_HOST_CALL;

    const size_t handles_size = schedule->op_count * sizeof(cudaGraphNode_t);
    struct graph_executable *graph = calloc(1, sizeof *graph + handles_size);
    if (!graph)
        return stfi_fail_host_memory(error, "a graph");
    graph->host_ops = calloc(host_count + 1, sizeof *graph->host_ops);
    cudaGraphNode_t *parents = malloc(handles_size + 1);
    const stf_status status = graph->host_ops && parents ? lower(lowering, job, graph, parents)
                                                         : stfi_fail_host_memory(error, "a graph");
    free(parents);
    if (status == STF_OK)
        *executable = &graph->base;
    else
        stfi_executable_discard(&graph->base);
    return mention_arena(job, status, error);
}

stf_status stfi_executable_patch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                                 const struct stfi_job *job, uint32_t op) {
    const struct graph_executable *graph = graph_of(executable);
    return stfi_node_patch(lowering, graph->instance, graph->nodes[op],
                           (struct stfi_placed_job){job, graph->arena},
                           &job->plan->schedule.ops[op]);
}

stf_status stfi_executable_launch(struct stfi_lowering *lowering,
                                  struct stfi_executable *executable, const struct stfi_job *job) {
    const struct graph_executable *graph = graph_of(executable);
    const struct stfi_device *device = lowering->device;
    const stf_status status =
        graph->host_count == 0
            ? STFI_CUDA(device->error, cudaGraphLaunch, graph->instance, device->stream)
            : stfi_host_queue_launch(lowering->host_queue, graph->instance, job, graph->host_ops,
                                     graph->host_count);
    return mention_arena(job, status, device->error);
}
