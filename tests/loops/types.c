/* Data that have an element type, and what is checked against it. */
#include "loops.h"

STF_DEFINITIONS(
    own_types, typedef float real; typedef struct { uint16_t low, high; } halves;);

STF_LOOP_USING(set_real, (own_types), (i), (STF_EACH_OUT(real, x)), { *x = 2; });
STF_LOOP_USING(set_halves, (own_types), (i), (STF_EACH_INOUT(halves, x)), { x->low = 0; });
STF_LOOP(count_up, (i), (STF_IN(int32_t, x), STF_SUM(int64_t, sum)), { *sum += x[i]; });

_Static_assert(STF_TYPE_OF(const real) == STF_TYPE_FLOAT &&
                   STF_TYPE_OF(size_t) == STF_TYPE_UINT64 &&
                   STF_TYPE_OF(stf_bfloat16) == STF_TYPE_BFLOAT16,
               "it sees through typedefs and qualifiers");
_Static_assert(STF_TYPE_OF(halves) == STF_UNTYPED, "a struct has no type");
_Static_assert(STF_TYPE_OF(float *) == STF_UNTYPED, "nor has a pointer");
_Static_assert(STF_TYPE_OF(char) == STF_UNTYPED, "nor has plain char");

static stf_type type_of(stf_context *ctx, stf_data data) {
    stf_type type = STF_TYPE_BOOL;
    assert_ok(ctx, stf_data_get_type(ctx, data, &type));
    return type;
}

static void a_loops_parameter_must_have_the_datums_type(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    float *memory = fixture_alloc(f, MEMORY_PAGEABLE, 4 * sizeof *memory);
    const stf_data x = stf_data_wrap_typed(ctx, memory, 4),
                   sum = stf_data_create_typed(ctx, 1, int64_t);
    const stf_data tile = stf_tile(ctx, stf_data_split(ctx, x, 2, 1, 1, 1), 1, 0, 0, 0);
    assert_int_equal(type_of(ctx, tile), STF_TYPE_FLOAT);
    RUN(ctx, set_real, stf_range(4), x);
    RUN(ctx, set_halves, stf_range(4), x);
    assert_ok(ctx, stf_submit(ctx));
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "argument 1 'x': data 'memory'", count_up,
                       stf_range(2), tile, sum);
    assert_message(ctx, "has elements of type float, but the parameter has the type int32_t");

    assert_ok(ctx, stf_data_set_type(ctx, x, STF_UNTYPED));
    RUN(ctx, count_up, stf_range(1), x, sum);
    assert_int_equal(read_int64(ctx, sum), 0x40000000);
}

static void text_is_checked_by_its_types_name(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_param param = {
        .kind = STF_PARAM_EACH_OUT, .type = "unsigned", .name = "x", .size = 4};
    const stf_loop_source source = {
        .indices = "i", .params = &param, .param_count = 1, .body = "*x = 1;"};
    stf_loop_params params = {.box = stf_range(1)};
    assert_ok(ctx, stf_loop_create(ctx, &source, &params.loop));
    const stf_arg arg = stf_out(stf_data_create_typed(ctx, 1, int));
    assert_status(ctx, stf_record_loop(ctx, &params, &arg, 1), STF_ERROR_SIGNATURE);
    assert_message(ctx, "of type int32_t, but the parameter has the type uint32_t");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_SIGNATURE);
}

static void so_must_a_fills_value_and_a_copys_source(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const stf_data x = stf_data_create_typed(ctx, 1, double),
                   n = stf_data_create_typed(ctx, 1, int64_t);
    const stf_data plain = stf_data_scalar(ctx, sizeof(double));
    const double half = 0.5;
    assert_int_equal(type_of(ctx, plain), STF_UNTYPED);
    assert_status(ctx, stf_fill(ctx, x, stf_value(int64_t, 1)), invalid);
    assert_message(ctx, "of type double, but the value has the type int64_t");
    assert_status(ctx, stf_submit(ctx), invalid);

    assert_ok(ctx, stf_fill(ctx, n, stf_value(long long, 1)));
    assert_ok(ctx, stf_fill(ctx, x, stf_value_bytes(&half, sizeof half)));
    assert_ok(ctx, stf_copy(ctx, plain, x));
    assert_ok(ctx, stf_copy(ctx, n, plain));
    assert_int_equal(read_int64(ctx, n), 0x3fe0000000000000);
    assert_status(ctx, stf_copy(ctx, x, n), invalid);
    assert_message(ctx, "but the source has the type int64_t");
    assert_status(ctx, stf_submit(ctx), invalid);
    assert_true(read_double(ctx, x) == half);
}

static void a_type_must_suit_its_datum(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const stf_data x = stf_data_create_typed(ctx, 4, stf_half);
    const stf_data tile = stf_tile(ctx, stf_data_split(ctx, x, 2, 1, 1, 1), 1, 0, 0, 0);
    assert_status(ctx, stf_data_set_type(ctx, x, STF_TYPE_FLOAT), invalid);
    assert_message(ctx, "has elements of 2 bytes, but float has 4");
    assert_status(ctx, stf_data_set_type(ctx, x, (stf_type)15), invalid);
    assert_status(ctx, stf_data_set_type(ctx, tile, STF_TYPE_INT16), invalid);
    assert_status(ctx, stf_data_set_type(ctx, stf_data_token(ctx), STF_TYPE_INT8), invalid);
    assert_status(ctx, stf_data_get_type(ctx, x, NULL), invalid);
    assert_int_equal(type_of(ctx, x), STF_TYPE_HALF);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_loops_parameter_must_have_the_datums_type),
        TEST(text_is_checked_by_its_types_name),
        TEST(so_must_a_fills_value_and_a_copys_source),
        TEST(a_type_must_suit_its_datum),
    };
    RUN_SUITE(argc, argv, tests);
}
