/* The launch shape of a loop with indices. */
#ifndef STF_LIB_LOOP_GRID_H
#define STF_LIB_LOOP_GRID_H

#include "lib/loop/frame.h"

#include <stf/launch.h>

#define STFI_LOOP_THREADS 256

/* x walks the first index, y the second, and z the last two together. Threads stride over what the
 * grid does not reach. `resident` is how many blocks the device holds at once; a loop that reduces
 * gets no more than that, and one even for an empty box. */
stf_launch stfi_loop_grid(const struct stfi_frame *frame, bool reduces, size_t resident);

#endif
