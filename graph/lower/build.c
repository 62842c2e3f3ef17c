/* A miss: from a plan to instantiated graphs. */
#include "graph/lower/executable.h"

#include <stdlib.h>

/* Host and device memory together, as measured with CUDA 13.0 on an H200. */
enum { BYTES_PER_NODE = 7500, MORE_BYTES_PER_ROOT = 108000 };

struct build {
    struct stfi_lowering *lowering;
    const struct stfi_job *job;
    struct stfi_graph_executable *executable;
    cudaGraphNode_t *parents; /* working space */
};

void stfi_graph_discard(struct stfi_executable *executable) {
    struct stfi_graph_executable *graph = stfi_graph_of(executable);
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        if (graph->segments[i].instance)
            (void)stfi_cuda_try(cudaGraphExecDestroy(graph->segments[i].instance));
        if (graph->segments[i].source)
            (void)stfi_cuda_try(cudaGraphDestroy(graph->segments[i].source));
    }
    free(graph->segments);
    free(graph->host_ops);
    free(graph);
}

static stf_status add_nodes(const struct build *b, const struct stfi_segment *segment,
                            struct stfi_node_site *site) {
    const struct stfi_edges *edges = &b->job->plan->edges;
    struct stfi_graph_executable *graph = b->executable;
    for (uint32_t v = segment->first_op; v < segment->end_op; v++) {
        const struct stfi_op *op = &b->job->plan->schedule.ops[v];
        site->parent_count = 0;
        for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++)
            if (edges->from[e] >= segment->first_op)
                b->parents[site->parent_count++] = graph->nodes[edges->from[e]].handle;
        site->parents = site->parent_count ? b->parents : NULL;
        graph->base.bytes += BYTES_PER_NODE + (site->parent_count ? 0 : MORE_BYTES_PER_ROOT);

        const stf_status status = stfi_node_add(b->lowering, site, b->job, op, &graph->nodes[v]);
        if (status != STF_OK) {
            stfi_error_prefix(b->lowering->device->error, "%s",
                              stfi_job_task_name(b->job, op->task).text);
            return status;
        }
    }
    graph->base.bytes += site->inner_nodes * BYTES_PER_NODE;
    graph->arena = site->arena;
    return STF_OK;
}

static stf_status instantiate(const struct build *b, struct stfi_segment *segment) {
    struct stfi_error *error = b->lowering->device->error;
    struct stfi_node_site site = {.arena = b->executable->arena};
    stf_status status = STFI_CUDA(error, cudaGraphCreate, &site.graph, 0);
    if (status != STF_OK)
        return status;
    segment->source = site.graph;
    status = add_nodes(b, segment, &site);
    if (status != STF_OK)
        return status;

    cudaGraphExec_t instance = NULL;
    status = STFI_CUDA(error, cudaGraphInstantiate, &instance, segment->source,
                       site.uses_priorities ? cudaGraphInstantiateFlagUseNodePriority : 0);
    if (status == STF_OK)
        segment->instance = instance;
    return status;
}

static stf_status add_segments(const struct build *b) {
    const struct stfi_op *ops = b->job->plan->schedule.ops;
    struct stfi_graph_executable *graph = b->executable;
    const uint32_t end = b->job->plan->schedule.op_count - graph->frees_arena_on_stream;
    uint32_t *next_host = graph->host_ops;
    stf_status status = STF_OK;
    for (uint32_t op = 0; op < end && status == STF_OK;) {
        struct stfi_segment *segment = &graph->segments[graph->segment_count++];
        const bool direct = stfi_op_is_direct(&ops[op]);
        segment->first_op = op++;
        while (!direct && op < end && !stfi_op_is_direct(&ops[op]))
            op++;
        segment->end_op = op;
        segment->hosts = stfi_host_ops_list(b->job->plan, segment->first_op, op, next_host);
        next_host += segment->hosts.count;
        if (!direct)
            status = instantiate(b, segment);
    }
    return status;
}

stf_status stfi_graph_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                            struct stfi_executable **executable) {
    struct stfi_error *error = lowering->device->error;
    const struct stfi_plan *plan = job->plan;
    if (plan->arena.size > lowering->device->properties.totalGlobalMem)
        return stfi_fail(error, STF_ERROR_OUT_OF_MEMORY,
                         "the temporaries need %zu bytes, and the device has %zu", plan->arena.size,
                         lowering->device->properties.totalGlobalMem);

    const size_t op_count = plan->schedule.op_count;
    struct stfi_graph_executable *graph =
        calloc(1, sizeof *graph + op_count * sizeof *graph->nodes);
    if (!graph)
        return stfi_fail_host_memory(error, "a graph");
    graph->frees_arena_on_stream = plan->direct_count != 0 && plan->arena.size != 0;
    graph->segments = calloc(2 * (size_t)plan->direct_count + 1, sizeof *graph->segments);
    graph->host_ops = calloc((size_t)plan->host_count + 1, sizeof *graph->host_ops);
    const struct build b = {lowering, job, graph, calloc(op_count + 1, sizeof *b.parents)};
    const stf_status status = graph->segments && graph->host_ops && b.parents
                                  ? add_segments(&b)
                                  : stfi_fail_host_memory(error, "a graph");
    free(b.parents);
    if (status == STF_OK)
        *executable = &graph->base;
    else
        stfi_graph_discard(&graph->base);
    return stfi_mention_arena(job, status, error);
}
