#include "model.h"

#include "fuzz/target.h"
#include "random/dice.h"

static size_t element_at(const struct region *region, uint32_t index) {
    return region->start + mix_offset(&region->layout, index);
}

static void mark(struct model *model, const struct region *region, bool known) {
    for (uint32_t i = 0; i < mix_count(&region->layout); i++)
        memset(model->known + element_at(region, i), known, region->layout.element_size);
}

static bool is_known(const struct model *model, const struct region *region) {
    for (uint32_t i = 0; i < mix_count(&region->layout); i++)
        if (memchr(model->known + element_at(region, i), false, region->layout.element_size))
            return false;
    return true;
}

void model_forget(struct model *model, const struct region *region) {
    mark(model, region, false);
}

void model_spoil(struct model *model, struct steps steps) {
    for (const struct step *step = steps.first; step < steps.end; step++)
        for (size_t i = 0; i < MIX_MAX_OPERANDS; i++)
            if (step->operands[i].mode & STF_ARG_OUT)
                model_forget(model, &step->operands[i].whole);
}

void model_check(const struct model *model, const struct region *region, const void *memory,
                 const struct mix_layout *layout) {
    for (uint32_t i = 0; i < mix_count(&region->layout); i++) {
        const unsigned char *found = (const unsigned char *)memory + mix_offset(layout, i);
        const size_t at = element_at(region, i);
        for (uint32_t b = 0; b < layout->element_size; b++)
            require(!model->known[at + b] || model->bytes[at + b] == found[b],
                    "byte %u of element %u is %u, and should be %u", b, i, found[b],
                    model->bytes[at + b]);
    }
}

struct mix mix_of(const struct step *step) {
    static uint64_t unread;
    struct mix mix = {.salt = step->salt, .witness = &unread};
    for (size_t i = 0; i < MIX_MAX_OPERANDS; i++) {
        mix.modes[i] = step->operands[i].mode;
        mix.layouts[i] = step->operands[i].part.layout;
    }
    return mix;
}

static void run_mix(struct model *model, const struct step *step) {
    _Alignas(256) unsigned char scratch[MIX_MAX_OPERANDS][256] = {{0}};
    unsigned char *data[MIX_MAX_OPERANDS];
    for (size_t i = 0; i < MIX_MAX_OPERANDS; i++) {
        const struct operand *operand = &step->operands[i];
        data[i] =
            operand->mode == STF_ARG_SCRATCH ? scratch[i] : model->bytes + operand->part.start;
    }
    const struct mix mix = mix_of(step);
    mix_run(&mix, step->identity, data, MIX_MAX_OPERANDS);
}

static void run_transfer(struct model *model, const struct step *step) {
    const struct region *target = &step->operands[0].part;
    const size_t size = target->layout.element_size;
    unsigned char given[MAX_SPAN];
    random_bytes(given, mix_count(&target->layout) * size, step->salt);
    for (uint32_t i = 0; i < mix_count(&target->layout); i++) {
        const unsigned char *source = step->kind == STEP_UPLOAD ? given + i * size : given;
        if (step->kind == STEP_COPY)
            source = model->bytes + element_at(&step->operands[1].part, i);
        memmove(model->bytes + element_at(target, i), source, size);
    }
}

static uint32_t word_at(const struct model *model, const struct region *region, uint32_t index) {
    uint32_t word = 0;
    memcpy(&word, model->bytes + element_at(region, index), sizeof word);
    return word;
}

static void run_loop(struct model *model, const struct step *step) {
    const struct region *y = &step->operands[0].part;
    const struct region *x = &step->operands[1].part;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < mix_count(&x->layout); i++) {
        uint32_t term = word_at(model, x, i) + (uint32_t)step->salt;
        sum += term;
        if (step->kind == STEP_ADD)
            term += word_at(model, y, i);
        if (step->kind != STEP_SUM)
            memcpy(model->bytes + element_at(y, i), &term, sizeof term);
    }
    if (step->kind == STEP_SUM)
        memcpy(model->bytes + y->start, &sum, sizeof sum);
}

static void run_task(struct model *model, const struct step *step) {
    const struct operand *end = step->operands + MIX_MAX_OPERANDS;
    bool known = step->kind != STEP_SPOIL;
    for (const struct operand *operand = step->operands; operand < end; operand++)
        if (operand->mode == STF_ARG_IN || operand->mode == STF_ARG_INOUT)
            known &= is_known(model, &operand->part);
    if (step->kind == STEP_MIX)
        run_mix(model, step);
    else if (step->kind <= STEP_UPLOAD)
        run_transfer(model, step);
    else if (step->kind <= STEP_SUM)
        run_loop(model, step);
    for (const struct operand *operand = step->operands; operand < end; operand++)
        if (operand->mode & STF_ARG_OUT)
            mark(model, &operand->part, known);
}

static void store(struct model *model, const struct operand *scalar, uint64_t value) {
    memcpy(model->bytes + scalar->part.start, &value, scalar->part.layout.element_size);
    mark(model, &scalar->part, true);
}

/* The else or the end that comes next at the same depth. */
static const struct step *next_marker(const struct step *step) {
    for (int depth = 0;;) {
        step++;
        if (depth == 0 && (step->kind == STEP_ELSE || step->kind == STEP_END))
            return step;
        depth += (step->kind == STEP_BEGIN) - (step->kind == STEP_END);
    }
}

static void run_steps(struct model *model, struct steps steps);

/* Returns the block's end. */
static const struct step *run_block(struct model *model, // NOLINT(misc-no-recursion)
                                    const struct step *begin) {
    const struct step *middle = next_marker(begin);
    const struct step *end = middle->kind == STEP_ELSE ? next_marker(middle) : middle;
    const struct region *condition = &begin->operands[0].part;
    for (uint64_t index = 0; is_known(model, condition); index++) {
        uint64_t holds = begin->operands[0].mode ? 0 : begin->salt;
        memcpy(&holds, model->bytes + condition->start, condition->layout.element_size);
        store(model, &begin->operands[1], index);
        if (begin->block == STF_BLOCK_IF) {
            run_steps(model,
                      holds ? (struct steps){begin + 1, middle} : (struct steps){middle + 1, end});
            return end;
        }
        if (!holds || index == begin->limit) {
            store(model, &begin->operands[2], holds != 0);
            return end;
        }
        run_steps(model, (struct steps){begin + 1, end});
    }
    model_spoil(model, (struct steps){begin, end});
    return end;
}

static void run_steps(struct model *model, struct steps steps) { // NOLINT(misc-no-recursion)
    for (const struct step *step = steps.first; step < steps.end; step++) {
        if (step->kind == STEP_BEGIN)
            step = run_block(model, step);
        else if (step->kind != STEP_NOTHING && step->kind != STEP_DESTROY)
            run_task(model, step);
    }
}

void model_run(struct model *model, struct steps steps) {
    run_steps(model, steps);
    for (const struct step *step = steps.first; step < steps.end; step++)
        if (step->kind == STEP_DESTROY)
            model_forget(model, &step->operands[0].whole);
}
