#include "graph/memory/shared.h"

#include <stdatomic.h>

enum { MAX_ORDINALS = 256 };

static _Atomic(cudaMemPool_t) pools[MAX_ORDINALS][STFI_POOL_KINDS];

struct cudaMemPoolProps stfi_pool_properties(const struct stfi_device *device) {
    return (struct cudaMemPoolProps){
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = device->context.ordinal},
    };
}

stf_status stfi_pool_let_in(cudaMemPool_t pool, int ordinal, struct stfi_error *error) {
    const struct cudaMemAccessDesc access = {
        .location = {.type = cudaMemLocationTypeDevice, .id = ordinal},
        .flags = cudaMemAccessFlagsProtReadWrite};
    return STFI_CUDA(error, cudaMemPoolSetAccess, pool, &access, 1);
}

/* At each wait, a pool gives back the idle memory that it has beyond `keep`. */
static stf_status create(const struct stfi_device *device, const struct cudaMemPoolProps *props,
                         uint64_t keep, bool shared, cudaMemPool_t *pool) {
    struct stfi_error *error = device->error;
    cudaMemPool_t made = NULL;
    stf_status status = STFI_CUDA(error, cudaMemPoolCreate, &made, props);
    if (status != STF_OK)
        return status;
    status =
        STFI_CUDA(error, cudaMemPoolSetAttribute, made, cudaMemPoolAttrReleaseThreshold, &keep);
    if (status == STF_OK && props->location.type != cudaMemLocationTypeDevice)
        status = stfi_pool_let_in(made, device->context.ordinal, error);
    if (status == STF_OK && shared)
        status = STFI_CUDA(error, cudaMemPoolSetAttribute, made,
                           cudaMemPoolReuseAllowInternalDependencies, &(int){0});
    if (status == STF_OK)
        *pool = made;
    else
        (void)stfi_cuda_try(cudaMemPoolDestroy(made));
    return status;
}

stf_status stfi_pool_create(const struct stfi_device *device, cudaMemPool_t *pool) {
    const struct cudaMemPoolProps props = stfi_pool_properties(device);
    return create(device, &props, UINT64_MAX, false, pool);
}

#if CUDART_VERSION >= 13000

static stf_status describe(const struct stfi_device *device, enum stfi_pool_kind kind,
                           struct cudaMemPoolProps *props, int *exists) {
    if (kind == STFI_MANAGED_POOL) {
        props->allocType = cudaMemAllocationTypeManaged;
        return STF_OK;
    }
    props->location = (struct cudaMemLocation){.type = cudaMemLocationTypeHost};
    return STFI_CUDA(device->error, cudaDeviceGetAttribute, exists,
                     cudaDevAttrHostMemoryPoolsSupported, device->context.ordinal);
}

#else

static stf_status describe(const struct stfi_device *device, enum stfi_pool_kind kind,
                           struct cudaMemPoolProps *props, int *exists) {
    *exists = 0;
    if (kind == STFI_MANAGED_POOL)
        return STF_OK;
    int node = 0;
    const stf_status status = STFI_CUDA(device->error, cudaDeviceGetAttribute, &node,
                                        cudaDevAttrHostNumaId, device->context.ordinal);
    if (status != STF_OK)
        return status;
    props->location = (struct cudaMemLocation){cudaMemLocationTypeHostNuma, node < 0 ? 0 : node};
    return STFI_CUDA(device->error, cudaDeviceGetAttribute, exists,
                     cudaDevAttrHostNumaMemoryPoolsSupported, device->context.ordinal);
}

#endif

stf_status stfi_shared_pool(const struct stfi_device *device, enum stfi_pool_kind kind,
                            cudaMemPool_t *pool) {
    struct cudaMemPoolProps props = stfi_pool_properties(device);
    int exists = 1;
    *pool = NULL;
    stf_status status = kind == STFI_DEVICE_POOL ? STF_OK : describe(device, kind, &props, &exists);
    if (status != STF_OK || !exists)
        return status;
    if (device->context.ordinal >= MAX_ORDINALS)
        return stfi_fail(device->error, STF_ERROR_TOO_LARGE, "the device's number must be under %d",
                         MAX_ORDINALS);
    _Atomic(cudaMemPool_t) *slot = &pools[device->context.ordinal][kind];
    *pool = *slot;
    if (*pool)
        return STF_OK;

    /* Pinning a granule takes 11 ms, so one stays for the next context. */
    const uint64_t keep[] = {[STFI_DEVICE_POOL] = UINT64_MAX,
                             [STFI_PINNED_POOL] = STFI_POOL_GRANULE,
                             [STFI_MANAGED_POOL] = 0};
    cudaMemPool_t made = NULL;
    status = create(device, &props, keep[kind], true, &made);
    if (status == STF_OK && !atomic_compare_exchange_strong(slot, pool, made))
        return STFI_CUDA(device->error, cudaMemPoolDestroy, made); /* another thread was first */
    *pool = made;
    return status;
}

/* A pool's allocations outlive their CUDA context, but not the driver. */
cudaError_t stfi_pool_free(const struct stfi_device *device, void *memory) {
    if (!stfi_device_is_lost(device))
        return cudaFreeAsync(memory, device->stream);
    if (device->context.loss == cudaErrorContextIsDestroyed) {
        const CUstreamCaptureMode mode = stfi_capture_mode_relax();
        (void)STFI_DRIVER_CALL(cuMemFree, (uintptr_t)memory);
        stfi_capture_mode_restore(mode);
    }
    return cudaSuccess;
}
