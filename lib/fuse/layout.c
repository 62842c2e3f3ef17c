#include "lib/fuse/layout.h"

#include "lib/fuse/resident.h"

/* A batch is as large as keeps a thread's copies of its elements within this many bytes. */
enum { BATCHED_BYTES = 160, MAX_BATCH = 4 };

/* What the kernel reads of a datum that it has overwritten is not read from before it. */
static uint32_t add_operand(struct stfi_fused *fused, uint32_t word, uint32_t loop) {
    if (stfi_arg_mode(word) == 0)
        return STFI_NONE;
    uint32_t found = 0;
    while (found < fused->operand_count && fused->operands[found].datum != stfi_arg_number(word))
        found++;
    struct stfi_operand *operand = &fused->operands[found];
    if (found == fused->operand_count) {
        *operand = (struct stfi_operand){.datum = stfi_arg_number(word), .first_use = STFI_NONE};
        fused->operand_count++;
    }
    const bool first =
        operand->first_use == STFI_NONE || fused->uses[operand->first_use].loop == loop;
    operand->mode |= stfi_arg_mode(word) & (first ? STFI_READS | STFI_WRITES : STFI_WRITES);
    return found;
}

static void add_uses(struct stfi_fused *fused, uint32_t loop) {
    const struct stfi_member *member = fused->loops[loop].member;
    const stf_loop_source *source = stfi_member_source(member);
    for (uint32_t n = 0; n < source->param_count; n++) {
        const uint32_t operand = add_operand(fused, member->args[n], loop);
        if (operand != STFI_NONE && fused->operands[operand].use_count++ == 0)
            fused->operands[operand].first_use = fused->use_count;
        fused->uses[fused->use_count++] = (struct stfi_fused_use){.param = &source->params[n],
                                                                  .loop = loop,
                                                                  .position = n,
                                                                  .operand = operand,
                                                                  .indexing = STFI_NONE};
    }
}

static void add_step(struct stfi_fused *fused, const struct stfi_member *member) {
    uint32_t box = 0;
    while (box < fused->box_count &&
           fused->loops[fused->boxes[box].loop].member->traits.box != member->traits.box)
        box++;
    if (box == fused->box_count)
        fused->boxes[fused->box_count++] =
            (struct stfi_fused_box){fused->loop_count, member->traits.description->rank, MAX_BATCH};
    fused->steps[fused->step_count++] = (struct stfi_fused_step){
        .first_loop = fused->loop_count,
        .first_use = fused->use_count,
        .box = box,
        .alone = member->link == STFI_LINK_FOLDS,
        .sums_before = fused->sums_bytes,
    };
}

static void add_loop(struct stfi_fused *fused, const struct stfi_member *member) {
    const struct stfi_description *description = member->traits.description;
    if (member->link != STFI_LINK_JOINS)
        add_step(fused, member);
    struct stfi_fused_loop *loop = &fused->loops[fused->loop_count];
    *loop = (struct stfi_fused_loop){member, 0, fused->step_count - 1, fused->use_count};
    while (fused->loops[loop->unit].member->traits.description != description)
        loop->unit++;
    add_uses(fused, fused->loop_count++);
    fused->wide |= member->traits.wide;

    struct stfi_fused_step *step = &fused->steps[loop->step];
    step->end_loop = fused->loop_count;
    step->end_use = fused->use_count;
    if (description->reduction_count != 0) {
        const size_t units = (description->sums_size - 1) / STFI_MAX_ALIGNMENT + 1;
        step->sums_bytes += units * STFI_MAX_ALIGNMENT;
        fused->sums_bytes += units * STFI_MAX_ALIGNMENT;
    }
}

