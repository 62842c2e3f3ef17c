/* A context's devices, and their pools. Member 0 is the back end's own. Between enter and
 * leave its GPU is current, so whatever selects another comes back before it returns. */
#ifndef STF_GRAPH_STREAM_DEVICES_H
#define STF_GRAPH_STREAM_DEVICES_H

#include "graph/memory/pool.h"

struct stfi_member {
    struct stfi_device *device;
    struct stfi_pool *pool;
    void *counters; /* one set serves all its kernels, as they never overlap; NULL until needed */
};

struct stfi_devices {
    struct stfi_backend *backend;
    struct stfi_member members[STF_MAX_DEVICES];
    unsigned count;
    struct stfi_other_member *others; /* what those after the first point into */
    cudaMemPool_t managed_pool;       /* NULL until it is needed, or where there is none */
    bool refuses_peers;
    unsigned selected;
};

/* Adds the other devices of the params to a set of one, and sets the back end's links. A failure
 * leaves the set of one. */
stf_status stfi_devices_open(struct stfi_devices *devices, const stf_context_params *params);

/* Whether the params ask for the same others. */
bool stfi_devices_matches(const struct stfi_devices *devices, const stf_context_params *params);

/* Enters member 0's CUDA context, and is left by leaving that. If any member's is lost, this fails
 * and gives up the others too. */
stf_status stfi_devices_enter(struct stfi_devices *devices);

/* Makes the member's CUDA context current. */
stf_status stfi_devices_select(struct stfi_devices *devices, unsigned member);

/* Selects member 0, and returns the first failure: `status`, or that of selecting. */
stf_status stfi_devices_return(struct stfi_devices *devices, stf_status status);

/* For after a wait for member 0, which follows all the others' work but does not show their faults.
 */
stf_status stfi_devices_wait(const struct stfi_devices *devices);

/* These follow a wait, leave member 0's pool and device alone, and keep the first failure. */
void stfi_devices_trim(struct stfi_devices *devices, stf_status *status);
void stfi_devices_close(struct stfi_devices *devices, stf_status *status);

#endif
