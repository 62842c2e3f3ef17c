/* The part of a stencil kernel's text that others lack. */
#ifndef STF_LIB_CODEGEN_GENERATE_STRIPS_H
#define STF_LIB_CODEGEN_GENERATE_STRIPS_H

#include "lib/ir/kernel.h"

/* The kernel's statements, after those that name its buffers and indexings. */
void stfi_write_strips(struct stfi_text *text, const struct stfi_kernel *kernel);

#endif
