/* Finding NVRTC's shared library, and telling which it is. Any thread may call these. */
#ifndef STF_GRAPH_JIT_NVRTC_LIBRARY_H
#define STF_GRAPH_JIT_NVRTC_LIBRARY_H

#include "lib/base/error.h"

/* A handle for dlsym. It is the NVRTC that the process has loaded or that the loader finds, unless
 * that is older than the toolkit that the library was built with, or lacks its builtins, and the
 * toolkit has a better one. The first call of either function that succeeds makes the choice. */
stf_status stfi_nvrtc_open(void **library, struct stfi_error *error);

/* After that: a fresh copy of the same library, for when its exit handlers have run. */
stf_status stfi_nvrtc_open_copy(void **library, struct stfi_error *error);

/* Identifies the NVRTC that stfi_nvrtc_open gives, by text that holds its version and its build and
 * no path. *version is as CUDART_VERSION counts. It loads NVRTC only if the disk cache lacks the
 * answer.
 *
 * The answer stays the same, unless it came from the disk cache and stfi_nvrtc_open then finds
 * that file replaced or unusable. So ask again for the key of what has just been compiled. */
stf_status stfi_nvrtc_identify(char identity[64], int *version, struct stfi_error *error);

#endif
