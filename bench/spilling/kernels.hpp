// The hand-written kernel of `sweep`.
#ifndef BENCH_SPILLING_KERNELS_HPP
#define BENCH_SPILLING_KERNELS_HPP

namespace bench::spilling {

using Word = unsigned long long;

constexpr unsigned sweep_threads = 256;

// x = 3 x + (*before >> 32), and *sum += the sum of the new x. Any grid covers the words.
extern void (*const update_tile)(Word *x, unsigned count, const Word *before, Word *sum);

} // namespace bench::spilling

#endif
