#include "graph/stream/issue.h"

#include "graph/device/outside.h"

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

static stf_status for_placed_streams(struct stfi_device *device, const struct stfi_job *job,
                                     stream_step *step) {
    const struct stfi_schedule *schedule = &job->plan->schedule;
    for (uint32_t i = 0; job->plan->direct_count != 0 && i < schedule->op_count; i++) {
        const struct stfi_op *op = &schedule->ops[i];
        if (!op->placed)
            continue;
        struct stfi_outside_stream stream;
        stf_status status = stfi_outside_find(device, named_stream(job, op), &stream);
        if (status == STF_OK)
            status = step(device, stream);
        if (status != STF_OK) {
            stfi_error_prefix(device->error, "%s", stfi_job_task_name(job, op->task).text);
            return status;
        }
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
    return for_placed_streams(device, job, admit);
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
        config.numAttrs = stfi_launch_attributes(
            stfi_key_task(issuer->placed.job->key, op->task_start).attributes, attributes);
    return STFI_CUDA(issuer->lowering->device->error, cudaLaunchKernelExC, &config, params->func,
                     params->kernelParams);
}

static stf_status issue_work(struct stfi_issuer *issuer, const struct stfi_op *op,
                             cudaStream_t stream) {
    struct stfi_lowering *lowering = issuer->lowering;
    struct stfi_error *error = lowering->device->error;
    if (stfi_kind_streams(op->kind)) {
        issuer->started = true;
        return stfi_stream_task_call(lowering, issuer->placed, op, stream);
    }
    if (op->kind == STFI_HOST_CALL) {
        struct cudaHostNodeParams host;
        const stf_status status =
            stfi_host_queue_node(lowering->host_queue, issuer->host_count++, &host);
        return status == STF_OK
                   ? STFI_CUDA(error, cudaLaunchHostFunc, stream, host.fn, host.userData)
                   : status;
    }

    /* The runtime's memset on a stream sets only bytes, so the kernel does every fill. */
    struct stfi_op plain = *op;
    plain.kind = op->kind == STFI_FILL_MEMSET ? STFI_FILL_WALK : op->kind;
    struct stfi_node_params params;
    const stf_status status = stfi_node_params_make(lowering, issuer->placed, &plain, &params);
    if (status != STF_OK)
        return status;
    if (params.type == cudaGraphNodeTypeKernel)
        return issue_kernel(issuer, op, &params.launch.params, stream);
    return STFI_CUDA(error, cudaMemcpyAsync, params.request.target, params.request.source,
                     params.request.walk.run, cudaMemcpyDefault, stream);
}

stf_status stfi_issue(struct stfi_issuer *issuer, const struct stfi_op *op, cudaStream_t stream) {
    if (op->kind == STFI_NOTHING)
        return STF_OK;
    const stf_status status = issue_work(issuer, op, stream);
    if (status == STF_OK)
        issuer->started = true;
    else
        stfi_error_prefix(issuer->lowering->device->error, "%s",
                          stfi_job_task_name(issuer->placed.job, op->task).text);
    return status;
}

stf_status stfi_issue_directly(struct stfi_issuer *issuer, const struct stfi_op *op) {
    struct stfi_device *device = issuer->lowering->device;
    if (!op->placed)
        return issuer->issue(issuer, op, device->stream);
    cudaStream_t stream = stfi_placed_stream(device, issuer->placed.job, op);
    stf_status status = stfi_device_link(device, device->stream, stream);
    if (status == STF_OK)
        status = issuer->issue(issuer, op, stream);
    return status == STF_OK ? stfi_device_link(device, stream, device->stream) : status;
}

static stf_status drain(const struct stfi_device *device, const struct stfi_job *job) {
    const struct stfi_schedule *schedule = &job->plan->schedule;
    stf_status status = stfi_device_drain(device);
    for (const struct stfi_op *op = schedule->ops; op < schedule->ops + schedule->op_count; op++)
        if (op->placed)
            stfi_cuda_keep_first(&status, device->error, "cudaStreamSynchronize",
                                 stfi_stream_synchronise(stfi_placed_stream(device, job, op)));
    return status;
}

stf_status stfi_issuer_finish(const struct stfi_issuer *issuer, struct stfi_job *job,
                              stf_status status) {
    struct stfi_device *device = issuer->lowering->device;
    if (status == STF_OK && device->has_foreign_defaults)
        status = for_placed_streams(device, job, hand_back);
    if (status != STF_OK && issuer->started) {
        const stf_status waited = drain(device, job);
        status = waited != STF_OK ? waited : status;
        stfi_host_queue_reset(issuer->lowering->host_queue);
    }
    job->ran_in_part = status != STF_OK && issuer->started;
    return status;
}
