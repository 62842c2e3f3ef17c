/* The lane pass: maps a DAG onto a few streams, its lanes, and the events between them. An
 * operation follows a parent on that parent's lane where it can, which needs no event.
 *
 * Lane 0 is the context's stream. The others start by waiting for event 0, which is recorded there
 * first, and a last step on lane 0 waits for them all. The arena is allocated before all that and
 * freed after it, so its two operations have no steps to take. A block's marker is such a last
 * step, after which event 0 is recorded again, so the steps after any marker can follow any other.
 */
#ifndef STF_LIB_PLAN_LANES_H
#define STF_LIB_PLAN_LANES_H

#include "lib/plan/plan.h"

enum {
    STFI_STREAM_LANES = 8,
    STFI_CALLERS_LANE = STFI_STREAM_LANES /* a placed task's: whichever stream it names */
};

/* Wait for events, issue the operation, record an event. */
struct stfi_step {
    uint32_t lane;
    uint32_t first_wait;
    uint32_t wait_count;
    uint32_t record; /* or STFI_NONE */
};

struct stfi_lanes {
    struct stfi_step *steps; /* by operation, and then the last step */
    uint32_t *waits;
    uint32_t lane_count;  /* the caller's aside */
    uint32_t event_count; /* an event is used again once all its waits are issued; 0 for a chain */
};

/* Returns false when out of memory, with nothing to free. */
bool stfi_plan_lanes(const struct stfi_plan *plan, struct stfi_lanes *lanes);

void stfi_lanes_free(struct stfi_lanes *lanes);

#endif
