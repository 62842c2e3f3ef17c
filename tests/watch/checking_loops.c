/* What the checking mode sees inside a loop, on the device and at the host place. */
#include "checking_loops.h"
#include "support/places.h"

/* Ranges. */

STF_LOOP(poke, (n), (STF_VALUE(int64_t, i), STF_VALUE(int64_t, j), STF_INOUT(int32_t, u)),
         { STF_AT(u, i, j) = -1; });

static void each_index_is_checked_against_its_own_dimension(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    assert_ok(ctx, stf_data_set_origin(ctx, u, -1, 10, 0, 0));
    expect_silence(ctx, poke, stf_range(1), -1, 10, u);
    expect_silence(ctx, poke, stf_range(1), 6, 17, u);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE,
                   "at point (n = 4), STF_AT(u, 7, 10) is out of range: its first index must be "
                   "from -1 to 6",
                   poke, stf_box_1d(4, 6), 7, 10, u);
    assert_message(ctx, "argument 3, data 'square'");
    assert_message(ctx, "in loop 'poke' (");
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "second index must be from 10 to 17", poke,
                   stf_range(1), 0, 9, u);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "first index", poke, stf_range(1), INT64_MIN,
                   INT64_MAX, u);
}

STF_LOOP(smear, (i, j), (STF_OUT(int32_t, u)), { STF_AT(u, i + 1, j) = 0; });

static void a_bad_access_touches_nothing_and_other_points_run(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data square = create_square(ctx);
    const stf_data corner = tile_at(ctx, stf_data_split(ctx, square, 4, 4, 0, 0), 0, 0);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "point (i = 3, j = 0), STF_AT(u, 4, 0)", smear,
                   stf_range_2d(4, 4), corner);
    int32_t cells[CELLS];
    assert_ok(ctx, stf_data_read(ctx, square, cells, sizeof cells));
    for (int n = 0; n < CELLS; n++)
        assert_int_equal(cells[n], n / SIDE < 4 && n % SIDE >= 1 && n % SIDE < 4 ? 0 : n + 1);
}

STF_LOOP(add_flat, (i), (STF_IN(int32_t, u), STF_SUM(int32_t, sum)), { *sum += STF_AT(u, i); });
STF_LAUNCH(by_block, (STF_OUT(int32_t, u)), { STF_AT(u, STF_RANK(STF_BLOCK), 0) = 0; });

static void flat_indices_and_empty_data_are_checked(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data sum = stf_data_scalar(ctx, sizeof(int32_t));
    expect_silence(ctx, add_flat, stf_range(CELLS), u, sum);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "from 0 to 63", add_flat, stf_range(CELLS + 1), u,
                   sum);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "the datum is empty", poke, stf_range(1), 0, 0,
                   stf_data_create(ctx, 0, sizeof(int32_t)));
}

static void a_launch_is_checked_on_the_host(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    expect_silence(ctx, by_block, stf_widths_of(SIDE, 1, 0), u);
    assert_ok(ctx, run_on_host(ctx, by_block, stf_widths_of(SIDE + 1, 1, 0), u));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_RANGE);
    assert_message(ctx, "at block 8, STF_AT(u, 8, 0)");
}

STF_LOOP(add_tail, (i), (STF_IN(int32_t, u), STF_SUM(int32_t, sum)), {
    const int32_t *tail = &STF_AT(u, i);
    for (int64_t n = 0; n < CELLS - i; n++)
        *sum += tail[n];
});
STF_LOOP(bin, (i), (STF_INOUT(int32_t, u)), { stf_atomic_add_i32(&STF_AT(u, i), 1); });

static void an_address_may_be_the_end_unless_it_is_an_atomics(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data sum = stf_data_scalar(ctx, sizeof(int32_t));
    expect_silence(ctx, add_tail, stf_range(CELLS + 1), u, sum);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "STF_AT(u, 65)", add_tail, stf_range(CELLS + 2), u,
                   sum);
    expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "STF_AT(u, 64)", bin, stf_range(CELLS + 1), u);
}

STF_LOOP(count_down, (i), (STF_INOUT(int32_t, left), STF_ANY(bool, more)),
         { *more |= --STF_AT(left, i) > 0; });

static void a_region_goes_on_after_a_finding(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data left = stf_data_scalar(ctx, sizeof(int32_t));
    const stf_data more = stf_data_scalar(ctx, sizeof(bool));
    assert_ok(ctx, stf_fill(ctx, left, stf_value(int32_t, 5)));
    assert_ok(ctx, stf_fill(ctx, more, stf_value(bool, true)));
    stf_while(ctx, more, 100) assert_ok(ctx, run(ctx, count_down, stf_range(2), left, more));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_RANGE);
    assert_message(ctx, "iteration 0, argument 1");
    int32_t value = -1;
    assert_ok(ctx, stf_data_read(ctx, left, &value, sizeof value));
    assert_int_equal(value, 0);
}

