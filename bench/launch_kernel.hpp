// What <<<...>>> does, for files that the host's compiler reads.
#ifndef BENCH_LAUNCH_KERNEL_HPP
#define BENCH_LAUNCH_KERNEL_HPP

#include "check.hpp"

#include <type_traits>

namespace bench {

// Only the kernel decides the types, so each argument is converted to its parameter's.
template <class Param> using ArgumentFor = std::common_type_t<Param>;

template <class... Params>
void launch_kernel(void (*kernel)(Params...), dim3 grid, dim3 block, cudaStream_t stream,
                   ArgumentFor<Params>... arguments) {
    void *pointers[] = {&arguments...};
    CHECK_CUDA(
        cudaLaunchKernel(reinterpret_cast<void *>(kernel), grid, block, pointers, 0, stream));
}

} // namespace bench

#endif
