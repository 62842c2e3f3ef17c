/* STF_BY: broadcasts, transposes and reductions that keep indices, against sequential C. Integer
 * results are exact, in whatever order their terms combine. */
#include "support/folder.h"
#include "words.h"

#include <stdlib.h>
#include <string.h>

/* A matrix of words with rows of `width`, whose first index is contiguous, and vectors for it. */
struct arrays {
    stf_context *ctx;
    size_t width, height;
    uint32_t *a, *x, *y; /* x has an element for each column, and y for each row */
    stf_data matrix, by_i, by_j;
    stf_box box;
};

static struct arrays make_arrays(stf_context *ctx, size_t width, size_t height) {
    struct arrays m = {.ctx = ctx,
                       .width = width,
                       .height = height,
                       .a = make_words(width * height, 1),
                       .x = make_words(width, 2),
                       .y = make_words(height, 3)};
    m.matrix = make_data(ctx, stf_shape_2d(width, height, sizeof *m.a), m.a, width * height);
    m.by_i = make_data(ctx, stf_shape_1d(width, sizeof *m.a), m.x, width);
    m.by_j = make_data(ctx, stf_shape_1d(height, sizeof *m.a), m.y, height);
    m.box = stf_range_2d((int64_t)width, (int64_t)height);
    return m;
}

/* The host's arrays have become what the data should be. */
static void finish_arrays(const struct arrays *m) {
    finish_data(m->ctx, m->matrix, m->a, m->width * m->height * sizeof *m->a);
    finish_data(m->ctx, m->by_i, m->x, m->width * sizeof *m->a);
    finish_data(m->ctx, m->by_j, m->y, m->height * sizeof *m->a);
}

#define FOR_CELLS(m)                                                                               \
    for (size_t j = 0, n = 0; j < (m).height; j++)                                                 \
        for (size_t i = 0; i < (m).width; i++, n++)

/* They have teams within a warp and of a block, whole batches and parts, and rows that are split.
 */
static const size_t shapes[][2] = {{1, 1},      {3, 70},     {33, 5},   {0, 9},     {200, 130},
                                   {128, 4200}, {1030, 520}, {8192, 3}, {90001, 7}, {5, 110000}};

STF_LOOP(times, (i, j),
         (STF_EACH_IN(uint32_t, a), STF_BY((i), STF_EACH_IN(uint32_t, x)),
          STF_BY((j), STF_SUM(uint32_t, y))),
         { *y += a * x; });
STF_LOOP(add_transposed, (i, j),
         (STF_EACH_IN(uint32_t, a), STF_BY((j), STF_EACH_IN(uint32_t, y)),
          STF_ACCUMULATE(STF_BY((i), STF_SUM(uint32_t, x)))),
         { *x += a * y + (uint32_t)(i ^ j); });

static void products_with_a_matrix_and_its_transpose(void **state) {
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const struct arrays m =
            make_arrays(((struct fixture *)*state)->ctx, shapes[s][0], shapes[s][1]);
        RUN(m.ctx, times, m.box, m.matrix, m.by_i, m.by_j);
        RUN(m.ctx, add_transposed, m.box, m.matrix, m.by_j, m.by_i);
        memset(m.y, 0, m.height * sizeof *m.y);
        FOR_CELLS (m)
            m.y[j] += m.a[n] * m.x[i];
        FOR_CELLS (m)
            m.x[i] += m.a[n] * m.y[j] + (uint32_t)(i ^ j);
        finish_arrays(&m);
    }
}

STF_LOOP(row_top, (i, j), (STF_EACH_IN(uint32_t, a), STF_BY((j), STF_MAX(uint32_t, top))),
         { *top = a > *top ? a : *top; });
STF_LOOP(row_gaps, (i, j),
         (STF_EACH_IN(uint32_t, a), STF_BY((j), STF_EACH_IN(uint32_t, top)),
          STF_EACH_OUT(uint32_t, gap), STF_BY((j), STF_ACCUMULATE(STF_SUM(uint32_t, total)))),
         {
             *gap = top - a;
             *total += *gap;
         });
