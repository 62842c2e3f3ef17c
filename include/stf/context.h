/* The context, which owns data, records tasks, and runs them one epoch at a time. An epoch is the
 * tasks that are recorded between two submits.
 *
 * Only one thread at a time may use a context, unless it was created with `concurrent`. Different
 * contexts are independent. No call changes the calling thread's current CUDA device, its current
 * CUDA context or its pending CUDA error. */
#ifndef STF_CONTEXT_H
#define STF_CONTEXT_H

#include <stf/cache.h>
#include <stf/memory.h>

STF_BEGIN_C_

/* How a context runs its epochs. */
typedef enum STF_WIDE_ stf_backend {
    /* The back end that the environment variable STF_BACKEND names: "graph", "stream" or "host". If
     * that is not set, the graph back end, or the host back end where there is no usable GPU. */
    STF_DEFAULT_BACKEND = 0,
    STF_GRAPH_BACKEND = 1, /* each epoch is a CUDA graph */
    STF_HOST_BACKEND = 2,  /* the calling thread runs each task's host version, inside stf_submit */
    STF_STREAM_BACKEND = 3 /* stf_submit issues each task to a pool of streams, ordered by events */
} stf_backend;

/* When a recorded task runs. */
typedef enum STF_WIDE_ stf_execution {
    /* The mode that the environment variable STF_EXECUTION names: "deferred", "eager",
     * "blocking" or "automatic". If that is not set, deferred. */
    STF_EXECUTE_DEFAULT = 0,
    STF_EXECUTE_DEFERRED = 1, /* tasks run when their epoch is submitted */

    /* Each task is launched as soon as it is recorded, as an epoch of its own. So tasks do not
     * overlap, and no datum is a temporary. After a task fails, later tasks are refused until the
     * next submit, which returns the error again. In this mode the default back end on a GPU is the
     * stream back end. */
    STF_EXECUTE_EAGER = 2,

    /* Like eager, but the call that records a task also waits for it. A device fault is then
     * reported for the task that caused it. */
    STF_EXECUTE_BLOCKING = 3,

    /* stf ends epochs itself, so the program needs no stf_submit. It looks for a sequence of tasks
     * that repeats, and ends an epoch where that does. The places depend only on the calls that the
     * program makes. A call that records a task may first submit those before it, and fails as in
     * the eager mode if that fails. */
    STF_EXECUTE_AUTOMATIC = 4
} stf_execution;

typedef struct stf_context_params {
    stf_backend backend;
    stf_execution execution;

    /* Set use_device to run on the CUDA device `device`. By default the context uses the device of
     * `stream`, or else the calling thread's current device. Naming a device rules out the host
     * back end, whatever STF_BACKEND says. */
    bool use_device;
    int device;

    /* A stream of yours for the context to borrow, which must outlive the context. By default the
     * context creates a non-blocking stream. Pass cudaStreamLegacy for the default stream;
     * cudaStreamPerThread is refused. Naming a stream also rules out the host back end.
     *
     * All work runs in the CUDA context of this stream. Without a stream, it runs in the calling
     * thread's current CUDA context if that is on the device, and else in the primary context. */
    struct CUstream_st *stream;

    /* How many epochs with host tasks may be unfinished before stf_submit waits. Each such epoch
     * keeps a copy of its host tasks' arguments. The default is 128, and the limit is 65,536.
     *
     * CUDA's own queue can fill first. With driver 580 it holds about 28 epochs that have host
     * tasks, or 1,000 that have none. */
    unsigned max_in_flight;

    /* Optional. Called with on_error_user for each new error; see stf/status.h. */
    stf_error_callback on_error;
    void *on_error_user;

    /* Optional. Provides device memory in place of stf's pools; see stf/memory.h. The struct is
     * copied. What it points to must outlive the context, and the shared cache if there is one. */
    const stf_allocator *allocator;

    /* Optional. Passes cached graphs from one context to the next; see stf/cache.h. */
    stf_shared_cache *shared_cache;

    /* Lets several threads call the context at once, up to the call that destroys it.
     *
     * - Each call locks the context, and keeps the lock while it waits. Tasks are ordered by when
     *   their calls got the lock.
     * - A thread also keeps the lock for the whole of a region or a recording, and from
     *   stf_label_next_task or stf_next_task_on_stream until it records that task.
     * - Each thread has its own latest error.
     * - All threads record into one epoch, and any of them may submit it.
     * - If that epoch fails, every other thread with a task in it gets the error too. It comes from
     *   that thread's next submit, wait, acquire, read, freeze or destroy of wrapped data. */
    bool concurrent;

    /* Sends copies between `devices` through the host, as if they had no peer access. */
    bool no_peer_access;

    /* Up to 16 CUDA devices for a multi-device context, in place of use_device and `device`.
     *
     * - stf/place.h numbers them from 0, in this order.
     * - The first is the context's own device. The context's stream and any wrapped device memory
     *   are on it.
     * - All must have the same compute capability and the same number of multiprocessors.
     * - A device may be listed several times. Each entry then has its own copies of data.
     * - The host back end uses only the count. */
    const int *devices;
    size_t device_count;

    uint64_t reserved[11];
} stf_context_params;

