/* Bodies and calls that are legal or nearly so, where the device's shortcuts must not show. The
 * boxes are large enough for it to take points in batches. */
#include "loops.h"

enum { POINTS = 1 << 20 };

STF_LOOP(set_even, (i), (STF_EACH_OUT(int32_t, y)), {
    if (i % 2 != 0)
        return;
    *y = 1;
});

STF_LOOP(add_twice, (i), (STF_EACH_INOUT(int32_t, a), STF_EACH_INOUT(int32_t, b)), {
    *a += 1;
    *b += 10;
});

STF_LOOP(two_sums, (i), (STF_SUM(int64_t, a), STF_SUM(int64_t, b)), {
    *a += 1;
    *b += 10;
});

STF_LOOP(extremes, (i), (STF_EACH_IN(double, x), STF_MIN(double, low), STF_MAX(double, high)), {
    *low = x < *low || x != x ? x : *low;    // NOLINT(misc-redundant-expression)
    *high = x > *high || x != x ? x : *high; // NOLINT(misc-redundant-expression)
});

/* Names that a program may well have given to macros of its own. */
#define VALUE 1
#define SCALAR int32_t
#define LOADED 1
#define WHOLE 1
#define ELEMENT 1
#define FOLDED 1
#define IN 1
#define SUM 1

STF_LOOP(every_form, (i),
         (STF_VALUE(SCALAR, a), STF_SCALAR(SCALAR, b), STF_IN(SCALAR, all), STF_EACH_IN(SCALAR, x),
          STF_EACH_OUT(SCALAR, y), STF_SUM(SCALAR, sum)),
         { *sum += *y = a + b + all[0] + x + VALUE; });

static stf_data wrap_sevens(struct fixture *f, int32_t **memory) {
    *memory = fixture_alloc(f, MEMORY_PAGEABLE, POINTS * sizeof **memory);
    for (size_t i = 0; i < POINTS; i++)
        (*memory)[i] = 7;
    return stf_data_wrap(f->ctx, *memory, POINTS, sizeof **memory);
}

static void a_point_that_returns_keeps_its_element(void **state) {
    struct fixture *f = *state;
    int32_t *memory = NULL;
    const stf_data y = wrap_sevens(f, &memory);
    RUN(f->ctx, set_even, stf_range(POINTS), y);
    assert_ok(f->ctx, stf_data_destroy(f->ctx, y));
    for (size_t i = 0; i < POINTS; i++)
        assert_int_equal(memory[i], i % 2 ? 7 : 1);
}

static void a_macro_in_a_loops_text_may_return(void **state) {
    struct fixture *f = *state;
    require_cuda();
    static const struct {
        const char *definitions, *body;
    } texts[] = {
        {"#define SKIP_IF(c) if (c) return\n", "SKIP_IF(i % 2); *y = 1;"},
        {"#define SKIP_IF(c) if (c) re##turn\n", "SKIP_IF(i % 2); *y = 1;"},
        {"", "if (i % 2) re\\\nturn; *y = 1;"},
    };
    const stf_param param = {
        .kind = STF_PARAM_EACH_OUT, .type = "int32_t", .name = "y", .size = sizeof(int32_t)};
    for (size_t t = 0; t < sizeof texts / sizeof *texts; t++) {
        const stf_definitions macros = {.name = "macros", .text = texts[t].definitions};
        const stf_loop_source source = {.indices = "i",
                                        .params = &param,
                                        .param_count = 1,
                                        .body = texts[t].body,
                                        .definitions = (const stf_definitions *[]){&macros},
                                        .definition_count = 1};
        stf_loop_params params = {.box = stf_range(POINTS)};
        assert_ok(f->ctx, stf_loop_create(f->ctx, &source, &params.loop));
        int32_t *memory = NULL;
        const stf_data y = wrap_sevens(f, &memory);
        assert_ok(f->ctx, stf_record_loop(f->ctx, &params, (stf_arg[]){stf_out(y)}, 1));
        assert_ok(f->ctx, stf_data_destroy(f->ctx, y));
        for (size_t i = 0; i < POINTS; i++)
            assert_int_equal(memory[i], i % 2 ? 7 : 1);
    }
}

