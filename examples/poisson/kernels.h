/* The solver's kernels. Scalars are passed by address, so that they can stay on the device. */
#ifndef POISSON_KERNELS_H
#define POISSON_KERNELS_H

#include <stf/stf.h>

/* Every block has THREADS threads, and a dot product has as many partial sums. */
enum { THREADS = 256, PARTIALS = THREADS };

#ifdef __CUDACC__
/* One thread per element. q = A p */
__global__ void laplacian(size_t side, const double *p, double *q);
/* One thread per element. x += alpha p and r -= alpha q, where alpha = rr / pq */
__global__ void advance(size_t n, const double *rr, const double *pq, const double *p,
                        const double *q, double *x, double *r);
/* One thread per element. p = r + beta p, where beta = rr_next / rr */
__global__ void redirect(size_t n, const double *rr_next, const double *rr, const double *r,
                         double *p);
/* PARTIALS blocks, then one block. The order of additions is fixed, so every run gives the same
 * bits. */
__global__ void dot_partials(size_t n, const double *u, const double *v, double *partials);
__global__ void dot_total(const double *partials, double *total);
#endif

/* The same kernels with their host versions, for C. */
STF_IMPORT_KERNEL(laplacian_task);
STF_IMPORT_KERNEL(advance_task);
STF_IMPORT_KERNEL(redirect_task);
STF_IMPORT_KERNEL(dot_partials_task);
STF_IMPORT_KERNEL(dot_total_task);

#endif
