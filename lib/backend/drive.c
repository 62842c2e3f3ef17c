#include "lib/backend/drive.h"

static void *address_of(struct stfi_placed_job placed, uint32_t word) {
    return stfi_arg_mode(word) ? stfi_job_address(placed, stfi_arg_number(word), STFI_DEVICE)
                               : NULL;
}

struct stfi_block_values stfi_job_block(struct stfi_placed_job placed,
                                        const struct stfi_op *opening) {
    const uint32_t *args = stfi_key_task(placed.job->key, opening->task_start).args;
    struct stfi_block_values values = {
        .condition = address_of(placed, args[STFI_BLOCK_CONDITION]),
        .index = address_of(placed, args[STFI_BLOCK_INDEX]),
        .capped = address_of(placed, args[STFI_BLOCK_CAPPED]),
    };
    memcpy(&values.limit, placed.job->values + opening->value_start, sizeof values.limit);
    if (values.condition)
        values.condition_size =
            stfi_job_layout(placed.job, stfi_arg_number(args[STFI_BLOCK_CONDITION]))->span;
    return values;
}

static stf_status test(struct stfi_backend *backend, const struct stfi_block_values *values,
                       bool *holds) {
    uint64_t bits = 0;
    const struct stfi_move_request request = {
        .target = &bits, .source = values->condition, .walk.run = values->condition_size};
    stf_status status = values->condition ? backend->ops->move(backend, &request) : STF_OK;
    if (status == STF_OK && values->condition)
        status = backend->ops->wait(backend);
    *holds = !values->condition || bits != 0;
    return status;
}

static stf_status store(struct stfi_backend *backend, void *target, const void *value,
                        size_t size) {
    const struct stfi_move_request request = {target, value, size, {.run = size}};
    return target ? backend->ops->move(backend, &request) : STF_OK;
}

/* Decides whether a loop has the iteration with this number. */
static stf_status step_loop(struct stfi_backend *backend, const struct stfi_block_values *values,
                            int64_t index, bool *goes_on) {
    bool holds = false;
    stf_status status = test(backend, values, &holds);
    *goes_on = holds && index < values->limit;
    if (status == STF_OK)
        status = store(backend, values->index, &index, sizeof index);
    const int32_t capped = holds;
    return status == STF_OK && !*goes_on ? store(backend, values->capped, &capped, sizeof capped)
                                         : status;
}

/* Returns the operation after the marker. */
static uint32_t pass(const struct stfi_job *job, uint32_t marker) {
    if (job->probe)
        job->probe->passes[job->plan->schedule.ops[marker].task]++;
    return marker + 1;
}

stf_status stfi_drive(struct stfi_driver *driver, struct stfi_backend *backend,
                      struct stfi_placed_job placed, uint32_t *op) {
    const struct stfi_op *ops = placed.job->plan->schedule.ops;
    const struct stfi_op *marker = &ops[*op];
    const uint32_t first = marker->kind == STFI_BLOCK_END ? marker->partner : *op;
    if (marker->kind == STFI_BLOCK_ELSE || (first != *op && ops[first].kind == STFI_BLOCK_IF)) {
        *op = pass(placed.job, marker->kind == STFI_BLOCK_ELSE ? marker->partner : *op);
        return STF_OK;
    }

    const struct stfi_block_values values = stfi_job_block(placed, &ops[first]);
    bool enters = false;
    stf_status status = STF_OK;
    if (marker->kind == STFI_BLOCK_IF) {
        status = test(backend, &values, &enters);
    } else {
        if (first == *op)
            driver->iterations[driver->depth++] = -1;
        status = step_loop(backend, &values, ++driver->iterations[driver->depth - 1], &enters);
        driver->depth -= !enters;
    }
    if (status != STF_OK)
        stfi_error_prefix(backend->error, "%s",
                          stfi_job_task_name(placed.job, ops[first].task).text);
    *op = pass(placed.job, enters ? first : ops[first].partner);
    return status;
}
