/* The part of a resident kernel's schedule that others lack: which scalars each block keeps, and
 * where the grid must synchronise. */
#include "lib/ir/kernel.h"

static uint32_t whole_of(const struct stfi_kernel *kernel, uint32_t buffer) {
    return kernel->dag->data[kernel->buffers[buffer].datum].whole;
}

static bool has_alias(const struct stfi_kernel *kernel, uint32_t buffer) {
    for (uint32_t other = 0; other < kernel->buffer_count; other++)
        if (other != buffer && whole_of(kernel, other) == whole_of(kernel, buffer))
            return true;
    return false;
}

/* Whether every block may run the sweep: it then has no effect but on scalars. */
static bool can_replicate(const struct stfi_kernel *kernel, const struct stfi_sweep *sweep) {
    for (uint32_t i = sweep->first_stage; i < sweep->end_stage; i++) {
        const struct stfi_loop_traits *traits = kernel->stages[i].traits;
        if (!traits->scalars_only || traits->description->may_have_effects ||
            traits->description->bounded != 0)
            return false;
    }
    for (uint32_t i = sweep->first_use; i < sweep->end_use; i++) {
        const struct stfi_stage_use *use = &kernel->uses[i];
        if (stfi_stage_writes(use) && (!stfi_param_is_each(use->param->kind) ||
                                       kernel->buffers[use->buffer].home == STFI_IN_MEMORY))
            return false;
    }
    return true;
}

/* A datum is in each block only if reductions and replicated sweeps are all that write it. That
 * also shows it to be a scalar. Each of the two sets shrinks the other, until neither changes. */
static void choose_homes(struct stfi_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->buffer_count; i++) {
        struct stfi_kernel_buffer *buffer = &kernel->buffers[i];
        if (buffer->home == STFI_IN_MEMORY && (buffer->mode & STFI_WRITES) &&
            buffer->use_count != 0 && !has_alias(kernel, i) &&
            kernel->uses[buffer->first_use].param->size <= STFI_MAX_FUSED_ELEMENT_BYTES)
            buffer->home = STFI_IN_EACH_BLOCK;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t s = 0; s < kernel->sweep_count; s++) {
            struct stfi_sweep *sweep = &kernel->sweeps[s];
            sweep->alone = can_replicate(kernel, sweep);
            for (uint32_t i = sweep->first_use; !sweep->alone && i < sweep->end_use; i++) {
                const struct stfi_stage_use *use = &kernel->uses[i];
                if (stfi_stage_writes(use) && !stfi_param_reduces(use->param->kind) &&
                    kernel->buffers[use->buffer].home == STFI_IN_EACH_BLOCK) {
                    kernel->buffers[use->buffer].home = STFI_IN_MEMORY;
                    changed = true;
                }
            }
        }
    }
}

/* What may still be under way in some block since the last barrier, by use. */
enum progress {
    DONE,
    RUNNING, /* for a reduction: its result is not there until the next barrier */
    STORING  /* one block stores a reduction's result in memory, after that barrier */
};

struct phase {
    enum progress uses[STFI_MAX_USES];
    bool tests_condition;
};

/* The same thread then makes both accesses, in order. */
static bool stay_in_thread(const struct stfi_kernel *kernel, const struct stfi_stage_use *a,
                           const struct stfi_stage_use *b) {
    const struct stfi_sweep *first = &kernel->sweeps[kernel->stages[a->stage].sweep];
    const struct stfi_sweep *second = &kernel->sweeps[kernel->stages[b->stage].sweep];
    return a->buffer == b->buffer && first->box == second->box && !first->alone && !second->alone &&
           stfi_param_is_each(a->param->kind) && stfi_param_is_each(b->param->kind);
}

