/* STF_BINS, against sequential C. */
#include "words.h"

STF_LOOP(tally, (i), (STF_EACH_IN(uint32_t, x), STF_BINS(STF_SUM(uint32_t, counts))),
         { counts[x % STF_EXTENT(counts, 0)] += 1; });
STF_LOOP(keep_top, (i),
         (STF_EACH_IN(uint32_t, x), STF_ACCUMULATE(STF_BINS(STF_MAX(uint32_t, top)))), {
             const int64_t bin = i / 3 % STF_EXTENT(top, 0);
             if (x > STF_AT(top, bin))
                 STF_AT(top, bin) = x;
         });

/* The last bins are too many for a block to have its own. */
static void any_number_of_points_goes_into_any_number_of_bins(void **state) {
    static const size_t sizes[][2] = {{0, 5},       {1, 1},      {100, 7},      {5000, 300},
                                      {70001, 256}, {600000, 3}, {40000, 8192}, {50000, 20011}};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const struct words x = words_of(ctx, sizes[s][0], 1);
        const struct words counts = words_of(ctx, sizes[s][1], 2),
                           top = words_of(ctx, sizes[s][1], 3);
        for (int epoch = 0; epoch < 2; epoch++) {
            RUN(ctx, tally, stf_range((int64_t)x.count), x.data, counts.data);
            RUN(ctx, keep_top, stf_range((int64_t)x.count), x.data, top.data);
            assert_ok(ctx, stf_submit(ctx));
        }
        memset(counts.at, 0, counts.count * sizeof *counts.at);
        for (size_t i = 0; i < x.count; i++) {
            uint32_t *own = &top.at[i / 3 % top.count];
            counts.at[x.at[i] % counts.count]++;
            *own = x.at[i] > *own ? x.at[i] : *own;
        }
        finish_words(ctx, x);
        finish_words(ctx, counts);
        finish_words(ctx, top);
    }
    assert_true(!world_has_cuda() || counters_of(ctx).fused_loops != 0);
}

STF_LOOP(tally_nearest, (i),
         (STF_EACH_IN(uint32_t, x), STF_IN(uint32_t, marks), STF_BINS(STF_SUM(uint32_t, counts))), {
             int best = 0;
             for (int k = 1; k < STF_EXTENT(marks, 0); k += 1 + (int)STF_EXTENT(marks, 0) / 8)
                 best = (STF_AT(marks, k) ^ x) < (STF_AT(marks, best) ^ x) ? k : best;
             counts[best] += 1;
         });

/* Blocks copy a table of up to 4 KiB to shared memory. */
static void a_body_searches_a_table_of_any_size(void **state) {
    static const size_t sizes[] = {1, 7, 1024, 1025, 5};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words x = words_of(ctx, 40001, 1);
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const struct words marks = words_of(ctx, sizes[s], 90000),
                           counts = words_of(ctx, sizes[s], 3);
        RUN(ctx, tally_nearest, stf_range((int64_t)x.count), x.data, marks.data, counts.data);
        memset(counts.at, 0, counts.count * sizeof *counts.at);
        for (size_t i = 0; i < x.count; i++) {
            size_t best = 0;
            for (size_t k = 1; k < marks.count; k += 1 + marks.count / 8)
                best = (marks.at[k] ^ x.at[i]) < (marks.at[best] ^ x.at[i]) ? k : best;
            counts.at[best]++;
        }
        finish_words(ctx, counts);
        finish_words(ctx, marks);
    }
    finish_words(ctx, x);
}

STF_LOOP(make_bytes, (i), (STF_EACH_OUT(uint8_t, bytes)),
         { *bytes = (uint8_t)(i * 7 + i / 1000); });
STF_LOOP(tally_bytes, (i), (STF_EACH_IN(uint8_t, byte), STF_BINS(STF_SUM(uint32_t, counts))),
         { counts[byte] += 1; });

