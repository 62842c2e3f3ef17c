#include "lib/exec/job.h"

#include <time.h>

void *stfi_job_window_address(const struct stfi_job *job, const struct stfi_op *op,
                              uint32_t datum) {
    const struct stfi_dag *plan = job->plan;
    const size_t offset =
        plan->data[datum].whole == datum ? 0 : stfi_detail_of(job, job->bindings, datum)->offset;
    STFI_FOR_DATA (operand, plan, op)
        if (operand->datum == datum)
            return job->window + (plan->spill.origins[operand - plan->operands] + offset);
    return NULL;
}

unsigned char *stfi_job_spill_home(const struct stfi_job *job, const struct stfi_op *op) {
    const size_t staged_at = stfi_spill_move(job->plan, op)->staged_at;
    return staged_at == STFI_NOT_STAGED
               ? job->bindings[stfi_accesses(job->plan, op)->datum].copies[STFI_HOST]
               : job->staging + staged_at;
}

static struct stfi_move_request spill_request(const struct stfi_job *job,
                                              const struct stfi_op *op) {
    const struct stfi_access *access = stfi_accesses(job->plan, op);
    const struct stfi_spill_move *move = stfi_spill_move(job->plan, op);
    unsigned char *const ends[] = {[STFI_HOST] = stfi_job_spill_home(job, op) + move->start,
                                   [STFI_DEVICE] = job->window + (move->origin + move->start)};
    struct stfi_move_request request = {.target = ends[access->place],
                                        .source = ends[access->place == STFI_HOST],
                                        .traversal.run = move->size};
    if (op->kind == STFI_FETCH_STRIDED) {
        const struct stfi_layout *layout = stfi_job_layout(job, access->datum);
        request.traversal = stfi_traversal_copy(layout, layout);
    }
    return request;
}

static struct stfi_move_request fetch_request(struct stfi_bound_job bound,
                                              const struct stfi_op *op) {
    const struct stfi_access *access = &bound.job->plan->accesses[op->first_access];
    const struct stfi_layout *layout = stfi_job_layout(bound.job, access->datum);
    const enum stfi_place from = access->place == STFI_HOST ? STFI_DEVICE : STFI_HOST;
    return (struct stfi_move_request){
        .target = stfi_job_address(bound, op, access->datum, access->place),
        .source = stfi_job_address(bound, op, access->datum, from),
        .traversal = op->kind == STFI_FETCH_STRIDED ? stfi_traversal_copy(layout, layout)
                                                    : (struct stfi_traversal){.run = layout->span},
    };
}

struct stfi_move_request stfi_job_move(struct stfi_bound_job bound, const struct stfi_op *op) {
    if (stfi_kind_is_fetch(op->kind))
        return op->spill_move != 0 ? spill_request(bound.job, op) : fetch_request(bound, op);

    const struct stfi_job *job = bound.job;
    const struct stfi_operand *operands = stfi_operands(job->plan, op);
    const uint32_t target = operands[0].datum;
    const struct stfi_layout *layout = stfi_job_layout(job, target);
    struct stfi_move_request request = {.target = stfi_job_address(bound, op, target, STFI_DEVICE)};
    if (op->kind == STFI_COPY_CONTIGUOUS || op->kind == STFI_COPY_STRIDED) {
        const uint32_t source = operands[1].datum;
        request.source = stfi_job_address(bound, op, source, STFI_DEVICE);
        request.traversal = stfi_traversal_copy(layout, stfi_job_layout(job, source));
    } else {
        request.source = job->values + op->value_start;
        request.value_size = operands[1].size;
        request.traversal =
            op->kind == STFI_UPLOAD ? stfi_traversal_unpack(layout) : stfi_traversal_fill(layout);
    }
    return request;
}

uint64_t stfi_host_ns(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* fails only for a clock that does not exist */
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void stfi_probe_stamp(struct stfi_probe *probe, uint32_t op, bool ends) {
    if (!probe->timed)
        return;
    const bool full = probe->lost_stamps != 0 ||
                      probe->stamps.size == STFI_MAX_STAMPS * sizeof(struct stfi_stamp);
    struct stfi_stamp *stamp = full ? NULL : stfi_buffer_extend(&probe->stamps, sizeof *stamp);
    if (stamp)
        *stamp = (struct stfi_stamp){stfi_host_ns(), op, ends};
    else
        probe->lost_stamps++;
}

void stfi_probe_push(const struct stfi_job *job, const struct stfi_op *op) {
    if (!job->probe->ranged)
        return;
    const char *name = stfi_origin_site(&job->origins[op->task], job->labels).name;
    if (stfi_kind_is_fetch(op->kind))
        name = "inserted copy";
    stfi_nvtx_push(name ? name : "task");
}

void stfi_probe_pop(const struct stfi_job *job) {
    if (job->probe->ranged)
        stfi_nvtx_pop();
}
