#include "graph/device/calls.h"

#include "lib/base/process.h"

#include <string.h>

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

#define LOCATE(name, version) {#name, version, offsetof(struct stfi_cuda_driver, name)},

struct stfi_cuda_driver stfi_cuda_driver;

static stf_status look_up(struct stfi_error *error) {
    static const struct {
        const char *name;
        unsigned version;
        size_t offset;
    } functions[] = {
        {"cuStreamGetCtx", 12050, offsetof(struct stfi_cuda_driver, cuStreamGetCtx_v2)},
        STFI_DRIVER_FUNCTIONS(LOCATE)};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = NULL;
        const stf_status status =
            STFI_CUDA(error, cudaGetDriverEntryPointByVersion, functions[i].name, &function,
                      functions[i].version, cudaEnableLegacyStream, NULL);
        if (status != STF_OK)
            return status;
        if (!function)
            return stfi_fail(error, STF_ERROR_CUDA, "the driver is too old: it has no %s",
                             functions[i].name);
        memcpy((unsigned char *)&stfi_cuda_driver + functions[i].offset, &function,
               sizeof function);
    }
    return STF_OK;
}

stf_status stfi_cuda_driver_load(struct stfi_error *error) {
    static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    static atomic_bool loaded;
    if (loaded)
        return STF_OK;
    if (!stfi_lock_take(&lock))
        return stfi_cuda_check(error, "starting CUDA", cudaErrorInitializationError);
    const stf_status status = loaded ? STF_OK : look_up(error);
    loaded = status == STF_OK;
    stfi_lock_release(&lock);
    return status;
}
