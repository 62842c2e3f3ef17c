/* A miss: from a plan to instantiated graphs. */
#include "graph/lower/discard.h"
#include "graph/lower/range.h"
#include "lib/exec/gpu.h"

#include <stdlib.h>

/* Host and device memory together, as measured with CUDA 13.0 on an H200. */
enum { BYTES_PER_NODE = 7500, MORE_BYTES_PER_ROOT = 108000 };

/* CUDA launches each root of a graph separately, for about 1 us of host time, but not each child of
 * a kernel. So a graph with more roots than this gets one kernel that does nothing in front of
 * them all. An empty node there does not help. */
enum { MAX_ROOTS = 8 };

/* The operations from `first` up to the next marker that have no parent among them. */
static size_t count_roots(const struct stfi_dag *plan, uint32_t first, uint32_t end) {
    size_t count = 0;
    for (uint32_t op = first; op < end && !stfi_kind_is_marker(plan->ops[op].kind); op++)
        count += stfi_edges_into(&plan->edges, op) == 0 ||
                 plan->edges.from[plan->edges.start[op + 1] - 1] < first;
    return count;
}

size_t stfi_gpu_graph_bytes(const struct stfi_dag *plan) {
    return (size_t)plan->op_count * BYTES_PER_NODE +
           count_roots(plan, plan->arena_size != 0, plan->op_count) * MORE_BYTES_PER_ROOT;
}

/* Covers the segment with chains, and finds whether any edge is left between them. */
static stf_status count_chains(const struct stfi_build *b, const struct stfi_segment *segment,
                               size_t *chains, bool *are_linked) {
    const struct stfi_edges *edges = &b->job->plan->edges;
    const uint32_t first = segment->first_op;
    bool *continues = calloc(segment->end_op - first + 1, sizeof *continues);
    if (!continues)
        return stfi_fail_host_memory(b->lowering->device->error, "a graph");
    for (uint32_t op = first; op < segment->end_op; op++) {
        bool begins = true;
        for (uint32_t edge = edges->start[op]; edge < edges->start[op + 1]; edge++) {
            const uint32_t parent = edges->from[edge];
            if (parent >= first && begins && !continues[parent - first]) {
                continues[parent - first] = true;
                begins = false;
            } else {
                *are_linked |= parent >= first;
            }
        }
        *chains += begins;
    }
    free(continues);
    return STF_OK;
}

/* See discard.h. A library may wait for the end of a graph that its calls were captured into, as
 * NCCL does. */
static stf_status choose_lingering(const struct stfi_build *b, struct stfi_segment *segment,
                                   const struct stfi_node_site *site, size_t nodes) {
    size_t chains = 0;
    bool are_linked = false;
    if (site->has_captures)
        return STF_OK;
    const stf_status status = count_chains(b, segment, &chains, &are_linked);
    if (site->has_conditionals || are_linked || chains > MAX_ROOTS)
        segment->lingering = (struct stfi_graph_size){nodes, chains + site->has_conditionals};
    return status;
}

static stf_status add_nodes(const struct stfi_build *b, const struct stfi_segment *segment,
                            struct stfi_node_site *site) {
    struct stfi_graph_executable *graph = b->executable;
    const bool allocates = segment->first_op == 0 && b->job->plan->arena_size != 0;
    const size_t root_count =
        count_roots(b->job->plan, segment->first_op + allocates, segment->end_op);
    uint32_t first = segment->first_op;
    stf_status status = STF_OK;
    struct stfi_node front = {0};
    if (root_count > MAX_ROOTS) {
        first += allocates;
        if (allocates) {
            status = stfi_add_range(b, site, 0, 1);
            site->parents = &graph->nodes[0].handle;
            site->parent_count = 1;
        }
        if (status == STF_OK)
            status = stfi_node_add_idle_kernel(b->lowering, site, &front);
        site->parents = &front.handle;
        site->parent_count = 1;
    }
    if (status == STF_OK)
        status = stfi_add_range(b, site, first, segment->end_op);
    site->parents = site->parents == &front.handle ? NULL : site->parents;
    graph->node_count += site->inner_nodes;
    graph->base.bytes += root_count * MORE_BYTES_PER_ROOT;
    graph->arena = site->arena;
    return status;
}

static stf_status instantiate(const struct stfi_build *b, struct stfi_segment *segment) {
    struct stfi_error *error = b->lowering->device->error;
    struct stfi_node_site site = {.arena = stfi_graph_arena(b->lowering, b->executable),
                                  .traits = &b->executable->traits};
    stf_status status = STFI_CUDA(error, cudaGraphCreate, &site.graph, 0);
    if (status != STF_OK)
        return status;
    segment->source = site.graph;
    const size_t earlier_nodes = b->executable->node_count;
    status = add_nodes(b, segment, &site);
    if (status == STF_OK)
        status = choose_lingering(b, segment, &site, b->executable->node_count - earlier_nodes);
    if (status != STF_OK)
        return status;

    cudaGraphExec_t instance = NULL;
    const cudaError_t result =
        cudaGraphInstantiate(&instance, segment->source,
                             site.uses_priorities ? cudaGraphInstantiateFlagUseNodePriority : 0);
    status = stfi_cuda_check(error, "cudaGraphInstantiate", result);

    /* Nothing tells beforehand that a kernel uses dynamic parallelism, which no body may. */
    b->lowering->backend->refused_regions =
        site.has_conditionals &&
        (result == cudaErrorInvalidValue || result == cudaErrorNotSupported);
    if (status == STF_OK)
        segment->instance = instance;
    b->executable->fragile |= site.fragile;
    b->executable->base.has_copy_nodes |= site.has_copy_nodes;
    return status;
}

