#include "recorder.h"

#include "model.h"

static stf_data handle_of(const struct recorder *recorder, struct place place) {
    const stf_data whole = recorder->handles[actual_datum(recorder->geometry, place.datum)];
    if (place.split == 0)
        return whole;
    const size_t length =
        tile_length(recorder->geometry, recorder->program->data[place.datum].rank, place.split);
    return stf_tile(recorder->ctx, stf_data_split(recorder->ctx, whole, length, 0, 0, 0),
                    place.tile, 0, 0, 0);
}

static void record_loop(const struct recorder *recorder, const struct step *step, uint32_t value) {
    const struct recipe *recipe = &menu[step->dish];
    const stf_loop_source *source = &recipe->loop->source;
    int64_t extents[MAX_OPERANDS];
    stf_arg args[MAX_OPERANDS];
    for (unsigned n = 0; n < source->param_count; n++) {
        /* Extents are a loop's first parameters. */
        extents[n] = extent_of(recorder->geometry, recipe->rank, n);
        if (is_extent(&source->params[n]))
            args[n] = stf_value_bytes(&extents[n], sizeof extents[n]);
        else if (source->params[n].kind == STF_PARAM_VALUE)
            args[n] = stf_value_bytes(&value, sizeof value);
        else
            args[n] = stf_in(handle_of(recorder, step->places[n]));
    }
    const stf_loop_params params = {.loop = recipe->loop,
                                    .box = box_of(recorder->geometry, recipe->rank, step->area)};
    if (step->on_host)
        enter_host(recorder->ctx);
    const stf_status status = stf_record_loop(recorder->ctx, &params, args, source->param_count);
    assert_ok(recorder->ctx, step->on_host ? leave_host(recorder->ctx, status) : status);
}

static int scramble_task(const stf_host_call *call) {
    scramble(&call->args[0], &call->args[1]);
    return 0;
}

static void record_task(const struct recorder *recorder, const struct step *step, uint32_t value) {
    stf_context *ctx = recorder->ctx;
    const stf_data target = handle_of(recorder, step->places[0]);
    const stf_data source = handle_of(recorder, step->places[1]);
    if (step->kind == STEP_HOST)
        assert_ok(ctx, stf_host(ctx, scramble_task, stf_inout(target), stf_in(source)));
    else if (step->kind == STEP_COPY)
        assert_ok(ctx, stf_copy(ctx, target, source));
    else
        assert_ok(ctx, stf_fill(ctx, target, stf_value(uint32_t, value)));
}

static stf_block_params block_params(const struct recorder *recorder, unsigned number) {
    const struct step *block = &recorder->program->steps[number];
    stf_block_params params = {.kind = STF_BLOCK_IF};
    if (block->kind != STEP_IF) {
        params.kind = block->kind == STEP_WHILE ? STF_BLOCK_WHILE : STF_BLOCK_REPEAT;
        params.limit = limit_of(recorder->geometry, number);
    }
    if (block->kind != STEP_REPEAT)
        params.condition = recorder->handles[FIRST_CONDITION + block->depth];
    if (block->has_index)
        params.index = recorder->handles[FIRST_INDEX + block->depth];
    if (block->has_capped)
        params.capped = recorder->handles[FIRST_CAPPED + block->depth];
    return params;
}

static void record_steps(const struct recorder *recorder, unsigned first, unsigned end);

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void record_block(const struct recorder *recorder, unsigned number) {
    stf_context *ctx = recorder->ctx;
    const struct step *block = &recorder->program->steps[number];
    const stf_block_params params = block_params(recorder, number);
    assert_ok(ctx, stf_block_begin(ctx, &params, NULL, 0));
    record_steps(recorder, number + 1, block->middle);
    if (block->middle != block->end)
        assert_ok(ctx, stf_block_else(ctx));
    record_steps(recorder, block->middle, block->end);
    assert_ok(ctx, stf_block_end(ctx));
}

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void record_steps(const struct recorder *recorder, unsigned first, unsigned end) {
    for (unsigned number = first; number < end;) {
        const struct step *step = &recorder->program->steps[number];
        if (is_block(step))
            record_block(recorder, number);
        else if (step->kind == STEP_LOOP)
            record_loop(recorder, step, value_of(recorder->geometry, number));
        else
            record_task(recorder, step, value_of(recorder->geometry, number));
        number = is_block(step) ? step->end : number + 1;
    }
}

void record_epoch(struct recorder *recorder, const struct epoch *epoch) {
    stf_context *ctx = recorder->ctx;
    for (unsigned i = epoch->first_temporary; i < epoch->end_temporary; i++)
        recorder->handles[i] =
            stf_data_create_shape(ctx, shape_of(recorder->geometry, &recorder->program->data[i]));
    record_steps(recorder, epoch->first_step, epoch->end_step);
    for (unsigned i = epoch->first_temporary; i < epoch->end_temporary; i++)
        assert_ok(ctx, stf_data_destroy(ctx, recorder->handles[i]));
}
