/* Each misuse of a block fails its epoch with a message, and leaves the context usable. */
#include "scalars.h"

/* `x` is a ramp from 0 that the failed epoch would have changed. */
static void assert_epoch_fails(stf_context *ctx, stf_data x, stf_status status, const char *text) {
    assert_status(ctx, stf_submit(ctx), status);
    assert_message(ctx, text);
    assert_ramp(ctx, x, 0, 1);
    stf_data y = create_ramp(ctx, N, 0);
    stf_repeat(ctx, 2) {
        add(ctx, y, 1);
    }
    assert_ramp(ctx, y, 2, 1);
}

static void assert_refused(stf_context *ctx, const stf_block_params *params, const stf_arg *args,
                           size_t arg_count, stf_status status, const char *text) {
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    assert_status(ctx, stf_block_begin(ctx, params, args, arg_count), status);
    assert_status(ctx, stf_block_end(ctx), status);
    assert_message(ctx, "task 2");
    assert_epoch_fails(ctx, x, status, text);
}

static void bad_params_are_refused(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    stf_data word = create_ramp(ctx, 1, 1);
    stf_data wide = create_index(ctx);
    stf_data pair = create_ramp(ctx, 2, 1);
    stf_data tile = stf_tile(ctx, stf_data_split(ctx, pair, 1, 0, 0, 0), 0, 0, 0, 0);
    char *bytes = fixture_alloc(f, MEMORY_PAGEABLE, 16);
    stf_data odd = stf_data_wrap(ctx, bytes + 1, 1, WORD);
    const char *scalar = "must be an aligned scalar of 1, 2, 4 or 8 bytes, and not a tile";
    const struct {
        stf_block_params params;
        const char *text;
    } cases[] = {
        {{.kind = 3}, "no kind of region"},
        {{.limit = UINT64_MAX}, "negative, or not under 2^63"},
        {{.condition = word}, "a repeat takes no"},
        {{.predicate = return_value}, "a repeat takes no"},
        {{.capped = word}, "a repeat takes no"},
        {{.reserved = {1}}, "reserved"},
        {{.kind = STF_BLOCK_IF, .condition = word, .limit = 1}, "an if takes no"},
        {{.kind = STF_BLOCK_IF, .condition = word, .index = wide}, "an if takes no"},
        {{.kind = STF_BLOCK_IF, .condition = word, .capped = word}, "an if takes no"},
        {{.kind = STF_BLOCK_IF, .condition = word, .predicate = return_value}, "either"},
        {{.kind = STF_BLOCK_WHILE, .condition = word, .capped = word}, "also its index or capped"},
        {{.kind = STF_BLOCK_WHILE, .condition = wide, .index = wide}, "also its index or capped"},
        {{.kind = STF_BLOCK_IF, .condition = pair}, scalar},
        {{.kind = STF_BLOCK_IF, .condition = tile}, scalar},
        {{.kind = STF_BLOCK_IF, .condition = odd}, scalar},
        {{.kind = STF_BLOCK_IF, .condition = stf_data_token(ctx)}, scalar},
        {{.kind = STF_BLOCK_IF, .condition = stf_data_scalar(ctx, 3)}, scalar},
        {{.kind = STF_BLOCK_IF, .condition = stf_data_scalar(ctx, 64)}, scalar},
        {{.index = word}, "scalar of 8 bytes"},
        {{.kind = STF_BLOCK_WHILE, .condition = word, .capped = wide}, "scalar of 4 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(ctx, &cases[i].params, NULL, 0, STF_ERROR_INVALID_ARGUMENT, cases[i].text);
    assert_refused(ctx, NULL, NULL, 0, STF_ERROR_INVALID_ARGUMENT, "params are NULL");
    assert_refused(ctx, &(stf_block_params){0}, (stf_arg[]){stf_in(word)}, 1,
                   STF_ERROR_INVALID_ARGUMENT, "either");
}

static void unusable_scalars_are_refused_by_their_role(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    stf_block_params params = {.kind = STF_BLOCK_WHILE};
    assert_refused(ctx, &params, NULL, 0, STF_ERROR_INVALID_HANDLE, "its condition");
    params.condition = create_words(ctx, 1);
    assert_refused(ctx, &params, NULL, 0, STF_ERROR_NEVER_WRITTEN, "its condition");
    params.condition = create_ramp(ctx, 1, 0);
    params.index = stf_data_wrap_const(ctx, fixture_alloc(f, MEMORY_PAGEABLE, 8), 1, 8);
    assert_refused(ctx, &params, NULL, 0, STF_ERROR_READ_ONLY, "its index");
    destroy(ctx, params.index);
    assert_refused(ctx, &params, NULL, 0, STF_ERROR_INVALID_HANDLE, "its index");
}

static void bad_arguments_of_a_predicate_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_block_params params = {.kind = STF_BLOCK_WHILE, .predicate = return_value};
    assert_refused(ctx, &params, NULL, 1, STF_ERROR_INVALID_ARGUMENT, "NULL");
    assert_refused(ctx, &params, (stf_arg[]){stf_value_bytes(NULL, 4)}, 1,
                   STF_ERROR_INVALID_ARGUMENT, "argument 1: the value has no bytes");
    assert_refused(ctx, &params, (stf_arg[]){stf_in(create_words(ctx, 1))}, 1,
                   STF_ERROR_NEVER_WRITTEN, "argument 1");
}

static void an_else_or_an_end_needs_its_block(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    assert_status(ctx, stf_block_end(ctx), STF_ERROR_BLOCK);
    assert_epoch_fails(ctx, x, STF_ERROR_BLOCK, "no open region to end");
    assert_status(ctx, stf_block_else(ctx), STF_ERROR_BLOCK);
    assert_epoch_fails(ctx, x, STF_ERROR_BLOCK, "an else needs an open if");
    stf_repeat(ctx, 1) {
        add(ctx, x, 1);
        assert_status(ctx, stf_block_else(ctx), STF_ERROR_BLOCK);
    }
    assert_epoch_fails(ctx, x, STF_ERROR_BLOCK, "an else needs an open if");
    stf_if(ctx, create_ramp(ctx, 1, 1)) {
        add(ctx, x, 1);
        assert_ok(ctx, stf_block_else(ctx));
        assert_status(ctx, stf_block_else(ctx), STF_ERROR_BLOCK);
    }
    assert_epoch_fails(ctx, x, STF_ERROR_BLOCK, "that has none");
    assert_status(NULL, stf_block_begin(NULL, NULL, NULL, 0), STF_ERROR_INVALID_ARGUMENT);
    assert_status(NULL, stf_block_else(NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(NULL, stf_block_end(NULL), STF_ERROR_INVALID_ARGUMENT);
}

static void nothing_may_submit_in_a_body(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_status (*const calls[])(stf_context *) = {stf_submit, stf_wait, stf_recording_begin, NULL};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        stf_view view;
        stf_repeat(ctx, 2) {
            add(ctx, x, 1);
            assert_status(ctx, calls[i] ? calls[i](ctx) : stf_data_acquire(ctx, stf_in(x), &view),
                          STF_ERROR_BLOCK);
            assert_message(ctx, "region 'repeat' (" __FILE__);
            assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 1)), STF_ERROR_BLOCK);
        }
        stf_recording failed;
        if (calls[i] == stf_recording_begin) { /* it has opened all the same, and takes the error */
            assert_status(ctx, stf_recording_end(ctx, &failed), STF_ERROR_BLOCK);
            assert_ramp(ctx, x, 0, 1);
            continue;
        }
        assert_epoch_fails(ctx, x, STF_ERROR_BLOCK, "is open, and a call needed to submit");
    }
}

