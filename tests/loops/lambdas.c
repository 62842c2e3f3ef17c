/* Lambdas with reductions, and on the host. */
#include "loops.h"

#include "lambda_bodies.h"

#include <math.h>

static stf_data int64_of(stf_context *ctx, int64_t value) {
    const stf_data data = stf_data_create_typed(ctx, 1, int64_t);
    assert_ok(ctx, stf_fill(ctx, data, stf_value(int64_t, value)));
    return data;
}

static stf_data doubles_of(struct fixture *f, size_t n, double (*value_at)(size_t)) {
    double *values = fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof *values);
    for (size_t i = 0; i < n; i++)
        values[i] = value_at(i);
    return stf_data_wrap(f->ctx, values, n, sizeof *values);
}

static void check_count(stf_context *ctx, stf_box box, stf_data count, stf_data sum) {
    int64_t points = 0;
    int64_t total = 0;
    for (int64_t l = box.lower[3]; l < box.upper[3]; l++)
        for (int64_t k = box.lower[2]; k < box.upper[2]; k++)
            for (int64_t j = box.lower[1]; j < box.upper[1]; j++)
                for (int64_t i = box.lower[0]; i < box.upper[0]; i++, points++)
                    total += i + 10 * j * j + 100 * k * i + 1000 * l;
    assert_ok(ctx, lambda_count(ctx, box, count, sum));
    assert_int_equal(read_int64(ctx, count), points);
    assert_int_equal(read_int64(ctx, sum), total);
}

/* The sizes lie around those at which the number of blocks, or of a thread's batches, changes. */
static void every_point_counts_once_and_every_box_is_a_hit(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data count = stf_data_scalar(ctx, sizeof(int64_t));
    const stf_data sum = stf_data_scalar(ctx, sizeof(int64_t));
    const int64_t sizes[] = {0,      1,      31,      256,     257,     262144,
                             262145, 786433, 1048577, 4198401, 16781313};
    check_count(ctx, stf_range(5), count, sum);
    check_count(ctx, stf_range(5), count, sum);
    const uint64_t misses = counters_of(ctx).misses;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_count(ctx, stf_box_1d(-7, sizes[i] - 7), count, sum);
    check_count(ctx, stf_box_2d(-3, 1200, 5, 1300), count, sum);
    check_count(ctx, stf_box_2d(4, 5, -9, 600000), count, sum);
    check_count(ctx, stf_box_2d(0, 400000, 1, 5), count, sum);
    const int64_t rows[] = {32, 96, 97, 127, 128, 129}; /* around the span of a warp's batch */
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_count(ctx, stf_box_3d(-2, rows[i] - 2, 1, 4, 0, 800000 / rows[i]), count, sum);
    check_count(ctx, stf_box_3d(1, 8, -2, 301, 3, 900), count, sum);
    check_count(ctx, stf_box_4d(-1, 30, 2, 3, -5, 120, 7, 500), count, sum);
    check_count(ctx, stf_box_3d(0, 9, 4, 2, 0, 9), count, sum);
    assert_int_equal(counters_of(ctx).misses, misses);
}

static double rough(size_t i) {
    return (i % 3 == 0 ? -1e6 : 1.0) / (double)(i + 1);
}

/* Doubling is exact, so each sum must be exactly twice the last. */
static void a_sum_repeats_its_bits(void **state) {
    struct fixture *f = *state;
    enum { LENGTH = 1500001 };
    const stf_data x = doubles_of(f, LENGTH, rough);
    const stf_data sum = stf_data_scalar(f->ctx, sizeof(double));
    long double expected = 0;
    for (size_t i = 0; i < LENGTH; i++)
        expected += 2 * rough(i);
    assert_ok(f->ctx, lambda_double_and_sum(f->ctx, LENGTH, x, sum));
    const double first = read_double(f->ctx, sum);
    assert_true(fabs(first / (double)expected - 1) < 1e-12);
    for (int run = 1; run <= 10; run++) {
        assert_ok(f->ctx, lambda_double_and_sum(f->ctx, LENGTH, x, sum));
        assert_true(read_double(f->ctx, sum) == ldexp(first, run));
    }
}

