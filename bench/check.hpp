// Failures end the process: the supervisor (supervise.hpp) carries on without the system at fault.
#ifndef BENCH_CHECK_HPP
#define BENCH_CHECK_HPP

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

namespace bench {

[[noreturn]] inline void fail(const char *what, const char *why) {
    std::fprintf(stderr, "stf-bench: %s: %s\n", what, why);
    std::_Exit(EXIT_FAILURE);
}

inline void check_cuda(cudaError_t error, const char *call) {
    if (error != cudaSuccess)
        fail(call, cudaGetErrorString(error));
}

} // namespace bench

#define CHECK_CUDA(call) bench::check_cuda((call), #call)

#endif