/* `later` is NULL for the test of the condition, which every thread makes. */
static bool must_wait(const struct stfi_kernel *kernel, const struct phase *phase, uint32_t buffer,
                      const struct stfi_stage_use *later) {
    const bool writes = later && stfi_stage_writes(later);
    const bool in_memory = kernel->buffers[buffer].home == STFI_IN_MEMORY;
    if (phase->tests_condition && buffer == kernel->condition && writes && in_memory)
        return true;
    for (uint32_t i = 0; i < kernel->use_count; i++) {
        const struct stfi_stage_use *earlier = &kernel->uses[i];
        if (phase->uses[i] == DONE || earlier->buffer == STFI_NONE ||
            whole_of(kernel, earlier->buffer) != whole_of(kernel, buffer))
            continue;
        if (stfi_param_reduces(earlier->param->kind))
            return true;
        if (in_memory && (writes || stfi_stage_writes(earlier)) &&
            !(later && stay_in_thread(kernel, earlier, later)))
            return true;
    }
    return false;
}

static bool sweep_must_wait(const struct stfi_kernel *kernel, const struct phase *phase,
                            const struct stfi_sweep *sweep) {
    for (uint32_t i = sweep->first_use; i < sweep->end_use; i++)
        if (kernel->uses[i].buffer != STFI_NONE &&
            must_wait(kernel, phase, kernel->uses[i].buffer, &kernel->uses[i]))
            return true;
    return false;
}

static void pass_barrier(const struct stfi_kernel *kernel, struct phase *phase) {
    phase->tests_condition = false;
    for (uint32_t i = 0; i < kernel->use_count; i++) {
        const struct stfi_stage_use *use = &kernel->uses[i];
        const bool stores = phase->uses[i] == RUNNING && stfi_param_reduces(use->param->kind) &&
                            kernel->buffers[use->buffer].home == STFI_IN_MEMORY;
        phase->uses[i] = stores ? STORING : DONE;
    }
}

/* No reduction is left open, and the sweeps before the next iteration's first barrier can run. */
static bool can_go_round(const struct stfi_kernel *kernel, const struct phase *phase) {
    for (uint32_t i = 0; i < kernel->use_count; i++)
        if (phase->uses[i] == RUNNING && stfi_param_reduces(kernel->uses[i].param->kind))
            return false;
    if (kernel->condition != STFI_NONE && must_wait(kernel, phase, kernel->condition, NULL))
        return false;
    for (uint32_t s = 0; s < kernel->sweep_count && kernel->sweeps[s].barriers == 0; s++)
        if (sweep_must_wait(kernel, phase, &kernel->sweeps[s]))
            return false;
    return true;
}

static void place_barriers(struct stfi_kernel *kernel) {
    struct phase phase = {.tests_condition = true};
    for (uint32_t s = 0; s < kernel->sweep_count; s++) {
        struct stfi_sweep *sweep = &kernel->sweeps[s];
        for (; sweep_must_wait(kernel, &phase, sweep); sweep->barriers++)
            pass_barrier(kernel, &phase);
        for (uint32_t i = sweep->first_use; i < sweep->end_use; i++)
            phase.uses[i] = RUNNING;
    }
    for (; !can_go_round(kernel, &phase); kernel->last_barriers++)
        pass_barrier(kernel, &phase);
}

/* The key does not have a condition's size, so that is taken from a loop's parameter. */
static bool can_serve_roles(const struct stfi_kernel *kernel) {
    const struct stfi_kernel_buffer *buffers = kernel->buffers;
    if (kernel->condition != STFI_NONE && buffers[kernel->condition].use_count == 0)
        return false;
    if (kernel->capped != STFI_NONE &&
        (buffers[kernel->capped].use_count != 0 || has_alias(kernel, kernel->capped)))
        return false;
    return !has_alias(kernel, kernel->index);
}

bool stfi_kernel_schedule_resident(struct stfi_kernel *kernel) {
    if (!can_serve_roles(kernel))
        return false;
    choose_homes(kernel);
    place_barriers(kernel);
    return true;
}
