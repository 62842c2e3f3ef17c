#include "graph/device/check.h"

static stf_status status_of(cudaError_t result) {
    switch (result) {
    case cudaErrorMemoryAllocation:
        return STF_ERROR_OUT_OF_MEMORY;

    /* After these the CUDA context refuses all further work. */
    case cudaErrorAssert:
    case cudaErrorContained:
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
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorTensorMemoryLeak:
        return STF_ERROR_DEVICE_FAULT;
    default:
        return STF_ERROR_CUDA;
    }
}

stf_status stfi_cuda_fail(struct stfi_error *error, const char *call, cudaError_t result) {
    (void)cudaGetLastError();
    const stf_status status = status_of(result);
    return stfi_fail(error, status, "%s%s failed with %s: %s",
                     status == STF_ERROR_DEVICE_FAULT
                         ? "the device has faulted, in this epoch or an earlier one: "
                         : "",
                     call, cudaGetErrorName(result), cudaGetErrorString(result));
}