static void a_programs_own_macros_leave_the_parameters_alone(void **state) {
    struct fixture *f = *state;
    int32_t *memory = NULL;
    const stf_data x = wrap_sevens(f, &memory);
    const stf_data b = stf_data_scalar(f->ctx, sizeof(int32_t));
    const stf_data sum = stf_data_scalar(f->ctx, sizeof(int32_t));
    assert_ok(f->ctx, stf_fill(f->ctx, b, stf_value(int32_t, 3)));
    RUN(f->ctx, every_form, stf_range(POINTS), 2, b, x, x, wrap_sevens(f, &memory), sum);
    int32_t found = 0;
    assert_ok(f->ctx, stf_data_read(f->ctx, sum, &found, sizeof found));
    assert_int_equal(found, POINTS * (2 + 3 + 7 + 7 + 1));
}

static void one_datum_may_be_two_written_parameters(void **state) {
    struct fixture *f = *state;
    int32_t *memory = NULL;
    const stf_data x = wrap_sevens(f, &memory);
    RUN(f->ctx, add_twice, stf_range(POINTS), x, x);
    assert_ok(f->ctx, stf_data_destroy(f->ctx, x));
    for (size_t i = 0; i < POINTS; i++)
        assert_int_equal(memory[i], 18);
}

static void two_reductions_may_not_share_a_result(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data total = stf_data_scalar(ctx, sizeof(int64_t));
    assert_status(ctx, stf_run(ctx, two_sums, stf_range(3), total, total), STF_ERROR_OVERLAP);
    assert_message(ctx, "is already the result of argument 1");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OVERLAP);
}

static void a_nan_anywhere_reaches_a_minimum_and_a_maximum(void **state) {
    struct fixture *f = *state;
    static const size_t places[] = {0, 5000, POINTS - 1};
    double *memory = fixture_alloc(f, MEMORY_PAGEABLE, POINTS * sizeof *memory);
    const stf_data low = stf_data_scalar(f->ctx, sizeof(double));
    const stf_data high = stf_data_scalar(f->ctx, sizeof(double));
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        memory[places[i]] = NAN;
        const stf_data x = stf_data_wrap(f->ctx, memory, POINTS, sizeof *memory);
        RUN(f->ctx, extremes, stf_range(POINTS), x, low, high);
        assert_true(isnan(read_double(f->ctx, low)) && isnan(read_double(f->ctx, high)));
        assert_ok(f->ctx, stf_data_destroy(f->ctx, x));
        memory[places[i]] = 0;
    }
}

/* A loop from text that reads x, of a type of 8 bytes, and writes y. */
static const stf_loop *create_reader(stf_context *ctx, const char *definition, const char *type,
                                     const char *body) {
    const stf_param params[] = {
        {.kind = STF_PARAM_EACH_IN, .type = type, .name = "x", .size = 8},
        {.kind = STF_PARAM_EACH_OUT, .type = "int", .name = "y", .size = 4}};
    const stf_definitions *group = &(stf_definitions){.name = "pair", .text = definition};
    const stf_loop_source source = {.indices = "i",
                                    .params = params,
                                    .param_count = 2,
                                    .body = body,
                                    .definitions = &group,
                                    .definition_count = 1};
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    return loop;
}

static void an_element_that_is_more_than_its_bytes_is_read_as_its_type(void **state) {
    static const char *const cases[][3] = {
        {"typedef int pair[2];", "const pair", "*y = x[0] + x[1];"},
        {"struct pair { int a, b; int *operator&() { return &b; } };", "pair", "*y = x.a + x.b;"},
        {"struct pair { int a, b; void operator&() const = delete; };", "pair", "*y = x.a + x.b;"},
    };
    struct fixture *f = *state;
    if (stf_context_backend(f->ctx) == STF_HOST_BACKEND)
        skip();
    int32_t *memory = NULL;
    assert_ok(f->ctx, stf_data_destroy(f->ctx, wrap_sevens(f, &memory)));
    const stf_data x = stf_data_wrap(f->ctx, memory, POINTS / 2, 8);
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        const char *const *text = cases[i / 2];
        const stf_loop_params params = {.loop = create_reader(f->ctx, text[0], text[1], text[2]),
                                        .box = stf_range(POINTS / 2)};
        assert_ok(f->ctx,
                  stf_optimiser_configure(
                      f->ctx, &(stf_optimiser_params){.passes_off = i % 2 ? 0 : STF_PASS_FUSE}));
        int32_t *sums = fixture_alloc(f, MEMORY_PAGEABLE, POINTS / 2 * sizeof *sums);
        const stf_data y = stf_data_wrap(f->ctx, sums, POINTS / 2, sizeof *sums);
        for (int twice = 0; twice < 2; twice++)
            assert_ok(f->ctx,
                      stf_record_loop(f->ctx, &params, (stf_arg[]){stf_in(x), stf_out(y)}, 2));
        assert_ok(f->ctx, stf_data_destroy(f->ctx, y));
        for (size_t n = 0; n < POINTS / 2; n++)
            assert_int_equal(sums[n], 14);
    }
}

