// Compiled and never run. As it stands it must compile; with any WRONG_ macro it must not.
#include <stf/stf.h>

__global__ void scale(size_t n, float a, float *y);
__global__ void peek(const void *address, const float *x);
__global__ void nothing();
template <class T, int N> __global__ void generic(T a, T *y) {
    y[N] = a;
}

void record(stf_context *ctx, stf_data y, stf_data token, float *pointer, stf_arg unknown) {
    const stf_launch one = stf_grid(1, 1);
    const auto n = stf_value(size_t, 1);
    const auto a = stf_value(float, 2);

    stf_kernel(ctx, scale, one, n, a, stf_inout(y));
    stf_kernel(ctx, scale, one, stf_in(token), n, a, stf_out(y), stf_out(token));
    stf_kernel(ctx, scale, one, n, unknown, stf_value(float *, pointer));
    stf_kernel(ctx, stf_with_host(scale, nullptr), one, n, a, stf_out(y));
    stf_kernel(ctx, peek, one, stf_value(float *, pointer), stf_value(float *, pointer));
    stf_kernel(ctx, nothing, one);
    stf_kernel(ctx, peek, stf_grid(dim3(2, 3), dim3(4)), stf_null(),
               pointer ? stf_in(y) : stf_null());
    stf_kernel(ctx, (generic<float, 0>), one, a, stf_out(y));

#if defined(WRONG_INT_FOR_FLOAT) // do not match the kernel
    stf_kernel(ctx, scale, one, n, stf_value(int, 2), stf_inout(y));
#elif defined(WRONG_DATUM_FOR_SIZE) // do not match the kernel
    stf_kernel(ctx, scale, one, stf_in(y), a, stf_inout(y));
#elif defined(WRONG_TOO_FEW)        // do not match the kernel
    stf_kernel(ctx, scale, one, n, a);
#elif defined(WRONG_TOO_MANY)       // do not match the kernel
    stf_kernel(ctx, scale, one, n, a, stf_inout(y), a);
#elif defined(WRONG_DROPS_CONST)    // do not match the kernel
    stf_kernel(ctx, scale, one, n, a, stf_value(const float *, pointer));
#elif defined(WRONG_WITH_HOST)      // do not match the kernel
    stf_kernel(ctx, stf_with_host(scale, nullptr), one, a, n, stf_inout(y));
#endif
}
