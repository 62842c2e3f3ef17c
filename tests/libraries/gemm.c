/* Independent products on one cuBLAS handle, in two cached graphs. With so long an inner dimension
 * cuBLAS splits it and sums the parts in a workspace, which no two products or graphs may share. */
#include "libraries.h"

enum { PRODUCTS = 8, N = 32, K = 16384, WORKSPACE = 4 << 20 };

/* Product p adds A_p B_p' to C_p. Elements are small integers, so every sum is exact. */
struct products {
    stf_context *ctx;
    cublasHandle_t blas;
    size_t workspace;
    stf_tiles a, b, c;
    stf_data marker;
    const double *once; /* what one epoch adds to C */
    double *read;
    unsigned epochs;
    unsigned calls;
};

static int gemm(const stf_host_call *call) {
    struct products *p = stf_host_value(call, 0, struct products *);
    const double one = 1;
    p->calls++;
    return cublasSetStream(p->blas, call->stream) ||
           (p->workspace != 0 &&
            cublasSetWorkspace(p->blas, stf_host_pointer(call, 1, void), p->workspace)) ||
           cublasDgemm(p->blas, CUBLAS_OP_N, CUBLAS_OP_T, N, N, K, &one,
                       stf_host_pointer(call, 2, double), N, stf_host_pointer(call, 3, double), N,
                       &one, stf_host_pointer(call, 4, double), N);
}

static const double *random_factors(struct fixture *f, uint32_t seed) {
    double *factors = fixture_alloc(f, MEMORY_PAGEABLE, sizeof(double[PRODUCTS * K][N]));
    for (size_t i = 0; i < PRODUCTS * K * N; i++) {
        seed = seed * 1664525 + 1013904223;
        factors[i] = (double)(seed >> 28) - 7;
    }
    return factors;
}

static const double *multiply_on_host(struct fixture *f, const double *a, const double *b) {
    double *c = fixture_alloc(f, MEMORY_PAGEABLE, sizeof(double[PRODUCTS * N][N]));
    for (size_t k = 0; k < PRODUCTS * K; k++)
        for (size_t j = 0; j < N; j++)
            for (size_t i = 0; i < N; i++)
                c[i + (j + k / K * N) * N] += a[i + k * N] * b[j + k * N];
    return c;
}

/* PRODUCTS matrices of N rows, side by side. */
static stf_tiles put_on_device(struct fixture *f, const double *elements, size_t columns) {
    const size_t size = PRODUCTS * N * columns * sizeof(double);
    void *memory = fixture_alloc(f, MEMORY_DEVICE, size);
    copy_memory(memory, elements, size);
    const stf_shape shape = stf_shape_2d(N, PRODUCTS * columns, sizeof(double));
    return stf_data_split(f->ctx, stf_data_wrap_shape(f->ctx, memory, shape), 0, columns, 0, 0);
}

static struct products prepare(const struct libraries *libraries, size_t workspace) {
    struct fixture *f = libraries->f;
    const double *a = random_factors(f, 1), *b = random_factors(f, 2);
    struct products p = {.ctx = f->ctx, .blas = libraries->blas, .workspace = workspace};
    p.once = multiply_on_host(f, a, b);
    p.read = fixture_alloc(f, MEMORY_PAGEABLE, sizeof(double[PRODUCTS * N][N]));
    p.a = put_on_device(f, a, K);
    p.b = put_on_device(f, b, K);
    p.c = put_on_device(f, p.read, N);
    p.marker = stf_data_wrap(f->ctx, fixture_alloc(f, MEMORY_DEVICE, sizeof(int)), 1, sizeof(int));
    return p;
}

enum shape { PLAIN, MARKED };

/* Submits the shape several times without waiting, and then checks C. */
static void run(struct products *p, enum shape shape) {
    stf_context *ctx = p->ctx;
    for (int i = 0; i < 5; i++, p->epochs++) {
        for (size_t t = 0; t < PRODUCTS; t++)
            stf_stream_pure(ctx, gemm, stf_value(struct products *, p), stf_scratch(p->workspace),
                            stf_in(stf_tile(ctx, p->a, 0, t, 0, 0)),
                            stf_in(stf_tile(ctx, p->b, 0, t, 0, 0)),
                            stf_inout(stf_tile(ctx, p->c, 0, t, 0, 0)));
        if (shape == MARKED)
            stf_fill(ctx, p->marker, stf_value(int, 1));
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_ok(ctx, stf_data_read(ctx, p->c.whole, p->read, sizeof(double[PRODUCTS * N][N])));
    for (size_t i = 0; i < PRODUCTS * N * N; i++)
        if (p->read[i] != p->epochs * p->once[i])
            fail_msg("after %u epochs, element %zu is %g and not %g", p->epochs, i, p->read[i],
                     p->epochs * p->once[i]);
}

/* Has both shapes cached, evicts the plain one, and replays the other. */
static void evict_and_replay(struct products *p) {
    stf_context *ctx = p->ctx;
    assert_ok(ctx, stf_cache_configure(ctx, NULL));
    run(p, PLAIN);
    run(p, MARKED);
    const stf_counters before = counters_of(ctx);
    assert_int_equal(before.cache_entries, 2);

    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_entries = 1}));
    p->calls = 0;
    run(p, MARKED);
    const stf_counters after = counters_of(ctx);
    assert_int_equal(after.evictions, before.evictions + 1);
    assert_int_equal(after.misses, before.misses);
    assert_int_equal(p->calls, on_graph(ctx) ? 0 : (after.epochs - before.epochs) * PRODUCTS);
}

/* The graph that was captured first goes first; then the one that was captured last. */
static void survive_eviction(const struct libraries *libraries, size_t workspace) {
    struct products p = prepare(libraries, workspace);
    evict_and_replay(&p);
    evict_and_replay(&p);
}

void gemms_with_scratch_survive_eviction(void **state) {
    survive_eviction(*state, WORKSPACE);
}

void gemms_without_workspace_survive_eviction(void **state) {
    survive_eviction(*state, 0);
}
