#include "lib/exec/walker.h"

static void *address_of(struct stfi_bound_job bound, const struct stfi_op *op, unsigned position) {
    const struct stfi_operand operand = stfi_operands(bound.job->plan, op)[position];
    return operand.mode != 0 ? stfi_job_address(bound, op, operand.datum, STFI_DEVICE) : NULL;
}

struct stfi_region_values stfi_job_region(struct stfi_bound_job bound,
                                          const struct stfi_op *opening) {
    const struct stfi_operand *args = stfi_operands(bound.job->plan, opening);
    struct stfi_region_values values = {
        .condition = address_of(bound, opening, STFI_REGION_CONDITION),
        .index = address_of(bound, opening, STFI_REGION_INDEX),
        .capped = address_of(bound, opening, STFI_REGION_CAPPED),
    };
    memcpy(&values.limit, bound.job->values + opening->value_start, sizeof values.limit);
    if (values.condition)
        values.condition_size = stfi_job_layout(bound.job, args[STFI_REGION_CONDITION].datum)->span;
    return values;
}

static stf_status test(struct stfi_backend *backend, const struct stfi_region_values *values,
                       bool *holds) {
    uint64_t bits = 0;
    const struct stfi_move_request request = {
        .target = &bits, .source = values->condition, .traversal.run = values->condition_size};
    stf_status status = values->condition ? backend->ops->move(backend, &request) : STF_OK;
    if (status == STF_OK && values->condition)
        status = backend->ops->wait(backend);
    *holds = !values->condition || bits != 0;
    return status;
}

static stf_status store(struct stfi_backend *backend, void *target, const void *value,
                        size_t size) {
    const struct stfi_move_request request = {target, value, size, {.run = size}, false};
    return target ? backend->ops->move(backend, &request) : STF_OK;
}

/* Decides whether a loop has the iteration with this number. */
static stf_status step_loop(struct stfi_backend *backend, const struct stfi_region_values *values,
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

/* Takes the step at the marker *op, and sets *op to the marker whose stretch comes next. */
static stf_status drive(struct stfi_walker *walker, uint32_t *op) {
    struct stfi_backend *backend = walker->backend;
    const struct stfi_bound_job bound = walker->bound;
    const struct stfi_op *ops = bound.job->plan->ops;
    const struct stfi_op *marker = &ops[*op];
    const uint32_t first = marker->kind == STFI_REGION_END ? marker->partner : *op;
    if (marker->kind == STFI_REGION_ELSE || (first != *op && ops[first].kind == STFI_REGION_IF)) {
        *op = marker->kind == STFI_REGION_ELSE ? marker->partner : *op;
        return STF_OK;
    }

    const struct stfi_region_values values = stfi_job_region(bound, &ops[first]);
    bool enters = false;
    stf_status status = STF_OK;
    if (marker->kind == STFI_REGION_IF) {
        status = test(backend, &values, &enters);
    } else {
        if (first == *op)
            walker->iterations[walker->depth++] = -1;
        status = step_loop(backend, &values, ++walker->iterations[walker->depth - 1], &enters);
        walker->depth -= !enters;
    }
    *op = enters ? first : ops[first].partner;
    return stfi_job_blame(bound.job, &ops[first], status, backend->error);
}

static stf_status pass_marker(struct stfi_walker *walker, uint32_t *op) {
    const struct stfi_job *job = walker->bound.job;
    const struct stfi_op *marker = &job->plan->ops[*op];
    stf_status status = walker->at_marker ? walker->at_marker(walker, marker, false) : STF_OK;
    if (status != STF_OK)
        return status;
    walker->started = true;
    status = drive(walker, op);
    if (job->probe)
        job->probe->crossings[job->plan->ops[*op].task]++;
    return status == STF_OK && walker->at_marker ? walker->at_marker(walker, marker, true) : status;
}

/* No conditional node holds a spill, so each of a stretch's runs once. */
static stf_status run_stretch(struct stfi_walker *walker, uint32_t first, uint32_t end) {
    const struct stfi_dag *plan = walker->bound.job->plan;
    const stf_status status = walker->run_stretch(walker, first, end);
    if (status != STF_OK || !stfi_dag_spills(plan))
        return status;
    struct stfi_traffic *traffic = &walker->backend->traffic;
    traffic->spill_epochs += end == plan->op_count;
    for (const struct stfi_op *op = plan->ops + first; op < plan->ops + end; op++)
        if (op->spill_move != 0)
            traffic->spilled_to[stfi_accesses(plan, op)->place] += stfi_spill_move(plan, op)->size;
    return STF_OK;
}

stf_status stfi_walk_plan(struct stfi_walker *walker) {
    const struct stfi_dag *plan = walker->bound.job->plan;
    stf_status status = run_stretch(walker, 0, plan->stretch_end);
    for (uint32_t op = plan->stretch_end; status == STF_OK && op < plan->op_count;
         op = plan->ops[op].stretch_end) {
        status = pass_marker(walker, &op);
        if (status == STF_OK)
            status = run_stretch(walker, op + 1, plan->ops[op].stretch_end);
    }
    return status;
}
