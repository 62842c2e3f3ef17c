#include "lib/plan/plan.h"

#include "lib/base/size_class.h"
#include "lib/plan/hazards.h"
#include "lib/plan/prune.h"
#include "lib/plan/tune.h"

#include <stdlib.h>

stf_status stfi_plan_make(struct stfi_key key, struct stfi_tuning tuning, struct stfi_plan *plan,
                          struct stfi_error *error) {
    *plan = (struct stfi_plan){0};
    struct stfi_edges hazards = {0};
    struct stfi_ancestors *ancestry = NULL;

    const stf_status scheduled = stfi_plan_coherence(key, &plan->schedule);
    if (scheduled == STF_ERROR_TOO_LARGE)
        return stfi_fail(error, scheduled,
                         "its tasks, copies and blocks must make under 2^29 accesses to data");
    if (scheduled == STF_OK && stfi_plan_hazards(&plan->schedule, &hazards))
        ancestry = stfi_plan_ancestry(&hazards);
    const bool planned =
        ancestry &&
        stfi_plan_arena(&plan->schedule, stfi_key_states(key), &hazards, ancestry, &plan->arena) &&
        stfi_plan_prune(&hazards, ancestry, &plan->edges);
    free(ancestry);
    stfi_edges_free(&hazards);

    for (uint32_t i = 0; i < plan->schedule.op_count; i++) {
        struct stfi_op *op = &plan->schedule.ops[i];
        op->driven |= tuning.drives_blocks && stfi_kind_marks(op->kind);
        plan->host_count += op->kind == STFI_HOST_CALL;
        plan->stream_count += stfi_kind_streams(op->kind);
        plan->direct_count += stfi_op_is_direct(op);
        plan->recaptures |= op->kind == STFI_STREAM_CAPTURED;
    }

    stf_status status = STF_OK;
    if (!planned || !stfi_plan_tune(key, tuning, plan))
        status = stfi_fail_host_memory(error, "planning");
    else if (plan->arena.size > STFI_MAX_BYTES)
        status = stfi_fail(error, STF_ERROR_TOO_LARGE, "the temporaries' total size overflows");
    if (status != STF_OK)
        stfi_plan_free(plan);
    return status;
}

void stfi_plan_free(struct stfi_plan *plan) {
    stfi_schedule_free(&plan->schedule);
    stfi_edges_free(&plan->edges);
    free(plan->arena.offsets);
    plan->arena = (struct stfi_arena){0};
}

size_t stfi_plan_bytes(const struct stfi_plan *plan) {
    const struct stfi_schedule *schedule = &plan->schedule;
    return schedule->op_count * (sizeof *schedule->ops + sizeof *plan->edges.start) +
           schedule->access_count * (sizeof *schedule->accesses + sizeof *plan->edges.from) +
           schedule->datum_count * (sizeof *schedule->exits + sizeof *plan->arena.offsets);
}
