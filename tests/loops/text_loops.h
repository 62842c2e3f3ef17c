/* Short ways to make and record loops from text. */
#ifndef STF_TESTS_LOOPS_TEXT_LOOPS_H
#define STF_TESTS_LOOPS_TEXT_LOOPS_H

#include "support/fixture.h"

/* WORD(kind, name, fields...) is an stf_param of type int64_t. */
#define WORD(...) WORD_WITH(__VA_ARGS__, )
#define WORD_WITH(what, called, ...)                                                               \
    { .kind = STF_PARAM_##what, .type = "int64_t", .name = #called, .size = 8, __VA_ARGS__ }

static inline stf_loop_source text_source(const char *indices, const char *body,
                                          const stf_param *params, size_t param_count) {
    return (stf_loop_source){.site = STF_HERE("text"),
                             .indices = indices,
                             .params = params,
                             .param_count = param_count,
                             .body = body};
}

static inline const stf_loop *create_text(stf_context *ctx, stf_loop_source source) {
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    return loop;
}

static inline stf_status record_text(stf_context *ctx, const stf_loop *loop, stf_box box,
                                     const stf_arg *args) {
    const stf_loop_params params = {.loop = loop, .box = box};
    return stf_record_loop(ctx, &params, args, loop->source.param_count);
}

/* The arguments are in parentheses, and the parameters follow them. */
#define RUN_TEXT(ctx, indices, box, body, args, ...)                                               \
    do {                                                                                           \
        const stf_param own[] = {__VA_ARGS__};                                                     \
        const stf_loop *made = create_text(ctx, text_source(indices, body, own, COUNT_OF(own)));   \
        assert_ok(ctx, record_text(ctx, made, box, (stf_arg[]){STF_OPEN_ args}));                  \
    } while (0)

#endif
