/* Names and texts of the errors that the simulation returns, or that tests are likely to inject. */
#include <cuda_runtime_api.h>

#include <stddef.h>

#define ENTRY(error, text)                                                                         \
    { error, #error, text }

static const struct entry {
    cudaError_t error;
    const char *name;
    const char *text;
} entries[] = {
    ENTRY(cudaSuccess, "no error"),
    ENTRY(cudaErrorInvalidValue, "invalid argument"),
    ENTRY(cudaErrorMemoryAllocation, "out of memory"),
    ENTRY(cudaErrorInvalidConfiguration, "invalid launch configuration"),
    ENTRY(cudaErrorStubLibrary, "the driver is a stub"),
    ENTRY(cudaErrorInsufficientDriver, "the driver is missing or too old"),
    ENTRY(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ENTRY(cudaErrorNoDevice, "there is no device"),
    ENTRY(cudaErrorInvalidDevice, "invalid device number"),
    ENTRY(cudaErrorInvalidResourceHandle, "invalid handle"),
    ENTRY(cudaErrorIllegalState, "not possible in this state"),
    ENTRY(cudaErrorSymbolNotFound, "symbol not found"),
    ENTRY(cudaErrorNotReady, "not ready"),
    ENTRY(cudaErrorIllegalAddress, "illegal memory access"),
    ENTRY(cudaErrorMisalignedAddress, "misaligned address"),
    ENTRY(cudaErrorLaunchFailure, "a kernel failed"),
    ENTRY(cudaErrorCooperativeLaunchTooLarge, "too many blocks for a cooperative launch"),
    ENTRY(cudaErrorNotPermitted, "not permitted"),
    ENTRY(cudaErrorNotSupported, "not supported"),
    ENTRY(cudaErrorStreamCaptureUnsupported, "not permitted during a capture"),
    ENTRY(cudaErrorStreamCaptureInvalidated, "the capture has failed"),
    ENTRY(cudaErrorStreamCaptureMerge, "two captures would merge"),
    ENTRY(cudaErrorStreamCaptureUnmatched, "the capture began on another stream"),
    ENTRY(cudaErrorStreamCaptureUnjoined, "the capture has work that was not joined"),
    ENTRY(cudaErrorStreamCaptureIsolation, "a dependency would cross the capture's boundary"),
    ENTRY(cudaErrorCapturedEvent, "the event was last recorded in a capture"),
    ENTRY(cudaErrorGraphExecUpdateFailure, "the executable cannot take this update"),
    ENTRY(cudaErrorInvalidClusterSize, "invalid cluster size"),
    ENTRY(cudaErrorUnknown, "unknown error"),
};

static struct entry find(cudaError_t error) {
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        if (entries[i].error == error)
            return entries[i];
    return (struct entry){error, "unrecognized error code", "unrecognized error code"};
}

const char *cudaGetErrorName(cudaError_t error) {
    return find(error).name;
}

const char *cudaGetErrorString(cudaError_t error) {
    return find(error).text;
}
