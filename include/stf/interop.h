/* Working with CUDA code outside stf. See also stf_context_stream.
 *
 * A stream that you pass to these functions must be on one of the context's devices, and must not
 * be in capture. NULL means the legacy default stream of device 0. The host back end has no
 * streams: it accepts only NULL, and has nothing to order against it. */
#ifndef STF_INTEROP_H
#define STF_INTEROP_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

struct CUevent_st; /* cudaEvent_t points to this */

STF_BEGIN_C_

/* These order the pending epoch, and all later work of the context, after work of yours. That is
 * the work now queued on `stream`, or the work before the latest record of `event`.
 *
 * Neither call waits. However, stf waits for that work before it next touches wrapped memory from
 * the host, as a submit does when it uploads pageable memory.
 *
 * A failure also fails the pending epoch, except for STF_ERROR_CAPTURING and
 * STF_ERROR_IN_HOST_TASK. */
STF_API stf_status stf_after_stream(stf_context *ctx, struct CUstream_st *stream);
STF_API stf_status stf_after_event(stf_context *ctx, struct CUevent_st *event);

/* Makes the next task that is recorded run on your stream. The task runs after the work that is on
 * the stream when the epoch is submitted, and before work that is queued there later. The stream
 * must exist until that submit. On the graph back end this splits the epoch, as STF_CAPTURE_NEVER
 * does.
 *
 * The stream must be on the device of the task's place (see stf/place.h), so that place must name
 * one device. Off device 0 it must be a stream that you have created, and not a default one. */
STF_API stf_status stf_next_task_on_stream(stf_context *ctx, struct CUstream_st *stream);

/* Freezes a datum, which lends you its device memory. Use *view in work that you queue on `stream`
 * between this call and stf_data_unfreeze. `access` is stf_in(data), stf_out(data) or
 * stf_inout(data).
 *
 * The memory is on device 0, unless stf_placed (see stf/place.h) asks for another device, pinned
 * memory or managed memory. For another device, give a stream that you have created. Wrapped device
 * memory that is frozen elsewhere for writing is brought up to date when it is unfrozen.
 *
 * The call submits the pending epoch if that epoch uses the datum or has failed. It does not wait
 * for the tasks, but orders `stream` after them.
 *
 * A datum that is frozen with stf_in may still be read by tasks, acquired for reading, and frozen
 * with stf_in again, also for other streams and places. Any other use of a frozen datum gives
 * STF_ERROR_FROZEN, and so does destroying it.
 *
 * Unfreeze all data before you destroy the context. Otherwise stf_context_destroy first waits for
 * each of its devices, which ends any stream capture that you have open on them. */
STF_API stf_status stf_data_freeze(stf_context *ctx, stf_arg access, struct CUstream_st *stream,
                                   stf_view *view);

/* Ends one freeze of the datum. The context's later work runs after the work that is now queued on
 * `stream`. The call does not wait. */
STF_API stf_status stf_data_unfreeze(stf_context *ctx, stf_data data, struct CUstream_st *stream);

STF_END_C_

#endif
