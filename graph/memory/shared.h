/* The pools that all back ends on a device share. They last as long as the process, as no reset
 * ends a pool. None makes one stream wait for another in order to reuse memory. */
#ifndef STF_GRAPH_MEMORY_SHARED_H
#define STF_GRAPH_MEMORY_SHARED_H

#include "graph/device/device.h"

/* What a pool takes from the system at a time, however little is asked of it. */
#define STFI_POOL_GRANULE ((size_t)32 << 20)

/* Without a pool, freeing the last two waits for every kernel on the device. */
enum stfi_pool_kind { STFI_DEVICE_POOL, STFI_PINNED_POOL, STFI_MANAGED_POOL, STFI_POOL_KINDS };

struct cudaMemPoolProps stfi_pool_properties(const struct stfi_device *device);

/* A new pool of device memory, which keeps what is freed until it is trimmed. */
stf_status stfi_pool_create(const struct stfi_device *device, cudaMemPool_t *pool);

/* Makes it on first use. Gives NULL where the driver has no pools of that kind. */
stf_status stfi_shared_pool(const struct stfi_device *device, enum stfi_pool_kind kind,
                            cudaMemPool_t *pool);

/* Lets that GPU's kernels and copies touch the pool's memory. */
stf_status stfi_pool_let_in(cudaMemPool_t pool, int ordinal, struct stfi_error *error);

/* Frees memory from any pool, after the work that is queued on the device's stream. */
cudaError_t stfi_pool_free(const struct stfi_device *device, void *memory);

#endif
