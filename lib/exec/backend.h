/* The interface between the engine and whatever runs its plans. The table has what the host and the
 * GPU each do in their own way, and gpu.h has what only a GPU does. Input is checked above it.
 *
 * A back end runs launches, allocations, releases and moves in the order they were asked for. A
 * failing function writes `error` and, launch aside, has changed nothing. Except where noted,
 * functions are called between enter and leave. */
#ifndef STF_LIB_EXEC_BACKEND_H
#define STF_LIB_EXEC_BACKEND_H

#include "lib/data/datum.h"
#include "lib/data/stores.h"
#include "lib/exec/host_call.h"
#include "lib/exec/job.h"

#include <stf/context.h>
#include <stf/interop.h>
#include <stf/kernel.h>

struct stfi_backend;

/* A plan made ready to launch, with the values of some job. Each back end defines it. */
struct stfi_executable {
    size_t bytes;        /* an estimate of the host and device memory that it holds */
    bool is_graph;       /* it holds values and addresses; any other takes them from each job */
    bool has_copy_nodes; /* memcpy or memset nodes, which may hold on to wrapped memory */

    /* The back end's when it last got the address of the shared arena or of the spill space, or 0
     * if it uses neither. */
    uint64_t arena_version;
};

struct stfi_limits {
    size_t grid[3];
    size_t block[3];
    size_t threads;
    size_t shared_bytes;
    size_t cache_bytes; /* L2 */
    int first_priority; /* the numerically lowest */
    int last_priority;
    bool overlaps_kernels; /* graphs have programmatic edges */
    bool holds_resident;   /* a kernel may synchronise its grid, and run for any length of time */
};

/* Device memory that comes from the back end, in bytes. */
struct stfi_memory_account {
    size_t cap; /* or 0 */
    size_t held;
    size_t peak;
};

/* What the latest allocation that failed was short of. */
enum stfi_shortage_kind {
    STFI_SHORT_OF_OTHER, /* the heap, or whatever CUDA needs for graphs */
    STFI_SHORT_OF_CAP,
    STFI_SHORT_OF_DEVICE,
    STFI_SHORT_OF_PINNED
};

struct stfi_shortage {
    enum stfi_shortage_kind kind;
    size_t bytes; /* that the context would have held on the device */
};

struct stfi_allocation {
    void *memory;
    size_t size;
};

struct stfi_traffic {
    uint64_t multi_device_epochs;
    uint64_t peer_bytes;
    uint64_t staged_bytes;
    uint64_t in_order_epochs;
    uint64_t piece_tasks;
    uint64_t spill_epochs;
    uint64_t spilled_to[STFI_PLACES]; /* bytes */
};

struct stfi_backend_ops {
    /* Waits first. Called outside enter and leave. */
    stf_status (*destroy)(struct stfi_backend *backend);

    /* Make the back end's CUDA context the thread's current one, and restore the caller's. They
     * nest. Entering fails with STF_ERROR_DEVICE_FAULT once that context is gone; the functions
     * that release, discard or destroy may still be called then. */
    stf_status (*enter)(struct stfi_backend *backend);
    void (*leave)(struct stfi_backend *backend);

    /* Refuses if work cannot be queued now. Comes before anything that queues work or waits. */
    stf_status (*check_stream)(struct stfi_backend *backend);
    stf_status (*wait)(struct stfi_backend *backend); /* may be called outside enter and leave */
    stf_status (*is_idle)(struct stfi_backend *backend, bool *idle);

    /* Says what kind the caller's memory is, and orders later work after whatever may be pending
     * on it. */
    stf_status (*adopt)(struct stfi_backend *backend, const void *memory, size_t size,
                        enum stfi_memory *kind);

    /* With `idle`, the calling thread may touch the memory at once; otherwise only queued work
     * may, since earlier work may still be using it. */
    stf_status (*allocate)(struct stfi_backend *backend, enum stfi_place place, size_t size,
                           bool idle, void **memory);
    stf_status (*release)(struct stfi_backend *backend, enum stfi_place place, size_t size,
                          void *memory);

