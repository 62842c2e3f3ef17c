/* Loops and calls that are refused, and what the message says. */
#include "loops.h"

static double hidden(double x) {
    return x;
}

STF_LOOP(scale, (i), (STF_VALUE(double, a), STF_EACH_INOUT(double, x)), { *x *= a; });
STF_LOOP(total, (i, j), (STF_EACH_IN(double, x), STF_ACCUMULATE(STF_SUM(double, sum))),
         { *sum += x; });
STF_LOOP(uses_the_file, (i), (STF_EACH_OUT(double, x)), {
    *x = 1;
    *x += hidden(2);
});
STF_LAUNCH(idle, (STF_IN(double, x)), { (void)x; });

/* The call fails its epoch, and the message names the loop, this file and the rule. */
#define REFUSED(ctx, call, status, name, text)                                                     \
    do {                                                                                           \
        assert_status(ctx, call, status);                                                          \
        assert_message(ctx, name);                                                                 \
        assert_message(ctx, "bad_loops.c:");                                                       \
        assert_message(ctx, text);                                                                 \
        assert_status(ctx, stf_submit(ctx), status);                                               \
    } while (0)

static stf_data ones(stf_context *ctx, stf_shape shape) {
    const stf_data x = stf_data_create_shape(ctx, shape);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(double, 1)));
    assert_ok(ctx, stf_submit(ctx));
    return x;
}

static void data_must_fit_their_parameters(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data row = ones(ctx, stf_shape_1d(8, sizeof(double)));
    const stf_data gappy = ones(ctx, (stf_shape){sizeof(double), 2, {2, 2}, {1, 3}, {0}});
    const stf_data floats = stf_data_create(ctx, 8, sizeof(float));
    const stf_data unwritten = stf_data_scalar(ctx, sizeof(double));
    const stf_data constant =
        stf_data_wrap_const(ctx, fixture_alloc(*state, MEMORY_PAGEABLE, 8), 1, 8);
    const stf_status signature = STF_ERROR_SIGNATURE;
    REFUSED(ctx, stf_run(ctx, scale, stf_range(8), 2, floats), signature, "'scale'",
            "elements of 4 bytes, but double has 8");
    assert_message(ctx, "argument 2 'x'");
    REFUSED(ctx, stf_run(ctx, scale, stf_range(9), 2, row), signature, "'scale'",
            "smaller than the box");
    REFUSED(ctx, stf_run(ctx, scale, stf_box_1d(-1, 3), 2, row), signature, "'scale'",
            "the box 4 from -1");
    const stf_data half = stf_tile(ctx, stf_data_split(ctx, row, 4, 0, 0, 0), 1, 0, 0, 0);
    REFUSED(ctx, stf_run(ctx, scale, stf_box_1d(4, 8), 2, half), signature, "'scale'",
            "a tile's indices start at 0");
    REFUSED(ctx, stf_run(ctx, scale, stf_range(2), 2, gappy), signature, "'scale'", "has rank 2");
    REFUSED(ctx, stf_run(ctx, scale, stf_range(0), 2, stf_data_token(ctx)), signature, "'scale'",
            "has no elements");
    REFUSED(ctx, stf_run(ctx, total, stf_box_2d(0, 8, 0, 2), row, unwritten), signature, "'total'",
            "it has rank 1, and the loop has rank 2");
    REFUSED(ctx, stf_run(ctx, total, stf_box_2d(0, 2, 0, 2), gappy, row), signature, "'total'",
            "must have one");
    REFUSED(ctx, stf_run(ctx, total, stf_box_2d(0, 2, 0, 2), gappy, unwritten),
            STF_ERROR_NEVER_WRITTEN, "'total'", "argument 2");
    REFUSED(ctx, stf_run(ctx, scale, stf_range(1), 2, constant), STF_ERROR_READ_ONLY, "'scale'",
            "argument 2");
    REFUSED(ctx, stf_run(ctx, scale, stf_range(1), 2, (stf_data){0}), STF_ERROR_INVALID_HANDLE,
            "'scale'", "is null");
    RUN(ctx, scale, stf_range(8), 2, row);
    assert_ok(ctx, stf_wait(ctx));
}

