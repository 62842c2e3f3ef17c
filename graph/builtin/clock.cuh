/* The device's clock, for the library's own kernels. */
#ifndef STF_GRAPH_BUILTIN_CLOCK_CUH
#define STF_GRAPH_BUILTIN_CLOCK_CUH

#include <stdint.h>

static __device__ __forceinline__ uint64_t now() {
    uint64_t ns = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
    return ns;
}

#endif
