#include "glue_kernels.hpp"

#include <cuda_device_runtime_api.h>

namespace bench::cg::glue {

static __device__ bool turn(double next_rr, double *rr, double *beta) {
    *beta = next_rr / *rr;
    *rr = next_rr;
    return next_rr > 0;
}

__global__ void multiply(unsigned side, const double *p, double *ap) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, row = i / side, column = i % side;
    if (row >= side)
        return;
    ap[i] = 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column + 1 < side ? p[i + 1] : 0) -
            (row > 0 ? p[i - side] : 0) - (row + 1 < side ? p[i + side] : 0);
}

__global__ void begin(unsigned iterations, double *one, unsigned *go_on) {
    *one = 1;
    *go_on = iterations;
}

__global__ void find_alpha(const double *rr, const double *pap, double *alpha,
                           double *minus_alpha) {
    const double quotient = *rr / *pap;
    *alpha = quotient;
    *minus_alpha = -quotient;
}

__global__ void find_beta(const double *next_rr, double *rr, double *beta, unsigned *go_on) {
    *go_on = turn(*next_rr, rr, beta) ? 1 : 0;
}

__global__ void find_beta_and_count(const double *next_rr, double *rr, double *beta,
                                    unsigned *remaining, cudaGraphConditionalHandle condition) {
    const unsigned left = --*remaining;
    cudaGraphSetConditional(condition, turn(*next_rr, rr, beta) && left != 0 ? 1 : 0);
}

} // namespace bench::cg::glue
