/* What is opened and must be closed: regions, places, sections and recordings. */
#include "moves.h"

static int answer(const stf_host_call *call) {
    return stf_host_value(call, 0, int);
}

static stf_data take_scalar(struct caller *c, size_t size, uint32_t mode, struct operand *operand) {
    const bool failed = c->must_fail;
    const struct handle *handle = take_handle_like(c, size, 1);
    if (stf_data_is_null(handle->data))
        c->must_fail = failed; /* it stands for none */
    else
        *operand = operand_of(c, handle, mode);
    return handle->data;
}

void begin_region(struct caller *c) {
    struct input *in = c->in;
    stf_block_params params = {.kind = (stf_block_kind)take_number(in, STF_BLOCK_IF + 1)};
    const bool any_field = take_mistake(in);
    const int result = (int)take_below(in, 8) - 1;
    stf_arg args[2] = {stf_value(int, result)};
    size_t arg_count = 0;
    struct statement statement = {&begin_kind, .operand_count = REGION_OPERANDS,
                                  .region.kind = params.kind};

    /* Nested counts multiply. */
    if (any_field || params.kind != STF_BLOCK_IF)
        params.limit = take_mistake(in) ? take_huge(in) | (uint64_t)1 << 63
                                        : (1 + take_below(in, 6)) % (c->open.regions < 2 ? 4 : 2);
    if (params.kind != STF_BLOCK_REPEAT && take_one_in(in, 4)) {
        params.predicate = answer;
        statement.number = result > 0;
        arg_count = 1 + take_one_in(in, 2);
        if (arg_count == 2)
            args[1] = stf_in(take_handle(c)->data);
    }
    if (any_field || (params.kind != STF_BLOCK_REPEAT && !params.predicate))
        params.condition =
            take_scalar(c, 1U << take_below(in, 4), STF_ARG_IN, &statement.operands[CONDITION]);
    if ((any_field || params.kind != STF_BLOCK_IF) && take_one_in(in, 4))
        params.index = take_scalar(c, sizeof(int64_t), STF_ARG_OUT, &statement.operands[INDEX]);
    if ((any_field || params.kind == STF_BLOCK_WHILE) && take_one_in(in, 4))
        params.capped = take_scalar(c, sizeof(int32_t), STF_ARG_OUT, &statement.operands[CAPPED]);
    params.site = take_site(c);
    params.reserved[3] = take_reserved(c);
    statement.region.limit = params.limit;
    c->open.regions++;
    TASK(c, &statement, stf_block_begin(c->ctx, &params, args, arg_count));
}

/* Whether to skip a call that needs something to be open. */
static bool skips(struct caller *c, bool is_open) {
    if (!is_open && !take_one_in(c->in, 32))
        return true;
    c->must_fail = !is_open;
    return false;
}

void else_region(struct caller *c) {
    if (!skips(c, c->open.regions != 0))
        TASK(c, &(struct statement){.kind = &else_kind}, stf_block_else(c->ctx));
}

void end_region(struct caller *c) {
    if (skips(c, c->open.regions != 0))
        return;
    c->open.regions -= c->open.regions != 0;
    TASK(c, &(struct statement){.kind = &end_kind}, stf_block_end(c->ctx));
}

void push_place(struct caller *c) {
    stf_place place = take_place(c);
    place.reserved[place.kind == STF_PLACE_CUSTOM ? 2 : 0] = take_reserved(c);
    c->open.places++;
    CALL(c, stf_place_push(c->ctx, &place));
}

void pop_place(struct caller *c) {
    if (skips(c, c->open.places != 0))
        return;
    c->open.places -= c->open.places != 0;
    CALL(c, stf_place_pop(c->ctx));
}

/* Separate moves seldom bring a grid and its tasks together. */
void record_on_grid(struct caller *c) {
    static move *const tasks[] = {record_loop, record_loop, record_across, record_shares};
    const stf_place grid = take_grid(c);
    c->open.places++;
    CALL(c, stf_place_push(c->ctx, &grid));
    for (unsigned left = 1 + take_below(c->in, 3); left > 0; left--)
        TAKE_FROM(c->in, tasks)(c);
    pop_place(c);
}

void change_section(struct caller *c) {
    char name[8];
    if (take_one_in(c->in, 2))
        CALL(c, stf_section_pop(c->ctx));
    else
        CALL(c, stf_section_push(c->ctx, take_text(c->in, name, sizeof name)));
}

void begin_recording(struct caller *c) {
    c->must_fail = c->open.recording || c->open.regions != 0;
    c->open.recording |= CALL(c, stf_recording_begin(c->ctx)) != STF_ERROR_CAPTURING;
}

void end_recording(struct caller *c) {
    if (skips(c, c->open.recording))
        return;
    c->must_fail |= c->open.regions != 0 || c->epoch_has_refusal;
    c->open.recording &= c->open.regions != 0;
    stf_recording recording;
    const stf_status status = stf_recording_end(c->ctx, &recording);
    if (status == STF_OK)
        c->recordings[c->recording_count++ % MAX_KEPT] =
            (struct kept){recording, take_pending(c), true};
    note_call(c, status, "stf_recording_end");
}

static struct kept *take_recording(struct caller *c) {
    struct caller *owner = take_one_in(c->in, 16) ? c->other : c;
    const unsigned age = take_one_in(c->in, 4) ? take_below(c->in, MAX_KEPT) : 0;
    struct kept *kept = &owner->recordings[(owner->recording_count - 1 - age) % MAX_KEPT];
    c->must_fail = owner != c || !kept->live;
    return kept;
}

void launch_recording(struct caller *c) {
    if (c->recording_count == 0 && !take_one_in(c->in, 16))
        return;
    const struct kept *kept = take_recording(c);
    if (!c->must_fail)
        c->replay = kept->statements;
    CALL(c, stf_recording_launch(c->ctx, kept->recording));
}

void destroy_recording(struct caller *c) {
    struct kept *kept = take_recording(c);
    c->must_fail &= kept->recording.context_ != 0;
    kept->live &= CALL(c, stf_recording_destroy(c->ctx, kept->recording)) != STF_OK;
}
