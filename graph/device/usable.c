#include "graph/device/usable.h"

#include <stdlib.h>

/* The oldest toolkit that builds stf, the driver that came with it, and the oldest GPU it knows. */
#define OLDEST_TOOLKIT "12.9"
#define OLDEST_DRIVER "575"
enum { OLDEST_MAJOR = 12, OLDEST_TOOLKITS_CAPABILITY = 50 };

enum { BUILT_MAJOR = CUDART_VERSION / 1000, BUILT_MINOR = CUDART_VERSION % 1000 / 10 };

/* The runtime has one error for a driver that is missing and for one that is too old. */
static stf_status explain_driver(struct stfi_error *error) {
    int version = 0;
    if (!stfi_cuda_try(cudaDriverGetVersion(&version)) || version == 0)
        return stfi_fail(error, STF_ERROR_NO_GPU,
                         "no driver for CUDA %d is installed, or the loader cannot find its "
                         "libcuda.so.1",
                         BUILT_MAJOR);
    stfi_error_set(error, STF_ERROR_NO_GPU,
                   "the driver is too old: it supports CUDA %d.%d, and stf was built with CUDA "
                   "%d.%d; update the driver",
                   version / 1000, version % 1000 / 10, BUILT_MAJOR, BUILT_MINOR);
    if (version / 1000 >= OLDEST_MAJOR && version / 1000 < BUILT_MAJOR)
        stfi_error_append(error, ", or build stf with CUDA " OLDEST_TOOLKIT
                                 ", which needs driver " OLDEST_DRIVER " for all its features");
    return STF_ERROR_NO_GPU;
}

static void mention_hidden_devices(struct stfi_error *error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        stfi_error_append(error, "; CUDA_VISIBLE_DEVICES is '%.100s', so correct or unset it",
                          visible);
}

/* These mean a GPU that is out of order, which running on the host would hide. */
static stf_status explain_failure(cudaError_t result, struct stfi_error *error) {
    const stf_status status = stfi_cuda_check(error, "cudaGetDeviceCount", result);
    if (result == cudaErrorSystemDriverMismatch)
        stfi_error_append(error, "; the driver's library and its kernel module are of different "
                                 "versions: reboot if the driver was updated, or remove the other "
                                 "libcuda.so.1 from the loader's path");
    else if (result == cudaErrorCompatNotSupportedOnDevice)
        stfi_error_append(error, "; the driver's library is newer than its kernel module: reboot "
                                 "if the driver was updated, or remove the cuda-compat package");
    else if (result == cudaErrorInvalidDevice)
        mention_hidden_devices(error);
    return status;
}

stf_status stfi_count_devices(int *count, struct stfi_error *error) {
    const cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0)
        return STF_OK;
    switch (result) {
    case cudaSuccess:
    case cudaErrorNoDevice:
        stfi_error_set(error, STF_ERROR_NO_GPU, "CUDA finds no device");
        mention_hidden_devices(error);
        return STF_ERROR_NO_GPU;
    case cudaErrorInsufficientDriver:
        return explain_driver(error);
    case cudaErrorStubLibrary:
        return stfi_fail(error, STF_ERROR_NO_GPU,
                         "no driver was loaded, but the toolkit's stub of libcuda.so.1; take the "
                         "stubs folder off the loader's path, such as LD_LIBRARY_PATH");
    default:
        return explain_failure(result, error);
    }
}

stf_status stfi_check_usable(const struct cudaDeviceProp *properties, struct stfi_error *error) {
    const int capability = 10 * properties->major + properties->minor;
    if (!properties->memoryPoolsSupported)
        return stfi_fail(error, STF_ERROR_NO_GPU,
                         "%.100s has no stream-ordered allocator (memory pools), which stf needs",
                         properties->name);
    if (capability >= STFI_OLDEST_CAPABILITY)
        return STF_OK;
    return stfi_fail(
        error, STF_ERROR_NO_GPU,
        "%.100s is too old: it has compute capability %d.%d, and stf built with CUDA %d.%d needs "
        "%d.%d%s",
        properties->name, properties->major, properties->minor, BUILT_MAJOR, BUILT_MINOR,
        STFI_OLDEST_CAPABILITY / 10, STFI_OLDEST_CAPABILITY % 10,
        capability >= OLDEST_TOOLKITS_CAPABILITY ? "; build stf with CUDA " OLDEST_TOOLKIT : "");
}