    /* Returns idle memory to the system. Called right after a wait. */
    stf_status (*trim)(struct stfi_backend *backend);

    /* Queues a move between two copies of a datum. Only one run of bytes may be pageable. */
    stf_status (*move)(struct stfi_backend *backend, const struct stfi_move_request *request);

    /* May move the shared arena, and set refused_regions. */
    stf_status (*build)(struct stfi_backend *backend, const struct stfi_job *job,
                        struct stfi_executable **executable);

    /* Nothing of the job is used after this returns. May set its ran_in_part. */
    stf_status (*launch)(struct stfi_backend *backend, struct stfi_executable *executable,
                         struct stfi_job *job);

    /* Queues one operation that works, with no executable. A failure may follow part of it. */
    stf_status (*run_op)(struct stfi_backend *backend, struct stfi_bound_job bound, uint32_t op);

    /* Its unfinished launches still run. */
    void (*discard)(struct stfi_backend *backend, struct stfi_executable *executable);
};

struct stfi_backend {
    const struct stfi_backend_ops *ops;
    struct stfi_error *error;
    stf_backend kind;
    bool unified; /* host and device are one place */
    struct CUstream_st *stream;
    bool borrows_stream;
    bool polls; /* the caller wants host tasks polled */
    struct stfi_limits limits;
    struct stfi_memory_account memory; /* device 0's */
    struct stfi_host_failures host_failures;
    char description[384];
    char device_kind[288]; /* all that timings on the device depend on */
    int capability;        /* that loops are compiled for, such as 90; on the host, 0 for none */
    struct stfi_links links;
    struct stfi_memory_account other_memory[STF_MAX_DEVICES - 1];
    struct stfi_traffic traffic;

    /* For spilling. */
    struct stfi_shortage shortage;
    struct stfi_allocation spill_space[STFI_PLACES]; /* the staging and the window */
    size_t pinned_bytes;
    size_t spill_cap;   /* on those; 0 for the default */
    size_t device_size; /* all of device 0's memory */
    bool has_allocator; /* the caller's, of whose memory the device's says nothing */

    uint64_t arena_version; /* counts the addresses of the shared arena, and of the spill space */
    uint64_t unpinnings;    /* counts the host allocations that have gone back to CUDA */
    bool cache_has_start;   /* see struct stfi_launch_choices */
    bool wraps_come_and_go; /* so graphs should move wrapped memory with kernels */
    bool refused_regions;   /* a build has failed that may work if the host drives its regions */
};

/* Whether the functions of gpu.h may be called. */
static inline bool stfi_has_gpu(const struct stfi_backend *backend) {
    return backend->kind != STF_HOST_BACKEND;
}

static inline struct stfi_memory_account *stfi_account_of(struct stfi_backend *backend,
                                                          unsigned device) {
    return device == 0 ? &backend->memory : &backend->other_memory[device - 1];
}

/* The sums over all devices, with no cap. */
static inline struct stfi_memory_account stfi_total_memory(const struct stfi_backend *backend) {
    struct stfi_memory_account total = {.held = backend->memory.held, .peak = backend->memory.peak};
    for (unsigned other = 0; other + 1 < backend->links.count; other++) {
        total.held += backend->other_memory[other].held;
        total.peak += backend->other_memory[other].peak;
    }
    return total;
}

/* For cleaning up, which goes on whatever this returns, and so deserves a second try. */
static inline stf_status stfi_backend_enter_to_clean(struct stfi_backend *backend) {
    return backend->ops->enter(backend) == STF_OK ? STF_OK : backend->ops->enter(backend);
}

/* Leaves, and passes the status on. */
static inline stf_status stfi_backend_leave(struct stfi_backend *backend, stf_status status) {
    backend->ops->leave(backend);
    return status;
}

/* A NULL `no_gpu_reason` means that the user chose the host. */
stf_status stfi_host_backend_create(const stf_context_params *params, const char *no_gpu_reason,
                                    struct stfi_error *error, struct stfi_backend **backend);

#endif
