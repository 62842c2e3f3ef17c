/* Whether a body can loop. */
#ifndef STF_LIB_LOOP_ITERATION_H
#define STF_LIB_LOOP_ITERATION_H

#include "lib/ir/loop.h"

/* Sets *iterates if the body, or a definition that it can reach, may have a for, a while or a goto.
 * Errs towards yes. The source has been checked. */
stf_status stfi_find_iteration(const stf_loop_source *source, bool *iterates,
                               struct stfi_error *error);

#endif
