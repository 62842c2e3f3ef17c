// The kernels that every system launches, each as one block of block_threads.
#ifndef BENCH_LAUNCH_KERNELS_HPP
#define BENCH_LAUNCH_KERNELS_HPP

#include "arithmetic.hpp"

namespace bench::launch {

// One word a thread.
__global__ void update(Word value, Word *x);
__global__ void update_slowly(Word value, Word *x); // takes 200 microseconds
__global__ void mix1(Word value, Word *output, const Word *a);
__global__ void mix2(Word value, Word *output, const Word *a, const Word *b);
__global__ void mix3(Word value, Word *output, const Word *a, const Word *b, const Word *c);

// page_words in all.
__global__ void mix_page(Word value, Word *output, const Word *a);

} // namespace bench::launch

#endif
