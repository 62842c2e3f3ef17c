#include "graph/stream/issue.h"

#include "graph/device/outside.h"
#include "lib/exec/assignment.h"

/* Another thread's default stream has no handle. The legacy stream is ordered against it. */
static cudaStream_t named_stream(const struct stfi_job *job, const struct stfi_op *op) {
    cudaStream_t stream = stfi_job_stream(job, op);
    if (stfi_is_thread_stream(stream))
        return stream == stfi_thread_stream() ? cudaStreamPerThread : cudaStreamLegacy;
    return stream ? stream : cudaStreamLegacy;
}

cudaStream_t stfi_placed_stream(const struct stfi_device *device, const struct stfi_job *job,
                                const struct stfi_op *op) {
    cudaStream_t stream = named_stream(job, op);
    return device->has_foreign_defaults && stfi_is_default_stream(stream) ? device->stream : stream;
}

typedef stf_status stream_step(struct stfi_device *device, struct stfi_outside_stream stream);

static stf_status check_device(const struct stfi_device *device, const struct stfi_job *job,
                               struct stfi_outside_stream stream) {
    if (!job->assignment || stream.ordinal == device->context.ordinal)
        return stfi_outside_check_device(device, stream);
    return stfi_fail(device->error, STF_ERROR_INVALID_ARGUMENT,
                     "the stream is on CUDA's device %d, and the task's place is CUDA's device %d",
                     stream.ordinal, device->context.ordinal);
}

/* `devices` may be NULL, which leaves out the tasks that are not on `first`. */
static stf_status for_placed_streams(struct stfi_device *first, const struct stfi_devices *devices,
                                     const struct stfi_job *job, stream_step *step) {
    const struct stfi_dag *plan = job->plan;
    for (uint32_t i = 0; job->plan->direct_count != 0 && i < plan->op_count; i++) {
        const struct stfi_op *op = &plan->ops[i];
        const unsigned member = op->placed ? stfi_device_of(job->assignment, op) : 0;
        if (!op->placed || (member != 0 && !devices))
            continue;
        struct stfi_device *device = member != 0 ? devices->members[member].device : first;
        struct stfi_outside_stream stream;
        stf_status status = stfi_outside_locate(device, named_stream(job, op), &stream);
        if (status == STF_OK)
            status = check_device(device, job, stream);
        if (status == STF_OK)
            status = step(device, stream);
        if (status != STF_OK)
            return stfi_job_blame(job, op, status, device->error);
    }
    return STF_OK;
}

static bool is_stood_in_for(const struct stfi_device *device, struct stfi_outside_stream stream) {
    return stfi_is_default_stream(stream.handle) && stream.context != device->context.handle;
}

static stf_status admit(struct stfi_device *device, struct stfi_outside_stream stream) {
    device->has_foreign_defaults |= is_stood_in_for(device, stream);
    return is_stood_in_for(device, stream) ? stfi_outside_follow(device, stream)
                                           : stfi_outside_check_events(device, stream);
}

static stf_status hand_back(struct stfi_device *device, struct stfi_outside_stream stream) {
    return is_stood_in_for(device, stream) ? stfi_outside_precede(device, stream) : STF_OK;
}

stf_status stfi_admit_placed_streams(struct stfi_device *device, const struct stfi_job *job) {
    device->has_foreign_defaults = false;
    return for_placed_streams(device, NULL, job, admit);
}

stf_status stfi_admit_streams_on(const struct stfi_devices *devices, const struct stfi_job *job) {
    devices->members[0].device->has_foreign_defaults = false;
    return for_placed_streams(devices->members[0].device, devices, job, admit);
}

/* For a loop's kernel, which has no attributes of its own. The runtime's function would first look
 * for it among its stubs, which takes a tenth as long as the launch. */
static stf_status issue_early(const struct stfi_issuer *issuer,
                              const struct cudaKernelNodeParams *params, cudaStream_t stream) {
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const dim3 grid = params->gridDim;
    const dim3 block = params->blockDim;
    const CUlaunchConfig config = {grid.x,  grid.y, grid.z, block.x, block.y,
                                   block.z, 0,      stream, &early,  1};
    return STFI_DRIVER(issuer->lowering->device->error, cuLaunchKernelEx, &config, params->func,
                       params->kernelParams, NULL);
}

static stf_status issue_kernel(const struct stfi_issuer *issuer, const struct stfi_op *op,
                               const struct cudaKernelNodeParams *params, cudaStream_t stream) {
    cudaLaunchAttribute attributes[STFI_MAX_LAUNCH_ATTRIBUTES];
    cudaLaunchConfig_t config = {
        .gridDim = params->gridDim,
        .blockDim = params->blockDim,
        .dynamicSmemBytes = params->sharedMemBytes,
        .stream = stream,
        .attrs = attributes,
    };
    if (op->kind == STFI_KERNEL)
        config.numAttrs = stfi_launch_attributes(op->attributes, attributes);
    return stfi_kernel_launch(issuer->lowering->device->error, &config, params->func,
                              params->kernelParams);
}

