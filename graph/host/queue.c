#include "graph/host/queue.h"

#include "lib/base/process.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS_PER_CHUNK = 256 };

/* One launch's calls: a table of their offsets, then the packed calls. */
struct stfi_packet {
    struct stfi_buffer storage;
    unsigned char *start;
    size_t size;
    size_t users; /* flights that are not retired, and the queue's `latest` */
    struct stfi_packet *next_spare;
};

struct stfi_flight {
    struct stfi_packet *packet;
    atomic_uint calls_left;
    cudaEvent_t done; /* to wait on: after a device fault the calls never run */
    bool done_recorded;
};

struct call_slot {
    struct stfi_host_queue *queue;
    uint32_t position;
};

static void run_call(void *user, uint32_t position) {
    struct stfi_host_queue *queue = user;
    atomic_fetch_add(&queue->running, 1);
    struct stfi_flight *flight = &queue->flights[atomic_load(&queue->finished) % queue->capacity];
    (void)atomic_load(&flight->calls_left); /* pairs with the store that published the flight */
    const unsigned char *start = flight->packet->start;
    stfi_host_call_run(start + ((const size_t *)(const void *)start)[position], queue->failures);
    if (atomic_fetch_sub(&flight->calls_left, 1) == 1)
        atomic_fetch_add(&queue->finished, 1);
    atomic_fetch_sub(&queue->running, 1);
}

/* Some calls were then never run, so the oldest unfinished launch is not the one that is running.
 */
static bool is_abandoned(const struct stfi_host_queue *queue) {
    return queue->poller && stfi_poller_is_abandoned(queue->poller);
}

static void CUDART_CB run_node(void *argument) {
    const struct call_slot *slot = argument;
    if (!is_abandoned(slot->queue))
        run_call(slot->queue, slot->position);
}

/* A kernel that waits for a long task would pass a display's limit. */
static bool polls(const struct stfi_host_queue *queue) {
    return *queue->polls && !queue->device->has_watchdog;
}

static stf_status start_polling(struct stfi_host_queue *queue) {
    struct stfi_poller *poller = queue->poller;
    if (poller || !polls(queue))
        return STF_OK;
    const stf_status status = stfi_poller_create(
        queue->device, (struct stfi_polled_calls){run_call, queue, &queue->finished}, &poller);
    queue->poller = poller;
    return status;
}

void stfi_host_queue_note_idle(struct stfi_host_queue *queue) {
    if (queue->poller)
        stfi_poller_expect(queue->poller, 0); /* a launch that was opened may have failed */
    if (!is_abandoned(queue))
        return;
    stfi_poller_recover(queue->poller);
    stfi_host_queue_reset(queue);
}

void stfi_host_queue_outlast(struct stfi_host_queue *queue) {
    const bool forked = queue->device->context.fork_count != stfi_fork_count; /* no thread came */
    while (!forked && atomic_load(&queue->running) != 0)
        (void)sched_yield();
}

stf_status stfi_host_queue_node(struct stfi_host_queue *queue, uint32_t position,
                                struct stfi_host_node *node) {
    const stf_status status = start_polling(queue);
    node->is_polled = polls(queue) && position < STFI_BELLS;
    if (status == STF_OK && node->is_polled)
        stfi_poller_ring(queue->poller, position, &node->kernel);
    if (status != STF_OK || node->is_polled)
        return status;
    while (queue->slots.size / sizeof(void *) <= position / SLOTS_PER_CHUNK) {
        const uint32_t first = (uint32_t)(queue->slots.size / sizeof(void *)) * SLOTS_PER_CHUNK;
        struct call_slot *chunk = malloc(SLOTS_PER_CHUNK * sizeof *chunk);
        void **slot = chunk ? stfi_buffer_extend(&queue->slots, sizeof *slot) : NULL;
        if (!slot) {
            free(chunk);
            return stfi_fail_host_memory(queue->device->error, "a host node");
        }
        for (uint32_t i = 0; i < SLOTS_PER_CHUNK; i++)
            chunk[i] = (struct call_slot){queue, first + i};
        *slot = chunk;
    }
    struct call_slot *chunk = ((void **)queue->slots.bytes)[position / SLOTS_PER_CHUNK];
    node->host = (struct cudaHostNodeParams){run_node, &chunk[position % SLOTS_PER_CHUNK]};
    return STF_OK;
}

static void let_go(struct stfi_host_queue *queue, struct stfi_packet *packet) {
    if (packet && --packet->users == 0) {
        packet->next_spare = queue->spare;
        queue->spare = packet;
    }
}

static void retire_up_to(struct stfi_host_queue *queue, uint64_t end) {
    for (; queue->retired < end; queue->retired++)
        let_go(queue, queue->flights[queue->retired % queue->capacity].packet);
}

static void free_flights(struct stfi_host_queue *queue, stf_status *status) {
    for (unsigned i = 0; queue->flights && i < queue->capacity && queue->flights[i].done; i++)
        STFI_CLEAN_UP(queue->device, status, cudaEventDestroy, queue->flights[i].done);
    free(queue->flights);
    queue->flights = NULL;
}

static stf_status make_flights(struct stfi_host_queue *queue) {
    queue->flights = calloc(queue->capacity, sizeof *queue->flights);
    if (!queue->flights)
        return stfi_fail_host_memory(queue->device->error, "the queue of host tasks");
    stf_status status = STF_OK;
    for (unsigned i = 0; i < queue->capacity && status == STF_OK; i++) {
        cudaEvent_t event = NULL;
        status = STFI_CUDA(queue->device->error, cudaEventCreateWithFlags, &event,
                           cudaEventDisableTiming);
        queue->flights[i].done = status == STF_OK ? event : NULL;
    }
    if (status != STF_OK)
        free_flights(queue, &status);
    return status;
}

