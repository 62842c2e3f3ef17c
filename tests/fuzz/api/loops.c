/* Loops. Compiling one is slow, so there are few. Most take (a, x, y), and follow the
 * scheme of random/menu.h. */
#include "moves.h"

STF_LOOP_USING(stir_2d, (digests), (i, j),
               (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)),
               { *y = emit(stir(stir(stir(0, a), x), *y), 2); });

/* These do what stir_2d does, wherever they are accepted, so they share its reference. */
#define STIR_AT_POINT                                                                              \
    STF_AT(y, i, j) = emit(stir(stir(stir(0, a), STF_AT(x, i, j)), STF_AT(y, i, j)), 2)
STF_LOOP_USING(stir_point, (digests), (i, j),
               (STF_VALUE(uint32_t, a), STF_NEAR(uint32_t, x, 0, 0), STF_POINT_INOUT(uint32_t, y)),
               { STIR_AT_POINT; });
STF_LOOP_USING(stir_near, (digests), (i, j),
               (STF_VALUE(uint32_t, a), STF_NEAR(uint32_t, x, (-1, 0), (0, 1)),
                STF_POINT_INOUT(uint32_t, y)),
               { STIR_AT_POINT; });
static const stf_loop *const planes[] = {&stir_2d, &stir_2d, &stir_point, &stir_near};

STF_LAUNCH_USING(stir_once, (digests),
                 (STF_VALUE(uint32_t, a), STF_SCALAR(uint32_t, x), STF_INOUT(uint32_t, y)), {
                     if (STF_RANK(STF_GRID) == 0 && a != 0)
                         y[0] = emit(stir(stir(stir(0, a), x), y[0]), 2);
                 });

static const struct loop_form plane = {&stir_2d, .rank = 2}, launch = {&stir_once, .rank = 1};
static const struct loop_form *const forms[] = {&menu[MAP], &plane, &menu[TOTAL], &launch};

/* Every loop with indices has per-element data, so a huge box is refused or cannot be allocated. */
static stf_box take_box(struct caller *c, const struct handle *x, unsigned rank) {
    stf_box box = x->live ? stf_box_of(c->ctx, x->data) : stf_range(1);
    if (rank == 1 && box.rank > 1)
        box = stf_range((int64_t)(stf_shape_count(&x->params.shape) & INT64_MAX));
    box.rank = take_mistake(c->in) ? take_below(c->in, 6) : rank;
    for (unsigned d = 0; d < rank && take_one_in(c->in, 4); d++) {
        box.lower[d] = (int64_t)((uint64_t)box.lower[d] + take_number(c->in, 3));
        box.upper[d] = (int64_t)((uint64_t)box.upper[d] - take_number(c->in, 3));
    }
    return box;
}

/* It means something only if the loop is accepted. */
static struct statement statement_of(struct caller *c, const struct loop_form *form, stf_box box,
                                     const struct handle *x, const struct handle *y, uint32_t a) {
    const stf_param *output = &form->loop->source.params[2];
    struct statement s = {&loop_kind,
                          {[1] = operand_of(c, x, STF_ARG_IN), operand_of(c, y, mode_of(output))},
                          3,
                          a,
                          .loop = {form, .box = box}};
    if (form == &launch) {
        s.loop.box = stf_range(1);
        s.operands[2].origin[0] = 0;
    }
    if (!x->elements.bytes)
        s.loop.box = stf_range(0);
    if (!y->elements.bytes || (form == &launch && a == 0))
        s.kind = &idle_kind;
    else if (x->whole == y->whole && (x != y || form == &launch || is_reduction(output)))
        s.kind = &racing_kind;
    return s;
}

