/* Host tasks: C functions that run in their place in the DAG. */
#ifndef STF_HOST_H
#define STF_HOST_H

#include <stf/arg.h>
#include <stf/launch.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

/* Valid until the function returns. Later releases may add fields at the end. */
typedef struct stf_host_call {
    /* One view per argument, in order, tokens left out. A value is a view of one element: a copy
     * of its bytes, aligned for any type of that size up to 64 bytes, which is not to be written.
     * So stf_host_pointer is for data, scratch and stf_null, and a value that is a pointer is read
     * by stf_host_value. */
    const stf_view *args;
    size_t arg_count;

    /* For a kernel's host version, the grid, block and shared_bytes it stands in for. It is called
     * once for the whole grid, and not at all for an empty one. NULL for a host task. */
    const stf_launch *launch;

    /* For a stream task (see stf/stream.h), the stream to issue work on. Otherwise NULL. */
    struct CUstream_st *stream;
} stf_host_call;

/* Returns 0, or any other number to report failure (see stf/status.h). On the graph back end it
 * runs on a thread of CUDA's. It must call neither CUDA nor stf, must not throw, and must not wait
 * for another task. */
typedef int (*stf_host_function)(const stf_host_call *call);

#define stf_host_pointer(call, index, type) ((type *)(call)->args[index].ptr)
#define stf_host_value(call, index, type) (*(type const *)(call)->args[index].ptr)
#define stf_host_count(call, index) stf_shape_count(&(call)->args[index].shape)

typedef struct stf_host_params {
    stf_host_function function;
    stf_site site;
    uint64_t reserved[4];
} stf_host_params;

STF_API stf_status stf_record_host(stf_context *ctx, const stf_host_params *params,
                                   const stf_arg *args, size_t arg_count);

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

STF_END_C_

/* stf_host(ctx, function, arguments...)
 * stf_with_host(function, host_version): for a stream task, and in C++ for a kernel. */
#define STF_FIRST_NAME_(first, ...) #first

#ifndef __cplusplus

#define stf_with_host(function, host) stf_pair_((function), (host))

#define stf_host(ctx, ...)                                                                         \
    STF_HOST_((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__, STF_END_)
#define STF_HOST_(ctx, site, function, ...) stf_host_(ctx, site, (function), STF_ARGS_(__VA_ARGS__))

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

} // namespace stf_detail

#define stf_with_host(function, host) stf_detail::with_host((function), (host))

#define stf_host(ctx, ...)                                                                         \
    stf_detail::host((ctx), STF_HERE(STF_FIRST_NAME_(__VA_ARGS__, 0)), __VA_ARGS__)

#endif

#endif
