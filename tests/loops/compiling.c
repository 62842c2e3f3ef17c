/* When loops are checked and compiled, and who hears of a failure. */
#include "loops.h"

#include <stdio.h>
#include <stdlib.h>

enum { N = 100 };

/* The device compiler sees no such function. */
static int64_t hidden(int64_t x) {
    return x;
}

/* It sees only this one's declaration. */
STF_DEFINITIONS(promises, int64_t undefined_helper(int64_t x););

int64_t undefined_helper(int64_t x) {
    return x;
}

STF_LOOP(first, (i), (STF_EACH_OUT(int64_t, x)), { *x = 1; });
STF_LOOP(uses_the_file, (i), (STF_EACH_OUT(int64_t, x)), { *x = hidden(2); });
STF_LOOP(third, (i), (STF_EACH_INOUT(int64_t, x)), { *x += 3; });
STF_LOOP_USING(uses_a_promise, (promises), (i), (STF_EACH_INOUT(int64_t, x)),
               { *x = undefined_helper(*x); });
STF_LOOP(fifth, (i), (STF_EACH_INOUT(int64_t, x)), { *x *= 5; });

static void assert_all(stf_context *ctx, stf_data x, int64_t value) {
    int64_t found[N];
    READ(ctx, x, found);
    for (int i = 0; i < N; i++)
        assert_int_equal(found[i], value);
}

/* On the host back end, it compiles for a GPU too. */
static stf_context *create_compiling_context(struct fixture *f) {
    stf_context *ctx = fixture_create_context(f, NULL);
    if (!world_has_cuda())
        assert_ok(ctx, stf_compile_for(ctx, 90));
    return ctx;
}

static void a_bad_neighbour_fails_only_itself(void **state) {
    stf_context *ctx = create_compiling_context(*state);
    const stf_data x = stf_data_create(ctx, N, sizeof(int64_t));
    assert_ok(ctx, stf_run(ctx, first, stf_range(N), x));
    assert_ok(ctx, stf_run(ctx, third, stf_range(N), x));
    assert_all(ctx, x, 4);
    assert_string_equal(stf_error_message(ctx), "");

    for (int attempt = 0; attempt < 2; attempt++) {
        assert_status(ctx, stf_run(ctx, uses_the_file, stf_range(N), x), STF_ERROR_COMPILE);
        assert_message(ctx, "loop 'uses_the_file' (");
        assert_message(ctx, "\"hidden\" is undefined");
        assert_status(ctx, stf_submit(ctx), STF_ERROR_COMPILE);
    }
    assert_ok(ctx, stf_run(ctx, fifth, stf_range(N), x));
    assert_all(ctx, x, 20);
}

/* Recording runs only the front end, which lets it through. */
static void a_helper_with_no_definition_fails_before_anything_runs(void **state) {
    struct fixture *f = *state;
    for (int fuses = 0; fuses < 2; fuses++) {
        stf_context *ctx = create_compiling_context(f);
        const stf_optimiser_params params = {.passes_off = fuses ? 0 : STF_PASS_ALL};
        const stf_data x = stf_data_create(ctx, N, sizeof(int64_t));
        assert_ok(ctx, stf_optimiser_configure(ctx, &params));
        assert_ok(ctx, stf_run(ctx, first, stf_range(N), x));
        assert_all(ctx, x, 1);
        for (int attempt = 0; attempt < 2; attempt++) {
            assert_ok(ctx, stf_run(ctx, third, stf_range(N), x));
            assert_ok(ctx, stf_run(ctx, uses_a_promise, stf_range(N), x));
            assert_ok(ctx, stf_run(ctx, fifth, stf_range(N), x));
            assert_status(ctx, stf_submit(ctx), STF_ERROR_COMPILE);
            assert_message(ctx, "loop 'uses_a_promise' (");
            assert_message(ctx, "undefined_helper");
            assert_int_equal(counters_of(ctx).epochs, 1);
        }
        assert_ok(ctx, stf_run(ctx, first, stf_range(N), x));
        assert_ok(ctx, stf_run(ctx, fifth, stf_range(N), x));
        assert_all(ctx, x, 5);
        assert_status(ctx, stf_loop_check(ctx, &uses_a_promise), STF_ERROR_COMPILE);
    }
}

static void a_loop_from_text_reports_that_when_it_is_recorded(void **state) {
    require_cuda();
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = stf_data_create(ctx, N, sizeof(int64_t));
    const stf_loop_source source = {.indices = "i",
                                    .params = first.source.params,
                                    .param_count = 1,
                                    .body = "*x = undefined_helper(i);",
                                    .definitions = (const stf_definitions *[]){&promises},
                                    .definition_count = 1};
    stf_loop_params params = {.box = stf_range(N)};
    assert_ok(ctx, stf_loop_create(ctx, &source, &params.loop));
    assert_status(ctx, stf_record_loop(ctx, &params, (stf_arg[]){stf_out(x)}, 1),
                  STF_ERROR_COMPILE);
    assert_message(ctx, "undefined_helper");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_COMPILE);
}

/* Compiling ahead of time. */

static const stf_context_params on_host = {.backend = STF_HOST_BACKEND};

/* By whether it refuses a loop that only the host can run. */
static bool compiles_ahead(stf_context *ctx) {
    const stf_data x = stf_data_create(ctx, N, sizeof(int64_t));
    const stf_status status = stf_run(ctx, uses_the_file, stf_range(N), x);
    assert_status(ctx, stf_submit(ctx), status);
    if (status == STF_OK)
        assert_all(ctx, x, 2);
    else
        assert_status(ctx, status, STF_ERROR_COMPILE);
    return status != STF_OK;
}