STF_LOOP(row_scale, (i, j),
         (STF_EACH_IN(uint32_t, gap), STF_BY((j), STF_EACH_IN(uint32_t, total)),
          STF_BY((i), STF_EACH_IN(uint32_t, x)), STF_EACH_OUT(uint32_t, a)),
         { *a = gap * total + x; });

static void loops_that_need_their_own_row_fuse_where_a_block_holds_it(void **state) {
    stf_context *ctx = create_explained_context(*state, 0);
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const struct arrays m = make_arrays(ctx, shapes[s][0], shapes[s][1]);
        const uint64_t before = counters_of(ctx).fused_loops;
        const stf_data top = stf_data_create(ctx, m.height, sizeof *m.a);
        const stf_data gaps =
            stf_data_create_shape(ctx, stf_shape_2d(m.width, m.height, sizeof *m.a));
        RUN(ctx, row_top, m.box, m.matrix, top);
        RUN(ctx, row_gaps, m.box, m.matrix, top, gaps, m.by_j);
        RUN(ctx, row_scale, m.box, gaps, m.by_j, m.by_i, m.matrix);
        assert_ok(ctx, stf_data_destroy(ctx, top));
        assert_ok(ctx, stf_data_destroy(ctx, gaps));
        uint32_t *tops = calloc(m.height, sizeof *tops);
        assert_non_null(tops);
        FOR_CELLS (m)
            tops[j] = m.a[n] > tops[j] ? m.a[n] : tops[j];
        FOR_CELLS (m)
            m.y[j] += tops[j] - m.a[n];
        FOR_CELLS (m)
            m.a[n] = (tops[j] - m.a[n]) * m.y[j] + m.x[i];
        free(tops);
        finish_arrays(&m);
        if (world_has_cuda() && m.width > 1)
            assert_int_equal(counters_of(ctx).fused_loops - before, m.width <= 8192 ? 2 : 0);
    }
    const char *text = explanation_of(*state);
    if (!world_has_cuda())
        return;
    assert_contains(text, "threads a row, held in registers");
    assert_contains(text, "'top' of task 1 is needed by its own row");
}

STF_LOOP(transpose, (i, j), (STF_BY((j, i), STF_EACH_IN(uint32_t, a)), STF_EACH_OUT(uint32_t, b)),
         { *b = a + (uint32_t)i; });

static void a_transpose_goes_through_tiles_if_its_sides_are_long(void **state) {
    static const size_t sides[][2] = {{5, 7}, {257, 190}, {700, 801}, {3, 20000}};
    stf_context *ctx = create_explained_context(*state, 0);
    for (size_t s = 0; s < COUNT_OF(sides); s++) {
        const struct arrays m = make_arrays(ctx, sides[s][0], sides[s][1]);
        const stf_data turned =
            stf_data_create_shape(ctx, stf_shape_2d(m.height, m.width, sizeof *m.a));
        uint32_t *expected = make_words(m.width * m.height, 0);
        RUN(ctx, transpose, stf_box_of(ctx, turned), m.matrix, turned);
        FOR_CELLS (m)
            expected[i * m.height + j] = m.a[n] + (uint32_t)j;
        finish_data(ctx, turned, expected, m.width * m.height * sizeof *m.a);
        finish_arrays(&m);
    }
    const char *text = explanation_of(*state);
    if (world_has_cuda())
        assert_contains(text, "tiles through shared memory");
}

static void inputs_keep_their_values_from_before_the_loop(void **state) {
    const struct arrays m = make_arrays(((struct fixture *)*state)->ctx, 90, 90);
    uint32_t *a = make_words(m.width * m.height, 1), *x = make_words(m.width, 2);
    RUN(m.ctx, times, m.box, m.matrix, m.by_i, m.by_i);
    RUN(m.ctx, transpose, m.box, m.matrix, m.matrix);
    memset(m.x, 0, m.width * sizeof *m.x);
    FOR_CELLS (m)
        m.x[j] += a[n] * x[i];
    FOR_CELLS (m)
        m.a[n] = a[i * m.width + j] + (uint32_t)i;
    free(a);
    free(x);
    finish_arrays(&m);
}

