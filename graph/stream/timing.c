#include "graph/stream/timing.h"

struct stamp {
    cudaEvent_t event;
    unsigned member;
    uint32_t op;
    bool ends;
};

/* NULL on failure. */
static cudaEvent_t record(cudaStream_t stream) {
    cudaEvent_t event = NULL;
    if (!stfi_cuda_try(cudaEventCreateWithFlags(&event, cudaEventDefault)))
        return NULL;
    if (stfi_cuda_try(cudaEventRecord(event, stream)))
        return event;
    (void)stfi_cuda_try(cudaEventDestroy(event));
    return NULL;
}

void stfi_timer_start(struct stfi_timer *timing, struct stfi_streams *streams) {
    for (unsigned member = 0; timing->probe && member < streams->devices->count; member++) {
        const unsigned id = stfi_task_stream(member);
        cudaStream_t stream = NULL;
        if (stfi_stream_open(streams, id, &(struct stfi_moment){0}, &stream) == STF_OK)
            timing->starts[member] = record(stream);
    }
}

void stfi_timer_stamp(struct stfi_timer *timing, unsigned id, cudaStream_t stream, uint32_t op,
                      bool ends) {
    if (!timing->probe)
        return;
    struct stamp *stamp = timing->stamps.size / sizeof *stamp < STFI_MAX_STAMPS
                              ? stfi_buffer_extend(&timing->stamps, sizeof *stamp)
                              : NULL;
    if (stamp)
        *stamp = (struct stamp){record(stream), stfi_stream_device(id), op, ends};
    else
        timing->probe->lost_stamps++;
}

static bool hand_over(const struct stfi_timer *timing, const struct stamp *stamp) {
    cudaEvent_t start = timing->starts[stamp->member];
    float ms = 0;
    if (!start || !stamp->event || !stfi_cuda_try(cudaEventElapsedTime(&ms, start, stamp->event)))
        return false;
    struct stfi_stamp *added = stfi_buffer_extend(&timing->probe->stamps, sizeof *added);
    if (added)
        *added =
            (struct stfi_stamp){ms > 0 ? (uint64_t)((double)ms * 1e6) : 0, stamp->op, stamp->ends};
    return added != NULL;
}

void stfi_timer_end(struct stfi_timer *timing, const struct stfi_device *first) {
    if (!timing->probe)
        return;
    const bool waited = stfi_cuda_try(stfi_stream_synchronise(first->stream));
    const struct stamp *stamps = timing->stamps.bytes;
    for (size_t i = 0; i < timing->stamps.size / sizeof *stamps; i++) {
        timing->probe->lost_stamps += !waited || !hand_over(timing, &stamps[i]);
        if (stamps[i].event)
            (void)stfi_cuda_try(cudaEventDestroy(stamps[i].event));
    }
    for (unsigned member = 0; member < STF_MAX_DEVICES; member++)
        if (timing->starts[member])
            (void)stfi_cuda_try(cudaEventDestroy(timing->starts[member]));
    stfi_buffer_free(&timing->stamps);
}
