/* What the suites of this folder share. */
#ifndef STF_TESTS_WATCH_REPORTS_H
#define STF_TESTS_WATCH_REPORTS_H

#include "api/stream_steps.h"
#include "support/folder.h"

/* A bare test, after which the files are deleted and the variables for watching are unset. */
#define WATCH_TEST(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, folder_setup, reports_teardown)

int reports_teardown(void **state);

/* A new context with these settings. */
#define WATCH(f, ...) watch(f, (stf_watch_params){__VA_ARGS__})
stf_context *watch(struct fixture *f, stf_watch_params params);

/* Destroys the context, and reads the file. */
const char *finish_report(struct fixture *f, const char *name);

stf_data labelled(stf_context *ctx, stf_data data, const char *label);

#define NAMED(ctx, label) assert_ok(ctx, stf_label_next_task(ctx, label))

#endif
