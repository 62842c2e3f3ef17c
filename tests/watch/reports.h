/* What the suites of this folder share: a folder for their files, and ways to look at those. */
#ifndef STF_TESTS_WATCH_REPORTS_H
#define STF_TESTS_WATCH_REPORTS_H

#include "api/stream_steps.h"

/* A bare test, after which the files are deleted and the variables for watching are unset. */
#define WATCH_TEST(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, reports_setup, reports_teardown)

int reports_setup(void **state);
int reports_teardown(void **state);

/* The text lasts for the next 7 calls. */
const char *path_of(const char *name);

/* The file's text, which lasts as long as the fixture. */
const char *read_report(struct fixture *f, const char *name);

size_t count_in(const char *text, const char *part);

/* The first line that holds the part, until the next call. */
const char *line_with(const char *text, const char *part);

/* A new context with these settings. */
#define WATCH(f, ...) watch(f, (stf_watch_params){__VA_ARGS__})
stf_context *watch(struct fixture *f, stf_watch_params params);

/* Destroys the context, and reads the file. */
const char *finish_report(struct fixture *f, const char *name);

stf_data labelled(stf_context *ctx, stf_data data, const char *label);

#define NAMED(ctx, label) assert_ok(ctx, stf_label_next_task(ctx, label))

#endif
