/* The environment, bad settings, and files. */
#include "reports.h"

#include <stdio.h>
#include <stdlib.h>

static void keep_message(void *user, stf_status status, const char *message) {
    (void)status;
    snprintf(user, 1024, "%s", message);
}

static void check_refused(const char *variable, const char *value, stf_status expected,
                          const char *text) {
    char message[1024] = "";
    const stf_context_params params = {.on_error = keep_message, .on_error_user = message};
    stf_context *ctx = NULL;
    setenv(variable, value, 1);
    assert_status(NULL, stf_context_create(&ctx, &params), expected);
    unsetenv(variable);
    assert_contains(message, variable);
    assert_contains(message, text);
}

static void run_epochs(stf_context *ctx, int count) {
    const stf_data x = create_words(ctx, N);
    for (int epoch = 0; epoch < count; epoch++) {
        iota(ctx, x, 0);
        assert_ok(ctx, stf_submit(ctx));
    }
}

static void bad_variables_are_refused_by_name(void **state) {
    (void)state;
    static const char *const switches[] = {"STF_TIMES", "STF_CHECK", "STF_DUMP", "STF_NVTX",
                                           "STF_TIME_ALL"};
    static const char *const files[] = {"STF_DOT", "STF_TRACE", "STF_SUMMARY", "STF_OUTPUTS",
                                        "STF_EXPLAIN"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        check_refused(switches[i], "yes", STF_ERROR_INVALID_ARGUMENT, "on or off");
        check_refused(files[i], "on", STF_ERROR_INVALID_ARGUMENT, "a file's path");
        check_refused(files[i], path_of("no/such"), STF_ERROR_FILE, "no/such': No such file");
        check_refused(files[i], path_of(""), STF_ERROR_FILE, "Is a directory");
    }
    check_refused("STF_DUMP", "on", STF_ERROR_INVALID_ARGUMENT, "names no file");
}

static void the_environment_outlasts_a_call(void **state) {
    struct fixture *f = *state;
    setenv("STF_SUMMARY", path_of("summary"), 1);
    setenv("STF_OUTPUTS", path_of("outputs"), 1);
    setenv("STF_DUMP", "on", 1);
    stf_context *ctx = fixture_create_context(f, NULL);
    run_epochs(ctx, 1);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.dot = path_of("a.dot")}));
    run_epochs(ctx, 2);
    assert_ok(ctx, stf_watch_configure(ctx, NULL));
    assert_contains(read_report(f, "a.dot"), "launched 2 times");
    run_epochs(ctx, 1);
    assert_contains(finish_report(f, "summary"), "epochs: 4,");
    assert_int_equal(count_in(read_report(f, "outputs"), " 96: 00000060"), 4);
}

static void a_refused_call_changes_nothing(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .summary = path_of("summary"));
    const stf_watch_params unwritable = {.dot = path_of("a.dot"), .trace = path_of("no/such")};
    assert_status(ctx, stf_watch_configure(ctx, &unwritable), STF_ERROR_FILE);
    assert_message(ctx, "trace: cannot write");
    assert_status(ctx, stf_watch_configure(ctx, &(stf_watch_params){.dot = ""}),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_watch_configure(ctx, &(stf_watch_params){.reserved[7] = 1}),
                  STF_ERROR_INVALID_ARGUMENT);
    run_epochs(ctx, 2);
    assert_contains(finish_report(f, "summary"), "epochs: 2,");
}

static void a_refused_call_neither_empties_a_file_nor_uses_up_its_name(void **state) {
    struct fixture *f = *state;
    FILE *earlier = fopen(path_of("a.dot"), "w");
    assert_non_null(earlier);
    fputs("an earlier run", earlier);
    fclose(earlier);
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_watch_params unwritable = {.dot = path_of("a.dot"), .trace = path_of("no/such")};
    assert_status(ctx, stf_watch_configure(ctx, &unwritable), STF_ERROR_FILE);
    assert_string_equal(read_report(f, "a.dot"), "an earlier run");
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.dot = path_of("a.dot")}));
    run_epochs(ctx, 2);
    assert_contains(finish_report(f, "a.dot"), "launched 2 times");
}

static void contexts_get_files_of_their_own(void **state) {
    struct fixture *f = *state;
    setenv("STF_SUMMARY", path_of("run.txt"), 1);
    stf_context *first = NULL;
    assert_ok(NULL, stf_context_create(&first, NULL));
    run_epochs(first, 1);
    setenv("STF_SUMMARY", path_of("./run.txt"), 1);
    run_epochs(fixture_create_context(f, NULL), 2);
    assert_ok(NULL, stf_context_destroy(first));
    run_epochs(fixture_create_context(f, NULL), 3);
    assert_contains(finish_report(f, "run.3.txt"), "epochs: 3,");
    assert_contains(read_report(f, "run.2.txt"), "epochs: 2,");
    assert_contains(read_report(f, "run.txt"), "epochs: 1,");
}

static void a_full_disk_is_reported_once_and_cancels_nothing(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .trace = "/dev/full", .dot = "/dev/full");
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 7);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_FILE);
    assert_message(ctx, "'/dev/full': No space left");
    add(ctx, x, 1);
    assert_ramp(ctx, x, 8, 1);
    assert_status(NULL, fixture_destroy_context(f), STF_ERROR_FILE);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        WATCH_TEST(bad_variables_are_refused_by_name),
        WATCH_TEST(the_environment_outlasts_a_call),
        WATCH_TEST(a_refused_call_changes_nothing),
        WATCH_TEST(a_refused_call_neither_empties_a_file_nor_uses_up_its_name),
        WATCH_TEST(contexts_get_files_of_their_own),
        WATCH_TEST(a_full_disk_is_reported_once_and_cancels_nothing),
    };
    RUN_SUITE(argc, argv, tests);
}