STF_DEFINITIONS(
    places, typedef struct { int64_t value, where, spare[9]; } place;
    static inline place lower(place a, place b) {
        return b.value < a.value || (b.value == a.value && b.where < a.where) ? b : a;
    } static inline place nowhere(void) {
        place none = {INT64_MAX, -1, {0}};
        return none;
    });

/* Its points are numbered from the origin (-2, 10, 0). */
#define LOWEST(name, ...)                                                                          \
    STF_LOOP_USING(name, (places), (i, j, k),                                                      \
                   (STF_EACH_IN(uint32_t, a),                                                      \
                    STF_BY((__VA_ARGS__), STF_REDUCE(place, best, lower, nowhere()))),             \
                   {                                                                               \
                       place own = nowhere();                                                      \
                       own.value = a % 1000;                                                       \
                       own.where = i + 2 + 1000 * (j - 10) + 1000000 * k;                          \
                       *best = lower(*best, own);                                                  \
                   })
LOWEST(lowest_by_i, i);
LOWEST(lowest_by_j, j);
LOWEST(lowest_by_k_i, k, i);
LOWEST(lowest_by_j_k, j, k);

static void check_lowest(stf_context *ctx, const stf_loop *loop, unsigned count,
                         const unsigned *by) {
    static const size_t extent[] = {37, 290, 6};
    static const int64_t origin[] = {-2, 10, 0};
    uint32_t *a = make_words(extent[0] * extent[1] * extent[2], 4);
    const stf_data cube = make_data(ctx, stf_shape_3d(extent[0], extent[1], extent[2], sizeof *a),
                                    a, extent[0] * extent[1] * extent[2]);
    const size_t width = extent[by[0]], height = count > 1 ? extent[by[1]] : 1;
    place *expected = calloc(width * height, sizeof *expected);
    assert_non_null(expected);
    const stf_data best = make_data(ctx,
                                    count > 1 ? stf_shape_2d(width, height, sizeof(place))
                                              : stf_shape_1d(width, sizeof(place)),
                                    expected, width * height);
    assert_ok(ctx, stf_data_set_origin(ctx, cube, origin[0], origin[1], 0, 0));
    assert_ok(ctx,
              stf_data_set_origin(ctx, best, origin[by[0]], count > 1 ? origin[by[1]] : 0, 0, 0));

    /* The results at the rim lie outside the box, and keep their zeros. */
    const stf_box box = stf_interior(stf_box_of(ctx, cube), 1);
    assert_ok(ctx, stf_record_loop(ctx, &(stf_loop_params){.loop = loop, .box = box},
                                   (stf_arg[]){stf_in(cube), stf_out(best)}, 2));
    size_t at[3];
    for (at[2] = 1; at[2] + 1 < extent[2]; at[2]++) {
        for (at[1] = 1; at[1] + 1 < extent[1]; at[1]++) {
            for (at[0] = 1; at[0] + 1 < extent[0]; at[0]++) {
                const place own = {a[at[0] + extent[0] * (at[1] + extent[1] * at[2])] % 1000,
                                   (int64_t)(at[0] + 1000 * at[1] + 1000000 * at[2]),
                                   {0}};
                place *row = &expected[at[by[0]] + (count > 1 ? width * at[by[1]] : 0)];
                *row = row->where == 0 ? own : lower(*row, own);
            }
        }
    }
    finish_data(ctx, best, expected, width * height * sizeof *expected);
    assert_ok(ctx, stf_data_destroy(ctx, cube));
    free(a);
}

static void a_custom_reduction_keeps_any_indices_in_any_order(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    check_lowest(ctx, &lowest_by_i, 1, (unsigned[]){0});
    check_lowest(ctx, &lowest_by_j, 1, (unsigned[]){1});
    check_lowest(ctx, &lowest_by_k_i, 2, (unsigned[]){2, 0});
    check_lowest(ctx, &lowest_by_j_k, 2, (unsigned[]){1, 2});
}

