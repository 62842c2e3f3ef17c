/* A plan: everything that a back end needs to run a key, values aside. It is made on a miss, from
 * the key alone, and the same key always gives the same plan. */
#ifndef STF_LIB_PLAN_PLAN_H
#define STF_LIB_PLAN_PLAN_H

#include "lib/base/error.h"
#include "lib/plan/arena.h"
#include "lib/plan/edges.h"
#include "lib/plan/schedule.h"

struct stfi_plan {
    struct stfi_schedule schedule;
    struct stfi_edges edges; /* between the schedule's operations, pruned */
    struct stfi_arena arena;
    uint32_t host_count; /* host calls */
    uint32_t direct_count;
    uint32_t stream_count; /* stream tasks */
    bool recaptures;       /* some stream task is captured again in every epoch */
};

/* On failure there is nothing to free. */
stf_status stfi_plan_make(struct stfi_key key, struct stfi_plan *plan, struct stfi_error *error);

void stfi_plan_free(struct stfi_plan *plan);

/* About how much host memory the plan holds. */
size_t stfi_plan_bytes(const struct stfi_plan *plan);

#endif
