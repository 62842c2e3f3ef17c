/* A plan: everything that a back end needs to run a key, values aside. It is made on a miss, from
 * the key and the tuning alone, which always give the same plan. */
#ifndef STF_LIB_PLAN_PLAN_H
#define STF_LIB_PLAN_PLAN_H

#include "lib/base/error.h"
#include "lib/optimise/tally.h"
#include "lib/plan/arena.h"
#include "lib/plan/edges.h"
#include "lib/plan/schedule.h"

/* See tune.h. */
struct stfi_tuning {
    bool for_graph;     /* see width.h and captures.h */
    bool drives_blocks; /* none becomes a conditional node */
    bool narrow;        /* only for a plan that could_narrow */
    bool overlap;
    bool kernel_fills;
    bool priorities;
};

struct stfi_plan {
    struct stfi_schedule schedule;
    struct stfi_edges edges; /* between the schedule's operations, pruned */
    struct stfi_arena arena;
    uint32_t host_count; /* host calls */
    uint32_t direct_count;
    uint32_t stream_count; /* stream tasks */
    bool recaptures;       /* some stream task is captured again in every epoch */
    bool could_narrow;     /* it is wide enough for a few chains to be worth a trial */
    struct stfi_tally tally;
};

/* On failure there is nothing to free. */
stf_status stfi_plan_make(struct stfi_key key, struct stfi_tuning tuning, struct stfi_plan *plan,
                          struct stfi_error *error);

void stfi_plan_free(struct stfi_plan *plan);

/* About how much host memory the plan holds. */
size_t stfi_plan_bytes(const struct stfi_plan *plan);

#endif
