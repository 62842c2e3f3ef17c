#include "recorder.h"

#include "parallel.h"
#include "support/places.h"

static const stf_function *const kernels[] = {&k_mix_a0, &k_mix_a1, &k_mix_a2, &k_mix_a3,
                                              &k_mix_a4};

static int mix_on_host(const stf_host_call *call) {
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    const size_t count = call->arg_count - 1;
    for (size_t i = 0; i < count; i++)
        data[i] = call->args[1 + i].ptr;
    mix_run(call->args[0].ptr, TASK_IDENTITY, data, count);
    return 0;
}

static int mix_on_stream(const stf_host_call *call) {
    void *args[1 + MIX_MAX_OPERANDS] = {call->args[0].ptr};
    for (size_t i = 1; i < call->arg_count; i++)
        args[i] = (void *)&call->args[i].ptr;
    return launch_with(call->stream, *kernels[call->arg_count - 1], stf_grid(1, 1), args);
}

static int mix_as_predicate(const stf_host_call *call) {
    mix_on_host(call);
    return witness_holds(*stf_host_value(call, 0, struct mix).witness);
}

static stf_arg arg_of(const struct recorder *recorder, struct operand operand, size_t count) {
    if (operand.datum == SCRATCH)
        return stf_scratch(count);
    stf_data data = recorder->handles[operand.datum];
    if (operand.tiles != 0)
        data = stf_tile(recorder->ctx, stf_data_split(recorder->ctx, data, count, 0, 0, 0),
                        operand.tile, 0, 0, 0);
    return (stf_arg){.kind = operand.mode, .as.data = data};
}

static stf_status record_begin(const struct recorder *recorder, const struct step *step,
                               const stf_arg *args) {
    const bool asks = step->block != STF_BLOCK_REPEAT && step->condition == NO_DATUM;
    const stf_block_params params = {.kind = step->block,
                                     .limit = step->limit,
                                     .condition = recorder->handles[step->condition],
                                     .predicate = asks ? mix_as_predicate : NULL,
                                     .index = recorder->handles[step->index],
                                     .capped = recorder->handles[step->capped]};
    return stf_block_begin(recorder->ctx, &params, args, asks ? 1 + step->operand_count : 0);
}

static stf_status record_task(const struct recorder *recorder, const struct step *step,
                              const stf_arg *args) {
    stf_context *ctx = recorder->ctx;
    const size_t count = 1 + step->operand_count;
    if (step->placed && recorder->stream)
        assert_ok(ctx, stf_next_task_on_stream(ctx, recorder->stream));
    if (step->kind == STEP_PARALLEL)
        return parallel_record(ctx, step, args[1].as.data, args[2].as.data);
    if (step->kind == STEP_HOST)
        return stf_record_host(ctx, &(stf_host_params){.function = mix_on_host}, args, count);
    if (step->kind == STEP_STREAM) {
        const stf_stream_params params = {
            .function = mix_on_stream, .capture = step->number, .host = mix_on_host};
        return stf_record_stream(ctx, &params, args, count);
    }
    const stf_kernel_params params = {.function = *kernels[count - 1], .launch = stf_grid(1, 1)};
    return stf_record_kernel(ctx, &params, args, count);
}

static stf_status record_step(const struct program *program, struct recorder *recorder,
                              unsigned number) {
    stf_context *ctx = recorder->ctx;
    const struct step *step = &program->steps[number];
    struct mix mix = step_mix(program, step);
    mix.witness = &recorder->witnesses[number];
    stf_arg args[1 + MIX_MAX_OPERANDS] = {stf_value_bytes(&mix, sizeof mix)};
    for (unsigned i = 0; i < step->operand_count; i++)
        args[1 + i] = arg_of(recorder, step->operands[i], mix_count(&mix.layouts[i]));
    const stf_data target = args[1].as.data;
    const unsigned datum = step->operands[0].datum;
    unsigned char bytes[MAX_SPAN];
    const size_t size = (size_t)mix.layouts[0].element_size * mix_count(&mix.layouts[0]);
    random_bytes(bytes, size, step->salt);

    switch (step->kind) {
    case STEP_COPY:
        return stf_copy(ctx, target, args[2].as.data);
    case STEP_FILL:
        return stf_fill(ctx, target, stf_value_bytes(bytes, mix.layouts[0].element_size));
    case STEP_UPLOAD:
        return stf_upload(ctx, target, bytes, size);
    case STEP_SET:
        return stf_fill(ctx, target, stf_value(uint32_t, step->number));
    case STEP_SCALE:
        return stf_kernel(ctx, k_multiply, stf_grid(1, 1), stf_value(size_t, 1),
                          stf_value(uint32_t, step->number), stf_inout(target));
    case STEP_CREATE:
        recorder->handles[datum] = stf_data_create_shape(ctx, datum_shape(&program->data[datum]));
        return STF_OK;
    case STEP_DESTROY:
        return stf_data_destroy(ctx, target);
    case STEP_BEGIN:
        return record_begin(recorder, step, args);
    case STEP_ELSE:
        return stf_block_else(ctx);
    case STEP_END:
        return stf_block_end(ctx);
    default:
        return record_task(recorder, step, args);
    }
}

static unsigned allowed_places(const struct step *step) {
    const bool divisible = step->kind != STEP_PARALLEL || step->parallel != PARALLEL_SCATTER;
    return step->placed ? 0 : MAY_BE_ELSEWHERE | MAY_BE_ON_HOST | (divisible ? MAY_BE_GRID : 0);
}

void record(const struct program *program, struct recorder *recorder) {
    for (unsigned number = 0; number < program->step_count; number++) {
        const struct step *step = &program->steps[number];
        push_drawn_place(recorder->ctx, step->salt + number, allowed_places(step));
        assert_ok(recorder->ctx, record_step(program, recorder, number));
        pop_drawn_place(recorder->ctx);
    }
}
