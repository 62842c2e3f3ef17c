/* Code generation for one step of a fused kernel.
 *
 * Operand k has the raw type stf_r<k>_, and its data are at stf_d<k>_. Use u has the type
 * stf_y<u>_, and if it is a value, that is stf_v<u>_. Step s has the accumulators stf_g<s>_, in
 * which those of loop l are stf_l<l>_. */
#ifndef STF_LIB_FUSE_STEP_SOURCE_H
#define STF_LIB_FUSE_STEP_SOURCE_H

#include "lib/fuse/layout.h"
#include "lib/loop/text.h"

/* The type stf_g<s>_, for a step that reduces. */
void stfi_write_step_sums(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s);

/* Runs the step, and leaves the thread's accumulators in stf_own_. It needs a scope of its own. */
void stfi_write_step(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s);

/* Stores its results, from stf_own_. */
void stfi_write_step_results(struct stfi_text *text, const struct stfi_fused *fused, uint32_t s);

#endif
