/* What only the graph and stream back ends do. graph/backend.c defines these functions, and the
 * rules of backend.h apply to them. */
#ifndef STF_LIB_EXEC_GPU_H
#define STF_LIB_EXEC_GPU_H

#include "lib/exec/backend.h"
#include "lib/ir/program.h"

struct stfi_part;
struct stfi_stopwatch;
struct CUgraph_st;

/* A kernel's handle is a cudaKernel_t, or a CUfunction with this bit set, which no address in a
 * process has. So only the code that passes a handle to CUDA need tell them apart. */
#define STFI_DRIVER_FUNCTION_BIT (~(UINTPTR_MAX >> 1))

static inline const void *stfi_handle_of_driver_function(struct CUfunc_st *function) {
    return function ? (const void *)((uintptr_t)function | STFI_DRIVER_FUNCTION_BIT) : NULL;
}

/* NULL if the handle is no CUfunction. */
static inline struct CUfunc_st *stfi_driver_function(const void *handle) {
    const uintptr_t bits = (uintptr_t)handle;
    return bits & STFI_DRIVER_FUNCTION_BIT ? (struct CUfunc_st *)(bits ^ STFI_DRIVER_FUNCTION_BIT)
                                           : NULL;
}

/* What a back end finds out about a kernel. */
struct stfi_kernel_info {
    const void *handle;
    struct stfi_buffer param_sizes; /* of uint32_t */
    uint32_t param_count;
    size_t threads;            /* the most per block */
    size_t shared_bytes;       /* the most dynamic shared memory */
    size_t plain_shared_bytes; /* the most that needs no call to stfi_gpu_prepare_launch */
    uint8_t cluster[3];        /* fixed at compile time, or all 0 */
    bool can_await; /* it was compiled for an architecture that has the wait of stf_launch.awaits */
};

#define STFI_UNKNOWN_COUNT UINT32_MAX
#define STFI_MAX_TRIED_PARAMS 256

/* The graph or the stream back end. Fails with STF_ERROR_NO_GPU, and the bare reason as the
 * message, where there is none. */
stf_status stfi_cuda_backend_create(const stf_context_params *params, struct stfi_error *error,
                                    struct stfi_backend **backend);

/* Whether CUDA knows the memory as device or managed memory. */
bool stfi_cuda_backend_owns(const void *memory);

/* For a shared cache, outside enter and leave. An idle
 * back end is set aside, and lets go of a borrowed stream. It is taken over, with the stream of
 * the settled params, if it is the one that they would have made. */
void stfi_gpu_set_aside(struct stfi_backend *backend);
bool stfi_gpu_take_over(struct stfi_backend *backend, const stf_context_params *params);

/* Device 0's, in bytes. */
stf_status stfi_gpu_memory_info(struct stfi_backend *backend, size_t *unused, size_t *total);

/* Order later work after the caller's stream, or the stream's later work after all
 * so far. It may be on any of the context's devices. NULL is device 0's legacy stream. */
stf_status stfi_gpu_follow_stream(struct stfi_backend *backend, struct CUstream_st *stream);
stf_status stfi_gpu_precede_stream(struct stfi_backend *backend, struct CUstream_st *stream);

/* Epochs, and all that backend.h describes, are on the main queue. Copies to the host can run
 * beside them on the others, which only events order against it. */
enum stfi_queue { STFI_MAIN_QUEUE, STFI_READ_QUEUE, STFI_BACKGROUND_QUEUE, STFI_QUEUES };

/* Recording makes an event if there is none, also when it then fails. Freeing takes NULL too. */
stf_status stfi_gpu_record_event(struct stfi_backend *backend, enum stfi_queue queue,
                                 struct CUevent_st **event);
void stfi_gpu_free_event(struct stfi_backend *backend, struct CUevent_st *event);

/* These make a queue's later work, the calling thread, or a stream of the caller's wait for the
 * event. The last only checks the stream if the event is NULL. */
stf_status stfi_gpu_follow_event(struct stfi_backend *backend, enum stfi_queue queue,
                                 struct CUevent_st *event);
stf_status stfi_gpu_await_event(struct stfi_backend *backend, struct CUevent_st *event, bool blocks,
                                bool *done);
stf_status stfi_gpu_event_precedes(struct stfi_backend *backend, struct CUevent_st *event,
                                   struct CUstream_st *stream);

stf_status stfi_gpu_move(struct stfi_backend *backend, enum stfi_queue queue,
                         const struct stfi_move_request *request);

/* The function runs on a thread of CUDA's, unless the device faults first. */
stf_status stfi_gpu_call(struct stfi_backend *backend, enum stfi_queue queue,
                         void (*function)(void *), void *user);

stf_status stfi_gpu_drain(struct stfi_backend *backend, enum stfi_queue queue);

