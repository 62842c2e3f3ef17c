/* The streams of a spread epoch, and the events between them.
 *
 * Each device has a lane for tasks and one for copies, and host tasks have one. Lane 0 is the
 * context's stream: the others fork from it, and join it again before the back end returns. Any of
 * these functions may select a member of the team. */
#ifndef STF_GRAPH_SPREAD_LANES_H
#define STF_GRAPH_SPREAD_LANES_H

#include "graph/spread/team.h"
#include "lib/data/replicas.h"

enum { STFI_HOST_LANE = 2 * STF_MAX_DEVICES, STFI_SPREAD_LANES };

static inline unsigned stfi_task_lane(unsigned device) {
    return device;
}

static inline unsigned stfi_copy_lane(unsigned device) {
    return STF_MAX_DEVICES + device;
}

static inline unsigned stfi_lane_member(unsigned lane) {
    return lane % STF_MAX_DEVICES;
}

/* A point in every lane. All zero is the beginning. */
struct stfi_moment {
    uint64_t ticks[STFI_SPREAD_LANES];
};

static inline void stfi_moment_add(struct stfi_moment *moment, struct stfi_mark mark) {
    if (moment->ticks[mark.lane] < mark.tick)
        moment->ticks[mark.lane] = mark.tick;
}

static inline void stfi_moment_merge(struct stfi_moment *moment, const struct stfi_moment *other) {
    for (unsigned lane = 0; lane < STFI_SPREAD_LANES; lane++)
        stfi_moment_add(moment, (struct stfi_mark){other->ticks[lane], lane});
}

/* All zero but for the team is a new one. */
struct stfi_spread_lanes {
    struct stfi_team *team;
    struct stfi_lane *lanes[STFI_SPREAD_LANES]; /* NULL until needed */
    struct stfi_mark fork;
    struct stfi_moment joined; /* lane 0 follows all this */
};

/* Later work on any lane follows what is now queued on the context's stream. */
stf_status stfi_lanes_fork(struct stfi_spread_lanes *lanes);

/* Orders the lane after the fork and the moment, selects its device, and gives its stream. */
stf_status stfi_lane_open(struct stfi_spread_lanes *lanes, unsigned lane,
                          const struct stfi_moment *after, cudaStream_t *stream);

/* Marks the end of what has been queued on a lane since it was opened. */
stf_status stfi_lane_mark(struct stfi_spread_lanes *lanes, unsigned lane, struct stfi_mark *mark);

/* Orders the context's stream after all lanes, and selects member 0. If `status` or that is a
 * failure, it waits for them instead, and returns the first failure. */
stf_status stfi_lanes_join(struct stfi_spread_lanes *lanes, stf_status status);

/* Follows a wait, and keeps the first failure in *status. */
void stfi_lanes_close(struct stfi_spread_lanes *lanes, stf_status *status);

#endif
