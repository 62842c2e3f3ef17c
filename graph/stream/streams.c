#include "graph/stream/streams.h"

#include <stdlib.h>

/* A stream of the library's has at most this many events. When all are needed, the oldest mark
 * loses its own, and the next later mark stands in for it. */
enum { EVENTS = 128 };

struct event {
    cudaEvent_t handle;
    uint64_t tick; /* of the mark that it holds */
    bool is_released;
};

struct stfi_stream {
    cudaStream_t handle; /* NULL for a stream of tasks, which has its device's */
    bool is_open;        /* work may have been queued since its last mark */
    uint64_t ticks;
    struct stfi_buffer events;
    struct stfi_moment followed;
};

#define FOR_EVENTS(each, stream)                                                                   \
    for (struct event *each = (stream)->events.bytes;                                              \
         (each) &&                                                                                 \
         (each) < (struct event *)(stream)->events.bytes + (stream)->events.size / sizeof *(each); \
         (each)++)

static struct stfi_error *error_of(const struct stfi_streams *streams) {
    return streams->devices->backend->error;
}

static const struct stfi_device *device_of(const struct stfi_streams *streams, unsigned id) {
    return streams->devices->members[stfi_stream_device(id)].device;
}

static cudaStream_t stream_of(const struct stfi_streams *streams, unsigned id) {
    return id < STF_MAX_DEVICES ? device_of(streams, id)->stream : streams->all[id]->handle;
}

/* Even calls that name a stream need its device to be current, as it may be the legacy one. */
static stf_status select_stream(struct stfi_streams *streams, unsigned id) {
    stf_status status = stfi_devices_select(streams->devices, stfi_stream_device(id));
    if (status != STF_OK || streams->all[id])
        return status;
    struct stfi_stream *made = calloc(1, sizeof *made);
    if (!made)
        return stfi_fail_host_memory(error_of(streams), "a stream");
    if (id >= STFI_FIRST_SIDE_STREAM && id != STFI_CALLERS_ID)
        status = stfi_device_side_stream(streams->devices->members[0].device,
                                         id - STFI_FIRST_SIDE_STREAM, &made->handle);
    else if (id >= STF_MAX_DEVICES && id < STFI_FIRST_SIDE_STREAM)
        status = stfi_device_make_stream(device_of(streams, id), &made->handle);
    if (status == STF_OK)
        streams->all[id] = made;
    else
        free(made);
    return status;
}

stf_status stfi_streams_reserve(struct stfi_streams *streams, unsigned count) {
    stf_status status = STF_OK;
    for (unsigned stream = 0; stream < count && status == STF_OK; stream++)
        status = select_stream(streams, stfi_planned_stream(stream));
    return status;
}

/* The event of the first mark from that tick on. The latest mark always has one. */
static struct event *event_from(struct stfi_stream *own, uint64_t tick) {
    struct event *found = NULL;
    FOR_EVENTS (event, own)
        if (event->tick >= tick && (!found || event->tick < found->tick))
            found = event;
    return found;
}

/* The mark has not been joined. Each on the caller's streams keeps an event until it is. */
static struct event *event_of(const struct stfi_streams *streams, struct stfi_mark mark) {
    struct stfi_stream *own = streams->all[mark.id];
    if (mark.id != STFI_CALLERS_ID)
        return event_from(own, mark.tick);
    const size_t index = mark.tick - streams->joined.ticks[mark.id] - 1;
    return index < own->events.size / sizeof(struct event)
               ? (struct event *)own->events.bytes + index
               : NULL;
}

/* NULL if the stream's next mark needs a new one. */
static struct event *spare_event(const struct stfi_streams *streams, unsigned id) {
    struct stfi_stream *own = streams->all[id];
    if (id == STFI_CALLERS_ID)
        return event_of(streams, (struct stfi_mark){own->ticks + 1, id});
    FOR_EVENTS (event, own)
        if (event->is_released || event->tick <= streams->joined.ticks[id])
            return event;
    return own->events.size == EVENTS * sizeof(struct event) ? event_from(own, 0) : NULL;
}

static stf_status take_event(struct stfi_streams *streams, unsigned id, struct event **taken) {
    struct stfi_stream *own = streams->all[id];
    *taken = spare_event(streams, id);
    if (*taken)
        return STF_OK;

    *taken = stfi_buffer_extend(&own->events, sizeof **taken);
    if (!*taken)
        return stfi_fail_host_memory(error_of(streams), "an event");
    **taken = (struct event){0};
    const stf_status status = STFI_CUDA(error_of(streams), cudaEventCreateWithFlags,
                                        &(*taken)->handle, cudaEventDisableTiming);
    own->events.size -= status == STF_OK ? 0 : sizeof **taken;
    return status;
}