/* Totals since the context was created, except where a field says "now". */
typedef struct stf_counters {
    uint64_t tasks;         /* launched */
    uint64_t pending_tasks; /* now recorded and not yet submitted */
    uint64_t epochs;        /* launched; a submit with no tasks is not an epoch */

    uint64_t hits; /* hits + misses = epochs */
    uint64_t misses;
    uint64_t patched_nodes;  /* nodes given new values on a hit */
    uint64_t instantiations; /* graphs built: for a miss, or as a variant (see stf/cache.h) */
    uint64_t evictions;      /* cache entries dropped for a limit or for lack of memory */
    uint64_t cache_entries;  /* held now */
    uint64_t cache_bytes;    /* held now: an estimate of host and device memory together */

    /* What the optimiser did (see stf/optimiser.h), summed over the epochs launched. The body of a
     * region counts once per launch, however often it runs. In these names a "block" is a region,
     * and "laned" means run as chains. */
    uint64_t fused_loops;          /* loops merged into an earlier loop over the same box */
    uint64_t register_temporaries; /* temporaries that were never allocated */
    uint64_t folded_loops;         /* loops of one point that ran at the end of another loop */
    uint64_t resident_blocks;      /* repeat and while regions that ran as one kernel */
    uint64_t laned_epochs;         /* epochs that ran as a few chains, trials included */
    uint64_t overlapped_kernels;   /* kernels allowed to launch before their predecessor ended */
    uint64_t kernel_fills;         /* fills that ran as a kernel in place of a memset */
    uint64_t urgent_tasks;         /* tasks that got a higher priority */
    uint64_t unfusable_epochs;     /* epochs left unfused, as the fused code did not compile */

    /* Device memory for data, temporaries and scratch. Wrapped memory does not count. */
    uint64_t device_bytes;      /* held now, on all devices */
    uint64_t peak_device_bytes; /* the sum of each device's peak */

    /* For several devices; see stf/place.h. A "spread" epoch is a multi-device epoch: one with a
     * task that may run on a device other than 0, or with a device task that uses stf_placed. */
    uint64_t spread_epochs; /* multi-device epochs launched */
    uint64_t peer_bytes;    /* copied from one device straight to another */
    uint64_t staged_bytes;  /* copied from one device to another through the host */

    /* Launches that stencil kernels have saved (see STF_PASS_STENCILS), counted as fused_loops is:
     * all loops of such a kernel but its first, or all of a repeat's. */
    uint64_t stencil_loops;

    uint64_t in_order_epochs; /* ran without a graph of their own (see stf/cache.h) */
    uint64_t piece_tasks;     /* of those epochs' kernels, the ones that ran in a known piece */

    /* For data that do not fit on the device; see stf/memory.h. */
    uint64_t spill_epochs;    /* ran with some of their data kept on the host */
    uint64_t spill_in_bytes;  /* of those data, copied to the device */
    uint64_t spill_out_bytes; /* copied to the host, in those epochs or to make room between any */
    uint64_t pinned_bytes;    /* pinned host memory held now, idle memory included */

    uint64_t reserved[18];
} stf_counters;

