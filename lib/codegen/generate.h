/* Code generation: a kernel tree becomes the CUDA source of one kernel. What does not depend on the
 * tree is in the prelude, which the compiler supplies. */
#ifndef STF_LIB_CODEGEN_GENERATE_H
#define STF_LIB_CODEGEN_GENERATE_H

#include "lib/base/buffer.h"
#include "lib/ir/kernel.h"
#include "lib/ir/program.h"

/* The tree has its schedule. The program points into `text`, which the caller frees, also after a
 * failure. */
stf_status stfi_generate(const struct stfi_kernel *kernel, struct stfi_text *text,
                         struct stfi_program *program, struct stfi_error *error);

/* Likewise, only a macro loop's own code, for the compiler's front end to check. */
stf_status stfi_generate_body(const struct stfi_description *description, struct stfi_text *text,
                              struct stfi_program *program, struct stfi_error *error);

#endif
