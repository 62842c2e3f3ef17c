/* Exporting an epoch to a CUDA graph of yours, in place of running it. You launch that graph as
 * often as you like, on any stream of the context's device. Its launches must not overlap each
 * other.
 *
 * The graph's nodes hold addresses, so the export keeps their memory in place until you release it:
 *
 * - Every datum that the epoch uses is brought to the device and frozen (see stf/interop.h): for
 *   writing if the epoch writes it, and otherwise for reading. Between launches, reach your results
 *   through wrapped device memory. After the release, read them in any way.
 * - The epoch's temporaries and scratch lie in one allocation that the export owns.
 *
 * Do not launch the graph after the release, or after the context is destroyed.
 *
 * An exported epoch may hold kernels, loops, copies, fills and uploads of values up to 256 bytes,
 * captured stream tasks, and regions that are not host-driven, all on device 0. It is optimised as
 * usual, but not timed, cached, watched or counted. It needs the graph back end, and the deferred
 * mode.
 *
 * Both calls wait for the context's earlier work, so the graph needs no ordering against that. If
 * they refuse an argument, or the kind of a task, the epoch stays pending. Any other failure drops
 * it, as a failed submit does. */
#ifndef STF_EXPORT_H
#define STF_EXPORT_H

#include <stf/status.h>

struct CUgraph_st; /* cudaGraph_t points to this */

STF_BEGIN_C_

/* The fields are private. All zero is a null handle. */
typedef struct stf_export {
    uint64_t context_;
    uint64_t id_;
} stf_export;

/* Ends the pending epoch, and adds it to the capture that you have begun on `stream`, after that
 * stream's work so far and before its later work. A failure that follows the first node invalidates
 * the capture.
 *
 * The stream may be the context's own. Then call stf_wait before you begin the capture, and declare
 * wrapped data and record loops before it too. */
STF_API stf_status stf_submit_to_capture(stf_context *ctx, struct CUstream_st *stream,
                                         stf_export *exported);

/* Ends the pending epoch, and returns it as a new graph, which you must destroy. CUDA lets a graph
 * with regions have one executable at a time, and does not let it be a child graph. */
STF_API stf_status stf_submit_to_graph(stf_context *ctx, struct CUgraph_st **graph,
                                       stf_export *exported);

/* Unfreezes the data and frees the temporaries. The context's later work runs after the work that
 * is now queued on `stream`, which must include or follow the graph's last launch. The call does
 * not wait. A null handle is accepted. */
STF_API stf_status stf_export_release(stf_context *ctx, stf_export exported,
                                      struct CUstream_st *stream);

STF_END_C_

#endif
