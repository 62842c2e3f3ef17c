/* Running the compiler for a loop from text on the host, and keeping what it makes. */
#include "loops.h"
#include "support/folder.h"
#include "text_loops.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const stf_context_params on_host = {.backend = STF_HOST_BACKEND};
static const stf_param output = WORD(EACH_OUT, x);

/* The compiler becomes a script that counts its runs. */
static int setup(void **state) {
    if (folder_setup(state) != 0)
        return -1;
    use_own_disk_cache();
    FILE *script = fopen(path_of("counting-cc"), "w");
    assert_non_null(script);
    fprintf(script, "#!/bin/sh\necho run >>'%s'\nexec cc \"$@\"\n", path_of("runs"));
    return fclose(script) | chmod(path_of("counting-cc"), 0700) | mkdir(path_of("tmp"), 0700) |
           setenv("STF_CC", path_of("counting-cc"), 1) | setenv("TMPDIR", path_of("tmp"), 1);
}

/* The folder can be removed only if no temporary file is left. */
static int teardown(void **state) {
    const int failed = rmdir(path_of("tmp")) | unsetenv("TMPDIR") | unsetenv("STF_CC");
    return folder_teardown(state) | failed;
}

#define COMPILER_TEST(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

static size_t compiler_runs(void **state) {
    return count_in(read_report(*state, "runs"), "run");
}

/* It asserts nothing, so that other threads and processes can call it. */
static bool stores(int number) {
    char body[32];
    snprintf(body, sizeof body, "*x = %d;", number);
    const stf_loop_source source = text_source("i", body, &output, 1);
    stf_context *ctx = NULL;
    const stf_loop *loop = NULL;
    int64_t found = 0;
    if (stf_context_create(&ctx, &on_host) != STF_OK)
        return false;
    const stf_data x = stf_data_scalar(ctx, sizeof found);
    const bool ran = stf_loop_create(ctx, &source, &loop) == STF_OK &&
                     record_text(ctx, loop, stf_range(1), (stf_arg[]){stf_out(x)}) == STF_OK &&
                     stf_data_read(ctx, x, &found, sizeof found) == STF_OK;
    return stf_context_destroy(ctx) == STF_OK && ran && found == number;
}

static void assert_fails(void **state, stf_loop_source source, stf_status status,
                         const char *text) {
    stf_context *ctx = fixture_create_context(*state, &on_host);
    const stf_arg arg = stf_out(stf_data_scalar(ctx, sizeof(int64_t)));
    assert_status(ctx, record_text(ctx, create_text(ctx, source), stf_range(1), &arg), status);
    assert_message(ctx, "loop 'text'");
    assert_message(ctx, text);
    assert_status(ctx, stf_submit(ctx), status);
}

static void a_second_process_compiles_nothing(void **state) {
    for (int process = 0; process < 2; process++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(stores(1) ? 0 : 1);
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
        assert_int_equal(compiler_runs(state), 1);
    }
}

static void *store_two(void *result) {
    *(bool *)result = stores(2);
    return NULL;
}

static void threads_compile_once_without_a_disk_cache(void **state) {
    assert_ok(NULL, stf_disk_cache_configure(&(stf_disk_cache_params){.disabled = true}));
    pthread_t threads[4];
    bool results[COUNT_OF(threads)];
    for (size_t n = 0; n < COUNT_OF(threads); n++)
        assert_int_equal(pthread_create(&threads[n], NULL, store_two, &results[n]), 0);
    for (size_t n = 0; n < COUNT_OF(threads); n++)
        assert_int_equal(pthread_join(threads[n], NULL), 0);
    for (size_t n = 0; n < COUNT_OF(threads); n++)
        assert_true(results[n]);
    assert_true(stores(2));
    assert_int_equal(compiler_runs(state), 1);
}

static void the_program_may_ignore_its_children(void **state) {
    assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    assert_true(stores(3));
    assert_fails(state, text_source("i", "*x = absent;", &output, 1), STF_ERROR_COMPILE, "absent");
    assert_true(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

static void errors_come_with_the_log(void **state) {
    assert_fails(state, text_source("i", "\n*x = absent;", &output, 1), STF_ERROR_COMPILE,
                 "body:2");
    assert_fails(state, text_source("i", "int undefined(void); *x = undefined();", &output, 1),
                 STF_ERROR_COMPILE, "undefined");
    stf_param wrong = output;
    wrong.type = "int32_t";
    assert_fails(state, text_source("i", "*x = 0;", &wrong, 1), STF_ERROR_COMPILE, "another size");
}

static void a_missing_compiler_is_explained(void **state) {
    assert_int_equal(setenv("STF_CC", path_of("absent"), 1), 0);
    assert_fails(state, text_source("i", "*x = 4;", &output, 1), STF_ERROR_NO_HOST_VERSION,
                 "Install gcc or clang, or set STF_CC");
    assert_int_equal(setenv("STF_CC", " cc  -g0", 1), 0);
    assert_true(stores(4));
}

static void a_device_needs_no_compiler(void **state) {
    require_cuda();
    assert_int_equal(setenv("STF_CC", path_of("absent"), 1), 0);
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = stf_data_scalar(ctx, sizeof(int64_t));
    RUN_TEXT(ctx, "i", stf_range(1), "*x = 5;", (stf_out(x)), WORD(EACH_OUT, x));
    assert_int_equal(read_int64(ctx, x), 5);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        COMPILER_TEST(a_second_process_compiles_nothing),
        COMPILER_TEST(threads_compile_once_without_a_disk_cache),
        COMPILER_TEST(the_program_may_ignore_its_children),
        COMPILER_TEST(errors_come_with_the_log),
        COMPILER_TEST(a_missing_compiler_is_explained),
        COMPILER_TEST(a_device_needs_no_compiler),
    };
    RUN_SUITE(argc, argv, tests);
}
