/* Code generation for a fused kernel. */
#ifndef STF_LIB_FUSE_SOURCE_H
#define STF_LIB_FUSE_SOURCE_H

#include "lib/backend/program.h"
#include "lib/fuse/layout.h"
#include "lib/loop/text.h"

/* A light resident kernel is compiled for blocks of this many threads, as fewer blocks meet sooner.
 */
#define STFI_RESIDENT_THREADS 1024

/* The program points into `text`, which the caller frees, also after a failure. */
stf_status stfi_generate_fused(const struct stfi_fused *fused, struct stfi_text *text,
                               struct stfi_program *program, struct stfi_error *error);

#endif