STF_LOOP(shift, (i, j), (STF_IN(int32_t, u), STF_EACH_OUT(int32_t, next), STF_SUM(int32_t, sum)), {
    *next = STF_AT(u, i, j + 1);
    *sum += *next;
});

static void the_parts_of_a_split_loop_are_checked(void **state) {
    require_cuda();
    stf_context_params params = {0};
    list_devices(&params, 2);
    stf_context *ctx = fixture_create_context(*state, &params);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    const stf_data u = create_square(ctx);
    const stf_data next = create_square(ctx);
    const stf_data sum = stf_data_scalar(ctx, sizeof(int32_t));
    stf_on(ctx, stf_place_blocked()) {
        expect_silence(ctx, shift, stf_range_2d(SIDE, SIDE - 1), u, next, sum);
        expect_finding(ctx, STF_ERROR_OUT_OF_RANGE, "point (i = 0, j = 7), STF_AT(u, 0, 8)", shift,
                       stf_range_2d(SIDE, SIDE), u, next, sum);
    }
}

static void a_loop_keeps_the_origin_that_it_was_recorded_with(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    for (int64_t j = SIDE - 1; j <= SIDE; j++) {
        assert_ok(ctx, stf_data_set_origin(ctx, u, 0, 0, 0, 0));
        assert_ok(ctx, run(ctx, poke, stf_range(1), 0, j, u));
        assert_ok(ctx, stf_data_set_origin(ctx, u, 100, 1, 0, 0));
        assert_status(ctx, stf_submit(ctx), j < SIDE ? STF_OK : STF_ERROR_OUT_OF_RANGE);
    }
}

/* Races. */

STF_LOOP(pull, (i, j), (STF_VALUE(int, from), STF_INOUT(int32_t, u)),
         { STF_AT(u, i, j) += STF_AT(u, i + from, j); });
STF_LOOP(pull_aliased, (i, j), (STF_IN(int32_t, u), STF_EACH_OUT(int32_t, next)),
         { *next = STF_AT(u, i, j + 1); });
STF_LOOP(collide, (i), (STF_OUT(int32_t, u)), { STF_AT(u, i / 2, 0) = (int32_t)-i; });
STF_LOOP(count_unsafely, (i), (STF_INOUT(int32_t, u)), { STF_AT(u, 0, 0)++; });

static void a_point_that_touches_what_another_writes_is_named(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_box inner = stf_interior(stf_box_of(ctx, u), 1);
    expect_finding(ctx, STF_ERROR_DATA_RACE,
                   "point (i = 2, j = 1) reads element (1, 1) of 'u', which point (i = 1, j = 1) "
                   "writes",
                   pull, inner, -1, u);
    assert_message(ctx, "argument 2, data 'square'");
    assert_message(ctx, "in loop 'pull' (");
    expect_finding(ctx, STF_ERROR_DATA_RACE,
                   "point (i = 1, j = 1) reads element (2, 1) of 'u', which point (i = 2, j = 1)",
                   pull, inner, 1, u);
    expect_finding(ctx, STF_ERROR_DATA_RACE, "point (i = 1, j = 1) reads element (1, 2)",
                   pull_aliased, inner, u, u);
    expect_finding(ctx, STF_ERROR_DATA_RACE, "point (i = 1) writes element (0, 0)", collide,
                   stf_range(4), u);
    expect_finding(ctx, STF_ERROR_DATA_RACE, "element (0, 0)", count_unsafely, stf_range(2), u);
}

STF_DEFINITIONS(
    helpers, static inline int32_t twice(int32_t x) { return 2 * x; });
STF_LOOP_USING(scan_raw, (helpers), (i), (STF_INOUT(int32_t, u)), { u[i] += twice(u[i - 1]); });
STF_LOOP(grow_raw, (i), (STF_INOUT(int32_t, u), STF_ACCUMULATE(STF_SUM(int32_t, sum))), {
    u[i] += 1;
    *sum += 1;
});

STF_LOOP(count_raw, (i), (STF_INOUT(int32_t, u)), { u[i % 2 + 3] += 1; });

