/* The driver's functions. They are defined beside the runtime's, and handed out by driver.c. */
#ifndef STF_TESTS_SIM_DRIVER_H
#define STF_TESTS_SIM_DRIVER_H

#include "call.h"

#include <cuda.h>

/* The body of one. It starts no context, and leaves the runtime's last error alone. */
#define SIM_DRIVER_CALL(kind, work) ((CUresult)SIM_CALL_AS(kind, work))

/* For one that cuda.h renames, as that puts a version in its __func__. */
#define SIM_RENAMED_CALL(name, kind, work)                                                         \
    ((CUresult)sim_leave(sim_enter(name, kind) ? (work) : cudaSuccess))

#endif
