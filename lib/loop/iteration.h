/* Whether a body can loop. */
#ifndef STF_LIB_LOOP_ITERATION_H
#define STF_LIB_LOOP_ITERATION_H

#include "lib/ir/loop.h"

/* Sets `iterates` if the body, or a definition that it can reach, may have a for, a while or a
 * goto, and `iterates_freely`. Errs towards yes. The source has been checked. */
stf_status stfi_find_iteration(struct stfi_description *description, struct stfi_error *error);

#endif
