/* Fusing loops whose texts clash, and very many or very large ones. */
#include "lines.h"
#include "support/folder.h"

#include <stdio.h>

enum { INPUTS = STF_MAX_LOOP_PARAMS - 1 };

static const stf_param one_element = {
    .kind = STF_PARAM_EACH_INOUT, .type = "int64_t", .name = "x", .size = sizeof(int64_t)};

static const stf_loop *make_loop(stf_context *ctx, const stf_param *params, size_t param_count,
                                 const char *shared, const char *body) {
    const stf_definitions block = {"helpers", shared, false, {0}};
    const stf_loop_source source = {.site = STF_HERE("from text"),
                                    .indices = "i",
                                    .params = params,
                                    .param_count = param_count,
                                    .body = body,
                                    .definitions = (const stf_definitions *[]){&block},
                                    .definition_count = 1};
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    return loop;
}

static void record(stf_context *ctx, const stf_loop *loop, const stf_arg *args) {
    const stf_loop_params params = {.loop = loop, .box = stf_range(N)};
    assert_ok(ctx, stf_record_loop(ctx, &params, args, loop->source.param_count));
}

static void run_text(stf_context *ctx, stf_data x, const char *shared, const char *body) {
    const stf_arg arg = stf_inout(x);
    record(ctx, make_loop(ctx, &one_element, 1, shared, body), &arg);
}

/* Only a device fuses loops. */
static stf_context *create_device_context(struct fixture *f) {
    require_cuda();
    return fixture_create_context(f, NULL);
}

static void definitions_may_clash(void **state) {
    stf_context *ctx = create_device_context(*state);
    const stf_data x = make_line(ctx, 1, 0);
    run_text(ctx, x,
             "enum { amount = 5 }; typedef struct { int64_t a; } box;"
             "static inline int64_t apply(box b) { return b.a + amount; }",
             "{ box b = {*x}; *x = apply(b); }");
    run_text(ctx, x,
             "enum { amount = 3 }; typedef struct { int64_t a, b; } box;"
             "static inline int64_t apply(box b) { return b.b * amount; }",
             "{ box b = {0, *x}; *x = apply(b); }");
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 3, 15);
}

static void macros_may_clash(void **state) {
    stf_context *ctx = create_device_context(*state);
    const stf_data x = make_line(ctx, 1, 0);
    run_text(ctx, x, "#define AMOUNT 5\n", "{\n#define APPLY(v) v + AMOUNT\n*x = APPLY(*x); }");
    run_text(ctx, x, "#define AMOUNT 3\n", "{\n#define APPLY(v) v * AMOUNT\n*x = APPLY(*x); }");
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 3, 15);
}

static void macros_do_not_reach_later_loops(void **state) {
    stf_context *ctx = create_device_context(*state);
    const stf_data x = make_line(ctx, 1, 0);
    run_text(ctx, x, "#define term 5\n", "{\n  #  define FAST\n*x += term; }");
    run_text(ctx, x, "", "{\n#ifndef FAST\n*x *= 3;\n#endif\n}");
    RUN(ctx, add, stf_range(N), 1, x, x);
    assert_effects(ctx, .fused = 2);
    assert_line(ctx, x, 3, 16);
}

static void loops_that_cannot_share_a_program_run_as_recorded(void **state) {
    stf_context *ctx = create_device_context(*state);
    const stf_data x = make_line(ctx, 1, 0);
    run_text(ctx, x, "extern \"C\" int amount() { return 5; }", "{ *x += amount(); }");
    run_text(ctx, x, "extern \"C\" int amount() { return 3; }", "{ *x *= amount(); }");
    assert_line(ctx, x, 3, 15);
    assert_int_equal(counters_of(ctx).unfusable_epochs, 1);
    assert_int_equal(counters_of(ctx).fused_loops, 0);
}

static void labels_and_comments_may_clash(void **state) {
    stf_context *ctx = create_device_context(*state);
    const stf_data x = make_line(ctx, 1, 0);
    run_text(ctx, x, "// no newline", "{ goto last; last: *x += 5; } // nor here");
    run_text(ctx, x, "// no newline", "{ goto last; last: *x *= 3; } // nor here");
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 3, 15);
}

static void a_chain_may_have_200_loops(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    record_chain(ctx, stf_range(N), 200, 3, x, y);
    assert_line(ctx, y, 1, 600);
    /* The size of a kernel is bounded, so the chain may become several. */
    if (world_has_cuda())
        assert_in_range(effects_of(ctx).fused, 150, 199);
}

