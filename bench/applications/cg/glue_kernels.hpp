// The steps of conjugate gradient that cuBLAS lacks. All but the first are for one thread.
#ifndef BENCH_CG_GLUE_KERNELS_HPP
#define BENCH_CG_GLUE_KERNELS_HPP

#include <cuda_runtime_api.h>

namespace bench::cg::glue {

constexpr unsigned block_threads = 256;

// One thread a point.
__global__ void multiply(unsigned side, const double *p, double *ap);

// In device pointer mode, cuBLAS takes even the factor 1 from the device.
__global__ void begin(unsigned iterations, double *one, unsigned *go_on);

__global__ void find_alpha(const double *rr, const double *pap, double *alpha, double *minus_alpha);

// These also keep r . r for the next iteration, and go on if it is above 0. The first sets a
// datum for stf. The second sets a while node's condition, and counts down in place of stf's limit.
__global__ void find_beta(const double *next_rr, double *rr, double *beta, unsigned *go_on);
__global__ void find_beta_and_count(const double *next_rr, double *rr, double *beta,
                                    unsigned *remaining, cudaGraphConditionalHandle condition);

} // namespace bench::cg::glue

#endif
