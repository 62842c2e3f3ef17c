// The hand-written kernels, and the shapes that they are tried in.
#ifndef BENCH_ELEMENTWISE_KERNELS_HPP
#define BENCH_ELEMENTWISE_KERNELS_HPP

#include <cuda_runtime_api.h>

#include <iterator>
#include <vector>

namespace bench::elementwise {

struct Shape {
    unsigned threads;
    unsigned loads;                   // of 16 bytes, that a thread has in flight: 1, 2 or 4
    unsigned blocks_a_multiprocessor; // 0 for enough blocks to cover the data in one pass
};

constexpr Shape shapes[] = {{128, 1, 0}, {256, 1, 0}, {512, 1, 0}, {1024, 1, 0},
                            {128, 2, 0}, {256, 2, 0}, {512, 2, 0}, {128, 4, 0},
                            {256, 4, 0}, {256, 2, 8}, {256, 4, 4}, {1024, 2, 2}};
constexpr unsigned shape_count = std::size(shapes);

using Kernel = void(const float4 *from, float4 *to, unsigned count);

// The chain as one kernel if `fused`, and otherwise as one for each step.
std::vector<Kernel *> chain_of(Shape shape, bool fused);

} // namespace bench::elementwise

#endif
