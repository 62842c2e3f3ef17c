/* Prefix sums and stream compaction, against sequential C. */
#include "words.h"

/* They have one tile and several, and one, two and three levels of totals. */
static const size_t lengths[] = {0, 1, 33, 256, 257, 8192, 8200, 40000, 530001};

STF_LOOP(running, (i), (STF_EACH_IN(uint32_t, x), STF_INCLUSIVE_SCAN(STF_SUM(uint32_t, sum))),
         { *sum += x; });
STF_LOOP(records, (i), (STF_EACH_IN(uint32_t, x), STF_EXCLUSIVE_SCAN(STF_MAX(uint32_t, top))), {
    if (i % 5 == 0)
        return;
    *top = x / 64 + (uint32_t)i;
});

static void scans_of_any_length_agree_with_sequential_c(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t s = 0; s < COUNT_OF(lengths); s++) {
        const struct words x = words_of(ctx, lengths[s] + 3, 1), top = words_of(ctx, x.count, 2);
        const stf_box box = stf_box_1d(2, (int64_t)lengths[s] + 2);
        RUN(ctx, records, box, x.data, top.data);
        for (int epoch = 0; epoch < 2; epoch++) {
            RUN(ctx, running, box, x.data, x.data);
            assert_ok(ctx, stf_submit(ctx));
        }
        for (uint32_t i = 2, most = 0, once = 0, twice = 0; i < lengths[s] + 2; i++) {
            top.at[i] = most;
            most = i % 5 != 0 && x.at[i] / 64 + i > most ? x.at[i] / 64 + i : most;
            x.at[i] = twice += once += x.at[i];
        }
        finish_words(ctx, x);
        finish_words(ctx, top);
    }
}

STF_LOOP(number, (i),
         (STF_UPPER_BOUND(i, uint32_t, length), STF_EACH_IN(uint32_t, x),
          STF_EXCLUSIVE_SCAN(STF_SUM(int32_t, place)), STF_SUM(uint32_t, count)),
         {
             *place += x % 3 == 0;
             *count += x % 3 == 0;
         });
STF_LOOP(keep, (i),
         (STF_UPPER_BOUND(i, uint32_t, length), STF_EACH_IN(uint32_t, x),
          STF_EACH_IN(int32_t, place), STF_OUT(uint32_t, kept)),
         {
             if (x % 3 == 0)
                 kept[place] = x;
         });
STF_LOOP(assign, (i), (STF_EACH_IN(uint32_t, from), STF_EACH_OUT(uint32_t, to)), { *to = from; });

static void a_compaction_is_one_kernel_and_stores_no_places(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t s = 2; s < COUNT_OF(lengths); s++) {
        const struct words x = words_of(ctx, lengths[s] + 600, 1), kept = words_of(ctx, x.count, 2);
        const struct words length = words_of(ctx, 1, 3);
        const stf_data places = stf_data_create(ctx, x.count, sizeof(int32_t));
        const stf_data count = stf_data_scalar(ctx, sizeof(uint32_t));
        const stf_box box = stf_range((int64_t)x.count);
        assert_ok(ctx, stf_fill(ctx, length.data, stf_value(uint32_t, (uint32_t)lengths[s])));
        const stf_counters before = counters_of(ctx);
        RUN(ctx, number, box, length.data, x.data, places, count);
        RUN(ctx, keep, box, length.data, x.data, places, kept.data);
        RUN(ctx, assign, stf_range(1), count, length.data);
        assert_ok(ctx, stf_data_destroy(ctx, places));
        assert_ok(ctx, stf_data_destroy(ctx, count));
        length.at[0] = 0;
        for (size_t i = 0; i < lengths[s]; i++)
            if (x.at[i] % 3 == 0)
                kept.at[length.at[0]++] = x.at[i];
        finish_words(ctx, kept);
        finish_words(ctx, length);
        finish_words(ctx, x);
        const stf_counters after = counters_of(ctx);
        assert_int_equal(after.fused_loops - before.fused_loops, world_has_cuda());
        assert_int_equal(after.folded_loops - before.folded_loops, world_has_cuda());
        assert_int_equal(after.register_temporaries - before.register_temporaries,
                         world_has_cuda());
    }
}

static void the_count_may_replace_the_bound(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words x = words_of(ctx, 30000, 1), places = words_of(ctx, x.count, 2);
    const struct words length = words_of(ctx, 1, 3);
    assert_ok(ctx, stf_fill(ctx, length.data, stf_value(uint32_t, 29000)));
    stf_repeat(ctx, 12) {
        RUN(ctx, number, stf_range(30000), length.data, x.data, places.data, length.data);
    }
    length.at[0] = 29000;
    for (int round = 0; round < 12; round++) {
        const uint32_t bound = length.at[0];
        length.at[0] = 0;
        for (size_t i = 0; i < bound; i++) {
            places.at[i] = length.at[0];
            length.at[0] += x.at[i] % 3 == 0;
        }
    }
    finish_words(ctx, length);
    finish_words(ctx, places);
    finish_words(ctx, x);
}

STF_DEFINITIONS(
    maps,
    typedef struct {
        uint32_t times, plus;
        uint32_t count;
    } map;
    static const map same = {1, 0, 0}; static inline map then(map first, map second) {
        const map both = {first.times * second.times, first.plus * second.times + second.plus,
                          first.count + second.count};
        return both;
    });

