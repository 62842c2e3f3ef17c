/* The thread that answers the doorbell kernel, and the one that keeps its heartbeat going while a
 * task runs. Neither calls CUDA. Their mailbox is the library's own memory, and only registered
 * with CUDA, so it outlasts a reset and CUDA's end at exit. */
#ifndef STF_GRAPH_HOST_POLLER_H
#define STF_GRAPH_HOST_POLLER_H

#include "graph/builtin/doorbell.h"
#include "graph/device/device.h"

struct stfi_poller;

struct stfi_polled_calls {
    void (*run)(void *user, uint32_t position);
    void *user;
    const _Atomic uint64_t *finished; /* counts launches */
};

/* `params` points into the struct, so it must not be copied. */
struct stfi_ring_launch {
    struct cudaKernelNodeParams params;
    void *args[1];
    struct stfi_ring ring;
};

stf_status stfi_poller_create(const struct stfi_device *device, struct stfi_polled_calls calls,
                              struct stfi_poller **poller);

/* For a position below STFI_BELLS. */
void stfi_poller_ring(struct stfi_poller *poller, uint32_t position,
                      struct stfi_ring_launch *launch);

/* It polls until so many launches have finished, and for a moment more. It then sleeps. */
void stfi_poller_expect(struct stfi_poller *poller, uint64_t launches);

/* Any thread may ask. The second changes whenever a kernel has given up. */
bool stfi_poller_is_abandoned(const struct stfi_poller *poller);
uint64_t stfi_poller_losses(const struct stfi_poller *poller);

/* Follows a wait for the device. Forgets the bells that were left ringing, once no call runs. */
void stfi_poller_recover(struct stfi_poller *poller);

/* Takes NULL too. Keeps the first failure in *status. */
void stfi_poller_destroy(struct stfi_poller *poller, stf_status *status);

#endif
