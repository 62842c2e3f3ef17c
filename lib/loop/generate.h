/* Code generation: a loop's description becomes the CUDA source of one kernel.
 *
 * The kernel's parameters are one for each of the loop's, then the frame (see frame.h), then, if it
 * has reductions, room for one set of accumulators for each block. What does not depend on the loop
 * is in the prelude, which the compiler supplies. */
#ifndef STF_LIB_LOOP_GENERATE_H
#define STF_LIB_LOOP_GENERATE_H

#include "lib/backend/program.h"
#include "lib/loop/description.h"
#include "lib/loop/text.h"

/* The program points into `text`, which the caller frees, also after a failure. */
stf_status stfi_generate(const struct stfi_description *description, struct stfi_text *text,
                         struct stfi_program *program, struct stfi_error *error);

#endif
