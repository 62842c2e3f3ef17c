// Each kernel, the host version that runs in its place where there is no GPU, and their export.
#include "kernels.h"

static __device__ size_t thread_index() {
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

// An exact solution between two checks of the residual leaves 0 / 0.
static __host__ __device__ double ratio(double numerator, double denominator) {
    return denominator != 0 ? numerator / denominator : 0;
}

static __host__ __device__ double laplacian_at(size_t side, const double *p, size_t row,
                                               size_t column) {
    size_t i = row * side + column;
    return 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column + 1 < side ? p[i + 1] : 0) -
           (row > 0 ? p[i - side] : 0) - (row + 1 < side ? p[i + side] : 0);
}

__global__ void laplacian(size_t side, const double *p, double *q) {
    size_t i = thread_index();
    if (i < side * side)
        q[i] = laplacian_at(side, p, i / side, i % side);
}

static int laplacian_on_host(const stf_host_call *call) {
    size_t side = stf_host_value(call, 0, size_t);
    const double *p = stf_host_pointer(call, 1, const double);
    double *q = stf_host_pointer(call, 2, double);
    for (size_t row = 0; row < side; row++)
        for (size_t column = 0; column < side; column++)
            q[row * side + column] = laplacian_at(side, p, row, column);
    return 0;
}

STF_EXPORT_KERNEL(laplacian_task, laplacian, laplacian_on_host);

__global__ void advance(size_t n, const double *rr, const double *pq, const double *p,
                        const double *q, double *x, double *r) {
    size_t i = thread_index();
    if (i < n) {
        double alpha = ratio(*rr, *pq);
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
}

static int advance_on_host(const stf_host_call *call) {
    size_t n = stf_host_value(call, 0, size_t);
    double alpha = ratio(stf_host_value(call, 1, double), stf_host_value(call, 2, double));
    const double *p = stf_host_pointer(call, 3, const double);
    const double *q = stf_host_pointer(call, 4, const double);
    double *x = stf_host_pointer(call, 5, double);
    double *r = stf_host_pointer(call, 6, double);
    for (size_t i = 0; i < n; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
    return 0;
}

STF_EXPORT_KERNEL(advance_task, advance, advance_on_host);

__global__ void redirect(size_t n, const double *rr_next, const double *rr, const double *r,
                         double *p) {
    size_t i = thread_index();
    if (i < n)
        p[i] = r[i] + ratio(*rr_next, *rr) * p[i];
}

static int redirect_on_host(const stf_host_call *call) {
    size_t n = stf_host_value(call, 0, size_t);
    double beta = ratio(stf_host_value(call, 1, double), stf_host_value(call, 2, double));
    const double *r = stf_host_pointer(call, 3, const double);
    double *p = stf_host_pointer(call, 4, double);
    for (size_t i = 0; i < n; i++)
        p[i] = r[i] + beta * p[i];
    return 0;
}

STF_EXPORT_KERNEL(redirect_task, redirect, redirect_on_host);

static __device__ void sum_over_block(double term, double *sum) {
    __shared__ double terms[THREADS];
    terms[threadIdx.x] = term;
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            terms[threadIdx.x] += terms[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        *sum = terms[0];
}

__global__ void dot_partials(size_t n, const double *u, const double *v, double *partials) {
    double sum = 0;
    for (size_t i = thread_index(); i < n; i += PARTIALS * THREADS)
        sum += u[i] * v[i];
    sum_over_block(sum, &partials[blockIdx.x]);
}

static int dot_partials_on_host(const stf_host_call *call) {
    size_t n = stf_host_value(call, 0, size_t);
    const double *u = stf_host_pointer(call, 1, const double);
    const double *v = stf_host_pointer(call, 2, const double);
    double *partials = stf_host_pointer(call, 3, double);
    for (size_t part = 0; part < PARTIALS; part++) {
        double sum = 0;
        for (size_t i = n * part / PARTIALS; i < n * (part + 1) / PARTIALS; i++)
            sum += u[i] * v[i];
        partials[part] = sum;
    }
    return 0;
}

STF_EXPORT_KERNEL(dot_partials_task, dot_partials, dot_partials_on_host);

__global__ void dot_total(const double *partials, double *total) {
    sum_over_block(partials[threadIdx.x], total);
}

static int dot_total_on_host(const stf_host_call *call) {
    const double *partials = stf_host_pointer(call, 0, const double);
    double sum = 0;
    for (size_t part = 0; part < PARTIALS; part++)
        sum += partials[part];
    *stf_host_pointer(call, 1, double) = sum;
    return 0;
}

STF_EXPORT_KERNEL(dot_total_task, dot_total, dot_total_on_host);
