/* Streams: queues of work that advance only when something makes them. */
#ifndef STF_TESTS_SIM_STREAM_H
#define STF_TESTS_SIM_STREAM_H

#include "context.h"
#include "run.h"

struct sim_job;

/* The nodes that a captured stream's next node depends on, or that a captured event stands for. */
struct sim_frontier {
    cudaGraph_t graph; /* names the capture, which may have ended */
    cudaGraphNode_t *nodes;
    size_t count;
};

/* Work and events may outlive a stream's handle, so a stream stays until the next reset. */
struct sim_stream {
    struct sim_stream *next;
    struct sim_context *context;
    int device;
    int priority;
    uint64_t thread; /* if it is a per-thread default stream */
    bool is_legacy;
    bool is_blocking; /* ordered with its context's legacy stream */
    struct sim_job *first, *last;
    uint64_t queued, finished; /* jobs */
    uint64_t end_time;         /* when those queued will be done, on the simulated clock */

    /* Someone waits for the first `needed` jobs. What the first `traced` wait for is needed too. */
    uint64_t needed, traced;
    struct sim_job *first_untraced;

    struct sim_frontier frontier;
};

/* The moment at which a stream has finished so many jobs. All zero is long past. */
struct sim_point {
    struct sim_stream *stream;
    uint64_t jobs;
    uint64_t time;
};

static inline struct sim_point sim_end_of(struct sim_stream *stream) {
    return (struct sim_point){stream, stream->queued, stream->end_time};
}

static inline bool sim_is_past(struct sim_point point) {
    return !point.stream || point.stream->finished >= point.jobs;
}

/* Also takes the default streams. NULL, with a violation, for a bad handle. */
struct sim_stream *sim_stream_get(cudaStream_t handle);
struct sim_stream *sim_stream_new(bool is_blocking); /* in the current context */

/* The moment at which the context's streams, and those of its green ones, have done their work. */
struct sim_point sim_end_of_context(const struct sim_context *context);

/* These take over the action's reference, and the run. */
void sim_enqueue_action(struct sim_stream *stream, struct sim_action *action);
void sim_enqueue_run(struct sim_stream *stream, struct sim_run *run, size_t graph_bytes,
                     uint64_t cost);
void sim_enqueue_wait(struct sim_stream *stream, struct sim_point point);
void sim_enqueue_hold(struct sim_stream *stream, bool (*released)(void *), void *user);

/* Runs what the point needs and no more, taking turns among streams at random. Returns the device's
 * fault, if any. */
cudaError_t sim_finish(struct sim_point point);
cudaError_t sim_finish_all(void);

/* Runs some of what the point needs, so that polling ends. cudaErrorNotReady if more is left. */
cudaError_t sim_poll(struct sim_point point);

/* Perhaps runs a little of any stream's work. */
void sim_run_early(void);

/* The most that any unfinished launch on the device needs for its mem-alloc nodes. */
size_t sim_queued_graph_bytes(int device);

void sim_reset_streams(void);

#endif