struct results {
    double product, least, most;
    int8_t small;
    bool all, any;
    uint16_t common, seen;
};

static struct results reduce_every_way(stf_context *ctx, int64_t n, stf_data x) {
    struct results r;
    void *const out[] = {&r.product, &r.least, &r.most,   &r.small,
                         &r.all,     &r.any,   &r.common, &r.seen};
    const size_t sizes[] = {8, 8, 8, 1, 1, 1, 2, 2};
    stf_data results[LAMBDA_OPERATIONS];
    for (int i = 0; i < LAMBDA_OPERATIONS; i++)
        results[i] = stf_data_scalar(ctx, sizes[i]);
    assert_ok(ctx, lambda_every_operation(ctx, n, x, results));
    for (int i = 0; i < LAMBDA_OPERATIONS; i++)
        assert_ok(ctx, stf_data_read(ctx, results[i], out[i], sizes[i]));
    return r;
}

static double mostly_ones(size_t i) {
    return i == 300 ? 5 : i == 700 ? 3 : i == 1100 ? -7 : i == 1500 ? (double)NAN : 1;
}

static void every_operation_has_its_result_and_its_identity(void **state) {
    struct fixture *f = *state;
    const stf_data x = doubles_of(f, 2000, mostly_ones);
    struct results r = reduce_every_way(f->ctx, 0, x);
    assert_true(r.product == 1 && r.least == HUGE_VAL && r.most == -HUGE_VAL);
    assert_true(r.small == INT8_MAX && r.all && !r.any && r.common == UINT16_MAX && r.seen == 0);
    r = reduce_every_way(f->ctx, 1000, x);
    assert_true(r.product == 15 && r.least == 1 && r.most == 5);
    assert_true(r.small == 1 && !r.all && !r.any && r.common == 1 && r.seen == 7);
    r = reduce_every_way(f->ctx, 1400, x);
    assert_true(r.product == -105 && r.least == -7 && r.small == -7 && !r.all && r.any);
    r = reduce_every_way(f->ctx, 2000, x);
    assert_true(isnan(r.least) && isnan(r.most));
}

static double sawtooth(size_t i) {
    return (double)(i % 7001);
}

static void an_operation_may_be_the_users(void **state) {
    struct fixture *f = *state;
    const stf_data x = doubles_of(f, 50000, sawtooth);
    const stf_data result = stf_data_scalar(f->ctx, sizeof(struct peak));
    struct peak peak;
    assert_ok(f->ctx, lambda_find_peak(f->ctx, 50000, x, result));
    READ(f->ctx, result, peak);
    assert_true(peak.value == 7000 && peak.at == 7000);
    assert_ok(f->ctx, lambda_find_peak(f->ctx, 0, x, result));
    READ(f->ctx, result, peak);
    assert_true(peak.value == -HUGE_VAL && peak.at == -1);
}

/* Each lambda has ended before its task runs. Returns the total, which starts as 1. */
static int64_t grow_in_every_scope(stf_context *ctx) {
    const stf_data total = int64_of(ctx, 1);
    stf_repeat(ctx, 3) {
        assert_ok(ctx, lambda_grow(ctx, 999, total));
        assert_ok(ctx, lambda_add(ctx, stf_range(1), -3, total));
    }
    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    assert_ok(ctx, lambda_grow(ctx, 1, total));
    assert_ok(ctx, lambda_add(ctx, stf_range(1), 7, total));
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    for (int64_t step = 1; step <= 300; step++) {
        assert_ok(ctx, lambda_add(ctx, stf_range(1), step, total));
        assert_ok(ctx, lambda_grow(ctx, 0, total));
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    return read_int64(ctx, total);
}

static void lambdas_run_in_every_scope_mode_and_place(void **state) {
    const int64_t expected = ((INT64_C(996996997) + 300 * 301 / 2) * 2 + 7) * 2 + 7;
    const stf_execution modes[] = {STF_EXECUTE_DEFERRED, STF_EXECUTE_EAGER, STF_EXECUTE_AUTOMATIC};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        stf_context *ctx =
            fixture_create_context(*state, &(stf_context_params){.execution = modes[i]});
        assert_int_equal(grow_in_every_scope(ctx), expected);
        stf_on(ctx, stf_place_host()) {
            assert_int_equal(grow_in_every_scope(ctx), expected);
        }
    }
}

