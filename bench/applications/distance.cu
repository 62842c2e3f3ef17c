#include "distance.hpp"

#include "../check.hpp"

#include <cmath>

namespace bench::applications {
namespace {

constexpr unsigned blocks = 256;
constexpr unsigned block_threads = 512;

// Of the difference, and of what was expected.
__device__ double2 squares;

template <class T> __global__ void add_squares(const T *actual, const T *expected, size_t count) {
    double2 own = {0, 0};
    for (size_t i = blockIdx.x * block_threads + threadIdx.x; i < count;
         i += blocks * block_threads) {
        const double wanted = expected[i];
        own.x += (actual[i] - wanted) * (actual[i] - wanted);
        own.y += wanted * wanted;
    }
    atomicAdd(&squares.x, own.x);
    atomicAdd(&squares.y, own.y);
}

template <class T>
std::string check(const T *actual, const T *expected, size_t count, double tolerance) {
    double2 sums = {0, 0};
    void *arguments[] = {&actual, &expected, &count};
    CHECK_CUDA(cudaMemcpyToSymbol(squares, &sums, sizeof sums));
    CHECK_CUDA(
        cudaLaunchKernel(add_squares<T>, blocks, block_threads, arguments, 0, cudaStreamLegacy));
    CHECK_CUDA(cudaMemcpyFromSymbol(&sums, squares, sizeof sums));

    return check_distance(std::sqrt(sums.x / sums.y), tolerance);
}

} // namespace

std::string check_distance(double distance, double tolerance) {
    if (distance <= tolerance)
        return "";
    char complaint[64];
    std::snprintf(complaint, sizeof complaint, "wrong result: off by %.1e", distance);
    return complaint;
}

std::string check_distance(const double *actual, const double *expected, size_t count,
                           double tolerance) {
    return check(actual, expected, count, tolerance);
}

std::string check_distance(const float *actual, const float *expected, size_t count,
                           double tolerance) {
    return check(actual, expected, count, tolerance);
}

std::string check_distance(const int *actual, const int *expected, size_t count, double tolerance) {
    return check(actual, expected, count, tolerance);
}

} // namespace bench::applications
