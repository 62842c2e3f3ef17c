#include "lib/plan/lanes.h"

#include <stdlib.h>
#include <string.h>

/* Until events are assigned, a wait names an operation, or the start. Operations are stored plus
 * one here, so that 0 is none. */
#define START STFI_NONE

struct mapper {
    const struct stfi_plan *plan;
    struct stfi_lanes *lanes;
    uint32_t wait_count;
    uint32_t first;    /* the operation after the latest marker */
    uint32_t *waiters; /* by operation: how many waits for it are still to be issued */
    uint32_t tail[STFI_STREAM_LANES];
    uint32_t seen[STFI_STREAM_LANES][STFI_STREAM_LANES]; /* the latest that one has waited for */
};

static bool has_step(const struct mapper *m, uint32_t op) {
    return op >= m->first && !stfi_kind_is_arena(m->plan->schedule.ops[op].kind);
}

/* Parents come in rising order. Taking the earliest that ends a lane leaves the later ones to the
 * tasks recorded next, which keeps each column of a stencil on its lane. */
static uint32_t choose_lane(const struct mapper *m, uint32_t op) {
    const struct stfi_edges *edges = &m->plan->edges;
    if (m->plan->schedule.ops[op].placed)
        return STFI_CALLERS_LANE;
    for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++) {
        const uint32_t lane = m->lanes->steps[edges->from[e]].lane;
        if (lane != STFI_CALLERS_LANE && m->tail[lane] == edges->from[e] + 1)
            return lane;
    }
    uint32_t stalest = 0;
    for (uint32_t lane = 1; lane < STFI_STREAM_LANES; lane++)
        stalest = m->tail[lane] < m->tail[stalest] ? lane : stalest;
    return stalest;
}

static void wait_for(struct mapper *m, struct stfi_step *step, uint32_t op) {
    const uint32_t lane = m->lanes->steps[op].lane;
    if (lane != STFI_CALLERS_LANE && step->lane != STFI_CALLERS_LANE) {
        if (lane == step->lane || m->seen[step->lane][lane] > op)
            return;
        m->seen[step->lane][lane] = op + 1;
    }
    m->lanes->waits[m->wait_count++] = op;
    m->waiters[op]++;
    step->wait_count++;
}

static void map_op(struct mapper *m, uint32_t op) {
    const struct stfi_edges *edges = &m->plan->edges;
    struct stfi_step *step = &m->lanes->steps[op];
    step->lane = choose_lane(m, op);
    for (uint32_t e = edges->start[op + 1]; e-- > edges->start[op];)
        if (has_step(m, edges->from[e]))
            wait_for(m, step, edges->from[e]);

    const bool own = step->lane != STFI_CALLERS_LANE;
    if (step->wait_count == 0 && step->lane != 0 && !(own && m->tail[step->lane] != 0)) {
        m->lanes->waits[m->wait_count++] = START;
        step->wait_count++;
    }
    if (own)
        m->tail[step->lane] = op + 1;
    if (own && step->lane >= m->lanes->lane_count)
        m->lanes->lane_count = step->lane + 1;
}

static void join_lanes(struct mapper *m, uint32_t end) {
    struct stfi_step *steps = m->lanes->steps;
    for (uint32_t op = m->first; op < end; op++) {
        const uint32_t lane = steps[op].lane;
        if (lane == STFI_CALLERS_LANE ? m->waiters[op] == 0 : m->tail[lane] == op + 1)
            wait_for(m, &steps[end], op);
    }
    memset(m->tail, 0, sizeof m->tail);
    m->first = end + 1;
}

static void map_ops(struct mapper *m) {
    const struct stfi_schedule *schedule = &m->plan->schedule;
    for (uint32_t op = 0; op <= schedule->op_count; op++) {
        m->lanes->steps[op] = (struct stfi_step){.first_wait = m->wait_count, .record = STFI_NONE};
        if (op == schedule->op_count || stfi_kind_marks(schedule->ops[op].kind))
            join_lanes(m, op);
        else if (has_step(m, op))
            map_op(m, op);
    }
}

static void assign_events(struct mapper *m, uint32_t *spare) {
    struct stfi_lanes *lanes = m->lanes;
    uint32_t spare_count = 0;
    lanes->event_count = m->wait_count != 0;
    for (uint32_t op = 0; op <= m->plan->schedule.op_count; op++) {
        struct stfi_step *step = &lanes->steps[op];
        for (uint32_t i = step->first_wait; i < step->first_wait + step->wait_count; i++) {
            const uint32_t awaited = lanes->waits[i];
            lanes->waits[i] = awaited == START ? 0 : lanes->steps[awaited].record;
            if (awaited != START && --m->waiters[awaited] == 0)
                spare[spare_count++] = lanes->waits[i];
        }
        if (m->waiters[op] != 0)
            step->record = spare_count ? spare[--spare_count] : lanes->event_count++;
    }
}

bool stfi_plan_lanes(const struct stfi_plan *plan, struct stfi_lanes *lanes) {
    const size_t steps = (size_t)plan->schedule.op_count + 1;
    *lanes = (struct stfi_lanes){
        .steps = calloc(steps, sizeof *lanes->steps),
        .waits = calloc(plan->edges.start[steps - 1] + 2 * steps, sizeof *lanes->waits),
        .lane_count = 1,
    };
    struct mapper m = {.plan = plan, .lanes = lanes, .waiters = calloc(steps, sizeof *m.waiters)};
    uint32_t *spare = calloc(steps, sizeof *spare);
    const bool ok = lanes->steps && lanes->waits && m.waiters && spare;
    if (ok) {
        map_ops(&m);
        assign_events(&m, spare);
    } else {
        stfi_lanes_free(lanes);
    }
    free(m.waiters);
    free(spare);
    return ok;
}

void stfi_lanes_free(struct stfi_lanes *lanes) {
    free(lanes->steps);
    free(lanes->waits);
    *lanes = (struct stfi_lanes){0};
}
