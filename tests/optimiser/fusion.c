/* Which loops fuse, and which temporaries stay in registers. */
#include "lines.h"

STF_LOOP(add_plane, (i, j), (STF_VALUE(int64_t, term), STF_EACH_INOUT(int64_t, x)),
         { *x += term; });
STF_LOOP(add_both, (i),
         (STF_EACH_IN(int64_t, x), STF_EACH_IN(int64_t, y), STF_EACH_OUT(int64_t, z)),
         { *z = x + y; });
STF_LOOP(mirror, (i), (STF_EACH_IN(int64_t, x), STF_OUT(int64_t, y)),
         { y[STF_EXTENT(y, 0) - 1 - i] = x; });
STF_LOOP(clear_tail, (i), (STF_VALUE(int64_t, first), STF_EACH_OUT(int64_t, x)), {
    if (i < first)
        return;
    *x = 0;
});
STF_LOOP_USING(strict_product, (stf_strict), (i), (STF_EACH_INOUT(double, x)), { *x = *x * *x; });
STF_LOOP_USING(strict_difference, (stf_strict), (i),
               (STF_VALUE(double, term), STF_EACH_INOUT(double, x)), { *x -= term; });

static void a_chain_is_one_kernel_at_each_launch(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    for (int launches = 1; launches <= 3; launches++) {
        record_chain(ctx, stf_range(N), 8, launches, x, y);
        assert_effects(ctx, .fused = 7 * launches, .registers = 7 * launches);
        assert_line(ctx, y, 1, 8 * launches);
    }
}

static void a_datum_that_outlives_the_epoch_is_stored(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), t = make_unwritten(ctx), y = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 5, x, t);
    RUN(ctx, twice, stf_range(N), t, y);
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, t, 1, 5);
    assert_line(ctx, y, 2, 10);
}

static void a_temporary_that_another_task_reads_is_stored(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), t = make_unwritten(ctx), y = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 5, x, t);
    RUN(ctx, twice, stf_range(N), t, y);
    assert_ok(ctx, stf_copy(ctx, x, t));
    assert_ok(ctx, stf_data_destroy(ctx, t));
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 1, 5);
    assert_line(ctx, y, 2, 10);
}

/* The second round may overwrite all of t, or leave some of the first round's values in it. */
static void a_reused_datum_keeps_what_a_later_loop_does_not_overwrite(void **state) {
    enum { COVERS, PART_OF_BOX, RETURNS, NEVER_RUNS, WAYS };
    for (int way = 0; way < WAYS; way++) {
        stf_context *ctx = fixture_create_context(*state, NULL);
        const stf_data x = make_line(ctx, 1, 0), t = make_line(ctx, 0, -1), y = make_unwritten(ctx);
        RUN(ctx, add, stf_range(N), 5, x, t);
        RUN(ctx, twice, stf_range(N), t, y);
        RUN(ctx, increment_all, stf_widths_of(1, 32, 0), y);
        if (way == RETURNS) {
            RUN(ctx, clear_tail, stf_range(N), 10, t);
        } else if (way == NEVER_RUNS) {
            stf_repeat(ctx, 0) {
                RUN(ctx, add, stf_range(N), 0, y, t);
            }
        } else {
            RUN(ctx, add, stf_box_1d(way == COVERS ? 0 : 10, N), 0, y, t);
        }
        assert_line(ctx, y, 2, 11);
        const int64_t kept = way == COVERS ? 0 : way == NEVER_RUNS ? N : 10;
        assert_part(ctx, t, 0, kept, 1, 5);
        assert_part(ctx, t, kept, N, way == RETURNS ? 0 : 2, way == RETURNS ? 0 : 11);
    }
}

static void independent_loops_fuse(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 3, 0), z = make_unwritten(ctx);
    const stf_data w = make_line(ctx, 0, 2), total = make_scalar(ctx, 0);
    RUN(ctx, add, stf_range(N), 5, x, x);
    RUN(ctx, reverse, stf_range(N), y, z);
    RUN(ctx, sum, stf_range(N), w, total);
    assert_effects(ctx, .fused = 2);
    assert_line(ctx, x, 1, 5);
    assert_line(ctx, z, -3, 3 * (N - 1));
    assert_int_equal(read_int64(ctx, total), 2 * N);
}

