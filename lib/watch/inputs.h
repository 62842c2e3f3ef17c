/* Catching a task that changes what it declared only to read. */
#ifndef STF_LIB_WATCH_INPUTS_H
#define STF_LIB_WATCH_INPUTS_H

#include "lib/watch/turn.h"

/* Before the task: replaces `kept` with its inputs. */
stf_status stfi_inputs_keep(struct stfi_backend *backend, const struct stfi_turn *turn,
                            struct stfi_buffer *kept);

/* After it: sets `finding`, unless that is set, if an input differs. The status is that of looking.
 */
stf_status stfi_inputs_compare(struct stfi_backend *backend, const struct stfi_turn *turn,
                               struct stfi_buffer *kept, struct stfi_error *finding);

#endif
