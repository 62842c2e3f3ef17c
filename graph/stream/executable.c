#include "graph/stream/executable.h"

#include "graph/stream/probed.h"
#include "lib/plan/lanes.h"

#include <stdlib.h>

struct streams_executable {
    struct stfi_executable base;
    struct stfi_lanes lanes;
    cudaStream_t streams[STFI_STREAM_LANES]; /* the device's */
    uint32_t host_ops[];                     /* working space */
};

static struct streams_executable *streams_of(struct stfi_executable *executable) {
    return (struct streams_executable *)executable;
}

void stfi_streams_discard(struct stfi_executable *executable) {
    stfi_lanes_free(&streams_of(executable)->lanes);
    free(executable);
}

stf_status stfi_streams_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                              struct stfi_executable **executable) {
    struct stfi_device *device = lowering->device;
    const struct stfi_plan *plan = job->plan;
    struct streams_executable *made =
        calloc(1, sizeof *made + plan->host_count * sizeof *made->host_ops);
    if (!made || !stfi_plan_lanes(plan, &made->lanes)) {
        free(made);
        return stfi_fail_host_memory(device->error, "a plan's streams");
    }

    made->base.bytes = plan->schedule.op_count * (sizeof(struct stfi_step) + 4 * sizeof(uint32_t));

    stf_status status = stfi_device_reserve_events(device, made->lanes.event_count);
    for (uint32_t lane = 1; lane < made->lanes.lane_count && status == STF_OK; lane++)
        status = stfi_device_side_stream(device, lane - 1, &made->streams[lane]);
    if (status == STF_OK)
        *executable = &made->base;
    else
        stfi_streams_discard(&made->base);
    return status;
}

static stf_status take_step(struct stfi_issuer *issuer, const struct streams_executable *streams,
                            uint32_t i, bool issues) {
    const struct stfi_device *device = issuer->lowering->device;
    const cudaEvent_t *events = device->events.bytes;
    const struct stfi_step *step = &streams->lanes.steps[i];
    const struct stfi_op *op = &issuer->placed.job->plan->schedule.ops[i];
    cudaStream_t stream = step->lane == STFI_CALLERS_LANE
                              ? stfi_placed_stream(device, issuer->placed.job, op)
                              : streams->streams[step->lane];
    const uint32_t *waits = streams->lanes.waits + step->first_wait;
    stf_status status = STF_OK;
    for (uint32_t w = 0; w < step->wait_count && status == STF_OK; w++)
        status = STFI_CUDA(device->error, cudaStreamWaitEvent, stream, events[waits[w]], 0);
    if (status == STF_OK && issues && !stfi_kind_is_arena(op->kind))
        status = issuer->issue(issuer, op, stream);
    if (status == STF_OK && step->record != STFI_NONE)
        status = STFI_CUDA(device->error, cudaEventRecord, events[step->record], stream);
    return status;
}

/* Issues the operations from *op up to the next marker or the end, and joins the lanes there. */
static stf_status take_stretch(struct stfi_issuer *issuer, struct streams_executable *streams,
                               uint32_t *op) {
    const struct stfi_device *device = issuer->lowering->device;
    const struct stfi_job *job = issuer->placed.job;
    const struct stfi_schedule *schedule = &job->plan->schedule;
    uint32_t end = *op;
    while (end < schedule->op_count && !stfi_kind_marks(schedule->ops[end].kind))
        end++;
    const struct stfi_host_ops hosts = stfi_host_ops_list(job->plan, *op, end, streams->host_ops);
    stf_status status = stfi_host_queue_open(issuer->lowering->host_queue, job, hosts);
    issuer->host_count = 0;
    if (status == STF_OK && streams->lanes.event_count != 0)
        status = STFI_CUDA(device->error, cudaEventRecord, *(cudaEvent_t *)device->events.bytes,
                           device->stream);
    for (uint32_t i = *op; i <= end && status == STF_OK; i++)
        status = take_step(issuer, streams, i, i < end);
    if (status == STF_OK)
        stfi_host_queue_close(issuer->lowering->host_queue, hosts);
    *op = end;
    return status;
}

stf_status stfi_streams_launch(struct stfi_lowering *lowering, struct stfi_executable *executable,
                               struct stfi_job *job) {
    struct streams_executable *streams = streams_of(executable);
    streams->streams[0] = lowering->device->stream; /* a shared cache may have changed it */
    void *arena = NULL;
    stf_status status = stfi_admit_placed_streams(lowering->device, job);

    if (status == STF_OK && job->plan->arena.size != 0) {
        status =
            stfi_pool_allocate(lowering->pool, lowering->device, job->plan->arena.size, &arena);
        if (status != STF_OK)
            stfi_error_prefix(lowering->device->error, "for temporaries");
    }
    if (status != STF_OK)
        return status;

    struct stfi_issuer issuer = stfi_issuer_for(lowering, (struct stfi_placed_job){job, arena});
    uint32_t op = 0;
    status = take_stretch(&issuer, streams, &op);
    while (status == STF_OK && op < job->plan->schedule.op_count) {
        status = stfi_issue_marker(&issuer, &op);
        if (status == STF_OK)
            status = take_stretch(&issuer, streams, &op);
    }
    if (arena && status == STF_OK)
        return stfi_issuer_finish(
            &issuer, job,
            stfi_pool_release(lowering->pool, lowering->device, job->plan->arena.size, arena));
    status = stfi_issuer_finish(&issuer, job, status);
    if (arena)
        stfi_pool_release_quietly(lowering->pool, lowering->device, job->plan->arena.size, arena);
    return status;
}
