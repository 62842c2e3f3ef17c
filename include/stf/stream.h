/* Stream tasks: functions that issue asynchronous CUDA work, such as library calls or a sequence of
 * kernels, on a stream that stf provides.
 *
 *     static int scale(const stf_host_call *call) {
 *         cublasHandle_t blas = stf_host_value(call, 0, cublasHandle_t);
 *         double factor = stf_host_value(call, 1, double);
 *         return cublasSetStream(blas, call->stream) ||
 *                cublasDscal(blas, stf_host_count(call, 2), &factor,
 *                            stf_host_pointer(call, 2, double), 1);
 *     }
 *
 *     stf_stream_pure(ctx, scale, stf_value(cublasHandle_t, blas), stf_value(double, 2),
 *                     stf_inout(x));
 *
 * The function runs on the submitting thread, inside the call that submits. The task's device is
 * current, which is the context's device unless a place says otherwise (see stf/place.h).
 *
 * - Its data and scratch are in device memory. Its values are host copies that last until it
 *   returns.
 * - It returns 0 for success. Any other number fails the epoch with STF_ERROR_STREAM_TASK.
 * - It must not call stf.
 * - It may fork work to other streams with events. It must join them again, even when it fails.
 * - Tasks that may run concurrently get different streams.
 *
 * On the graph back end the stream is being captured, unless the task is STF_CAPTURE_NEVER. So:
 *
 * - The function must not synchronise, query the stream, or copy to or from pageable memory.
 * - It may be called more than once for one epoch, though its work runs only once.
 * - It may allocate memory, but stf_scratch is better. CUDA cannot update a capture that allocates,
 *   so every epoch that calls the function is a cache miss. Dropping such a graph also waits for
 *   earlier epochs. */
#ifndef STF_STREAM_H
#define STF_STREAM_H

#include <stf/host.h>

STF_BEGIN_C_

/* When the graph back end captures a stream task. The stream back end captures nothing, and calls
 * the function in every epoch. */
typedef enum STF_WIDE_ stf_capture {
    /* The function is captured again in every epoch, and the cached graph is updated. */
    STF_CAPTURE_ALWAYS = 0,

    /* You promise that the work depends only on the function, its values, and the addresses and
     * shapes of its data. While those are unchanged, a cache hit does not call the function. */
    STF_CAPTURE_PURE = 1,

    /* For work that cannot be captured, such as work that synchronises or calls MPI. The function
     * is called once per epoch, on a stream that is not being captured. This splits the epoch: the
     * tasks before it and those after it are separate cached graphs. */
    STF_CAPTURE_NEVER = 2
} stf_capture;

typedef struct stf_stream_params {
    stf_host_function function;
    stf_capture capture;

    /* The host version, which the host back end runs in place of `function`. It gets host memory
     * and no stream. May be NULL. */
    stf_host_function host;

    stf_site site;
    uint64_t reserved[4];
} stf_stream_params;

/* Records a stream task. The macros below call this. */
STF_API stf_status stf_record_stream(stf_context *ctx, const stf_stream_params *params,
                                     const stf_arg *args, size_t arg_count);

/* Records a stream task across the current grid of devices (see stf/place.h). The macro
 * stf_stream_across calls this. The function is called once, and finds each member's stream, device
 * and arguments in call->members:
 *
 *     static int clear(const stf_host_call *call) {
 *         for (unsigned m = 0; m < call->member_count; m++) {
 *             const stf_host_call *own = call->members[m];
 *             if (cudaSetDevice(own->ordinal) ||
 *                 cudaMemsetAsync(own->args[0].ptr, 0, stf_host_count(own, 0) * 4, own->stream))
 *                 return 1;
 *         }
 *         return 0;
 *     }
 *
 *     stf_on(ctx, stf_place_blocked())
 *         stf_stream_across(ctx, clear, stf_placed(stf_out(x), stf_place_blocked()));
 *
 *   Argument                       Each member gets
 *   A value                        that value
 *   stf_scratch                    scratch of its own
 *   stf_in                         its own copy of the whole datum
 *   stf_placed, blocked            its share of the datum's last dimension, which may be empty
 *   stf_placed, at another place   the one copy that is there
 *
 * - An stf_out or stf_inout must have a place, unless it is of a token.
 * - Shares follow the members' order, and the first ones are longer by one if need be. They are
 *   what stf_place_blocked gives a loop over the whole datum, whichever kind of grid is current.
 * - The first member's device is current. The function may change that, and stf changes it back.
 * - Every stream starts after all that the task depends on, and its dependents wait for all.
 * - A device that is a member several times has the same stream each time.
 * - At a place that is no grid, and on the host back end, the task has one member, whose shares are
 *   whole. */
