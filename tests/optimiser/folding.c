/* Which loops of one point run at the end of the loop before them. */
#include "lines.h"

static void a_loop_on_a_reduction_is_folded(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 0),
                   opposite = make_scalar(ctx, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, sum, stf_range(N), x, total);
    RUN(ctx, negate, stf_range(1), total, opposite);
    RUN(ctx, shift, stf_range(N), opposite, x);
    assert_effects(ctx, .fused = 1, .folded = 1);
    assert_int_equal(read_int64(ctx, total), 2 * SUM_OF_INDICES);
    assert_line(ctx, x, 2, -2 * SUM_OF_INDICES);
}

static void a_folded_loop_sees_any_element(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const int64_t points[] = {0, 500, N - 1};
    for (int n = 0; n < 3; n++) {
        const int64_t point = points[n];
        const stf_data x = make_line(ctx, 1, 0);
        RUN(ctx, add, stf_range(N), 5, x, x);
        RUN(ctx, twice, stf_box_1d(point, point + 1), x, x);
        assert_effects(ctx, .folded = n + 1);
        assert_part(ctx, x, 0, point, 1, 5);
        assert_part(ctx, x, point, point + 1, 2, 10);
        assert_part(ctx, x, point + 1, N, 1, 5);
    }
}

static void a_folded_loop_overwrites_a_scalar_after_its_readers(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), term = make_scalar(ctx, 5);
    RUN(ctx, shift, stf_range(N), term, x);
    RUN(ctx, twice, stf_range(1), term, term);
    assert_effects(ctx, .folded = 1);
    assert_line(ctx, x, 1, 5);
    assert_int_equal(read_int64(ctx, term), 10);
}

static void a_loop_after_an_empty_reduction_still_runs(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 9);
    RUN(ctx, sum, stf_range(0), x, total);
    RUN(ctx, add, stf_range(1), 5, total, total);
    assert_int_equal(read_int64(ctx, total), 5);
}

static void two_points_are_not_folded(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 0);
    RUN(ctx, sum, stf_range(N), x, total);
    RUN(ctx, negate, stf_range(2), total, x);
    assert_effects(ctx, .folded = 0);
    assert_part(ctx, x, 0, 2, 0, -SUM_OF_INDICES);
}

static void whole_data_are_folded_but_reductions_are_not(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), result = make_scalar(ctx, 0);
    RUN(ctx, add, stf_range(N), 5, x, x);
    RUN(ctx, reverse, stf_range(1), x, result);
    assert_int_equal(read_int64(ctx, result), N + 4);
    RUN(ctx, add, stf_range(N), 5, x, x);
    RUN(ctx, sum, stf_range(1), x, result);
    assert_int_equal(read_int64(ctx, result), 10);
    assert_effects(ctx, .folded = 1);
}

static void nothing_is_folded_into_a_block(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 9),
                   holds = make_scalar(ctx, 0);
    stf_if(ctx, holds) {
        RUN(ctx, sum, stf_range(N), x, total);
    }
    RUN(ctx, twice, stf_range(1), total, total);
    assert_effects(ctx, .folded = 0);
    assert_int_equal(read_int64(ctx, total), 18);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_loop_on_a_reduction_is_folded),
        BARE_TEST(a_folded_loop_sees_any_element),
        BARE_TEST(a_folded_loop_overwrites_a_scalar_after_its_readers),
        BARE_TEST(a_loop_after_an_empty_reduction_still_runs),
        BARE_TEST(two_points_are_not_folded),
        BARE_TEST(whole_data_are_folded_but_reductions_are_not),
        BARE_TEST(nothing_is_folded_into_a_block),
    };
    RUN_SUITE(argc, argv, tests);
}
