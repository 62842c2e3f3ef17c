/* What a loop's text says about it. Only tokens decide, and a doubt counts as yes. */
#include "lib/loop/description.h"
#include "support/fixture.h"

enum { RETURNS = 1, EFFECTS = 2, SYNCS = 4 };

/* Of the result, only the facts may be read. */
static struct stfi_description describe(const char *body, const char *definitions,
                                        const char *type) {
    const stf_param x = {.kind = STF_PARAM_VALUE, .type = type, .name = "x", .size = 8};
    const stf_definitions *group = &(stf_definitions){.text = definitions};
    const stf_loop loop = {.source = {.params = &x,
                                      .param_count = 1,
                                      .body = body,
                                      .definitions = &group,
                                      .definition_count = 1}};
    struct stfi_description found;
    struct stfi_error error;
    assert_int_equal(stfi_describe_loop(&loop, &found, &error), STF_OK);
    found.loop = NULL;
    return found;
}

static void facts_come_from_tokens(void **state) {
    (void)state;
    static const struct {
        unsigned facts;
        const char *body, *definitions, *type;
    } cases[] = {
        {0, "double returns = 1, subatomic = 2, printfs = 3; /* return */", "", "int"},
        {0, "const char c = \"return ## printf STF_SYNC_GRID\"[0]; // atomicAdd", "", "int"},
        {0, "int y = x * (x * x);", "/* nothing */", "int"},
        {RETURNS, "if (x) return;", "", "int"},
        {RETURNS | EFFECTS, "if (x) ret\\\nurn;", "", "int"},
        {RETURNS | EFFECTS, "LEAVE;", "#define LEAVE \\\n return", "int"},
        {RETURNS | EFFECTS, "JOIN(ret, urn);", "#define JOIN(a, b) a##b", "int"},
        {EFFECTS, "f();", "#define N 1\nint f() { return N; }", "int"},
        {EFFECTS, "printf(\"\");", "", "int"},
        {EFFECTS, "atomicAdd(&y, 1);", "", "int"},
        {EFFECTS, "static int calls; calls++;", "", "int"},
        {EFFECTS, "++*(int *)x;", "", "long"},
        {EFFECTS, "++**(int **)x;", "", "long"},
        {EFFECTS, "++*x;", "", "int *"},
        {EFFECTS, "++*x;", "typedef int *cell;", "cell"},
        {SYNCS, "STF_SYNC_GRID();", "", "int"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct stfi_description found =
            describe(cases[i].body, cases[i].definitions, cases[i].type);
        const unsigned facts =
            found.returns * RETURNS | found.may_have_effects * EFFECTS | found.syncs_grid * SYNCS;
        if (facts != cases[i].facts)
            fail_msg("%s: %u, not %u", cases[i].body, facts, cases[i].facts);
    }
}

static void a_loop_counts_if_the_body_can_reach_it(void **state) {
    (void)state;
    static const char helpers[] =
        "static inline int sum(int n) { int s = 0; while (n) s += n--; return s; }\n"
        "__attribute__((const)) static inline int twice(int n) { return 2 * sum(n); }\n"
        "static inline int plain(int n) { do { n++; } while (0); return n; }\n"
        "#define EACH(k) for (int k = 0; k < 4; k++)\n";
    static const struct {
        bool iterates;
        const char *body, *definitions;
    } cases[] = {
        {false, "int format = 1; /* for */ do { format++; } while (0);", ""},
        {true, "for (;;) {}", ""},
        {true, "do x--; while (x);", ""},
        {true, "again: goto again;", ""},
        {true, "STF_FOR(k, stf_span_of(0, 4)) {}", ""},
        {false, "int y = plain(x);", helpers},
        {true, "int y = twice(x);", helpers},
        {true, "EACH(k) {}", helpers},
        {true, "x + x;", "struct s {}; s operator+(s a, s b) { for (;;) {} }"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (describe(cases[i].body, cases[i].definitions, "int").iterates != cases[i].iterates)
            fail_msg("%s", cases[i].body);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(facts_come_from_tokens),
                                       cmocka_unit_test(a_loop_counts_if_the_body_can_reach_it)};
    RUN_SUITE(argc, argv, tests);
}
