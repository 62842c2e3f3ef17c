/* Recordings: an epoch that is recorded once and launched many times.
 *
 *     stf_recording step;
 *     stf_recording_begin(ctx);
 *     // tasks
 *     stf_recording_end(ctx, &step);
 *     for (int i = 0; i < 1000; i++)
 *         stf_recording_launch(ctx, step);
 *
 * Launching a recording has the effect of recording the same tasks again, with the same values and
 * handles, and submitting them. So each launch sees the current contents of its data, and copies
 * only data that are not valid where they are needed.
 *
 * Data that are destroyed between stf_recording_begin and stf_recording_end are temporaries of each
 * launch. */
#ifndef STF_RECORDING_H
#define STF_RECORDING_H

#include <stf/status.h>

STF_BEGIN_C_

/* A handle to a recording. Copy it freely. All zero is the null handle. */
typedef struct stf_recording {
    uint64_t context_;
    uint64_t id_;
} stf_recording;

/* Submits the pending epoch, and opens a recording. Tasks that are recorded from now on do not run,
 * even in an eager context. They may read data that have not been written yet.
 *
 * While the recording is open, any call that needs to submit returns STF_ERROR_RECORDING and fails
 * the recording. So does a second stf_recording_begin.
 *
 * If this call fails, the recording is still open, and has failed, so you must end it. The
 * exceptions are STF_ERROR_CAPTURING and STF_ERROR_IN_HOST_TASK, which open nothing. */
STF_API stf_status stf_recording_begin(stf_context *ctx);

/* Closes the recording, and stores its handle in *recording. Nothing runs.
 *
 * It returns an error, and stores the null handle, if a task was refused, or if the tasks need the
 * earlier contents of a datum that has been destroyed. */
STF_API stf_status stf_recording_end(stf_context *ctx, stf_recording *recording);

/* Submits the pending epoch, and then launches the recording as an epoch of its own. It waits only
 * where stf_submit would.
 *
 * The recording's data must pass the same checks as when a task is recorded. A datum that has been
 * destroyed since gives STF_ERROR_INVALID_HANDLE. A failed launch leaves the recording usable. */
STF_API stf_status stf_recording_launch(stf_context *ctx, stf_recording recording);

/* Destroys a recording. Launches that are in flight still run. The null handle is accepted.
 * Destroying the context also destroys its recordings. */
STF_API stf_status stf_recording_destroy(stf_context *ctx, stf_recording recording);

STF_END_C_

#endif
