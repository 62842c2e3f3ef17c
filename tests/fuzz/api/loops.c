/* Loops. Compiling one is slow, so there are few, and each takes (a, x, y). */
#include "moves.h"

STF_LOOP(assign, (i), (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
         { *y = x + a; });
STF_LOOP(add_2d, (i, j),
         (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)),
         { *y += x + a; });
STF_LOOP(total, (i), (STF_VALUE(uint32_t, a), STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, y)),
         { *y += x + a; });
STF_LAUNCH(add_once, (STF_VALUE(uint32_t, a), STF_SCALAR(uint32_t, x), STF_INOUT(uint32_t, y)), {
    if (STF_RANK(STF_GRID) == 0 && a != 0)
        y[0] += x + a;
});

static const struct choice {
    const stf_loop *loop;
    enum step_kind kind;
    unsigned rank;
} menu[] = {{&assign, STEP_ASSIGN, 1},
            {&add_2d, STEP_ADD, 2},
            {&total, STEP_SUM, 1},
            {&add_once, STEP_ADD, 0}};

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

/* The elements that the box picks. It means something only if the loop is accepted. */
static struct region within(const struct handle *handle, const stf_box *box, unsigned rank) {
    struct region part = handle->region;
    struct mix_layout *layout = &part.layout;
    const bool as_row = rank == 1 && handle->params.shape.rank > 1;
    if (as_row)
        layout->stride[0] = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        layout->extent[d] = 1;
        if (d >= rank)
            continue;
        const uint64_t first = (uint64_t)box->lower[d] - (as_row ? 0 : (uint64_t)handle->origin[d]);
        if (box->upper[d] <= box->lower[d])
            return (struct region){0};
        layout->extent[d] = (uint32_t)((uint64_t)box->upper[d] - (uint64_t)box->lower[d]);
        part.start += first * layout->stride[d] * layout->element_size;
    }
    return mix_count(&handle->region.layout) != 0 ? part : (struct region){0};
}

static struct step step_of(struct choice choice, const stf_box *box, const struct handle *x,
                           const struct handle *y, uint32_t a) {
    struct step step = {choice.kind,
                        {operand_of(y, choice.kind == STEP_ADD ? STF_ARG_INOUT : STF_ARG_OUT),
                         operand_of(x, STF_ARG_IN)},
                        .salt = a};
    if (choice.rank == 0 && a == 0) {
        step.kind = STEP_NOTHING;
    } else if (x->whole == y->whole && (x != y || choice.rank == 0 || choice.kind == STEP_SUM)) {
        step.kind = STEP_SPOIL; /* its points may race */
    } else {
        step.operands[1].part = within(x, box, choice.rank);
        if (choice.kind != STEP_SUM)
            step.operands[0].part = within(y, box, choice.rank);
    }
    return step;
}

void record_loop(struct caller *c) {
    struct choice choice = TAKE_FROM(c->in, menu);
    if (choice.loop == &assign && c->text_loop)
        choice.loop = c->text_loop;
    const struct handle *x = take_handle_like(c, WORD, choice.rank == 0);
    const size_t count = choice.rank == 0 ? 0 : stf_shape_count(&x->params.shape);
    const struct handle *y = take_handle_like(c, WORD, choice.kind == STEP_SUM ? 1 : count);
    const uint32_t a = mix_count(&y->region.layout) != 0 ? take_byte(c->in) : 0;

    c->must_fail |= x->region.start % WORD != 0 || y->region.start % WORD != 0;

    stf_loop_params params = {.loop = choice.loop, .site = take_site(c)};
    if (choice.rank != 0 || take_mistake(c->in))
        params.box = take_box(c, x, choice.rank);
    if (choice.rank == 0 || take_mistake(c->in)) {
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
    const struct step step = step_of(choice, &params.box, x, y, a);
    TASK(c, &step, stf_record_loop(c->ctx, &params, args, arg_count));
}

/* Next to each other, and perhaps as a block's whole body, as the optimiser wants them. */
void record_loops(struct caller *c) {
    const bool in_block = take_one_in(c->in, 3);
    if (in_block)
        begin_block(c);
    for (unsigned left = 2 + take_below(c->in, 2); left > 0; left--)
        record_loop(c);
    if (in_block)
        end_block(c);
}

static void spoil_source(struct input *in, stf_loop_source *source, stf_param *param) {
    static const char *const bad_indices[] = {"", "i,", "i j", "a,b,c,d,e", "1", "x", "i, i"};
    static const char *const bad_names[] = {NULL, "", "i", "two words", "y;"};
    const unsigned which = take_below(in, 9);
    if (which == 0)
        source->indices = TAKE_FROM(in, bad_indices);
    else if (which == 1)
        source->param_count = take_size(in, 1);
    else if (which == 2)
        source->body = NULL;
    else if (which == 3)
        source->definitions = NULL;
    else if (which == 4)
        param->kind = (stf_param_kind)take_number(in, STF_PARAM_REDUCE + 2);
    else if (which == 5)
        param->name = TAKE_FROM(in, bad_names);
    else if (which == 6)
        param->size = take_number(in, 9);
    else if (which == 7)
        param->alignment = take_number(in, 130);
    else
        param->accumulate = true;
}

/* A spoilt copy may be accepted, and is then never compiled. */
void create_loop(struct caller *c) {
    stf_param params[3];
    memcpy(params, assign.source.params, sizeof params);
    stf_loop_source source = assign.source;
    source.params = params;
    const bool spoilt = take_one_in(c->in, 2);
    if (spoilt)
        spoil_source(c->in, &source, &TAKE_FROM(c->in, params));
    const stf_loop *loop = NULL;
    if (CALL(c, stf_loop_create(c->ctx, &source, &loop)) != STF_OK || spoilt)
        return;
    c->text_loop = loop;
    if (take_one_in(c->in, 4))
        CALL(c, stf_loop_check(c->ctx, loop));
}