static void record_form(struct caller *c, const struct loop_form *form) {
    const unsigned rank = form == &launch ? 0 : form->rank;
    const struct handle *x = take_handle_like(c, WORD, rank == 0);
    const size_t count = rank == 0 ? 0 : stf_shape_count(&x->params.shape);
    const struct handle *y = take_handle_like(c, WORD, form == &menu[TOTAL] ? 1 : count);
    const uint32_t a = mix_count(&y->elements.layout) != 0 ? take_byte(c->in) : 0;

    c->must_fail |=
        (uintptr_t)x->elements.bytes % WORD != 0 || (uintptr_t)y->elements.bytes % WORD != 0;

    stf_loop_params params = {.loop = form->loop, .site = take_site(c)};
    if (form == &menu[MAP] && c->text_loop)
        params.loop = c->text_loop;
    if (form == &plane)
        params.loop = TAKE_FROM(c->in, planes);
    if (rank != 0 || take_mistake(c->in))
        params.box = take_box(c, x, rank);
    if (params.loop == &stir_near && !take_mistake(c->in)) {
        params.box.lower[0] = (int64_t)((uint64_t)params.box.lower[0] + 1);
        params.box.upper[1] = (int64_t)((uint64_t)params.box.upper[1] - 1);
    }
    if (rank == 0 || take_mistake(c->in)) {
        params.widths.blocks = take_size(c->in, 4);
        params.widths.threads = 1 + take_size(c->in, 40);
        params.widths.shared_bytes = take_size(c->in, 2);
    }
    if (params.widths.shared_bytes != 0) {
        c->has_block_memory = true;
        stop_failing(c);
    }
    params.reserved[0] = take_reserved(c);
    stf_arg args[3] = {stf_value(uint32_t, a), take_placed_access(c, x)};
    args[2] = take_placed_access(c, y);
    const size_t arg_count = take_mistake(c->in) ? take_below(c->in, 3) : COUNT_OF(args);
    c->must_fail |= arg_count != COUNT_OF(args);
    const struct statement statement = statement_of(c, form, params.box, x, y, a);
    TASK(c, &statement, stf_record_loop(c->ctx, &params, args, arg_count));
}

void record_loop(struct caller *c) {
    record_form(c, TAKE_FROM(c->in, forms));
}

/* Next to each other, and perhaps as a region's whole body, as the optimiser wants them. */
void record_loops(struct caller *c) {
    const bool in_region = take_one_in(c->in, 3);
    if (in_region)
        begin_region(c);
    for (unsigned left = 2 + take_below(c->in, 2); left > 0; left--)
        record_loop(c);
    if (in_region)
        end_region(c);
}

/* The reference does not run these, and their outputs become unknown. */
STF_LOOP(row_sums, (i, j),
         (STF_BY((j), STF_EACH_IN(uint32_t, x)), STF_BY((i), STF_SUM(uint32_t, y))), { *y += x; });
STF_LOOP(first_bin, (i), (STF_EACH_IN(uint32_t, x), STF_BINS(STF_SUM(uint32_t, y))),
         { y[0] += x; });
STF_LOOP(prefixes, (i), (STF_EACH_IN(uint32_t, x), STF_EXCLUSIVE_SCAN(STF_SUM(uint32_t, y))),
         { *y += x; });
STF_LOOP(bounded, (i), (STF_UPPER_BOUND(i, uint32_t, x), STF_EACH_INOUT(uint32_t, y)),
         { *y += x; });

void record_array_loop(struct caller *c) {
    static const stf_loop *const loops[] = {&row_sums, &first_bin, &prefixes, &bounded};
    stf_loop_params params = {.loop = TAKE_FROM(c->in, loops), .site = take_site(c)};
    const struct handle *x = take_handle_like(c, WORD, params.loop == &bounded);
    const struct handle *y = take_handle_like(c, WORD, 0);
    params.box = take_box(c, params.loop == &bounded ? y : x, 1);
    if (params.loop == &row_sums) {
        const stf_box rows = take_box(c, y, 1);
        params.box =
            stf_box_2d(rows.lower[0], rows.upper[0], params.box.lower[0], params.box.upper[0]);
    }
    if (params.loop == &first_bin && (y->origin[0] != 0 || mix_count(&y->elements.layout) == 0))
        params.box = stf_range(0); /* there may be no bin 0 */
    stf_arg args[2] = {take_placed_access(c, x)};
    args[1] = take_placed_access(c, y);
    const struct statement statement = {
        &racing_kind,
        {operand_of(c, x, STF_ARG_IN), operand_of(c, y, STF_ARG_OUT)},
        .operand_count = 2};
    TASK(c, &statement, stf_record_loop(c->ctx, &params, args, COUNT_OF(args)));
}

