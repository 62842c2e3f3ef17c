/* Tiny loops that depend on each other, which one block runs in turn. */
#include "lines.h"
#include "support/folder.h"

#define IN_ONE_BLOCK "which run the loops in turn"

static void assert_kernels(struct fixture *f, size_t all, size_t in_one_block) {
    const char *text = explanation_of(f);
    if (!world_has_cuda())
        return;
    assert_int_equal(count_in(text, "  kernel "), all);
    assert_int_equal(count_in(text, IN_ONE_BLOCK), in_one_block);
}

static void record_reversals(stf_context *ctx, int64_t count, stf_data x, stf_data y) {
    RUN(ctx, reverse, stf_range(count), x, y);
    RUN(ctx, add, stf_range(count), 1, y, y);
    RUN(ctx, reverse, stf_range(count), y, x);
    RUN(ctx, reverse, stf_range(count), x, y);
}

/* The lengths go from part of a warp to more points than a block has threads. */
static void each_phase_sees_all_of_the_one_before(void **state) {
    static const int64_t lengths[] = {1003, 2, 31, 32, 33, 1024, 1025, 2000};
    struct fixture *f = *state;
    stf_context *ctx = create_explained_context(f, 0);
    int64_t *found = fixture_alloc(f, MEMORY_PAGEABLE, 2000 * sizeof *found);
    for (size_t n = 0; n < COUNT_OF(lengths); n++) {
        const int64_t count = lengths[n];
        const stf_data x = make_line_of(ctx, count, 1, 0), y = make_line_of(ctx, count, 0, 0);
        record_reversals(ctx, count, x, y);
        if (n == 0)
            assert_kernels(f, 1, 1);
        assert_ok(ctx, stf_data_read(ctx, y, found, (size_t)count * sizeof *found));
        for (int64_t i = 0; i < count; i++)
            assert_int_equal(found[i], count - i);
    }
}

static void reductions_and_single_points_may_lie_between(void **state) {
    stf_context *ctx = create_explained_context(*state, 0);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 0),
                   opposite = make_scalar(ctx, 0);
    RUN(ctx, sum, stf_range(N), x, total);
    RUN(ctx, negate, stf_range(1), total, opposite);
    RUN(ctx, shift, stf_range(N), opposite, x);
    RUN(ctx, sum, stf_range(40), x, total);
    RUN(ctx, shift, stf_range(N), total, x);
    assert_kernels(*state, 1, 1);
    const int64_t front = 40 * 39 / 2 - 40 * SUM_OF_INDICES;
    assert_int_equal(read_int64(ctx, total), front);
    assert_line(ctx, x, 1, front - SUM_OF_INDICES);
}

STF_LOOP(add_to_sum, (i),
         (STF_SCALAR(int64_t, term), STF_EACH_IN(int64_t, x),
          STF_ACCUMULATE(STF_SUM(int64_t, total))),
         { *total += x + term; });

static void a_phase_may_reduce_into_the_scalar_that_it_reads(void **state) {
    stf_context *ctx = create_explained_context(*state, 0);
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 1);
    int64_t expected = 1;
    for (int n = 0; n < 3; n++) {
        RUN(ctx, add_to_sum, stf_range(N), total, x, total);
        expected += SUM_OF_INDICES + N * expected;
    }
    assert_kernels(*state, 1, 1);
    assert_int_equal(read_int64(ctx, total), expected);
}

STF_LOOP(coarsen, (i, j), (STF_IN(int64_t, fine), STF_EACH_OUT(int64_t, coarse)),
         { *coarse = STF_AT(fine, 2 * i, 2 * j) + STF_AT(fine, 2 * i + 1, 2 * j + 1); });
STF_LOOP(correct, (i, j), (STF_IN(int64_t, coarse), STF_EACH_INOUT(int64_t, fine)),
         { *fine += STF_AT(coarse, i / 2, j / 2); });

