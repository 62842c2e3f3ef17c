#include "graph/host/poller.h"

#include "graph/builtin/library.h"
#include "graph/doorbell_image.h"
#include "lib/base/process.h"
#include "lib/base/size.h"
#include "lib/exec/job.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLLS_PER_YIELD = 4096, /* another thread may need the only core */
    LINGER_NS = 5000000,    /* so that a program which waits in every step need not wake it */
    BEAT_NS = 250000000
};

struct stfi_poller {
    const struct stfi_device *device;
    struct stfi_polled_calls calls;
    struct stfi_mailbox *mailbox;
    void *on_device; /* the mailbox; NULL until it is registered */
    cudaKernel_t kernel;

    _Atomic uint32_t bell_count;
    _Atomic uint64_t expected;
    _Atomic uint64_t recoveries;
    atomic_bool is_answering;
    atomic_bool is_asleep;
    atomic_bool stops;

    struct stfi_monitor monitor;
    pthread_t threads[2];
    unsigned thread_count;
};

bool stfi_poller_is_abandoned(const struct stfi_poller *poller) {
    return __atomic_load_n(&poller->mailbox->is_abandoned, __ATOMIC_SEQ_CST) != 0;
}

uint64_t stfi_poller_losses(const struct stfi_poller *poller) {
    const bool is_abandoned = stfi_poller_is_abandoned(poller);
    return poller->recoveries + is_abandoned;
}

static void answer(struct stfi_poller *poller, uint32_t position) {
    uint8_t *bell = &poller->mailbox->bells[position];
    poller->is_answering = true;
    if (!stfi_poller_is_abandoned(poller) && __atomic_load_n(bell, __ATOMIC_ACQUIRE) != 0) {
        poller->calls.run(poller->calls.user, position);
        __atomic_store_n(bell, 0, __ATOMIC_RELEASE);
    }
    poller->is_answering = false;
}

/* Returns how many bells it has looked at. */
static uint32_t answer_all(struct stfi_poller *poller) {
    const uint32_t count = poller->bell_count;
    for (uint32_t first = 0; first < count; first += sizeof(uint64_t)) {
        const uint64_t rung =
            __atomic_load_n((uint64_t *)(void *)&poller->mailbox->bells[first], __ATOMIC_RELAXED);
        if (rung != 0) /* CUDA's hosts are little-endian */
            answer(poller, first + (uint32_t)__builtin_ctzll(rung) / 8);
    }
    return count;
}

static bool is_needed(const struct stfi_poller *poller) {
    return poller->stops ||
           (*poller->calls.finished < poller->expected && !stfi_poller_is_abandoned(poller));
}

static void sleep_until_needed(struct stfi_poller *poller) {
    stfi_monitor_enter(&poller->monitor);
    poller->is_asleep = true;
    while (!is_needed(poller))
        stfi_monitor_wait(&poller->monitor);
    poller->is_asleep = false;
    stfi_monitor_leave(&poller->monitor);
}

static void *poll_bells(void *argument) {
    struct stfi_poller *poller = argument;
    for (uint64_t needed_at = 0; !poller->stops;) {
        for (uint32_t polls = 0; polls < POLLS_PER_YIELD;)
            polls += 1 + answer_all(poller) / 64;
        (void)sched_yield();
        if (is_needed(poller))
            needed_at = stfi_host_ns();
        else if (stfi_host_ns() - needed_at > LINGER_NS)
            sleep_until_needed(poller);
    }
    return NULL;
}

static void *beat(void *argument) {
    struct stfi_poller *poller = argument;
    stfi_monitor_enter(&poller->monitor);
    while (!poller->stops) {
        (void)__atomic_add_fetch(&poller->mailbox->heartbeat, 1, __ATOMIC_RELAXED);
        stfi_monitor_wait_for(&poller->monitor, BEAT_NS);
    }
    stfi_monitor_leave(&poller->monitor);
    return NULL;
}

