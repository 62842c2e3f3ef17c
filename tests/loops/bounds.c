/* STF_UPPER_BOUND: loops whose length is a datum. */
#include "words.h"

static stf_data make_bound(stf_context *ctx, int64_t value) {
    return make_data(ctx, stf_shape_1d(1, sizeof value), &value, 1);
}

STF_LOOP(triple, (i),
         (STF_UPPER_BOUND(i, int64_t, n), STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
         { *y = 3 * x; });
STF_LOOP(add_up, (i),
         (STF_UPPER_BOUND(i, int64_t, n), STF_EACH_IN(uint32_t, y), STF_SUM(uint32_t, sum)),
         { *sum += y; });

static void only_points_below_the_bound_run_and_a_new_bound_is_a_hit(void **state) {
    static const int64_t sides[] = {40, 3000, 540000};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t s = 0; s < COUNT_OF(sides); s++) {
        const int64_t side = sides[s];
        const int64_t bounds[] = {INT64_MIN, 4, 6, 37, side - 131, side, INT64_MAX};
        const uint64_t misses = counters_of(ctx).misses;
        for (size_t b = 0; b < COUNT_OF(bounds); b++) {
            const struct words x = words_of(ctx, (size_t)side + 2, 1),
                               y = words_of(ctx, x.count, 2);
            const struct words sum = words_of(ctx, 1, 3);
            const stf_data n = make_bound(ctx, bounds[b]);
            RUN(ctx, triple, stf_box_1d(5, side), n, x.data, y.data);
            RUN(ctx, add_up, stf_box_1d(5, side), n, y.data, sum.data);
            sum.at[0] = 0;
            for (int64_t i = 5; i < side && i < bounds[b]; i++)
                sum.at[0] += y.at[i] = 3 * x.at[i];
            finish_words(ctx, y);
            finish_words(ctx, sum);
            finish_words(ctx, x);
            assert_ok(ctx, stf_data_destroy(ctx, n));
        }
        assert_true(counters_of(ctx).misses - misses <= 1);
    }
}

STF_LOOP(as_unsigned, (i), (STF_UPPER_BOUND(i, uint64_t, n), STF_EACH_INOUT(uint32_t, y)),
         { *y += 1; });

static void loops_may_take_one_bound_for_different_types(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words x = words_of(ctx, 100, 1), y = words_of(ctx, 100, 2);
    const stf_data n = make_bound(ctx, -1);
    RUN(ctx, triple, stf_range(100), n, x.data, y.data);
    RUN(ctx, as_unsigned, stf_range(100), n, y.data);
    for (size_t i = 0; i < y.count; i++)
        y.at[i]++;
    finish_words(ctx, y);
    finish_words(ctx, x);
}

STF_LOOP(corner, (i, j),
         (STF_UPPER_BOUND(i, int64_t, m), STF_UPPER_BOUND(j, int64_t, n),
          STF_EACH_OUT(uint32_t, a)),
         { *a = (uint32_t)(i * j); });
STF_LOOP(row_sums, (i, j),
         (STF_UPPER_BOUND(i, int64_t, m), STF_UPPER_BOUND(j, int64_t, n), STF_EACH_IN(uint32_t, a),
          STF_BY((j), STF_SUM(uint32_t, sum))),
         { *sum += a + 1; });

