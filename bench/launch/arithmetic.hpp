// What every task computes for each word, on the device and on the host.
#ifndef BENCH_LAUNCH_ARITHMETIC_HPP
#define BENCH_LAUNCH_ARITHMETIC_HPP

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace bench::launch {

using Word = std::uint32_t;

constexpr unsigned block_threads = 128;
constexpr unsigned page_words = 4096 / sizeof(Word);

// One-to-one in each operand and not linear, so one stale input or value spoils what follows.
__host__ __device__ inline Word mix(Word value, Word a, Word b = 0, Word c = 0) {
    const Word sum = value + a + 3 * b + 5 * c;
    return (sum ^ (sum >> 15)) * 0x9E3779B1U;
}

// The body of a host task.
inline void mix_page_on_host(Word value, Word *output, const Word *input) {
    for (unsigned i = 0; i < page_words; i++)
        output[i] = mix(value, input[i]);
}

} // namespace bench::launch

#endif
