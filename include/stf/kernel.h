/* Kernel tasks: launches of your own __global__ functions.
 *
 *     stf_kernel(ctx, saxpy, stf_grid_for(n, 256), stf_value(float, a), stf_in(x), stf_inout(y));
 *
 * The second argument is an stf_function. In C++ it may also be a __global__ function, a
 * cudaKernel_t, or stf_with_host(kernel, host_version). If the name contains a comma, as a
 * template's may, put it in parentheses.
 *
 * stf checks the number and sizes of the arguments against the compiled kernel, and gives
 * STF_ERROR_SIGNATURE if they differ. C++ also checks at compile time that each value has its
 * parameter's type, and that each datum goes to a pointer parameter.
 *
 * To run without a GPU, a kernel needs a host version. That function does the work of the whole
 * grid, and receives its arguments as a host task does:
 *
 *     static int saxpy_on_host(const stf_host_call *call) {
 *         const float a = stf_host_value(call, 0, float);
 *         for (size_t i = 0; i < stf_host_count(call, 2); i++)
 *             stf_host_pointer(call, 2, float)[i] += a * stf_host_pointer(call, 1, float)[i];
 *         return 0;
 *     }
 *
 * To call a kernel from C, export it from its .cu file:
 *
 *     STF_EXPORT_KERNEL(saxpy_task, saxpy, saxpy_on_host);   // the host version may be NULL
 *
 * Then import it in the C file, which needs no CUDA header:
 *
 *     STF_IMPORT_KERNEL(saxpy_task);
 */
#ifndef STF_KERNEL_H
#define STF_KERNEL_H

#include <stf/host.h>

struct CUkern_st; /* cudaKernel_t points to this */
struct CUfunc_st; /* and CUfunction to this */

STF_BEGIN_C_

/* A kernel's host stub is the address of its __global__ function in host code. Only the CUDA
 * runtime that your program was linked with can resolve it, and stf may have a different runtime.
 * So a stub comes with a resolver, which calls your runtime's cudaGetKernel. */
typedef int (*stf_kernel_resolver)(struct CUkern_st **kernel, const void *stub);

/* A kernel and its host version. Make one with STF_EXPORT_KERNEL, stf_function_from_kernel,
 * stf_function_from_driver or stf_function_from_stub. */
typedef struct stf_function {
    /* A host stub if `resolve` is set, and otherwise a cudaKernel_t. What stf_function_from_driver
     * puts here is private. */
    const void *kernel;
    stf_kernel_resolver resolve;

    /* The host version, which the host back end runs in place of the kernel. May be NULL. */
    stf_host_function host;

    /* Private: the kernel's parameters as the C++ compiler saw them, or NULL. If it is NULL, stf
     * counts the parameters by querying CUDA until a query fails. compute-sanitizer reports that
     * failure once per kernel, unless it is given --report-api-errors no. */
    const stf_signature_ *signature_;

    uint64_t reserved[2];
} stf_function;

typedef struct stf_kernel_params {
    stf_function function;
    stf_launch launch;
    stf_site site;
    uint64_t reserved[4];
} stf_kernel_params;

/* Records a kernel task. The macro stf_kernel calls this. */
STF_API stf_status stf_record_kernel(stf_context *ctx, const stf_kernel_params *params,
                                     const stf_arg *args, size_t arg_count);

/* Makes an stf_function from the result of cudaLibraryGetKernel or cudaGetKernel. `host` may be
 * NULL. */
static inline stf_function stf_function_from_kernel(struct CUkern_st *kernel,
                                                    stf_host_function host) {
    stf_function function = {kernel, NULL, host, NULL, {0, 0}};
    return function;
}

/* Makes an stf_function from a CUfunction of the driver API, such as CuPy and Triton hand out.
 * `host` may be NULL.
 *
 * - The function must be loaded in the CUDA context that the stf context uses for its device 0. stf
 *   does not check that. It does refuse the task at a place that may choose another device.
 * - stf remembers kernels by their handles, which CUDA reuses. So keep the module loaded until
 *   every context that was given the function is destroyed, along with any shared cache that such a
 *   context used. To unload it earlier, submit the pending tasks, destroy the recordings and
 *   exported graphs that hold it, and call stf_cache_flush.
 * - A launch with more dynamic shared memory than the function allows raises the function's limit,
 *   as for any kernel. Do not lower the limit afterwards. */
STF_API stf_function stf_function_from_driver(struct CUfunc_st *function, stf_host_function host);

/* Gives the number of the kernel's parameters, and the sizes in bytes of the first `capacity`.
 * `sizes` may be NULL if `capacity` is 0. The context remembers the kernel, as if it had run it.
 *
 * A failure sets *count to 0, and does not fail the epoch. The host back end has no compiled kernel
 * to ask, and gives STF_ERROR_NO_GPU. */
