/* Patching and launching what build.c made. */
#include "graph/lower/range.h"
#include "graph/stream/issue.h"

static const struct stfi_segment *segment_of(const struct stfi_graph_executable *graph,
                                             uint32_t op) {
    uint32_t low = 0;
    for (uint32_t high = graph->segment_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (graph->segments[middle].end_op <= op)
            low = middle + 1;
        else
            high = middle;
    }
    return &graph->segments[low];
}

stf_status stfi_graph_patch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                            const struct stfi_job *job, uint32_t op) {
    const struct stfi_graph_executable *graph = stfi_graph_of(executable);
    cudaGraphExec_t instance = segment_of(graph, op)->instance;
    const struct stfi_bound_job bound = {job, stfi_graph_arena(lowering, graph)};
    const struct stfi_op *patched = &job->plan->ops[op];
    stf_status status = STF_OK;
    if (!graph->first_copies)
        status =
            stfi_node_patch(lowering, instance, &graph->traits, graph->nodes[op], bound, patched);
    for (uint32_t next = graph->first_copies ? graph->first_copies[op] : 0;
         next != 0 && status == STF_OK;) {
        const struct stfi_node_copy *copy =
            (const struct stfi_node_copy *)graph->copies.bytes + next - 1;
        status =
            stfi_kind_opens_region(patched->kind)
                ? stfi_control_patch(lowering, instance, copy, bound, patched)
                : stfi_node_patch(lowering, instance, &graph->traits, copy->node, bound, patched);
        next = copy->next;
    }
    return stfi_job_blame(job, patched, status, lowering->device->error);
}

static stf_status launch_segment(struct stfi_issuer *issuer, const struct stfi_segment *segment) {
    const struct stfi_device *device = issuer->lowering->device;
    const struct stfi_job *job = issuer->walker.bound.job;
    stf_status status = stfi_host_queue_open(issuer->lowering->host_queue, job, segment->hosts);
    if (status != STF_OK)
        return status;
    issuer->host_position = 0;
    if (segment->instance) {
        /* The runtime's function adds 0.1 us to the driver's, which a tiny epoch notices. */
        status =
            stfi_cuda_check(device->error, "cudaGraphLaunch",
                            STFI_DRIVER_CALL(cuGraphLaunch, segment->instance, device->stream));
        issuer->walker.started |= status == STF_OK;
    } else {
        status = stfi_issue(issuer, &job->plan->ops[segment->first_op], device->stream);
    }
    if (status == STF_OK)
        stfi_host_queue_close(issuer->lowering->host_queue, segment->hosts);
    return status;
}

struct replay {
    struct stfi_issuer issuer;
    const struct stfi_graph_executable *graph;
};

static stf_status run_stretch(struct stfi_walker *walker, uint32_t first, uint32_t end) {
    struct replay *launch = (struct replay *)walker;
    const struct stfi_segment *last = launch->graph->segments + launch->graph->segment_count;
    stf_status status = STF_OK;
    for (const struct stfi_segment *segment = segment_of(launch->graph, first);
         segment < last && segment->first_op < end && status == STF_OK; segment++)
        status = launch_segment(&launch->issuer, segment);
    return status;
}

stf_status stfi_graph_launch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                             struct stfi_job *job) {
    const struct stfi_graph_executable *graph = stfi_graph_of(executable);
    const struct stfi_bound_job bound = {job, stfi_graph_arena(lowering, graph)};
    struct replay launch = {stfi_issuer_for(lowering, bound), graph};
    launch.issuer.walker.run_stretch = run_stretch;
    stf_status status = stfi_admit_placed_streams(lowering->device, job);
    stfi_pool_note_peak(lowering->pool, graph->shares_arena ? 0 : job->plan->arena_size);
    if (status == STF_OK)
        status = stfi_walk_plan(&launch.issuer.walker);
    status = stfi_issuer_finish(&launch.issuer, job, status);
    return stfi_mention_arena(job, status, lowering->device->error);
}
