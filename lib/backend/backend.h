/* The one interface between the engine and whatever runs its plans. Input is checked above it.
 *
 * A back end runs launches, allocations, releases and moves in the order they were asked for. A
 * failing function writes `error` and, launch aside, has changed nothing. Except where noted,
 * functions are called between enter and leave. */
#ifndef STF_LIB_BACKEND_BACKEND_H
#define STF_LIB_BACKEND_BACKEND_H

#include "lib/backend/host_call.h"
#include "lib/backend/probe.h"
#include "lib/backend/program.h"
#include "lib/data/datum.h"
#include "lib/data/stores.h"

#include <stf/context.h>
#include <stf/interop.h>
#include <stf/kernel.h>

struct stfi_backend;
struct stfi_stopwatch;

/* A plan made ready to launch, with the values of some job. Each back end defines it. */
struct stfi_executable {
    size_t bytes; /* an estimate of the host and device memory that it holds */
    bool is_spread;

    /* The back end's when it last got the shared arena's address, or 0 if it does not use that. */
    uint64_t arena_version;
};

struct stfi_limits {
    size_t grid[3];
    size_t block[3];
    size_t threads;
    size_t shared_bytes;
    int first_priority; /* the numerically lowest */
    int last_priority;
    bool overlaps_kernels; /* graphs have programmatic edges */
    bool holds_resident;   /* a kernel may synchronise its grid, and run for any length of time */
};

/* What a back end finds out about a kernel. */
struct stfi_kernel_info {
    const void *handle;
    struct stfi_buffer param_sizes; /* of uint32_t */
    uint32_t param_count;
    size_t threads;            /* the most per block */
    size_t shared_bytes;       /* the most dynamic shared memory */
    size_t plain_shared_bytes; /* the most that needs no call to prepare_launch */
    uint8_t cluster[3];        /* fixed at compile time, or all 0 */
    bool can_await; /* it was compiled for an architecture that has the wait of stf_launch.awaits */
};

#define STFI_UNKNOWN_COUNT UINT32_MAX
#define STFI_MAX_TRIED_PARAMS 256

/* Device memory that comes from the back end, in bytes. */
struct stfi_memory_account {
    size_t cap; /* or 0 */
    size_t held;
    size_t peak;
};

struct stfi_traffic {
    uint64_t spread_epochs;
    uint64_t peer_bytes;
    uint64_t staged_bytes;
};

struct stfi_backend_ops {
    /* Waits first. Called outside enter and leave. */
    stf_status (*destroy)(struct stfi_backend *backend);

    /* For a shared cache, outside enter and leave; NULL where there is nothing to keep. An idle
     * back end is set aside, and lets go of a borrowed stream. It is taken over, with the stream of
     * the settled params, if it is the one that they would have made. */
    void (*set_aside)(struct stfi_backend *backend);
    bool (*take_over)(struct stfi_backend *backend, const stf_context_params *params);

    /* Make the back end's CUDA context the thread's current one, and restore the caller's. They
     * nest. Entering fails with STF_ERROR_DEVICE_FAULT once that context is gone; the functions
     * that release, discard or destroy may still be called then. */
    stf_status (*enter)(struct stfi_backend *backend);
    void (*leave)(struct stfi_backend *backend);

    /* Refuses if work cannot be queued now. Comes before anything that queues work or waits. */
    stf_status (*check_stream)(struct stfi_backend *backend);
    stf_status (*wait)(struct stfi_backend *backend); /* may be called outside enter and leave */
    stf_status (*is_idle)(struct stfi_backend *backend, bool *idle);

    /* Order later work after the caller's stream or event, or the stream's later work after all
     * so far. NULL is the legacy stream. */
    stf_status (*follow_stream)(struct stfi_backend *backend, struct CUstream_st *stream);
    stf_status (*follow_event)(struct stfi_backend *backend, struct CUevent_st *event);
    stf_status (*precede_stream)(struct stfi_backend *backend, struct CUstream_st *stream);

    /* Waits for the caller's streams too. */
    stf_status (*wait_for_device)(struct stfi_backend *backend);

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

    /* The same for a replica, which only queued work touches. NULL on the host back end. */
    stf_status (*allocate_in)(struct stfi_backend *backend, unsigned store, size_t size,
                              void **memory);
    stf_status (*release_in)(struct stfi_backend *backend, unsigned store, size_t size,
                             void *memory);

    /* Queues the copies that bring all of a scattered datum to device 0, and notes them in its
     * directory, also those before a failure. NULL on the host back end. */
    stf_status (*gather)(struct stfi_backend *backend, const struct stfi_datum *whole);

    /* Returns idle memory to the system. Called right after a wait. */
    stf_status (*trim)(struct stfi_backend *backend);

    /* Queues a move between two copies of a datum. Only one run of bytes may be pageable. */
    stf_status (*move)(struct stfi_backend *backend, const struct stfi_move_request *request);

