/* A unit: a loop's own code for the device, in a namespace of its own, for a kernel to call.
 *
 * Within the kernel's namespace, unit k is stf_u<k>_, and has
 *     stf_t<n>_    the type of parameter n
 *     stf_body_    which takes the indices or the team, and then each parameter; whole data take
 *                  their indexing first
 *     stf_sums_    if it reduces: the accumulators stf_s<n>_, and stf_store<n>_ for each result
 *     stf_op<n>_   for bins or a scan: the type T, identity(), combine(a, b), and for bins the
 *                  native operation */
#ifndef STF_LIB_CODEGEN_UNIT_H
#define STF_LIB_CODEGEN_UNIT_H

#include "lib/base/buffer.h"
#include "lib/ir/loop.h"

/* `wide` says which type the indexings have. */
void stfi_write_unit(struct stfi_text *text, const struct stfi_description *description,
                     unsigned number, bool wide, bool shares_reciprocals);

/* The name of the body's function and its first parameters: the indices, or the team. */
void stfi_write_body_head(struct stfi_text *text, const struct stfi_description *description);

/* `name` may be NULL, and may hold any characters. */
void stfi_make_identifier(char *out, size_t size, const char *prefix, const char *name);

/* Writes the name of each macro that the loop's text may define, between the two strings. */
void stfi_list_macros(struct stfi_text *text, const stf_loop_source *source, const char *before,
                      const char *after);

/* The function that folds two terms of a reduction, as a unit names it. */
const char *stfi_combine_of(const stf_param *param);

#endif
