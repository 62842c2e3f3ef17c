/* What users of a release have stored still works: its cost file, and its environment variables.
 * RELEASE is that release's folder. */
#include "support/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_BYTES = 16384, MAX_ASSIGNMENTS = 4 };

/* Returns its name. Each is new, as a process never writes a report under one name twice. */
static const char *new_file(char path[static 32]) {
    (void)snprintf(path, 32, "/tmp/stf-compat-XXXXXX");
    const int descriptor = mkstemp(path);
    assert_true(descriptor >= 0 && close(descriptor) == 0);
    return path;
}

static void read_file(const char *path, char text[static TEXT_BYTES]) {
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, TEXT_BYTES - 1, file)] = '\0';
    assert_true(feof(file));
    assert_int_equal(fclose(file), 0);
}

/* They are no part of a name: a task's label loses them too. */
static void drop_final_spaces(char *text) {
    size_t length = 0;
    for (const char *next = text; *next != '\0'; next++)
        if (*next != ' ' || next[strspn(next, " ")] != '\n')
            text[length++] = *next;
    text[length] = '\0';
}

/* Saving is the one way to see what a context holds. While that writes the release's version of
 * the format, the two files must be the same. */
static void the_cost_file_loads_whole(void **state) {
    const struct fixture *f = *state;
    static char released[TEXT_BYTES], saved[TEXT_BYTES];
    char path[32];
    assert_ok(f->ctx, stf_costs_load(f->ctx, RELEASE "/costs.txt"));
    assert_ok(f->ctx, stf_costs_save(f->ctx, new_file(path)));
    read_file(RELEASE "/costs.txt", released);
    read_file(path, saved);
    assert_int_equal(unlink(path), 0);
    drop_final_spaces(released);
    assert_string_equal(saved, released);
}

static stf_status run_a_program(void) {
    stf_context *ctx = NULL;
    const stf_status status = stf_context_create(&ctx, NULL);
    if (status != STF_OK)
        return status;
    int value = 0;
    assert_ok(ctx, stf_fill(ctx, stf_data_wrap(ctx, &value, 1, sizeof value), stf_value(int, 7)));
    assert_ok(NULL, stf_context_destroy(ctx));
    assert_int_equal(value, 7);
    return STF_OK;
}

/* The line is VARIABLE=VALUE, and then any others that it needs. The value FILE is a new file.
 * A variable that is no longer read would be accepted too. So a file must get written, and another
 * variable must refuse nonsense. */
static void check_setting(char *line) {
    char *names[MAX_ASSIGNMENTS] = {NULL}, *rest = NULL, path[32] = "";
    size_t count = 0;
    print_message("%s\n", line);
    for (char *name = strtok_r(line, "=", &rest); name; name = strtok_r(NULL, "=", &rest)) {
        const char *value = strtok_r(NULL, " ", &rest);
        assert_true(value && count < MAX_ASSIGNMENTS);
        if (value)
            assert_int_equal(setenv(name, strcmp(value, "FILE") ? value : new_file(path), 1), 0);
        names[count++] = name;
    }
    assert_ok(NULL, run_a_program());

    struct stat report;
    if (*path)
        assert_true(stat(path, &report) == 0 && report.st_size > 0 && unlink(path) == 0);
    if (count > 1 || (count == 1 && !*path)) {
        assert_int_equal(setenv(names[0], "nonsense", 1), 0);
        assert_status(NULL, run_a_program(), STF_ERROR_INVALID_ARGUMENT);
    }
    while (count > 0)
        assert_int_equal(unsetenv(names[--count]), 0);
}

static void the_variables_are_accepted(void **state) {
    static char text[TEXT_BYTES];
    char *rest = NULL;
    read_file(RELEASE "/environment.txt", text);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
#if !__has_include(<nvtx3/nvToolsExt.h>)
        if (strcmp(line, "STF_NVTX=on") == 0)
            continue;
#endif
        check_setting(line);
        fixture_restart(*state, 1);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(the_cost_file_loads_whole),
                                       BARE_TEST(the_variables_are_accepted)};
    RUN_SUITE(argc, argv, tests);
}