static stf_status issue_work(struct stfi_issuer *issuer, const struct stfi_op *op,
                             cudaStream_t stream) {
    struct stfi_lowering *lowering = issuer->lowering;
    struct stfi_error *error = lowering->device->error;
    if (stfi_kind_is_stream_task(op->kind)) {
        issuer->walker.started = true;
        if (!issuer->members)
            return stfi_stream_task_call(lowering, issuer->walker.bound, op, stream);
        issuer->members[0].stream = stream;
        return stfi_stream_task_call_on(lowering, issuer->walker.bound, op, issuer->device,
                                        issuer->members, issuer->member_count);
    }
    if (op->kind == STFI_HOST_CALL) {
        struct stfi_host_node call;
        const stf_status status =
            stfi_host_queue_node(lowering->host_queue, issuer->host_position++, &call);
        if (status != STF_OK)
            return status;
        return call.is_polled
                   ? issue_kernel(issuer, op, &call.kernel.params, stream)
                   : STFI_CUDA(error, cudaLaunchHostFunc, stream, call.host.fn, call.host.userData);
    }

    /* The runtime's memset on a stream sets only bytes, so the kernel does every fill. */
    struct stfi_node_params params;
    const stf_status status =
        (stfi_op_is_kernel(op) ? stfi_kernel_params_make : stfi_node_params_make)(
            lowering, issuer->walker.bound, op, &params);
    if (status != STF_OK)
        return status;
    if (issuer->walker.bound.job->skips_graph)
        return issue_early(issuer, &params.launch.params, stream);
    if (params.type == cudaGraphNodeTypeKernel)
        return issue_kernel(issuer, op, &params.launch.params, stream);
    return STFI_CUDA(error, cudaMemcpyAsync, params.request.target, params.request.source,
                     params.request.traversal.run, cudaMemcpyDefault, stream);
}

/* Devices share no log of stamps, so a multi-device epoch is timed by events: see timing.h. */
static stf_status stamp(struct stfi_issuer *issuer, const struct stfi_op *op, bool ends,
                        cudaStream_t stream) {
    const struct stfi_job *job = issuer->walker.bound.job;
    const struct stfi_lowering *lowering = issuer->lowering;
    if (!job->probe->timed || job->assignment)
        return STF_OK;
    const stf_status status = stfi_stamps_issue(&lowering->stamps, lowering->device->error,
                                                stfi_job_op_number(job, op), ends, stream);
    issuer->walker.started |= status == STF_OK;
    return status;
}

static stf_status issue_on(struct stfi_issuer *issuer, const struct stfi_op *op,
                           cudaStream_t stream) {
    const struct stfi_job *job = issuer->walker.bound.job;
    stf_status status = job->probe ? stamp(issuer, op, false, stream) : STF_OK;
    if (status != STF_OK)
        return status;
    if (job->probe)
        stfi_probe_push(job, op);
    status = issue_work(issuer, op, stream);
    issuer->walker.started |= status == STF_OK;
    if (job->probe)
        stfi_probe_pop(job);
    return status == STF_OK && job->probe ? stamp(issuer, op, true, stream) : status;
}

stf_status stfi_issue(struct stfi_issuer *issuer, const struct stfi_op *op, cudaStream_t stream) {
    struct stfi_device *device = issuer->device;
    cudaStream_t own =
        op->placed ? stfi_placed_stream(device, issuer->walker.bound.job, op) : stream;
    stf_status status = stfi_device_order(device, stream, own);
    if (status == STF_OK && op->kind != STFI_NOTHING)
        status = issue_on(issuer, op, own);
    if (status == STF_OK)
        status = stfi_device_order(device, own, stream);
    return stfi_job_blame(issuer->walker.bound.job, op, status, device->error);
}

static stf_status drain(const struct stfi_device *device, const struct stfi_job *job) {
    const struct stfi_dag *plan = job->plan;
    stf_status status = stfi_device_drain(device);
    for (const struct stfi_op *op = plan->ops; op < plan->ops + plan->op_count; op++)
        if (op->placed)
            stfi_cuda_keep_first(&status, device->error, "cudaStreamSynchronize",
                                 stfi_stream_synchronise(stfi_placed_stream(device, job, op)));
    return status;
}

stf_status stfi_issuer_finish(const struct stfi_issuer *issuer, struct stfi_job *job,
                              stf_status status) {
    struct stfi_device *device = issuer->lowering->device;
    if (status == STF_OK && device->has_foreign_defaults)
        status = for_placed_streams(device, NULL, job, hand_back);
    if (status != STF_OK && issuer->walker.started) {
        const stf_status waited = drain(device, job);
        status = waited != STF_OK ? waited : status;
        stfi_host_queue_reset(issuer->lowering->host_queue);
    }
    job->ran_in_part = status != STF_OK && issuer->walker.started;
    return status;
}

stf_status stfi_issue_alone(struct stfi_lowering *lowering, struct stfi_bound_job bound,
                            uint32_t op) {
    struct stfi_job job = *bound.job;
    struct stfi_issuer issuer = stfi_issuer_for(lowering, bound);
    const struct stfi_op *issued = &job.plan->ops[op];
    uint32_t host_op = 0;
    const struct stfi_host_ops hosts = stfi_host_ops_list(job.plan, op, op + 1, &host_op);
    stf_status status = stfi_host_queue_open(lowering->host_queue, &job, hosts);
    if (status == STF_OK)
        status = stfi_issue(&issuer, issued, lowering->device->stream);
    if (status == STF_OK)
        stfi_host_queue_close(lowering->host_queue, hosts);
    return stfi_issuer_finish(&issuer, &job, status);
}
