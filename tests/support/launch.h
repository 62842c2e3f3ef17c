/* CUDA work for a stream task's function to issue, the same on the simulation and on a GPU.
 *
 *     static int add(const stf_host_call *call) {
 *         size_t n = stf_host_count(call, 1);
 *         uint32_t a = stf_host_value(call, 0, uint32_t);
 *         uint32_t *x = stf_host_pointer(call, 1, uint32_t);
 *         return launch_on(call->stream, k_add, stf_grid_for(n, 64), &n, &a, &x);
 *     }
 *
 * These return CUDA's status and assert nothing: a failed assertion would jump out of the library.
 */
#ifndef STF_TESTS_SUPPORT_LAUNCH_H
#define STF_TESTS_SUPPORT_LAUNCH_H

#include <cuda_runtime_api.h>
#include <stf/stf.h>

/* Launches a kernel of kernels.h, given a pointer to each argument, or NULL for none. Of the shape
 * it uses the grid, the block and the shared bytes. */
#define launch_on(stream, function, shape, ...)                                                    \
    launch_with((stream), (function), (shape), (void *[]){__VA_ARGS__})
cudaError_t launch_with(cudaStream_t stream, stf_function function, stf_launch shape, void **args);

/* Orders `later` after what is now queued on `earlier`: a fork or a join. */
cudaError_t stream_follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event);

#endif
