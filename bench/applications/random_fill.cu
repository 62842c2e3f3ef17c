#include "random_fill.hpp"

#include "../check.hpp"

#include <cstdint>

namespace bench::applications {
namespace {

constexpr unsigned block_threads = 256;

__device__ std::uint64_t random_bits(size_t position) {
    std::uint64_t bits = position + 1;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return bits >> 11;
}

__global__ void fill_indices(int *elements, size_t count, size_t spread, size_t limit) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count)
        elements[i] = static_cast<int>((i + random_bits(i) % spread) % limit);
}

template <class T> __global__ void fill(T *elements, size_t count, size_t step, double diagonal) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    elements[i] =
        static_cast<double>(random_bits(i)) * 0x1p-52 - 1 + (i % step == 0 ? diagonal : 0);
}

template <class T> void queue_fill(T *elements, size_t count, size_t step, double diagonal) {
    const auto blocks = static_cast<unsigned>((count + block_threads - 1) / block_threads);
    void *arguments[] = {&elements, &count, &step, &diagonal};
    CHECK_CUDA(cudaLaunchKernel(fill<T>, blocks, block_threads, arguments, 0, cudaStreamLegacy));
}

} // namespace

void random_fill(double *elements, size_t count, size_t step, double diagonal) {
    queue_fill(elements, count, step, diagonal);
}

void random_fill(float *elements, size_t count) {
    queue_fill(elements, count, 1, 0);
}

void random_indices(int *elements, size_t count, size_t spread, size_t limit) {
    const auto blocks = static_cast<unsigned>((count + block_threads - 1) / block_threads);
    void *arguments[] = {&elements, &count, &spread, &limit};
    CHECK_CUDA(
        cudaLaunchKernel(fill_indices, blocks, block_threads, arguments, 0, cudaStreamLegacy));
}

} // namespace bench::applications
