/* Capturing a stream task. Each goes into a graph of its own, which becomes a child node: a failed
 * capture then harms nothing else, and a later epoch can swap that one child. */
#ifndef STF_GRAPH_LOWER_CAPTURE_H
#define STF_GRAPH_LOWER_CAPTURE_H

#include "graph/lower/survey.h"

/* Captures on the stream that the plan gives it, and surveys the graph. On failure no stream is
 * left capturing, and there is nothing to destroy. */
stf_status stfi_capture(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                        const struct stfi_op *op, struct stfi_capture *capture);

#endif