STF_LOOP(count_far, (i, j), (STF_BY((j), STF_SUM(int64_t, total))), { *total += i + j; });

static void indices_may_need_64_bits(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const int64_t far = INT64_C(1) << 40;
    const stf_data totals = stf_data_create(ctx, 3, sizeof(int64_t));
    int64_t found[3];
    RUN(ctx, count_far, stf_box_2d(far, far + 5001, 0, 3), totals);
    READ(ctx, totals, found);
    for (int64_t j = 0; j < 3; j++)
        assert_int_equal(found[j], 5001 * (far + j + 2500));
}

STF_LOOP(harmonic, (i, j), (STF_BY((j), STF_SUM(float, total))),
         { *total += 1 / (float)(1 + i + j); });

static void floats_give_the_same_bits_in_every_run(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data totals = stf_data_create(ctx, 2, sizeof(float));
    float first[2], again[2];
    for (int run = 0; run < 4; run++) {
        RUN(ctx, harmonic, stf_range_2d(100000, 2), totals);
        assert_ok(ctx, stf_data_read(ctx, totals, run == 0 ? first : again, sizeof first));
        assert_true(fabs(first[0] - 12.0901) < 0.002 &&
                    (run == 0 || (again[0] == first[0] && again[1] == first[1])));
    }
}

STF_LOOP(spread, (i, j),
         (STF_NEAR(uint32_t, a, 1, 0), STF_BY((i), STF_EACH_IN(uint32_t, x)),
          STF_BY((j), STF_EACH_IN(uint32_t, y)), STF_EACH_OUT(uint32_t, b)),
         { *b = x * STF_AT(a, i - 1, j) + y * STF_AT(a, i + 1, j); });

static void a_stencil_kernel_takes_broadcasts(void **state) {
    const struct arrays m = make_arrays(((struct fixture *)*state)->ctx, 80, 50);
    const stf_data other =
        make_data(m.ctx, stf_shape_2d(m.width, m.height, sizeof *m.a), m.a, m.width * m.height);
    uint32_t *b = make_words(m.width * m.height, 1);
    stf_repeat(m.ctx, 3) {
        RUN(m.ctx, spread, stf_box_2d(1, 79, 0, 50), m.matrix, m.by_i, m.by_j, other);
        RUN(m.ctx, spread, stf_box_2d(1, 79, 0, 50), other, m.by_i, m.by_j, m.matrix);
    }
    for (int sweep = 0; sweep < 6; sweep++) {
        const uint32_t *from = sweep % 2 ? b : m.a;
        uint32_t *to = sweep % 2 ? m.a : b;
        FOR_CELLS (m)
            to[n] = i == 0 || i == 79 ? to[n] : m.x[i] * from[n - 1] + m.y[j] * from[n + 1];
    }
    finish_data(m.ctx, other, b, m.width * m.height * sizeof *b);
    finish_arrays(&m);
    assert_int_equal(counters_of(m.ctx).stencil_loops, world_has_cuda() ? 2 : 0);
}

STF_LOOP(offset, (j), (STF_VALUE(uint32_t, by), STF_EACH_INOUT(uint32_t, y)),
         { *y = *y * by + (uint32_t)j; });