static void loops_fuse_across_unrelated_tasks(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), other = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 5, x, x);
    assert_ok(ctx, stf_fill(ctx, other, stf_value(int64_t, 7)));
    assert_ok(ctx, run_on_host(ctx, twice, stf_range(N), other, other));
    RUN(ctx, twice, stf_range(10), other, other);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 2, 10);
    assert_part(ctx, other, 0, 10, 0, 28);
    assert_part(ctx, other, 10, N, 0, 14);
}

static void a_task_on_the_path_between_keeps_loops_apart(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx), z = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 5, x, x);
    assert_ok(ctx, stf_copy(ctx, y, x));
    RUN(ctx, add_both, stf_range(N), x, y, z);
    assert_effects(ctx, .fused = 0);
    assert_line(ctx, z, 2, 10);
}

static void loops_do_not_fuse_across_a_marker(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), holds = make_scalar(ctx, 1);
    RUN(ctx, add, stf_range(N), 1, x, x);
    stf_if(ctx, holds) {
        RUN(ctx, add, stf_range(N), 10, x, x);
        assert_ok(ctx, stf_block_else(ctx));
        RUN(ctx, add, stf_range(N), 100, x, x);
    }
    RUN(ctx, add, stf_range(N), 1000, x, x);
    assert_effects(ctx, .fused = 0);
    assert_line(ctx, x, 1, 1011);
}

static void boxes_must_have_the_same_bounds_and_rank(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    const stf_data column = stf_data_create_shape(ctx, stf_shape_2d(N, 1, sizeof(int64_t)));
    RUN(ctx, add, stf_box_1d(0, N - 1), 10, x, x);
    RUN(ctx, add, stf_box_1d(1, N), 100, x, x);
    RUN(ctx, twice, stf_range(N), x, column);
    RUN(ctx, add_plane, stf_box_2d(0, N, 0, 1), 1, column);
    assert_effects(ctx, .fused = 0);
    assert_part(ctx, column, 0, 1, 2, 21);
    assert_part(ctx, column, 1, N - 1, 2, 221);
    assert_part(ctx, column, N - 1, N, 2, 201);
}

static void origins_may_differ_within_a_fused_loop(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 0, 7);
    assert_ok(ctx, stf_data_set_origin(ctx, x, -5, 0, 0, 0));
    assert_ok(ctx, stf_data_set_origin(ctx, y, -3, 0, 0, 0));
    RUN(ctx, add, stf_box_1d(-3, 500), 10, x, x);
    RUN(ctx, twice, stf_box_1d(-3, 500), x, y);
    assert_effects(ctx, .fused = 1);
    assert_part(ctx, y, 0, 503, 2, 24);
    assert_part(ctx, y, 503, N, 0, 7);
}

static void an_origin_that_moves_shifts_the_dependency(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 0, 0);
    RUN(ctx, add, stf_range(N - 1), 10, x, x);
    assert_ok(ctx, stf_data_set_origin(ctx, x, -1, 0, 0, 0));
    RUN(ctx, twice, stf_range(N - 1), x, y);
    assert_effects(ctx, .fused = 0);
    assert_part(ctx, y, 0, N - 2, 2, 22);
    assert_part(ctx, y, N - 2, N - 1, 2, 2);
}

static void whole_reads_fuse_with_no_writer(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 5, x, x);
    RUN(ctx, reverse, stf_range(N), x, y);
    RUN(ctx, twice, stf_range(N), y, x);
    assert_effects(ctx, .fused = 0);
    assert_line(ctx, x, -2, 2 * (N + 4));
}

static void whole_writes_fuse_with_their_producer_only(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    RUN(ctx, add, stf_range(N), 5, x, x);
    RUN(ctx, mirror, stf_range(N), x, y);
    RUN(ctx, twice, stf_range(N), y, y);
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, y, -2, 2 * (N + 4));
}

static void a_reduction_fuses_with_its_producer_only(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 0);
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, sum, stf_range(N), x, total);
    RUN(ctx, shift, stf_range(N), total, x);
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 2, 2 * SUM_OF_INDICES);
}

static void a_return_ends_only_its_own_body(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    RUN(ctx, clear_tail, stf_range(N), 500, x);
    RUN(ctx, add, stf_range(N), 5, x, y);
    assert_effects(ctx, .fused = 1);
    assert_part(ctx, y, 0, 500, 1, 5);
    assert_part(ctx, y, 500, N, 0, 5);
}

