/* Moves that are loops, of the scheme of random/menu.h. */
#include "moves.h"

STF_LOOP_USING(stir_in, (digests), (i), (STF_VALUE(uint32_t, a), STF_EACH_INOUT(uint32_t, x)),
               { *x = emit(stir(stir(0, a), *x), 1); });
STF_LOOP_USING(stir_each, (digests), (i), (STF_EACH_IN(uint32_t, y), STF_EACH_INOUT(uint32_t, x)),
               { *x = emit(stir(stir(0, y), *x), 1); });
STF_LOOP_USING(stir_scalar, (digests), (i), (STF_SCALAR(uint32_t, y), STF_EACH_INOUT(uint32_t, x)),
               { *x = emit(stir(stir(0, y), *x), 1); });
STF_LOOP_USING(count, (digests), (i), (STF_SUM(uint32_t, points)), { *points += emit(0, 0); });
STF_LAUNCH_USING(stir_together, (digests), (STF_VALUE(uint32_t, a), STF_INOUT(uint32_t, x)), {
    STF_SYNC_GRID();
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, STF_EXTENT(x, 0)))) {
        x[i] = emit(stir(stir(0, a), x[i]), 1);
    }
});

static const struct loop_form stirring = {&stir_in, .rank = 1}, by_each = {&stir_each, .rank = 1},
                              by_scalar = {&stir_scalar, .rank = 1}, counting = {&count, .rank = 1},
                              launching = {&stir_together, .rank = 1};

/* More than one block, so that the reduction counts finished blocks. */
enum { COUNTED = 600 };

/* For a loop that takes a value and x. */
static struct statement loop_on(const struct loop_form *form, struct operand x, uint32_t amount) {
    return (struct statement){&loop_kind,
                              {[1] = x},
                              2,
                              amount,
                              .loop = {form, .box = stf_range(x.part.layout.extent[0])}};
}

static stf_status run(struct life *life, struct statement s) {
    return perform(life, &s);
}

/* Stirs a temporary into x, and ends it. */
static stf_status absorb(struct life *life, const struct loop_form *form, struct operand x,
                         struct operand temporary) {
    struct statement s = loop_on(form, x, 0);
    s.operands[0] = in_mode(temporary, STF_ARG_IN);
    return then_destroy(run(life, s), life, temporary);
}

stf_status by_loop(struct life *life, struct operand x, uint32_t amount) {
    return run(life, loop_on(&stirring, x, amount));
}

stf_status by_host_loop(struct life *life, struct operand x, uint32_t amount) {
    struct statement s = loop_on(&stirring, x, amount);
    s.loop.on_host = true;
    return run(life, s);
}

stf_status by_fusable_loops(struct life *life, struct operand x, uint32_t amount) {
    const struct operand generated = in_mode(create_temporary(life, N), STF_ARG_OUT);
    (void)run(life, loop_on(&menu[GENERATE], generated, amount));
    return absorb(life, &by_each, x, generated);
}

/* The loop of one point can be folded into the reduction. */
stf_status by_reduction(struct life *life, struct operand x, uint32_t amount) {
    const struct operand points = create_temporary(life, 1);
    (void)run(life, (struct statement){&loop_kind,
                                       {in_mode(points, STF_ARG_OUT)},
                                       1,
                                       .loop = {&counting, .box = stf_range(COUNTED)}});
    (void)by_loop(life, points, amount);
    return absorb(life, &by_scalar, x, points);
}

stf_status by_resident_region(struct life *life, struct operand x, uint32_t amount) {
    begin_repeat(life, amount);
    (void)by_fusable_loops(life, x, 1);
    return end_region(life);
}

stf_status by_launch(struct life *life, struct operand x, uint32_t amount) {
    struct statement s = loop_on(&launching, x, amount);
    s.loop.widths = stf_widths_of(2, 32, 60000);
    return run(life, s);
}

stf_status create_text_loop(struct life *life) {
    static const stf_definitions helper = {
        .name = "helper", .text = "#define STIRRED(x, a) emit(stir(stir(0, a), x), 1)"};
    const stf_param params[] = {
        {.kind = STF_PARAM_VALUE, .type = "uint32_t", .name = "value", .size = WORD},
        {.kind = STF_PARAM_EACH_INOUT, .type = "uint32_t", .name = "x", .size = WORD},
    };
    const stf_loop_source source = {.site = STF_HERE("from_text"),
                                    .indices = "i",
                                    .params = params,
                                    .param_count = COUNT_OF(params),
                                    .body = "*x = STIRRED(*x, value);",
                                    .definitions = (const stf_definitions *[]){&digests, &helper},
                                    .definition_count = 2};
    return stf_loop_create(life->ctx, &source, &life->text_loop);
}

/* The loop is NULL if creating it has failed for good, so this records it directly. */
stf_status by_text_loop(struct life *life, struct operand x, uint32_t amount) {
    const struct statement s = loop_on(&stirring, x, amount);
    const stf_loop_params params = {.loop = life->text_loop, .box = s.loop.box};
    const stf_arg args[] = {stf_value(uint32_t, amount), x.arg};
    intend(&s);
    return stf_record_loop(life->ctx, &params, args, COUNT_OF(args));
}