/* A parameter's subscripts are cut to 32 bits on the device. Those of a local pointer with its
 * name, which here starts 2^32 bytes too early, must not be. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
STF_LOOP(read_far, (i),
         (STF_VALUE(int64_t, far), STF_IN(uint8_t, x), STF_IN(uint8_t, z),
          STF_EACH_OUT(int32_t, y)),
         {
             const uint8_t *first = x;
             *y = z[(void)0, i + far - far] + z[(size_t)i + 1];
             {
                 // NOLINTNEXTLINE(performance-no-int-to-ptr): it is outside the datum
                 const uint8_t *x = (const uint8_t *)((uintptr_t)first - (uintptr_t)far);
                 *y += x[far + i];
             }
         });
#pragma GCC diagnostic pop

static void a_pointer_that_hides_a_parameter_keeps_wide_subscripts(void **state) {
    struct fixture *f = *state;
    const stf_data x = stf_data_create(f->ctx, POINTS + 1, 1);
    const stf_data y = stf_data_create(f->ctx, POINTS, sizeof(int32_t));
    assert_ok(f->ctx, stf_fill(f->ctx, x, stf_value(uint8_t, 7)));
    RUN(f->ctx, read_far, stf_range(POINTS), INT64_C(1) << 32, x, x, y);
    int32_t found[POINTS];
    READ(f->ctx, y, found);
    for (size_t n = 0; n < POINTS; n++)
        assert_int_equal(found[n], 21);
}

STF_DEFINITIONS(cells, typedef int32_t *cell;);
// NOLINTNEXTLINE(misc-misplaced-const): the hidden pointer is the point
STF_LOOP_USING(count_call, (cells), (i), (STF_VALUE(cell, calls), STF_EACH_INOUT(int32_t, x)),
               { *x = ++*calls; });

/* Every block of a resident kernel would run a loop of scalars that seemed to have no effect. */
static void a_write_through_a_hidden_pointer_happens_once(void **state) {
    struct fixture *f = *state;
    int32_t *memory = NULL;
    const stf_data many = wrap_sevens(f, &memory);
    const stf_data latest = stf_data_scalar(f->ctx, sizeof(int32_t));
    cell calls = fixture_alloc(f, MEMORY_PINNED, sizeof *calls);
    *calls = 0;
    assert_ok(f->ctx, stf_fill(f->ctx, latest, stf_value(int32_t, 0)));
    stf_repeat(f->ctx, 3) {
        RUN(f->ctx, set_even, stf_range(POINTS), many);
        RUN(f->ctx, count_call, stf_range(1), calls, latest);
    }
    assert_ok(f->ctx, stf_wait(f->ctx));
    assert_int_equal(*calls, 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_point_that_returns_keeps_its_element),
        TEST(a_macro_in_a_loops_text_may_return),
        TEST(a_programs_own_macros_leave_the_parameters_alone),
        TEST(one_datum_may_be_two_written_parameters),
        TEST(two_reductions_may_not_share_a_result),
        TEST(an_element_that_is_more_than_its_bytes_is_read_as_its_type),
        TEST(a_write_through_a_hidden_pointer_happens_once),
        TEST(a_pointer_that_hides_a_parameter_keeps_wide_subscripts),
        TEST(a_nan_anywhere_reaches_a_minimum_and_a_maximum),
    };
    RUN_SUITE(argc, argv, tests);
}
