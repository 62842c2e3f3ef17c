/* Finding NVRTC's shared library. */
#ifndef STF_GRAPH_JIT_NVRTC_LIBRARY_H
#define STF_GRAPH_JIT_NVRTC_LIBRARY_H

#include "lib/base/error.h"

/* A handle for dlsym. It is the NVRTC that the process has loaded or that the loader finds, unless
 * that is older than the toolkit that the library was built with, or lacks its builtins, and the
 * toolkit has a better one. */
stf_status stfi_nvrtc_open(void **library, struct stfi_error *error);

#endif
