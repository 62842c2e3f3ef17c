/* Errors.
 *
 * A call that fails returns an error status or a null handle. The context keeps a message that
 * names the task or datum, its file and line, and the rule that was broken. Messages number tasks
 * and arguments from 1, in the order in which you wrote them.
 *
 * The context stays usable after every error except STF_ERROR_DEVICE_FAULT. stf never aborts, exits
 * or prints an error. However, OpenMP, which runs loops on the host, exits if it cannot start its
 * threads.
 *
 * When stf refuses to record a task, the whole pending epoch fails:
 *
 * - Later tasks of that epoch are refused with the same status and message.
 * - The next call that submits returns that error again, so checking that call is enough.
 * - If that call is stf_data_destroy, whose status is easy to ignore, the next call that submits
 *   reports the error once more.
 *
 * A failed epoch normally runs nothing and changes no data. Data that were destroyed during it stay
 * destroyed. The exception is an epoch that stf issues in several parts, which it does:
 *
 * - on the stream back end;
 * - around a task that is not captured (see stf/stream.h), or a host-driven region (stf/control.h);
 * - for a multi-device epoch (see stf/place.h);
 * - in the checking mode (see stf/watch.h).
 *
 * An epoch that runs in order (see stf/cache.h) has its memory and kernels before its first part.
 * If CUDA then refuses a part, stf waits and issues its tasks one by one. Only if CUDA refuses that
 * as well has the epoch run in part.
 *
 * If such an epoch fails after its first part, the message says so, and every datum that the epoch
 * writes becomes unwritten. That keeps a partial result from being read or written back. Wrapped
 * data must then be overwritten completely before any other use.
 *
 * A host task that reports failure cancels nothing. The next of these calls submits and waits as it
 * usually does, and then returns STF_ERROR_HOST_TASK, once:
 *
 * - stf_submit, stf_wait or stf_recording_launch;
 * - stf_data_acquire or stf_data_read;
 * - stf_data_destroy of wrapped data, or stf_context_destroy. */
#ifndef STF_STATUS_H
#define STF_STATUS_H

#include <stf/api.h>

STF_BEGIN_C_

/* Later releases may add statuses.
 *
 * After STF_ERROR_DEVICE_FAULT, you can only destroy the data and the context. Calls also return
 * that status once the CUDA context has ended: after a reset, in a child of fork, or at exit. */
typedef enum stf_status {
    STF_OK = 0,
    STF_ERROR_INVALID_ARGUMENT = 1,
    STF_ERROR_INVALID_HANDLE = 2, /* null, destroyed, or from another context */
    STF_ERROR_NEVER_WRITTEN = 3,
    STF_ERROR_READ_ONLY = 4,
    STF_ERROR_OVERLAP = 5,
    STF_ERROR_TOO_LARGE = 6, /* a size overflows, or a count is past its limit */
    STF_ERROR_LAUNCH_SHAPE = 7,
    STF_ERROR_SIGNATURE = 8, /* the arguments do not fit the kernel's or loop's parameters */
    STF_ERROR_OUT_OF_MEMORY = 9,
    STF_ERROR_NO_GPU = 10,
    STF_ERROR_NO_HOST_VERSION = 11,
    STF_ERROR_ACQUIRED = 12,         /* the datum is acquired, or is released when it is not */
    STF_ERROR_CAPTURING = 13,        /* the context's stream is being captured; nothing was done */
    STF_ERROR_IN_HOST_TASK = 14,     /* called from a task or error callback; nothing was done */
    STF_ERROR_HOST_TASK = 15,        /* a host task reported failure */
    STF_ERROR_CUDA = 16,             /* a CUDA call failed, and the device is still usable */
    STF_ERROR_DEVICE_FAULT = 17,     /* the device has faulted, or the CUDA context has ended */
    STF_ERROR_STREAM_TASK = 18,      /* a stream task's function reported failure */
    STF_ERROR_NOT_CAPTURABLE = 19,   /* a stream task did something that stream capture forbids */
    STF_ERROR_FROZEN = 20,           /* the datum is frozen, or is unfrozen when it is not */
    STF_ERROR_RECORDING = 21,        /* a recording is open, or the call needs one and none is */
    STF_ERROR_BLOCK = 22,            /* a region is open, or the call needs one and none is */
    STF_ERROR_COMPILE = 23,          /* a loop does not compile for the device */
    STF_ERROR_FILE = 24,             /* a file cannot be opened or written */
    STF_ERROR_UNDECLARED_WRITE = 25, /* the checking mode saw a task change an input */
    STF_ERROR_OUT_OF_RANGE = 26,     /* the checking mode saw an STF_AT out of range */
    STF_ERROR_DATA_RACE = 27         /* the checking mode saw a point touch what another writes */
} stf_status;

/* A constant string that describes the status. Never NULL. */
STF_API const char *stf_status_text(stf_status status);

/* The status and message of the context's latest error, or STF_OK and "" if there has been none. A
 * successful call does not clear them. The context owns the text, and its next error replaces
 * it. */
STF_API stf_status stf_error_status(const stf_context *ctx);
STF_API const char *stf_error_message(const stf_context *ctx);

/* The type of stf_context_params.on_error. It receives each new error on the thread of the failing
 * call, before that call returns. It must not call stf. Use it to get the message when
 * stf_context_create or stf_context_destroy fails, as there is then no context to ask. */
typedef void (*stf_error_callback)(void *user, stf_status status, const char *message);

STF_END_C_

#endif
