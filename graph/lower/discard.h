/* Destroying graphs. CUDA says that one in flight is safe to destroy, but with driver 580 two kinds
 * are not. One with host nodes can crash the driver's callback thread. One that a child with memory
 * nodes was moved into silently loses that child's writes. So those are kept until their launches
 * have finished, which is not waited for.
 *
 * Destroying an executable with conditional nodes, a join or a wide fork waits for every kernel on
 * the device, and holds up other threads' launches meanwhile. So all but a few plain chains are
 * left to the process, which destroys them together when it is asked for memory, or has many.
 */
#ifndef STF_GRAPH_LOWER_DISCARD_H
#define STF_GRAPH_LOWER_DISCARD_H

#include "graph/lower/executable.h"

/* Frees those that were discarded and have finished since; with `idle`, which says that the stream
 * has just been waited for, all. */
void stfi_discarded_destroy(struct stfi_lowering *lowering, bool idle);

/* Destroys what was left to the process in this CUDA context. Another thread may be ending any
 * other. */
void stfi_lingering_destroy(const struct stfi_cuda_context *context);

#endif
