/* A miss: from a plan to instantiated graphs. */
#include "graph/lower/executable.h"

#include <stdlib.h>

/* Host and device memory together, as measured with CUDA 13.0 on an H200. */
enum { BYTES_PER_NODE = 7500, MORE_BYTES_PER_ROOT = 108000 };

/* CUDA launches each root of a graph separately, for about 1 us of host time, but not each child of
 * a kernel. So a graph with more roots than this gets one kernel that does nothing in front of
 * them all. An empty node there does not help. */
enum { MAX_ROOTS = 8 };

struct build {
    struct stfi_lowering *lowering;
    const struct stfi_job *job;
    struct stfi_graph_executable *executable;
    cudaGraphNode_t *parents; /* working space */
};

void stfi_graph_discard(struct stfi_lowering *lowering, struct stfi_executable *executable) {
    struct stfi_graph_executable *graph = stfi_graph_of(executable);

    /* Destroying a graph takes the memory of the children that were moved into it from under its
     * unfinished launches, which then silently give wrong results (driver 580). If waiting fails
     * the device has faulted, which the next call finds. */
    if (graph->owns_children && !stfi_cuda_try(cudaStreamSynchronize(lowering->device->stream)))
        (void)stfi_cuda_try(cudaStreamSynchronize(lowering->device->stream));
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        if (graph->segments[i].instance)
            (void)stfi_cuda_try(cudaGraphExecDestroy(graph->segments[i].instance));
        if (graph->segments[i].source)
            (void)stfi_cuda_try(cudaGraphDestroy(graph->segments[i].source));
    }
    stfi_pool_leave_arena(lowering->pool, lowering->device, graph->shared_arena);
    free(graph->segments);
    free(graph->host_ops);
    free(graph);
}

/* Lists the parents within the segment. Returns whether the operation is a root, or would be one
 * but for the mem-alloc node. */
static bool find_parents(const struct build *b, const struct stfi_segment *segment, uint32_t op,
                         struct stfi_node_site *site) {
    const struct stfi_plan *plan = b->job->plan;
    bool is_root = plan->schedule.ops[op].kind != STFI_ARENA_ALLOC;
    site->parent_count = 0;
    for (uint32_t e = plan->edges.start[op]; e < plan->edges.start[op + 1]; e++) {
        const uint32_t parent = plan->edges.from[e];
        if (parent < segment->first_op)
            continue;
        b->parents[site->parent_count++] = b->executable->nodes[parent].handle;
        is_root &= parent == 0 && plan->arena.size != 0;
    }
    site->parents = site->parent_count ? b->parents : NULL;
    return is_root;
}

/* Makes the kernel in front the site's only parent, and adds that kernel first if need be. */
static stf_status follow_front(const struct build *b, const struct stfi_segment *segment,
                               struct stfi_node_site *site, struct stfi_node *front) {
    stf_status status = STF_OK;
    if (!front->handle) {
        site->parent_count = site->arena && segment->first_op == 0;
        site->parents = site->parent_count ? &b->executable->nodes[0].handle : NULL;
        status = stfi_node_add_idle_kernel(b->lowering, site, front);
    }
    site->parents = &front->handle;
    site->parent_count = 1;
    return status;
}

static stf_status add_nodes(const struct build *b, const struct stfi_segment *segment,
                            struct stfi_node_site *site) {
    struct stfi_graph_executable *graph = b->executable;
    size_t root_count = 0;
    for (uint32_t v = segment->first_op; v < segment->end_op; v++)
        root_count += find_parents(b, segment, v, site);
    graph->base.bytes += (size_t)(segment->end_op - segment->first_op) * BYTES_PER_NODE +
                         root_count * MORE_BYTES_PER_ROOT;

    struct stfi_node front = {0};
    for (uint32_t v = segment->first_op; v < segment->end_op; v++) {
        const struct stfi_op *op = &b->job->plan->schedule.ops[v];
        const bool is_root = find_parents(b, segment, v, site);
        stf_status status =
            is_root && root_count > MAX_ROOTS ? follow_front(b, segment, site, &front) : STF_OK;
        if (status == STF_OK)
            status = stfi_node_add(b->lowering, site, b->job, op, &graph->nodes[v]);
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
    b->executable->owns_children |= site.owns_children;
    return status;
}

static stf_status add_segments(const struct build *b) {
    const struct stfi_op *ops = b->job->plan->schedule.ops;
    struct stfi_graph_executable *graph = b->executable;
    const struct stfi_plan *plan = b->job->plan;
    const bool shares =
        plan->arena.size != 0 && (plan->direct_count != 0 || plan->stream_count != 0);
    const uint32_t end = plan->schedule.op_count - shares;
    uint32_t *next_host = graph->host_ops;
    stf_status status = STF_OK;
    if (shares)
        status = stfi_pool_share_arena(b->lowering->pool, b->lowering->device, plan->arena.size,
                                       &graph->shared_arena);
    graph->arena = graph->shared_arena ? graph->shared_arena->memory : NULL;
    for (uint32_t op = shares; op < end && status == STF_OK;) {
        struct stfi_segment *segment = &graph->segments[graph->segment_count++];
        const bool direct = stfi_op_is_direct(&ops[op]);
        segment->first_op = op++;
        while (!direct && op < end && !stfi_op_is_direct(&ops[op]))
            op++;
        segment->end_op = op;
        segment->hosts = stfi_host_ops_list(plan, segment->first_op, op, next_host);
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
        stfi_graph_discard(lowering, &graph->base);
    return stfi_mention_arena(job, status, error);
}
