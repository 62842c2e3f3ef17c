/* Runs a loop on the host's threads. */
#ifndef STF_LIB_LOOP_HOST_H
#define STF_LIB_LOOP_HOST_H

#include <stf/host.h>

/* A host task whose arguments are a loop's and then its frame. It fails only if there is no memory
 * for a launch's blocks. */
int stfi_loop_on_host(const stf_host_call *call);

#endif
