#include "lib/watch/costs.h"

void stfi_costs_tell(struct stfi_cost_listener listener, const struct stfi_run *run,
                     const struct stfi_spans *spans) {
    const struct stfi_job *job = run->job;
    for (const struct stfi_span *span = spans->spans; span < spans->spans + spans->count; span++) {
        const struct stfi_op *op = &job->plan->schedule.ops[span->op];
        if (stfi_op_fetches(op))
            continue;
        const bool fused = stfi_job_is_fused(job, op->task);
        const struct stfi_task task = stfi_key_task(job->key, op->task_start);
        const struct stfi_cost cost = {
            .task = op->task,
            .site = stfi_run_site(run, op->task),
            .bytes = fused ? 0 : stfi_task_footprint(run->epoch, &run->storage->table, &task),
            .kind = op->kind,
            .call = stfi_kind_moves(op->kind) ? NULL : stfi_job_call(job, op),
            .fused = fused,
            .ns = span->length,
        };
        listener.hear(listener.user, &cost);
    }
}
