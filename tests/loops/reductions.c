#include "loops.h"

#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#endif

STF_LOOP(every_operator, (i),
         (STF_SUM(int64_t, sum), STF_PRODUCT(double, product), STF_MIN(int8_t, least),
          STF_MAX(float, most), STF_MIN(uint64_t, least_unsigned), STF_MAX(int16_t, most_signed),
          STF_ALL(bool, every), STF_ANY(int, some), STF_BIT_AND(uint16_t, common),
          STF_BIT_OR(uint32_t, seen)),
         {
             *sum += i;
             *product *= i % 1000 == 7 ? 2 : 1;
             *least = (int8_t)(i % 100 + 1 < *least ? i % 100 + 1 : *least);
             *most = fmaxf(*most, -1 - (float)i);
             *least_unsigned =
                 (uint64_t)i + 9 < *least_unsigned ? (uint64_t)i + 9 : *least_unsigned;
             *most_signed = -5;
             *every = *every && i != 77;
             *some = *some || i == 4000;
             *common &= (uint16_t)(0xf0 | i);
             *seen |= 1U << i % 20;
         });

struct results {
    int64_t sum;
    double product;
    uint64_t least_unsigned;
    float most;
    int some;
    uint32_t seen;
    int16_t most_signed;
    uint16_t common;
    int8_t least;
    bool every;
};

static struct results run_every_operator(struct fixture *f, int64_t n) {
    struct results *r = fixture_alloc(f, MEMORY_PAGEABLE, sizeof *r);
    memset(r, 1, sizeof *r);
#define WRAP(field) stf_data_wrap(f->ctx, &r->field, 1, sizeof r->field)
    const stf_data d[] = {
        WRAP(sum),         WRAP(product), WRAP(least), WRAP(most),   WRAP(least_unsigned),
        WRAP(most_signed), WRAP(every),   WRAP(some),  WRAP(common), WRAP(seen)};
    RUN(f->ctx, every_operator, stf_range(n), d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7], d[8],
        d[9]);
    for (size_t i = 0; i < sizeof d / sizeof *d; i++)
        assert_ok(f->ctx, stf_data_destroy(f->ctx, d[i]));
    return *r;
}

static void one_loop_holds_every_operator(void **state) {
    const struct results r = run_every_operator(*state, 500000);
    assert_int_equal(r.sum, INT64_C(499999) * 250000);
    assert_true(r.product == 0x1p500 && r.most == -1);
    assert_true(r.least == 1 && r.least_unsigned == 9 && r.most_signed == -5);
    assert_true(!r.every && r.some == 1 && r.common == 0xf0 && r.seen == 0xfffff);
}

static void an_empty_box_gives_the_identities(void **state) {
    const struct results r = run_every_operator(*state, 0);
    assert_true(r.sum == 0 && r.product == 1 && r.most == -INFINITY);
    assert_true(r.least == INT8_MAX && r.least_unsigned == UINT64_MAX &&
                r.most_signed == INT16_MIN);
    assert_true(r.every && r.some == 0 && r.common == 0xffff && r.seen == 0);
}

STF_LOOP(count, (i), (STF_SUM(int64_t, total)), { *total += 1; });
STF_LOOP(count_more, (i), (STF_ACCUMULATE(STF_SUM(int64_t, total)), STF_SUM(int64_t, fresh)), {
    *total += 1;
    *fresh += 2;
});
STF_LOOP(count_4d, (i, j, k, l), (STF_SUM(int64_t, total)), { *total += 1; });
STF_LOOP(spread, (i), (STF_SCALAR(int64_t, term), STF_SUM(int64_t, total)), { *total += term; });

static void sizes_around_warps_and_blocks_add_up(void **state) {
    struct fixture *f = *state;
    static const int64_t sizes[] = {1, 2, 3, 31, 33, 255, 256, 257, 4097, 300001, 2000003};
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        RUN(f->ctx, count, stf_range(sizes[s]), total);
        assert_int_equal(read_int64(f->ctx, total), sizes[s]);
        RUN(f->ctx, count_4d, stf_box_4d(-1, 2, 0, 1, 5, 7, 0, sizes[s]), total);
        assert_int_equal(read_int64(f->ctx, total), 6 * sizes[s]);
    }
}

static void an_empty_reduction_in_mid_chain_passes_order_on(void **state) {
    struct fixture *f = *state;
    static const int64_t sizes[] = {70000, 0, 70000, -3};
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    const stf_data fresh = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        const int64_t n = sizes[s] > 0 ? sizes[s] : 0;
        RUN(f->ctx, count, stf_range(5), total);
        RUN(f->ctx, count_more, stf_range(sizes[s]), total, fresh);
        RUN(f->ctx, spread, stf_range(10000), total, total);
        assert_int_equal(read_int64(f->ctx, total), (5 + n) * 10000);
        assert_int_equal(read_int64(f->ctx, fresh), 2 * n);
    }
}

