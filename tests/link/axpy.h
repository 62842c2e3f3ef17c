/* The kernel that every caller runs: y += a * x. */
#ifndef STF_TESTS_LINK_AXPY_H
#define STF_TESTS_LINK_AXPY_H

#include <stf/stf.h>

#ifdef __CUDACC__
extern "C" __global__ void axpy(size_t n, int a, const int *x, int *y);
int axpy_on_host(const stf_host_call *call);
#endif

STF_IMPORT_KERNEL(axpy_task);

#endif