stf_status stfi_stream_mark(struct stfi_streams *streams, unsigned id, struct stfi_mark *mark) {
    struct event *event = NULL;
    stf_status status = select_stream(streams, id);
    if (status == STF_OK)
        status = take_event(streams, id, &event);
    if (status == STF_OK)
        status =
            STFI_CUDA(error_of(streams), cudaEventRecord, event->handle, stream_of(streams, id));
    if (status != STF_OK)
        return status;
    streams->all[id]->is_open = false;
    *mark = (struct stfi_mark){++streams->all[id]->ticks, id};
    *event = (struct event){event->handle, mark->tick, false};
    return STF_OK;
}

void stfi_stream_release(struct stfi_streams *streams, struct stfi_mark mark) {
    struct event *event = mark.tick != 0 ? event_of(streams, mark) : NULL;
    if (event && event->tick == mark.tick)
        event->is_released = true;
}

/* What has been joined needs no wait, as the fork follows it. */
stf_status stfi_stream_follow(struct stfi_streams *streams, unsigned id, struct stfi_mark mark) {
    struct stfi_moment *followed = &streams->all[id]->followed;
    const bool is_implied = mark.id == id || mark.tick <= followed->ticks[mark.id];
    if ((is_implied && mark.id != STFI_CALLERS_ID) || mark.tick <= streams->joined.ticks[mark.id])
        return STF_OK;
    const struct event *event = event_of(streams, mark);
    mark.tick = event->tick;
    const stf_status status =
        STFI_CUDA(error_of(streams), cudaStreamWaitEvent, stream_of(streams, id), event->handle, 0);
    if (status == STF_OK)
        stfi_moment_add(followed, mark);
    return status;
}

stf_status stfi_streams_fork(struct stfi_streams *streams) {
    return stfi_stream_mark(streams, 0, &streams->fork);
}

stf_status stfi_stream_open(struct stfi_streams *streams, unsigned id,
                            const struct stfi_moment *after, cudaStream_t *stream) {
    stf_status status = select_stream(streams, id);
    if (status == STF_OK && id == STFI_CALLERS_ID) {
        streams->all[id]->handle = *stream;
        streams->all[id]->followed = (struct stfi_moment){0};
    }
    for (unsigned other = 0; other < STFI_CALLERS_ID && status == STF_OK; other++)
        if (after->ticks[other] != 0)
            status =
                stfi_stream_follow(streams, id, (struct stfi_mark){after->ticks[other], other});
    if (status == STF_OK)
        status = stfi_stream_follow(streams, id, streams->fork);
    if (status != STF_OK)
        return status;
    streams->all[id]->is_open = true;
    *stream = stream_of(streams, id);
    return STF_OK;
}

/* A wait that fails twice means a fault, after which nothing runs, and the next call reports it. */
static void drain(const struct stfi_streams *streams) {
    for (unsigned id = 1; id < STFI_CALLERS_ID; id++)
        if (streams->all[id])
            (void)stfi_cuda_try(stfi_stream_synchronise(stream_of(streams, id)));
}

stf_status stfi_streams_join(struct stfi_streams *streams, stf_status status) {
    struct stfi_moment end = {0};
    for (unsigned id = 0; id < STFI_STREAM_COUNT; id++) {
        struct stfi_mark mark;
        if (id != 0 && id != STFI_CALLERS_ID && status == STF_OK && streams->all[id] &&
            streams->all[id]->is_open)
            status = stfi_stream_mark(streams, id, &mark);
        end.ticks[id] = streams->all[id] ? streams->all[id]->ticks : 0;
    }

    cudaStream_t stream = NULL;
    status = stfi_devices_return(streams->devices, status);
    if (status == STF_OK)
        status = stfi_stream_open(streams, 0, &end, &stream);
    for (struct stfi_mark mark = {end.ticks[STFI_CALLERS_ID], STFI_CALLERS_ID};
         status == STF_OK && mark.tick > streams->joined.ticks[mark.id]; mark.tick--)
        if (!event_of(streams, mark)->is_released)
            status = stfi_stream_follow(streams, 0, mark);
    if (status != STF_OK)
        drain(streams);
    streams->joined = end;
    return status;
}

void stfi_streams_close(struct stfi_streams *streams, stf_status *status) {
    for (unsigned id = 0; id < STFI_STREAM_COUNT; id++) {
        struct stfi_stream *own = streams->all[id];
        if (!own)
            continue;
        FOR_EVENTS (event, own)
            STFI_CLEAN_UP(device_of(streams, id), status, cudaEventDestroy, event->handle);
        if (own->handle && id < STFI_FIRST_SIDE_STREAM)
            STFI_CLEAN_UP(device_of(streams, id), status, cudaStreamDestroy, own->handle);
        stfi_buffer_free(&own->events);
        free(own);
    }
}