/* The coarse levels are temporaries, and one is stored in the other order. */
static void the_levels_of_a_multigrid_share_a_block(void **state) {
    enum { SIDE = 44, HALF = SIDE / 2, QUARTER = SIDE / 4 };
    struct fixture *f = *state;
    stf_context *ctx = create_explained_context(f, 0);
    int64_t(*cells)[SIDE] = fixture_alloc(f, MEMORY_PAGEABLE, SIDE * sizeof *cells);
    for (int64_t n = 0; n < SIDE * SIDE; n++)
        cells[n / SIDE][n % SIDE] = n;
    const stf_shape by_rows = {sizeof(int64_t), 2, {HALF, HALF}, {HALF, 1}, {0}};
    const stf_data levels[] = {
        stf_data_wrap_shape(ctx, cells, stf_shape_2d(SIDE, SIDE, sizeof(int64_t))),
        stf_data_create_shape(ctx, by_rows),
        stf_data_create_shape(ctx, stf_shape_2d(QUARTER, QUARTER, sizeof(int64_t)))};
    for (int n = 1; n <= 2; n++)
        RUN(ctx, coarsen, stf_box_of(ctx, levels[n]), levels[n - 1], levels[n]);
    for (int n = 2; n >= 1; n--) {
        RUN(ctx, correct, stf_box_of(ctx, levels[n - 1]), levels[n], levels[n - 1]);
        assert_ok(ctx, stf_data_destroy(ctx, levels[n]));
    }
    assert_kernels(f, 1, 1);
    assert_ok(ctx, stf_data_destroy(ctx, levels[0]));
    for (int64_t n = 0; n < SIDE * SIDE; n++) {
        const int64_t i = n % SIDE, j = n / SIDE;
        const int64_t half = 2 * (j / 2 * 2 * SIDE + i / 2 * 2) + (SIDE + 1);
        const int64_t quarter = 4 * (j / 4 * 4 * SIDE + i / 4 * 4) + 6 * (SIDE + 1);
        assert_int_equal(cells[j][i], n + half + quarter);
    }
}

static void phases_may_reach_one_datum_through_tiles(void **state) {
    stf_context *ctx = create_explained_context(*state, 0);
    const stf_data x = make_line(ctx, 1, 0), t = make_unwritten(ctx);
    const stf_data part = stf_tile(ctx, stf_data_split(ctx, t, 400, 0, 0, 0), 1, 0, 0, 0);
    RUN(ctx, twice, stf_range(N), x, t);
    RUN(ctx, add, stf_range(400), 1, part, part);
    RUN(ctx, twice, stf_range(N), t, x);
    assert_ok(ctx, stf_data_destroy(ctx, t));
    assert_kernels(*state, 1, 1);
    assert_part(ctx, x, 0, 400, 4, 0);
    assert_part(ctx, x, 400, 800, 4, 2);
    assert_part(ctx, x, 800, N, 4, 0);
}

static void phases_go_off_with_their_own_switch_or_with_fusion(void **state) {
    for (int fuses = 0; fuses < 2; fuses++) {
        stf_context *ctx =
            create_explained_context(*state, fuses ? STF_PASS_PHASES : STF_PASS_FUSE);
        const stf_data x = make_line(ctx, 1, 0), y = make_line(ctx, 0, 0);
        record_reversals(ctx, N, x, y);
        assert_kernels(*state, 4 - fuses, 0);
        assert_line(ctx, y, -1, N);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(each_phase_sees_all_of_the_one_before),
        FOLDER_TEST(reductions_and_single_points_may_lie_between),
        FOLDER_TEST(a_phase_may_reduce_into_the_scalar_that_it_reads),
        FOLDER_TEST(the_levels_of_a_multigrid_share_a_block),
        FOLDER_TEST(phases_may_reach_one_datum_through_tiles),
        FOLDER_TEST(phases_go_off_with_their_own_switch_or_with_fusion),
    };
    RUN_SUITE(argc, argv, tests);
}
