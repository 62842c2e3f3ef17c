/* What a body may say, and that it means the same on the device as in C. */
#include "loops.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TWICE(x) (2 * (x))

/* Each holds in C. Several would not under CUDA's overloads. */
// NOLINTBEGIN(performance-type-promotion-in-math-fn): the promotions are what is tested
STF_LOOP(facts, (i), (STF_VALUE(float, two), STF_VALUE(int, minus), STF_OUT(bool, holds)), {
    const int *none = NULL;
    const stf_complex z =
        stf_complex_mul(stf_complex_of(3, 4), stf_complex_conj(stf_complex_of(0, 1)));
    const double infinite = INFINITY;
    int exponent = 0;
    int n = 0;
    holds[n++] = sqrt(two) == sqrt(2.0) && sqrtf(two) != sqrt(2.0);
    holds[n++] = sizeof abs(minus) == sizeof(int) && abs(minus) == 3 && fabs(-2.5) == 2.5;
    holds[n++] = fmax(two, 0.0) == 2 && pow(two, 3) == 8 && sqrt(minus * minus) == 3;
    holds[n++] = frexp(two, &exponent) == 0.5 && exponent == 2 && lround(two) == 2;
    holds[n++] = isinf(infinite) && isnan(NAN) && !isfinite(HUGE_VAL) && signbit(-two);
    holds[n++] = fpclassify(two) == FP_NORMAL && !isnormal(FLT_MIN / two) && isless(two, 3.0F);
    holds[n++] = DBL_EPSILON == 0x1p-52 && DBL_MAX < infinite && INT64_MAX > UINT32_MAX;
    holds[n++] = z.re == 4 && z.im == -3 && stf_complex_abs(z) == 5;
    holds[n++] = none == NULL && TWICE(two) == 4 && sizeof "a;{\"" == 5 && ';' == 59;
    holds[n++] = _Alignof(double) == 8 && sizeof(size_t) == sizeof(ptrdiff_t);
});
// NOLINTEND(performance-type-promotion-in-math-fn)

static void math_and_macros_mean_what_they_do_in_c(void **state) {
    struct fixture *f = *state;
    bool holds[10];
    const stf_data data = stf_data_create(f->ctx, sizeof holds, 1);
    RUN(f->ctx, facts, stf_range(1), 2, -3, data);
    READ(f->ctx, data, holds);
    for (size_t n = 0; n < sizeof holds; n++)
        if (!holds[n])
            fail_msg("fact %zu does not hold", n);
}

STF_DEFINITIONS(
    points,
    typedef struct {
        _Alignas(16) double x;
        double y;
    } point;
    enum {WEIGHTS = 3}; static const double weights[WEIGHTS] = {1, 10, 100};);
STF_DEFINITIONS(
    geometry, static inline double norm(const point *restrict p) { return hypot(p->x, p->y); });

STF_LOOP_USING(weigh, (points, geometry), (i),
               (STF_VALUE(char, skip), STF_VALUE(point, p), STF_EACH_INOUT(double, out)), {
                   if (i == skip)
                       return;
                   STF_UNROLL
                   for (int n = 0; n < WEIGHTS; n++)
                       *out += norm(&p) * weights[(n + i) % WEIGHTS] * (n == 0);
               });

static void definitions_hold_types_tables_and_helpers(void **state) {
    struct fixture *f = *state;
    const stf_data out = stf_data_create(f->ctx, 4, sizeof(double));
    const point p = {3, 4};
    double seen[4];
    assert_ok(f->ctx, stf_fill(f->ctx, out, stf_value(double, 1)));
    RUN(f->ctx, weigh, stf_range(4), 1, p, out);
    READ(f->ctx, out, seen);
    assert_memory_equal(seen, ((double[]){6, 1, 501, 6}), sizeof seen);
}

STF_LOOP_USING(unfused, (stf_strict), (i),
               (STF_VALUE(double, a), STF_VALUE(double, b), STF_EACH_OUT(double, out)), {
                   const double square = a * a;
                   *out = square - b;
               });

