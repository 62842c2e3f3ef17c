/* Listing what a task wrote, in a form that depends on neither addresses nor the back end. */
#ifndef STF_LIB_WATCH_OUTPUTS_H
#define STF_LIB_WATCH_OUTPUTS_H

#include "lib/watch/file.h"
#include "lib/watch/turn.h"

/* After the task. `elements` is working space. */
stf_status stfi_outputs_write(struct stfi_file *file, bool dump, struct stfi_backend *backend,
                              const struct stfi_turn *turn, struct stfi_buffer *elements);

#endif
