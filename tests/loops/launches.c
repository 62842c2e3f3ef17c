/* Launches: bodies that see the hierarchy of threads. */
#include "loops.h"

enum { COUNT = 100003, BINS = 10 };

STF_LAUNCH(histogram, (STF_VALUE(int64_t, n), STF_INOUT(uint32_t, bins), STF_SUM(int64_t, seen)), {
    uint32_t *local = STF_BLOCK_MEMORY(uint32_t);
    const stf_span mine = STF_CYCLIC(STF_THREAD, stf_span_of(0, STF_EXTENT(bins, 0)));
    STF_FOR(bin, mine) {
        local[bin] = 0;
    }
    STF_SYNC_BLOCK();
    STF_FOR(i, STF_CYCLIC(STF_THREAD, STF_BLOCKED(STF_BLOCK, stf_span_of(0, n)))) {
        stf_atomic_add_u32(&local[i % STF_EXTENT(bins, 0)], 1);
        *seen += 1;
    }
    STF_SYNC_BLOCK();
    STF_FOR(bin, mine) {
        stf_atomic_add_u32(&bins[bin], local[bin]);
    }
});

static void blocks_share_memory_at_any_widths(void **state) {
    struct fixture *f = *state;
    static const stf_widths widths[] = {{0, 0, 40, {0}},
                                        {1, 1, 40, {0}},
                                        {7, 33, 40, {0}},
                                        {3000, 100, 40, {0}},
                                        {5, 1024, 60000, {0}}};
    const stf_data bins = stf_data_create(f->ctx, BINS, sizeof(uint32_t));
    const stf_data seen = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (size_t w = 0; w < sizeof widths / sizeof *widths; w++) {
        uint32_t found[BINS];
        assert_ok(f->ctx, stf_fill(f->ctx, bins, stf_value(uint32_t, 0)));
        RUN(f->ctx, histogram, widths[w], COUNT, bins, seen);
        READ(f->ctx, bins, found);
        for (int bin = 0; bin < BINS; bin++)
            assert_int_equal(found[bin], COUNT / BINS + (bin < COUNT % BINS));
        assert_int_equal(read_int64(f->ctx, seen), COUNT);
    }
}

STF_LAUNCH(share_out, (STF_INOUT(int64_t, cells)), {
    const stf_span all = stf_span_of(3, STF_EXTENT(cells, 0));
    STF_FOR(i, STF_CYCLIC(STF_GRID, all)) {
        stf_atomic_add_i64(&cells[i], 1);
    }
    STF_FOR(i, STF_BLOCKED(STF_GRID, all)) {
        stf_atomic_add_i64(&cells[i], 10);
    }
    STF_FOR(i, STF_BLOCKED(STF_THREAD, STF_CYCLIC(STF_BLOCK, all))) {
        stf_atomic_add_i64(&cells[i], 100);
    }
});

static void spans_are_shared_out_exactly(void **state) {
    struct fixture *f = *state;
    for (size_t count = 2; count < 100000; count *= 13) {
        int64_t *cells = fixture_alloc(f, MEMORY_PAGEABLE, count * sizeof *cells);
        const stf_data data = stf_data_wrap(f->ctx, cells, count, sizeof *cells);
        RUN(f->ctx, share_out, stf_widths_of(11, 48, 0), data);
        assert_ok(f->ctx, stf_data_destroy(f->ctx, data));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(cells[i], i < 3 ? 0 : 111);
    }
}

STF_LAUNCH(census, (STF_SUM(int64_t, threads), STF_MAX(int64_t, blocks), STF_INOUT(double, ranks)),
           {
               *threads += STF_RANK(STF_GRID) ==
                           STF_RANK(STF_BLOCK) * STF_SIZE(STF_THREAD) + STF_RANK(STF_THREAD);
               *blocks = STF_SIZE(STF_GRID) / STF_SIZE(STF_THREAD);
               stf_atomic_add_f64(ranks, (double)STF_RANK(STF_GRID));
           });

