/* The textbook's loops over tiles, with one library call for each task. stf finds which calls can
 * run side by side. The tasks are pure, so a cached graph calls none again until its tiles move. */
#include "cholesky.h"

#define LOWER CUBLAS_FILL_MODE_LOWER

/* Tasks that may run side by side each take this much, so the total grows with the number of tiles.
 * With few, large tiles, 32 MiB lets cuBLAS choose faster kernels. */
#define BLAS_WORKSPACE ((size_t)4 << 20)

/* Every task's arguments are a handle, a workspace, and then tiles. */
#define TILE(index) stf_host_pointer(call, index, double), (int)call->args[index].shape.stride[1]
#define ROWS(index) ((int)call->args[index].shape.extent[0])
#define COLUMNS(index) ((int)call->args[index].shape.extent[1])

static const double one = 1, minus_one = -1;

/* Tasks that run side by side must not share a workspace. Setting the stream resets it, so the
 * stream comes first. */
static int bind_blas(const stf_host_call *call, cublasHandle_t *blas) {
    *blas = stf_host_value(call, 0, cublasHandle_t);
    return cublasSetStream(*blas, call->stream) ||
           cublasSetWorkspace(*blas, stf_host_pointer(call, 1, void), stf_host_count(call, 1));
}

/* A = L, where A = L L' */
static int potrf(const stf_host_call *call) {
    cusolverDnHandle_t solver = stf_host_value(call, 0, cusolverDnHandle_t);
    return cusolverDnSetStream(solver, call->stream) ||
           cusolverDnDpotrf(solver, LOWER, ROWS(2), TILE(2), stf_host_pointer(call, 1, double),
                            (int)(stf_host_count(call, 1) / sizeof(double)),
                            stf_host_pointer(call, 3, int));
}

/* B = B inv(L') */
static int trsm(const stf_host_call *call) {
    cublasHandle_t blas;
    return bind_blas(call, &blas) ||
           cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, ROWS(3),
                       COLUMNS(3), &one, TILE(2), TILE(3));
}

/* C -= A A' */
static int syrk(const stf_host_call *call) {
    cublasHandle_t blas;
    return bind_blas(call, &blas) || cublasDsyrk(blas, LOWER, CUBLAS_OP_N, ROWS(2), COLUMNS(2),
                                                 &minus_one, TILE(2), &one, TILE(3));
}

/* C -= A B' */
static int gemm(const stf_host_call *call) {
    cublasHandle_t blas;
    return bind_blas(call, &blas) ||
           cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, ROWS(4), COLUMNS(4), COLUMNS(2), &minus_one,
                       TILE(2), TILE(3), &one, TILE(4));
}

#define A(i, j) stf_tile(ctx, a, i, j, 0, 0)

static void record(stf_context *ctx, struct libraries libraries, size_t potrf_workspace,
                   stf_tiles a, stf_tiles infos) {
    for (size_t k = 0; k < a.count[0]; k++) {
        stf_stream_pure(ctx, potrf, stf_value(cusolverDnHandle_t, libraries.solver),
                        stf_scratch(potrf_workspace), stf_inout(A(k, k)),
                        stf_out(stf_tile(ctx, infos, k, 0, 0, 0)));
        for (size_t i = k + 1; i < a.count[0]; i++) {
            stf_stream_pure(ctx, trsm, stf_value(cublasHandle_t, libraries.blas),
                            stf_scratch(BLAS_WORKSPACE), stf_in(A(k, k)), stf_inout(A(i, k)));
            stf_stream_pure(ctx, syrk, stf_value(cublasHandle_t, libraries.blas),
                            stf_scratch(BLAS_WORKSPACE), stf_in(A(i, k)), stf_inout(A(i, i)));
            for (size_t j = k + 1; j < i; j++)
                stf_stream_pure(ctx, gemm, stf_value(cublasHandle_t, libraries.blas),
                                stf_scratch(BLAS_WORKSPACE), stf_in(A(i, k)), stf_in(A(j, k)),
                                stf_inout(A(i, j)));
        }
    }
}

/* Each potrf counts from the start of its own tile. */
static int first_failure(stf_context *ctx, stf_tiles infos, int tile) {
    stf_view view;
    if (stf_data_acquire(ctx, stf_in(infos.whole), &view) != STF_OK)
        return -1;
    const int *info = view.ptr;
    for (int k = 0; k < (int)infos.count[0]; k++)
        if (info[k] != 0)
            return info[k] > 0 ? k * tile + info[k] : -1;
    return 0;
}

int cholesky(stf_context *ctx, struct libraries libraries, int n, double *a, int lda, int tile) {
    int potrf_elements;
    if (tile < 1 || cusolverDnDpotrf_bufferSize(libraries.solver, LOWER, n < tile ? n : tile, NULL,
                                                lda, &potrf_elements) != CUSOLVER_STATUS_SUCCESS)
        return -1;

    stf_shape shape = stf_shape_2d(n, n, sizeof(double));
    shape.stride[1] = lda;
    stf_data matrix = stf_data_wrap_shape(ctx, a, shape);
    stf_tiles tiles = stf_data_split(ctx, matrix, tile, tile, 0, 0);
    stf_data info = stf_data_create(ctx, tiles.count[0], sizeof(int));
    stf_tiles infos = stf_data_split(ctx, info, 1, 0, 0, 0);

    record(ctx, libraries, potrf_elements * sizeof(double), tiles, infos);
    bool ok = stf_submit(ctx) == STF_OK && !stf_data_is_null(tiles.whole);
    int result = ok ? first_failure(ctx, infos, tile) : -1;

    ok = stf_data_destroy(ctx, info) == STF_OK;
    ok = stf_data_destroy(ctx, matrix) == STF_OK && ok; /* writes the factor back to `a` */
    return ok ? result : -1;
}