static void a_recording_or_a_context_may_not_end_in_a_body(void **state) {
    struct fixture *f = *state;
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    stf_data x = wrap_words(f->ctx, memory, N);
    stf_recording recording;
    assert_ok(f->ctx, stf_recording_begin(f->ctx));
    stf_repeat(f->ctx, 2) {
        add(f->ctx, x, 1);
        assert_status(f->ctx, stf_recording_end(f->ctx, &recording), STF_ERROR_BLOCK);
        assert_message(f->ctx, "a region is open");
    }
    assert_ok(f->ctx, stf_recording_end(f->ctx, &recording));
    assert_ok(f->ctx, stf_recording_launch(f->ctx, recording));

    assert_ok(f->ctx, stf_block_begin(f->ctx, &(stf_block_params){.limit = 1}, NULL, 0));
    add(f->ctx, x, 1);
    assert_status(NULL, fixture_destroy_context(f), STF_ERROR_BLOCK);
    assert_memory_ramp(memory, N, 2, 1);
}

static void a_body_may_not_write_or_destroy_its_loops_scalars(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_data yes = create_ramp(ctx, 1, 1);
    stf_data index = create_index(ctx);
    stf_data capped = create_words(ctx, 1);
    stf_while_indexed(ctx, yes, 2, index, capped) {
        add(ctx, x, 1);
        set_word(ctx, capped, 1);
    }
    assert_message(ctx, "task 3 'fill'");
    assert_epoch_fails(ctx, x, STF_ERROR_READ_ONLY, "which is the loop's index or capped");
    stf_repeat_indexed(ctx, 2, index) {
        stf_repeat_indexed(ctx, 2, index) {
            add(ctx, x, 1);
        }
    }
    assert_epoch_fails(ctx, x, STF_ERROR_READ_ONLY, "which is the loop's index or capped");
    stf_while(ctx, yes, 2) {
        add(ctx, x, 1);
        destroy(ctx, yes);
    }
    assert_epoch_fails(ctx, x, STF_ERROR_INVALID_HANDLE, "its condition");
}

