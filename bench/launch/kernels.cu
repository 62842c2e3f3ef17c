#include "kernels.hpp"

namespace bench::launch {

static __device__ std::uint64_t now_ns() {
    std::uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void update(Word value, Word *x) {
    x[threadIdx.x] = mix(value, x[threadIdx.x]);
}

__global__ void update_slowly(Word value, Word *x) {
    const std::uint64_t start = now_ns();
    while (now_ns() - start < 200'000) {
    }
    x[threadIdx.x] = mix(value, x[threadIdx.x]);
}

__global__ void mix1(Word value, Word *output, const Word *a) {
    output[threadIdx.x] = mix(value, a[threadIdx.x]);
}

__global__ void mix2(Word value, Word *output, const Word *a, const Word *b) {
    output[threadIdx.x] = mix(value, a[threadIdx.x], b[threadIdx.x]);
}

__global__ void mix3(Word value, Word *output, const Word *a, const Word *b, const Word *c) {
    output[threadIdx.x] = mix(value, a[threadIdx.x], b[threadIdx.x], c[threadIdx.x]);
}

__global__ void mix_page(Word value, Word *output, const Word *a) {
    for (unsigned i = threadIdx.x; i < page_words; i += block_threads)
        output[i] = mix(value, a[i]);
}

} // namespace bench::launch
