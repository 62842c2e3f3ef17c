// The arithmetic of the chain, for the hand-written kernels and for the host.
#ifndef BENCH_ELEMENTWISE_STEPS_HPP
#define BENCH_ELEMENTWISE_STEPS_HPP

#include <cuda_runtime_api.h>

#include <cmath>

namespace bench::elementwise {

constexpr unsigned step_count = 8;

// Applies the steps from `first` up to, and not including, `end`.
template <unsigned first, unsigned end> __host__ __device__ float apply_steps(float x) {
    if constexpr (first == 0)
        x = 1.5F * x + 0.25F;
    else if constexpr (first == 1)
        x = x * x;
    else if constexpr (first == 2)
        x = x - 0.5F;
    else if constexpr (first == 3)
        x = fabsf(x);
    else if constexpr (first == 4)
        x = 0.75F * x;
    else if constexpr (first == 5)
        x = fminf(x, 1.5F);
    else if constexpr (first == 6)
        x = 2 - x;
    else
        x = x * (x + 1);

    if constexpr (first + 1 < end)
        x = apply_steps<first + 1, end>(x);
    return x;
}

} // namespace bench::elementwise

#endif
