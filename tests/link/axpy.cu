#include "axpy.h"

extern "C" __global__ void axpy(size_t n, int a, const int *x, int *y) {
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}

int axpy_on_host(const stf_host_call *call) {
    const int *x = stf_host_pointer(call, 2, const int);
    int *y = stf_host_pointer(call, 3, int);
    for (size_t i = 0; i < stf_host_value(call, 0, size_t); i++)
        y[i] += stf_host_value(call, 1, int) * x[i];
    return 0;
}

STF_EXPORT_KERNEL(axpy_task, axpy, axpy_on_host);
