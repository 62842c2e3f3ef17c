#include "work.h"

#include "elements.h"

#define ALLOCATED_BYTES 24

struct surroundings surroundings;

stf_function mix_kernel(unsigned flavour, size_t data_count) {
    static const stf_function *const kernels[2][1 + MIX_MAX_OPERANDS] = {
        {&k_mix_a0, &k_mix_a1, &k_mix_a2, &k_mix_a3, &k_mix_a4},
        {&k_mix_b0, &k_mix_b1, &k_mix_b2, &k_mix_b3, &k_mix_b4}};
    return *kernels[flavour][data_count];
}

cudaError_t mix_issue(const struct mix *mix, unsigned flavour, unsigned threads,
                      unsigned char **data, size_t count, cudaStream_t stream) {
    void *args[1 + MIX_MAX_OPERANDS] = {(void *)mix};
    for (size_t i = 0; i < count; i++)
        args[1 + i] = &data[i];
    return launch_with(stream, mix_kernel(flavour, count), stf_grid(1, threads), args);
}

void mix_here(const struct mix *mix, unsigned flavour, unsigned threads, unsigned char *const *data,
              size_t count) {
    mix_run(mix, mix_identity(flavour, 1, threads, 0), data, count);
}

/* The work as the tide now has it. */
struct passes {
    enum work_style style;
    unsigned count;
    unsigned threads;
    struct mix first, later;
    size_t data_count; /* with what it allocates, if there is room for that */
};

static struct passes passes_of(const struct work *work, size_t data_count) {
    static const unsigned counts[] = {
        [WORK_ONE_KERNEL] = 1, [WORK_CHAIN] = 3,  [WORK_FORKS] = 2, [WORK_ALLOCATES] = 2,
        [WORK_LONG] = 100,     [WORK_COPIES] = 2, [WORK_FAILS] = 1};
    uint64_t tide = work->capture == STF_CAPTURE_PURE ? 0 : surroundings.tide;
    uint64_t whim = mix_fold(mix_fold(0, work->mix.salt), tide);
    struct passes passes = {.style = work->restless ? whim % WORK_STYLES : work->style,
                            .threads = 1 + (unsigned)(whim >> 8) % 64,
                            .first = work->mix,
                            .data_count = data_count};
    if (passes.style == WORK_IDLES && !work->may_idle)
        passes.style = WORK_ONE_KERNEL;
    passes.count = counts[passes.style];
    if (passes.style == WORK_ALLOCATES && data_count < MIX_MAX_OPERANDS) {
        passes.first.modes[data_count] = STF_ARG_OUT;
        passes.first.layouts[passes.data_count++] = mix_bytes_layout(ALLOCATED_BYTES);
    }
    /* Scratch carries values from kernel to kernel, so another task that shares it spoils them. */
    passes.later = passes.first;
    for (size_t i = 0; i < passes.data_count; i++)
        if (passes.first.modes[i] == STF_ARG_SCRATCH || i == data_count)
            passes.later.modes[i] = STF_ARG_INOUT;
    return passes;
}

void work_here(const struct work *work, unsigned flavour, unsigned char **data, size_t count) {
    static unsigned char allocated[ALLOCATED_BYTES];
    struct passes passes = passes_of(work, count);
    if (passes.data_count > count)
        data[count] = allocated;
    for (unsigned i = 0; i < passes.count; i++)
        mix_here(i == 0 ? &passes.first : &passes.later, flavour, passes.threads, data,
                 passes.data_count);
}

/* The real work is on the branch, so what follows the task must wait for both. */
static cudaError_t issue_forked(const struct passes *passes, unsigned flavour, unsigned char **data,
                                cudaStream_t stream) {
    cudaStream_t side = surroundings.side_stream;
    cudaError_t error = stream_follow(side, stream, surroundings.event);
    if (error == cudaSuccess)
        error = launch_on(stream, k_nothing, stf_grid(1, 1), NULL);
    if (error == cudaSuccess)
        error = mix_issue(&passes->later, flavour, passes->threads, data, passes->data_count, side);
    return error == cudaSuccess ? stream_follow(stream, side, surroundings.event) : error;
}

