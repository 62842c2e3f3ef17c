/* Solves -(u_xx + u_yy) = 1 on the unit square, with u = 0 on its edge, by conjugate gradient. On a
 * GPU the whole solve is one graph launch. Build it with `cc demo.c -lstf -lm`. */
#include <stf/stf.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TOLERANCE 1e-8 /* on |b - A x| / |b| */

STF_LOOP(multiply, (i, j), (STF_NEAR(double, p, 1, 1), STF_EACH_OUT(double, ap)), {
    *ap = 4 * STF_AT(p, i, j) - STF_AT(p, i - 1, j) - STF_AT(p, i + 1, j) - STF_AT(p, i, j - 1) -
          STF_AT(p, i, j + 1);
});
STF_LOOP(dot, (i, j), (STF_EACH_IN(double, u), STF_EACH_IN(double, v), STF_SUM(double, sum)),
         { *sum += u * v; });
STF_LOOP(step, (i, j),
         (STF_VALUE(double, sign), STF_SCALAR(double, rr), STF_SCALAR(double, pap),
          STF_EACH_IN(double, direction), STF_EACH_INOUT(double, v)),
         { *v += sign * rr / pap * direction; });
STF_LOOP(turn, (i, j),
         (STF_SCALAR(double, rr), STF_SCALAR(double, old_rr), STF_EACH_IN(double, r),
          STF_EACH_INOUT(double, p)),
         { *p = r + rr / old_rr * *p; });
STF_LOOP(keep, (i), (STF_SCALAR(double, from), STF_EACH_OUT(double, to)), { *to = from; });
STF_LOOP(test, (i), (STF_SCALAR(double, rr), STF_VALUE(double, goal), STF_EACH_OUT(bool, go_on)),
         { *go_on = rr > goal; });

/* Every vector has a rim of zeros around the n x n unknowns. Each element of b is h * h. */
static bool solve(stf_context *ctx, size_t n, double b, double *solution, int64_t *iterations) {
    stf_shape shape = stf_shape_2d(n + 2, n + 2, sizeof(double));
    stf_data x = stf_data_wrap_shape(ctx, solution, shape), r = stf_data_create_shape(ctx, shape);
    stf_data p = stf_data_create_shape(ctx, shape), ap = stf_data_create_shape(ctx, shape);
    stf_data rr = stf_data_scalar(ctx, sizeof(double)), pap = stf_data_scalar(ctx, sizeof(double));
    stf_data old_rr = stf_data_scalar(ctx, sizeof(double));
    stf_data go_on = stf_data_scalar(ctx, sizeof(bool));
    stf_data count = stf_data_wrap(ctx, iterations, 1, sizeof *iterations);
    stf_box grid = stf_interior(stf_box_of(ctx, x), 1);
    double goal = pow(TOLERANCE * b * (double)n, 2);

    stf_fill(ctx, x, stf_value(double, 0));
    stf_fill(ctx, r, stf_value(double, b));
    stf_fill(ctx, p, stf_value(double, 0));
    stf_run(ctx, dot, grid, r, r, rr);
    stf_copy(ctx, old_rr, rr);
    stf_run(ctx, test, stf_range(1), rr, goal, go_on);
    /* A body of only loops becomes one kernel. */
    stf_while_indexed(ctx, go_on, 10 * n, count, (stf_data){0}) {
        stf_run(ctx, turn, grid, rr, old_rr, r, p);
        stf_run(ctx, multiply, grid, p, ap);
        stf_run(ctx, dot, grid, p, ap, pap);
        stf_run(ctx, keep, stf_range(1), rr, old_rr);
        stf_run(ctx, step, grid, 1, old_rr, pap, p, x);
        stf_run(ctx, step, grid, -1, old_rr, pap, ap, r);
        stf_run(ctx, dot, grid, r, r, rr);
        stf_run(ctx, test, stf_range(1), rr, goal, go_on);
    }

    /* Destroying the wrapped data, last, submits, waits, and fills in the caller's memory. */
    stf_data all[] = {r, p, ap, rr, old_rr, pap, go_on, x, count};
    bool ok = true;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        ok = stf_data_destroy(ctx, all[i]) == STF_OK && ok;
    return ok;
}

/* |b - A x| / |b|. Rounding lets it drift from the residual that the solver updates. */
static double true_residual(size_t n, double b, const double *x) {
    double sum = 0;
    for (size_t row = 1, w = n + 2; row <= n; row++)
        for (size_t i = row * w + 1; i <= row * w + n; i++)
            sum += pow(b - 4 * x[i] + x[i - 1] + x[i + 1] + x[i - w] + x[i + w], 2);
    return sqrt(sum) / (b * (double)n);
}

static double milliseconds(void) {
    struct timespec now;
    return timespec_get(&now, TIME_UTC) ? 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec : 0;
}

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(int argc, char **argv) {
    char *rest = "";
    size_t n = argc > 1 ? strtoul(argv[1], &rest, 10) : 256;
    if (argc > 2 || *rest != '\0' || n < 1 || n > 4096) {
        fprintf(stderr, "usage: %s [grid points a side, 1 to 4096]\n", argv[0]);
        return 2;
    }
    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    printf("problem   2-D Poisson on a %zu x %zu grid, by conjugate gradient\n", n, n);
    printf("back end  %s\n", stf_context_description(ctx));

    double b = pow((double)n + 1, -2), *x = calloc((n + 2) * (n + 2), sizeof *x);
    if (!x)
        perror("demo");
    bool ok = x != NULL;
    for (int run = 1; ok && run <= 2; run++) { /* the first compiles and builds; the second hits */
        int64_t iterations = 0;
        double start = milliseconds();
        ok = solve(ctx, n, b, x, &iterations);
        double time = milliseconds() - start, residual = true_residual(n, b, x);
        ok = ok && residual <= 10 * TOLERANCE;
        printf("solve %d   %.1f ms, %" PRId64 " iterations, true residual %.1e: %s\n", run, time,
               iterations, residual, ok ? "ok" : "WRONG");
    }
    stf_counters counters;
    if (stf_context_counters(ctx, &counters) == STF_OK) {
        printf("cache     epochs %" PRIu64 ", hits %" PRIu64 ", misses %" PRIu64 "\n",
               counters.epochs, counters.hits, counters.misses);
        printf("optimiser fused loops %" PRIu64 ", resident regions %" PRIu64 "\n",
               counters.fused_loops, counters.resident_blocks);
    }
    free(x);
    return stf_context_destroy(ctx) == STF_OK && ok ? 0 : 1;
}
