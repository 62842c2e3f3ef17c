/* CUDA contexts from the driver API, the same on the simulation and on a GPU. */
#ifndef STF_TESTS_GUEST_CONTEXTS_H
#define STF_TESTS_GUEST_CONTEXTS_H

/* It comes first, as it has parameters that are called N. */
#include <cuda.h>

#include "api/stream_steps.h"

/* The driver's function of that name. */
#define DRIVER(name) (*(__typeof__(name) *)find_in_driver(#name))
void (*find_in_driver(const char *name))(void);

#define assert_driver(call) assert_cuda((cudaError_t)(call))

struct made_context {
    CUcontext handle;
    CUgreenCtx green;
    unsigned multiprocessors; /* of a green one */
};

/* Neither is made current. A green one has few multiprocessors. */
struct made_context make_context(void);
struct made_context make_green_context(void);
void destroy_context(struct made_context context);

CUcontext current_context(void);
void push_context(CUcontext context);
void pop_context(void);

/* A non-blocking stream in that context. */
cudaStream_t make_stream_in(CUcontext context, int priority);

/* Runs epochs with a fill, kernels, a temporary, a stream task and a host task, and checks them. */
void check_works(stf_context *ctx);

#endif