static void spoil_reach(struct input *in, stf_param *param) {
    int8_t *reach = (int8_t *)param->reserved + (size_t)2 * take_below(in, STF_MAX_RANK);
    reach[0] = (int8_t)take_byte(in);
    reach[1] = (int8_t)take_byte(in);
    if (!take_one_in(in, 4))
        param->kind = STF_PARAM_NEAR;
}

/* It holds a list of indices, a type, and an operation or an index. */
static void spoil_second_word(struct input *in, stf_param *param) {
    for (unsigned left = 1 + take_below(in, 2); left > 0; left--)
        ((uint8_t *)&param->reserved[1])[take_below(in, sizeof(uint64_t))] =
            (uint8_t)take_below(in, STF_PARAM_NEAR);
    param->kind =
        (stf_param_kind)(STF_PARAM_SUM + take_below(in, STF_PARAM_UPPER_BOUND - STF_PARAM_SUM + 1));
}

static void spoil_source(struct input *in, stf_loop_source *source, stf_param *param) {
    static const char *const bad_indices[] = {"", "i,", "i j", "a,b,c,d,e", "1", "x", "i, i"};
    static const char *const bad_names[] = {NULL, "", "i", "two words", "y;"};
    const unsigned which = take_below(in, 11);
    if (which == 0)
        source->indices = TAKE_FROM(in, bad_indices);
    else if (which == 1)
        source->param_count = take_size(in, 1);
    else if (which == 2)
        source->body = NULL;
    else if (which == 3)
        source->definitions = NULL;
    else if (which == 4)
        param->kind = (stf_param_kind)take_number(in, STF_PARAM_UPPER_BOUND + 2);
    else if (which == 5)
        param->name = TAKE_FROM(in, bad_names);
    else if (which == 6)
        param->size = take_number(in, 9);
    else if (which == 7)
        param->alignment = take_number(in, 130);
    else if (which == 8)
        param->accumulate = true;
    else if (which == 9)
        spoil_reach(in, param);
    else
        spoil_second_word(in, param);
}

/* A spoilt copy may be accepted, and is then never compiled. */
void create_loop(struct caller *c) {
    stf_param params[3];
    memcpy(params, menu[MAP].loop->source.params, sizeof params);
    stf_loop_source source = menu[MAP].loop->source;
    source.params = params;
    const bool spoilt = take_one_in(c->in, 2);
    if (spoilt)
        spoil_source(c->in, &source, &TAKE_FROM(c->in, params));
    const stf_loop *loop = NULL;
    if (CALL(c, stf_loop_create(c->ctx, &source, &loop)) != STF_OK)
        return;
    if (spoilt) {
        if (take_one_in(c->in, 2))
            CALL(c, stf_loop_destroy(c->ctx, loop));
        return;
    }
    c->text_loop = loop;
    if (take_one_in(c->in, 4))
        CALL(c, stf_loop_check(c->ctx, loop));
    if (take_one_in(c->in, 2))
        record_form(c, &menu[MAP]);
}

void destroy_loop(struct caller *c) {
    const stf_loop *const foreign[] = {&stir_2d, c->other->text_loop};
    const stf_loop *loop = take_one_in(c->in, 8) ? TAKE_FROM(c->in, foreign) : c->text_loop;
    c->must_fail = loop && loop != c->text_loop;
    if (CALL(c, stf_loop_destroy(c->ctx, loop)) == STF_OK && loop)
        c->text_loop = NULL;
}
