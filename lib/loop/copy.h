/* Loops that are given as text at run time. */
#ifndef STF_LIB_LOOP_COPY_H
#define STF_LIB_LOOP_COPY_H

#include <stf/loop.h>

/* A loop with a copy of a checked source and of all that it points to, in one block for free().
 * NULL when out of memory. */
stf_loop *stfi_loop_copy(const stf_loop_source *source);

#endif
