#include "by_hand.hpp"

#include <algorithm>

namespace bench::cg {
namespace {

constexpr size_t scalar_count = 3;

unsigned count_blocks(const Vectors &vectors, Shape shape, Step *kernel) {
    int multiprocessors = 0, fitting = 0;
    CHECK_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &fitting, reinterpret_cast<void *>(kernel), static_cast<int>(shape.threads), 0));
    const size_t held = multiprocessors * std::min<size_t>(fitting, shape.blocks_a_multiprocessor);
    return std::min(held, (length(vectors) / 2 + shape.threads - 1) / shape.threads);
}

} // namespace

ByHand::ByHand(const Vectors &vectors, Shape shape, Step *largest)
    : threads(shape.threads), blocks(count_blocks(vectors, shape, largest)),
      ap(length(vectors) / 2), sums(scalar_count + 2 * blocks), arrivals(1) {
    state.side = vectors.side;
    state.x = reinterpret_cast<double2 *>(vectors.x);
    state.r = reinterpret_cast<double2 *>(vectors.r);
    state.p = reinterpret_cast<double2 *>(vectors.p);
    state.ap = ap.get();
    state.rr = sums.get();
    state.pap = state.rr + 2;
    state.rr_parts = sums.get() + scalar_count;
    state.pap_parts = state.rr_parts + blocks;
    state.arrivals = arrivals.get();
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK_CUDA(cudaMemsetAsync(state.arrivals, 0, sizeof(unsigned), stream));
}

ByHand::~ByHand() {
    CHECK_CUDA(cudaStreamDestroy(stream));
}

void ByHand::wait() {
    CHECK_CUDA(cudaStreamSynchronize(stream));
}

} // namespace bench::cg