static void a_loop_over_the_results_runs_at_the_end_of_each_row(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const struct arrays m = make_arrays(ctx, shapes[s][0], shapes[s][1]);
        const uint64_t before = counters_of(ctx).folded_loops;
        RUN(ctx, times, m.box, m.matrix, m.by_i, m.by_j);
        RUN(ctx, offset, stf_range((int64_t)m.height), 3, m.by_j);
        RUN(ctx, offset, stf_range((int64_t)m.height), 5, m.by_j);
        RUN(ctx, add_transposed, m.box, m.matrix, m.by_j, m.by_i);
        RUN(ctx, offset, stf_range((int64_t)m.width), 7, m.by_i);
        memset(m.y, 0, m.height * sizeof *m.y);
        FOR_CELLS (m)
            m.y[j] += m.a[n] * m.x[i];
        for (uint32_t j = 0; j < m.height; j++)
            m.y[j] = (m.y[j] * 3 + j) * 5 + j;
        FOR_CELLS (m)
            m.x[i] += m.a[n] * m.y[j] + (uint32_t)(i ^ j);
        for (uint32_t i = 0; i < m.width; i++)
            m.x[i] = m.x[i] * 7 + i;
        finish_arrays(&m);
        if (world_has_cuda() && m.width > 1)
            assert_int_equal(counters_of(ctx).folded_loops - before, 3);
    }
}

STF_LOOP(add_to, (j), (STF_EACH_IN(uint32_t, y), STF_EACH_INOUT(uint32_t, x)), { *x += y; });

static void it_waits_for_all_rows_if_it_writes_what_they_read(void **state) {
    const struct arrays m = make_arrays(((struct fixture *)*state)->ctx, 300, 300);
    RUN(m.ctx, times, m.box, m.matrix, m.by_i, m.by_j);
    RUN(m.ctx, add_to, stf_range(300), m.by_j, m.by_i);
    memset(m.y, 0, m.height * sizeof *m.y);
    FOR_CELLS (m)
        m.y[j] += m.a[n] * m.x[i];
    for (size_t j = 0; j < m.height; j++)
        m.x[j] += m.y[j];
    finish_arrays(&m);
    assert_int_equal(counters_of(m.ctx).folded_loops, 0);
}

static void one_index_sees_packed_data_as_flat(void **state) {
    struct arrays m = make_arrays(((struct fixture *)*state)->ctx, 12, 6);
    assert_ok(m.ctx, stf_data_destroy(m.ctx, m.by_i));
    m.by_i = make_data(m.ctx, stf_shape_2d(4, 3, sizeof *m.x), m.x, 12);
    assert_ok(m.ctx, stf_data_set_origin(m.ctx, m.by_i, -1, 5, 0, 0));
    RUN(m.ctx, add_transposed, m.box, m.matrix, m.by_j, m.by_i);
    RUN(m.ctx, times, m.box, m.matrix, m.by_i, m.by_j);
    FOR_CELLS (m)
        m.x[i] += m.a[n] * m.y[j] + (uint32_t)(i ^ j);
    memset(m.y, 0, m.height * sizeof *m.y);
    FOR_CELLS (m)
        m.y[j] += m.a[n] * m.x[i];
    finish_arrays(&m);
}

STF_LOOP(by_output, (i, j), (STF_BY((j), STF_EACH_OUT(uint32_t, y))), { *y = 0; });
STF_LOOP(by_twice, (i, j), (STF_BY((j, j), STF_EACH_IN(uint32_t, y))), {});
STF_LOOP(by_all, (i, j), (STF_BY((j, i), STF_SUM(uint32_t, y))), {});
STF_LOOP(by_both, (i, j), (STF_BY((j), STF_SUM(uint32_t, y)), STF_BY((i), STF_SUM(uint32_t, x))),
         {});
STF_LOOP(gather, (i, j), (STF_IN(uint32_t, x), STF_BY((j), STF_SUM(uint32_t, y))), { *y += x[i]; });

static void a_misuse_names_the_parameter_and_the_rule(void **state) {
    const struct arrays m = make_arrays(((struct fixture *)*state)->ctx, 4, 6);
    stf_context *ctx = m.ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    assert_run_refused(ctx, invalid, "'y' has STF_BY", by_output, m.box, m.by_j);
    assert_run_refused(ctx, invalid, "'y' lists an index twice", by_twice, m.box, m.by_j);
    assert_run_refused(ctx, invalid, "'y' keeps every index", by_all, m.box, m.matrix);
    assert_run_refused(ctx, invalid, "'x' must keep the same indices", by_both, m.box, m.by_j,
                       m.by_i);
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "it has 4 elements from 0, and 'j' has 6 values",
                       times, m.box, m.matrix, m.by_j, m.by_i);
    stf_shape with_gaps = stf_shape_2d(4, 6, sizeof *m.a);
    with_gaps.stride[1] = 5;
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "has rank 2, but its STF_BY lists 1", times, m.box,
                       m.matrix, stf_data_create_shape(ctx, with_gaps), m.by_j);
    assert_run_refused(ctx, STF_ERROR_OVERLAP, "only an input by value may overlap", gather, m.box,
                       m.by_j, m.by_j);
    finish_arrays(&m);
}

