/* What a body has beyond C's arithmetic: small floats, reciprocal roots, fast math, and a launch's
 * reductions over a warp or a block. */
#include "loops.h"

enum { SMALLS = 1 << 16 };

/* For each small float: its value, and what the floats around the midpoint above it round to. */
#define ROUNDING(name, type)                                                                       \
    STF_LOOP(name, (i), (STF_EACH_OUT(float, value), STF_POINT_OUT(type, rounded)), {              \
        type own, next;                                                                            \
        own.bits = (uint16_t)i;                                                                    \
        next.bits = (uint16_t)(i + 1);                                                             \
        *value = type##_to_float(own);                                                             \
        const float middle = *value + (type##_to_float(next) - *value) / 2;                        \
        STF_AT(rounded, i, 0) = type##_of(*value);                                                 \
        STF_AT(rounded, i, 1) = type##_of(nextafterf(middle, 0));                                  \
        STF_AT(rounded, i, 2) = type##_of(middle);                                                 \
        STF_AT(rounded, i, 3) = type##_of(nextafterf(middle, 4 * middle));                         \
    })
ROUNDING(round_halves, stf_half);
ROUNDING(round_bfloats, stf_bfloat16);

static float values[SMALLS];
static uint16_t rounded[4][SMALLS];

static void check_format(stf_context *ctx, const stf_loop *loop, int fraction_bits, int bias) {
    const stf_arg args[] = {
        stf_out(stf_data_wrap(ctx, values, SMALLS, sizeof *values)),
        stf_out(stf_data_wrap_shape(ctx, rounded, stf_shape_2d(SMALLS, 4, sizeof **rounded)))};
    assert_ok(ctx, stf_record_loop(ctx, &(stf_loop_params){.loop = loop, .box = stf_range(SMALLS)},
                                   args, 2));
    assert_ok(ctx, stf_data_destroy(ctx, args[0].as.data));
    assert_ok(ctx, stf_data_destroy(ctx, args[1].as.data));
    const int infinite = (2 * bias + 1) << fraction_bits;
    for (int bits = 0; bits < SMALLS; bits++) {
        const int size = bits & 0x7fff;
        const int exponent = size >> fraction_bits;
        const int significand = size - ((exponent != 0 ? exponent - 1 : 0) << fraction_bits);
        const double exact =
            ldexp(significand, (exponent != 0 ? exponent : 1) - bias - fraction_bits);
        if (size > infinite) {
            assert_true(isnan(values[bits]) && (rounded[0][bits] & 0x7fff) > infinite);
            continue;
        }
        assert_true(fabsf(values[bits]) == (size == infinite ? HUGE_VAL : exact));
        assert_int_equal(signbit(values[bits]) != 0, bits >> 15);
        assert_int_equal(rounded[0][bits], bits);
        if (size + 1 >= infinite)
            continue;
        assert_int_equal(rounded[1][bits], bits);
        assert_int_equal(rounded[2][bits], bits + bits % 2);
        assert_int_equal(rounded[3][bits], bits + 1);
    }
}

static void every_half_converts_exactly_and_ties_go_to_even(void **state) {
    check_format(((struct fixture *)*state)->ctx, &round_halves, 10, 15);
}

static void every_bfloat16_converts_exactly_and_ties_go_to_even(void **state) {
    check_format(((struct fixture *)*state)->ctx, &round_bfloats, 7, 127);
}

STF_LOOP(to_half, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(stf_half, y)),
         { *y = stf_half_of(x); });

static void floats_beyond_a_half_become_infinite_or_zero(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    float x[] = {65519.99F, 65520, 65535, -65536, 1e30F, -1e-30F, 0x1p-25F, 0x1p-149F};
    const uint16_t expected[] = {0x7bff, 0x7c00, 0x7c00, 0xfc00, 0x7c00, 0x8000, 0, 0};
    uint16_t found[COUNT_OF(x)];
    const stf_data in = stf_data_wrap(ctx, x, COUNT_OF(x), sizeof *x);
    const stf_data out = stf_data_create(ctx, COUNT_OF(x), sizeof *found);
    RUN(ctx, to_half, stf_range(COUNT_OF(x)), in, out);
    READ(ctx, out, found);
    assert_ok(ctx, stf_data_destroy(ctx, in));
    assert_memory_equal(found, expected, sizeof found);
}

