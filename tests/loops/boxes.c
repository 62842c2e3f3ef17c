/* Which indices a loop visits, and which elements they name. */
#include "loops.h"

STF_LOOP(visit_1d, (i), (STF_EACH_INOUT(int32_t, cell)), { *cell += 1 + (int32_t)i; });
STF_LOOP(visit_2d, (i, j), (STF_EACH_INOUT(int32_t, cell)), { *cell += 1 + (int32_t)(i + 3 * j); });
STF_LOOP(visit_3d, (i, j, k), (STF_EACH_INOUT(int32_t, cell)),
         { *cell += 1 + (int32_t)(i + 3 * j + 5 * k); });
STF_LOOP(visit_4d, (i, j, k, l), (STF_INOUT(int32_t, cells)),
         { STF_AT(cells, i, j, k, l) += 1 + (int32_t)(i + 3 * j + 5 * k + 7 * l); });

static void visit(stf_context *ctx, stf_box box, stf_data cells) {
    if (box.rank == 1)
        RUN(ctx, visit_1d, box, cells);
    else if (box.rank == 2)
        RUN(ctx, visit_2d, box, cells);
    else if (box.rank == 3)
        RUN(ctx, visit_3d, box, cells);
    else
        RUN(ctx, visit_4d, box, cells);
}

static void check_visits(struct fixture *f, stf_shape shape, int64_t rim, int64_t first) {
    static const int64_t weights[] = {1, 3, 5, 7};
    const size_t count = stf_shape_count(&shape);
    int32_t *cells = fixture_alloc(f, MEMORY_PAGEABLE, count * sizeof *cells);
    const stf_data data = stf_data_wrap_shape(f->ctx, cells, shape);
    assert_ok(f->ctx, stf_data_set_origin(f->ctx, data, first, shape.rank > 1 ? 10 : 0, 0, 0));
    const stf_box whole = stf_box_of(f->ctx, data);
    const stf_box box = stf_interior(whole, rim);
    visit(f->ctx, box, data);
    assert_ok(f->ctx, stf_data_destroy(f->ctx, data));

    for (size_t n = 0; n < count; n++) {
        int64_t expected = 1;
        bool inside = true;
        for (size_t d = 0, rest = n; d < shape.rank; rest /= shape.extent[d++]) {
            const int64_t index = whole.lower[d] + (int64_t)(rest % shape.extent[d]);
            inside &= index >= box.lower[d] && index < box.upper[d];
            expected += weights[d] * index;
        }
        if (cells[n] != (inside ? (int32_t)expected : 0))
            fail_msg("rank %u, rim %d: element %zu is %d", shape.rank, (int)rim, n, cells[n]);
    }
}

static void each_point_is_visited_once(void **state) {
    const stf_shape shapes[] = {
        stf_shape_1d(1, 4),
        stf_shape_1d(257, 4),
        stf_shape_1d(3000001, 4),
        stf_shape_2d(3, 70001, 4),
        stf_shape_2d(1030, 515, 4),
        stf_shape_3d(161, 50, 60, 4),
        stf_shape_4d(130, 9, 20, 30, 4),
        stf_shape_3d(33, 5, 70, 4),
        stf_shape_3d(1, 1, 300000, 4),
        stf_shape_4d(7, 6, 5, 40, 4),
        stf_shape_4d(1, 1, 3, 100000, 4),
    };
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++)
        for (int64_t way = 0; way < 4; way++) /* the last two need 64 bits */
            check_visits(*state, shapes[s], way % 2, way < 2 ? -200 : -(INT64_C(1) << 40));
}

STF_LOOP(laplace, (i, j), (STF_IN(int32_t, u), STF_EACH_OUT(int32_t, out)), {
    *out = STF_AT(u, i - 1, j) + 10 * STF_AT(u, i, j + 1) + 1000 * (int32_t)STF_EXTENT(u, 1);
});

static void indexing_respects_strides_and_halos(void **state) {
    struct fixture *f = *state;
    int32_t(*u)[9] = fixture_alloc(f, MEMORY_PAGEABLE, 5 * sizeof *u); /* the last index fastest */
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 9; j++)
            u[i][j] = 7 * i + j;
    const stf_shape padded = {sizeof(int32_t), 2, {5, 6}, {9, 1}, {0}};
    const stf_data from = stf_data_wrap_shape(f->ctx, u, padded);
    const stf_data to = stf_data_create_shape(f->ctx, stf_shape_2d(3, 4, sizeof(int32_t)));
    assert_ok(f->ctx, stf_data_set_origin(f->ctx, from, -1, -1, 0, 0));
    RUN(f->ctx, laplace, stf_box_of(f->ctx, to), from, to);

    int32_t out[4][3];
    READ(f->ctx, to, out);
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 4; j++)
            assert_int_equal(out[j][i], u[i][j + 1] + 10 * u[i + 1][j + 2] + 6000);
}

