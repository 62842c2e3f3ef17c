#include "lib/backend/job.h"

static struct stfi_move_request fetch_request(struct stfi_placed_job placed,
                                              const struct stfi_op *op) {
    const struct stfi_access *access = &placed.job->plan->schedule.accesses[op->first_access];
    const struct stfi_layout *layout = stfi_job_layout(placed.job, access->datum);
    const enum stfi_place from = access->place == STFI_HOST ? STFI_DEVICE : STFI_HOST;
    return (struct stfi_move_request){
        .target = stfi_job_address(placed, access->datum, access->place),
        .source = stfi_job_address(placed, access->datum, from),
        .walk = op->kind == STFI_FETCH_WALK ? stfi_walk_copy(layout, layout)
                                            : (struct stfi_walk){.run = layout->span},
    };
}

struct stfi_move_request stfi_job_move(struct stfi_placed_job placed, const struct stfi_op *op) {
    if (op->kind == STFI_FETCH_BLOCK || op->kind == STFI_FETCH_WALK)
        return fetch_request(placed, op);

    const struct stfi_job *job = placed.job;
    const struct stfi_task task = stfi_key_task(job->key, op->task_start);
    const uint32_t target = stfi_arg_number(task.args[0]);
    const struct stfi_layout *layout = stfi_job_layout(job, target);
    struct stfi_move_request request = {.target = stfi_job_address(placed, target, STFI_DEVICE)};
    if (op->kind == STFI_COPY_BLOCK || op->kind == STFI_COPY_WALK) {
        const uint32_t source = stfi_arg_number(task.args[1]);
        request.source = stfi_job_address(placed, source, STFI_DEVICE);
        request.walk = stfi_walk_copy(layout, stfi_job_layout(job, source));
    } else {
        request.source = job->values + op->value_start;
        request.value_size = stfi_arg_number(task.args[1]);
        request.walk = op->kind == STFI_UPLOAD ? stfi_walk_unpack(layout) : stfi_walk_fill(layout);
    }
    return request;
}
