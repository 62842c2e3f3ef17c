/* Stream tasks: a function that issues asynchronous CUDA work, such as library calls or a chain of
 * kernels, on a stream that it is given.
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
 * The function runs on the submitting thread, inside the call that submits, with the context's
 * device current. Its data and scratch are device memory, and its values are host copies that last
 * until it returns. It must not call stf. It may fork other streams by events if it joins them
 * again. Returning anything but 0 fails the epoch with STF_ERROR_STREAM_TASK.
 *
 * On the graph back end the stream is being captured. So the function must not synchronise, query
 * the stream, or copy to or from pageable memory, and it may be called more than once for one
 * epoch, though its work runs once. It may allocate, but CUDA cannot update such a task, so each
 * epoch that calls it is a cache miss, and dropping its graph waits for earlier epochs; stf_scratch
 * avoids both. */
#ifndef STF_STREAM_H
#define STF_STREAM_H

#include <stf/host.h>

STF_BEGIN_C_

typedef enum stf_capture {
    /* Captured again in every epoch, and the cached graph is updated. */
    STF_CAPTURE_ALWAYS = 0,

    /* The work depends only on the function, its values, and its data's addresses and shapes.
     * While those are unchanged, a cache hit does not call the function. */
    STF_CAPTURE_PURE = 1,

    /* The work cannot be captured: it synchronises, say, or calls MPI. The function is called once
     * per epoch on a real stream, and the tasks before and after it stay in cached graphs. */
    STF_CAPTURE_NEVER = 2
} stf_capture;

typedef struct stf_stream_params {
    stf_host_function function;
    stf_capture capture;

    /* What the host back end runs in its place, with host memory and no stream. May be NULL. */
    stf_host_function host;

    stf_site site;
    uint64_t reserved[4];
} stf_stream_params;

STF_API stf_status stf_record_stream(stf_context *ctx, const stf_stream_params *params,
                                     const stf_arg *args, size_t arg_count);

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

/* Each takes (ctx, function, arguments...). The function may be stf_with_host(function, host). */
#define stf_stream(ctx, ...) STF_STREAM_(ctx, STF_CAPTURE_ALWAYS, __VA_ARGS__)
#define stf_stream_pure(ctx, ...) STF_STREAM_(ctx, STF_CAPTURE_PURE, __VA_ARGS__)
#define stf_stream_uncaptured(ctx, ...) STF_STREAM_(ctx, STF_CAPTURE_NEVER, __VA_ARGS__)

#ifndef __cplusplus

#define STF_STREAM_(ctx, capture, ...)                                                             \
    STF_STREAM_ARGS_((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), capture, __VA_ARGS__,       \
                     STF_END_)
#define STF_STREAM_ARGS_(ctx, site, capture, function, ...)                                        \
    stf_stream_(ctx, site, capture, STF_AS_PAIR_(function), STF_ARGS_(__VA_ARGS__))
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

} // namespace stf_detail

#define STF_STREAM_(ctx, capture, ...)                                                             \
    stf_detail::stream((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), capture, __VA_ARGS__)

#endif

#endif
