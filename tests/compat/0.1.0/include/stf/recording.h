/* Recordings: an epoch that is recorded once and launched many times.
 *
 *     stf_recording step;
 *     stf_recording_begin(ctx);
 *     // tasks
 *     stf_recording_end(ctx, &step);
 *     for (int i = 0; i < 1000; i++)
 *         stf_recording_launch(ctx, step);
 *
 * A launch has the effect of recording the same tasks again, with the same values and handles, and
 * submitting them. So it sees what has happened to its data since: it copies only what is not valid
 * where it is needed. Data destroyed between begin and end are temporaries of each launch. */
#ifndef STF_RECORDING_H
#define STF_RECORDING_H

#include <stf/status.h>

STF_BEGIN_C_

/* A handle, like stf_data. All zero is the null handle. */
typedef struct stf_recording {
    uint64_t context_;
    uint64_t id_;
} stf_recording;

/* Submits what is pending. Tasks recorded from now on do not run, even in an eager context, and may
 * read data that are yet to be written. Until stf_recording_end, a call that would have to submit
 * returns STF_ERROR_RECORDING and fails the recording; so does beginning again. If this call
 * fails, other than with STF_ERROR_CAPTURING, the recording is open all the same, and has failed.
 */
STF_API stf_status stf_recording_begin(stf_context *ctx);

/* Keeps the tasks since stf_recording_begin, and runs nothing. If one was refused, or they need the
 * earlier contents of a datum that has been destroyed, returns that error and the null handle. */
STF_API stf_status stf_recording_end(stf_context *ctx, stf_recording *recording);

/* Submits what is pending, then launches the recording as an epoch of its own. Its data must pass
 * the checks that recording makes; one that has been destroyed gives STF_ERROR_INVALID_HANDLE. A
 * failed launch leaves the recording usable. */
STF_API stf_status stf_recording_launch(stf_context *ctx, stf_recording recording);

/* Launches in flight still run. Destroying the context destroys its recordings. The null handle is
 * accepted. */
STF_API stf_status stf_recording_destroy(stf_context *ctx, stf_recording recording);

STF_END_C_

#endif
