#include "moves.h"

STF_LOOP(set, (i), (STF_VALUE(uint32_t, value), STF_EACH_OUT(uint32_t, x)), { *x = value; });
STF_LOOP(raise_by, (i), (STF_VALUE(uint32_t, value), STF_EACH_INOUT(uint32_t, x)),
         { *x += value; });
STF_LOOP(add_each, (i), (STF_EACH_IN(uint32_t, y), STF_EACH_INOUT(uint32_t, x)), { *x += y; });
STF_LOOP(add_scalar, (i), (STF_SCALAR(uint32_t, y), STF_EACH_INOUT(uint32_t, x)), { *x += y; });
STF_LOOP(count, (i), (STF_SUM(uint32_t, points)), { *points += 1; });
STF_LAUNCH(raise_together, (STF_VALUE(uint32_t, value), STF_INOUT(uint32_t, x)), {
    STF_SYNC_GRID();
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, STF_EXTENT(x, 0)))) {
        x[i] += value;
    }
});

/* More than one block, so that the reduction takes counters. */
enum { COUNTED = 600 };

stf_status by_loop(struct life *life, stf_data x, uint32_t amount) {
    return stf_run(life->ctx, raise_by, stf_range(N), amount, x);
}

stf_status by_host_loop(struct life *life, stf_data x, uint32_t amount) {
    return run_on_host(life->ctx, raise_by, stf_range(N), amount, x);
}

stf_status by_fusable_loops(struct life *life, stf_data x, uint32_t amount) {
    const stf_data addend = stf_data_create(life->ctx, N, WORD);
    (void)stf_run(life->ctx, set, stf_range(N), amount, addend);
    const stf_status status = stf_run(life->ctx, add_each, stf_range(N), addend, x);
    (void)stf_data_destroy(life->ctx, addend);
    return status;
}

/* The loop of one point can be folded into the reduction. */
stf_status by_reduction(struct life *life, stf_data x, uint32_t amount) {
    const stf_data points = stf_data_scalar(life->ctx, WORD);
    (void)stf_run(life->ctx, count, stf_range(COUNTED), points);
    (void)stf_run(life->ctx, raise_by, stf_range(1), amount - COUNTED, points);
    const stf_status status = stf_run(life->ctx, add_scalar, stf_range(N), points, x);
    (void)stf_data_destroy(life->ctx, points);
    return status;
}

stf_status by_resident_block(struct life *life, stf_data x, uint32_t amount) {
    (void)stf_block_begin(life->ctx, &(stf_block_params){.limit = amount}, NULL, 0);
    (void)by_fusable_loops(life, x, 1);
    return stf_block_end(life->ctx);
}

stf_status by_launch(struct life *life, stf_data x, uint32_t amount) {
    return stf_run(life->ctx, raise_together, stf_widths_of(2, 32, 60000), amount, x);
}

stf_status create_text_loop(struct life *life) {
    static const stf_definitions helper = {.name = "helper",
                                           .text = "#define RAISED(x, by) ((x) + (by))"};
    const stf_param params[] = {
        {.kind = STF_PARAM_VALUE, .type = "uint32_t", .name = "value", .size = WORD},
        {.kind = STF_PARAM_EACH_INOUT, .type = "uint32_t", .name = "x", .size = WORD},
    };
    const stf_loop_source source = {.site = STF_HERE("from_text"),
                                    .indices = "i",
                                    .params = params,
                                    .param_count = COUNT_OF(params),
                                    .body = "*x = RAISED(*x, value);",
                                    .definitions = (const stf_definitions *[]){&helper},
                                    .definition_count = 1};
    return stf_loop_create(life->ctx, &source, &life->text_loop);
}

stf_status by_text_loop(struct life *life, stf_data x, uint32_t amount) {
    const stf_loop_params params = {.loop = life->text_loop, .box = stf_range(N)};
    const stf_arg args[] = {stf_value(uint32_t, amount), stf_inout(x)};
    return stf_record_loop(life->ctx, &params, args, COUNT_OF(args));
}