/* Changes whenever the device has gone on without a polled host task, which makes the results of
 * its work wrong until the next wait. Any thread may ask, at any time. */
uint64_t stfi_gpu_losses(struct stfi_backend *backend);

/* Exporting a job that has no host calls and no direct operations. A failure in a capture
 * invalidates it, unless it is the check's. */
stf_status stfi_gpu_check_capture(struct stfi_backend *backend, struct CUstream_st *stream);
stf_status stfi_gpu_export_to_capture(struct stfi_backend *backend, struct stfi_bound_job bound,
                                      struct CUstream_st *stream);
stf_status stfi_gpu_export_graph(struct stfi_backend *backend, struct stfi_bound_job bound,
                                 struct CUgraph_st **graph);

/* While the main queue's stream is idle and being captured, another stands in for it. A second call
 * undoes the first, and cannot fail. */
stf_status stfi_gpu_swap_main_queue(struct stfi_backend *backend);

/* About what the graph of a plan takes, besides its regions and captures. */
size_t stfi_gpu_graph_bytes(const struct stfi_dag *plan);

/* Waits for the caller's streams too, on all of the context's devices. */
stf_status stfi_gpu_wait_for_device(struct stfi_backend *backend);

/* Releases host memory that no queued work uses. */
void stfi_gpu_release_idle(struct stfi_backend *backend, size_t size, void *memory);

/* Allocate and release a replica, which only queued work touches. */
stf_status stfi_gpu_allocate_in(struct stfi_backend *backend, unsigned store, size_t size,
                                void **memory);
stf_status stfi_gpu_release_in(struct stfi_backend *backend, unsigned store, size_t size,
                               void *memory);

/* Queues a copy from one replica to another on the same device. */
stf_status stfi_gpu_copy_within(struct stfi_backend *backend, unsigned device, void *target,
                                const void *source, size_t size);

/* Queues the copies that bring part of a scattered datum to a store, and notes them in its
 * directory, also those before a failure. */
stf_status stfi_gpu_gather(struct stfi_backend *backend, const struct stfi_datum *whole,
                           const struct stfi_part *part, unsigned store);

/* Queues those that bring all of it to its host copy. */
stf_status stfi_gpu_download(struct stfi_backend *backend, const struct stfi_datum *whole);

/* `param_count` may be STFI_UNKNOWN_COUNT. */
stf_status stfi_gpu_inspect_kernel(struct stfi_backend *backend, const stf_function *function,
                                   uint32_t param_count, struct stfi_kernel_info *info);

/* Loads generated source, once in a process, and first compiles it if need be. */
stf_status stfi_gpu_load_program(struct stfi_backend *backend, const struct stfi_program *program,
                                 const void **kernel);

/* Readies a kernel for a launch with attributes or much shared memory, and says how many
 * of its blocks the device holds at once, unless it has clusters and is not cooperative. */
stf_status stfi_gpu_prepare_launch(struct stfi_backend *backend,
                                   const struct stfi_kernel_info *info, size_t threads,
                                   size_t shared_bytes, struct stfi_attributes attributes,
                                   size_t *max_blocks);

/* Asks the driver whether it would take that launch. The kernel has at most
 * STFI_MAX_TRIED_PARAMS parameters. */
stf_status stfi_gpu_try_cooperative(struct stfi_backend *backend, const void *kernel,
                                    size_t threads, size_t blocks, bool *accepted);

/* Gives one operation of a graph the job's values, for later launches. Never called for host calls
 * and direct operations, which take theirs at each launch. After a failure the executable is only
 * fit to be discarded. */
stf_status stfi_gpu_patch(struct stfi_backend *backend, struct stfi_executable *executable,
                          const struct stfi_job *job, uint32_t op);

/* Refuses a job that a launch would refuse before its first operation. */
stf_status stfi_gpu_check_job(struct stfi_backend *backend, const struct stfi_job *job);

/* Around building and launching a job with a timed probe. Taking waits, and puts the launch's
 * stamps in the probe. */
stf_status stfi_gpu_start_stamps(struct stfi_backend *backend);
stf_status stfi_gpu_take_stamps(struct stfi_backend *backend, struct stfi_probe *probe);

/* The device's time for what is queued between start and stop. Starting makes a stopwatch if
 * there is none, also when it fails. Reading does not wait. */
stf_status stfi_gpu_start_stopwatch(struct stfi_backend *backend, struct stfi_stopwatch **watch);
stf_status stfi_gpu_stop_stopwatch(struct stfi_backend *backend, struct stfi_stopwatch *watch);
stf_status stfi_gpu_read_stopwatch(struct stfi_backend *backend, const struct stfi_stopwatch *watch,
                                   bool *ready, double *us);
void stfi_gpu_free_stopwatch(struct stfi_backend *backend, struct stfi_stopwatch *watch);

#endif
