/* cuSOLVER's Jacobi SVD, which waits for the device to learn whether it has converged. */
#include "libraries.h"

#include <math.h>

enum { N = 64 };

struct svd {
    stf_context *ctx;
    cusolverDnHandle_t solver;
    gesvdjInfo_t settings;
    int workspace_elements;
    stf_data original, matrix, values, info, copied_values;
    double *elements; /* the original's */
    unsigned calls;
};

static int singular_values(const stf_host_call *call) {
    struct svd *s = stf_host_value(call, 0, struct svd *);
    s->calls++;
    return cusolverDnSetStream(s->solver, call->stream) ||
           cusolverDnDgesvdj(
               s->solver, CUSOLVER_EIG_MODE_NOVECTOR, 0, N, N, stf_host_pointer(call, 1, double), N,
               stf_host_pointer(call, 2, double), stf_host_pointer(call, 4, double), N,
               stf_host_pointer(call, 5, double), N, stf_host_pointer(call, 6, double),
               s->workspace_elements, stf_host_pointer(call, 3, int), s->settings);
}

static struct svd prepare(const struct libraries *libraries) {
    stf_context *ctx = libraries->f->ctx;
    struct svd s = {.ctx = ctx, .solver = libraries->solver};
    assert_int_equal(cusolverDnCreateGesvdjInfo(&s.settings), CUSOLVER_STATUS_SUCCESS);
    assert_int_equal(cusolverDnDgesvdj_bufferSize(s.solver, CUSOLVER_EIG_MODE_NOVECTOR, 0, N, N,
                                                  NULL, N, NULL, NULL, N, NULL, N,
                                                  &s.workspace_elements, s.settings),
                     CUSOLVER_STATUS_SUCCESS);
    s.elements = fixture_alloc(libraries->f, MEMORY_PINNED, sizeof(double[N][N]));
    s.original = stf_data_wrap(ctx, s.elements, N * N, sizeof(double));
    s.matrix = stf_data_create(ctx, N * N, sizeof(double));
    s.values = stf_data_create(ctx, N, sizeof(double));
    s.copied_values = stf_data_create(ctx, N, sizeof(double));
    s.info = stf_data_scalar(ctx, sizeof(int));
    return s;
}

static void finish(struct svd *s) {
    assert_int_equal(cusolverDnDestroyGesvdjInfo(s->settings), CUSOLVER_STATUS_SUCCESS);
}

/* diag(scale, 2 scale, ...) times a reflection has those singular values, and no orthogonal pair of
 * columns to start from. */
static void set_matrix(struct svd *s, double scale) {
    assert_ok(s->ctx, stf_data_acquire(s->ctx, stf_out(s->original), NULL));
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            s->elements[i + j * N] = scale * (i + 1) * ((i == j) - 2.0 / N);
    assert_ok(s->ctx, stf_data_release(s->ctx, s->original));
}

/* The SVD has a task before it and a task after it. */
static stf_status submit(struct svd *s, stf_capture capture, double scale) {
    set_matrix(s, scale);
    const stf_stream_params task = {
        .function = singular_values, .capture = capture, .site = STF_HERE("singular_values")};
    const stf_arg args[] = {stf_value(struct svd *, s),
                            stf_inout(s->matrix),
                            stf_out(s->values),
                            stf_out(s->info),
                            stf_scratch(sizeof(double[N][N])),
                            stf_scratch(sizeof(double[N][N])),
                            stf_scratch(s->workspace_elements * sizeof(double))};
    stf_copy(s->ctx, s->matrix, s->original);
    stf_record_stream(s->ctx, &task, args, sizeof args / sizeof *args);
    stf_copy(s->ctx, s->copied_values, s->values);
    return stf_submit(s->ctx);
}

static void run_and_check(struct svd *s, stf_capture capture, double scale) {
    s->calls = 0;
    assert_ok(s->ctx, submit(s, capture, scale));
    assert_int_equal(s->calls, 1);

    double values[N];
    int info = -1;
    assert_ok(s->ctx, stf_data_read(s->ctx, s->info, &info, sizeof info));
    assert_int_equal(info, 0);
    assert_ok(s->ctx, stf_data_read(s->ctx, s->copied_values, values, sizeof values));
    for (int i = 0; i < N; i++)
        assert_true(fabs(values[i] - scale * (N - i)) < 1e-10);
}

void declared_svd_runs_between_cached_tasks(void **state) {
    struct svd s = prepare(*state);
    run_and_check(&s, STF_CAPTURE_NEVER, 1);
    run_and_check(&s, STF_CAPTURE_NEVER, 2);
    const stf_counters warm = counters_of(s.ctx);
    run_and_check(&s, STF_CAPTURE_NEVER, 3);
    assert_int_equal(counters_of(s.ctx).instantiations, warm.instantiations);
    assert_int_equal(counters_of(s.ctx).hits, warm.hits + 1);
    finish(&s);
}

void undeclared_svd_is_refused_with_the_remedy(void **state) {
    struct svd s = prepare(*state);
    assert_status(s.ctx, submit(&s, STF_CAPTURE_ALWAYS, 1), STF_ERROR_NOT_CAPTURABLE);
    assert_message(s.ctx, "'singular_values'");
    assert_message(s.ctx, "stf_stream_uncaptured");

    /* The remedy works on the same context and handle. */
    run_and_check(&s, STF_CAPTURE_NEVER, 2);
    finish(&s);
}

void undeclared_svd_needs_no_capture_on_streams(void **state) {
    struct svd s = prepare(*state);
    run_and_check(&s, STF_CAPTURE_ALWAYS, 1);
    finish(&s);
}