/* Decides for the first per-element use of an operand in a step. Returns how many there are. */
static uint32_t plan_moves(struct stfi_fused *fused, uint32_t first, uint32_t end) {
    struct stfi_fused_use *mover = &fused->uses[first];
    uint32_t count = 0;
    mover->moves = true;
    mover->loads = fused->loops[mover->loop].member->traits.description->returns;
    for (const struct stfi_fused_use *use = mover; use < fused->uses + end; use++) {
        if (use->operand != mover->operand || !stfi_param_is_each(use->param->kind))
            continue;
        mover->loads |= use->loop == mover->loop && use->param->kind != STF_PARAM_EACH_OUT;
        mover->stores |= stfi_use_writes(use);
        count++;
    }
    return count;
}

static bool has_mover(const struct stfi_fused *fused, uint32_t first, uint32_t use) {
    for (uint32_t i = first; i < use; i++)
        if (fused->uses[i].moves && fused->uses[i].operand == fused->uses[use].operand)
            return true;
    return false;
}

static void plan_step(const struct stfi_fusion *fusion, struct stfi_fused *fused,
                      const struct stfi_fused_step *step) {
    for (uint32_t i = step->first_use; i < step->end_use; i++) {
        struct stfi_fused_use *use = &fused->uses[i];
        if (stfi_param_is_each(use->param->kind) && !has_mover(fused, step->first_use, i)) {
            struct stfi_operand *operand = &fused->operands[use->operand];
            const uint32_t count = plan_moves(fused, i, step->end_use);
            if (fusion->keeps_in_registers && step->end_loop - step->first_loop > 1 &&
                stfi_state_size_class(stfi_key_states(fused->key)[operand->datum]) != 0 &&
                count == fusion->mentions[operand->datum] && !use->loads) {
                operand->home = STFI_IN_REGISTERS;
                use->stores = false;
            }
        }
        if (stfi_param_is_whole(use->param->kind) || use->loads || use->stores)
            use->indexing = fused->indexing_count++;
    }
}

static unsigned choose_batch(const struct stfi_fused *fused, const struct stfi_fused_step *step) {
    size_t bytes = 0;
    size_t text = 0;
    for (uint32_t i = step->first_use; i < step->end_use; i++)
        bytes += fused->uses[i].loads || fused->uses[i].stores ? fused->uses[i].param->size : 0;
    for (uint32_t i = step->first_loop; i < step->end_loop; i++)
        text += strlen(stfi_member_source(fused->loops[i].member)->body);
    unsigned batch = text <= STFI_MAX_BATCHED_TEXT ? MAX_BATCH : 1;
    while (batch > 1 && batch * bytes > BATCHED_BYTES)
        batch /= 2;
    return batch;
}

static void add_roles(struct stfi_fused *fused) {
    for (uint32_t i = 0; i < fused->operand_count; i++)
        fused->operands[i].mode |= STFI_READS; /* the body may not run */
    const uint32_t *args = fused->opening->args;
    fused->condition = add_operand(fused, args[STFI_BLOCK_CONDITION], STFI_NONE);
    fused->index = add_operand(fused, args[STFI_BLOCK_INDEX], STFI_NONE);
    fused->capped = add_operand(fused, args[STFI_BLOCK_CAPPED], STFI_NONE);
}

bool stfi_fused_lay_out(const struct stfi_fusion *fusion, uint32_t first, uint32_t end,
                        struct stfi_fused *fused) {
    memset(fused, 0, offsetof(struct stfi_fused, loops));
    fused->key = fusion->key;
    fused->light = true;
    if (!fusion->members[first].traits.description) {
        fused->opening = &fusion->members[first++];
        end--;
    }
    for (uint32_t i = first; i < end; i++)
        add_loop(fused, &fusion->members[i]);
    for (const struct stfi_fused_step *step = fused->steps; step < fused->steps + fused->step_count;
         step++) {
        plan_step(fusion, fused, step);
        const unsigned batch = choose_batch(fused, step);
        struct stfi_fused_box *box = &fused->boxes[step->box];
        box->batch = batch < box->batch ? batch : box->batch;
        if (fused->loops[step->first_loop].member->traits.one_point)
            box->batch = 1;
        else
            fused->light &= batch > 1;
    }
    if (!fused->opening)
        return true;
    add_roles(fused);
    return stfi_plan_resident(fused);
}