    /* NULL where kernels run as their host versions. `param_count` may be STFI_UNKNOWN_COUNT. */
    stf_status (*inspect_kernel)(struct stfi_backend *backend, const stf_function *function,
                                 uint32_t param_count, struct stfi_kernel_info *info);

    /* Compiles and loads generated source, once in a process. NULL where inspect_kernel is. */
    stf_status (*load_program)(struct stfi_backend *backend, const struct stfi_program *program,
                               const void **kernel);

    /* Readies a kernel for a launch with attributes or much shared memory, and says how many
     * of its blocks the device holds at once, unless it has clusters and is not cooperative. */
    stf_status (*prepare_launch)(struct stfi_backend *backend, const struct stfi_kernel_info *info,
                                 size_t threads, size_t shared_bytes,
                                 struct stfi_attributes attributes, size_t *max_blocks);

    /* Asks the driver whether it would take that launch. The kernel has at most
     * STFI_MAX_TRIED_PARAMS parameters. */
    stf_status (*try_cooperative)(struct stfi_backend *backend, const void *kernel, size_t threads,
                                  size_t blocks, bool *accepted);

    /* May move the shared arena, and set refused_blocks. */
    stf_status (*build)(struct stfi_backend *backend, const struct stfi_job *job,
                        struct stfi_executable **executable);

    /* Gives one operation the job's values, for later launches. Never called for host calls and
     * direct operations, which take theirs at each launch. After a failure the executable is only
     * fit to be discarded. NULL where every launch takes all its values from its job, as that of
     * a spread job always does. */
    stf_status (*patch)(struct stfi_backend *backend, struct stfi_executable *executable,
                        const struct stfi_job *job, uint32_t op);

    /* Nothing of the job is used after this returns. May set its ran_in_part. */
    stf_status (*launch)(struct stfi_backend *backend, struct stfi_executable *executable,
                         struct stfi_job *job);

    /* Refuses a job that a launch would refuse before its first operation. May be NULL. */
    stf_status (*check_job)(struct stfi_backend *backend, const struct stfi_job *job);

    /* Queues one operation that works, with no executable. A failure may follow part of it. */
    stf_status (*run_op)(struct stfi_backend *backend, struct stfi_placed_job placed, uint32_t op);

    /* Around building and launching a job with a timed probe. Taking waits, and puts the launch's
     * stamps in the probe. NULL where a launch puts them there itself. */
    stf_status (*start_stamps)(struct stfi_backend *backend);
    stf_status (*take_stamps)(struct stfi_backend *backend, struct stfi_probe *probe);

    /* Its unfinished launches still run. */
    void (*discard)(struct stfi_backend *backend, struct stfi_executable *executable);

    /* The device's time for what is queued between start and stop. Starting makes a stopwatch if
     * there is none, also when it fails. Reading does not wait. NULL on the host back end. */
    stf_status (*start_stopwatch)(struct stfi_backend *backend, struct stfi_stopwatch **watch);
    stf_status (*stop_stopwatch)(struct stfi_backend *backend, struct stfi_stopwatch *watch);
    stf_status (*read_stopwatch)(struct stfi_backend *backend, const struct stfi_stopwatch *watch,
                                 bool *ready, double *us);
    void (*free_stopwatch)(struct stfi_backend *backend, struct stfi_stopwatch *watch);
};

struct stfi_backend {
    const struct stfi_backend_ops *ops;
    struct stfi_error *error;
    stf_backend kind;
    bool unified; /* host and device are one place */
    struct CUstream_st *stream;
    bool borrows_stream;
    struct stfi_limits limits;
    struct stfi_memory_account memory; /* device 0's */
    struct stfi_host_failures host_failures;
    char description[384];
    struct stfi_links links;
    struct stfi_memory_account other_memory[STF_MAX_DEVICES - 1];
    struct stfi_traffic traffic;

    uint64_t arena_version; /* counts the addresses that the arena which graphs share has had */
    uint64_t unpinnings;    /* counts the blocks of host memory that have gone back to CUDA */
    bool refused_blocks;    /* a build has failed that may work if the host drives its blocks */
};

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

/* The back ends. A NULL `no_gpu_reason` means that the user chose the host. */
stf_status stfi_host_backend_create(const stf_context_params *params, const char *no_gpu_reason,
                                    struct stfi_error *error, struct stfi_backend **backend);

/* The graph or the stream back end. Fails with STF_ERROR_NO_GPU, and the bare reason as the
 * message, where there is none. */
stf_status stfi_cuda_backend_create(const stf_context_params *params, struct stfi_error *error,
                                    struct stfi_backend **backend);

/* Whether CUDA knows the memory as device or managed memory. */
bool stfi_cuda_backend_owns(const void *memory);

#endif
