#include "kernels.hpp"

#include "steps.hpp"

#include <utility>

namespace bench::elementwise {
namespace {

template <unsigned first, unsigned end> __device__ float4 apply_to_each(float4 x) {
    return {apply_steps<first, end>(x.x), apply_steps<first, end>(x.y),
            apply_steps<first, end>(x.z), apply_steps<first, end>(x.w)};
}

template <unsigned loads, unsigned first, unsigned end>
__global__ void map(const float4 *__restrict__ from, float4 *__restrict__ to, unsigned count) {
    const unsigned tile = loads * blockDim.x;
    for (unsigned i = blockIdx.x * tile + threadIdx.x; i < count; i += gridDim.x * tile) {
        float4 held[loads];
#pragma unroll
        for (unsigned n = 0; n < loads; n++) {
            if (i + n * blockDim.x < count)
                held[n] = from[i + n * blockDim.x];
        }
#pragma unroll
        for (unsigned n = 0; n < loads; n++) {
            if (i + n * blockDim.x < count)
                to[i + n * blockDim.x] = apply_to_each<first, end>(held[n]);
        }
    }
}

template <unsigned loads, unsigned... step>
std::vector<Kernel *> chain_with(bool fused, std::integer_sequence<unsigned, step...> /*steps*/) {
    if (fused)
        return {map<loads, 0, step_count>};
    return {map<loads, step, step + 1>...};
}

} // namespace

std::vector<Kernel *> chain_of(Shape shape, bool fused) {
    constexpr std::make_integer_sequence<unsigned, step_count> steps;
    if (shape.loads == 1)
        return chain_with<1>(fused, steps);
    return shape.loads == 2 ? chain_with<2>(fused, steps) : chain_with<4>(fused, steps);
}

} // namespace bench::elementwise
