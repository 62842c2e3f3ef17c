/* Factors a symmetric positive definite matrix by tiles, and checks the factor. The part to copy is
 * cholesky.c. */
#include "cholesky.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 2000, LDA = 2048, TILE = 256 };

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    (void)status;
    fprintf(stderr, "stf: %s\n", message);
}

static double element(int i, int j) {
    return 1 / (1.0 + abs(i - j));
}

/* |L L' x - A x| / |A x|, for one x. */
static double residual(const double *l) {
    double x[N], y[N] = {0};
    for (int i = 0; i < N; i++)
        x[i] = 2 + sin(i);
    for (int j = 0; j < N; j++)
        for (int i = j; i < N; i++)
            y[j] += l[i + j * LDA] * x[i];

    double error = 0, size = 0;
    for (int i = 0; i < N; i++) {
        double ax = 0, ly = 0;
        for (int j = 0; j < N; j++)
            ax += element(i, j) * x[j];
        for (int j = 0; j <= i; j++)
            ly += l[i + j * LDA] * y[j];
        error += (ly - ax) * (ly - ax);
        size += ax * ax;
    }
    return sqrt(error / size);
}

static bool factor_and_check(struct libraries libraries, double *a) {
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            a[i + j * LDA] = element(i, j);

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return false;
    printf("%d x %d in tiles of %d, %s\n", N, N, TILE, stf_context_description(ctx));
    int info = cholesky(ctx, libraries, N, a, LDA, TILE);
    if (stf_context_destroy(ctx) != STF_OK)
        return false;

    double error = residual(a);
    bool right = info == 0 && error < 1e-12;
    printf("info %d, residual %.1e: %s\n", info, error, right ? "ok" : "WRONG");
    return right;
}

int main(void) {
    struct libraries libraries = {NULL, NULL};
    double *a = calloc((size_t)LDA * N, sizeof *a);
    bool ok = a && cublasCreate(&libraries.blas) == CUBLAS_STATUS_SUCCESS &&
              cusolverDnCreate(&libraries.solver) == CUSOLVER_STATUS_SUCCESS;
    if (!ok)
        fputs(a ? "cuBLAS or cuSOLVER did not start; they need a GPU\n" : "out of memory\n",
              stderr);
    ok = ok && factor_and_check(libraries, a);

    if (libraries.solver && cusolverDnDestroy(libraries.solver) != CUSOLVER_STATUS_SUCCESS)
        ok = false;
    if (libraries.blas && cublasDestroy(libraries.blas) != CUBLAS_STATUS_SUCCESS)
        ok = false;
    free(a);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
