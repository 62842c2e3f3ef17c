/* A product whose batch changes from epoch to epoch. cuBLAS chooses its kernel's cluster size by
 * the shape, which a swapped capture would not take on. */
#include "libraries.h"

enum { SIDE = 4096, WORKSPACE = 32 << 20 };

/* (handle, columns, workspace, a, c): c = a' a, for that many columns, on tensor cores. */
static int multiply(const stf_host_call *call) {
    cublasHandle_t blas = stf_host_value(call, 0, cublasHandle_t);
    const float one = 1, zero = 0;
    const void *a = call->args[3].ptr;
    return cublasSetStream(blas, call->stream) ||
           cublasSetWorkspace(blas, call->args[2].ptr, WORKSPACE) ||
           cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, SIDE, stf_host_value(call, 1, int), SIDE,
                        &one, a, CUDA_R_32F, SIDE, a, CUDA_R_32F, SIDE, &zero, call->args[4].ptr,
                        CUDA_R_32F, SIDE, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT);
}

void a_product_may_change_its_batch(void **state) {
    static const int batches[] = {4096, 1000, 256, 128, 64, 16, 384, 128};
    const struct libraries *libraries = *state;
    stf_context *ctx = libraries->f->ctx;
    const size_t count = (size_t)SIDE * SIDE;
    float *read = fixture_alloc(libraries->f, MEMORY_PAGEABLE, count * sizeof *read);
    const stf_data a = stf_data_create(ctx, count, sizeof(float));
    const stf_data c = stf_data_create(ctx, count, sizeof(float));
    stf_fill(ctx, a, stf_value(float, 1));
    for (size_t b = 0; b < sizeof batches / sizeof *batches; b++) {
        stf_fill(ctx, c, stf_value(float, -1));
        stf_stream_pure(ctx, multiply, stf_value(cublasHandle_t, libraries->blas),
                        stf_value(int, batches[b]), stf_scratch(WORKSPACE), stf_in(a),
                        stf_inout(c));
        assert_ok(ctx, stf_data_read(ctx, c, read, count * sizeof *read));
        for (size_t i = 0; i < count; i++)
            if (read[i] != (i / SIDE < (size_t)batches[b] ? (float)SIDE : -1.0F))
                fail_msg("with a batch of %d, element %zu is %g", batches[b], i, read[i]);
    }
}