static void each_index_may_have_one_and_a_row_past_it_has_the_identity(void **state) {
    enum { WIDTH = 300, HEIGHT = 140, M = 77, N = 100 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t count = (size_t)WIDTH * HEIGHT;
    uint32_t *a = make_words(count, 1);
    const stf_data matrix = make_data(ctx, stf_shape_2d(WIDTH, HEIGHT, sizeof *a), a, count);
    const struct words sums = words_of(ctx, HEIGHT, 2);
    const stf_data m = make_bound(ctx, M), n = make_bound(ctx, N);
    RUN(ctx, corner, stf_range_2d(WIDTH, HEIGHT), m, n, matrix);
    RUN(ctx, row_sums, stf_range_2d(WIDTH, HEIGHT), m, n, matrix, sums.data);
    memset(sums.at, 0, HEIGHT * sizeof *sums.at);
    for (uint32_t j = 0; j < N; j++)
        for (uint32_t i = 0; i < M; i++)
            sums.at[j] += (a[j * WIDTH + i] = i * j) + 1;
    finish_data(ctx, matrix, a, count * sizeof *a);
    finish_words(ctx, sums);
}

/* Each number n leads to 2n + 1 and 2n + 2, and so the search goes down a binary tree. */
STF_LOOP(expand, (i),
         (STF_UPPER_BOUND(i, int32_t, length), STF_EACH_IN(int32_t, node),
          STF_INOUT(uint32_t, depth), STF_OUT(int32_t, next), STF_INOUT(int32_t, found)),
         {
             for (int32_t child = 2 * node + 1;
                  child <= 2 * node + 2 && child < STF_EXTENT(depth, 0); child++) {
                 depth[child] = depth[node] + 1;
                 next[stf_atomic_add_i32(found, 1)] = child;
             }
         });
STF_LOOP(clear, (i), (STF_EACH_OUT(int32_t, length)), { *length = 0; });

static void a_frontier_grows_and_ends_inside_a_while(void **state) {
    enum { NODES = 40000 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words depth = words_of(ctx, NODES, 1);
    stf_data queues[2], lengths[2];
    for (int n = 0; n < 2; n++) {
        queues[n] = stf_data_create(ctx, NODES, sizeof(int32_t));
        lengths[n] = stf_data_scalar(ctx, sizeof(int32_t));
        assert_ok(ctx, stf_fill(ctx, queues[n], stf_value(int32_t, 0)));
        assert_ok(ctx, stf_fill(ctx, lengths[n], stf_value(int32_t, n == 0)));
    }
    stf_while(ctx, lengths[0], 100) {
        for (int n = 0; n < 2; n++) {
            RUN(ctx, expand, stf_range(NODES), lengths[n], queues[n], depth.data, queues[1 - n],
                lengths[1 - n]);
            RUN(ctx, clear, stf_range(1), lengths[n]);
        }
    }
    for (size_t node = 1; node < NODES; node++)
        depth.at[node] = depth.at[(node - 1) / 2] + 1;
    finish_words(ctx, depth);
    assert_int_equal(counters_of(ctx).resident_blocks, world_has_cuda());
}

STF_LOOP(grow, (i), (STF_UPPER_BOUND(i, int64_t, n), STF_INOUT(int64_t, count)),
         { stf_atomic_add_i64(count, 1); });

static void the_bound_is_its_value_from_before_the_loop(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data n = make_bound(ctx, 3000);
    RUN(ctx, grow, stf_range(100000), n, n);
    assert_int_equal(read_int64(ctx, n), 6000);
}

STF_LOOP(twice_bounded, (i), (STF_UPPER_BOUND(i, int, m), STF_UPPER_BOUND(i, int, n)), {});

static void a_misuse_names_the_parameter_and_the_rule(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words x = words_of(ctx, 1, 1);
    const stf_data two = stf_data_create(ctx, 2, sizeof(int64_t));
    assert_run_refused(ctx, STF_ERROR_INVALID_ARGUMENT,
                       "'n' bounds an index that has a bound already", twice_bounded, stf_range(1),
                       x.data, x.data);
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "has 2 elements, and must have one", as_unsigned,
                       stf_range(1), two, x.data);
    finish_words(ctx, x);

    stf_param param = {.kind = STF_PARAM_UPPER_BOUND,
                       .type = "float",
                       .name = "n",
                       .size = 4,
                       .reserved = {0, STF_BOUNDED_INDEX(1)}};
    const stf_loop_source source = {.indices = "i", .params = &param, .param_count = 1, .body = ""};
    const stf_loop *loop = NULL;
    assert_status(ctx, stf_loop_create(ctx, &source, &loop), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "'n' must bound one of the loop's indices");
    param.reserved[1] = STF_BOUNDED_INDEX(0);
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    assert_status(ctx, stf_loop_check(ctx, loop), STF_ERROR_COMPILE);
    assert_message(ctx, "STF_UPPER_BOUND takes an integer type");
}

STF_LOOP(peek, (i), (STF_UPPER_BOUND(i, int64_t, n), STF_INOUT(uint32_t, x)),
         { STF_AT(x, i) += 1; });

static void the_checking_mode_looks_only_below_the_bound(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    const struct words x = words_of(ctx, 1, 1);
    RUN(ctx, peek, stf_range(9), make_bound(ctx, 1), x.data);
    assert_ok(ctx, stf_submit(ctx));
    RUN(ctx, peek, stf_range(9), make_bound(ctx, 2), x.data);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_RANGE);
    assert_message(ctx, "STF_AT(x, 1) is out of range");
    free(x.at);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(only_points_below_the_bound_run_and_a_new_bound_is_a_hit),
        TEST(loops_may_take_one_bound_for_different_types),
        TEST(each_index_may_have_one_and_a_row_past_it_has_the_identity),
        TEST(a_frontier_grows_and_ends_inside_a_while),
        TEST(the_bound_is_its_value_from_before_the_loop),
        TEST(a_misuse_names_the_parameter_and_the_rule),
        TEST(the_checking_mode_looks_only_below_the_bound),
    };
    RUN_SUITE(argc, argv, tests);
}
