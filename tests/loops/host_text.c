/* Loops from text on the host: their values. */
#include "loops.h"
#include "text_loops.h"

#define COUNT_UP(ctx, data, box)                                                                   \
    RUN_TEXT(ctx, "i", box, "*x = i;", (stf_out(data)), WORD(EACH_OUT, x))

static stf_context *on_host(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    enter_host(ctx);
    return ctx;
}

static void finish(stf_context *ctx) {
    assert_ok(ctx, leave_host(ctx, STF_OK));
}

static stf_data words(stf_context *ctx, size_t count) {
    return stf_data_create(ctx, count, sizeof(int64_t));
}

static stf_data counted(stf_context *ctx, int64_t count) {
    const stf_data x = words(ctx, (size_t)count);
    COUNT_UP(ctx, x, stf_range(count));
    return x;
}

#define assert_words(ctx, data, ...)                                                               \
    do {                                                                                           \
        const int64_t expected[] = {__VA_ARGS__};                                                  \
        int64_t found[COUNT_OF(expected)];                                                         \
        READ(ctx, data, found);                                                                    \
        assert_memory_equal(found, expected, sizeof expected);                                     \
    } while (0)

static void values_arrays_and_elements(void **state) {
    stf_context *ctx = on_host(state);
    const stf_data x = counted(ctx, 4);
    const stf_data s = words(ctx, 1);
    const stf_data out = words(ctx, 4);
    const stf_data both = counted(ctx, 4);
    const stf_data each = counted(ctx, 4);
    assert_ok(ctx, stf_fill(ctx, s, stf_value(int64_t, 100)));
    RUN_TEXT(ctx, "i", stf_range(4),
             "out[i] = a * STF_AT(x, 3 - i); both[i] += s + STF_EXTENT(x, 0); *each *= e;",
             (stf_value(int64_t, 10), stf_in(s), stf_in(x), stf_out(out), stf_inout(both),
              stf_in(x), stf_inout(each)),
             WORD(VALUE, a), WORD(SCALAR, s), WORD(IN, x), WORD(OUT, out), WORD(INOUT, both),
             WORD(EACH_IN, e), WORD(EACH_INOUT, each));
    finish(ctx);
    assert_words(ctx, out, 30, 20, 10, 0);
    assert_words(ctx, both, 104, 105, 106, 107);
    assert_words(ctx, each, 0, 1, 4, 9);
}

static void neighbours_and_points(void **state) {
    stf_context *ctx = on_host(state);
    const stf_data u = counted(ctx, 5);
    const stf_data v = counted(ctx, 5);
    const stf_data w = counted(ctx, 5);
    RUN_TEXT(ctx, "i", stf_box_1d(2, 4),
             "STF_AT(v, i) = 10 * STF_AT(u, i - 2) + STF_AT(u, i + 1); STF_AT(w, i) *= 3;",
             (stf_in(u), stf_out(v), stf_inout(w)), WORD(NEAR, u, .reserved = {STF_REACH((-2, 1))}),
             WORD(POINT_OUT, v), WORD(POINT_INOUT, w));
    finish(ctx);
    assert_words(ctx, v, 0, 1, 3, 14, 4);
    assert_words(ctx, w, 0, 1, 6, 9, 4);
}

static void reductions(void **state) {
    stf_context *ctx = on_host(state);
    const int64_t results[] = {1000 + 50004997, 12, 3, 10000, 1, 1, 64, 16383, 6};
    stf_data r[COUNT_OF(results)];
    for (size_t n = 0; n < COUNT_OF(r); n++)
        r[n] = words(ctx, 1);
    assert_ok(ctx, stf_fill(ctx, r[0], stf_value(int64_t, 1000)));
    const stf_param params[] = {WORD(SUM, s, .accumulate = true),
                                WORD(PRODUCT, p),
                                WORD(MIN, low),
                                WORD(MAX, high),
                                WORD(ALL, all),
                                WORD(ANY, any),
                                WORD(BIT_AND, both),
                                WORD(BIT_OR, either),
                                WORD(REDUCE, g, .combine = "gcd", .identity = "gcd(0, 0)")};
    const stf_definitions gcd = {
        .text = "inline int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }"};
    stf_loop_source source = text_source(
        "i",
        "*s += i; *p *= i < 5 ? i : 1; if (i < *low) *low = i; if (i > *high) *high = i;"
        "*all = *all && i > 2; *any = *any || i == 77; *both &= i | 64; *either |= i;"
        "*g = gcd(*g, 6 * i);",
        params, COUNT_OF(params));
    source.definitions = (const stf_definitions *[]){&gcd, &stf_strict};
    source.definition_count = 2;
    stf_arg args[COUNT_OF(r)];
    for (size_t n = 0; n < COUNT_OF(r); n++)
        args[n] = stf_out(r[n]);
    assert_ok(ctx, record_text(ctx, create_text(ctx, source), stf_box_1d(3, 10001), args));
    finish(ctx);
    for (size_t n = 0; n < COUNT_OF(r); n++)
        assert_int_equal(read_int64(ctx, r[n]), results[n]);
}

static void broadcasts_and_rows(void **state) {
    stf_context *ctx = on_host(state);
    const stf_data x = counted(ctx, 4);
    const stf_data y = words(ctx, 3);
    RUN_TEXT(ctx, "i, j", stf_box_2d(0, 4, 0, 3), "*y += x * (j + 1);", (stf_in(x), stf_out(y)),
             WORD(EACH_IN_BY, x, .reserved = {0, STF_INDICES(0)}),
             WORD(SUM, y, .reserved = {0, STF_INDICES(1)}));
    finish(ctx);
    assert_words(ctx, y, 6, 12, 18);
}

