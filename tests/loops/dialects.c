/* A body means on the device what it means in its file, or is refused. */
#include "dialect_loops.h"
#include "optimiser/lines.h"

#include <limits.h>

static void compare_with_the_host(stf_context *ctx, const struct dialect *dialect,
                                  const stf_loop *loop) {
    double found[2][MOST_FACTS];
    const stf_data facts = stf_data_create(ctx, MOST_FACTS, sizeof(double));
    assert_ok(ctx, stf_loop_check(ctx, loop));
    for (int on_host = 0; on_host < 2; on_host++) {
        assert_ok(ctx, stf_fill(ctx, facts, stf_value(double, -7)));
        assert_ok(ctx, dialect->record(ctx, loop, facts, on_host));
        READ(ctx, facts, found[on_host]);
    }
    assert_true(found[1][0] != -7 && found[1][MOST_FACTS - 1] == -7);
    for (size_t n = 0; n < MOST_FACTS; n++)
        if (!(fabs(found[0][n] - found[1][n]) <= 1e-5 * fabs(found[1][n])))
            fail_msg("fact %zu is %g on the device and %g on the host", n, found[0][n],
                     found[1][n]);
}

static void c_means_what_it_does_in_c(void **state) {
    compare_with_the_host(((struct fixture *)*state)->ctx, &iso_dialect, iso_dialect.language);
}

static void flags_of_the_file_hold_on_the_device(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    compare_with_the_host(ctx, &narrow_dialect, narrow_dialect.language);
}

static void the_standard_headers_are_there(void **state) {
    compare_with_the_host(((struct fixture *)*state)->ctx, &gnu_dialect, gnu_dialect.library);
}

static void record_scan(stf_context *ctx, const stf_loop *loop, stf_data chars, stf_data total,
                        stf_data top) {
    const stf_loop_params params = {.loop = loop, .box = stf_range(N)};
    assert_ok(ctx, stf_loop_check(ctx, loop));
    assert_ok(ctx, stf_record_loop(ctx, &params,
                                   (stf_arg[]){stf_in(chars), stf_out(total), stf_out(top)}, 3));
}

static void each_loop_of_a_kernel_has_the_char_of_its_file(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    stf_loop_source source = {.indices = "i",
                              .params = narrow_dialect.scan->source.params,
                              .param_count = 3,
                              .body = "#define BYTE char\n*sum += (BYTE)c; *top = c; // char"};
    const stf_loop *loops[] = {iso_dialect.scan, narrow_dialect.scan, NULL};
    assert_ok(ctx, narrow_dialect.create(ctx, &source, &loops[2]));
    const int count = world_has_cuda() ? 3 : 2;
    const stf_data chars = stf_data_create(ctx, N, 1);
    stf_data sums[3];
    stf_data tops[3];
    assert_ok(ctx, stf_fill(ctx, chars, stf_value(uint8_t, 200)));
    for (int l = 0; l < count; l++)
        record_scan(ctx, loops[l], chars, sums[l] = make_scalar(ctx, 0),
                    tops[l] = stf_data_scalar(ctx, 1));
    assert_effects(ctx, .fused = 2);
    for (int l = 0; l < count; l++) {
        uint8_t top = 0;
        READ(ctx, tops[l], top);
        assert_int_equal(top, 200);
        assert_int_equal(read_int64(ctx, sums[l]), N * (l == 0 && CHAR_MIN < 0 ? -56 : 200));
    }
}

/* A loop that the macros would make of this text, in a file with these flags. */
static stf_status check_as(stf_context *ctx, uint64_t flags, const char *text, const char *body) {
    const uint64_t dialect = STF_DIALECT_TAG_ | STF_IN_FILE_ | STF_IN_C_ | flags;
    const stf_definitions group = {"group", text, false, {dialect}};
    const stf_param param = {.kind = STF_PARAM_EACH_OUT, .type = "double", .name = "x", .size = 8};
    const stf_loop_source source = {.indices = "i",
                                    .params = &param,
                                    .param_count = 1,
                                    .body = body,
                                    .definitions = (const stf_definitions *[]){&group},
                                    .definition_count = 1,
                                    .reserved = {dialect}};
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    return stf_loop_check(ctx, loop);
}

