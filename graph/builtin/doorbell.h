/* The kernel that stands in for a host node when host tasks are polled. It rings a bell in host
 * memory, and waits until the polling thread has run the task and cleared that. This file compiles
 * as C and as CUDA C++. */
#ifndef STF_GRAPH_BUILTIN_DOORBELL_H
#define STF_GRAPH_BUILTIN_DOORBELL_H

#include <stdint.h>

#define STFI_DOORBELL_KERNEL_NAME "stf_doorbell"

#define STFI_BELLS 16384
#define STFI_PATIENCE_SECONDS 5

struct stfi_mailbox {
    uint8_t bells[STFI_BELLS]; /* by a host call's position in its launch */
    uint32_t heartbeat;        /* the host keeps changing it */
    uint32_t is_abandoned;     /* no call runs, and no kernel waits for long */
};

/* The kernel's only parameter. It runs as one thread. */
struct stfi_ring {
    volatile struct stfi_mailbox *mailbox;
    uint32_t position;
};

/* All zero before the first check. */
struct stfi_vigil {
    uint32_t heartbeat;
    uint64_t checked_ns;
    uint64_t silent_ns;
};

/* Called now and then while the kernel waits. Time in which the kernel did not run either, as in a
 * virtual machine that was paused, does not count. */
#ifdef __CUDACC__
__device__
#endif
    static inline int
    stfi_vigil_gives_up(struct stfi_vigil *vigil, volatile struct stfi_mailbox *mailbox,
                        uint64_t now_ns) {
    const uint64_t longest_step = 100000000;
    const uint64_t step = now_ns - vigil->checked_ns;
    const uint32_t heartbeat = mailbox->heartbeat;
    vigil->silent_ns = heartbeat != vigil->heartbeat
                           ? 0
                           : vigil->silent_ns + (step < longest_step ? step : longest_step);
    vigil->heartbeat = heartbeat;
    vigil->checked_ns = now_ns;
    if (vigil->silent_ns > STFI_PATIENCE_SECONDS * UINT64_C(1000000000))
        mailbox->is_abandoned = 1;
    return mailbox->is_abandoned != 0;
}

#endif
