#include "graph/stream/placing.h"

#include "graph/stream/stores.h"
#include "lib/base/size.h"

#include <string.h>

static void find_stores(const struct stfi_job *job, const struct stfi_op *op, uint8_t *stores) {
    const struct stfi_dag *tasks = &job->assignment->tasks;
    const struct stfi_op *task = &tasks->ops[op->task];
    const bool is_fused = stfi_job_is_fused(job, op->task);
    for (uint32_t i = 0; i < op->operand_count; i++)
        stores[op->first_operand + i] =
            is_fused ? task->device : stfi_operands(tasks, task)[i].store;
}

/* A generated kernel was recorded with counters on device 0. They begin its last value. */
static stf_status give_counters(struct stfi_streams *streams, const struct stfi_job *job,
                                const struct stfi_op *op, unsigned char *values) {
    const unsigned device = stfi_device_of(job->assignment, op);
    if (op->kind != STFI_KERNEL || !job->assignment->extras[op->task].is_generated || device == 0)
        return STF_OK;
    const stf_status status = stfi_block_counters_ensure(streams, device);
    uint32_t frame = op->operand_count - 1;
    frame -= stfi_operands(job->plan, op)[frame].mode != 0;
    memcpy(values + stfi_value_start(job->plan, op, frame),
           &streams->devices->members[device].counters, sizeof(void *));
    return status;
}

/* A fused kernel needs more scratch than its loops were recorded with. That is the only temporary
 * of a multi-device plan. Returns STFI_NONE if the operation has none. */
static uint32_t scratch_of(const struct stfi_dag *plan, const struct stfi_op *op) {
    STFI_FOR_DATA (operand, plan, op)
        if (plan->data[operand->datum].size_class != 0)
            return operand->datum;
    return STFI_NONE;
}

static stf_status give_scratch(struct stfi_streams *streams, struct stfi_placing_space *space,
                               const struct stfi_job *job) {
    const struct stfi_dag *plan = job->plan;
    for (const struct stfi_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
        const uint32_t datum = scratch_of(plan, op);
        const size_t size =
            datum != STFI_NONE ? stfi_size_class_bytes(plan->data[datum].size_class) : 0;
        size_t *most = &space->scratch_sizes[stfi_device_of(job->assignment, op)];
        *most = stfi_larger(*most, size);
    }
    for (unsigned device = 0; device < streams->devices->count; device++) {
        void *memory = NULL;
        const size_t size = space->scratch_sizes[device];
        const stf_status status =
            size != 0 ? stfi_store_allocate(streams, device, size, &memory) : STF_OK;
        if (status != STF_OK) {
            stfi_error_prefix(streams->devices->backend->error, "for fused loops' scratch");
            return status;
        }
        space->scratch[device] = memory;
    }
    for (const struct stfi_op *op = plan->ops; op < plan->ops + plan->op_count; op++)
        if (scratch_of(plan, op) != STFI_NONE)
            space->bindings[scratch_of(plan, op)].copies[STFI_DEVICE] =
                space->scratch[stfi_device_of(job->assignment, op)];
    return STF_OK;
}

stf_status stfi_placing_begin(struct stfi_streams *streams, struct stfi_placing_space *space,
                              struct stfi_job *job) {
    const struct stfi_dag *plan = job->plan;
    job->bindings = memcpy(space->bindings, job->bindings, job->binding_size);
    job->values = memcpy(space->values, job->values, plan->value_size);
    stf_status status = STF_OK;
    for (uint32_t i = 0; i < plan->op_count && status == STF_OK; i++) {
        find_stores(job, &plan->ops[i], space->stores);
        status = give_counters(streams, job, &plan->ops[i], space->values);
    }
    return status == STF_OK && plan->arena_size != 0 ? give_scratch(streams, space, job) : status;
}

stf_status stfi_placing_end(struct stfi_streams *streams, struct stfi_placing_space *space,
                            stf_status status) {
    struct stfi_error *error = streams->devices->backend->error;
    for (unsigned device = 0; device < streams->devices->count; device++) {
        if (space->scratch[device]) {
            const struct stfi_error first = *error;
            const stf_status released = stfi_store_release(
                streams, device, space->scratch_sizes[device], space->scratch[device]);
            if (status != STF_OK)
                *error = first;
            else
                status = released;
        }
        space->scratch[device] = NULL;
        space->scratch_sizes[device] = 0;
    }
    return status;
}
