/* Loops on the host against plain OpenMP loops, with their indices in both orders.
 *
 *     host-orders [SIDE]
 *
 * The two take turns, and the best time of each counts. Their results must be equal. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <stf/stf.h>
#include <string.h>

enum { ROUNDS = 40, POINTS_PER_ROUND = 1 << 24, LARGEST_SIDE = 1 << 15 };

#define STENCIL_PARAMS (STF_VALUE(int64_t, n), STF_IN(double, u), STF_EACH_OUT(double, next))
#define RAW_PARAMS (STF_VALUE(int64_t, n), STF_IN(double, u), STF_OUT(double, next))
#define EACH_PARAMS (STF_VALUE(int64_t, n), STF_EACH_IN(double, u), STF_EACH_OUT(double, next))

#define RAW_STENCIL                                                                                \
    next[j * n + i] =                                                                              \
        (u[j * n + i - 1] + u[j * n + i + 1] + u[(j - 1) * n + i] + u[(j + 1) * n + i]) / 4

STF_LOOP(stencil_ij, (i, j), STENCIL_PARAMS, {
    (void)n;
    *next =
        (STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) + STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1)) / 4;
});
STF_LOOP(stencil_ji, (j, i), STENCIL_PARAMS, {
    (void)n;
    *next =
        (STF_AT(u, j, i - 1) + STF_AT(u, j, i + 1) + STF_AT(u, j - 1, i) + STF_AT(u, j + 1, i)) / 4;
});
STF_LOOP(raw_ij, (i, j), RAW_PARAMS, { RAW_STENCIL; });
STF_LOOP(raw_ji, (j, i), RAW_PARAMS, { RAW_STENCIL; });
STF_LOOP(scale, (a, b), EACH_PARAMS, { *next = 2 * u + (double)n; });

static void plain_stencil(int64_t n, const double *u, double *next) {
#pragma omp parallel for
    for (int64_t j = 1; j < n - 1; j++)
        for (int64_t i = 1; i < n - 1; i++)
            RAW_STENCIL;
}

static void plain_scale(int64_t n, const double *u, double *next) {
#pragma omp parallel for
    for (int64_t j = 1; j < n - 1; j++)
        for (int64_t i = 1; i < n - 1; i++)
            next[j * n + i] = 2 * u[j * n + i] + (double)n;
}

static const struct workload {
    const char *name;
    const stf_loop *loop;
    void (*plain)(int64_t n, const double *u, double *next);
    unsigned slow_dimension;
} workloads[] = {
    {"stencil, STF_AT, (i, j)", &stencil_ij, plain_stencil, 1},
    {"stencil, STF_AT, (j, i)", &stencil_ji, plain_stencil, 0},
    {"stencil, raw, (i, j)", &raw_ij, plain_stencil, 1},
    {"stencil, raw, (j, i)", &raw_ji, plain_stencil, 0},
    {"per-element, (i, j)", &scale, plain_scale, 1},
    {"per-element, (j, i)", &scale, plain_scale, 0},
};

struct grids {
    int64_t side;
    double *u;
    double *next;
    double *expected;
};

static bool compare(stf_context *ctx, const struct workload *workload, struct grids grids) {
    const size_t side = (size_t)grids.side;
    const size_t bytes = side * side * sizeof(double);
    stf_shape shape = stf_shape_2d(side, side, sizeof(double));
    shape.stride[workload->slow_dimension] = side;
    shape.stride[1 - workload->slow_dimension] = 1;
    memset(grids.next, 0, bytes);
    memset(grids.expected, 0, bytes);
    workload->plain(grids.side, grids.u, grids.expected);
    const stf_data u = stf_data_wrap_shape(ctx, grids.u, shape);
    const stf_data next = stf_data_wrap_shape(ctx, grids.next, shape);
    const stf_arg args[] = {stf_value(int64_t, grids.side), stf_in(u), stf_out(next)};
    const stf_loop_params params = {.loop = workload->loop,
                                    .box = stf_interior(stf_box_of(ctx, u), 1),
                                    .site = STF_HERE("sweep")};

    const size_t sweeps = 1 + POINTS_PER_ROUND / (side * side);
    double best = HUGE_VAL;
    double plain_best = HUGE_VAL;
    bool ok = true;
    for (int round = 0; round < ROUNDS && ok; round++) {
        const double start = omp_get_wtime();
        for (size_t sweep = 0; sweep < sweeps && ok; sweep++)
            ok = stf_record_loop(ctx, &params, args, 3) == STF_OK && stf_wait(ctx) == STF_OK;
        const double middle = omp_get_wtime();
        ok = ok && (round != 0 || memcmp(grids.next, grids.expected, bytes) == 0);
        const double restart = omp_get_wtime();
        for (size_t sweep = 0; sweep < sweeps; sweep++)
            workload->plain(grids.side, grids.u, grids.next);
        plain_best = fmin(plain_best, (omp_get_wtime() - restart) / (double)sweeps);
        best = fmin(best, (middle - start) / (double)sweeps);
    }
    if (!ok || stf_data_destroy(ctx, u) != STF_OK || stf_data_destroy(ctx, next) != STF_OK)
        return false;
    printf("%-24s stf %9.1f us   OpenMP %9.1f us   ratio %.2f\n", workload->name, best * 1e6,
           plain_best * 1e6, best / plain_best);
    return true;
}

static bool compare_all(struct grids grids) {
    stf_context *ctx = NULL;
    for (int64_t n = 0; n < grids.side * grids.side; n++)
        grids.u[n] = (double)(n % 1009);
    bool ok =
        stf_context_create(&ctx, &(stf_context_params){.backend = STF_HOST_BACKEND}) == STF_OK;
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads && ok; i++)
        ok = compare(ctx, &workloads[i], grids);
    if (!ok)
        (void)fprintf(stderr, "a loop failed, or gave other results. %s\n", stf_error_message(ctx));
    return stf_context_destroy(ctx) == STF_OK && ok;
}

int main(int argc, char **argv) {
    char *end = "";
    const int64_t side = argc > 1 ? strtol(argv[1], &end, 10) : 2048;
    if (argc > 2 || *end != '\0' || side < 3 || side > LARGEST_SIDE) {
        (void)fprintf(stderr, "usage: host-orders [SIDE], with a side from 3 to %d\n",
                      LARGEST_SIDE);
        return EXIT_FAILURE;
    }
    const size_t count = (size_t)(side * side);
    double *memory = malloc(3 * count * sizeof *memory);
    if (!memory) {
        (void)fprintf(stderr, "out of memory\n");
        return EXIT_FAILURE;
    }
    const bool ok = compare_all((struct grids){side, memory, memory + count, memory + 2 * count});
    free(memory);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
