/* Compiled to a fat binary that the library embeds, so that libstf needs no C++ runtime. */
#include "move.h"

extern "C" __global__ void stf_move(const __grid_constant__ stfi_move move) {
    stfi_move_thread(&move, (uint64_t)blockIdx.x * blockDim.x + threadIdx.x,
                     (uint64_t)gridDim.x * blockDim.x);
}
