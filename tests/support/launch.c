#include "launch.h"

static dim3 narrow(stf_dim3 dim) {
    return (dim3){(unsigned)dim.x, (unsigned)dim.y, (unsigned)dim.z};
}

cudaError_t launch_with(cudaStream_t stream, stf_function function, stf_launch shape, void **args) {
    cudaKernel_t kernel = NULL;
    cudaError_t error = cudaGetKernel(&kernel, function.kernel);
    if (error != cudaSuccess)
        return error;
    return cudaLaunchKernel(kernel, narrow(shape.grid), narrow(shape.block), args,
                            shape.shared_bytes, stream);
}

cudaError_t stream_follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event) {
    cudaError_t error = cudaEventRecord(event, earlier);
    return error == cudaSuccess ? cudaStreamWaitEvent(later, event, 0) : error;
}