/* Threads take more of them than of words. */
static void many_bytes_are_each_counted_once(void **state) {
    enum { COUNT = 600011 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data bytes = stf_data_create(ctx, COUNT, 1);
    const struct words counts = words_of(ctx, 256, 1);
    RUN(ctx, make_bytes, stf_range(COUNT), bytes);
    assert_ok(ctx, stf_submit(ctx));
    RUN(ctx, tally_bytes, stf_range(COUNT), bytes, counts.data);
    memset(counts.at, 0, counts.count * sizeof *counts.at);
    for (int i = 0; i < COUNT; i++)
        counts.at[(uint8_t)(i * 7 + i / 1000)]++;
    finish_words(ctx, counts);
}

STF_DEFINITIONS(
    pairs,
    typedef struct {
        int32_t low;
        int32_t at;
    } pair;
    static const pair no_pair = {INT32_MAX, -1}; static inline pair lower(pair a, pair b) {
        return b.low < a.low || (b.low == a.low && b.at < a.at) ? b : a;
    });

#define EVERY_OPERATION(AT)                                                                        \
    const int bin = (int)(x % 5);                                                                  \
    const pair own = {(int32_t)(x % 100), (int32_t)i};                                             \
    AT(sum, bin) += (double)(x % 64);                                                              \
    AT(product, bin) *= x | 1;                                                                     \
    AT(least, bin) = fminf(AT(least, bin), (float)(x % 999) - 500);                                \
    AT(most, bin) = -(int64_t)x > AT(most, bin) ? -(int64_t)x : AT(most, bin);                     \
    AT(all, bin) = AT(all, bin) && x % 10 != 1;                                                    \
    AT(any, bin) = AT(any, bin) || x % 10 == 2;                                                    \
    AT(common, bin) &= (uint16_t)(x | 0x111U << bin);                                              \
    AT(seen, bin) |= 1U << x % 25;                                                                 \
    AT(first, bin) = lower(AT(first, bin), own);

STF_LOOP_USING(every_operation, (pairs), (i),
               (STF_EACH_IN(uint32_t, x), STF_BINS(STF_SUM(double, sum)),
                STF_BINS(STF_PRODUCT(uint64_t, product)), STF_BINS(STF_MIN(float, least)),
                STF_BINS(STF_MAX(int64_t, most)), STF_BINS(STF_ALL(bool, all)),
                STF_BINS(STF_ANY(uint8_t, any)), STF_BINS(STF_BIT_AND(uint16_t, common)),
                STF_BINS(STF_BIT_OR(uint32_t, seen)),
                STF_BINS(STF_REDUCE(pair, first, lower, no_pair)), STF_SUM(int64_t, points)),
               {
                   EVERY_OPERATION(STF_AT)
                   *points += 1;
               });

#define OF_EXPECTED(name, bin) e.name[bin]
#define BINS_FOR(name) stf_data_create(ctx, BINS, sizeof *e.name)

/* The last bin gets no terms. */
static void every_reduction_has_bins(void **state) {
    enum { BINS = 6, POINTS = 9000 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    struct {
        double sum[BINS];
        uint64_t product[BINS];
        float least[BINS];
        int64_t most[BINS];
        bool all[BINS];
        uint8_t any[BINS];
        uint16_t common[BINS];
        uint32_t seen[BINS];
        pair first[BINS];
    } e = {0};
    for (int bin = 0; bin < BINS; bin++) {
        e.product[bin] = e.all[bin] = true;
        e.least[bin] = INFINITY;
        e.most[bin] = INT64_MIN;
        e.common[bin] = UINT16_MAX;
        e.first[bin] = no_pair;
    }
    const struct words terms = words_of(ctx, POINTS, 1);
    for (int64_t i = 0; i < POINTS; i++) {
        const uint32_t x = terms.at[i];
        EVERY_OPERATION(OF_EXPECTED)
    }
    const void *const expected[] = {e.sum, e.product, e.least, e.most, e.all,
                                    e.any, e.common,  e.seen,  e.first};
    const stf_data d[] = {BINS_FOR(sum),    BINS_FOR(product), BINS_FOR(least),
                          BINS_FOR(most),   BINS_FOR(all),     BINS_FOR(any),
                          BINS_FOR(common), BINS_FOR(seen),    BINS_FOR(first)};
    const stf_data points = stf_data_scalar(ctx, sizeof(int64_t));
    RUN(ctx, every_operation, stf_range(POINTS), terms.data, d[0], d[1], d[2], d[3], d[4], d[5],
        d[6], d[7], d[8], points);
    assert_int_equal(read_int64(ctx, points), POINTS);
    for (size_t n = 0; n < COUNT_OF(d); n++) {
        stf_view view;
        assert_ok(ctx, stf_data_acquire(ctx, stf_in(d[n]), &view));
        assert_memory_equal(view.ptr, expected[n], BINS * view.shape.element_size);
    }
    finish_words(ctx, terms);
}

STF_LOOP(by_parity, (i, j), (STF_BINS(STF_SUM(uint32_t, grid))), {
    STF_AT(grid, i % 3 - 1, j % 2 + 4) += (uint32_t)(i + j);
    STF_AT(grid, 0, 4)++;
});

static void bins_keep_to_their_datums_strides_and_origin(void **state) {
    struct fixture *f = *state;
    uint32_t *memory = fixture_alloc(f, world_has_cuda() ? MEMORY_DEVICE : MEMORY_PAGEABLE, 60);
    uint32_t expected[15], found[15];
    memset(expected, 0x55, sizeof expected);
    copy_memory(memory, expected, sizeof expected);
    const stf_shape shape = {.element_size = 4, .rank = 2, .extent = {3, 2}, .stride = {5, 2}};
    const stf_data grid = stf_data_wrap_shape(f->ctx, memory, shape);
    assert_ok(f->ctx, stf_data_set_origin(f->ctx, grid, -1, 4, 0, 0));
    RUN(f->ctx, by_parity, stf_range_2d(200, 90), grid);
    assert_ok(f->ctx, stf_data_destroy(f->ctx, grid));
    for (uint32_t i = 0; i < 200; i++) {
        for (uint32_t j = 0; j < 90; j++) {
            uint32_t *own = &expected[i % 3 * 5 + j % 2 * 2];
            *own = (i < 3 && j < 2 ? 0 : *own) + i + j;
        }
    }
    expected[5] += 200 * 90;
    copy_memory(found, memory, sizeof found);
    assert_memory_equal(found, expected, sizeof found);
}

STF_LOOP(total_of_two, (i), (STF_IN(uint32_t, counts), STF_EACH_INOUT(uint32_t, total)),
         { *total += counts[0] + counts[1]; });

static void bins_start_again_in_each_iteration(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words x = words_of(ctx, 5000, 1), total = words_of(ctx, 1, 2);
    const stf_data counts = stf_data_create(ctx, 2, sizeof(uint32_t));
    stf_repeat(ctx, 3) {
        RUN(ctx, tally, stf_range(5000), x.data, counts);
        RUN(ctx, total_of_two, stf_range(1), counts, total.data);
    }
    assert_ok(ctx, stf_data_destroy(ctx, counts));
    total.at[0] += 3 * 5000;
    finish_words(ctx, total);
    finish_words(ctx, x);
}

STF_DEFINITIONS(
    adding, static inline void add_one(int *to) { ++*to; });
STF_LOOP_USING(by_address, (adding), (i), (STF_BINS(STF_SUM(int, h))), { add_one(&h[0]); });
STF_LOOP_USING(by_pointer, (adding), (i), (STF_BINS(STF_SUM(int, h))), { add_one(h); });
STF_DEFINITIONS(
    complex_sum,
    static inline stf_complex plus(stf_complex a, stf_complex b) { return stf_complex_add(a, b); });
STF_LOOP_USING(too_wide, (complex_sum), (i),
               (STF_BINS(STF_REDUCE(stf_complex, h, plus, stf_complex_of(0, 0)))), {});
STF_LOOP(with_rows, (i, j), (STF_BINS(STF_SUM(int, h)), STF_BY((j), STF_SUM(int, y))), {});
STF_LOOP(with_by, (i, j), (STF_BINS(STF_BY((j), STF_SUM(int, h)))), {});
STF_LOOP(take_slot, (i), (STF_BINS(STF_SUM(int, h)), STF_EACH_OUT(int, slot)),
         { *slot = h[i % 2]++; });
STF_LOOP(test_count, (i), (STF_BINS(STF_SUM(int, h)), STF_EACH_OUT(int, first)), {
    if ((++STF_AT(h, 0)) == 1)
        *first = 1;
});
STF_LAUNCH(in_a_launch, (STF_BINS(STF_SUM(int, h))), {});

static void a_misuse_names_the_parameter_and_the_rule(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const struct words x = words_of(ctx, 4, 1);
    const stf_box box = stf_range(4), square = stf_range_2d(4, 4);
    assert_run_refused(ctx, invalid, "'h' has bins, which the body may reach only", by_address, box,
                       x.data);
    assert_run_refused(ctx, invalid, "'h' has bins, which the body may reach only", by_pointer, box,
                       x.data);
    assert_run_refused(ctx, invalid, "or using the value of an update", take_slot, box, x.data,
                       x.data);
    assert_run_refused(ctx, invalid, "or using the value of an update", test_count, box, x.data,
                       x.data);
    assert_run_refused(ctx, invalid, "'h' has bins, whose type must have", too_wide, box, x.data);
    assert_run_refused(ctx, invalid, "'h' has bins, so the loop may have no reduction that keeps",
                       with_rows, square, x.data, x.data);
    assert_run_refused(ctx, invalid, "'h' has STF_BY", with_by, square, x.data);
    assert_run_refused(ctx, invalid, "which a launch cannot have", in_a_launch,
                       stf_widths_of(1, 1, 0), x.data);
    assert_run_refused(ctx, STF_ERROR_OVERLAP, "nothing may overlap bins", tally, box, x.data,
                       x.data);
    finish_words(ctx, x);

    stf_param param = {.kind = STF_PARAM_BINS, .type = "int", .name = "h", .size = 4};
    const stf_loop_source source = {.indices = "i",
                                    .params = &param,
                                    .param_count = 1,
                                    .body = "int &a = h[0], &b = h[1]; a++; b++;"};
    const stf_loop *loop = NULL;
    assert_status(ctx, stf_loop_create(ctx, &source, &loop), invalid);
    assert_message(ctx, "'h' needs the operation of a reduction");
    param.reserved[1] = STF_OPERATION(STF_PARAM_SUM);
    assert_status(ctx, stf_loop_create(ctx, &source, &loop), invalid);
    assert_message(ctx, "without taking an address or a reference");
}

STF_LOOP(set_sum, (i), (STF_BINS(STF_SUM(int, h))), { h[i % 2] = 1; });
STF_LOOP(set_product, (i), (STF_BINS(STF_PRODUCT(int, h))), {
    STF_AT(h, 0) *= 3;
    if (i == 2)
        STF_AT(h, 1) = -(2 * 3);
});
STF_LOOP(mark_and_count, (i), (STF_BINS(STF_ANY(uint32_t, seen)), STF_BINS(STF_SUM(uint32_t, h))), {
    seen[i % 2] = true;
    h[i % 2] = 1 + h[i % 2];
});

static void a_constant_may_mark_a_bin_but_not_replace_a_sum(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const struct words seen = words_of(ctx, 3, 1), h = words_of(ctx, 3, 2);
    const stf_box box = stf_range(5);
    assert_run_refused(ctx, invalid, "'h' has bins, and the body assigns a constant", set_sum, box,
                       h.data);
    assert_run_refused(ctx, invalid, "Give a term with *=", set_product, box, h.data);

    const stf_param param = {.kind = STF_PARAM_BINS,
                             .type = "int",
                             .name = "h",
                             .size = 4,
                             .reserved = {0, STF_OPERATION(STF_PARAM_SUM)}};
    const stf_loop_source source = {
        .indices = "i", .params = &param, .param_count = 1, .body = "STF_AT(h, i) = true;"};
    const stf_loop *loop = NULL;
    assert_status(ctx, stf_loop_create(ctx, &source, &loop), invalid);
    assert_message(ctx, "Give a term with +=");

    RUN(ctx, mark_and_count, box, seen.data, h.data);
    for (uint32_t bin = 0; bin < 3; bin++) {
        seen.at[bin] = bin < 2;
        h.at[bin] = bin < 2 ? 3 - bin : 0;
    }
    finish_words(ctx, seen);
    finish_words(ctx, h);
}

STF_LOOP(spread, (i), (STF_BINS(STF_SUM(float, h)), STF_OUT(float, y)), {
    STF_AT(h, i / 2) += 1.0F / (float)(i + 3);
    y[i] = 1;
});

static void the_checking_mode_finds_a_bin_out_of_range_and_no_race(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    const stf_data h = stf_data_create(ctx, 4, sizeof(float)),
                   y = stf_data_create(ctx, 9, sizeof(float));
    RUN(ctx, spread, stf_range(8), h, y);
    float found[4];
    READ(ctx, h, found);
    assert_true(found[0] == 1.0F / 3 + 1.0F / 4);
    RUN(ctx, spread, stf_range(9), h, y);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_RANGE);
    assert_message(ctx, "STF_AT(h, 4) is out of range");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(any_number_of_points_goes_into_any_number_of_bins),
        TEST(a_body_searches_a_table_of_any_size),
        TEST(many_bytes_are_each_counted_once),
        TEST(every_reduction_has_bins),
        TEST(bins_keep_to_their_datums_strides_and_origin),
        TEST(bins_start_again_in_each_iteration),
        TEST(a_misuse_names_the_parameter_and_the_rule),
        TEST(a_constant_may_mark_a_bin_but_not_replace_a_sum),
        TEST(the_checking_mode_finds_a_bin_out_of_range_and_no_race),
    };
    RUN_SUITE(argc, argv, tests);
}
