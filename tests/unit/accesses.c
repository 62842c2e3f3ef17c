/* Whether a stencil's text keeps to STF_AT, and to its own memory. Only then may it be fused. */
#include "lib/loop/accesses.h"
#include "lib/loop/description.h"
#include "support/fixture.h"

struct text {
    const char *body, *definitions;
};

/* As the macros of a C file would give it. */
#define EXPANDED(...) STF_TEXT_(__VA_ARGS__)

static void never_runs(const stf_operand_ *operands, const stf_sweep_ *sweep) {
    (void)operands;
    (void)sweep;
    fail();
}

struct verdict {
    bool hides, self_contained;
    struct stfi_body_accesses accesses;
};

enum { U = 1, OUT = 2, TABLE = 4 };

static struct verdict judge(struct text text, bool is_from_c) {
    static const stf_param params[] = {
        {.kind = STF_PARAM_NEAR,
         .type = "double",
         .name = "u",
         .size = 8,
         .reserved = {STF_REACH(1)}},
        {.kind = STF_PARAM_POINT_OUT, .type = "double", .name = "out", .size = 8},
        {.kind = STF_PARAM_IN, .type = "double", .name = "table", .size = 8}};
    const stf_definitions *group =
        &(stf_definitions){.text = text.definitions ? text.definitions : ""};
    const stf_loop loop = {.source = {.indices = "i",
                                      .params = params,
                                      .param_count = COUNT_OF(params),
                                      .body = text.body,
                                      .definitions = &group,
                                      .definition_count = 1},
                           .sweep_ = is_from_c ? never_runs : NULL};
    struct stfi_description found;
    struct stfi_error error;
    assert_int_equal(stfi_describe_loop(&loop, &found, &error), STF_OK);
    struct verdict verdict = {found.hides_neighbours, found.self_contained, {0}};
    assert_true(stfi_find_accesses(&loop, &verdict.accesses));
    return verdict;
}

static void expect_hiding(const struct text *texts, size_t count, bool is_from_c, bool hides) {
    for (size_t i = 0; i < count; i++)
        if (judge(texts[i], is_from_c).hides != hides)
            fail_msg("%s: %s", hides ? "missed" : "false alarm", texts[i].body);
}

/* Each case is there as it is written, and as the preprocessor leaves it. */
#define BOTH(definitions, ...)                                                                     \
    {#__VA_ARGS__, definitions[0]}, {                                                              \
        EXPANDED(__VA_ARGS__), definitions[1]                                                      \
    }
