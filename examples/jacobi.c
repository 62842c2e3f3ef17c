/* Solves Laplace's equation by Jacobi sweeps, until no point changes by more than a tolerance. On a
 * GPU the test runs there too, so the host launches one graph and waits once. */
#include <stf/stf.h>

#include <inttypes.h>
#include <stdio.h>

#define N 48
#define TOLERANCE 1e-9
#define SWEEPS_A_TEST 34 /* an even number */

STF_DEFINITIONS(
    stencil,
    static inline double mean_around(STF_ARRAY_PARAM(const double, u), int64_t i, int64_t j) {
        double along_i = STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j);
        double along_j = STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1);
        return (along_i + along_j) / 4;
    });

STF_LOOP_USING(sweep, (stencil), (i, j), (STF_NEAR(double, u, 1, 1), STF_EACH_OUT(double, next)),
               { *next = mean_around(STF_ARRAY_ARG(u), i, j); });

STF_LOOP_USING(sweep_and_test, (stencil), (i, j),
               (STF_NEAR(double, u, 1, 1), STF_EACH_OUT(double, next), STF_ANY(bool, changed)), {
                   *next = mean_around(STF_ARRAY_ARG(u), i, j);
                   *changed = *changed || fabs(*next - STF_AT(u, i, j)) > TOLERANCE;
               });

/* Each value is the mean of its four neighbours, so this is the solution for its own rim. */
static double saddle(int i, int j) {
    return (double)(i * i - j * j + i * j) / (N * N);
}

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(void) {
    static double grid[N][N];
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            grid[j][i] = i == 0 || i == N - 1 || j == 0 || j == N - 1 ? saddle(i, j) : 0;
    int64_t rounds = 0;
    int32_t gave_up = 0;

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    stf_shape shape = stf_shape_2d(N, N, sizeof(double));
    stf_data u = stf_data_wrap_shape(ctx, grid, shape);
    stf_data v = stf_data_create_shape(ctx, shape);
    stf_data changed = stf_data_scalar(ctx, sizeof(bool));
    stf_data count = stf_data_wrap(ctx, &rounds, 1, sizeof rounds);
    stf_data capped = stf_data_wrap(ctx, &gave_up, 1, sizeof gave_up);
    stf_box inside = stf_interior(stf_box_of(ctx, u), 1);

    stf_copy(ctx, v, u); /* for the rim */
    stf_fill(ctx, changed, stf_value(bool, true));
    stf_while_indexed(ctx, changed, 10000, count, capped) {
        /* Sweeps without a reduction can fuse, so most of them do not test. */
        stf_repeat(ctx, SWEEPS_A_TEST / 2 - 1) {
            /* A body is recorded once and cannot swap handles, so it goes there and back. */
            stf_run(ctx, sweep, inside, u, v);
            stf_run(ctx, sweep, inside, v, u);
        }
        stf_run(ctx, sweep_and_test, inside, u, v, changed);
        stf_run(ctx, sweep_and_test, inside, v, u, changed);
    }
    if (stf_context_destroy(ctx) != STF_OK) /* submits, waits, and writes wrapped data back */
        return 1;

    int wrong = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            wrong += !(fabs(grid[j][i] - saddle(i, j)) <= N * N * TOLERANCE);
    printf("%s after %" PRId64 " sweeps, and %d points are wrong\n",
           gave_up ? "gave up" : "converged", SWEEPS_A_TEST * rounds, wrong);
    return !gave_up && wrong == 0 ? 0 : 1;
}