static void misaligned_data_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const enum memory_kind kinds = world_has_cuda() ? MEMORY_KINDS : MEMORY_PINNED;
    for (enum memory_kind kind = 0; kind < kinds; kind++) {
        char *memory = fixture_alloc(*state, kind, 80);
        const stf_data odd = stf_data_wrap(ctx, memory + 4, 4, sizeof(double));
        const stf_data tile = stf_tile(ctx, stf_data_split(ctx, odd, 2, 0, 0, 0), 1, 0, 0, 0);
        REFUSED(ctx, stf_run(ctx, scale, stf_range(4), 2, odd), STF_ERROR_SIGNATURE, "'scale'",
                "not aligned to the 8 bytes of double");
        REFUSED(ctx, stf_run(ctx, scale, stf_range(2), 2, tile), STF_ERROR_SIGNATURE, "'scale'",
                "not aligned");
        RUN(ctx, scale, stf_range(4), 2, stf_data_wrap(ctx, memory + 40, 4, sizeof(double)));
        assert_ok(ctx, stf_wait(ctx));
    }
}

static void boxes_and_widths_are_checked(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = ones(ctx, stf_shape_1d(1, sizeof(double)));
    const int64_t big = INT64_C(1) << 40;
    REFUSED(ctx, stf_run(ctx, total, stf_range(1), x, x), STF_ERROR_INVALID_ARGUMENT, "'total'",
            "the box has rank 1");
    REFUSED(ctx, stf_run(ctx, scale, stf_box_of(ctx, (stf_data){0}), 1, x),
            STF_ERROR_INVALID_ARGUMENT, "'scale'", "rank 0");
    REFUSED(ctx, stf_run(ctx, scale, stf_box_1d(INT64_MIN, INT64_MAX), 1, x), STF_ERROR_TOO_LARGE,
            "'scale'", "bounds");
    REFUSED(ctx, stf_run(ctx, total, stf_box_2d(0, big, 0, big), x, x), STF_ERROR_TOO_LARGE,
            "'total'", "points");
    static const stf_widths widths[] = {
        {.blocks = SIZE_MAX}, {.threads = 1025}, {.shared_bytes = 1 << 30}};
    for (int w = 0; w < 3; w++)
        REFUSED(ctx, stf_run(ctx, idle, widths[w], x), STF_ERROR_LAUNCH_SHAPE, "'idle'", "limits");
    assert_status(ctx, stf_data_set_origin(ctx, x, 0, 1, 0, 0), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_data_set_origin(ctx, x, INT64_MIN, 0, 0, 0), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_data_set_origin(ctx, stf_data_token(ctx), 0, 0, 0, 0),
                  STF_ERROR_INVALID_ARGUMENT);
    RUN(ctx, idle, stf_widths_of(0, 0, 0), x);
}