#define FORMS(...)                                                                                 \
    { #__VA_ARGS__, EXPANDED(__VA_ARGS__) }

/* clang-format off */
static const char *const none[] = {"", ""};
static const char *const helpers[] = FORMS(
    static inline double slope(STF_ARRAY_PARAM(const double, f), int64_t i);
    static inline double slope(STF_ARRAY_PARAM(const double, f), int64_t i) {
        return STF_AT(f, i + 1) - STF_AT(f, i - 1) + STF_EXTENT(f, 0);
    }
    static inline double raw(STF_ARRAY_PARAM(const double, f), int64_t i) { return f[i]; }
    static inline double pointing(STF_ARRAY_PARAM(const double, f), int64_t i) {
        return (&STF_AT(f, i))[1];
    }
    static inline double mixed(int64_t i, STF_ARRAY_PARAM(const double, a), STF_ARRAY_PARAM(const double, b)) {
        return slope(STF_ARRAY_ARG(a), i) + raw(STF_ARRAY_ARG(b), i);
    }
    static inline double deep(STF_ARRAY_PARAM(const double, f), int n) {
        return n ? deep(STF_ARRAY_ARG(f), n - 1) : STF_AT(f, 0);
    }
    static inline void put(STF_ARRAY_PARAM(double, to), int64_t i, double x) { STF_AT(to, i) = x; }
    static inline double undefined(STF_ARRAY_PARAM(const double, f));
    static inline double renamed(stf_host_indexing_ at, const double *p) { return p[0]; }
    static inline double crossed(const stf_host_indexing_ stf_at_f, const double *p, const double *f) {
        return p[0];
    }
    static inline double plain(double u) { return u * u; });

static void bounded_uses_raise_no_alarm(void **state) {
    (void)state;
    const struct text texts[] = {
        BOTH(none, STF_AT(out, i) = STF_AT(u, i - 1) + (STF_AT(u, i + 1)) / STF_EXTENT(u, 0);),
        BOTH(none, x = table[i] + *&STF_AT(table, i);),
        BOTH(none, x = s.u + p->u; state t = {.u = 1}; (void)u; y = "u"[0];),
        BOTH(none, x = mask & STF_AT(u, i);),
        BOTH(none, x = STF_AT(u, i - 1) & STF_AT(u, i) & (STF_AT(u, i + 1) | 1);),
        BOTH(none, x = (a | b) & STF_AT(u, i); y = f(a) & STF_AT(u, i); z = 1 & STF_AT(u, i);),
        BOTH(none, x = ok && STF_AT(u, i); x &= STF_AT(u, i);),
        BOTH(none, p = &table[(int)STF_AT(u, i)]; f(&x, STF_AT(u, i));),
        BOTH(none, x = STF_AT(u, i).rho + STF_AT(u, i).v[2];),
        BOTH(helpers, put(STF_ARRAY_ARG(out), i, plain(slope(STF_ARRAY_ARG(u), i)));),
        BOTH(helpers, x = raw(STF_ARRAY_ARG(table), i) + pointing(STF_ARRAY_ARG(table), i);),
        BOTH(helpers, x = mixed(f(i, 1), STF_ARRAY_ARG(u), STF_ARRAY_ARG(table));),
        BOTH(helpers, x = deep(STF_ARRAY_ARG(u), 3);),
        {"x = slope(STF_ARRAY_ARG(u), i);", helpers[1]},
    };
    expect_hiding(texts, COUNT_OF(texts), true, false);
    expect_hiding(texts, COUNT_OF(texts), false, false);
}

static void pointers_are_found(void **state) {
    (void)state;
    const struct text texts[] = {
        BOTH(none, x = u[i];),
        BOTH(none, x = i[u];),
        BOTH(none, *out = 1;),
        BOTH(none, const double *p = u;),
        BOTH(none, f(1, u);),
        BOTH(none, p = &STF_AT(u, i);),
        BOTH(none, p = &((STF_AT(u, i)));),
        BOTH(none, p = &STF_AT(u, i).rho;),
        BOTH(none, p = (const char *)&STF_AT(u, i);),
        BOTH(none, p = (bytes)&STF_AT(u, i);),
        BOTH(none, p = (const double(*)[3])&STF_AT(u, i);),
        BOTH(none, p = 1 + &STF_AT(u, i);),
        BOTH(none, p = a ? q : &STF_AT(u, i);),
        BOTH(none, return &STF_AT(u, i);),
        BOTH(none, return (bytes)&STF_AT(u, i);),
        BOTH(none, p = &__extension__ STF_AT(u, i);),
        BOTH(none, stf_atomic_add_f64(&STF_AT(out, i), 1);),
        BOTH(none, p = (STF_ARRAY_ARG(u));),
        BOTH(none, pair both = {STF_ARRAY_ARG(u)};),
        BOTH(none, x = unknown(STF_ARRAY_ARG(u));),
        BOTH(helpers, x = raw(STF_ARRAY_ARG(u), i);),
        BOTH(helpers, x = pointing(STF_ARRAY_ARG(u), i);),
        BOTH(helpers, x = mixed(i, STF_ARRAY_ARG(table), STF_ARRAY_ARG(u));),
        BOTH(helpers, x = slope(STF_ARRAY_ARG(u) + 2, i);),
        BOTH(helpers, x = undefined(STF_ARRAY_ARG(u));),
        BOTH(helpers, x = renamed(STF_ARRAY_ARG(u));),
        BOTH(helpers, x = crossed(STF_ARRAY_ARG(u), table);),
        {"x = u[stf_reach_(&stf_at_table, 1, i, 0, 0, 0)];", ""},
        {"x = u[stf_reach_(&stf_at_u, 1, i, 0, 0, 0) + 5];", ""},
        {"x = slope(stf_at_table, u, i);", helpers[1]},
    };
    expect_hiding(texts, COUNT_OF(texts), true, true);
    expect_hiding(texts, COUNT_OF(texts), false, true);
}
/* clang-format on */

#define SLOPE "double slope(STF_ARRAY_PARAM(const double, f), int i) { return STF_AT(f, i); }\n"

static void cpp_has_more_ways_to_an_address(void **state) {
    (void)state;
    static const struct text hiding[] = {
        {"p = &(a ? STF_AT(u, i) : x);", ""},
        {"p = &(0, STF_AT(u, i));", ""},
        {"p = &++STF_AT(out, i);", ""},
        {"p = &own::same(STF_AT(u, i));", ""},
        {"p = bitand STF_AT(u, i);", ""},
        {"p = __builtin_addressof(STF_AT(u, i));", ""},
        {"const double &r = STF_AT(u, i); x = (&r)[2];", ""},
        {"auto &&r = STF_AT(u, i); x = (&r)[2];", ""},
        {"x = [&r = STF_AT(u, i)] { return (&r)[2]; }();", ""},
        {"x = next(STF_AT(u, i));", "double next(const double &r) { return (&r)[1]; }"},
        {"ref r = STF_AT(u, i); p = &r;", "using ref = const double &;"},
        {"x = ((const row &)STF_AT(u, i)).v[3];", ""},
        {"x = STF_AT(u, i).next();", "struct s { double x; double next() { return this[1].x; } };"},
        {"auto slope = [](auto, auto p, int) { return p[9]; }; slope(STF_ARRAY_ARG(u), i);", SLOPE},
        {"slope(STF_ARRAY_ARG(u), 1.0);",
         SLOPE "template <class A> double slope(A, const double *p, double) { return p[9]; }"},
    };
    static const struct text bounded[] = {
        {"const double &r = STF_AT(u, i); x = r * r;", ""},
        {"x = twice(STF_AT(u, i)); f(&x);", "double twice(const double &r) { return 2 * r; }"},
        {"x = [&](int a) { return STF_AT(u, i + a); }(1);", ""},
        {"x = own::slope(STF_ARRAY_ARG(u), i);", "namespace own { " SLOPE " }"},
    };
    expect_hiding(hiding, COUNT_OF(hiding), false, true);
    expect_hiding(bounded, COUNT_OF(bounded), false, false);
}

static void macros_cannot_hide_a_pointer(void **state) {
    (void)state;
    static const struct text hiding[] = {
        {"x = P[i];", "#define P u"},
        {"#define P u\nx = P[i];", ""},
        {"p = &U(1);", "#define U(a) STF_AT(u, i + a)"},
        {"p = ADDRESS(STF_AT(u, i));", "#define ADDRESS(x) &x"},
        {"p = NOTHING & STF_AT(u, i);", "#define NOTHING"},
        {"x = STF_AT(u, i);", "#undef STF_AT\n#define STF_AT(a, b) a[b]"},
        {"JOIN(o, ut)[1] = 0;", "#define JOIN(a, b) a##b"},
        {"o\\\nut[1] = 0;", ""},
        {"x = P[i];", "%:define P u"},
        {"x = slope(STF_ARRAY_ARG(u), i);", SLOPE "#define slope(a, i) (a)[i]"},
        {"x = g(STF_ARRAY_ARG(u));",
         "#define P f\ndouble g(STF_ARRAY_PARAM(const double, f)) { return P[9]; }"},
        {"x = g(STF_ARRAY_ARG(u));",
         "#define ARRAY STF_ARRAY_PARAM(const double, f)\ndouble g(ARRAY) { return f[9]; }"},
        {"x = g(STF_ARRAY_ARG(u));",
         "#define OPEN {\ndouble g(STF_ARRAY_PARAM(const double, f)) { OPEN } return f[9]; }"},
        {"x = g(STF_ARRAY_ARG(u));",
         "double g(STF_ARRAY_PARAM(const double, f)) {\n#if 0\n}\n#endif\nreturn f[9]; }"},
    };
    static const struct text bounded[] = {
        {"STF_AT(out, i) = U(-1) + U(1);", "#define U(a) STF_AT(u, i + (a))"},
        {"x = N * slope(STF_ARRAY_ARG(u), i & 1);", "#ifndef N\n#define N 4\n#endif\n" SLOPE},
    };
    expect_hiding(hiding, COUNT_OF(hiding), false, true);
    expect_hiding(bounded, COUNT_OF(bounded), false, false);
}

static void reads_and_writes_are_followed_into_helpers(void **state) {
    (void)state;
    const struct text text = {
        EXPANDED(put(STF_ARRAY_ARG(out), i, mixed(i, STF_ARRAY_ARG(u), STF_ARRAY_ARG(table)));),
        helpers[1]
    };
    const struct stfi_body_accesses found = judge(text, true).accesses;
    assert_int_equal(found.watched, U | OUT);
    assert_int_equal(found.read, U);
    assert_int_equal(found.hidden, TABLE);
    assert_int_equal(found.unbounded, TABLE);
}

static void textbook_bodies_are_self_contained(void **state) {
    (void)state;
    const struct text contained[] = {
        BOTH(helpers, put(STF_ARRAY_ARG(out), i, slope(STF_ARRAY_ARG(u), i));),
        BOTH(none, STF_INDEX_ORDER(i); STF_UNROLL for (int v = 0; v < 4; v++) x *= v;),
        {"double cells[3][4]; const double *c = cells[v]; x = c[0] * c[1];", ""},
        {"const double *const c = cells[v], *restrict d = c, *const both[] = {c, d};", ""},
        {"flux(cells[0], &x);",
         "static inline void flux(const double *const q, double *restrict f) {}"},
        {"x = q[RHO] * q[N];", "enum { RHO, N = RHO * RHO }; typedef struct { int v[N * N]; } s;"},
        {"x = cv;", "static const double cp = 1004.0, cv = (cp) * (0.4) * cp;"},
        {"static const double w[] = {1, 2}; static double const z = 1;", ""},
        {"f();", "static inline int f(void) { static const int w[] = {1}; return w[0]; }"},
        {EXPANDED(f(NULL);), ""},
    };
    static const struct text reaching[] = {
        {"*(double *const)x = 1;", ""},
        {"**(double *const *)x = 1;", ""},
        {"*(double *const RESTRICT)x = 1;", ""},
        {"*reinterpret_cast<double *const>(x) = 1;", ""},
        {"f();", "static inline int *f(void) { return g(); }"},
        {"*p = 1;", "static const int n = 1, *p = 0;"},
        {"*(cell)x = 1;", "using cell = double *;"},
        {"f();", "static inline int f(void) { static int calls; return calls++; }"},
        {"static const double *last; last = table;", ""},
    };
    for (size_t i = 0; i < COUNT_OF(contained); i++)
        if (!judge(contained[i], false).self_contained)
            fail_msg("false alarm: %s", contained[i].body);
    for (size_t i = 0; i < COUNT_OF(reaching); i++)
        if (judge(reaching[i], false).self_contained)
            fail_msg("missed: %s", reaching[i].body);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounded_uses_raise_no_alarm),
        cmocka_unit_test(pointers_are_found),
        cmocka_unit_test(cpp_has_more_ways_to_an_address),
        cmocka_unit_test(macros_cannot_hide_a_pointer),
        cmocka_unit_test(reads_and_writes_are_followed_into_helpers),
        cmocka_unit_test(textbook_bodies_are_self_contained),
    };
    RUN_SUITE(argc, argv, tests);
}
