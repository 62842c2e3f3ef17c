/* cublasDdot with no workspace, which makes cuBLAS allocate while it is captured. */
#include "libraries.h"

enum { LENGTH = 1 << 20, WARM_EPOCHS = 20, EPOCHS = 200, DRIVER_SLACK = 4 << 20 };

static int dot(const stf_host_call *call) {
    cublasHandle_t blas = stf_host_value(call, 0, cublasHandle_t);
    const double *x = stf_host_pointer(call, 1, double);
    return cublasSetStream(blas, call->stream) ||
           cublasDdot(blas, LENGTH, x, 1, x, 1, stf_host_pointer(call, 2, double));
}

static size_t free_memory(void) {
    size_t available = 0, total = 0;
    assert_cuda(cudaMemGetInfo(&available, &total));
    return available;
}

static void keep_memory_flat(const struct libraries *libraries, stf_capture capture) {
    stf_context *ctx = libraries->f->ctx;
    assert_int_equal(cublasSetPointerMode(libraries->blas, CUBLAS_POINTER_MODE_DEVICE),
                     CUBLAS_STATUS_SUCCESS);
    const stf_data x = stf_data_create(ctx, LENGTH, sizeof(double));
    const stf_data total = stf_data_scalar(ctx, sizeof(double));
    const stf_stream_params task = {.function = dot, .capture = capture, .site = STF_HERE("dot")};
    const stf_arg args[] = {stf_value(cublasHandle_t, libraries->blas), stf_in(x), stf_out(total)};

    uint64_t free_when_warm = 0, cache_when_warm = 0;
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double result = 0;
        stf_fill(ctx, x, stf_value(double, epoch));
        stf_record_stream(ctx, &task, args, sizeof args / sizeof *args);
        assert_ok(ctx, stf_data_read(ctx, total, &result, sizeof result));
        assert_true(result == (double)epoch * epoch * LENGTH);
        if (epoch == WARM_EPOCHS) {
            free_when_warm = free_memory();
            cache_when_warm = counters_of(ctx).cache_bytes;
        }
    }
    assert_true(free_memory() + DRIVER_SLACK >= free_when_warm);
    assert_int_equal(counters_of(ctx).cache_bytes, cache_when_warm);
}

void pure_dot_keeps_memory_flat(void **state) {
    keep_memory_flat(*state, STF_CAPTURE_PURE);
}

void recaptured_dot_keeps_memory_flat(void **state) {
    keep_memory_flat(*state, STF_CAPTURE_ALWAYS);
}