STF_API stf_status stf_record_stream_across(stf_context *ctx, const stf_stream_params *params,
                                            const stf_arg *args, size_t arg_count);

static inline stf_status stf_stream_across_(stf_context *ctx, stf_site site,
                                            stf_function_pair_ pair, const stf_arg *args,
                                            size_t arg_count) {
    stf_stream_params params = {pair.function, STF_CAPTURE_ALWAYS, pair.host, site, {0}};
    return stf_record_stream_across(ctx, &params, args, arg_count);
}

static inline stf_status stf_stream_(stf_context *ctx, stf_site site, stf_capture capture,
                                     stf_function_pair_ pair, const stf_arg *args,
                                     size_t arg_count) {
    stf_stream_params params = {pair.function, capture, pair.host, site, {0}};
    return stf_record_stream(ctx, &params, args, arg_count);
}

static inline stf_function_pair_ stf_paired_(stf_function_pair_ pair) {
    return pair;
}

static inline stf_function_pair_ stf_unpaired_(stf_host_function function) {
    return stf_pair_(function, NULL);
}

STF_END_C_

/* Each of these takes (ctx, function, arguments...), records a stream task, and returns a status.
 * The function may be stf_with_host(function, host_version). */
#define stf_stream(ctx, ...) STF_STREAM_(ctx, STF_CAPTURE_ALWAYS, __VA_ARGS__)
#define stf_stream_pure(ctx, ...) STF_STREAM_(ctx, STF_CAPTURE_PURE, __VA_ARGS__)
#define stf_stream_uncaptured(ctx, ...) STF_STREAM_(ctx, STF_CAPTURE_NEVER, __VA_ARGS__)
#define stf_stream_across(ctx, ...) STF_ACROSS_(ctx, __VA_ARGS__)

#ifndef __cplusplus

#define STF_STREAM_(ctx, capture, ...)                                                             \
    STF_STREAM_ARGS_((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), capture, __VA_ARGS__,       \
                     STF_END_)
#define STF_STREAM_ARGS_(ctx, site, capture, function, ...)                                        \
    stf_stream_(ctx, site, capture, STF_AS_PAIR_(function), STF_ARGS_(__VA_ARGS__))
#define STF_ACROSS_(ctx, ...)                                                                      \
    STF_ACROSS_ARGS_((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__, STF_END_)
#define STF_ACROSS_ARGS_(ctx, site, function, ...)                                                 \
    stf_stream_across_(ctx, site, STF_AS_PAIR_(function), STF_ARGS_(__VA_ARGS__))
#define STF_AS_PAIR_(given)                                                                        \
    _Generic((given), stf_function_pair_ : stf_paired_, default : stf_unpaired_)(given)

#else

namespace stf_detail {

template <class... Args>
inline stf_status stream(stf_context *ctx, stf_site site, stf_capture capture,
                         stf_function_pair_ pair, const Args &...args) {
    const stf_arg list[] = {as_arg(args)..., stf_arg{}};
    return stf_stream_(ctx, site, capture, pair, list, sizeof...(Args));
}

template <class... Args>
inline stf_status stream(stf_context *ctx, stf_site site, stf_capture capture,
                         stf_host_function function, const Args &...args) {
    return stream(ctx, site, capture, stf_unpaired_(function), args...);
}

template <class... Args>
inline stf_status across(stf_context *ctx, stf_site site, stf_function_pair_ pair,
                         const Args &...args) {
    const stf_arg list[] = {as_arg(args)..., stf_arg{}};
    return stf_stream_across_(ctx, site, pair, list, sizeof...(Args));
}

template <class... Args>
inline stf_status across(stf_context *ctx, stf_site site, stf_host_function function,
                         const Args &...args) {
    return across(ctx, site, stf_unpaired_(function), args...);
}

} // namespace stf_detail

#define STF_ACROSS_(ctx, ...)                                                                      \
    stf_detail::across((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__)

#define STF_STREAM_(ctx, capture, ...)                                                             \
    stf_detail::stream((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), capture, __VA_ARGS__)

#endif

#endif