static stf_status wait_for_room(struct stfi_host_queue *queue) {
    if (!queue->flights)
        return make_flights(queue);
    stf_status status = STF_OK;
    if (queue->launched - atomic_load(&queue->finished) == queue->capacity) {
        const struct stfi_flight *oldest = &queue->flights[queue->launched % queue->capacity];
        status = oldest->done_recorded
                     ? STFI_CUDA(queue->device->error, cudaEventSynchronize, oldest->done)
                     : stfi_device_wait(queue->device);
    }
    retire_up_to(queue, atomic_load(&queue->finished));
    return status;
}

struct calls {
    const struct stfi_job *job;
    const uint32_t *ops;
    uint32_t count;
};

/* With a NULL `out`, only measures. */
static size_t pack(struct calls calls, unsigned char *out, unsigned char *home) {
    const size_t table_size = calls.count * sizeof(size_t);
    size_t end = table_size + (0 - table_size) % STFI_CALL_ALIGNMENT;
    if (out)
        memset(out, 0, end);
    for (uint32_t i = 0; i < calls.count; i++) {
        const struct stfi_op *op = &calls.job->plan->ops[calls.ops[i]];
        if (out) {
            memcpy(out + i * sizeof end, &end, sizeof end);
            stfi_host_call_pack((struct stfi_bound_job){calls.job, NULL}, op, out + end,
                                home + end);
        }
        end += stfi_host_call_size(calls.job, op);
    }
    return end;
}

/* Makes `latest` hold the calls. Returns false when out of memory. */
static bool stage(struct stfi_host_queue *queue, struct calls calls) {
    const size_t size = pack(calls, NULL, NULL);
    if (!stfi_buffer_reserve(&queue->scratch, size))
        return false;
    if (queue->latest && queue->latest->size == size) {
        pack(calls, queue->scratch.bytes, queue->latest->start);
        if (memcmp(queue->scratch.bytes, queue->latest->start, size) == 0)
            return true;
    }

    let_go(queue, queue->latest);
    queue->latest = NULL;
    if (!queue->spare)
        queue->spare = calloc(1, sizeof *queue->spare);
    struct stfi_packet *packet = queue->spare;
    if (!packet || !stfi_buffer_reserve(&packet->storage, size + STFI_CALL_ALIGNMENT))
        return false;
    queue->spare = packet->next_spare;
    packet->start = stfi_call_aligned(packet->storage.bytes);
    packet->size = pack(calls, packet->start, packet->start);
    packet->users = 1;
    queue->latest = packet;
    return true;
}

struct stfi_host_ops stfi_host_ops_list(const struct stfi_dag *plan, uint32_t first, uint32_t end,
                                        uint32_t *storage) {
    uint32_t count = 0;
    for (uint32_t op = first; op < end; op++)
        if (plan->ops[op].kind == STFI_HOST_CALL)
            storage[count++] = op;
    return (struct stfi_host_ops){storage, count};
}

stf_status stfi_host_queue_open(struct stfi_host_queue *queue, const struct stfi_job *job,
                                struct stfi_host_ops hosts) {
    if (hosts.count == 0)
        return STF_OK;
    stf_status status = start_polling(queue);
    if (status == STF_OK)
        status = wait_for_room(queue);
    if (status == STF_OK && is_abandoned(queue))
        return stfi_fail(queue->device->error, STF_ERROR_HOST_TASK,
                         "the device has given up waiting for an earlier host task; call stf_wait");
    if (status != STF_OK)
        return status;
    if (!stage(queue, (struct calls){job, hosts.ops, hosts.count}))
        return stfi_fail_host_memory(queue->device->error, "the arguments of host tasks");
    struct stfi_flight *flight = &queue->flights[queue->launched % queue->capacity];
    flight->packet = queue->latest;
    atomic_store(&flight->calls_left, hosts.count);
    if (polls(queue))
        stfi_poller_expect(queue->poller, queue->launched + 1);
    return STF_OK;
}

void stfi_host_queue_close(struct stfi_host_queue *queue, struct stfi_host_ops hosts) {
    if (hosts.count == 0)
        return;
    struct stfi_flight *flight = &queue->flights[queue->launched++ % queue->capacity];
    flight->packet->users++;
    flight->done_recorded = stfi_cuda_try(cudaEventRecord(flight->done, queue->device->stream));
}

void stfi_host_queue_reset(struct stfi_host_queue *queue) {
    atomic_store(&queue->finished, queue->launched);
}

void stfi_host_queue_trim(struct stfi_host_queue *queue) {
    retire_up_to(queue, queue->launched);
    let_go(queue, queue->latest);
    queue->latest = NULL;
    while (queue->spare) {
        struct stfi_packet *packet = queue->spare;
        queue->spare = packet->next_spare;
        stfi_buffer_free(&packet->storage);
        free(packet);
    }
    stfi_buffer_free(&queue->scratch);
}

void stfi_host_queue_destroy(struct stfi_host_queue *queue, stf_status *status) {
    stfi_poller_destroy(queue->poller, status);
    stfi_host_queue_outlast(queue);
    stfi_host_queue_trim(queue);
    free_flights(queue, status);
    for (size_t i = 0; i < queue->slots.size / sizeof(void *); i++)
        free(((void **)queue->slots.bytes)[i]);
    stfi_buffer_free(&queue->slots);
}
