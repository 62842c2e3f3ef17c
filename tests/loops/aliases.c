/* Inputs that are part of what their loop writes. Every point sees the values from before it. */
#include "optimiser/lines.h"
#include "support/places.h"

STF_LOOP(mirror, (i), (STF_EACH_IN(int64_t, x), STF_OUT(int64_t, y)),
         { y[STF_EXTENT(y, 0) - 1 - i] = x; });
STF_LOOP(move, (i, j), (STF_EACH_OUT(int64_t, y), STF_EACH_IN(int64_t, x)), { *y = x; });
STF_LOOP(both, (i), (STF_EACH_OUT(int64_t, a), STF_EACH_INOUT(int64_t, b)), { *b += *a = 1; });
STF_LOOP(swap_pairs, (i), (STF_EACH_INOUT(int64_t, a), STF_EACH_INOUT(int64_t, b)), {
    if (i % 2 == 0) {
        const int64_t first = *a;
        *a = *b;
        *b = first;
    }
});
STF_LOOP(weigh, (i), (STF_SCALAR(int64_t, weight), STF_EACH_IN(int64_t, x), STF_SUM(int64_t, all)),
         { *all += weight * x; });
STF_LOOP(is_under, (i), (STF_SCALAR(int64_t, x), STF_EACH_OUT(bool, holds)), { *holds = x < 100; });
STF_LAUNCH(shift_all, (STF_SCALAR(int64_t, term), STF_INOUT(int64_t, x)), {
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, STF_EXTENT(x, 0))))
    x[i] += term;
});

static stf_data element(stf_context *ctx, stf_data x, size_t position) {
    return stf_tile(ctx, stf_data_split(ctx, x, 1, 0, 0, 0), position, 0, 0, 0);
}

/* All of x, whose element i then has the index i + by. */
static stf_data shifted(stf_context *ctx, stf_data x, int64_t by) {
    const stf_data all = stf_tile(ctx, stf_data_split(ctx, x, N, 0, 0, 0), 0, 0, 0, 0);
    assert_ok(ctx, stf_data_set_origin(ctx, all, by, 0, 0, 0));
    return all;
}

static void assert_tasks(stf_context *ctx, uint64_t count) {
    assert_int_equal(counters_of(ctx).pending_tasks, count);
    assert_ok(ctx, stf_submit(ctx));
}

static void check_scalar_and_shifts(stf_context *ctx) {
    const stf_data x = make_line(ctx, 1, 0);
    RUN(ctx, shift, stf_range(N), element(ctx, x, 500), x);
    assert_line(ctx, x, 1, 500);
    RUN(ctx, twice, stf_box_1d(1, N), shifted(ctx, x, 1), x);
    assert_part(ctx, x, 1, N, 2, 998);
    RUN(ctx, twice, stf_box_1d(1, N - 1), x, shifted(ctx, x, -1));
    assert_part(ctx, x, 2, N, 4, 1992);
}

static void inputs_keep_their_values_at_every_place(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    check_scalar_and_shifts(ctx);
    const stf_place places[] = {stf_place_host(), stf_place_device(2), stf_place_round_robin(),
                                stf_place_blocked(), stf_place_cyclic(100)};
    for (size_t p = 0; p < sizeof places / sizeof *places; p++)
        stf_on(ctx, places[p]) check_scalar_and_shifts(ctx);
}

static void a_snapshot_serves_eager_contexts_and_the_callers_stream(void **state) {
    struct fixture *f = *state;
    stf_context *ctx =
        fixture_create_context(f, &(stf_context_params){.execution = STF_EXECUTE_EAGER});
    check_scalar_and_shifts(ctx);
    if (!world_has_cuda())
        return;
    const stf_data x = make_line(ctx, 1, 0);
    assert_ok(ctx, stf_next_task_on_stream(ctx, fixture_stream(f)));
    RUN(ctx, shift, stf_range(N), element(ctx, x, 500), x);
    assert_line(ctx, x, 1, 500);
}

static void a_whole_output_may_reach_any_input(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = make_line(ctx, 1, 0);
    RUN(ctx, mirror, stf_range(N), x, x);
    assert_line(ctx, x, -1, N - 1);
    RUN(ctx, shift_all, stf_widths_of(8, 32, 0), element(ctx, x, 2), x);
    assert_line(ctx, x, -1, 2 * N - 4);
}

static void tiles_of_two_splits_may_overlap(void **state) {
    struct fixture *f = *state;
    enum { SIDE = 60, LEADING = 64 };
    int64_t(*cells)[LEADING] = fixture_alloc(f, MEMORY_PAGEABLE, SIDE * sizeof *cells);
    for (int n = 0; n < SIDE * LEADING; n++)
        cells[n / LEADING][n % LEADING] = n;
    const stf_shape shape = {sizeof **cells, 2, {SIDE, SIDE}, {1, LEADING}, {0}};
    const stf_data x = stf_data_wrap_shape(f->ctx, cells, shape);
    const stf_data from = stf_tile(f->ctx, stf_data_split(f->ctx, x, 50, 50, 0, 0), 0, 0, 0, 0);
    const stf_data to = stf_tile(f->ctx, stf_data_split(f->ctx, x, 30, 30, 0, 0), 1, 1, 0, 0);
    assert_ok(f->ctx, stf_data_set_origin(f->ctx, to, 20, 20, 0, 0));
    RUN(f->ctx, move, stf_box_of(f->ctx, to), to, from);
    assert_ok(f->ctx, stf_data_destroy(f->ctx, x));
    for (int j = 0; j < SIDE; j++)
        for (int i = 0; i < SIDE; i++)
            assert_int_equal(cells[j][i], i + LEADING * j - (i >= 30 && j >= 30 ? 650 : 0));
}

