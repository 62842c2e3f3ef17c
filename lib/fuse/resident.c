#include "lib/fuse/resident.h"

static uint32_t whole_of(const struct stfi_fused *fused, uint32_t operand) {
    return stfi_key_whole(fused->key, fused->operands[operand].datum);
}

static bool has_alias(const struct stfi_fused *fused, uint32_t operand) {
    for (uint32_t other = 0; other < fused->operand_count; other++)
        if (other != operand && whole_of(fused, other) == whole_of(fused, operand))
            return true;
    return false;
}

/* Whether every block may run the step: it then has no effect but on scalars. */
static bool can_replicate(const struct stfi_fused *fused, const struct stfi_fused_step *step) {
    for (uint32_t i = step->first_loop; i < step->end_loop; i++) {
        const struct stfi_loop_traits *traits = &fused->loops[i].member->traits;
        if (!traits->scalars_only || traits->description->may_have_effects)
            return false;
    }
    for (uint32_t i = step->first_use; i < step->end_use; i++) {
        const struct stfi_fused_use *use = &fused->uses[i];
        if (stfi_use_writes(use) && (!stfi_param_is_each(use->param->kind) ||
                                     fused->operands[use->operand].home == STFI_IN_MEMORY))
            return false;
    }
    return true;
}

/* A datum is in each block only if reductions and replicated steps are all that write it. That also
 * shows it to be a scalar. Each of the two sets shrinks the other, until neither changes. */
static void choose_homes(struct stfi_fused *fused) {
    for (uint32_t i = 0; i < fused->operand_count; i++) {
        struct stfi_operand *operand = &fused->operands[i];
        if (operand->home == STFI_IN_MEMORY && (operand->mode & STFI_WRITES) &&
            operand->use_count != 0 && !has_alias(fused, i) &&
            fused->uses[operand->first_use].param->size <= STFI_MAX_FUSED_ELEMENT_BYTES)
            operand->home = STFI_IN_EACH_BLOCK;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t s = 0; s < fused->step_count; s++) {
            struct stfi_fused_step *step = &fused->steps[s];
            step->alone = can_replicate(fused, step);
            for (uint32_t i = step->first_use; !step->alone && i < step->end_use; i++) {
                const struct stfi_fused_use *use = &fused->uses[i];
                if (stfi_use_writes(use) && !stfi_param_reduces(use->param->kind) &&
                    fused->operands[use->operand].home == STFI_IN_EACH_BLOCK) {
                    fused->operands[use->operand].home = STFI_IN_MEMORY;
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
    enum progress uses[STFI_MAX_FUSED_PARAMS];
    bool tests_condition;
};

/* The same thread then makes both accesses, in order. */
static bool stay_in_thread(const struct stfi_fused *fused, const struct stfi_fused_use *a,
                           const struct stfi_fused_use *b) {
    const struct stfi_fused_step *first = &fused->steps[fused->loops[a->loop].step];
    const struct stfi_fused_step *second = &fused->steps[fused->loops[b->loop].step];
    return a->operand == b->operand && first->box == second->box && !first->alone &&
           !second->alone && stfi_param_is_each(a->param->kind) &&
           stfi_param_is_each(b->param->kind);
}

/* `later` is NULL for the test of the condition, which every thread makes. */
static bool must_wait(const struct stfi_fused *fused, const struct phase *phase, uint32_t operand,
                      const struct stfi_fused_use *later) {
    const bool writes = later && stfi_use_writes(later);
    const bool in_memory = fused->operands[operand].home == STFI_IN_MEMORY;
    if (phase->tests_condition && operand == fused->condition && writes && in_memory)
        return true;
    for (uint32_t i = 0; i < fused->use_count; i++) {
        const struct stfi_fused_use *earlier = &fused->uses[i];
        if (phase->uses[i] == DONE || earlier->operand == STFI_NONE ||
            whole_of(fused, earlier->operand) != whole_of(fused, operand))
            continue;
        if (stfi_param_reduces(earlier->param->kind))
            return true;
        if (in_memory && (writes || stfi_use_writes(earlier)) &&
            !(later && stay_in_thread(fused, earlier, later)))
            return true;
    }
    return false;
}

static bool step_must_wait(const struct stfi_fused *fused, const struct phase *phase,
                           const struct stfi_fused_step *step) {
    for (uint32_t i = step->first_use; i < step->end_use; i++)
        if (fused->uses[i].operand != STFI_NONE &&
            must_wait(fused, phase, fused->uses[i].operand, &fused->uses[i]))
            return true;
    return false;
}

static void pass_barrier(const struct stfi_fused *fused, struct phase *phase) {
    phase->tests_condition = false;
    for (uint32_t i = 0; i < fused->use_count; i++) {
        const struct stfi_fused_use *use = &fused->uses[i];
        const bool stores = phase->uses[i] == RUNNING && stfi_param_reduces(use->param->kind) &&
                            fused->operands[use->operand].home == STFI_IN_MEMORY;
        phase->uses[i] = stores ? STORING : DONE;
    }
}

/* No reduction is left open, and the steps before the next iteration's first barrier can run. */
static bool can_go_round(const struct stfi_fused *fused, const struct phase *phase) {
    for (uint32_t i = 0; i < fused->use_count; i++)
        if (phase->uses[i] == RUNNING && stfi_param_reduces(fused->uses[i].param->kind))
            return false;
    if (fused->condition != STFI_NONE && must_wait(fused, phase, fused->condition, NULL))
        return false;
    for (uint32_t s = 0; s < fused->step_count && fused->steps[s].barriers == 0; s++)
        if (step_must_wait(fused, phase, &fused->steps[s]))
            return false;
    return true;
}

static void place_barriers(struct stfi_fused *fused) {
    struct phase phase = {.tests_condition = true};
    for (uint32_t s = 0; s < fused->step_count; s++) {
        struct stfi_fused_step *step = &fused->steps[s];
        for (; step_must_wait(fused, &phase, step); step->barriers++)
            pass_barrier(fused, &phase);
        for (uint32_t i = step->first_use; i < step->end_use; i++)
            phase.uses[i] = RUNNING;
    }
    for (; !can_go_round(fused, &phase); fused->last_barriers++)
        pass_barrier(fused, &phase);
}

/* The key does not have a condition's size, so that is taken from a loop's parameter. */
static bool can_serve_roles(const struct stfi_fused *fused) {
    const struct stfi_operand *operands = fused->operands;
    if (fused->condition != STFI_NONE && operands[fused->condition].use_count == 0)
        return false;
    if (fused->capped != STFI_NONE &&
        (operands[fused->capped].use_count != 0 || has_alias(fused, fused->capped)))
        return false;
    return !has_alias(fused, fused->index);
}

bool stfi_plan_resident(struct stfi_fused *fused) {
    if (!can_serve_roles(fused))
        return false;
    choose_homes(fused);
    place_barriers(fused);
    return true;
}