static void argument_arrays_are_checked(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = ones(ctx, stf_shape_1d(1, sizeof(double)));
    stf_loop_params params = {.loop = &scale, .box = stf_range(1)};
#define RECORD(...) stf_record_loop(ctx, &params, (stf_arg[]){__VA_ARGS__}, 2)
    REFUSED(ctx, stf_record_loop(ctx, &params, NULL, 2), STF_ERROR_SIGNATURE, "'scale'",
            "has 2 parameters");
    REFUSED(ctx, RECORD(stf_in(x), stf_in(x)), STF_ERROR_SIGNATURE, "'scale'", "must be a value");
    REFUSED(ctx, RECORD(stf_value(float, 1), stf_in(x)), STF_ERROR_SIGNATURE, "'scale'",
            "has 4 bytes");
    REFUSED(ctx, RECORD(stf_value(double, 1), stf_scratch(8)), STF_ERROR_SIGNATURE, "'scale'",
            "must be data");
    params.reserved[3] = 1;
    params.site = STF_HERE("call");
    REFUSED(ctx, RECORD(stf_value(double, 1), stf_in(x)), STF_ERROR_INVALID_ARGUMENT, "'call'",
            "reserved");
    stf_loop spoilt = scale;
    spoilt.reserved[0] = 1;
    params = (stf_loop_params){.loop = &spoilt, .box = stf_range(1), .site = STF_HERE("call")};
    REFUSED(ctx, RECORD(stf_value(double, 1), stf_in(x)), STF_ERROR_INVALID_ARGUMENT, "'call'",
            "reserved");
    params = (stf_loop_params){.site = STF_HERE("call")};
    REFUSED(ctx, RECORD(stf_value(double, 1), stf_in(x)), STF_ERROR_INVALID_ARGUMENT, "'call'",
            "is NULL");
    assert_status(ctx, stf_loop_check(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(NULL, stf_loop_check(NULL, &scale), STF_ERROR_INVALID_ARGUMENT);
}

static void a_compile_error_quotes_the_statement(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_status(ctx, stf_loop_check(ctx, &uses_the_file), STF_ERROR_COMPILE);
    assert_message(ctx, "loop 'uses_the_file' (");
    assert_message(ctx, "\"hidden\" is undefined");
    assert_message(ctx, "*x += hidden(2);");
    assert_message(ctx, "must be in an STF_DEFINITIONS that the loop lists");
    assert_ok(ctx, stf_submit(ctx));

    const stf_data x = stf_data_scalar(ctx, sizeof(double));
    if (world_has_cuda())
        REFUSED(ctx, stf_run(ctx, uses_the_file, stf_range(1), x), STF_ERROR_COMPILE, "task 1",
                "hidden");
    assert_ok(ctx, run_on_host(ctx, uses_the_file, stf_range(1), x));
    assert_true(read_double(ctx, x) == 3);
}

static stf_loop_source source_of(const char *indices, const stf_param *param) {
    return (stf_loop_source){.site = STF_HERE("text"),
                             .indices = indices,
                             .params = param,
                             .param_count = 1,
                             .body = ""};
}

static void refuse_source(stf_context *ctx, stf_loop_source source, const char *text) {
    const stf_loop *loop = &scale;
    assert_int_not_equal(stf_loop_create(ctx, &source, &loop), STF_OK);
    assert_null(loop);
    assert_message(ctx, "'text' (");
    assert_message(ctx, text);
}

static void sources_are_checked(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    static const struct {
        stf_param param;
        const char *text;
    } bad[] = {
        {{.type = "int", .name = "x", .size = 4}, "no kind"},
        {{.kind = STF_PARAM_IN, .type = "int", .name = "x y", .size = 4}, "identifier"},
        {{.kind = STF_PARAM_IN, .type = "int", .name = "x"}, "a size"},
        {{.kind = STF_PARAM_IN, .type = "int", .name = "x", .size = 4, .alignment = 3},
         "alignment"},
        {{.kind = STF_PARAM_IN, .type = "int", .name = "x", .size = 4, .accumulate = true},
         "accumulate"},
        {{.kind = STF_PARAM_REDUCE, .type = "int", .name = "x", .size = 4}, "identity"},
        {{.kind = STF_PARAM_SUM, .type = "big", .name = "x", .size = 1025}, "1024 bytes"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        refuse_source(ctx, source_of("i", &bad[i].param), bad[i].text);

    const stf_param each = {.kind = STF_PARAM_EACH_IN, .type = "int", .name = "x", .size = 4};
    static const char *const indices[] = {"", "i,", "i j", "1", "a, b, c, d, e"};
    for (size_t i = 0; i < sizeof indices / sizeof *indices; i++)
        refuse_source(ctx, source_of(indices[i], &each), "1 to 4 names");
    refuse_source(ctx, source_of(NULL, &each), "per-element");
    refuse_source(ctx, source_of("i", NULL), "1 to 32");
    stf_loop_source source = source_of("i", &each);
    source.definition_count = 1;
    refuse_source(ctx, source, "group 1 of its definitions");
    source.body = NULL;
    refuse_source(ctx, source, "body is NULL");
}

static void text_is_held_to_its_sizes_and_its_context(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_param wrong = {.kind = STF_PARAM_IN, .type = "float", .name = "x", .size = 8};
    const stf_loop_source source = source_of("i", &wrong);
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    assert_status(ctx, stf_loop_check(ctx, loop), STF_ERROR_COMPILE);
    assert_message(ctx, "'x' has another size");

    stf_context *other = NULL;
    assert_ok(NULL, stf_context_create(&other, NULL));
    assert_status(other, stf_loop_check(other, loop), STF_ERROR_INVALID_HANDLE);
    assert_ok(NULL, stf_context_destroy(other));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(data_must_fit_their_parameters),
        TEST(misaligned_data_are_refused),
        TEST(boxes_and_widths_are_checked),
        TEST(argument_arrays_are_checked),
        TEST(a_compile_error_quotes_the_statement),
        TEST(sources_are_checked),
        TEST(text_is_held_to_its_sizes_and_its_context),
    };
    RUN_SUITE(argc, argv, tests);
}