static void text_numbers_its_indices(void **state) {
    stf_param params[] = {{.kind = STF_PARAM_EACH_IN_BY,
                           .type = "uint32_t",
                           .name = "x",
                           .size = 4,
                           .reserved = {0, STF_INDICES(0)}},
                          {.kind = STF_PARAM_BIT_OR,
                           .type = "uint32_t",
                           .name = "y",
                           .size = 4,
                           .reserved = {0, STF_INDICES(2)}}};
    const stf_loop_source source = {
        .indices = "i, j", .params = params, .param_count = 2, .body = "*y |= x >> j;"};
    const struct arrays m = make_arrays(((struct fixture *)*state)->ctx, 4, 30);
    const stf_loop *loop = NULL;
    assert_status(m.ctx, stf_loop_create(m.ctx, &source, &loop), STF_ERROR_INVALID_ARGUMENT);
    assert_message(m.ctx, "'y' lists an index that the loop lacks");
    params[1].reserved[1] = STF_INDICES(1);
    assert_ok(m.ctx, stf_loop_create(m.ctx, &source, &loop));
    if (world_has_cuda()) {
        assert_ok(m.ctx, stf_record_loop(m.ctx, &(stf_loop_params){.loop = loop, .box = m.box},
                                         (stf_arg[]){stf_in(m.by_i), stf_out(m.by_j)}, 2));
        FOR_CELLS (m)
            m.y[j] = (i != 0 ? m.y[j] : 0) | m.x[i] >> j;
    }
    finish_arrays(&m);
}

STF_LOOP(peek, (i, j), (STF_BY((j), STF_SUM(uint32_t, y)), STF_IN(uint32_t, x)),
         { *y += STF_AT(x, i); });

static void the_checking_mode_finds_an_index_out_of_range(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    const struct arrays m = make_arrays(ctx, 4, 6);
    RUN(ctx, peek, m.box, m.by_j, m.by_i);
    FOR_CELLS (m)
        m.y[j] = (i != 0 ? m.y[j] : 0) + m.x[i];
    const stf_data spare = stf_data_create(ctx, m.height, sizeof *m.y);
    assert_ok(ctx, stf_submit(ctx));
    RUN(ctx, peek, stf_range_2d(5, 6), spare, m.by_i);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_RANGE);
    assert_message(ctx, "STF_AT(x, 4) is out of range");
    finish_arrays(&m);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(products_with_a_matrix_and_its_transpose),
        FOLDER_TEST(loops_that_need_their_own_row_fuse_where_a_block_holds_it),
        FOLDER_TEST(a_transpose_goes_through_tiles_if_its_sides_are_long),
        TEST(inputs_keep_their_values_from_before_the_loop),
        TEST(a_custom_reduction_keeps_any_indices_in_any_order),
        TEST(indices_may_need_64_bits),
        TEST(floats_give_the_same_bits_in_every_run),
        TEST(a_stencil_kernel_takes_broadcasts),
        TEST(a_loop_over_the_results_runs_at_the_end_of_each_row),
        TEST(it_waits_for_all_rows_if_it_writes_what_they_read),
        TEST(one_index_sees_packed_data_as_flat),
        TEST(a_misuse_names_the_parameter_and_the_rule),
        TEST(text_numbers_its_indices),
        TEST(the_checking_mode_finds_an_index_out_of_range),
    };
    RUN_SUITE(argc, argv, tests);
}