static void what_cannot_agree_is_refused_where_it_is_used(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    static const char size[] = "*x = sizeof(s);";
    static const struct {
        uint64_t flags;
        const char *definitions, *body, *message;
    } cases[] = {
        {0, "", "long double y = i; *x = y;", "long double"},
        {0, "", "*x = i * 0.1L;", "long double"},
        {0, "typedef double long t; static inline double f(t y) { return y; }", "*x = f(1);",
         "long double"},
        {0, "", "const double y = 0.1L * i; *x = y;", "long double"},
        {0, "static const long double k = 2;", "{ double k = 1; *x = k; } *x = k;", "long double"},
        {4, "typedef struct { unsigned a : 30, b : 3; } s;", size, "a bit-field under a packing"},
        {4, "typedef struct { char a; unsigned b : 3; } s;", size, "a bit-field under a packing"},
        {0, "typedef struct {} s;", size, "no members"},
        {0, "typedef int s __attribute__((vector_size(16)));", size, "attribute"},
        {0, "typedef enum __attribute__((mode(QI))) { A } s;", size, "an enum with a mode"},
        {0, "typedef struct { double d __attribute__((aligned(2))); } s;", size, "less than"},
        {2, "struct t { int a : 3; }; typedef struct t s;", size, "a bit-field under a packing"},
        {1, "typedef struct { char a; int : 0; } s;", size, "of no width"},
        {4, "typedef struct { _Alignas(8) int a; } s;", size, "an alignment of its own"},
        {0, "_Pragma(\"pack(pop)\") typedef struct { int a; } s;", size, "has not pushed"},
        {STF_UNSIGNED_BITS_, "typedef struct { int a : 3; } s;", size, "-funsigned-bitfields"},
        {STF_MS_BITS_, "typedef struct { int a : 3; } s;", size, "-mms-bitfields"},
        {STF_NO_BESSEL_, "", "*x = j0(i);", "j0 is not in the math.h of the loop's file"},
        {0, "enum { A, B };", "const int v[] = {[B] = 1}; *x = v[0];", "only a number can skip"},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        assert_status(ctx, check_as(ctx, cases[c].flags, cases[c].definitions, cases[c].body),
                      STF_ERROR_COMPILE);
        assert_message(ctx, cases[c].message);
    }
    assert_ok(ctx, check_as(ctx, STF_UNSIGNED_BITS_ | STF_NO_BESSEL_,
                            "typedef struct { int a : 3; } unused;"
                            "typedef struct { unsigned a : 3; } s;"
                            "static inline double y0(double y) { return y; }",
                            "const double j0 = sizeof(s); *x = y0(j0);"));
    assert_ok(ctx,
              check_as(ctx, 4,
                       "static const double pi = 3.14159265358979323846L;"
                       "static const long double k = 2;"
                       "static inline double times(double y, double k) { return y * k; }"
                       "typedef struct { unsigned a : 3, b : 5; int c : 24; char d; } s;",
                       "_Static_assert(sizeof(s) == 8, \"\"); *x = times(pi, (double)(-0.1L));"));
}

static void a_loop_from_text_has_the_constants_of_the_headers(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_param param = {.kind = STF_PARAM_EACH_OUT, .type = "double", .name = "x", .size = 8};
    const stf_loop_source source = {
        .indices = "i",
        .params = &param,
        .param_count = 1,
        .body = "struct pair { char a; int b; } p = {.b = 2};\n"
                "static_assert(offsetof(pair, b) == 4 && INT8_MIN == -128 && UINT16_MAX == 65535 &&"
                "UINT32_MAX + 1 == 0 && INT_FAST16_MAX == INT64_MAX && UINT64_C(1) << 63 > 0);\n"
                "const double M_E = 3; *x = M_E * M_SQRT2 * p.b * isgreater(HUGE_VAL, i);"};
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    assert_ok(ctx, stf_loop_check(ctx, loop));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(c_means_what_it_does_in_c),
        TEST(flags_of_the_file_hold_on_the_device),
        TEST(the_standard_headers_are_there),
        BARE_TEST(each_loop_of_a_kernel_has_the_char_of_its_file),
        TEST(what_cannot_agree_is_refused_where_it_is_used),
        TEST(a_loop_from_text_has_the_constants_of_the_headers),
    };
    RUN_SUITE(argc, argv, tests);
}