/* The device has a way of its own to divide by a value that follows a % anywhere. */
STF_LOOP(divide, (i),
         (STF_VALUE(int, n), STF_VALUE(int64_t, m), STF_VALUE(int64_t, offset),
          STF_OUT(int64_t, out)),
         {
             out[5 * i] = (i + n - 3) % n;
             out[5 * i + 1] = (i + offset) % n;
             out[5 * i + 2] = 2 * (i + offset) / m * 3;
             out[5 * i + 3] = (int64_t)((uint64_t)(i - 4) % m);
             out[5 * i + 4] = (int64_t)(1000.5 * (double)i / n);
         });

static void remainders_are_those_of_c(void **state) {
    enum { POINTS = 9, RESULTS = 5 };
    static const int64_t divisors[] = {1, 7, -7, 1 << 28, (1 << 29) + 3, INT32_MAX, 3};
    static const int64_t offsets[] = {-4, INT32_MIN, INT32_MAX - 4, INT64_C(5) << 40};
    struct fixture *f = *state;
    const stf_data out = stf_data_create(f->ctx, (size_t)POINTS * RESULTS, sizeof(int64_t));
    for (size_t d = 0; d < sizeof divisors / sizeof *divisors; d++) {
        for (size_t o = 0; o < sizeof offsets / sizeof *offsets; o++) {
            const int64_t n = divisors[d], m = o % 2 ? n : n * (INT64_C(1) << 31),
                          offset = offsets[o];
            int64_t found[POINTS][RESULTS];
            RUN(f->ctx, divide, stf_range(POINTS), (int)n, m, offset, out);
            READ(f->ctx, out, found);
            for (int64_t i = 0; i < POINTS; i++) {
                assert_int_equal(found[i][0], (i + n - 3) % n);
                assert_int_equal(found[i][1], (i + offset) % n);
                assert_int_equal(found[i][2], 2 * (i + offset) / m * 3);
                assert_int_equal(found[i][3], (uint64_t)(i - 4) % (uint64_t)m);
                assert_int_equal(found[i][4], (int64_t)(1000.5 * (double)i / (double)n));
            }
        }
    }
}

STF_DEFINITIONS(
    fields, typedef struct { unsigned low : 5; } narrow;);

/* A narrow unsigned bit-field is promoted to a signed int. */
STF_LOOP_USING(divide_field, (fields), (i), (STF_VALUE(int, n), STF_OUT(int64_t, out)), {
    narrow s = {17};
    out[0] = s.low % n - 4;
    out[1] = s.low / n - 9;
    out[2] = (++s.low) % n - 4;
});

static void a_bit_field_is_promoted_before_it_is_divided(void **state) {
    struct fixture *f = *state;
    int64_t found[3];
    const stf_data out = stf_data_create(f->ctx, COUNT_OF(found), sizeof(int64_t));
    for (int n = -5; n <= 5; n += 10) {
        RUN(f->ctx, divide_field, stf_range(1), n, out);
        READ(f->ctx, out, found);
        assert_int_equal(found[0], 17 % n - 4);
        assert_int_equal(found[1], 17 / n - 9);
        assert_int_equal(found[2], 18 % n - 4);
    }
}

STF_LOOP(count_rows, (i), (STF_IN(char, u), STF_EACH_OUT(int64_t, rows)),
         { *rows = STF_EXTENT(u, 1); });

static void an_empty_datum_keeps_its_long_side(void **state) {
    struct fixture *f = *state;
    const stf_data u = stf_data_create_shape(f->ctx, stf_shape_2d(0, (size_t)1 << 40, 1));
    const stf_data rows = stf_data_scalar(f->ctx, sizeof(int64_t));
    assert_ok(f->ctx, stf_fill(f->ctx, u, stf_value(char, 0)));
    RUN(f->ctx, count_rows, stf_range(1), u, rows);
    assert_int_equal(read_int64(f->ctx, rows), INT64_C(1) << 40);
}