static void wake(struct stfi_poller *poller) {
    stfi_monitor_enter(&poller->monitor);
    stfi_monitor_wake_all(&poller->monitor);
    stfi_monitor_leave(&poller->monitor);
}

void stfi_poller_expect(struct stfi_poller *poller, uint64_t launches) {
    poller->expected = launches;
    if (poller->is_asleep && is_needed(poller))
        wake(poller);
}

void stfi_poller_ring(struct stfi_poller *poller, uint32_t position,
                      struct stfi_ring_launch *launch) {
    if (position >= poller->bell_count)
        poller->bell_count = position + 1;
    memset(&launch->ring, 0, sizeof launch->ring);
    launch->ring.mailbox = poller->on_device;
    launch->ring.position = position;
    launch->args[0] = &launch->ring;
    launch->params = (struct cudaKernelNodeParams){.func = poller->kernel,
                                                   .gridDim = {1, 1, 1},
                                                   .blockDim = {1, 1, 1},
                                                   .kernelParams = launch->args};
}

void stfi_poller_recover(struct stfi_poller *poller) {
    while (poller->is_answering)
        (void)sched_yield();
    for (uint32_t position = 0; position < poller->bell_count; position++)
        __atomic_store_n(&poller->mailbox->bells[position], 0, __ATOMIC_RELAXED);
    poller->recoveries++;
    __atomic_store_n(&poller->mailbox->is_abandoned, 0, __ATOMIC_SEQ_CST);
}

static stf_status open_mailbox(struct stfi_poller *poller) {
    struct stfi_error *error = poller->device->error;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE); /* which shares none with other memory */
    const size_t size = stfi_round_up(sizeof *poller->mailbox, page);
    poller->mailbox = aligned_alloc(page, size);
    if (!poller->mailbox)
        return stfi_fail_host_memory(error, "polling");
    memset(poller->mailbox, 0, size);
    const stf_status status = STFI_CUDA(error, cudaHostRegister, poller->mailbox, size,
                                        cudaHostRegisterMapped | cudaHostRegisterPortable);
    if (status != STF_OK)
        return status;
    poller->on_device = poller->mailbox;
    return STFI_CUDA(error, cudaHostGetDevicePointer, &poller->on_device, poller->mailbox, 0);
}

stf_status stfi_poller_create(const struct stfi_device *device, struct stfi_polled_calls calls,
                              struct stfi_poller **poller) {
    static struct stfi_builtin doorbell = {.image = doorbell_image,
                                           .name = STFI_DOORBELL_KERNEL_NAME};
    struct stfi_poller *made = calloc(1, sizeof *made);
    if (!made || !stfi_monitor_init(&made->monitor)) {
        free(made);
        return stfi_fail_host_memory(device->error, "polling");
    }
    made->device = device;
    made->calls = calls;
    stf_status status = stfi_builtin_load(&doorbell, &made->kernel, device->error);
    if (status == STF_OK)
        status = open_mailbox(made);
    while (status == STF_OK && made->thread_count < 2) {
        if (stfi_thread_start(&made->threads[made->thread_count],
                              made->thread_count == 0 ? beat : poll_bells, made))
            made->thread_count++;
        else
            status = stfi_fail_host_memory(device->error, "a thread that polls");
    }
    if (status == STF_OK)
        *poller = made;
    else
        stfi_poller_destroy(made, &status);
    return status;
}

void stfi_poller_destroy(struct stfi_poller *poller, stf_status *status) {
    if (!poller)
        return;
    if (!stfi_monitor_is_inherited(&poller->monitor)) {
        poller->stops = true;
        wake(poller);
        while (poller->thread_count != 0)
            (void)pthread_join(poller->threads[--poller->thread_count], NULL);
        stfi_monitor_destroy(&poller->monitor);
    }
    if (poller->on_device)
        STFI_CLEAN_UP(poller->device, status, cudaHostUnregister, poller->mailbox);
    free(poller->mailbox);
    free(poller);
}