STF_LOOP(roots, (i), (STF_MAX(double, single), STF_MAX(double, twice)), {
    *single = fmax(*single, fabs(stf_rsqrtf((float)i) * sqrt((double)i) - 1));
    *twice = fmax(*twice, fabs(stf_rsqrt((double)i) * sqrt((double)i) - 1));
});

static void reciprocal_roots_are_within_two_units(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data single = stf_data_scalar(ctx, sizeof(double));
    const stf_data twice = stf_data_scalar(ctx, sizeof(double));
    RUN(ctx, roots, stf_box_1d(1, 5000), single, twice);
    assert_true(read_double(ctx, single) <= 0x1p-22 && read_double(ctx, twice) <= 0x1p-50);
}

STF_LOOP(halve, (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)), { *y = x * 0.5F; });
STF_LOOP_USING(halve_fast, (stf_fast), (i), (STF_EACH_IN(float, x), STF_EACH_OUT(float, y)),
               { *y = x * 0.5F; });
STF_LOOP_USING(undecided, (stf_fast, stf_strict), (i), (STF_EACH_OUT(float, y)), { *y = 0; });

/* Fast math flushes subnormal numbers to zero, which only a real GPU shows. */
static void fast_math_reaches_only_the_loops_that_list_it(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = stf_data_create(ctx, 2, sizeof(float));
    const stf_data usual = stf_data_create(ctx, 2, sizeof(float));
    const stf_data fast = stf_data_create(ctx, 2, sizeof(float));
    float found[2];
    assert_ok(ctx, stf_fill(ctx, x, stf_value(float, 0x1p-126F)));
    RUN(ctx, halve_fast, stf_range(2), x, fast);
    RUN(ctx, halve, stf_range(2), x, usual);
    READ(ctx, usual, found);
    assert_true(found[1] == 0x1p-127F);
    READ(ctx, fast, found);
    assert_true(found[1] == (world() == WORLD_GPU ? 0 : 0x1p-127F));
    assert_int_equal(counters_of(ctx).fused_loops, 0);
    assert_int_equal(stf_loop_check(ctx, &undecided), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "both stf_strict and stf_fast");
}

STF_LAUNCH(teams, (STF_SUM(int64_t, wrong), STF_SUM(int64_t, threads)), {
    const int64_t own = STF_RANK(STF_THREAD), all = STF_SIZE(STF_THREAD);
    const int64_t first = own - own % STF_WARP_SIZE;
    const int64_t end = first + STF_WARP_SIZE < all ? first + STF_WARP_SIZE : all;
    for (int turn = 0; turn < 2; turn++) {
        *wrong += 2 * STF_WARP_SUM(own + turn) != (first + end - 1 + 2 * turn) * (end - first);
        *wrong += STF_WARP_MIN(-(float)own) != (float)(1 - end);
        *wrong += STF_WARP_MAX((uint8_t)(own % 32)) != end - first - 1;
        *wrong += 2 * STF_BLOCK_SUM((double)(own + turn)) != (double)((all - 1 + 2 * turn) * all);
        *wrong += STF_BLOCK_MIN((int)(all - own)) != 1;
        *wrong += STF_BLOCK_MAX((int)own) != all - 1;
        const double top = STF_BLOCK_MAX(own == all / 2 ? NAN : 1.0);
        *wrong += !isnan(top);
    }
    *threads += 1;
});

static void every_thread_gets_the_result_of_its_warp_or_block(void **state) {
    static const size_t widths[] = {1, 31, 32, 33, 100, 256};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data wrong = stf_data_scalar(ctx, sizeof(int64_t));
    const stf_data threads = stf_data_scalar(ctx, sizeof(int64_t));
    for (size_t n = 0; n < COUNT_OF(widths); n++) {
        RUN(ctx, teams, stf_widths_of(3, widths[n], 0), wrong, threads);
        assert_int_equal(read_int64(ctx, wrong), 0);
        assert_int_equal(read_int64(ctx, threads), world_has_cuda() ? 3 * widths[n] : 3);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(every_half_converts_exactly_and_ties_go_to_even),
        TEST(every_bfloat16_converts_exactly_and_ties_go_to_even),
        TEST(floats_beyond_a_half_become_infinite_or_zero),
        TEST(reciprocal_roots_are_within_two_units),
        TEST(fast_math_reaches_only_the_loops_that_list_it),
        TEST(every_thread_gets_the_result_of_its_warp_or_block),
    };
    RUN_SUITE(argc, argv, tests);
}
