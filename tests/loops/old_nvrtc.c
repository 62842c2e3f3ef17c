/* Stands for the NVRTC of an earlier toolkit, and for its builtins. It can compile nothing. */
#include <cuda_runtime_api.h>
#include <nvrtc.h>

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = CUDART_VERSION / 1000 - 1;
    *minor = 0;
    return NVRTC_SUCCESS;
}
