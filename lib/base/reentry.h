/* Detects calls into the library from a host task or an error callback. A host task runs on a
 * thread of CUDA's while the context's own thread goes on, so no state in the context could tell
 * the two apart. Besides what holds compiled loops and numbers threads, this flag is the library's
 * only variable outside a context. */
#ifndef STF_LIB_BASE_REENTRY_H
#define STF_LIB_BASE_REENTRY_H

#include <stdbool.h>

/* This model reads it without a call. One byte fits the reserve that dlopen keeps for it. */
extern _Thread_local bool stfi_in_callback __attribute__((tls_model("initial-exec")));

#endif
