#include "model.h"

#include <string.h>

/* A loop as it runs. Each view starts at the element whose indices are 0. */
struct sweep {
    const struct recipe *recipe;
    stf_view views[MAX_OPERANDS];
    uint64_t totals[MAX_OPERANDS];
    size_t width, height;
    uint32_t value;
};

/* These two rely on the low bytes coming first, as they do wherever CUDA runs. */
static uint64_t load(const stf_view *view, size_t i, size_t j) {
    uint64_t bits = 0;
    memcpy(&bits, element_of(view, i, j), view->shape.element_size);
    return bits;
}

static void store(const stf_view *view, size_t i, size_t j, uint64_t bits) {
    memcpy(element_of(view, i, j), &bits, view->shape.element_size);
}

static stf_view view_of(const struct model *model, struct place place) {
    const struct datum *datum = &model->program->data[place.datum];
    stf_view view = model->data[actual_datum(model->geometry, place.datum)];
    if (datum->layout == HALO)
        view.ptr = element_of(&view, 1, datum->rank == 2);
    if (place.split != 0) {
        view.shape.extent[0] = tile_length(model->geometry, datum->rank, place.split);
        view.ptr = element_of(&view, place.tile * view.shape.extent[0], 0);
    }
    return view;
}

static uint64_t combine(stf_param_kind kind, uint64_t a, uint64_t b) {
    const uint32_t sum = (uint32_t)(a + b);
    if (kind == STF_PARAM_SUM)
        return sum;
    if (kind == STF_PARAM_REDUCE)
        return (a ^ b) >> 32 << 32 | sum;
    return (uint32_t)a > (uint32_t)b ? a : b; /* a maximum, or any of zeros and ones */
}

static uint32_t digest_inputs(const struct sweep *sweep, size_t i, size_t j) {
    const stf_loop_source *source = &sweep->recipe->loop->source;
    uint32_t digest = 0;
    if (sweep->recipe->uses_indices)
        digest = sweep->recipe->rank == 1 ? stir(0, i) : stir(stir(0, i), j);
    for (unsigned n = 0; n < source->param_count; n++) {
        const stf_param_kind kind = source->params[n].kind;
        const stf_view *view = &sweep->views[n];
        if (kind == STF_PARAM_VALUE && !is_extent(&source->params[n])) {
            digest = stir(digest, sweep->value);
        } else if (kind == STF_PARAM_SCALAR) {
            digest = stir(digest, load(view, 0, 0));
        } else if (kind == STF_PARAM_EACH_IN || kind == STF_PARAM_EACH_INOUT) {
            digest = stir(digest, load(view, i, j));
        } else if (kind == STF_PARAM_IN) {
            digest = stir(digest, load(view, (i + 1) % sweep->width, (j + 1) % sweep->height));
            digest = stir(digest, load(view, sweep->width - 1 - i, sweep->height - 1 - j));
        }
    }
    return digest;
}

static void run_point(struct sweep *sweep, size_t i, size_t j) {
    const stf_loop_source *source = &sweep->recipe->loop->source;
    const uint32_t digest = digest_inputs(sweep, i, j);
    if (sweep->recipe->returns_early && digest % 4 == 0)
        return;
    for (unsigned n = 0; n < source->param_count; n++) {
        const stf_param *param = &source->params[n];
        uint64_t bits = emit_wide(digest, n) & (sweep->recipe->two_bits ? 3 : UINT64_MAX);
        if (param->kind == STF_PARAM_ANY)
            bits = digest % sweep->width == 0;
        if (is_reduction(param))
            sweep->totals[n] = combine(param->kind, sweep->totals[n], bits);
        else if (param->kind == STF_PARAM_OUT)
            store(&sweep->views[n], sweep->width - 1 - i, j, bits);
        else if (is_written(param))
            store(&sweep->views[n], i, j, bits);
    }
}

static void run_loop(const struct model *model, const struct step *step, uint32_t value) {
    const struct recipe *recipe = &menu[step->dish];
    const stf_loop_source *source = &recipe->loop->source;
    struct sweep sweep = {.recipe = recipe,
                          .width = (size_t)extent_of(model->geometry, recipe->rank, 0),
                          .height = (size_t)extent_of(model->geometry, recipe->rank, 1),
                          .value = value};
    for (unsigned n = 0; n < source->param_count; n++) {
        sweep.views[n] = view_of(model, step->places[n]);
        /* Every reduction of the menu has the identity 0. */
        sweep.totals[n] = source->params[n].accumulate ? load(&sweep.views[n], 0, 0) : 0;
    }
    const stf_box box = box_of(model->geometry, recipe->rank, step->area);
    for (int64_t j = box.lower[1]; j < box.upper[1]; j++)
        for (int64_t i = box.lower[0]; i < box.upper[0]; i++)
            run_point(&sweep, (size_t)i, (size_t)j);
    for (unsigned n = 0; n < source->param_count; n++)
        if (is_reduction(&source->params[n]))
            store(&sweep.views[n], 0, 0, sweep.totals[n]);
}

void scramble(const stf_view *target, const stf_view *scalar) {
    for (size_t j = 0; j < target->shape.extent[1]; j++)
        for (size_t i = 0; i < target->shape.extent[0]; i++)
            store(target, i, j, stir((uint32_t)load(scalar, 0, 0), load(target, i, j)));
}

static void run_task(const struct model *model, const struct step *step, uint32_t value) {
    const stf_view target = view_of(model, step->places[0]);
    const stf_view source = view_of(model, step->places[1]);
    if (step->kind == STEP_HOST) {
        scramble(&target, &source);
        return;
    }
    for (size_t j = 0; j < target.shape.extent[1]; j++)
        for (size_t i = 0; i < target.shape.extent[0]; i++)
            store(&target, i, j, step->kind == STEP_COPY ? load(&source, i, j) : value);
}

static void run_steps(const struct model *model, unsigned first, unsigned end);

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void run_block(const struct model *model, unsigned number) {
    const struct step *block = &model->program->steps[number];
    const stf_view *condition = &model->data[FIRST_CONDITION + block->depth];
    if (block->kind == STEP_IF) {
        const bool holds = load(condition, 0, 0) != 0;
        run_steps(model, holds ? number + 1 : block->middle, holds ? block->middle : block->end);
        return;
    }
    for (unsigned iteration = 0;; iteration++) {
        if (block->has_index)
            store(&model->data[FIRST_INDEX + block->depth], 0, 0, iteration);
        if (iteration == limit_of(model->geometry, number) ||
            (block->kind == STEP_WHILE && load(condition, 0, 0) == 0))
            break;
        run_steps(model, number + 1, block->end);
    }
    if (block->has_capped)
        store(&model->data[FIRST_CAPPED + block->depth], 0, 0, load(condition, 0, 0) != 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void run_steps(const struct model *model, unsigned first, unsigned end) {
    for (unsigned number = first; number < end;) {
        const struct step *step = &model->program->steps[number];
        if (is_block(step))
            run_block(model, number);
        else if (step->kind == STEP_LOOP)
            run_loop(model, step, value_of(model->geometry, number));
        else
            run_task(model, step, value_of(model->geometry, number));
        number = is_block(step) ? step->end : number + 1;
    }
}

void model_run(const struct model *model, const struct epoch *epoch) {
    run_steps(model, epoch->first_step, epoch->end_step);
}
