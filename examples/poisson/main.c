/* Solves -(u_xx + u_yy) = 1 on the unit square with u = 0 on its edge, checks the answer, and on a
 * GPU times the same kernels without stf. The part to copy is solver.c. */
#include "poisson.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TOLERANCE 1e-8 /* on |b - A x| / |b| */
#define MAX_SIDE 4096

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    (void)status;
    fprintf(stderr, "stf: %s\n", message);
}

/* |b - A x| / |b|, with none of the solver's code. */
static double true_residual(const struct problem *problem, const double *x) {
    size_t side = problem->side;
    double rr = 0, bb = 0;
    for (size_t row = 0, i = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++, i++) {
            double r = problem->b[i] - 4 * x[i];
            r += (column > 0 ? x[i - 1] : 0) + (column + 1 < side ? x[i + 1] : 0);
            r += (row > 0 ? x[i - side] : 0) + (row + 1 < side ? x[i + side] : 0);
            rr += r * r;
            bb += problem->b[i] * problem->b[i];
        }
    }
    return sqrt(rr / bb);
}

static bool report(const char *name, const struct problem *problem,
                   const struct solution *solution) {
    /* Rounding lets the true residual drift from the one that the solver updates. */
    double residual = true_residual(problem, solution->x);
    bool right = residual <= 10 * TOLERANCE;
    printf("%-14s%.1f us an iteration, %d iterations, residual %.1e: %s\n", name,
           1e6 * solution->seconds / solution->iterations, solution->iterations, residual,
           right ? "ok" : "WRONG");
    return right;
}

static bool print_counters(stf_context *ctx) {
    stf_counters counters;
    if (stf_context_counters(ctx, &counters) != STF_OK)
        return false;
    printf("cache         %" PRIu64 " epochs: %" PRIu64 " hits, %" PRIu64 " misses, %" PRIu64
           " patched nodes, %" PRIu64 " evictions, %" PRIu64 " bytes\n",
           counters.epochs, counters.hits, counters.misses, counters.patched_nodes,
           counters.evictions, counters.cache_bytes);
    return true;
}

/* Each solver runs twice, and the first run warms it up. */
static bool compare(stf_context *ctx, const struct problem *problem, struct solution *solution) {
    printf("problem       2-D Poisson on a %zu x %zu grid, by conjugate gradient\n", problem->side,
           problem->side);
    printf("back end      %s\n", stf_context_description(ctx));

    for (int run = 0; run < 2; run++)
        if (!solve_with_stf(ctx, problem, solution))
            return false;
    if (!print_counters(ctx) || !report("stf", problem, solution))
        return false;

    if (stf_context_backend(ctx) == STF_HOST_BACKEND) {
        puts("plain stream  not timed: the kernels' host versions ran, on the CPU");
        return true;
    }
    for (int run = 0; run < 2; run++)
        if (!solve_on_plain_stream(problem, solution))
            return false;
    return report("plain stream", problem, solution);
}

static bool solve(size_t side, double *b, double *x) {
    double h = 1 / ((double)side + 1);
    for (size_t i = 0; i < side * side; i++)
        b[i] = h * h;
    double target_norm = TOLERANCE * h * h * (double)side;
    struct problem problem = {.side = side,
                              .b = b,
                              .target = target_norm * target_norm,
                              .max_iterations = CHECK_EVERY * (1 + (int)side / 5)};
    struct solution solution = {.x = x};

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return false;
    bool ok = compare(ctx, &problem, &solution);
    return stf_context_destroy(ctx) == STF_OK && ok;
}

int main(int argc, char **argv) {
    char *rest = "";
    size_t side = argc > 1 ? strtoul(argv[1], &rest, 10) : 256;
    if (argc > 2 || *rest != '\0' || side < 1 || side > MAX_SIDE) {
        fprintf(stderr, "usage: %s [grid points a side, 1 to %d]\n", argv[0], MAX_SIDE);
        return 2;
    }

    double *b = calloc(side * side, sizeof *b);
    double *x = calloc(side * side, sizeof *x);
    if (!b || !x)
        perror("poisson");
    bool ok = b && x && solve(side, b, x);
    free(b);
    free(x);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
