/* A gate holds a stream until the test opens it, so that a test can be sure that work is still
 * queued. It gives way by itself after GATE_SECONDS, so a call that blocks cannot hang the test.
 *
 *     gate_close(&f->gate, stf_context_stream(f->ctx));
 *     ... submit; nothing runs ...
 *     assert_true(gate_is_holding(&f->gate));    // so nothing above has waited for the stream
 *     gate_open(&f->gate);
 *
 * On a GPU, freeing CUDA memory and loading code wait for the device, and so for the gate. Closing
 * it loads the kernels of kernels.h first. On the host back end a gate does nothing. */
#ifndef STF_TESTS_SUPPORT_GATE_H
#define STF_TESTS_SUPPORT_GATE_H

#include <cuda_runtime_api.h>

#include <stdbool.h>
#include <stdint.h>

#define GATE_SECONDS 5

/* In pinned memory. */
struct gate_flags {
    uint32_t opened;
    uint32_t timed_out;
};

/* Starts as all zero. The fixture has one, and opens and destroys it. */
struct gate {
    struct gate_flags *flags;
    cudaEvent_t passed;
    double deadline;
};

/* An opened gate may be closed again; that first waits until the stream has passed it. */
void gate_close(struct gate *gate, cudaStream_t stream);

/* Any thread may call this. */
void gate_open(struct gate *gate);

/* Whether it was closed, and has neither been opened nor timed out. */
bool gate_is_holding(const struct gate *gate);

cudaError_t gate_destroy(struct gate *gate);

/* Queues the kernel that waits at a gate, on a real GPU. */
cudaError_t gate_launch(struct gate_flags *flags, cudaStream_t stream);

#endif