static void bins_scans_and_bounds(void **state) {
    stf_context *ctx = on_host(state);
    const stf_data bins = words(ctx, 3);
    const stf_data upto = counted(ctx, 5);
    const stf_data before = counted(ctx, 5);
    const stf_data n = words(ctx, 1);
    assert_ok(ctx, stf_fill(ctx, n, stf_value(int64_t, 4)));
    RUN_TEXT(ctx, "i", stf_range(10000), "bins[i % 3] += 1;", (stf_out(bins)),
             WORD(BINS, bins, .reserved = {0, STF_OPERATION(STF_PARAM_SUM)}));
    RUN_TEXT(ctx, "i", stf_range(5), "*upto += i + 1; *before = fmax(*before, 10 * i);",
             (stf_in(n), stf_out(upto), stf_out(before)),
             WORD(UPPER_BOUND, n, .reserved = {0, STF_BOUNDED_INDEX(0)}),
             WORD(INCLUSIVE_SCAN, upto, .reserved = {0, STF_OPERATION(STF_PARAM_SUM)}),
             WORD(EXCLUSIVE_SCAN, before, .combine = "fmax", .identity = "-1",
                  .reserved = {0, STF_OPERATION(STF_PARAM_REDUCE)}));
    finish(ctx);
    assert_words(ctx, bins, 3334, 3333, 3333);
    assert_words(ctx, upto, 1, 3, 6, 10, 4);
    assert_words(ctx, before, -1, 0, 10, 20, 4);
}

static void a_launch(void **state) {
    stf_context *ctx = on_host(state);
    const stf_data sum = words(ctx, 1);
    RUN_TEXT(ctx, NULL, stf_range(0),
             "STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, 1000))) *sum += i;", (stf_out(sum)),
             WORD(SUM, sum));
    finish(ctx);
    assert_words(ctx, sum, 499500);
}

static void text_means_what_it_does_on_the_device(void **state) {
    static const struct {
        const char *definitions, *body;
        bool cpp_math;
        uint64_t dialect;
        int64_t result;
    } cases[] = {
        {"#define ptr 3\n#define first_ 4 // \\",
         "#if ptr > 2\nint a = ptr, b = first_;\n*x = a * b;\n#endif", false, 0, 12},
        {"", "auto half = 0.5; *x = 4 * half + sizeof sqrt(2.0f);", false, 0, 10},
        {"", "*x = sizeof sqrt(2.0f); return; *x = 0;", false, 0, 8},
        {"", "*x = sizeof sqrt(2.0f) + 2 * abs(-1.5);", true, 0, 7},
        {"template <class T> __device__ T y1(T a) { return max(a, 5); }", "*x = y1(2);", false, 0,
         5},
        {"", "*x = (char)200;", false, STF_DIALECT_TAG_, -56},
        {"", "*x = (char)200;", false, STF_DIALECT_TAG_ | STF_UNSIGNED_CHAR_, 200},
    };
    stf_context *ctx = on_host(state);
    const stf_data x = words(ctx, 1);
    const stf_param param = WORD(EACH_OUT, x);
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        const stf_definitions group = {.text = cases[n].definitions};
        stf_loop_source source = text_source("i", cases[n].body, &param, 1);
        source.definitions = (const stf_definitions *[]){&group};
        source.definition_count = 1;
        source.cpp_math = cases[n].cpp_math;
        source.reserved[0] = cases[n].dialect;
        assert_ok(
            ctx, record_text(ctx, create_text(ctx, source), stf_range(1), (stf_arg[]){stf_out(x)}));
        assert_int_equal(read_int64(ctx, x), cases[n].result);
    }
    finish(ctx);
}

STF_DEFINITIONS(
    pairs, typedef struct { int32_t low, high; } pair; static inline pair widen(pair a, pair b) {
        pair both = {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
        return both;
    } static inline pair no_pair(void) {
        pair none = {INT32_MAX, INT32_MIN};
        return none;
    });

STF_LOOP_USING(span, (pairs), (i), (STF_IN(int64_t, x), STF_REDUCE(pair, all, widen, no_pair())), {
    const pair own = {(int32_t)STF_AT(x, i), (int32_t)x[i]};
    *all = widen(*all, own);
});

static void a_macros_source_serves_as_text(void **state) {
    stf_context *ctx = on_host(state);
    const stf_data all = stf_data_scalar(ctx, sizeof(pair));
    const stf_arg args[] = {stf_in(counted(ctx, 9)), stf_out(all)};
    assert_ok(ctx, record_text(ctx, create_text(ctx, span.source), stf_box_1d(2, 9), args));
    finish(ctx);
    pair found = {0};
    READ(ctx, all, found);
    assert_int_equal(found.low, 2);
    assert_int_equal(found.high, 8);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(values_arrays_and_elements),
        TEST(neighbours_and_points),
        TEST(reductions),
        TEST(broadcasts_and_rows),
        TEST(bins_scans_and_bounds),
        TEST(a_launch),
        TEST(text_means_what_it_does_on_the_device),
        TEST(a_macros_source_serves_as_text),
    };
    RUN_SUITE(argc, argv, tests);
}