static void raw_subscripts_are_judged_by_their_results(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data sum = stf_data_scalar(ctx, sizeof(int32_t));
    int32_t cells[CELLS];
    stf_fill(ctx, sum, stf_value(int32_t, 100));
    expect_silence(ctx, grow_raw, stf_range(CELLS), u, sum);
    assert_ok(ctx, stf_data_read(ctx, u, cells, sizeof cells));
    for (int n = 0; n < CELLS; n++)
        assert_int_equal(cells[n], n + 2);
    assert_ok(ctx, stf_data_read(ctx, sum, cells, sizeof *cells));
    assert_int_equal(cells[0], 100 + CELLS);
    expect_finding(ctx, STF_ERROR_DATA_RACE,
                   "element (2, 0) of 'u', which point (i = 2) writes, depends on the order",
                   scan_raw, stf_box_1d(1, SIDE), u);
    expect_finding(ctx, STF_ERROR_DATA_RACE, "element (3, 0) of 'u', which point (i = 62) writes",
                   count_raw, stf_range(64), u);
}

STF_LOOP(red_black, (i, j), (STF_VALUE(int, colour), STF_INOUT(int32_t, u)), {
    if ((i + j) % 2 == colour)
        STF_AT(u, i, j) = STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) + STF_AT(u, i, j + 1);
});
STF_LOOP(red_aliased, (i, j), (STF_IN(int32_t, u), STF_EACH_INOUT(int32_t, own)), {
    if ((i + j) % 2)
        *own += STF_AT(u, i - 1, j) + STF_AT(u, i, j + 1);
});
STF_LOOP(mirror, (i, j), (STF_INOUT(int32_t, u)), {
    const int32_t own = STF_AT(u, i, j);
    STF_AT(u, i, j) = STF_AT(u, SIDE - 1 - i, j);
    STF_AT(u, SIDE - 1 - i, j) = own;
});
STF_LOOP(tally, (i), (STF_INOUT(int32_t, bins), STF_OUT(int32_t, slots)),
         { slots[stf_atomic_add_i32(&(STF_AT(bins, 0, 0)), 1) % CELLS] = (int32_t)i; });
STF_LOOP(raise_flags, (i), (STF_OUT(int32_t, at), STF_OUT(int32_t, raw)), {
    STF_AT(at, 0, 0) = 77;
    raw[0] = 77;
});
STF_LOOP(from_row, (i, j), (STF_INOUT(int32_t, u)), {
    int32_t *row = &STF_AT(u, 0, j);
    row[i] *= 2;
});
STF_DEFINITIONS(
    bodies, typedef struct {
        char mass;
        int32_t force;
    } body;);
STF_LOOP_USING(attract, (bodies), (i), (STF_INOUT(body, all)), {
    for (int64_t other = 0; other < SIDE; other++)
        STF_AT(all, i).force += 1 + STF_AT(all, other).mass;
});

STF_DEFINITIONS(
    pairs, typedef struct { _Alignas(8) int32_t halves[2]; } pair;);
STF_LOOP_USING(number_halves, (pairs), (i), (STF_OUT(pair, all)),
               { all[i / 2].halves[i % 2] = (int32_t)(i + 1); });

static void correct_loops_raise_no_alarm(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_data v = create_square(ctx);
    const stf_box inner = stf_interior(stf_box_of(ctx, u), 1);
    expect_silence(ctx, red_black, inner, 0, u);
    expect_silence(ctx, red_black, inner, 1, u);
    expect_silence(ctx, red_aliased, inner, u, u);
    expect_silence(ctx, pull, inner, 0, u);
    expect_silence(ctx, pull_aliased, inner, u, v);
    expect_silence(ctx, mirror, stf_range_2d(SIDE / 2, SIDE), u);
    expect_silence(ctx, tally, stf_range(CELLS), u, v);
    expect_silence(ctx, raise_flags, stf_range(CELLS), u, v);
    expect_silence(ctx, from_row, inner, u);
    const stf_data all = stf_data_create(ctx, SIDE, sizeof(body));
    stf_fill(ctx, all, stf_value(uint64_t, 0));
    expect_silence(ctx, attract, stf_range(SIDE), all);
    expect_silence(ctx, number_halves, stf_range(2 * (int64_t)SIDE), all);
}

static void overlapping_tiles_race_only_where_they_meet(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_tiles quarters = stf_data_split(ctx, u, 4, 4, 0, 0);
    const stf_box box = stf_range_2d(4, 3);
    expect_silence(ctx, pull_aliased, box, u, tile_at(ctx, quarters, 1, 0));
    expect_finding(ctx, STF_ERROR_DATA_RACE, "reads element (0, 1)", pull_aliased, box, u,
                   tile_at(ctx, quarters, 0, 0));
}

STF_DEFINITIONS(
    handles, typedef struct { int32_t *target; } handle;);
STF_LOOP_USING(by_member, (handles), (i), (STF_VALUE(handle, to), STF_INOUT(int32_t, u)),
               { to.target[i] += u[i]; });
