/* What the checking mode sees of declared neighbourhoods, and inside helpers that take arrays. */
#include "checking_loops.h"

/* clang-format off */
STF_DEFINITIONS(arrays,
    static inline int32_t get(STF_ARRAY_PARAM(const int32_t, f), int64_t i, int64_t j) {
        return STF_AT(f, i, j);
    }
    static inline void put(STF_ARRAY_PARAM(int32_t, f), int64_t i, int64_t j, int32_t value) {
        STF_AT(f, i, j) = value;
    }
    static inline int32_t pair(STF_ARRAY_PARAM(const int32_t, g), int64_t i, int64_t j) {
        return get(STF_ARRAY_ARG(g), i, j) + get(STF_ARRAY_ARG(g), i + 1, j);
    });
/* clang-format on */

static stf_box inside(void) {
    return stf_box_2d(3, 5, 3, 5);
}

STF_LOOP(peek, (i, j),
         (STF_VALUE(int64_t, a), STF_VALUE(int64_t, b), STF_NEAR(int32_t, u, (-2, 1), (1, 1)),
          STF_EACH_OUT(int32_t, next)),
         { *next = STF_AT(u, i + a, j + b); });

static void a_read_beyond_the_reach_is_named(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data next = create_square(ctx);
    expect_silence(ctx, peek, inside(), -2, 1, u, next);
    expect_silence(ctx, peek, inside(), 1, 1, u, next);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE,
                   "at point (i = 3, j = 3), STF_AT(u, 5, 4) is at offset (2, 1), beyond its "
                   "declaration: the offset along i must be from -2 to 1",
                   peek, inside(), 2, 1, u, next);
    assert_message(ctx, "argument 3, data 'square'");
    assert_message(ctx, "in loop 'peek' (");
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "offset (-3, 1)", peek, inside(), -3, 1, u, next);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "along j must be from 1 to 1", peek, inside(), 0, 0,
                   u, next);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "offset (0, 4294967297)", peek, inside(), 0,
                   INT64_C(4294967297), u, next);
}

STF_LOOP(write_beside, (i, j), (STF_POINT_OUT(int32_t, u)), { STF_AT(u, i, j - 1) = 0; });
STF_LOOP(read_beside, (i, j), (STF_POINT_INOUT(int32_t, u)),
         { STF_AT(u, i, j) += STF_AT(u, i + 1, j); });
STF_LOOP(one_index, (i, j), (STF_NEAR(int32_t, u, 0, 0), STF_SUM(int32_t, sum)),
         { *sum += STF_AT(u, i); });
STF_LOOP(address_past, (i), (STF_NEAR(int32_t, u, 0), STF_SUM(int32_t, sum)),
         { *sum += (&STF_AT(u, i + 1))[-1]; });

static void a_point_keeps_to_itself_and_gives_every_index(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data sum = stf_data_scalar(ctx, sizeof(int32_t));
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE,
                   "offset (0, -1), beyond its declaration: an STF_POINT_OUT has only",
                   write_beside, inside(), u);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE,
                   "offset (1, 0), beyond its declaration: an STF_POINT_INOUT has only",
                   read_beside, inside(), u);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE,
                   "STF_AT(u, 0) has too few indices: its declaration needs the loop's 2",
                   one_index, stf_range_2d(1, 1), u, sum);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "offset (1)", address_past, stf_range(2), u, sum);
}

STF_LOOP(components, (i), (STF_VALUE(int, first), STF_VALUE(int, end), STF_POINT_OUT(int32_t, q)), {
    for (int v = first; v < end; v++)
        STF_AT(q, i, v) = v;
});
STF_LOOP(odd_only, (i, j), (STF_POINT_OUT(int32_t, u)), {
    if (i % 2)
        STF_AT(u, i, j) = 0;
});
STF_LOOP(odd_or_return, (i, j), (STF_POINT_OUT(int32_t, u)), {
    if (i % 2 == 0)
        return;
    STF_AT(u, i, j) = 0;
});

static void a_point_writes_all_its_components_and_no_more(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data q = create_square(ctx);
    expect_silence(ctx, components, stf_range(SIDE), 0, SIDE, q);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE,
                   "STF_AT(q, 0, 8) is out of range: its second index must be from 0 to 7",
                   components, stf_range(SIDE), 0, SIDE + 1, q);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "STF_AT(q, 0, -1)", components, stf_range(SIDE), -1,
                   SIDE, q);
    expect_finding(ctx, STF_ERROR_NEVER_WRITTEN,
                   "point (i = 2) does not write STF_AT(q, 2, 7) of its STF_POINT_OUT", components,
                   stf_box_1d(2, 4), 0, SIDE - 1, q);
    expect_finding(ctx, STF_ERROR_NEVER_WRITTEN, "does not write STF_AT(u, 4, 3)", odd_only,
                   inside(), q);
    expect_silence(ctx, odd_or_return, inside(), q);
}

STF_LOOP_USING(near_pair, (arrays), (i, j),
               (STF_VALUE(int, a), STF_NEAR(int32_t, u, 1, 0), STF_POINT_OUT(int32_t, next)),
               { put(STF_ARRAY_ARG(next), i, j, pair(STF_ARRAY_ARG(u), i + a, j)); });
STF_LOOP_USING(whole_pair, (arrays), (i, j), (STF_IN(int32_t, u), STF_OUT(int32_t, next)),
               { put(STF_ARRAY_ARG(next), i, j, pair(STF_ARRAY_ARG(u), i, j)); });
STF_LOOP_USING(raise_flag, (arrays), (i), (STF_OUT(int32_t, u)),
               { put(STF_ARRAY_ARG(u), 0, 0, 77); });

static void helpers_are_checked_as_bodies_are(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data next = create_square(ctx);
    expect_silence(ctx, near_pair, inside(), -1, u, next);
    expect_silence(ctx, whole_pair, inside(), u, next);
    expect_silence(ctx, raise_flag, stf_range(CELLS), next);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "STF_AT(u, 5, 3) is at offset (2, 0)", near_pair,
                   inside(), 1, u, next);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "STF_AT(u, 8, 0) is out of range", whole_pair,
                   stf_box_of(ctx, u), u, next);
    expect_finding(ctx, STF_ERROR_DATA_RACE,
                   "point (i = 3, j = 3) reads element (4, 3) of 'u', which point (i = 4, j = 3)",
                   near_pair, inside(), 0, u, u);
    expect_finding(ctx, STF_ERROR_DATA_RACE, "point (i = 3, j = 3) reads element (4, 3)",
                   whole_pair, inside(), u, u);
}

static void a_boundary_may_read_its_own_datum_but_a_sweep_may_not(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    expect_silence(ctx, peek, stf_box_2d(2, 7, 0, 1), 0, 1, u, u);
    expect_finding(ctx, STF_ERROR_DATA_RACE, "point (i = 3, j = 3) reads element (3, 4) of 'u'",
                   peek, inside(), 0, 1, u, u);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        AT_BOTH_PLACES(a_read_beyond_the_reach_is_named),
        AT_BOTH_PLACES(a_point_keeps_to_itself_and_gives_every_index),
        AT_BOTH_PLACES(a_point_writes_all_its_components_and_no_more),
        AT_BOTH_PLACES(helpers_are_checked_as_bodies_are),
        AT_BOTH_PLACES(a_boundary_may_read_its_own_datum_but_a_sweep_may_not),
    };
    RUN_SUITE(argc, argv, tests);
}