static void each_iteration_and_each_launch_takes_its_own_snapshot(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 1);
    const stf_data first = element(ctx, x, 0);
    const stf_data more = stf_data_scalar(ctx, sizeof(bool));
    stf_repeat(ctx, 3) {
        RUN(ctx, shift, stf_range(N), first, x);
    }
    assert_line(ctx, x, 1, 8);
    assert_ok(ctx, stf_fill(ctx, more, stf_value(bool, true)));
    stf_while(ctx, more, 100) {
        RUN(ctx, shift, stf_range(N), first, x);
        RUN(ctx, is_under, stf_range(1), first, more);
    }
    assert_line(ctx, x, 1, 128);

    stf_recording step;
    assert_ok(ctx, stf_recording_begin(ctx));
    RUN(ctx, shift, stf_range(N), first, x);
    RUN(ctx, twice, stf_box_1d(1, N), shifted(ctx, x, 1), x);
    assert_ok(ctx, stf_recording_end(ctx, &step));
    for (int n = 0; n < 2; n++)
        assert_ok(ctx, stf_recording_launch(ctx, step));
    assert_part(ctx, x, 2, N, 4, 1528);
}

static void a_loop_with_a_snapshot_fuses_and_hits(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    for (size_t pivot = 1; pivot <= 3; pivot++) {
        RUN(ctx, shift, stf_range(N), element(ctx, x, pivot), x);
        RUN(ctx, twice, stf_range(N), x, x);
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_int_equal(counters_of(ctx).misses, world_has_cuda() ? 2 : 1); /* the first uploads */
    assert_true(!world_has_cuda() || effects_of(ctx).fused != 0);
    assert_line(ctx, x, 8, 88);
}

static void elements_that_cannot_meet_need_no_snapshot(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = make_line(ctx, 1, 1);
    const stf_tiles halves = stf_data_split(ctx, x, 500, 0, 0, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, twice, stf_range(N), shifted(ctx, x, 0), x);
    RUN(ctx, shift, stf_box_1d(1, N), element(ctx, x, 0), x);
    RUN(ctx, shift, stf_range(1), element(ctx, x, 0), x);
    RUN(ctx, twice, stf_range(500), stf_tile(ctx, halves, 0, 0, 0, 0),
        stf_tile(ctx, halves, 1, 0, 0, 0));
    RUN(ctx, twice, stf_range(0), shifted(ctx, x, 1), x);
    assert_tasks(ctx, 6);
    assert_part(ctx, x, 0, 500, 4, 8);
    assert_part(ctx, x, 500, 1000, 8, -3984);
}

static void a_result_is_stored_after_every_point_has_read_it(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 0, 1);
    const stf_data weight = make_scalar(ctx, 2);
    stf_repeat(ctx, 2) {
        RUN(ctx, weigh, stf_range(N), weight, x, weight);
    }
    assert_effects(ctx, .resident = 1);
    assert_int_equal(read_int64(ctx, weight), 2 * N * N);
    RUN(ctx, weigh, stf_range(N), element(ctx, x, 7), x, element(ctx, x, 7));
    assert_tasks(ctx, 1);
    assert_part(ctx, x, 7, 8, 0, N);
}

static void outputs_may_overlap_unless_they_must_collide(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = make_line(ctx, 1, 0);
    RUN(ctx, swap_pairs, stf_range(N - 1), x, shifted(ctx, x, -1));
    int64_t found[N];
    READ(ctx, x, found);
    for (int i = 0; i < N - 1; i++)
        assert_int_equal(found[i], i ^ 1);

    assert_status(ctx, stf_run(ctx, both, stf_range(N - 1), x, shifted(ctx, x, -1)),
                  STF_ERROR_OVERLAP);
    assert_message(ctx, "has elements that other points write as argument 1");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OVERLAP);
    assert_ok(ctx, stf_run(ctx, both, stf_range(N), x, shifted(ctx, x, 0)));
    assert_tasks(ctx, 1);
}

static void an_unwritten_input_is_refused_by_its_name(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = make_unwritten(ctx);
    assert_ok(ctx, stf_label_next_task(ctx, "pivot"));
    assert_status(ctx, stf_run(ctx, shift, stf_range(N), element(ctx, x, 0), x),
                  STF_ERROR_NEVER_WRITTEN);
    assert_message(ctx, "task 1 'pivot'");
    assert_message(ctx, "argument 1 'term'");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_NEVER_WRITTEN);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(inputs_keep_their_values_at_every_place),
        BARE_TEST(a_snapshot_serves_eager_contexts_and_the_callers_stream),
        TEST(a_whole_output_may_reach_any_input),
        TEST(tiles_of_two_splits_may_overlap),
        BARE_TEST(each_iteration_and_each_launch_takes_its_own_snapshot),
        BARE_TEST(a_loop_with_a_snapshot_fuses_and_hits),
        TEST(elements_that_cannot_meet_need_no_snapshot),
        BARE_TEST(a_result_is_stored_after_every_point_has_read_it),
        TEST(outputs_may_overlap_unless_they_must_collide),
        TEST(an_unwritten_input_is_refused_by_its_name),
    };
    RUN_SUITE(argc, argv, tests);
}
