#include "fixture.h"

#include <time.h>

static bool is_set(const uint32_t *flag) {
    return __atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0;
}

#if TEST_SIM

static double now(void) {
    struct timespec time;
    assert_int_equal(clock_gettime(CLOCK_MONOTONIC, &time), 0);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool has_given_way(void *user) {
    struct gate *gate = user;
    if (gate_is_holding(gate) && now() > gate->deadline)
        __atomic_store_n(&gate->flags->timed_out, 1, __ATOMIC_RELEASE);
    return !gate_is_holding(gate);
}

static cudaError_t hold(struct gate *gate, cudaStream_t stream) {
    gate->deadline = now() + GATE_SECONDS;
    return sim_hold_stream(stream, has_given_way, gate);
}

#else

static cudaError_t hold(struct gate *gate, cudaStream_t stream) {
    return gate_launch(gate->flags, stream);
}

#endif

void gate_close(struct gate *gate, cudaStream_t stream) {
    if (!world_has_cuda())
        return;
    if (gate->flags) {
        assert_false(gate_is_holding(gate));
        assert_cuda(cudaEventSynchronize(gate->passed));
    } else {
        void *memory = NULL;
        assert_cuda(cudaEventCreateWithFlags(&gate->passed, cudaEventDisableTiming));
        assert_cuda(cudaHostAlloc(&memory, sizeof *gate->flags, cudaHostAllocDefault));
        gate->flags = memory;
    }
    *gate->flags = (struct gate_flags){0};
    assert_cuda(hold(gate, stream));
    assert_cuda(cudaEventRecord(gate->passed, stream));
}

void gate_open(struct gate *gate) {
    if (gate->flags)
        __atomic_store_n(&gate->flags->opened, 1, __ATOMIC_RELEASE);
}

bool gate_is_holding(const struct gate *gate) {
    return gate->flags && !is_set(&gate->flags->opened) && !is_set(&gate->flags->timed_out);
}

cudaError_t gate_destroy(struct gate *gate) {
    if (!gate->flags)
        return cudaSuccess;
    gate_open(gate);
    cudaError_t freed = cudaFreeHost(gate->flags);
    cudaError_t destroyed = cudaEventDestroy(gate->passed);
    *gate = (struct gate){0};
    return freed != cudaSuccess ? freed : destroyed;
}
