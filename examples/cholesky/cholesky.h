#ifndef CHOLESKY_H
#define CHOLESKY_H

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <stf/stf.h>

/* One handle of each is enough, however many tasks run side by side. */
struct libraries {
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
};

/* Overwrites the lower triangle of the n x n column-major matrix A with L, where A = L L', in
 * tiles of tile x tile. `a` may be host or device memory. Returns as LAPACK's dpotrf does: 0, or
 * the order of the first leading minor that is not positive definite, or -1 after an error. */
int cholesky(stf_context *ctx, struct libraries libraries, int n, double *a, int lda, int tile);

#endif
