/* The test kernels and the gate's, for a real GPU. */
#include "kernel_thread.hpp"

extern "C" {
#include "gate.h"
}

#include <vector>

static __device__ uint64_t nanoseconds() {
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

static __device__ thread_info this_thread() {
    uint32_t shared_bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
    dim3 cluster(1, 1, 1);
#if __CUDA_ARCH__ >= 900
    cluster = __clusterDim();
#endif
    size_t threads = size_t(blockDim.x) * blockDim.y * blockDim.z;
    size_t block = (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    size_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return {block * threads + thread, threads * gridDim.x * gridDim.y * gridDim.z,
            report_of<dim3>(gridDim, blockDim, cluster, shared_bytes)};
}

static ANYWHERE void linger([[maybe_unused]] uint32_t microseconds) {
#ifdef __CUDA_ARCH__
    for (uint64_t end = nanoseconds() + 1000ULL * microseconds; nanoseconds() < end;)
        __nanosleep(1000);
#endif
}

static ANYWHERE void touch_shared_memory([[maybe_unused]] uint32_t bytes) {
#ifdef __CUDA_ARCH__
    extern __shared__ volatile unsigned char shared[];
    for (uint32_t i = 0; i < bytes; i++)
        shared[i] = 1;
#endif
}

static ANYWHERE void fault() {
#ifdef __CUDA_ARCH__
    __trap();
#endif
}

static std::vector<const void *> stubs;

template <class Body, class... Params> __global__ void entry(Params... params) {
    Body::run(this_thread(), params...);
}

template <class Body, class... Params>
static const void *stub_of(void (*)(const thread_info &, Params...)) {
    stubs.push_back(reinterpret_cast<const void *>(entry<Body, Params...>));
    return stubs.back();
}

#define EXPORT_BODY(name, slow)                                                                    \
    struct name##_on_device {                                                                      \
        template <class... Args> static __device__ void run(const Args &...args) {                 \
            name##_body(args...);                                                                  \
        }                                                                                          \
    };                                                                                             \
    extern "C" const stf_function name = {stub_of<name##_on_device>(name##_body),                  \
                                          stf_resolve_here_,                                       \
                                          host_version<name##_body>::run,                          \
                                          host_version<name##_body>::signature,                    \
                                          {0, 0}}

#include "kernel_bodies.hpp"

static __global__ void wait_at_gate(volatile gate_flags *flags) {
    uint64_t end = nanoseconds() + GATE_SECONDS * 1000000000ULL;
    while (!flags->opened && nanoseconds() < end)
        __nanosleep(10000);
    if (!flags->opened)
        flags->timed_out = 1;
}

cudaError_t gate_launch(gate_flags *flags, cudaStream_t stream) {
    /* CUDA loads a kernel on its first use, and may wait for the device to do so. */
    for (const void *stub : stubs) {
        cudaFuncAttributes attributes;
        cudaError_t error = cudaFuncGetAttributes(&attributes, stub);
        if (error != cudaSuccess)
            return error;
    }
    void *args[] = {&flags};
    return cudaLaunchKernel(reinterpret_cast<const void *>(wait_at_gate), 1, 1, args, 0, stream);
}