static void tiles_of_one_split_are_independent(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    const stf_tiles tiles = stf_data_split(ctx, x, 500, 0, 0, 0);
    for (int n = 0; n < 2; n++) {
        const stf_data tile = stf_tile(ctx, tiles, n, 0, 0, 0);
        RUN(ctx, add, stf_range(500), 10 + n, tile, tile);
    }
    assert_effects(ctx, .fused = 1);
    assert_part(ctx, x, 0, 500, 1, 10);
    assert_part(ctx, x, 500, 1000, 1, 11);
}

static void overlapping_tiles_keep_loops_apart(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    const stf_data at_400 = stf_tile(ctx, stf_data_split(ctx, x, 400, 0, 0, 0), 1, 0, 0, 0);
    const stf_data at_401 = stf_tile(ctx, stf_data_split(ctx, x, 401, 0, 0, 0), 1, 0, 0, 0);
    RUN(ctx, add, stf_range(400), 10, at_400, at_400);
    RUN(ctx, twice, stf_range(400), at_401, y);
    assert_effects(ctx, .fused = 0);
    assert_part(ctx, y, 0, 399, 2, 822);
}

static void strict_loops_fuse_only_with_strict_ones(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = stf_data_create(ctx, N, sizeof(double)), other = make_line(ctx, 1, 0);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(double, 1 + 0x1p-30)));
    RUN(ctx, strict_product, stf_range(N), x);
    RUN(ctx, strict_difference, stf_range(N), 1 + 0x1p-29, x);
    RUN(ctx, twice, stf_range(N), other, other);
    assert_effects(ctx, .fused = 1);
    /* A fused multiply-add would leave 2^-60. */
    assert_line(ctx, x, 0, 0);
    assert_line(ctx, other, 2, 0);
}

static void launches_never_fuse(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 2, 0);
    RUN(ctx, increment_all, stf_widths_of(2, 32, 0), x);
    RUN(ctx, increment_all, stf_widths_of(2, 32, 0), y);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_effects(ctx, .fused = 0);
    assert_line(ctx, x, 2, 2);
    assert_line(ctx, y, 2, 1);
}

static void host_loops_never_fuse(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    assert_ok(ctx, run_on_host(ctx, add, stf_range(N), 1, x, x));
    assert_ok(ctx, run_on_host(ctx, twice, stf_range(N), x, x));
    RUN(ctx, twice, stf_range(N), x, x);
    assert_effects(ctx, .fused = 0);
    assert_line(ctx, x, 4, 4);
}

static void placed_loops_never_fuse(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    cudaStream_t stream = fixture_stream(*state);
    const stf_data x = make_line(ctx, 1, 0);
    RUN(ctx, add, stf_range(N), 1, x, x);
    assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
    RUN(ctx, twice, stf_range(N), x, x);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_effects(ctx, .fused = 0);
    assert_line(ctx, x, 4, 4);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_chain_is_one_kernel_at_each_launch),
        BARE_TEST(a_datum_that_outlives_the_epoch_is_stored),
        BARE_TEST(a_temporary_that_another_task_reads_is_stored),
        BARE_TEST(a_reused_datum_keeps_what_a_later_loop_does_not_overwrite),
        BARE_TEST(independent_loops_fuse),
        BARE_TEST(loops_fuse_across_unrelated_tasks),
        BARE_TEST(a_task_on_the_path_between_keeps_loops_apart),
        BARE_TEST(loops_do_not_fuse_across_a_marker),
        BARE_TEST(boxes_must_have_the_same_bounds_and_rank),
        BARE_TEST(origins_may_differ_within_a_fused_loop),
        BARE_TEST(an_origin_that_moves_shifts_the_dependency),
        BARE_TEST(whole_reads_fuse_with_no_writer),
        BARE_TEST(whole_writes_fuse_with_their_producer_only),
        BARE_TEST(a_reduction_fuses_with_its_producer_only),
        BARE_TEST(a_return_ends_only_its_own_body),
        BARE_TEST(tiles_of_one_split_are_independent),
        BARE_TEST(overlapping_tiles_keep_loops_apart),
        BARE_TEST(strict_loops_fuse_only_with_strict_ones),
        BARE_TEST(launches_never_fuse),
        BARE_TEST(host_loops_never_fuse),
        BARE_TEST(placed_loops_never_fuse),
    };
    RUN_SUITE(argc, argv, tests);
}