static void compiling_ahead_starts_and_stops(void **state) {
    stf_context *ctx = fixture_create_context(*state, &on_host);
    assert_false(compiles_ahead(ctx));
    assert_ok(ctx, stf_compile_for(ctx, 80));
    assert_true(compiles_ahead(ctx));
    const stf_data x = stf_data_create(ctx, N, sizeof(int64_t));
    assert_ok(ctx, run_on_host(ctx, uses_the_file, stf_range(N), x));
    assert_all(ctx, x, 2);
    assert_ok(ctx, stf_compile_for(ctx, 0));
    assert_false(compiles_ahead(ctx));
}

static void the_capability_may_change_under_a_pending_epoch(void **state) {
    static const int capabilities[] = {90, 0, 80, 90, 0};
    stf_context *ctx = fixture_create_context(*state, &on_host);
    const stf_data x = stf_data_create(ctx, N, sizeof(int64_t));
    for (size_t n = 0; n < COUNT_OF(capabilities); n++) {
        assert_ok(ctx, stf_run(ctx, first, stf_range(N), x));
        assert_ok(ctx, stf_compile_for(ctx, capabilities[n]));
        assert_ok(ctx, stf_run(ctx, fifth, stf_range(N), x));
        assert_all(ctx, x, 5);
    }
}

static void a_cache_that_cannot_be_filled_is_refused(void **state) {
    stf_context *ctx = fixture_create_context(*state, &on_host);
    assert_ok(NULL,
              stf_disk_cache_configure(&(stf_disk_cache_params){.folder = "/dev/null/cache"}));
    assert_ok(ctx, stf_compile_for(ctx, 90));
    stf_run(ctx, first, stf_range(1 << 16), stf_data_create(ctx, 1 << 16, sizeof(int64_t)));
    const stf_status status = stf_submit(ctx);
    assert_ok(NULL, stf_disk_cache_configure(NULL));
    assert_status(ctx, status, STF_ERROR_FILE);
    assert_message(ctx, "/dev/null/cache, cannot be written");
}

static void bad_capabilities_and_contexts_are_refused(void **state) {
    static const int bad[] = {-90, 9, 49, 1000};
    stf_context *ctx = fixture_create_context(*state, &on_host);
    for (size_t n = 0; n < COUNT_OF(bad); n++) {
        assert_status(ctx, stf_compile_for(ctx, bad[n]), STF_ERROR_INVALID_ARGUMENT);
        assert_message(ctx, "the capability must be");
    }
    assert_false(compiles_ahead(ctx));
    assert_status(NULL, stf_compile_for(NULL, 90), STF_ERROR_INVALID_ARGUMENT);
    if (!world_has_cuda())
        return;
    ctx = fixture_create_context(*state, NULL);
    assert_status(ctx, stf_compile_for(ctx, 90), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "host back end");
}

static void keep_message(void *user, stf_status status, const char *message) {
    (void)status;
    snprintf(user, 256, "%s", message);
}

static stf_status create_under(struct fixture *f, const char *value, stf_backend backend,
                               char message[256]) {
    const stf_context_params params = {
        .backend = backend, .on_error = keep_message, .on_error_user = message};
    assert_ok(NULL, fixture_destroy_context(f));
    assert_int_equal(setenv("STF_COMPILE_FOR", value, 1), 0);
    const stf_status status = stf_context_create(&f->ctx, &params);
    assert_int_equal(unsetenv("STF_COMPILE_FOR"), 0);
    return status;
}

static void the_environment_names_a_capability(void **state) {
    static const char *const bad[] = {"sm_90", "9.0", "90a", "9", "-90", "4294967386"};
    static char message[256];
    struct fixture *f = *state;
    for (size_t n = 0; n < COUNT_OF(bad); n++) {
        assert_status(NULL, create_under(f, bad[n], STF_HOST_BACKEND, message),
                      STF_ERROR_INVALID_ARGUMENT);
        assert_contains(message, "STF_COMPILE_FOR");
        assert_contains(message, bad[n]);
    }
    assert_ok(NULL, create_under(f, "", STF_HOST_BACKEND, message));
    assert_false(compiles_ahead(f->ctx));
    assert_ok(NULL, create_under(f, "90", STF_HOST_BACKEND, message));
    assert_true(compiles_ahead(f->ctx));
    if (!world_has_cuda())
        return;

    /* A GPU gets code for itself. */
    assert_ok(NULL, create_under(f, "120", world_backend(), message));
    const stf_data x = stf_data_create(f->ctx, N, sizeof(int64_t));
    assert_ok(f->ctx, stf_run(f->ctx, first, stf_range(N), x));
    assert_all(f->ctx, x, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_bad_neighbour_fails_only_itself),
        BARE_TEST(a_helper_with_no_definition_fails_before_anything_runs),
        BARE_TEST(a_loop_from_text_reports_that_when_it_is_recorded),
        BARE_TEST(compiling_ahead_starts_and_stops),
        BARE_TEST(the_capability_may_change_under_a_pending_epoch),
        BARE_TEST(bad_capabilities_and_contexts_are_refused),
        BARE_TEST(a_cache_that_cannot_be_filled_is_refused),
        BARE_TEST(the_environment_names_a_capability),
    };
    RUN_SUITE(argc, argv, tests);
}
