/* Errors.
 *
 * A call returns a status or a null handle, and the context keeps a message that names the task or
 * datum, its file and line, and the broken rule. Messages count tasks and arguments from 1, in the
 * order they were written. The library never aborts, exits or prints, though OpenMP, which runs
 * host loops, exits if it cannot start its threads.
 *
 * - A task that is refused fails its epoch: later tasks of that epoch are refused with the same
 *   status and message, and the next call that submits returns them once more. Checking that
 *   call is enough. If it is a destroy, the next one that submits returns them as well.
 * - A failed epoch runs nothing and changes no data. Data destroyed in it stays destroyed.
 * - The exception is an epoch that is issued in parts: on the stream back end, around a task that
 *   is not captured, or at places besides device 0. If it fails after its first part, every datum
 *   that it writes becomes unwritten, so that nothing reads or writes back half a result, and
 *   wrapped data must then be overwritten whole. The message says so.
 * - A host task that reports failure cancels nothing. The next stf_submit, stf_wait, acquire,
 *   read, launch of a recording, or destroy of wrapped data or of the context returns
 *   STF_ERROR_HOST_TASK, once, after it has submitted and waited as usual.
 * - The context stays usable after every error but STF_ERROR_DEVICE_FAULT. */
#ifndef STF_STATUS_H
#define STF_STATUS_H

#include <stf/api.h>

STF_BEGIN_C_

/* Later releases may add statuses. */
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
    STF_ERROR_ACQUIRED = 12,        /* the datum is acquired, or is not and must be */
    STF_ERROR_CAPTURING = 13,       /* the context's stream is being captured; nothing was done */
    STF_ERROR_IN_HOST_TASK = 14,    /* called from a task or error callback; nothing was done */
    STF_ERROR_HOST_TASK = 15,       /* a host task reported failure */
    STF_ERROR_CUDA = 16,            /* a CUDA call failed, and the device is still usable */
    STF_ERROR_DEVICE_FAULT = 17,    /* only destroying data and the context is left to do */
    STF_ERROR_STREAM_TASK = 18,     /* a stream task's function reported failure */
    STF_ERROR_NOT_CAPTURABLE = 19,  /* a stream task did what a capture does not allow */
    STF_ERROR_FROZEN = 20,          /* the datum is frozen, or is not and must be */
    STF_ERROR_RECORDING = 21,       /* a recording is open, or is not and must be */
    STF_ERROR_BLOCK = 22,           /* a block is open and must not be, or is not and must be */
    STF_ERROR_COMPILE = 23,         /* a loop does not compile for the device */
    STF_ERROR_FILE = 24,            /* a file cannot be opened or written */
    STF_ERROR_UNDECLARED_WRITE = 25 /* checking saw a task change an input */
} stf_status;

/* A fixed sentence for a status. Never NULL. */
STF_API const char *stf_status_text(stf_status status);

/* The context's latest error; STF_OK and "" before the first. Success does not clear them.
 * The text is the context's, and its next error replaces it. */
STF_API stf_status stf_error_status(const stf_context *ctx);
STF_API const char *stf_error_message(const stf_context *ctx);

/* Receives each new error, on the thread of the failing call, before that call returns. It is the
 * way to get the message when creating or destroying a context fails. It must not call stf. */
typedef void (*stf_error_callback)(void *user, stf_status status, const char *message);

STF_END_C_

#endif
