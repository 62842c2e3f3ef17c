/* The streams that the stream executor issues on, and the events between them.
 *
 * Each device has a stream for tasks and one for copies, and device 0 has side streams too. Stream
 * 0 is the context's: the others fork from it, and join it again before the back end returns. Any
 * of these functions may select a device. */
#ifndef STF_GRAPH_STREAM_STREAMS_H
#define STF_GRAPH_STREAM_STREAMS_H

#include "graph/stream/devices.h"
#include "lib/data/replicas.h"

enum {
    STFI_FIRST_SIDE_STREAM = 2 * STF_MAX_DEVICES,
    /* Whichever stream of the caller's was opened last. Its marks are in no order, so a moment
     * cannot hold them. */
    STFI_CALLERS_ID = STFI_FIRST_SIDE_STREAM + STFI_CALLERS_STREAM - 1,
    STFI_STREAM_COUNT
};

static inline unsigned stfi_task_stream(unsigned device) {
    return device;
}

static inline unsigned stfi_copy_stream(unsigned device) {
    return STF_MAX_DEVICES + device;
}

/* For a stream as the streams pass numbers them. */
static inline unsigned stfi_planned_stream(unsigned stream) {
    return stream == 0 ? 0 : STFI_FIRST_SIDE_STREAM + stream - 1;
}

static inline unsigned stfi_stream_device(unsigned id) {
    return id < STFI_FIRST_SIDE_STREAM ? id % STF_MAX_DEVICES : 0;
}

/* A point in every stream. All zero is the beginning. */
struct stfi_moment {
    uint64_t ticks[STFI_STREAM_COUNT];
};

static inline void stfi_moment_add(struct stfi_moment *moment, struct stfi_mark mark) {
    if (moment->ticks[mark.id] < mark.tick)
        moment->ticks[mark.id] = mark.tick;
}

static inline void stfi_moment_merge(struct stfi_moment *moment, const struct stfi_moment *other) {
    for (unsigned id = 0; id < STFI_STREAM_COUNT; id++)
        stfi_moment_add(moment, (struct stfi_mark){other->ticks[id], id});
}

/* A new one has only `devices` set. */
struct stfi_streams {
    struct stfi_devices *devices;
    struct stfi_stream *all[STFI_STREAM_COUNT]; /* NULL until needed */
    struct stfi_mark fork;
    struct stfi_moment joined; /* stream 0 follows all this */
};

/* Makes the first so many planned streams, so that a launch need not fail part way for them. */
stf_status stfi_streams_reserve(struct stfi_streams *streams, unsigned count);

/* Later work on any stream follows what is now queued on the context's stream. */
stf_status stfi_streams_fork(struct stfi_streams *streams);

/* Orders the stream after the fork and the moment, selects its device, and gives its handle. For
 * STFI_CALLERS_ID it takes the handle instead. */
stf_status stfi_stream_open(struct stfi_streams *streams, unsigned id,
                            const struct stfi_moment *after, cudaStream_t *stream);

/* Orders a stream that has just been opened after one more mark. */
stf_status stfi_stream_follow(struct stfi_streams *streams, unsigned id, struct stfi_mark mark);

/* Marks the end of what has been queued on a stream since it was opened. */
stf_status stfi_stream_mark(struct stfi_streams *streams, unsigned id, struct stfi_mark *mark);

/* Says that nothing more will wait for the mark, so that its event can serve another. */
void stfi_stream_release(struct stfi_streams *streams, struct stfi_mark mark);

/* Orders the context's stream after all streams, and selects member 0. If `status` or that is a
 * failure, it waits for them instead, and returns the first failure. */
stf_status stfi_streams_join(struct stfi_streams *streams, stf_status status);

/* Follows a wait, and keeps the first failure in *status. */
void stfi_streams_close(struct stfi_streams *streams, stf_status *status);

#endif
