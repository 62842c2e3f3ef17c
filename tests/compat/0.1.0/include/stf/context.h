/* The context: it owns data, records tasks, and runs them one epoch at a time.
 *
 * One thread at a time may use a context, unless it is created as `concurrent`. Different contexts
 * are independent. No call changes the calling thread's current CUDA device. */
#ifndef STF_CONTEXT_H
#define STF_CONTEXT_H

#include <stf/cache.h>
#include <stf/memory.h>

STF_BEGIN_C_

typedef enum stf_backend {
    /* The environment variable STF_BACKEND ("graph", "stream" or "host") if it is set. Otherwise
     * the graph back end, or the host back end where there is no GPU. */
    STF_DEFAULT_BACKEND = 0,
    STF_GRAPH_BACKEND = 1, /* each epoch is a CUDA graph */
    STF_HOST_BACKEND = 2,  /* the calling thread runs each task's host version, inside stf_submit */
    STF_STREAM_BACKEND = 3 /* stf_submit issues each task to a pool of streams, ordered by events */
} stf_backend;

typedef enum stf_execution {
    /* The environment variable STF_EXECUTION ("deferred", "eager" or "blocking") if it is set, and
     * otherwise deferred. */
    STF_EXECUTE_DEFAULT = 0,
    STF_EXECUTE_DEFERRED = 1, /* tasks run when their epoch is submitted */

    /* Each task is launched as it is recorded, as an epoch of its own, so tasks do not overlap and
     * no datum is a temporary. A task that fails still stops those after it until the next submit,
     * which returns the error again. The default back end is then the stream back end. */
    STF_EXECUTE_EAGER = 2,

    /* The same, and recording waits for the task, so that a device fault is blamed on it. */
    STF_EXECUTE_BLOCKING = 3
} stf_execution;

typedef struct stf_context_params {
    stf_backend backend;
    stf_execution execution;

    /* With use_device, the CUDA device to run on. The default is the stream's device, or the
     * calling thread's current one. */
    bool use_device;
    int device;

    /* A stream to borrow, which must outlive the context; cudaStreamLegacy names the default
     * stream. By default the context creates a non-blocking stream. Naming a stream or a device
     * rules out the host back end, whatever STF_BACKEND says. */
    struct CUstream_st *stream;

    /* How many epochs that hold host tasks may be unfinished before stf_submit blocks. Each keeps
     * a copy of its host tasks' arguments. Default 128, at most 65,536. CUDA's own queue can
     * fill first: with driver 580 it holds about 28 epochs with host tasks, and 1,000 without. */
    unsigned max_in_flight;

    stf_error_callback on_error;
    void *on_error_user;

    /* In place of the context's own pool. It is copied; what it points to must outlive the context,
     * and the shared cache if there is one. */
    const stf_allocator *allocator;

    stf_shared_cache *shared_cache;

    /* Any threads may call at once, until the one that destroys it. Each call has the context to
     * itself, also while it waits, and tasks are in the order in which their calls got it. A thread
     * keeps the context from a call that is about its next task until that task, and for the whole
     * of a block or a recording. Each thread has its own latest error. All record into one epoch,
     * which any of them may submit. If that fails, each other thread with a task in it gets the
     * error too, from its next submit, wait, acquire, read, freeze or destroy of wrapped data. */
    bool concurrent;

    /* Copies between the devices below go through the host, as where they have no peer access. */
    bool no_peer_access;

    /* In place of `device`: up to 16 CUDA devices, which stf/place.h numbers from 0 in this order.
     * They must have one compute capability and one number of multiprocessors. One may be listed
     * several times, and then has that many copies of data. The first is the context's own, which
     * has its stream and its wrapped device memory. The host back end takes only the count. */
    const int *devices;
    size_t device_count;

    uint64_t reserved[11];
} stf_context_params;

