/* Launch configurations for kernel tasks: the grid, the block and the launch attributes. */
#ifndef STF_LAUNCH_H
#define STF_LAUNCH_H

#include <stf/api.h>

STF_BEGIN_C_

/* Like CUDA's dim3 but wider, so that a count that is too large is reported and not truncated. */
typedef struct stf_dim3 {
    size_t x, y, z;
} stf_dim3;

/* Start from one of the stf_grid functions, and set other fields as needed. A configuration that
 * the device or the kernel does not allow gives STF_ERROR_LAUNCH_SHAPE. */
typedef struct stf_launch {
    /* A 0 in `block` is an error. A 0 in `grid` is allowed, and the kernel then does not run. The
     * task still orders other tasks, and its outputs keep their contents and count as written. */
    stf_dim3 grid;
    stf_dim3 block;
    size_t shared_bytes; /* dynamic shared memory; stf opts the kernel in if it is over 48 KB */

    /* CUDA cannot update the following in an instantiated graph, so changing one is a cache
     * miss. */
    stf_dim3 cluster; /* blocks per cluster; all 0 for none, or for the kernel's compiled size */
    int priority;     /* as for streams: lower runs first; default 0; clamped to the valid range */
    bool cooperative;

    /* Allows programmatic dependent launch: the kernel may be launched before its predecessor has
     * ended (see STF_PASS_OVERLAP). By setting this, you promise that every thread calls
     * cudaGridDependencySynchronize() before it touches any data, in code for compute capability
     * 9.0 and later. It is ignored for a kernel that was compiled for an older one. */
    bool awaits;

    uint64_t reserved[2];
} stf_launch;

static inline stf_dim3 stf_xyz(size_t x, size_t y, size_t z) {
    stf_dim3 dim = {x, y, z};
    return dim;
}

/* These stand for <<<blocks, threads>>>. */
static inline stf_launch stf_grid_3d(stf_dim3 blocks, stf_dim3 threads) {
    stf_launch launch = {blocks, threads, 0, {0, 0, 0}, 0, false, false, {0, 0}};
    return launch;
}

static inline stf_launch stf_grid(size_t blocks, size_t threads) {
    return stf_grid_3d(stf_xyz(blocks, 1, 1), stf_xyz(threads, 1, 1));
}

/* Enough blocks of `threads` threads to have one thread per item. */
static inline stf_launch stf_grid_for(size_t items, size_t threads) {
    return stf_grid(threads != 0 && items != 0 ? (items - 1) / threads + 1 : 0, threads);
}

STF_END_C_

#ifdef __cplusplus
/* An overload for CUDA's dim3, as in stf_grid(dim3(16, 16), dim3(8, 8)). */
template <class Dim3, class = decltype(Dim3::z)>
inline stf_launch stf_grid(Dim3 blocks, Dim3 threads) {
    return stf_grid_3d(stf_xyz(blocks.x, blocks.y, blocks.z),
                       stf_xyz(threads.x, threads.y, threads.z));
}
#endif

#endif
