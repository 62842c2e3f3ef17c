#include "kernels.hpp"

#include <cub/block/block_reduce.cuh>

namespace bench::spilling {
namespace {

__global__ void update(Word *x, unsigned count, const Word *before, Word *sum) {
    using Reduce = cub::BlockReduce<Word, sweep_threads>;
    __shared__ Reduce::TempStorage storage;
    Word own = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        own += x[i] = 3 * x[i] + (*before >> 32);
    const Word total = Reduce(storage).Sum(own);
    if (threadIdx.x == 0)
        atomicAdd(sum, total);
}

} // namespace

void (*const update_tile)(Word *, unsigned, const Word *, Word *) = update;

} // namespace bench::spilling
