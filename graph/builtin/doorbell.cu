#include "clock.cuh"
#include "doorbell.h"

/* Each read crosses the bus, so the heartbeat is seldom read. */
extern "C" __global__ void stf_doorbell(const stfi_ring ring) {
    volatile uint8_t *bell = &ring.mailbox->bells[ring.position];
    stfi_vigil vigil = {};
    __threadfence_system();
    *bell = 1;
    for (unsigned reads = 1; *bell != 0; reads++)
        if (reads % 64 == 0 && stfi_vigil_gives_up(&vigil, ring.mailbox, now()))
            break;
    __threadfence_system();
}