static void a_strict_loop_rounds_each_product(void **state) {
    struct fixture *f = *state;
    const stf_data out = stf_data_scalar(f->ctx, sizeof(double));
    RUN(f->ctx, unfused, stf_range(1), 1 + 0x1p-30, 1 + 0x1p-29, out);
    assert_true(read_double(f->ctx, out) == 0);
}

#define FOUR_IN(p)                                                                                 \
    STF_EACH_IN(int64_t, p##0), STF_IN(int64_t, p##1), STF_SCALAR(int64_t, p##2),                  \
        STF_EACH_IN(int64_t, p##3)
#define FOUR_SUM(p) (p##0 + p##1 [0] + p##2 + p##3)

STF_LOOP(widest, (i),
         (FOUR_IN(a), FOUR_IN(b), FOUR_IN(c), FOUR_IN(d), FOUR_IN(e), FOUR_IN(f), FOUR_IN(g),
          STF_VALUE(int8_t, x), STF_VALUE(double, y), STF_VALUE(int16_t, z), STF_SUM(int64_t, sum)),
         {
             *sum += FOUR_SUM(a) + FOUR_SUM(b) + FOUR_SUM(c) + FOUR_SUM(d) + FOUR_SUM(e) +
                     FOUR_SUM(f) + FOUR_SUM(g) + x + (int64_t)y + z;
         });

static void a_loop_takes_32_parameters(void **state) {
    struct fixture *f = *state;
    const stf_data v = stf_data_scalar(f->ctx, sizeof(int64_t));
    assert_ok(f->ctx, stf_fill(f->ctx, v, stf_value(int64_t, 1000)));
#define SEVEN v, v, v, v, v, v, v
    RUN(f->ctx, widest, stf_range(1), SEVEN, SEVEN, SEVEN, SEVEN, 1, 20, 300, v);
    assert_int_equal(read_int64(f->ctx, v), 28321);
}

static const stf_loop *make_from_text(stf_context *ctx, int factor) {
    char body[128];
    snprintf(body, sizeof body,
             "#define FACTOR %d\nSTF_UNROLL for (int n = 0; n < 2; n++)\n*sum += FACTOR * "
             "half(STF_AT(x, i)); // twice",
             factor);
    const stf_param params[] = {
        {.kind = STF_PARAM_IN, .type = "double", .name = "x", .size = 8},
        {.kind = STF_PARAM_SUM, .type = "double", .name = "sum", .size = 8}};
    const stf_definitions helpers = {
        "helpers", "double half(double x) { return x / 2; }", false, {0}};
    const stf_loop_source source = {.site = STF_HERE("from text"),
                                    .indices = "i",
                                    .params = params,
                                    .param_count = 2,
                                    .body = body,
                                    .definitions = (const stf_definitions *[]){&helpers},
                                    .definition_count = 1};
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    memset(body, 0, sizeof body);
    assert_ok(ctx, stf_loop_check(ctx, loop));
    return loop;
}

static void a_loop_is_made_from_text(void **state) {
    struct fixture *f = *state;
    const stf_data x = stf_data_create(f->ctx, 1000, sizeof(double));
    const stf_data sum = stf_data_scalar(f->ctx, sizeof(double));
    const stf_arg args[] = {stf_in(x), stf_out(sum)};
    for (int factor = 2; factor < 4; factor++) {
        const stf_loop_params params = {.loop = make_from_text(f->ctx, factor),
                                        .box = stf_range(1000)};
        assert_ok(f->ctx, stf_fill(f->ctx, x, stf_value(double, 1)));
        assert_ok(f->ctx, stf_record_loop(f->ctx, &params, args, 2));
        assert_true(read_double(f->ctx, sum) == 1000 * factor);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(math_and_macros_mean_what_they_do_in_c),
        TEST(definitions_hold_types_tables_and_helpers),
        TEST(a_strict_loop_rounds_each_product),
        TEST(remainders_are_those_of_c),
        TEST(a_bit_field_is_promoted_before_it_is_divided),
        TEST(an_empty_datum_keeps_its_long_side),
        TEST(a_loop_takes_32_parameters),
        TEST(a_loop_is_made_from_text),
    };
    RUN_SUITE(argc, argv, tests);
}
