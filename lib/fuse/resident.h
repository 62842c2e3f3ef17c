/* What a resident kernel needs besides its steps: which scalars each block keeps a copy of, and
 * where the grid must synchronise. */
#ifndef STF_LIB_FUSE_RESIDENT_H
#define STF_LIB_FUSE_RESIDENT_H

#include "lib/fuse/layout.h"

/* Sets the operands' homes, which steps run alone, and the barriers. Returns false if the body uses
 * the block's own scalars in a way that one kernel cannot serve. */
bool stfi_plan_resident(struct stfi_fused *fused);

#endif