static void new_captures_are_hits(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data total = int64_of(ctx, 0);
    assert_ok(ctx, stf_submit(ctx));
    for (int64_t step = 1; step <= 20; step++) {
        assert_ok(ctx, lambda_add(ctx, stf_range(1), step, total));
        stf_on(ctx, stf_place_host()) {
            assert_ok(ctx, lambda_add(ctx, stf_range(1), 100 * step, total));
        }
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_int_equal(read_int64(ctx, total), 101 * 210);
    assert_true(counters_of(ctx).hits >= 18);
}

static void assert_refused(stf_context *ctx, stf_status found, stf_status status,
                           const char *text) {
    assert_status(ctx, found, status);
    assert_message(ctx, "'lambda' (");
    assert_message(ctx, text);
    assert_status(ctx, stf_submit(ctx), status);
}

static void a_device_lambda_has_no_host_version(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data count = stf_data_scalar(ctx, sizeof(int64_t));
    stf_on(ctx, stf_place_host()) {
        assert_refused(ctx, lambda_on_device_only(ctx, 1000, count), STF_ERROR_NO_HOST_VERSION,
                       "no host version");
    }
    require_cuda();
    assert_ok(ctx, lambda_on_device_only(ctx, 1000, count));
    assert_int_equal(read_int64(ctx, count), 1000);
}

/* In the eager mode, a first task that was accepted would have doubled x. */
static void a_bad_result_or_box_is_refused_before_anything_runs(void **state) {
    struct fixture *f = *state;
    stf_context *ctx =
        fixture_create_context(f, &(stf_context_params){.execution = STF_EXECUTE_EAGER});
    static const double constant = 0;
    const stf_data x = doubles_of(f, 1, mostly_ones);
    const struct {
        stf_data result;
        stf_status status;
        const char *text;
    } cases[] = {
        {stf_data_scalar(ctx, 4), STF_ERROR_SIGNATURE, "one element of 8 bytes"},
        {stf_data_create(ctx, 2, 8), STF_ERROR_SIGNATURE, "has 2 of 8"},
        {stf_data_token(ctx), STF_ERROR_SIGNATURE, "has 0 of"},
        {int64_of(ctx, 0), STF_ERROR_SIGNATURE, "double"},
        {stf_data_wrap_const(ctx, &constant, 1, 8), STF_ERROR_READ_ONLY, "read-only"},
        {{0}, STF_ERROR_INVALID_HANDLE, "argument 1 after the lambda"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(ctx, lambda_double_and_sum(ctx, 1, x, cases[i].result), cases[i].status,
                       cases[i].text);
    assert_true(read_double(ctx, x) == 1);

    const stf_data a = int64_of(ctx, 1);
    const stf_data b = int64_of(ctx, 2);
    const int64_t wide = INT64_C(1) << 32;
    assert_refused(ctx, lambda_count(ctx, (stf_box){.rank = 5}, a, b), STF_ERROR_LAUNCH_SHAPE,
                   "5 indices");
    assert_refused(ctx, lambda_count(ctx, stf_range_2d(wide, wide), a, b), STF_ERROR_LAUNCH_SHAPE,
                   "2^62 points");
    assert_ok(ctx, lambda_count(ctx, stf_range_3d(wide, wide, 0), a, b));
    assert_int_equal(read_int64(ctx, a), 0);
    assert_status(NULL, lambda_count(NULL, stf_range(1), a, b), STF_ERROR_INVALID_ARGUMENT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(every_point_counts_once_and_every_box_is_a_hit),
        TEST(a_sum_repeats_its_bits),
        TEST(every_operation_has_its_result_and_its_identity),
        TEST(an_operation_may_be_the_users),
        BARE_TEST(lambdas_run_in_every_scope_mode_and_place),
        TEST(new_captures_are_hits),
        TEST(a_device_lambda_has_no_host_version),
        BARE_TEST(a_bad_result_or_box_is_refused_before_anything_runs),
    };
    RUN_SUITE(argc, argv, tests);
}
