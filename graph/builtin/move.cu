/* Compiled to a fat binary that the library embeds, so that libstf needs no C++ runtime. */
#include "move.h"

/* CUDA 12 also compiles for GPUs that lack this, and there each thread copies the parameter. */
#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

extern "C" __global__ void stf_move(const IN_PLACE stfi_move move) {
    stfi_move_thread(&move, (uint64_t)blockIdx.x * blockDim.x + threadIdx.x,
                     (uint64_t)gridDim.x * blockDim.x);
}
