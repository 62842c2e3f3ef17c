/* The engine's doorbell kernel. The thread that runs the simulation waits for the polling thread.
 */
#include "doorbell.h"

#include "call.h"
#include "kernel.h"

#include "graph/builtin/doorbell.h"

#include <sched.h>
#include <stdalign.h>
#include <string.h>

/* The kernel sees a mailbox that nobody touches, and a clock that races. */
static void wait_in_vain(struct stfi_mailbox *mailbox) {
    static struct stfi_mailbox still;
    struct stfi_vigil vigil = {0};
    still.is_abandoned = 0;
    for (uint64_t ns = 0; !stfi_vigil_gives_up(&vigil, &still, ns);)
        ns += 1000000;
    __atomic_store_n(&mailbox->is_abandoned, still.is_abandoned, __ATOMIC_SEQ_CST);
}

static void run_doorbell(const struct sim_launch *launch, void *const *args) {
    struct stfi_ring ring;
    memcpy(&ring, args[0], sizeof ring);
    struct stfi_mailbox *mailbox = sim_resolve((const void *)ring.mailbox, sizeof *mailbox,
                                               launch->device, "the doorbell kernel");
    if (sim_has_faulted())
        return;
    if (sim_settings()->host_stands_still)
        wait_in_vain(mailbox);
    uint8_t *bell = &mailbox->bells[ring.position];
    __atomic_store_n(bell, 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(bell, __ATOMIC_ACQUIRE) != 0 &&
           !__atomic_load_n(&mailbox->is_abandoned, __ATOMIC_SEQ_CST))
        (void)sched_yield();
}

static const struct sim_param ring_param = {sizeof(struct stfi_ring), alignof(struct stfi_ring),
                                            false};
const struct sim_stub sim_doorbell_stub = {
    SIM_STUB_MAGIC, STFI_DOORBELL_KERNEL_NAME, &ring_param, 1, false, run_doorbell};
