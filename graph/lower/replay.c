/* Patching and launching what build.c made. */
#include "graph/lower/executable.h"
#include "graph/stream/issue.h"

stf_status stfi_graph_patch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                            const struct stfi_job *job, uint32_t op) {
    const struct stfi_graph_executable *graph = stfi_graph_of(executable);
    uint32_t low = 0;
    for (uint32_t high = graph->segment_count - 1; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (graph->segments[middle].end_op <= op)
            low = middle + 1;
        else
            high = middle;
    }
    const struct stfi_op *patched = &job->plan->schedule.ops[op];
    const stf_status status =
        stfi_node_patch(lowering, graph->segments[low].instance, graph->nodes[op],
                        (struct stfi_placed_job){job, graph->arena}, patched);
    if (status != STF_OK)
        stfi_error_prefix(lowering->device->error, "%s",
                          stfi_job_task_name(job, patched->task).text);
    return status;
}

static stf_status issue_directly(struct stfi_issuer *issuer, const struct stfi_op *op) {
    struct stfi_device *device = issuer->lowering->device;
    if (!op->placed)
        return stfi_issue(issuer, op, device->stream);
    cudaStream_t stream = stfi_placed_stream(issuer->placed.job, op);
    stf_status status = stfi_device_link(device, device->stream, stream);
    if (status == STF_OK)
        status = stfi_issue(issuer, op, stream);
    return status == STF_OK ? stfi_device_link(device, stream, device->stream) : status;
}

static stf_status launch_segment(struct stfi_issuer *issuer, const struct stfi_segment *segment) {
    const struct stfi_device *device = issuer->lowering->device;
    const struct stfi_job *job = issuer->placed.job;
    stf_status status = stfi_host_queue_open(issuer->lowering->host_queue, job, segment->hosts);
    if (status != STF_OK)
        return status;
    issuer->host_count = 0;
    if (segment->instance) {
        status = STFI_CUDA(device->error, cudaGraphLaunch, segment->instance, device->stream);
        issuer->started |= status == STF_OK;
    } else {
        status = issue_directly(issuer, &job->plan->schedule.ops[segment->first_op]);
    }
    if (status == STF_OK)
        stfi_host_queue_close(issuer->lowering->host_queue, segment->hosts);
    return status;
}

stf_status stfi_graph_launch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                             struct stfi_job *job) {
    const struct stfi_graph_executable *graph = stfi_graph_of(executable);
    struct stfi_issuer issuer = {.lowering = lowering, .placed = {job, graph->arena}};
    stf_status status = stfi_check_placed_streams(lowering->device, job);
    for (uint32_t i = 0; i < graph->segment_count && status == STF_OK; i++)
        status = launch_segment(&issuer, &graph->segments[i]);

    status = stfi_issuer_finish(&issuer, job, NULL, status);
    return stfi_mention_arena(job, status, lowering->device->error);
}
