#include "graph/device/check.h"

#include "lib/base/process.h"

static stf_status status_of(cudaError_t result) {
    switch (result) {
    case cudaErrorMemoryAllocation:
        return STF_ERROR_OUT_OF_MEMORY;

    /* After these the CUDA context refuses all further work. */
    case cudaErrorAssert:
    case cudaErrorContained:
    case cudaErrorContextIsDestroyed:
    case cudaErrorCudartUnloading:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorMpsRpcFailure:
    case cudaErrorMpsServerNotReady:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorTensorMemoryLeak:
        return STF_ERROR_DEVICE_FAULT;
    default:
        return STF_ERROR_CUDA;
    }
}

static const char *cause_of(cudaError_t result) {
    if (result == cudaErrorContextIsDestroyed)
        return "the CUDA context has been destroyed or its device reset, and all data on the "
               "device "
               "is lost: ";
    if (result == cudaErrorCudartUnloading)
        return "CUDA has shut down, as the process is ending: ";
    if (result == cudaErrorInitializationError && stfi_fork_count != 0)
        return "CUDA cannot be used after a fork, if the parent has started it: ";
    return status_of(result) == STF_ERROR_DEVICE_FAULT
               ? "the device has faulted, in this epoch or an earlier one: "
               : "";
}

stf_status stfi_cuda_fail(struct stfi_error *error, const char *call, cudaError_t result) {
    return stfi_fail(error, status_of(result), "%s%s failed with %s: %s", cause_of(result), call,
                     cudaGetErrorName(result), cudaGetErrorString(result));
}
