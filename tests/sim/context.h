/* CUDA contexts, and each thread's stack of them. */
#ifndef STF_TESTS_SIM_CONTEXT_H
#define STF_TESTS_SIM_CONTEXT_H

#include "sim.h"

/* A CUcontext points to one. */
struct sim_context {
    unsigned long long id; /* 0 while it is not started, or once it is destroyed */
    int device;
    int multiprocessors;
    struct sim_context *base; /* the primary context under a green one; any other is its own */
};

/* The thread's current one, or NULL. */
struct sim_context *sim_current_context(void);

/* What a call of the runtime does first: a thread with no context gets device 0's primary one, and
 * a primary context that is current is started. */
cudaError_t sim_context_attach(void);

void sim_reset_contexts(void);

#endif