STF_API stf_status stf_kernel_param_sizes(stf_context *ctx, const stf_function *function,
                                          size_t *sizes, size_t capacity, size_t *count);

/* These exist only if cuda_runtime_api.h is included before this header, as it is under nvcc. */
#ifdef __CUDA_RUNTIME_API_H__

static inline int stf_resolve_here_(struct CUkern_st **kernel, const void *stub) {
    return (int)cudaGetKernel(kernel, stub);
}

/* Makes an stf_function from a host stub, which must be linked with the same CUDA runtime as the
 * calling file. `host` may be NULL. */
static inline stf_function stf_function_from_stub(const void *stub, stf_host_function host) {
    stf_function function = {stub, stf_resolve_here_, host, NULL, {0, 0}};
    return function;
}

#define STF_RESOLVER_ stf_resolve_here_
#else
#define STF_RESOLVER_ nullptr
#endif

static inline stf_status stf_kernel_(stf_context *ctx, stf_site site, stf_function function,
                                     stf_launch launch, const stf_arg *args, size_t arg_count) {
    /* Set field by field: for an initialiser, gcc first clears the struct with a slow
     * instruction. */
    stf_kernel_params params;
    params.function = function;
    params.launch = launch;
    params.site = site;
    params.reserved[0] = params.reserved[1] = params.reserved[2] = params.reserved[3] = 0;
    return stf_record_kernel(ctx, &params, args, arg_count);
}

STF_END_C_

/* stf_kernel(ctx, function, launch, arguments...) records a kernel task, and returns a status. */
#ifndef __cplusplus

#define STF_IMPORT_KERNEL(name) extern const stf_function name

#define stf_kernel(ctx, function, ...)                                                             \
    STF_KERNEL_((ctx), STF_HERE(#function), (function), __VA_ARGS__, STF_END_)
#define STF_KERNEL_(ctx, site, function, launch, ...)                                              \
    stf_kernel_(ctx, site, function, (launch), STF_ARGS_(__VA_ARGS__))

#else

#include <stf/signature.hpp>

namespace stf_detail {

template <class... Params> struct kernel_with_host {
    void (*stub)(Params...);
    stf_host_function host;
};

template <class... Params>
inline kernel_with_host<Params...> with_host(void (*stub)(Params...), stf_host_function host) {
    return {stub, host};
}

template <class Resolver, class... Args>
inline stf_status kernel(stf_context *ctx, stf_site site, Resolver, const stf_function &function,
                         const stf_launch &launch, const Args &...args) {
    const stf_arg list[] = {as_arg(args)..., stf_arg{}};
    return stf_kernel_(ctx, site, function, launch, list, sizeof...(Args));
}

template <class Resolver, class... Args>
inline stf_status kernel(stf_context *ctx, stf_site site, Resolver resolve, CUkern_st *handle,
                         const stf_launch &launch, const Args &...args) {
    return kernel(ctx, site, resolve, stf_function_from_kernel(handle, nullptr), launch, args...);
}

template <class Resolver, class... Params, class... Args>
inline stf_status kernel(stf_context *ctx, stf_site site, Resolver resolve,
                         kernel_with_host<Params...> pair, const stf_launch &launch,
                         const Args &...args) {
    static_assert(!std::is_null_pointer<Resolver>::value,
                  "stf_kernel: include cuda_runtime.h before stf's headers to launch a host stub");
    static_assert(signature<Params...>::template accepts<Args...>(),
                  "stf_kernel: the arguments do not match the kernel's parameters");
    const stf_function function = {
        reinterpret_cast<const void *>(pair.stub), resolve, pair.host, summary(pair.stub), {0, 0}};
    return kernel(ctx, site, resolve, function, launch, args...);
}

template <class Resolver, class... Params, class... Args>
inline stf_status kernel(stf_context *ctx, stf_site site, Resolver resolve, void (*stub)(Params...),
                         const stf_launch &launch, const Args &...args) {
    return kernel(ctx, site, resolve, with_host(stub, nullptr), launch, args...);
}

} // namespace stf_detail

#define STF_IMPORT_KERNEL(name) extern "C" const stf_function name

#define STF_EXPORT_KERNEL(name, kernel, host)                                                      \
    extern "C" STF_API const stf_function name = {                                                 \
        (const void *)(kernel), stf_resolve_here_, (host), stf_detail::summary(kernel), {0, 0}}

#define stf_kernel(ctx, function, ...)                                                             \
    stf_detail::kernel((ctx), STF_HERE(#function), STF_RESOLVER_, (function), __VA_ARGS__)

#endif

#endif
