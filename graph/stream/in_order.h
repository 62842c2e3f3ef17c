/* Running a plan in order, without a graph of its own.
 *
 * Patching a node takes the host less time than launching a kernel. So runs of kernels are patched
 * into chains of nodes that are already instantiated, and each chain is launched as it fills. A
 * chain may be patched again while its launch is still queued. Patching is cheapest where a node
 * keeps its kernel, so each known piece (see lib/exec/pieces.h) has a chain to itself. */
#ifndef STF_GRAPH_STREAM_IN_ORDER_H
#define STF_GRAPH_STREAM_IN_ORDER_H

#include "graph/stream/issue.h"

/* Issues the operations on the context's stream. The host queue is open for them. */
stf_status stfi_issue_in_order(struct stfi_issuer *issuer, uint32_t first, uint32_t end);

/* Destroys the chains, whose queued launches still run. */
void stfi_spare_chains_destroy(struct stfi_lowering *lowering);

#endif
