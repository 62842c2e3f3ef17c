#include "reports.h"

#include <stdlib.h>

int reports_teardown(void **state) {
    static const char *const variables[] = {"STF_DOT",     "STF_TRACE",   "STF_SUMMARY",
                                            "STF_OUTPUTS", "STF_EXPLAIN", "STF_DUMP",
                                            "STF_TIMES",   "STF_CHECK",   "STF_NVTX"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    return folder_teardown(state);
}

stf_context *watch(struct fixture *f, stf_watch_params params) {
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_watch_configure(ctx, &params));
    return ctx;
}

const char *finish_report(struct fixture *f, const char *name) {
    assert_ok(NULL, fixture_destroy_context(f));
    return read_report(f, name);
}

stf_data labelled(stf_context *ctx, stf_data data, const char *label) {
    assert_ok(ctx, stf_data_set_label(ctx, data, label));
    return data;
}
