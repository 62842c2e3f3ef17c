/* Any failure ends the whole job: a rank that returned instead would leave its neighbours waiting
 * for its rows. */
#ifndef CHECK_H
#define CHECK_H

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stf/stf.h>

/* Prints the rank and the message, and aborts every rank. */
_Noreturn void fail(const char *what, const char *why);

#define CHECK_MPI(call) check_mpi(call, #call)
#define CHECK_CUDA(call) check_cuda(call, #call)
#define CHECK_STF(call) check_stf(call, #call)
void check_mpi(int result, const char *call);
void check_cuda(cudaError_t result, const char *call);
void check_stf(stf_status result, const char *call);

/* calloc that does not return NULL. */
void *allocate(size_t count, size_t size);

/* A context on the current device, or on the host, that prints its errors. */
stf_context *create_context(void);

#endif
