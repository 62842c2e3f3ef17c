/* Stream capture. Work on a capturing stream becomes nodes, and events carry a capture to other
 * streams and back. What cannot be captured fails and invalidates the capture, but is no violation:
 * a correct library meets that in its user's code. */
#ifndef STF_TESTS_SIM_CAPTURE_H
#define STF_TESTS_SIM_CAPTURE_H

#include "stream.h"

bool sim_is_capturing(const struct sim_stream *stream);

/* Queues the action, or captures it. Takes over its reference, also on failure. */
cudaError_t sim_issue(struct sim_stream *stream, struct sim_action *action);

/* Invalidates the capture that the frontier is in, if there is one, and returns `error`. */
cudaError_t sim_capture_fail(const struct sim_frontier *frontier, cudaError_t error);

/* Looks up a stream for a call that cannot be captured. */
cudaError_t sim_uncaptured_stream(cudaStream_t handle, struct sim_stream **stream);

/* For calls that may wait for the device. A capture forbids them, unless its mode or the calling
 * thread's is relaxed. */
cudaError_t sim_capture_check_unsafe_call(void);

/* For the call that waits for every stream, which any capture forbids. */
cudaError_t sim_capture_check_none(void);

/* Recording an event on a capturing stream, and waiting for such an event. */
cudaError_t sim_capture_record(struct sim_frontier *event, const struct sim_stream *stream);
cudaError_t sim_capture_wait(struct sim_stream *stream, const struct sim_frontier *event);

void sim_reset_captures(void);

#endif