STF_LOOP(by_cast, (i), (STF_VALUE(uintptr_t, to), STF_INOUT(int32_t, u)), {
    ((int32_t *)to)[i] += u[i]; // NOLINT(performance-no-int-to-ptr)
});
STF_LOOP(by_union, (i), (STF_VALUE(uintptr_t, to), STF_INOUT(int32_t, u)), {
    union {
        uintptr_t bits;
        int32_t *target;
    } pun = {to};
    pun.target[i] += u[i];
});

static void a_loop_that_reaches_other_memory_runs_once(void **state) {
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    int32_t *totals = fixture_alloc(*state, MEMORY_PINNED, SIDE * sizeof *totals);
    memset(totals, 0, SIDE * sizeof *totals);
    expect_silence(ctx, by_member, stf_range(SIDE), (handle){totals}, u);
    expect_silence(ctx, by_cast, stf_range(SIDE), (uintptr_t)totals, u);
    expect_silence(ctx, by_union, stf_range(SIDE), (uintptr_t)totals, u);
    for (int n = 0; n < SIDE; n++)
        assert_int_equal(totals[n], 3 * (n + 1));
}

static void a_loop_from_text_runs_unchecked(void **state) {
    require_cuda();
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    const stf_param param = {
        .kind = STF_PARAM_INOUT, .type = "int", .name = "u", .size = sizeof(int)};
    const stf_loop_source source = {.site = STF_HERE("negate"),
                                    .indices = "i",
                                    .params = &param,
                                    .param_count = 1,
                                    .body = "STF_AT(u, i) *= -1;"};
    stf_loop_params params = {.box = stf_range(CELLS), .site = STF_HERE("negate")};
    assert_ok(ctx, stf_loop_create(ctx, &source, &params.loop));
    assert_ok(ctx, stf_record_loop(ctx, &params, (stf_arg[]){stf_inout(u)}, 1));
    int32_t cells[CELLS];
    assert_ok(ctx, stf_data_read(ctx, u, cells, sizeof cells));
    for (int n = 0; n < CELLS; n++)
        assert_int_equal(cells[n], -(n + 1));
}

STF_LOOP(harmonic, (i, j, k), (STF_IN(int32_t, u), STF_SUM(float, sum)),
         { *sum += (float)STF_AT(u, i, j) / (float)(1 + i + 3 * j + 9 * k); });

static void checking_keeps_a_reductions_bits(void **state) {
    uint32_t bits[2];
    for (int checks = 0; checks < 2; checks++) {
        stf_context *ctx = WATCH(*state, .check = checks);
        const stf_data u = create_square(ctx);
        const stf_data sum = stf_data_scalar(ctx, sizeof(float));
        expect_silence(ctx, harmonic, stf_range_3d(3, 3, 1000), u, sum);
        assert_ok(ctx, stf_data_read(ctx, sum, &bits[checks], sizeof *bits));
    }
    assert_int_equal(bits[0], bits[1]);
}

static void a_loop_keeps_the_stream_that_it_is_placed_on(void **state) {
    if (!world_has_cuda())
        skip();
    stf_context *ctx = CHECKING(state);
    const stf_data u = create_square(ctx);
    assert_ok(ctx, stf_next_task_on_stream(ctx, fixture_stream(*state)));
    expect_silence(ctx, poke, stf_range(1), 0, 0, u);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        AT_BOTH_PLACES(each_index_is_checked_against_its_own_dimension),
        AT_BOTH_PLACES(a_bad_access_touches_nothing_and_other_points_run),
        AT_BOTH_PLACES(flat_indices_and_empty_data_are_checked),
        WATCH_TEST(a_launch_is_checked_on_the_host),
        AT_BOTH_PLACES(an_address_may_be_the_end_unless_it_is_an_atomics),
        AT_BOTH_PLACES(a_region_goes_on_after_a_finding),
        WATCH_TEST(the_parts_of_a_split_loop_are_checked),
        AT_BOTH_PLACES(a_loop_keeps_the_origin_that_it_was_recorded_with),
        AT_BOTH_PLACES(a_point_that_touches_what_another_writes_is_named),
        AT_BOTH_PLACES(raw_subscripts_are_judged_by_their_results),
        AT_BOTH_PLACES(correct_loops_raise_no_alarm),
        AT_BOTH_PLACES(overlapping_tiles_race_only_where_they_meet),
        AT_BOTH_PLACES(a_loop_that_reaches_other_memory_runs_once),
        AT_BOTH_PLACES(a_loop_keeps_the_stream_that_it_is_placed_on),
        WATCH_TEST(a_loop_from_text_runs_unchecked),
        AT_BOTH_PLACES(checking_keeps_a_reductions_bits),
    };
    RUN_SUITE(argc, argv, tests);
}