/* x += y0 + y1 + ..., with as many parameters as a loop can have. */
static const stf_loop *make_widest_loop(stf_context *ctx) {
    stf_param params[INPUTS + 1] = {one_element};
    char names[INPUTS][8], body[16 * INPUTS] = "{";
    size_t length = 1;
    for (int n = 0; n < INPUTS; n++) {
        snprintf(names[n], sizeof names[n], "y%d", n);
        length += (size_t)snprintf(body + length, sizeof body - length, "*x += y%d;", n);
        params[n + 1] = one_element;
        params[n + 1].kind = STF_PARAM_EACH_IN;
        params[n + 1].name = names[n];
    }
    body[length] = '}';
    return make_loop(ctx, params, INPUTS + 1, "", body);
}

/* No two of the loops share an input, so together they have more data than one loop may. */
static void run_widest_loops(stf_context *ctx, int count) {
    const stf_loop *loop = make_widest_loop(ctx);
    const stf_data x = make_line(ctx, 0, 0);
    for (int run = 0; run < count; run++) {
        stf_arg args[INPUTS + 1] = {stf_inout(x)};
        for (int n = 1; n <= INPUTS; n++)
            args[n] = stf_in(make_line(ctx, 1, run * INPUTS + n));
        record(ctx, loop, args);
    }
    const int64_t inputs = count * INPUTS;
    assert_line(ctx, x, inputs, inputs * (inputs + 1) / 2);
}

static void loops_of_32_parameters_fuse(void **state) {
    stf_context *ctx = create_device_context(*state);
    run_widest_loops(ctx, 2);
    assert_effects(ctx, .fused = 1);
}

static void more_parameters_than_a_kernel_takes_still_run(void **state) {
    stf_context *ctx = create_device_context(*state);
    run_widest_loops(ctx, 20);
    assert_in_range(effects_of(ctx).fused, 10, 19);
}

/* Records `length` loops on a new line: an addition, and then what the number's bits pick. */
static stf_data record_combination(stf_context *ctx, int length, unsigned number, int64_t *slope,
                                   int64_t *offset) {
    const stf_data x = make_line(ctx, 1, 0);
    const stf_box box = stf_range(N - number); /* which keeps it apart from the others */
    *slope = 1;
    *offset = 0;
    for (int n = 0; n < length; n++) {
        const bool doubles = 2 * number >> n & 1;
        if (doubles)
            RUN(ctx, twice, box, x, x);
        else
            RUN(ctx, add, box, 1, x, x);
        *slope *= 1 + doubles;
        *offset = doubles ? 2 * *offset : *offset + 1;
    }
    return x;
}

static void a_loop_leads_at_most_32_fused_kernels(void **state) {
    enum { MOST = 32, LENGTH = 7 };
    require_cuda();
    stf_context *ctx = create_explained_context(*state, STF_PASS_PHASES);
    stf_data lines[MOST + 2];
    int64_t slopes[MOST + 2], offsets[MOST + 2];
    for (unsigned n = 0; n < MOST + 2; n++)
        lines[n] = record_combination(ctx, LENGTH, n, &slopes[n], &offsets[n]);
    assert_contains(explanation_of(*state), "the first loop already leads 32 different kernels");
    assert_effects(ctx, .fused = MOST * (LENGTH - 1));
    for (unsigned n = 0; n < MOST + 2; n++)
        assert_part(ctx, lines[n], 0, N - n, slopes[n], offsets[n]);

    /* Those that it has still serve, and another loop may lead. */
    const stf_data x = record_combination(ctx, LENGTH, 5, slopes, offsets);
    assert_effects(ctx, .fused = (MOST + 1) * (LENGTH - 1));
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, add, stf_range(N), 1, x, x);
    assert_effects(ctx, .fused = (MOST + 1) * (LENGTH - 1) + 1);
    assert_part(ctx, x, 0, N - 5, 2 * slopes[0], 2 * offsets[0] + 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(definitions_may_clash),
        BARE_TEST(macros_may_clash),
        BARE_TEST(macros_do_not_reach_later_loops),
        BARE_TEST(loops_that_cannot_share_a_program_run_as_recorded),
        BARE_TEST(labels_and_comments_may_clash),
        BARE_TEST(a_chain_may_have_200_loops),
        BARE_TEST(loops_of_32_parameters_fuse),
        BARE_TEST(more_parameters_than_a_kernel_takes_still_run),
        FOLDER_TEST(a_loop_leads_at_most_32_fused_kernels),
    };
    RUN_SUITE(argc, argv, tests);
}
