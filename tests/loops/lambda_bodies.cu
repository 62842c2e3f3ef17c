#include "lambda_bodies.h"

#include <stf/lambda.cuh>

#include <cmath>

/* The host's compiler leaves the constant out of its closure, and nvcc does not. */
stf_status lambda_add(stf_context *ctx, stf_box box, int64_t step, stf_data x) {
    const int one = 1;
    const char sign = step < 0 ? -1 : 1;
    const int64_t size = std::abs(step);
    return stf_run_lambda(
        ctx, box,
        [=] __host__ __device__(stf_index at, int64_t * cells) {
            cells[at.i] += int64_t{one} * sign * size;
        },
        stf_inout(x));
}

stf_status lambda_count(stf_context *ctx, stf_box box, stf_data count, stf_data sum) {
    return stf_run_lambda(
        ctx, box,
        [] __host__ __device__(stf_index at, int64_t * points, int64_t * total) {
            *points += 1;
            *total += at.i + 10 * at.j * at.j + 100 * at.k * at.i + 1000 * at.l;
        },
        stf_sum(int64_t, count), stf_sum(int64_t, sum));
}

stf_status lambda_double_and_sum(stf_context *ctx, int64_t n, stf_data x, stf_data sum) {
    return stf_run_lambda(
        ctx, stf_range(n),
        [=] __host__ __device__(stf_index at, double *total, double *values) {
            values[at.i] *= 2;
            *total += values[at.i];
        },
        stf_sum(double, sum), stf_inout(x));
}

stf_status lambda_every_operation(stf_context *ctx, int64_t n, stf_data x,
                                  const stf_data results[LAMBDA_OPERATIONS]) {
    return stf_run_lambda(
        ctx, stf_range(n),
        [] __host__ __device__(stf_index at, double *product, double *least, const double *values,
                               double *most, int8_t *small, bool *all, bool *any, uint16_t *common,
                               uint16_t *seen) {
            const double value = values[at.i];
            const int whole = value == value ? static_cast<int>(value) : 0;
            *product *= value;
            *least = value < *least || value != value ? value : *least;
            *most = value > *most || value != value ? value : *most;
            *small = static_cast<int8_t>(whole < *small ? whole : *small);
            *all = *all && value < 0;
            *any = *any || value < 0;
            *common &= static_cast<uint16_t>(whole);
            *seen |= static_cast<uint16_t>(whole);
        },
        stf_product(double, results[0]), stf_min(double, results[1]), stf_in(x),
        stf_max(double, results[2]), stf_min(int8_t, results[3]), stf_all(bool, results[4]),
        stf_any(bool, results[5]), stf_bit_and(uint16_t, results[6]),
        stf_bit_or(uint16_t, results[7]));
}

static __host__ __device__ peak higher(peak a, peak b) {
    return b.value > a.value || (b.value == a.value && b.at < a.at) ? b : a;
}

stf_status lambda_find_peak(stf_context *ctx, int64_t n, stf_data x, stf_data result) {
    return stf_run_lambda(
        ctx, stf_range(n),
        [] __host__ __device__(stf_index at, const double *values, peak *best) {
            *best = higher(*best, {values[at.i], at.i});
        },
        stf_in(x), stf_reduce(peak, result, higher, peak{-INFINITY, -1}));
}

stf_status lambda_grow(stf_context *ctx, int64_t n, stf_data total) {
    return stf_run_lambda(
        ctx, stf_range(n),
        [] __host__ __device__(stf_index, const int64_t *old, int64_t *sum) { *sum += *old; },
        stf_in(total), stf_accumulate(stf_sum(int64_t, total)));
}

stf_status lambda_on_device_only(stf_context *ctx, int64_t n, stf_data count) {
    return stf_run_lambda(
        ctx, stf_range(n), [] __device__(stf_index, int64_t * sum) { *sum += 1; },
        stf_sum(int64_t, count));
}