static void given_widths_are_kept(void **state) {
    struct fixture *f = *state;
    const int64_t expected = world_has_cuda() ? 300 * 70 : 300;
    const stf_data threads = stf_data_scalar(f->ctx, sizeof(int64_t));
    const stf_data blocks = stf_data_scalar(f->ctx, sizeof(int64_t));
    const stf_data ranks = stf_data_scalar(f->ctx, sizeof(double));
    assert_ok(f->ctx, stf_fill(f->ctx, ranks, stf_value(double, 0)));
    RUN(f->ctx, census, stf_widths_of(300, 70, 0), threads, blocks, ranks);
    assert_int_equal(read_int64(f->ctx, threads), expected);
    assert_int_equal(read_int64(f->ctx, blocks), 300);
    assert_int_equal((int64_t)read_double(f->ctx, ranks), expected * (expected - 1) / 2);
}

/* Each step reads what a distant block wrote in the one before. */
STF_LAUNCH(mirror,
           (STF_VALUE(int, steps), STF_OUT(int64_t, a), STF_OUT(int64_t, b),
            STF_SUM(int64_t, right)),
           {
               const int64_t n = STF_EXTENT(a, 0);
               const stf_span mine = STF_CYCLIC(STF_GRID, stf_span_of(0, n));
               STF_FOR(i, mine) {
                   a[i] = i;
               }
               for (int step = 0; step < steps; step++) {
                   STF_SYNC_GRID();
                   STF_FOR(i, mine) {
                       b[i] = a[n - 1 - i] + 1;
                   }
                   STF_SYNC_GRID();
                   STF_FOR(i, mine) {
                       a[i] = b[n - 1 - i] + 1;
                   }
               }
               STF_SYNC_GRID();
               STF_FOR(i, mine) {
                   *right += a[n - 1 - i] == n - 1 - i + 2 * (int64_t)steps;
               }
           });

static void a_grid_synchronises(void **state) {
    struct fixture *f = *state;
    const stf_data a = stf_data_create(f->ctx, COUNT, sizeof(int64_t));
    const stf_data b = stf_data_create(f->ctx, COUNT, sizeof(int64_t));
    const stf_data right = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (size_t blocks = 0; blocks < 4; blocks++) {
        RUN(f->ctx, mirror, stf_widths_of(blocks, 0, 0), 20, a, b, right);
        assert_int_equal(read_int64(f->ctx, right), COUNT);
    }
    stf_repeat(f->ctx, 3) {
        RUN(f->ctx, mirror, stf_widths_of(0, 0, 0), 2, a, b, right);
    }
    assert_int_equal(read_int64(f->ctx, right), COUNT);
    if (!world_has_cuda())
        return;
    assert_status(f->ctx, stf_run(f->ctx, mirror, stf_widths_of(1000000, 0, 0), 1, a, b, right),
                  STF_ERROR_LAUNCH_SHAPE);
    assert_message(f->ctx, "at once");
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_LAUNCH_SHAPE);
}

STF_DEFINITIONS(
    turning, static inline stf_complex turn(stf_complex z, stf_complex about) {
        return stf_complex_add(about,
                               stf_complex_mul(stf_complex_sub(z, about), stf_complex_of(0, 1)));
    });

STF_LAUNCH_USING(sum_turned, (turning), (STF_IN(stf_complex, z), STF_INOUT(int32_t, sums)), {
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, STF_EXTENT(z, 0)))) {
        const stf_complex turned = turn(STF_AT(z, i), stf_complex_of(1, 2));
        stf_atomic_add_i32(&sums[0], (int32_t)turned.re);
        stf_atomic_add_i32(&sums[1], (int32_t)turned.im);
}
});

static void a_launch_uses_defined_helpers_on_constant_data(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    static const stf_complex points[] = {{3, 2}, {99, 99}, {1, 9}};
    stf_shape every_other = stf_shape_1d(2, sizeof *points);
    every_other.stride[0] = 2;
    const stf_data z = stf_data_wrap_const_shape(ctx, points, every_other);
    int32_t seen[2];
    const stf_data sums = stf_data_create(ctx, 2, sizeof *seen);
    assert_ok(ctx, stf_fill(ctx, sums, stf_value(int32_t, 0)));
    RUN(ctx, sum_turned, stf_widths_of(2, 32, 0), z, sums);
    READ(ctx, sums, seen);
    assert_int_equal(seen[0], 1 + -6);
    assert_int_equal(seen[1], 4 + 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(blocks_share_memory_at_any_widths),
        TEST(spans_are_shared_out_exactly),
        TEST(given_widths_are_kept),
        TEST(a_grid_synchronises),
        TEST(a_launch_uses_defined_helpers_on_constant_data),
    };
    RUN_SUITE(argc, argv, tests);
}
