#include "graph/spread/lanes.h"

#include <stdlib.h>

/* A lane keeps events for its latest marks. The oldest of those stands in for any before it. */
enum { EVENTS = 128 };

struct stfi_lane {
    cudaStream_t own_stream; /* NULL for a lane of tasks, which has its device's */
    uint64_t ticks;
    cudaEvent_t events[EVENTS]; /* NULL until needed */
    struct stfi_moment followed;
};

static struct stfi_error *error_of(const struct stfi_spread_lanes *lanes) {
    return lanes->team->backend->error;
}

static const struct stfi_device *device_of(const struct stfi_spread_lanes *lanes, unsigned lane) {
    return lanes->team->members[stfi_lane_member(lane)].device;
}

static cudaStream_t stream_of(const struct stfi_spread_lanes *lanes, unsigned lane) {
    return lane < STF_MAX_DEVICES ? device_of(lanes, lane)->stream : lanes->lanes[lane]->own_stream;
}

/* Even calls that name a stream need its device to be current, as it may be the legacy one. */
static stf_status select_lane(struct stfi_spread_lanes *lanes, unsigned lane) {
    stf_status status = stfi_team_select(lanes->team, stfi_lane_member(lane));
    if (status != STF_OK || lanes->lanes[lane])
        return status;
    struct stfi_lane *made = calloc(1, sizeof *made);
    if (!made)
        return stfi_fail_host_memory(error_of(lanes), "a stream");
    if (lane >= STF_MAX_DEVICES)
        status = stfi_device_make_stream(device_of(lanes, lane), &made->own_stream);
    if (status == STF_OK)
        lanes->lanes[lane] = made;
    else
        free(made);
    return status;
}

stf_status stfi_lane_mark(struct stfi_spread_lanes *lanes, unsigned lane, struct stfi_mark *mark) {
    stf_status status = select_lane(lanes, lane);
    if (status != STF_OK)
        return status;
    struct stfi_lane *marked = lanes->lanes[lane];
    cudaEvent_t *event = &marked->events[(marked->ticks + 1) % EVENTS];
    if (!*event) {
        cudaEvent_t made = NULL;
        status =
            STFI_CUDA(error_of(lanes), cudaEventCreateWithFlags, &made, cudaEventDisableTiming);
        *event = status == STF_OK ? made : NULL;
    }
    if (status == STF_OK)
        status = STFI_CUDA(error_of(lanes), cudaEventRecord, *event, stream_of(lanes, lane));
    if (status == STF_OK)
        *mark = (struct stfi_mark){++marked->ticks, lane};
    return status;
}

/* The lane is selected. What has been joined needs no wait, as the fork follows it. */
static stf_status follow(struct stfi_spread_lanes *lanes, unsigned lane, struct stfi_mark mark) {
    struct stfi_moment *followed = &lanes->lanes[lane]->followed;
    if (mark.lane == lane || mark.tick <= followed->ticks[mark.lane] ||
        mark.tick <= lanes->joined.ticks[mark.lane])
        return STF_OK;
    const struct stfi_lane *earlier = lanes->lanes[mark.lane];
    if (earlier->ticks - mark.tick >= EVENTS)
        mark.tick = earlier->ticks - EVENTS + 1;
    const stf_status status =
        STFI_CUDA(error_of(lanes), cudaStreamWaitEvent, stream_of(lanes, lane),
                  earlier->events[mark.tick % EVENTS], 0);
    if (status == STF_OK)
        stfi_moment_add(followed, mark);
    return status;
}

stf_status stfi_lanes_fork(struct stfi_spread_lanes *lanes) {
    return stfi_lane_mark(lanes, 0, &lanes->fork);
}

stf_status stfi_lane_open(struct stfi_spread_lanes *lanes, unsigned lane,
                          const struct stfi_moment *after, cudaStream_t *stream) {
    stf_status status = select_lane(lanes, lane);
    for (unsigned other = 0; other < STFI_SPREAD_LANES && status == STF_OK; other++)
        status = follow(lanes, lane, (struct stfi_mark){after->ticks[other], other});
    if (status == STF_OK)
        status = follow(lanes, lane, lanes->fork);
    if (status == STF_OK)
        *stream = stream_of(lanes, lane);
    return status;
}

static struct stfi_moment now(const struct stfi_spread_lanes *lanes) {
    struct stfi_moment moment = {0};
    for (unsigned lane = 0; lane < STFI_SPREAD_LANES; lane++)
        moment.ticks[lane] = lanes->lanes[lane] ? lanes->lanes[lane]->ticks : 0;
    return moment;
}

/* A wait that fails twice means a fault, after which nothing runs, and the next call reports it. */
static void drain(const struct stfi_spread_lanes *lanes) {
    for (unsigned lane = 1; lane < STFI_SPREAD_LANES; lane++)
        if (lanes->lanes[lane])
            (void)stfi_cuda_try(stfi_stream_synchronise(stream_of(lanes, lane)));
}

stf_status stfi_lanes_join(struct stfi_spread_lanes *lanes, stf_status status) {
    const struct stfi_moment end = now(lanes);
    cudaStream_t stream = NULL;
    status = stfi_team_return(lanes->team, status);
    if (status == STF_OK)
        status = stfi_lane_open(lanes, 0, &end, &stream);
    if (status != STF_OK)
        drain(lanes);
    lanes->joined = end;
    return status;
}

void stfi_lanes_close(struct stfi_spread_lanes *lanes, stf_status *status) {
    for (unsigned i = 0; i < STFI_SPREAD_LANES; i++) {
        struct stfi_lane *lane = lanes->lanes[i];
        for (int e = 0; lane && e < EVENTS; e++)
            if (lane->events[e])
                STFI_CLEAN_UP(device_of(lanes, i), status, cudaEventDestroy, lane->events[e]);
        if (lane && lane->own_stream)
            STFI_CLEAN_UP(device_of(lanes, i), status, cudaStreamDestroy, lane->own_stream);
        free(lane);
    }
}