STF_LOOP_USING(recur, (maps), (i),
               (STF_EACH_IN(uint32_t, x), STF_INCLUSIVE_SCAN(STF_REDUCE(map, all, then, same)),
                STF_EXCLUSIVE_SCAN(STF_SUM(uint8_t, small))),
               {
                   const map own = {x | 1, (uint32_t)i, 1};
                   *all = then(*all, own);
                   *small = (uint8_t)x;
               });

static void an_operation_need_not_be_commutative(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct words x = words_of(ctx, 70000, 1);
    map *expected = malloc(x.count * sizeof *expected);
    uint8_t *bytes = malloc(x.count);
    assert_true(expected && bytes);
    for (uint32_t i = 0; i < x.count; i++) {
        expected[i] = then(i != 0 ? expected[i - 1] : same, (map){x.at[i] | 1, i, 1});
        bytes[i] = i != 0 ? (uint8_t)(bytes[i - 1] + x.at[i - 1]) : 0;
    }
    const stf_data all = stf_data_create(ctx, x.count, sizeof(map)),
                   small = stf_data_create(ctx, x.count, 1);
    RUN(ctx, recur, stf_range((int64_t)x.count), x.data, all, small);
    finish_data(ctx, all, expected, x.count * sizeof *expected);
    finish_data(ctx, small, bytes, x.count);
    finish_words(ctx, x);
}

STF_LOOP(harmonic, (i), (STF_INCLUSIVE_SCAN(STF_SUM(float, sum)), STF_SUM(float, total)), {
    *sum += 1 / (float)(i % 1000 + 1);
    *total += *sum;
});

static void floats_give_the_same_bits_in_every_run(void **state) {
    struct fixture *f = *state;
    const size_t count = world() == WORLD_GPU ? 5000000 : 50000;
    float *found = fixture_alloc(f, MEMORY_PAGEABLE, 2 * (count + 1) * sizeof *found);
    const stf_data sums = stf_data_create(f->ctx, count, sizeof(float));
    const stf_data total = stf_data_scalar(f->ctx, sizeof(float));
    for (int run = 0; run < 4; run++) {
        float *own = found + (run != 0) * (count + 1);
        RUN(f->ctx, harmonic, stf_range((int64_t)count), sums, total);
        assert_ok(f->ctx, stf_data_read(f->ctx, sums, own, count * sizeof *own));
        READ(f->ctx, total, own[count]);
        assert_memory_equal(own, found, (count + 1) * sizeof *own);
    }
    assert_true(fabs(found[count - 1] / (7.48547e-3 * (double)count) - 1) < 1e-3);
    assert_true(fabs(found[count] / (7.48547e-3 * (double)count) - 1) < 1e-3);
}

STF_LOOP(of_rows, (i, j), (STF_INCLUSIVE_SCAN(STF_SUM(int, s))), {});
STF_LOOP(from_old, (i), (STF_ACCUMULATE(STF_INCLUSIVE_SCAN(STF_SUM(int, s)))), {});
STF_LOOP(with_bins, (i), (STF_INCLUSIVE_SCAN(STF_SUM(int, s)), STF_BINS(STF_SUM(int, h))), {});
STF_LOOP(of_whole, (i), (STF_IN(int, x), STF_INCLUSIVE_SCAN(STF_SUM(int, s))), { *s += x[i]; });

static void a_misuse_names_the_parameter_and_the_rule(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const struct words x = words_of(ctx, 4, 1);
    assert_run_refused(ctx, invalid, "'s' is a scan, which needs a loop with one index", of_rows,
                       stf_range_2d(2, 2), x.data);
    assert_run_refused(ctx, invalid, "'s' is a scan, which cannot accumulate", from_old,
                       stf_range(4), x.data);
    assert_run_refused(ctx, invalid, "'h' has bins, so the loop may have no scan", with_bins,
                       stf_range(4), x.data, x.data);
    assert_run_refused(ctx, STF_ERROR_OVERLAP, "only an input by value may overlap", of_whole,
                       stf_range(4), x.data, x.data);
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "is smaller than the box", running, stf_range(5),
                       x.data, x.data);
    finish_words(ctx, x);
}

static void the_checking_mode_runs_a_scan_once(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    const struct words x = words_of(ctx, 3000, 1), sums = words_of(ctx, 3000, 2);
    RUN(ctx, running, stf_range(3000), x.data, sums.data);
    RUN(ctx, running, stf_range(3000), sums.data, sums.data);
    for (uint32_t i = 0, once = 0, twice = 0; i < 3000; i++)
        sums.at[i] = twice += once += x.at[i];
    finish_words(ctx, sums);
    finish_words(ctx, x);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(scans_of_any_length_agree_with_sequential_c),
        TEST(a_compaction_is_one_kernel_and_stores_no_places),
        TEST(the_count_may_replace_the_bound),
        TEST(an_operation_need_not_be_commutative),
        TEST(floats_give_the_same_bits_in_every_run),
        TEST(a_misuse_names_the_parameter_and_the_rule),
        TEST(the_checking_mode_runs_a_scan_once),
    };
    RUN_SUITE(argc, argv, tests);
}
