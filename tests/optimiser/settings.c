/* Turning passes off, and bad settings. */
#include "lines.h"

#include <stdio.h>

static const struct {
    const char *names;
    unsigned passes;
    struct effects left;
} switches[] = {
    {"", 0, {2, 1, 1, 1}},
    {"fuse", STF_PASS_FUSE, {0, 0, 1, 1}},
    {"registers", STF_PASS_REGISTERS, {2, 0, 1, 1}},
    {"fold", STF_PASS_FOLD, {2, 1, 0, 1}},
    {"resident", STF_PASS_RESIDENT, {2, 1, 1, 0}},
    {"registers,fold", STF_PASS_REGISTERS | STF_PASS_FOLD, {2, 0, 0, 1}},
    {"lanes,overlap,fills", STF_PASS_LANES | STF_PASS_OVERLAP | STF_PASS_FILLS, {2, 1, 1, 1}},
    {"all", STF_PASS_ALL, {0, 0, 0, 0}},
};

enum { SWITCHES = sizeof switches / sizeof *switches };

/* An epoch that gives each of the four passes something to do. */
static void assert_passes_do(stf_context *ctx, struct effects left) {
    const stf_data x = make_line(ctx, 1, 0), total = make_scalar(ctx, 0),
                   opposite = make_scalar(ctx, 0);
    record_chain(ctx, stf_range(N), 2, 1, x, x);
    stf_repeat(ctx, 3) {
        RUN(ctx, twice, stf_range(N), x, x);
        RUN(ctx, sum, stf_range(N), x, total);
        RUN(ctx, negate, stf_range(1), total, opposite);
    }
    assert_effects(ctx, left.fused, left.registers, left.folded, left.resident);
    assert_line(ctx, x, 8, 16);
    assert_int_equal(-read_int64(ctx, opposite), 8 * SUM_OF_INDICES + 16 * N);
}

static char complaint[256];

static void keep_message(void *user, stf_status status, const char *message) {
    (void)user, (void)status;
    snprintf(complaint, sizeof complaint, "%s", message);
}

/* A context reads the environment when it is created. */
static stf_status create_with(struct fixture *f, const char *passes_off, const char *fusion) {
    assert_ok(NULL, fixture_destroy_context(f));
    assert_int_equal(setenv("STF_PASSES_OFF", passes_off, 1), 0);
    assert_int_equal(setenv("STF_FUSION", fusion, 1), 0);
    const stf_status status =
        stf_context_create(&f->ctx, &(stf_context_params){.on_error = keep_message});
    assert_int_equal(unsetenv("STF_PASSES_OFF"), 0);
    assert_int_equal(unsetenv("STF_FUSION"), 0);
    return status;
}

static void params_turn_passes_off(void **state) {
    for (int n = 0; n < SWITCHES; n++)
        assert_passes_do(create_context_without(*state, switches[n].passes), switches[n].left);
}

static void the_environment_turns_passes_off(void **state) {
    struct fixture *f = *state;
    for (int n = 0; n < SWITCHES; n++) {
        assert_ok(NULL, create_with(f, switches[n].names, n % 2 ? "at-once" : "when-it-pays"));
        assert_passes_do(f->ctx, switches[n].left);
    }
}

static void params_add_to_the_environment(void **state) {
    struct fixture *f = *state;
    assert_ok(NULL, create_with(f, "registers", "at-once"));
    assert_ok(f->ctx, stf_optimiser_configure(
                          f->ctx, &(stf_optimiser_params){.passes_off = STF_PASS_FOLD}));
    assert_passes_do(f->ctx, (struct effects){.fused = 2, .resident = 1});
}

static void null_restores_the_defaults(void **state) {
    stf_context *ctx = create_context_without(*state, STF_PASS_ALL);
    assert_ok(ctx, stf_optimiser_configure(ctx, NULL));
    assert_passes_do(ctx, switches[0].left);
}

static void settings_apply_to_the_pending_epoch(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    for (int epoch = 0; epoch < 4; epoch++) {
        const stf_optimiser_params params = {.passes_off = epoch % 2 == 0 ? 0 : STF_PASS_FUSE};
        record_chain(ctx, stf_range(N), 2, 1, x, x);
        assert_ok(ctx, stf_optimiser_configure(ctx, &params));
        assert_effects(ctx, .fused = epoch / 2 + 1, .registers = epoch / 2 + 1);
    }
    assert_line(ctx, x, 1, 8);
}

static void only_a_change_empties_the_cache(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    record_chain(ctx, stf_range(N), 2, 1, x, x);
    assert_ok(ctx, stf_submit(ctx));
    assert_ok(ctx, stf_optimiser_configure(ctx, &(stf_optimiser_params){.fuse_at_once = true}));
    assert_int_equal(counters_of(ctx).cache_entries, 1);
    assert_ok(ctx,
              stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = STF_PASS_FOLD}));
    assert_int_equal(counters_of(ctx).cache_entries, 0);
    assert_line(ctx, x, 1, 2);
}

static void bad_environment_values_are_refused(void **state) {
    struct fixture *f = *state;
    assert_status(NULL, create_with(f, "fold,fusion", ""), STF_ERROR_INVALID_ARGUMENT);
    assert_null(f->ctx);
    assert_contains(complaint, "STF_PASSES_OFF names 'fusion'");
    assert_status(NULL, create_with(f, "", "always"), STF_ERROR_INVALID_ARGUMENT);
    assert_null(f->ctx);
    assert_contains(complaint, "STF_FUSION is 'always'");
}

static void reserved_fields_are_refused(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    for (int word = 0; word < 8; word++) {
        stf_optimiser_params params = {.passes_off = STF_PASS_ALL};
        params.reserved[word] = 1;
        assert_status(ctx, stf_optimiser_configure(ctx, &params), STF_ERROR_INVALID_ARGUMENT);
        assert_message(ctx, "reserved");
    }
    assert_passes_do(ctx, switches[0].left);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(params_turn_passes_off),
        BARE_TEST(the_environment_turns_passes_off),
        BARE_TEST(params_add_to_the_environment),
        BARE_TEST(null_restores_the_defaults),
        BARE_TEST(settings_apply_to_the_pending_epoch),
        BARE_TEST(only_a_change_empties_the_cache),
        BARE_TEST(bad_environment_values_are_refused),
        BARE_TEST(reserved_fields_are_refused),
    };
    RUN_SUITE(argc, argv, tests);
}