STF_DEFINITIONS(
    peaks,
    typedef struct {
        double height;
        int32_t where;
        char tag;
    } peak;
    static inline peak no_peak(void) {
        peak none = {-INFINITY, -1, '?'};
        return none;
    } static inline peak higher(peak a, peak b) {
        return b.height > a.height || (b.height == a.height && b.where < a.where) ? b : a;
    });

STF_LOOP_USING(find_peak, (peaks), (i), (STF_ACCUMULATE(STF_REDUCE(peak, best, higher, no_peak()))),
               {
                   const peak here = {(double)(i % 70001), (int32_t)i, '!'};
                   *best = higher(*best, here);
               });

static void a_struct_has_its_own_operator(void **state) {
    struct fixture *f = *state;
    const stf_data best = stf_data_scalar(f->ctx, sizeof(peak));
    peak found = {100, 5, 'x'};
    assert_ok(f->ctx, stf_fill(f->ctx, best, stf_value_bytes(&found, sizeof found)));
    RUN(f->ctx, find_peak, stf_range(50), best);
    READ(f->ctx, best, found);
    assert_true(found.height == 100 && found.tag == 'x');
    RUN(f->ctx, find_peak, stf_range(500000), best);
    READ(f->ctx, best, found);
    assert_true(found.height == 70000 && found.where == 70000 && found.tag == '!');
}

STF_DEFINITIONS(
    tallies, typedef struct { int64_t bin[128]; } tally; static inline tally no_tally(void) {
        tally none = {{0}};
        return none;
    } static inline tally merge(tally a, tally b) {
        for (int n = 0; n < 128; n++)
            a.bin[n] += b.bin[n];
        return a;
    });

STF_LOOP_USING(tally_up, (tallies), (i), (STF_REDUCE(tally, all, merge, no_tally())),
               { all->bin[i % 128] += 1; });

static void the_largest_accumulator_works(void **state) {
    struct fixture *f = *state;
    const stf_data all = stf_data_scalar(f->ctx, sizeof(tally));
    tally found;
    RUN(f->ctx, tally_up, stf_range(128 * 5000), all);
    READ(f->ctx, all, found);
    for (int n = 0; n < 128; n++)
        assert_int_equal(found.bin[n], 5000);
}

STF_LOOP(rough_sum, (i), (STF_SUM(double, sum)),
         { *sum += (double)(i % 7 - 3) * 1e9 + 1 / (double)(i + 1); });

/* These are unordered, so on a device they run side by side. */
static void every_run_gives_the_same_bits(void **state) {
    struct fixture *f = *state;
    stf_data sums[24];
    double first = 0;
    for (int s = 0; s < 24; s++)
        sums[s] = stf_data_scalar(f->ctx, sizeof(double));
    for (int epoch = 0; epoch < 5; epoch++) {
#ifdef _OPENMP
        omp_set_num_threads(epoch + 1);
#endif
        for (int s = 0; s < 24; s++)
            RUN(f->ctx, rough_sum, stf_range(70000), sums[s]);
        first = epoch == 0 ? read_double(f->ctx, sums[0]) : first;
        for (int s = 0; s < 24; s++)
            assert_true(read_double(f->ctx, sums[s]) == first);
    }
    assert_true(fabs(first - log(70000) - 0.5772) < 0.1);
}

static void an_epoch_holds_thousands_of_reductions(void **state) {
    struct fixture *f = *state;
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    const stf_data fresh = stf_data_scalar(f->ctx, sizeof(int64_t));
    RUN(f->ctx, count, stf_range(0), total);
    int64_t expected = 0;
    for (int n = 0; n < 5000; n++) {
        /* Simulated threads are slow, so there only some of the loops take several blocks. */
        const int64_t points = world() != WORLD_SIM || n % 32 == 0 ? 600 : 6;
        assert_ok(f->ctx, stf_run(f->ctx, count_more, stf_range(points), total, fresh));
        expected += points;
    }
    assert_int_equal(read_int64(f->ctx, total), expected);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(one_loop_holds_every_operator),
        TEST(an_empty_box_gives_the_identities),
        TEST(sizes_around_warps_and_blocks_add_up),
        TEST(an_empty_reduction_in_mid_chain_passes_order_on),
        TEST(a_struct_has_its_own_operator),
        TEST(the_largest_accumulator_works),
        TEST(every_run_gives_the_same_bits),
        TEST(an_epoch_holds_thousands_of_reductions),
    };
    RUN_SUITE(argc, argv, tests);
}