static void one_index_sees_packed_data_as_a_row(void **state) {
    struct fixture *f = *state;
    const stf_data cells = stf_data_create_shape(f->ctx, stf_shape_2d(3, 2, sizeof(int32_t)));
    assert_ok(f->ctx, stf_fill(f->ctx, cells, stf_value(int32_t, 0)));
    RUN(f->ctx, visit_1d, stf_range(6), cells);
    int32_t seen[6];
    READ(f->ctx, cells, seen);
    assert_memory_equal(seen, ((int32_t[]){1, 2, 3, 4, 5, 6}), sizeof seen);
}

static void tiles_are_indexed_from_their_own_origin(void **state) {
    struct fixture *f = *state;
    const stf_data cells = stf_data_create_shape(f->ctx, stf_shape_2d(5, 4, sizeof(int32_t)));
    assert_ok(f->ctx, stf_fill(f->ctx, cells, stf_value(int32_t, 0)));
    const stf_tiles tiles = stf_data_split(f->ctx, cells, 3, 2, 0, 0);
    for (int64_t n = 0; n < 4; n++) {
        const stf_data tile = stf_tile(f->ctx, tiles, (size_t)n % 2, (size_t)n / 2, 0, 0);
        assert_ok(f->ctx, stf_data_set_origin(f->ctx, tile, n % 2 * 3, n / 2 * 2, 0, 0));
        RUN(f->ctx, visit_2d, stf_box_of(f->ctx, tile), tile);
    }
    int32_t seen[4][5];
    READ(f->ctx, cells, seen);
    for (int n = 0; n < 20; n++)
        assert_int_equal(seen[n / 5][n % 5], 1 + n % 5 + 3 * (n / 5));
}

STF_LOOP(bump, (i), (STF_EACH_INOUT(uint8_t, byte)), { *byte += 1; });
STF_LOOP(bump_2d, (i, j), (STF_EACH_INOUT(uint8_t, byte)), { *byte += 1; });
STF_LOOP(count_ones, (i), (STF_EACH_IN(uint8_t, byte), STF_SUM(int64_t, ones)),
         { *ones += byte == 1; });
STF_LOOP(sum_indices, (i), (STF_SUM(uint64_t, sum), STF_MAX(int64_t, last)), {
    *sum += (uint64_t)i;
    *last = i > *last ? i : *last;
});

static void check_bytes(stf_context *ctx, stf_shape shape) {
    const int64_t count = (int64_t)stf_shape_count(&shape);
    const stf_data bytes = stf_data_create_shape(ctx, shape);
    const stf_data ones = stf_data_scalar(ctx, sizeof(int64_t));
    assert_ok(ctx, stf_fill(ctx, bytes, stf_value(uint8_t, 0)));
    if (shape.rank == 1)
        RUN(ctx, bump, stf_box_of(ctx, bytes), bytes);
    else
        RUN(ctx, bump_2d, stf_box_of(ctx, bytes), bytes);
    RUN(ctx, count_ones, stf_range(count), bytes, ones);
    assert_int_equal(read_int64(ctx, ones), count);
    assert_ok(ctx, stf_data_destroy(ctx, bytes));
}

static void indices_pass_32_bits(void **state) {
    struct fixture *f = *state;
    const uint64_t count = ((uint64_t)1 << 32) + 5;
    const stf_data sum = stf_data_scalar(f->ctx, sizeof(uint64_t));
    const stf_data last = stf_data_scalar(f->ctx, sizeof(int64_t));
    /* A CPU would take too long over all of them. */
    const uint64_t first = world() == WORLD_GPU ? 0 : count - 100001;
    RUN(f->ctx, sum_indices, stf_box_1d((int64_t)first, (int64_t)count), sum, last);
    assert_int_equal(read_int64(f->ctx, sum), (count - first) * ((first + count - 1) / 2));
    assert_int_equal(read_int64(f->ctx, last), count - 1);
    check_bytes(f->ctx, stf_shape_1d(world() == WORLD_GPU ? count : 100001, 1));
}

static void a_box_may_be_taller_than_a_grid(void **state) {
    struct fixture *f = *state;
    check_bytes(f->ctx, stf_shape_2d(world() == WORLD_GPU ? 256 : 16, 70000, 1));
    if (world() == WORLD_GPU)
        check_bytes(f->ctx, stf_shape_2d(1, 70000 * 256, 1));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(each_point_is_visited_once),
        TEST(indexing_respects_strides_and_halos),
        TEST(one_index_sees_packed_data_as_a_row),
        TEST(tiles_are_indexed_from_their_own_origin),
        TEST(indices_pass_32_bits),
        TEST(a_box_may_be_taller_than_a_grid),
    };
    RUN_SUITE(argc, argv, tests);
}
