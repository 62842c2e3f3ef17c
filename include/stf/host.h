/* Host tasks: C functions that run on the CPU, ordered with other tasks by the data that they
 * use. */
#ifndef STF_HOST_H
#define STF_HOST_H

#include <stf/arg.h>
#include <stf/launch.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

/* The arguments of a host task, a host version or a stream task. They are valid until the function
 * returns. Later releases may add fields at the end. */
typedef struct stf_host_call {
    /* One view per argument, in order, with tokens left out. A value is a view of one element,
     * which is a copy that you must not write. The copy is aligned for any type of its size, up to
     * an alignment of 64 bytes. */
    const stf_view *args;
    size_t arg_count;

    /* For a kernel's host version: the grid, block and shared_bytes of the launch that it replaces.
     * A host version is called once for the whole grid, and not at all for an empty grid. NULL for
     * a host task. */
    const stf_launch *launch;

    /* For a stream task (see stf/stream.h), the stream to issue work on. Otherwise NULL. */
    struct CUstream_st *stream;

    /* The task's label (see stf_label_next_task), or else its site's name. Never NULL. */
    const char *label;

    /* For a stream task, its device: as an index into stf_context_params.devices, and as a CUDA
     * ordinal. Both are -1 for a function that works on the host. */
    int device;
    int ordinal;

    /* For stf_stream_across (see stf/stream.h), a call for each member of its grid, with that
     * member's arguments, stream and device. The first is this call. Any other task is its own only
     * member. */
    unsigned member_count;
    const struct stf_host_call *const *members;
} stf_host_call;

/* Returns 0 for success, and any other number to report failure (see stf/status.h).
 *
 * On a GPU back end, a host task runs on one of CUDA's threads, or of stf's. It must not call CUDA
 * or stf, throw an exception, or wait for another task. */
typedef int (*stf_host_function)(const stf_host_call *call);

/* These get the argument at `index`, which counts from 0 and skips tokens.
 *
 * - stf_host_pointer gives the pointer for a datum, stf_scratch or stf_null.
 * - stf_host_value gives a value. Use it also for a value that is itself a pointer.
 * - stf_host_count gives the number of elements. */
#define stf_host_pointer(call, index, type) ((type *)(call)->args[index].ptr)
#define stf_host_value(call, index, type) (*(type const *)(call)->args[index].ptr)
#define stf_host_count(call, index) stf_shape_count(&(call)->args[index].shape)

typedef struct stf_host_params {
    stf_host_function function;
    stf_site site;
    uint64_t reserved[4];
} stf_host_params;

/* Records a host task. The macro stf_host calls this. */
STF_API stf_status stf_record_host(stf_context *ctx, const stf_host_params *params,
                                   const stf_arg *args, size_t arg_count);

/* Records a background task: a host task that only reads, and that later tasks do not wait for. The
 * macro stf_background calls this. Its arguments are values, and stf_in of data or tiles.
 *
 * - It sees copies of its data as they are at its place in the program. Use each view's shape, as
 *   the copies may be packed.
 * - Background tasks run one at a time, in order, on a thread of stf's. They are not ordered with
 *   other host tasks, and take no tokens. On the host back end they are ordinary host tasks.
 * - stf_wait and stf_context_destroy wait for them. A failure is reported as a host task's is.
 * - The call waits while the copies would pass max_background_bytes. If the pending epoch's own
 *   background tasks are the cause, it first submits that epoch.
 * - It is refused in a region or a recording, and after stf_next_task_on_stream. */
STF_API stf_status stf_record_background(stf_context *ctx, const stf_host_params *params,
                                         const stf_arg *args, size_t arg_count);

typedef struct stf_host_settings {
    /* Runs host tasks on a thread of stf's that polls for them, which takes a core while any are
     * queued. That makes a trip to the host several times as fast. The environment variable
     * STF_HOST_TASKS=polled forces this. It has no effect on the host back end, or on a GPU whose
     * kernels have a time limit, as a display's do.
     *
     * The device waits in a kernel, for as long as a task takes. It gives up if the whole process
     * stands still for 5 seconds, as at a breakpoint. The next call that waits then returns
     * STF_ERROR_HOST_TASK, and every datum that was written since the last wait becomes unwritten.
     */
    bool polled;

    /* Bounds the copies of unfinished background tasks, each of which counts as at least 64 KiB.
     * They take this much on the device, and as much in pinned memory. One task may always run,
     * however large. The default is 64 MiB, or room for two tasks if that is more. */
    size_t max_background_bytes;

    uint64_t reserved[6];
} stf_host_settings;

/* Replaces all of these settings. NULL restores the defaults. A change of `polled` empties the
 * cache. */
STF_API stf_status stf_host_configure(stf_context *ctx, const stf_host_settings *settings);

typedef struct stf_function_pair_ {
    stf_host_function function;
    stf_host_function host;
} stf_function_pair_;

static inline stf_function_pair_ stf_pair_(stf_host_function function, stf_host_function host) {
    stf_function_pair_ pair = {function, host};
    return pair;
}

static inline stf_status stf_host_(stf_context *ctx, stf_site site, stf_host_function function,
                                   const stf_arg *args, size_t arg_count) {
    stf_host_params params = {function, site, {0}};
    return stf_record_host(ctx, &params, args, arg_count);
}

static inline stf_status stf_background_(stf_context *ctx, stf_site site,
                                         stf_host_function function, const stf_arg *args,
                                         size_t arg_count) {
    stf_host_params params = {function, site, {0}};
    return stf_record_background(ctx, &params, args, arg_count);
}

STF_END_C_

/* stf_host(ctx, function, arguments...) records a host task, and returns a status.
 * stf_background does the same for a background task.
 *
 * stf_with_host(function, host_version) pairs a function with the version to run on the host back
 * end. Pass it in place of a stream task's function or, in C++, in place of a kernel. */
#define STF_FIRST_NAME_(first, ...) #first

#ifndef __cplusplus

#define stf_with_host(function, host) stf_pair_((function), (host))

#define stf_host(ctx, ...)                                                                         \
    STF_HOST_((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__, STF_END_)
#define STF_HOST_(ctx, site, function, ...) stf_host_(ctx, site, (function), STF_ARGS_(__VA_ARGS__))

#define stf_background(ctx, ...)                                                                   \
    STF_BACKGROUND_((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__, STF_END_)
#define STF_BACKGROUND_(ctx, site, function, ...)                                                  \
    stf_background_(ctx, site, (function), STF_ARGS_(__VA_ARGS__))

#else

namespace stf_detail {

inline stf_function_pair_ with_host(stf_host_function function, stf_host_function host) {
    return {function, host};
}

template <class... Args>
inline stf_status host(stf_context *ctx, stf_site site, stf_host_function function,
                       const Args &...args) {
    const stf_arg list[] = {as_arg(args)..., stf_arg{}};
    return stf_host_(ctx, site, function, list, sizeof...(Args));
}

template <class... Args>
inline stf_status background(stf_context *ctx, stf_site site, stf_host_function function,
                             const Args &...args) {
    const stf_arg list[] = {as_arg(args)..., stf_arg{}};
    return stf_background_(ctx, site, function, list, sizeof...(Args));
}

} // namespace stf_detail

#define stf_with_host(function, host) stf_detail::with_host((function), (host))

#define stf_host(ctx, ...)                                                                         \
    stf_detail::host((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__)

#define stf_background(ctx, ...)                                                                   \
    stf_detail::background((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__)

#endif

#endif
