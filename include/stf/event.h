/* Events, and reads that wait for no more than they must.
 *
 * An event stands for work that the context has been given. It is a plain value, which needs no
 * freeing, and is valid for as long as its context. Epochs finish in order, so an event always
 * stands for whole epochs. On the host back end every event is done when it is made. */
#ifndef STF_EVENT_H
#define STF_EVENT_H

#include <stf/arg.h>
#include <stf/status.h>

STF_BEGIN_C_

/* The fields are private. */
typedef struct stf_event {
    uint64_t context_;
    uint64_t work_;
    uint64_t read_;
    uint64_t background_;
} stf_event;

/* Gives an event for the datum's value as of now. It is done when the last epoch that writes the
 * datum, uses it on the host, or has several devices and uses it at all, has finished. For a tile,
 * that is the whole datum.
 *
 * The call submits the pending epoch if that epoch uses the datum or has failed. It does not wait.
 *
 * stf marks an epoch's end when the next epoch writes other data. Once 64 such marks in a row have
 * been of no use, it makes only one in 16 until it needs one again. An event for an epoch that has
 * no mark also waits for the epochs up to the next mark. */
STF_API stf_status stf_event_for_data(stf_context *ctx, stf_data data, stf_event *event);

/* Submits the pending epoch, and gives an event for everything so far. That includes background
 * tasks and asynchronous reads. It does not wait. */
STF_API stf_status stf_event_for_all(stf_context *ctx, stf_event *event);

/* Sets *done without waiting. Neither this nor the next two submit. */
STF_API stf_status stf_event_query(stf_context *ctx, stf_event event, bool *done);

/* Waits until the event is done. It then returns STF_ERROR_HOST_TASK, once, if any host task has
 * failed by now. */
STF_API stf_status stf_event_wait(stf_context *ctx, stf_event event);

/* Makes the work that you queue on `stream` from now on wait for the event's epochs. The stream
 * does not wait for background tasks, or for a read's result. See stf/interop.h for which streams
 * are accepted. */
STF_API stf_status stf_event_precede(stf_context *ctx, stf_event event, struct CUstream_st *stream);

/* Starts to read the datum's value as of now, as stf_data_read would give it. Later tasks may
 * overwrite the datum, and you may destroy it. The call submits as stf_event_for_data does.
 *
 * `out` holds the result once stf_event_query or stf_event_wait has found *event done, or stf_wait
 * has returned. Any call on the context may write it until then, so it must stay valid. The value
 * passes through pinned memory of the same size. */
STF_API stf_status stf_data_read_async(stf_context *ctx, stf_data data, void *out, size_t size,
                                       stf_event *event);

/* stf_data_read_async, and then stf_event_wait. Unlike stf_data_read, it returns while later epochs
 * that leave the datum alone, or only read it on the device, are still running. After a failure,
 * nothing writes `out` any more. */
STF_API stf_status stf_data_read_early(stf_context *ctx, stf_data data, void *out, size_t size);

STF_END_C_

#endif
