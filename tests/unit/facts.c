/* What a loop's text says about it. Only tokens decide, and a doubt counts as yes. */
#include "lib/loop/description.h"
#include "support/fixture.h"

enum { RETURNS = 1, EFFECTS = 2, SYNCS = 4 };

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
        const stf_param x = {
            .kind = STF_PARAM_VALUE, .type = cases[i].type, .name = "x", .size = 8};
        const stf_definitions *group = &(stf_definitions){.text = cases[i].definitions};
        const stf_loop loop = {.source = {.params = &x,
                                          .param_count = 1,
                                          .body = cases[i].body,
                                          .definitions = &group,
                                          .definition_count = 1}};
        struct stfi_description found;
        struct stfi_error error;
        assert_int_equal(stfi_describe_loop(&loop, &found, &error), STF_OK);
        const unsigned facts =
            found.returns * RETURNS | found.may_have_effects * EFFECTS | found.syncs_grid * SYNCS;
        if (facts != cases[i].facts)
            fail_msg("%s: %u, not %u", cases[i].body, facts, cases[i].facts);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(facts_come_from_tokens)};
    RUN_SUITE(argc, argv, tests);
}
