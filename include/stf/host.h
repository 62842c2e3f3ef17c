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
} stf_host_call;

/* Returns 0 for success, and any other number to report failure (see stf/status.h).
 *
 * On the graph back end, a host task runs on one of CUDA's threads. It must not call CUDA or stf,
 * throw an exception, or wait for another task. */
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

/* stf_host(ctx, function, arguments...) records a host task, and returns a status.
 *
 * stf_with_host(function, host_version) pairs a function with the version to run on the host back
 * end. Pass it in place of a stream task's function or, in C++, in place of a kernel. */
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