static void blocks_do_not_nest_33_deep(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    for (int depth = 0; depth < 40; depth++)
        assert_status(ctx, stf_block_begin(ctx, &(stf_block_params){.limit = 1}, NULL, 0),
                      depth < 32 ? STF_OK : STF_ERROR_TOO_LARGE);
    for (int depth = 0; depth < 40; depth++)
        assert_status(ctx, stf_block_end(ctx), STF_ERROR_TOO_LARGE);
    assert_epoch_fails(ctx, x, STF_ERROR_TOO_LARGE, "nest at most 32 deep");
}

static void a_block_cannot_be_placed(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    stf_data x = create_ramp(f->ctx, N, 0);
    const stf_arg args[] = {stf_value(int, 0)};
    for (size_t predicated = 0; predicated < 2; predicated++) {
        const stf_block_params params = {.kind = predicated ? STF_BLOCK_IF : STF_BLOCK_REPEAT,
                                         .predicate = predicated ? return_value : NULL};
        add(f->ctx, x, 1);
        assert_ok(f->ctx, stf_next_task_on_stream(f->ctx, stream));
        stf_block_begin(f->ctx, &params, args, predicated);
        stf_block_end(f->ctx);
        assert_epoch_fails(f->ctx, x, STF_ERROR_INVALID_ARGUMENT, "a region cannot be placed");
    }
}

static void a_label_names_a_refused_block(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_label_next_task(ctx, "solve"));
    stf_if(ctx, create_words(ctx, 1)) {}
    assert_epoch_fails(ctx, x, STF_ERROR_NEVER_WRITTEN, "task 1 'solve'");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(bad_params_are_refused),
        TEST(unusable_scalars_are_refused_by_their_role),
        TEST(bad_arguments_of_a_predicate_are_refused),
        TEST(an_else_or_an_end_needs_its_block),
        TEST(nothing_may_submit_in_a_body),
        TEST(a_recording_or_a_context_may_not_end_in_a_body),
        TEST(a_body_may_not_write_or_destroy_its_loops_scalars),
        TEST(blocks_do_not_nest_33_deep),
        TEST(a_block_cannot_be_placed),
        TEST(a_label_names_a_refused_block),
    };
    RUN_SUITE(argc, argv, tests);
}
