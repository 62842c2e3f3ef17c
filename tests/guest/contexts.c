#include "contexts.h"

void (*find_in_driver(const char *name))(void) {
    void *address = NULL;
    void (*function)(void) = NULL;
    const unsigned version = strcmp(name, "cuCtxCreate") == 0 ? CUDA_VERSION : 12040;
    assert_cuda(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault, NULL));
    assert_non_null(address);
    memcpy(&function, &address, sizeof function);
    return function;
}

#if TEST_SIM

struct made_context make_context(void) {
    return (struct made_context){.handle = sim_context_create(0)};
}

struct made_context make_green_context(void) {
    return (struct made_context){.handle = sim_context_create(2), .multiprocessors = 2};
}

void destroy_context(struct made_context context) {
    assert_cuda(sim_context_destroy(context.handle));
}

#else

struct made_context make_context(void) {
    struct made_context made = {0};
#if CUDA_VERSION >= 13000
    assert_driver(DRIVER(cuCtxCreate)(&made.handle, NULL, 0, 0));
#else
    assert_driver(
        (*(__typeof__(cuCtxCreate_v4) *)find_in_driver("cuCtxCreate"))(&made.handle, NULL, 0, 0));
#endif
    pop_context();
    return made;
}

struct made_context make_green_context(void) {
    struct made_context made = {0};
    CUdevResource all = {0};
    CUdevResource part = {0};
    CUdevResourceDesc description = NULL;
    assert_cuda(cudaSetDevice(0));
    assert_driver(DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    assert_driver(DRIVER(cuDevSmResourceSplitByCount)(&part, &(unsigned){1}, &all, NULL, 0, 8));
    assert_driver(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
    assert_driver(
        DRIVER(cuGreenCtxCreate)(&made.green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    assert_driver(DRIVER(cuCtxFromGreenCtx)(&made.handle, made.green));
    made.multiprocessors = part.sm.smCount;
    return made;
}

void destroy_context(struct made_context context) {
    assert_driver(context.green ? DRIVER(cuGreenCtxDestroy)(context.green)
                                : DRIVER(cuCtxDestroy)(context.handle));
}

#endif

CUcontext current_context(void) {
    CUcontext context = NULL;
    assert_driver(DRIVER(cuCtxGetCurrent)(&context));
    return context;
}

void push_context(CUcontext context) {
    assert_driver(DRIVER(cuCtxPushCurrent)(context));
}

void pop_context(void) {
    assert_driver(DRIVER(cuCtxPopCurrent)(&(CUcontext){NULL}));
}

cudaStream_t make_stream_in(CUcontext context, int priority) {
    cudaStream_t stream = NULL;
    push_context(context);
    assert_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
    pop_context();
    return stream;
}

void check_works(stf_context *ctx) {
    CUcontext before = current_context();
    const stf_data x = create_ramp(ctx, N, 0);
    for (uint32_t epoch = 0; epoch < 3; epoch++) {
        const stf_data term = create_words(ctx, N);
        assert_ok(ctx, stf_fill(ctx, term, stf_value(uint32_t, epoch)));
        accumulate(ctx, x, term);
        destroy(ctx, term);
        submit(ctx);
        stream_add(ctx, STF_CAPTURE_ALWAYS, x, 10);
        host_add(ctx, x, 100);
        submit(ctx);
    }
    assert_ramp(ctx, x, 333, 1);
    destroy(ctx, x);
    assert_ptr_equal(current_context(), before);
}
