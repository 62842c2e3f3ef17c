/* The part of a kernel's text that runs a sweep's points.
 *
 * Names in the generated text:
 *     buffer k   is passed as stf_p<k>_, has the type stf_r<k>_, and lies at stf_d<k>_
 *     use u      has the type stf_y<u>_ and the indexing stf_x<u>_. Where the body takes a copy,
 *                that is stf_v<u>_. Its tile is stf_m<u>_, and its row's result stf_z<u>_.
 *                Its bins are stf_k<u>_, and a block's own are stf_m<u>_
 *     box b      is stf_b<b>_
 *     sweep s    has the accumulators stf_g<s>_, in which those of stage l are stf_l<l>_
 *
 * Stages may give one buffer different types, so a fused kernel holds elements as raw bytes. A
 * kernel that works in place has one use for each buffer, and keeps its type. */
#ifndef STF_LIB_CODEGEN_GENERATE_SWEEPS_H
#define STF_LIB_CODEGEN_GENERATE_SWEEPS_H

#include "lib/base/buffer.h"
#include "lib/ir/kernel.h"

static inline const char *stfi_index_type(const struct stfi_kernel *kernel) {
    return kernel->wide ? "int64_t" : "int";
}

/* The type of a sweep's accumulators. */
void stfi_write_sweep_sums(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s);

/* It needs a scope of its own, and leaves the thread's accumulators in stf_own_. A sweep with rows
 * stores its results, and runs the kernel's other sweeps. After one that scans, only one thread of
 * the grid goes on, with the totals. */
void stfi_write_sweep(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s);

/* What a kernel does while its predecessor may still be running. */
void stfi_write_prefetches(struct stfi_text *text, const struct stfi_kernel *kernel);

/* Stores stf_own_. */
void stfi_write_sweep_results(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t s);

/* For stencil kernels. These write a use that is not per-element as a body's arguments; the
 * statement that loads a scalar; and the start of a call that bounds a use's indexing, up to the
 * point's indices. */
void stfi_write_argument(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u,
                         bool in_memory);
void stfi_write_scalar(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u);
void stfi_write_around(struct stfi_text *text, const struct stfi_kernel *kernel, uint32_t u);

#endif
