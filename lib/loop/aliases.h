/* Arguments of one call that are the same datum, or parts of it. */
#ifndef STF_LIB_LOOP_ALIASES_H
#define STF_LIB_LOOP_ALIASES_H

#include "lib/loop/frame.h"

/* Compares the datum of parameter `last` with those before it, all of which the frame holds.
 * `data` has one for each parameter, or NULL for a value. It
 * refuses outputs that must collide, and may clear the frame's `batched`. It sets a bit of
 * *overwritten for each input by value that the loop may write before every point has read it. */
stf_status stfi_check_aliases(struct stfi_frame *frame, const struct stfi_description *description,
                              const struct stfi_table *table, const struct stfi_datum *const *data,
                              size_t last, uint32_t *overwritten, struct stfi_error *error);

#endif
