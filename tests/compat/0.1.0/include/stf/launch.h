/* Launch shapes for kernel tasks. */
#ifndef STF_LAUNCH_H
#define STF_LAUNCH_H

#include <stf/api.h>

STF_BEGIN_C_

/* Wider than CUDA's dim3, so that a count that is too large is an error and is not cut short. */
typedef struct stf_dim3 {
    size_t x, y, z;
} stf_dim3;

/* Start from one of the stf_grid functions, and set other fields as needed. */
typedef struct stf_launch {
    /* With a 0 anywhere in the grid nothing runs: the task still orders its neighbours, and its
     * outputs keep their contents, and count as written. A 0 in the block is an error. */
    stf_dim3 grid;
    stf_dim3 block;
    size_t shared_bytes; /* dynamic shared memory; over 48 KB needs no other step */

    /* CUDA cannot patch these, so changing one is a cache miss. */
    stf_dim3 cluster; /* blocks per cluster; all 0 for none, or for the kernel's own */
    int priority;     /* as for streams: lower runs first, 0 is the default; clamped to the range */
    bool cooperative;

    /* Every thread calls cudaGridDependencySynchronize() before it touches any data, in code for
     * compute capability 9.0 and later. The kernel may then be launched before its predecessor has
     * ended; see STF_PASS_OVERLAP. */
    bool awaits;

    uint64_t reserved[2];
} stf_launch;

static inline stf_dim3 stf_xyz(size_t x, size_t y, size_t z) {
    stf_dim3 dim = {x, y, z};
    return dim;
}

static inline stf_launch stf_grid_3d(stf_dim3 blocks, stf_dim3 threads) {
    stf_launch launch = {blocks, threads, 0, {0, 0, 0}, 0, false, false, {0, 0}};
    return launch;
}

static inline stf_launch stf_grid(size_t blocks, size_t threads) {
    return stf_grid_3d(stf_xyz(blocks, 1, 1), stf_xyz(threads, 1, 1));
}

/* Enough blocks for one thread per item. */
static inline stf_launch stf_grid_for(size_t items, size_t threads) {
    return stf_grid(threads != 0 && items != 0 ? (items - 1) / threads + 1 : 0, threads);
}

STF_END_C_

#ifdef __cplusplus
/* stf_grid(dim3(16, 16), dim3(8, 8)), for CUDA's dim3. */
template <class Dim3, class = decltype(Dim3::z)>
inline stf_launch stf_grid(Dim3 blocks, Dim3 threads) {
    return stf_grid_3d(stf_xyz(blocks.x, blocks.y, blocks.z),
                       stf_xyz(threads.x, threads.y, threads.z));
}
#endif

#endif
