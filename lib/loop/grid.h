/* The launch shape of a loop with indices. */
#ifndef STF_LIB_LOOP_GRID_H
#define STF_LIB_LOOP_GRID_H

#include "lib/loop/frame.h"

#include <stf/launch.h>

/* The box is cut into items, numbered first index fastest, and the threads of a 1-D grid stride
 * over them. A call is compact if its indices and offsets fit 32 bits and its data are contiguous
 * along the first index; the kernel has a faster path for that. An item is a point, or in a compact
 * call with more points than the device has threads, a batch of them. Blocks are whole warps.
 *
 * Sets the frame's sharing. `threads` is a block's most, a power of two, and the device holds
 * `resident` such blocks at once, which bounds the grid. A loop that reduces gets a block even for
 * an empty box. */
stf_launch stfi_loop_grid(struct stfi_frame *frame, const struct stfi_description *description,
                          size_t threads, size_t resident);

#endif
