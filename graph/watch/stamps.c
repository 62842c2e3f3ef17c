#include "graph/watch/stamps.h"

#include "graph/builtin/stamp.h"
#include "graph/stamp_image.h"

struct log {
    unsigned long long count;
    struct stfi_log_entry entries[STFI_MAX_STAMPS];
};

_Static_assert(sizeof(struct stfi_log_entry) == sizeof(struct stfi_stamp) &&
                   offsetof(struct stfi_log_entry, op) == offsetof(struct stfi_stamp, op),
               "the log is downloaded as stamps");

stf_status stfi_stamps_start(struct stfi_stamps *stamps, struct stfi_pool *pool,
                             const struct stfi_device *device) {
    struct stfi_error *error = device->error;
    static struct stfi_builtin stamp = {.image = stamp_image, .name = STFI_STAMP_KERNEL_NAME};
    stf_status status = stfi_builtin_load(&stamp, &stamps->kernel, error);
    void *log = stamps->log;
    if (status == STF_OK && !log)
        status = stfi_pool_allocate_uncounted(pool, device, sizeof(struct log), &log);
    if (status != STF_OK)
        return status;
    stamps->log = log;
    return STFI_CUDA(error, cudaMemsetAsync, log, 0, offsetof(struct log, entries), device->stream);
}

static stf_status download(const struct stfi_device *device, void *target, const void *source,
                           size_t size) {
    const stf_status status = STFI_CUDA(device->error, cudaMemcpyAsync, target, source, size,
                                        cudaMemcpyDefault, device->stream);
    return status == STF_OK ? stfi_device_wait(device) : status;
}

stf_status stfi_stamps_take(const struct stfi_stamps *stamps, const struct stfi_device *device,
                            struct stfi_probe *probe) {
    const struct log *log = stamps->log;
    unsigned long long count = 0;
    const stf_status status = download(device, &count, &log->count, sizeof count);
    if (status != STF_OK || count == 0)
        return status;
    const size_t kept = count < STFI_MAX_STAMPS ? (size_t)count : STFI_MAX_STAMPS;
    probe->lost_stamps = count - kept;
    void *target = stfi_buffer_extend(&probe->stamps, kept * sizeof(struct stfi_stamp));
    if (!target)
        return stfi_fail_host_memory(device->error, "task times");
    return download(device, target, log->entries, kept * sizeof(struct stfi_stamp));
}

static struct stfi_stamp_request request_for(const struct stfi_stamps *stamps, uint32_t op,
                                             bool ends) {
    struct log *log = stamps->log;
    return (struct stfi_stamp_request){&log->count, log->entries, STFI_MAX_STAMPS, op, ends};
}

stf_status stfi_stamps_issue(const struct stfi_stamps *stamps, struct stfi_error *error,
                             uint32_t op, bool ends, cudaStream_t stream) {
    struct stfi_stamp_request request = request_for(stamps, op, ends);
    void *args[] = {&request};
    const dim3 one = {1, 1, 1};
    return STFI_CUDA(error, cudaLaunchKernel, stamps->kernel, one, one, args, 0, stream);
}

stf_status stfi_stamps_add_node(const struct stfi_stamps *stamps, struct stfi_error *error,
                                uint32_t op, bool ends, cudaGraph_t graph,
                                const cudaGraphNode_t *parents, size_t parent_count,
                                cudaGraphNode_t *node) {
    struct stfi_stamp_request request = request_for(stamps, op, ends);
    void *args[] = {&request};
    const struct cudaKernelNodeParams params = {
        .func = stamps->kernel, .gridDim = {1, 1, 1}, .blockDim = {1, 1, 1}, .kernelParams = args};
    return STFI_CUDA(error, cudaGraphAddKernelNode, node, graph, parents, parent_count, &params);
}

void stfi_stamps_destroy(struct stfi_stamps *stamps, const struct stfi_device *device,
                         stf_status *status) {
    if (stamps->log)
        stfi_cuda_keep_first(status, device->error, "cudaFreeAsync",
                             stfi_pool_free(device, stamps->log));
}
