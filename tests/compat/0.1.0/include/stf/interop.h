/* Working with CUDA code outside stf. See also stf_context_stream.
 *
 * A stream here is on the context's device, is not being captured, and if NULL is the legacy
 * default stream. The host back end has no streams, and takes only NULL, for which it does nothing.
 */
#ifndef STF_INTEROP_H
#define STF_INTEROP_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

struct CUevent_st; /* cudaEvent_t points to this */

STF_BEGIN_C_

/* The pending epoch, and all later work of the context, runs after the work that is now queued on
 * the stream, or that the event now stands for. Neither blocks, but the calling thread waits for
 * that work before it next touches wrapped memory, as a submit does to upload pageable memory. A
 * failure fails the epoch. */
STF_API stf_status stf_after_stream(stf_context *ctx, struct CUstream_st *stream);
STF_API stf_status stf_after_event(stf_context *ctx, struct CUevent_st *event);

/* Runs the next task that is recorded on the caller's stream: after what is queued there when the
 * epoch is submitted, and before what is queued there later. The stream must last until then. On
 * the graph back end this splits the epoch, as STF_CAPTURE_NEVER does. */
STF_API stf_status stf_next_task_on_stream(stf_context *ctx, struct CUstream_st *stream);

/* Gives the caller the datum's device memory, for work that is queued on `stream` between this and
 * stf_data_unfreeze. `access` is stf_in, stf_out or stf_inout of it. Submits the epoch if that uses
 * the datum or has failed, and does not wait.
 *
 * Frozen by stf_in, a datum may still be read by tasks, acquired for reading, and frozen by stf_in
 * again, also for other streams. Any other use of a frozen datum, and destroying it, is refused
 * with STF_ERROR_FROZEN. Destroying the context with data still frozen waits for the whole device
 * first. */
STF_API stf_status stf_data_freeze(stf_context *ctx, stf_arg access, struct CUstream_st *stream,
                                   stf_view *view);

/* Ends one freeze. The context's later work runs after what is now queued on `stream`. */
STF_API stf_status stf_data_unfreeze(stf_context *ctx, stf_data data, struct CUstream_st *stream);

STF_END_C_

#endif
