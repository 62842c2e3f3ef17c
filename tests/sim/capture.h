/* Stream capture, as far as a caller's capture needs it: kernels, copies, memsets and host
 * functions on one stream become a chain of nodes. Anything else invalidates the capture. */
#ifndef STF_TESTS_SIM_CAPTURE_H
#define STF_TESTS_SIM_CAPTURE_H

#include "stream.h"

/* Queues the action, or captures it. Takes over its reference, also on failure. */
cudaError_t sim_issue(struct sim_stream *stream, struct sim_action *action);

/* Looks up a stream for a call that cannot be captured. */
cudaError_t sim_uncaptured_stream(cudaStream_t handle, struct sim_stream **stream);

/* For calls that may wait for the device. Unless its mode is relaxed, a capture forbids them. */
cudaError_t sim_capture_check_unsafe_call(void);

void sim_reset_captures(void);

#endif