typedef struct stf_counters {
    uint64_t tasks;         /* launched since the context was created */
    uint64_t pending_tasks; /* recorded and not yet submitted */
    uint64_t epochs;        /* launched; a submit with no tasks is not an epoch */

    uint64_t hits; /* hits + misses = epochs */
    uint64_t misses;
    uint64_t patched_nodes;  /* nodes given new values on a hit */
    uint64_t instantiations; /* one per miss, and one per variant for addresses that recur */
    uint64_t evictions;      /* entries dropped for a limit or for lack of memory */
    uint64_t cache_entries;  /* held now */
    uint64_t cache_bytes;    /* held now: an estimate of host and device memory together */

    /* What the optimiser did, summed over the epochs launched. A block's body counts once. */
    uint64_t fused_loops;          /* joined an earlier loop over the same box */
    uint64_t register_temporaries; /* were never allocated */
    uint64_t folded_loops;         /* of one point, which ran at the end of another loop */
    uint64_t resident_blocks;      /* repeats and whiles that ran as one kernel */
    uint64_t laned_epochs;         /* ran as a few chains, trials included */
    uint64_t overlapped_kernels;   /* could be launched before their predecessor had ended */
    uint64_t kernel_fills;         /* ran as a kernel in place of a memset */
    uint64_t urgent_tasks;         /* got a higher priority */
    uint64_t unfusable_epochs;     /* ran as recorded, as their loops did not compile together */

    /* Device memory for data, temporaries and scratch. Wrapped memory does not count. */
    uint64_t device_bytes;      /* held now, on all devices */
    uint64_t peak_device_bytes; /* the sum of each device's */

    /* See stf/place.h. */
    uint64_t spread_epochs; /* had a task that may be off device 0, or data at a place */
    uint64_t peer_bytes;    /* copied from one device straight to another */
    uint64_t staged_bytes;  /* copied from one device to another through the host */

    uint64_t reserved[25];
} stf_counters;

/* `params` may be NULL. On failure *ctx is NULL. */
STF_API stf_status stf_context_create(stf_context **ctx, const stf_context_params *params);

/* Submits what is pending, waits, writes wrapped data back, and frees the context and all its
 * data. Returns the first failure, and frees the context all the same, except after
 * STF_ERROR_CAPTURING and STF_ERROR_IN_HOST_TASK. NULL is accepted. */
STF_API stf_status stf_context_destroy(stf_context *ctx);

/* Ends the epoch and launches its tasks after those of earlier epochs, without waiting. It may
 * block at max_in_flight, and while it uploads wrapped pageable memory. */
STF_API stf_status stf_submit(stf_context *ctx);

/* Submits what is pending and waits for everything. Wrapped host memory is not written back:
 * acquire or destroy the datum for that. */
STF_API stf_status stf_wait(stf_context *ctx);

/* Sets *idle if no task is pending or running. Never blocks. */
STF_API stf_status stf_context_is_idle(stf_context *ctx, bool *idle);

/* The back end in use, never STF_DEFAULT_BACKEND for a live context. */
STF_API stf_backend stf_context_backend(const stf_context *ctx);

/* The back end in words, for people: "graph on NVIDIA H200 (device 0)", or
 * "host (no GPU: ...)". The text lives as long as the context. */
STF_API const char *stf_context_description(const stf_context *ctx);

/* The stream that epochs are launched on. Work queued on it after stf_submit runs after that
 * epoch, and before the next. It may read wrapped device memory; to write it, freeze the datum (see
 * stf/interop.h). NULL on the host back end. */
STF_API struct CUstream_st *stf_context_stream(const stf_context *ctx);

STF_API stf_status stf_context_counters(stf_context *ctx, stf_counters *counters);

/* Names the next task that is recorded, in place of its site's name. The text is copied. Labels
 * appear in messages and have no effect on the cache. */
STF_API stf_status stf_label_next_task(stf_context *ctx, const char *label);

STF_END_C_

#endif
