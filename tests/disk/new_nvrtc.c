/* Stands for a later NVRTC than the toolkit's, and for its builtins. It can compile nothing. */
#include <cuda_runtime_api.h>
#include <nvrtc.h>

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = CUDART_VERSION / 1000;
    *minor = 99;
    return NVRTC_SUCCESS;
}