cudaError_t work_issue(const struct work *work, unsigned flavour, unsigned char **data,
                       size_t count, cudaStream_t stream) {
    struct passes passes = passes_of(work, count);
    void *allocated = NULL;
    cudaError_t error = passes.style == WORK_FAILS ? cudaErrorNotSupported : cudaSuccess;
    if (passes.style == WORK_ALLOCATES)
        error = cudaMallocAsync(&allocated, ALLOCATED_BYTES, stream);
    if (passes.style == WORK_COPIES)
        error = cudaMemcpyAsync(data[1], data[0], layout_bytes(work->mix.layouts),
                                cudaMemcpyDefault, stream);
    if (passes.data_count > count)
        data[count] = allocated;
    for (unsigned i = 0; i < passes.count && error == cudaSuccess; i++) {
        if (i != 0 && passes.style == WORK_FORKS)
            error = issue_forked(&passes, flavour, data, stream);
        else
            error = mix_issue(i == 0 ? &passes.first : &passes.later, flavour, passes.threads, data,
                              passes.data_count, stream);
    }
    const cudaError_t freed = allocated ? cudaFreeAsync(allocated, stream) : cudaSuccess;
    error = error != cudaSuccess ? error : freed;
    if (work->capture == STF_CAPTURE_NEVER && passes.threads % 4 == 0 && error == cudaSuccess)
        error = cudaStreamSynchronize(stream);
    return error;
}

static int host_task(const stf_host_call *call, unsigned flavour) {
    const struct mix *mix = stf_host_pointer(call, 0, const struct mix);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    size_t count = call->arg_count - 1;
    if (call->launch || call->stream || count > MIX_MAX_OPERANDS)
        return 1;
    for (size_t i = 0; i < count; i++) {
        struct mix_layout layout = layout_of(&call->args[i + 1].shape);
        if (!layout_equal(&layout, &mix->layouts[i]))
            return 2;
        data[i] = call->args[i + 1].ptr;
    }
    mix_run(mix, HOST_IDENTITY(flavour), data, count);
    return 0;
}

int background_task(const stf_host_call *call) {
    struct mix mix = stf_host_value(call, 0, struct mix);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    const size_t count = call->arg_count - 1;
    if (call->launch || call->stream || count > MIX_MAX_OPERANDS)
        return 1;
    for (size_t i = 0; i < count; i++) {
        mix.layouts[i] = layout_of(&call->args[i + 1].shape);
        data[i] = call->args[i + 1].ptr;
    }
    mix_run(&mix, HOST_IDENTITY(0), data, count);
    return 0;
}

static int stream_task(const stf_host_call *call, unsigned flavour, bool on_host) {
    struct work work = stf_host_value(call, 0, struct work);
    if (call->member_count > 1) {
        call = call->members[work.mix.salt / 4 % call->member_count];
        if (cudaSetDevice(call->ordinal) != cudaSuccess)
            return -2;
    }
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    size_t count = call->arg_count - 1;
    if (call->launch || (on_host && call->stream) || count > MIX_MAX_OPERANDS)
        return -1;
    for (size_t i = 0; i < count; i++) {
        work.mix.layouts[i] = layout_of(&call->args[i + 1].shape);
        data[i] = call->args[i + 1].ptr;
    }
    if (!on_host)
        return (int)work_issue(&work, flavour, data, count, call->stream);
    work_here(&work, flavour, data, count);
    return 0;
}

#define FLAVOUR(name, flavour)                                                                     \
    static int host_task_##name(const stf_host_call *call) {                                       \
        return host_task(call, flavour);                                                           \
    }                                                                                              \
    static int stream_task_##name(const stf_host_call *call) {                                     \
        return stream_task(call, flavour, false);                                                  \
    }                                                                                              \
    static int stream_task_on_host_##name(const stf_host_call *call) {                             \
        return stream_task(call, flavour, true);                                                   \
    }

FLAVOUR(a, 0)
FLAVOUR(b, 1)

const stf_host_function host_tasks[2] = {host_task_a, host_task_b};
const stf_host_function stream_tasks[2] = {stream_task_a, stream_task_b};
const stf_host_function stream_tasks_on_host[2] = {stream_task_on_host_a, stream_task_on_host_b};