static stf_status share_arena(const struct stfi_build *b) {
    struct stfi_lowering *lowering = b->lowering;
    bool moved = false;
    const stf_status status =
        stfi_pool_share_arena(lowering->pool, lowering->device, b->job->plan->arena_size, &moved);
    lowering->backend->arena_version += moved;
    b->executable->shares_arena = status == STF_OK;
    b->executable->base.arena_version = lowering->backend->arena_version;
    return status;
}

static stf_status add_segments(const struct stfi_build *b) {
    const struct stfi_op *ops = b->job->plan->ops;
    struct stfi_graph_executable *graph = b->executable;
    const struct stfi_dag *plan = b->job->plan;
    const bool shares =
        plan->arena_size != 0 && (plan->direct_count != 0 || plan->stream_task_count != 0 ||
                                  !stfi_pool_allows_graph_memory(b->lowering->pool));
    const uint32_t end = plan->op_count - shares;
    uint32_t *next_host = graph->host_ops;
    stf_status status = shares ? share_arena(b) : STF_OK;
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

/* On failure too, both of the build's parts are to be freed, unless they are NULL. */
static stf_status begin(struct stfi_build *b) {
    const struct stfi_dag *plan = b->job->plan;
    const size_t op_count = plan->op_count;
    struct stfi_graph_executable *graph =
        calloc(1, sizeof *graph + op_count * sizeof *graph->nodes);
    if (!graph)
        return stfi_fail_host_memory(b->lowering->device->error, "a graph");
    graph->base.is_graph = true;
    graph->segments = calloc(2 * (size_t)plan->direct_count + 1, sizeof *graph->segments);
    graph->host_ops = calloc((size_t)plan->host_count + 1, sizeof *graph->host_ops);
    const bool has_regions = plan->has_regions;
    graph->first_copies = has_regions ? calloc(op_count, sizeof *graph->first_copies) : NULL;
    b->executable = graph;
    b->parents = calloc(2 * op_count + 4, sizeof *b->parents);
    return graph->segments && graph->host_ops && b->parents && (graph->first_copies || !has_regions)
               ? STF_OK
               : stfi_fail_host_memory(b->lowering->device->error, "a graph");
}

stf_status stfi_graph_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                            struct stfi_executable **executable) {
    struct stfi_error *error = lowering->device->error;
    const struct stfi_dag *plan = job->plan;
    if (plan->arena_size > lowering->device->properties.totalGlobalMem)
        return stfi_fail(error, STF_ERROR_OUT_OF_MEMORY,
                         "the temporaries need %zu bytes, and the device has %zu", plan->arena_size,
                         lowering->device->properties.totalGlobalMem);

    stfi_discarded_destroy(lowering, false);
    struct stfi_build b = {.lowering = lowering, .job = job};
    stf_status status = begin(&b);
    if (status == STF_OK)
        status = add_segments(&b);
    free(b.parents);
    struct stfi_graph_executable *graph = b.executable;
    if (status == STF_OK) {
        graph->base.bytes += graph->node_count * BYTES_PER_NODE + graph->traits.capacity;
        *executable = &graph->base;
    } else if (graph) {
        stfi_graph_discard(lowering, &graph->base);
    }
    return stfi_mention_arena(job, status, error);
}

/* The operations after the last region that have no child. With none, the site follows that region.
 */
static bool list_exits(const struct stfi_build *b, const struct stfi_segment *whole,
                       const struct stfi_node_site *site, struct stfi_buffer *exits) {
    const struct stfi_dag *plan = b->job->plan;
    struct stfi_node *nodes = b->executable->nodes;
    uint32_t op = whole->end_op;
    if (stfi_kind_is_marker(plan->ops[op - 1].kind))
        return stfi_buffer_append(exits, site->parents, site->parent_count * sizeof *site->parents);
    while (op-- > whole->first_op && !stfi_kind_is_marker(plan->ops[op].kind)) {
        if (nodes[op].handle &&
            !stfi_buffer_append(exits, &nodes[op].handle, sizeof(cudaGraphNode_t)))
            return false;
        STFI_FOR_PARENTS (parent, &plan->edges, op)
            nodes[*parent].handle = NULL;
    }
    return true;
}

stf_status stfi_graph_add_whole(struct stfi_lowering *lowering, const struct stfi_job *job,
                                struct stfi_node_site *site, struct stfi_buffer *exits) {
    const struct stfi_dag *plan = job->plan;
    const bool has_arena = plan->op_count != 0 && plan->ops[0].kind == STFI_ARENA_ALLOC;
    const struct stfi_segment whole = {.first_op = has_arena, .end_op = plan->op_count - has_arena};
    if (whole.first_op == whole.end_op)
        return STF_OK;
    struct stfi_build b = {.lowering = lowering, .job = job};
    stf_status status = begin(&b);
    if (status == STF_OK) {
        site->traits = &b.executable->traits;
        status = add_nodes(&b, &whole, site);
    }
    if (status == STF_OK && !list_exits(&b, &whole, site, exits))
        status = stfi_fail_host_memory(lowering->device->error, "a graph");
    free(b.parents);
    if (b.executable)
        stfi_graph_discard(lowering, &b.executable->base);
    return status;
}
