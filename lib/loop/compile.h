/* What the compiler does for a loop before its epoch is submitted: it finds the loop's errors, and
 * makes the kernel of an STF_LAUNCH, whose grid depends on it. Called outside enter and leave. */
#ifndef STF_LIB_LOOP_COMPILE_H
#define STF_LIB_LOOP_COMPILE_H

#include "lib/loop/registry.h"

/* Compiles a typical call's kernel. A launch on a device then has its function. */
stf_status stfi_loop_compile(struct stfi_known_loop *known, struct stfi_backend *backend);

/* For a loop's first call. A macro's loop gets the compiler's front end, together with others of
 * its file. One that was made from text is compiled for this call. `loops_run` is how many
 * different ones the context has seen. */
stf_status stfi_loop_check(struct stfi_known_loop *known, const struct stfi_loop_traits *traits,
                           size_t loops_run, struct stfi_backend *backend);

#endif