/* Creates a context, which you must free with stf_context_destroy. `params` may be NULL for the
 * defaults. On failure *ctx is NULL, and the message goes to params->on_error.
 *
 * If there is no usable GPU, a default context uses the host back end. It is STF_ERROR_NO_GPU
 * instead if you ask for the graph or stream back end, or set use_device or `stream`. */
STF_API stf_status stf_context_create(stf_context **ctx, const stf_context_params *params);

/* Submits the pending epoch, waits for all work, writes wrapped data back, and frees the context
 * and all its data. NULL is accepted.
 *
 * Returns the first failure. The context is freed even then, except after STF_ERROR_CAPTURING and
 * STF_ERROR_IN_HOST_TASK, which mean that nothing was done. */
STF_API stf_status stf_context_destroy(stf_context *ctx);

/* Ends the pending epoch, and launches its tasks to run after those of earlier epochs. Returns the
 * epoch's error if any of its tasks was refused.
 *
 * It normally returns without waiting for the tasks. It can wait:
 *
 * - when max_in_flight is reached;
 * - while it uploads wrapped pageable memory;
 * - for the conditions of a host-driven region (see stf/control.h);
 * - while tasks are timed or checked (see stf/watch.h and stf_costs_measure);
 * - to make room after running out of memory (see stf/memory.h);
 * - where the CUDA driver itself waits, as it can on a cache miss;
 * - on the host back end, where it runs the tasks itself. */
STF_API stf_status stf_submit(stf_context *ctx);

/* Submits the pending epoch, and waits for all of the context's work. It does not write wrapped
 * host memory back: acquire or destroy the datum for that. */
STF_API stf_status stf_wait(stf_context *ctx);

/* Drops the pending epoch's tasks, and its error if it has failed. Data keep their contents, and
 * those that were destroyed stay destroyed. It is refused while a region or a recording is open. In
 * a concurrent context, other threads that had tasks in the epoch get STF_ERROR_INVALID_ARGUMENT,
 * as for an epoch that failed. */
STF_API stf_status stf_discard(stf_context *ctx);

/* Sets *idle to whether the context has no pending or running task. It does not wait for tasks. */
STF_API stf_status stf_context_is_idle(stf_context *ctx, bool *idle);

/* The back end in use. For a live context it is never STF_DEFAULT_BACKEND. */
STF_API stf_backend stf_context_backend(const stf_context *ctx);

/* Describes the back end for people. The text lives as long as the context. Examples are "graph on
 * NVIDIA H200 (device 0)" and "host (no GPU: ...)". */
STF_API const char *stf_context_description(const stf_context *ctx);

/* The stream that epochs are launched on, or NULL on the host back end.
 *
 * Work that you queue on it after stf_submit runs after that epoch and before the next. Such work
 * may read wrapped device memory. To write that memory, freeze the datum (see stf/interop.h). */
STF_API struct CUstream_st *stf_context_stream(const stf_context *ctx);

/* Copies the current counters to *counters. It neither submits nor waits. */
STF_API stf_status stf_context_counters(stf_context *ctx, stf_counters *counters);

/* Names the next task that is recorded, in place of its site's name. The text is copied. Labels
 * appear in messages and have no effect on the cache. */
STF_API stf_status stf_label_next_task(stf_context *ctx, const char *label);

STF_END_C_

#endif
