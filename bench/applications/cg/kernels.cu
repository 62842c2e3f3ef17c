#include "kernels.hpp"

#include <cooperative_groups.h>

namespace bench::cg {
namespace {

constexpr unsigned warp_threads = 32;

template <class Body> __device__ void for_pairs(const State &s, Body body) {
    const unsigned pairs = s.side * s.side / 2;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs; i += gridDim.x * blockDim.x)
        body(i);
}

__device__ double dot(double2 u, double2 v) {
    return u.x * v.x + u.y * v.y;
}

__device__ double2 axpy(double a, double2 x, double2 y) {
    return {a * x.x + y.x, a * x.y + y.y};
}

__device__ double2 laplacian(const State &s, unsigned i) {
    const unsigned width = s.side / 2, row = i / width, column = i % width;
    const double2 centre = s.p[i];
    const double2 up = row > 0 ? s.p[i - width] : double2{0, 0};
    const double2 down = row + 1 < s.side ? s.p[i + width] : double2{0, 0};
    const double left = column > 0 ? s.p[i - 1].y : 0;
    const double right = column + 1 < width ? s.p[i + 1].x : 0;
    return {4 * centre.x - left - centre.y - up.x - down.x,
            4 * centre.y - centre.x - right - up.y - down.y};
}

__device__ double warp_sum(double term) {
    for (int distance = warp_threads / 2; distance > 0; distance /= 2)
        term += __shfl_xor_sync(~0U, term, distance);
    return term;
}

// Every thread gets the sum.
__device__ double block_sum(double term) {
    __shared__ double sums[warp_threads];
    const unsigned lane = threadIdx.x % warp_threads;
    term = warp_sum(term);
    if (lane == 0)
        sums[threadIdx.x / warp_threads] = term;
    __syncthreads();
    term = warp_sum(lane < blockDim.x / warp_threads ? sums[lane] : 0);
    __syncthreads();
    return term;
}

__device__ void store_part(double *parts, double term) {
    term = block_sum(term);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = term;
}

__device__ double sum_parts(const volatile double *parts) {
    double term = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
        term += parts[block];
    return block_sum(term);
}

__device__ void reduce(const State &s, double *parts, double term, double *result) {
    store_part(parts, term);
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(s.arrivals, gridDim.x - 1) == gridDim.x - 1;
    }
    if (__syncthreads_or(last) == 0)
        return;
    const double sum = sum_parts(parts);
    if (threadIdx.x == 0)
        *result = sum;
}

__device__ double square_r(const State &s) {
    double term = 0;
    for_pairs(s, [&](unsigned i) { term += dot(s.r[i], s.r[i]); });
    return term;
}

__device__ void multiply_phase(const State &s) {
    double term = 0;
    for_pairs(s, [&](unsigned i) {
        const double2 ap = laplacian(s, i);
        term += dot(s.p[i], ap);
        s.ap[i] = ap;
    });
    store_part(s.pap_parts, term);
}

__device__ void step_phase(const State &s, double alpha) {
    double term = 0;
    for_pairs(s, [&](unsigned i) {
        const double2 x = axpy(alpha, s.p[i], s.x[i]), r = axpy(-alpha, s.ap[i], s.r[i]);
        s.x[i] = x;
        s.r[i] = r;
        term += dot(r, r);
    });
    store_part(s.rr_parts, term);
}

__device__ void turn_phase(const State &s, double beta) {
    for_pairs(s, [&](unsigned i) { s.p[i] = axpy(beta, s.p[i], s.r[i]); });
}

__global__ void multiply_kernel(State s, unsigned) {
    for_pairs(s, [&](unsigned i) { s.ap[i] = laplacian(s, i); });
}

__global__ void dot_p_ap_kernel(State s, unsigned) {
    double term = 0;
    for_pairs(s, [&](unsigned i) { term += dot(s.p[i], s.ap[i]); });
    reduce(s, s.pap_parts, term, s.pap);
}

__global__ void update_x_kernel(State s, unsigned current) {
    const double alpha = s.rr[current] / *s.pap;
    for_pairs(s, [&](unsigned i) { s.x[i] = axpy(alpha, s.p[i], s.x[i]); });
}

__global__ void update_r_kernel(State s, unsigned current) {
    const double alpha = s.rr[current] / *s.pap;
    for_pairs(s, [&](unsigned i) { s.r[i] = axpy(-alpha, s.ap[i], s.r[i]); });
}

__global__ void dot_r_r_kernel(State s, unsigned current) {
    reduce(s, s.rr_parts, square_r(s), &s.rr[1 - current]);
}

__global__ void update_p_kernel(State s, unsigned current) {
    turn_phase(s, s.rr[1 - current] / s.rr[current]);
}

__global__ void keep_rr_kernel(State s, unsigned current) {
    s.rr[current] = s.rr[1 - current];
}

__global__ void multiply_and_dot_kernel(State s, unsigned) {
    multiply_phase(s);
}

__global__ void update_x_r_and_dot_kernel(State s, unsigned current) {
    const double rr = s.rr[current];
    step_phase(s, rr / sum_parts(s.pap_parts));
}

__global__ void update_p_and_keep_rr_kernel(State s, unsigned current) {
    const double rr = s.rr[current], next_rr = sum_parts(s.rr_parts);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        s.rr[1 - current] = next_rr;
    turn_phase(s, next_rr / rr);
}

__global__ __launch_bounds__(1024) void resident_kernel(State s, unsigned iterations) {
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    store_part(s.rr_parts, square_r(s));
    grid.sync();
    double rr = sum_parts(s.rr_parts);
    for (unsigned iteration = 0; iteration < iterations; iteration++) {
        multiply_phase(s);
        grid.sync();
        step_phase(s, rr / sum_parts(s.pap_parts));
        grid.sync();
        const double next_rr = sum_parts(s.rr_parts);
        turn_phase(s, next_rr / rr);
        rr = next_rr;
        grid.sync();
    }
}

} // namespace

Step *const multiply = multiply_kernel;
Step *const dot_p_ap = dot_p_ap_kernel;
Step *const update_x = update_x_kernel;
Step *const update_r = update_r_kernel;
Step *const dot_r_r = dot_r_r_kernel;
Step *const update_p = update_p_kernel;
Step *const keep_rr = keep_rr_kernel;
Step *const multiply_and_dot = multiply_and_dot_kernel;
Step *const update_x_r_and_dot = update_x_r_and_dot_kernel;
Step *const update_p_and_keep_rr = update_p_and_keep_rr_kernel;
void (*const resident)(State, unsigned) = resident_kernel;

} // namespace bench::cg
