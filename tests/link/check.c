#include "check.h"

#include <stdio.h>

enum { COUNT = 1000, EPOCHS = 5 };

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "status %d: %s\n", (int)status, message);
}

static bool run_epochs(stf_context *ctx, axpy_recorder record, stf_data x, stf_data y) {
    for (int a = 1; a <= EPOCHS; a++)
        if (record(ctx, COUNT, a, x, y) != STF_OK || stf_submit(ctx) != STF_OK)
            return false;

    stf_counters counters;
    if (stf_context_counters(ctx, &counters) != STF_OK)
        return false;
    if (stf_context_backend(ctx) == STF_GRAPH_BACKEND && counters.patched_nodes == 0) {
        fputs("no node was patched\n", stderr);
        return false;
    }
    return true;
}

bool check_axpy(const char *name, axpy_recorder record) {
    int x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = i + 1;
        y[i] = -i;
    }

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return false;
    printf("%s: %s\n", name, stf_context_description(ctx));
    bool ok = run_epochs(ctx, record, stf_data_wrap_const(ctx, x, COUNT, sizeof *x),
                         stf_data_wrap(ctx, y, COUNT, sizeof *y));
    ok = stf_context_destroy(ctx) == STF_OK && ok;

    for (int i = 0; ok && i < COUNT; i++) {
        int expected = EPOCHS * (EPOCHS + 1) / 2 * (i + 1) - i;
        ok = y[i] == expected;
        if (!ok)
            fprintf(stderr, "y[%d] is %d, and should be %d\n", i, y[i], expected);
    }
    printf("%s: %s\n", name, ok ? "ok" : "FAILED");
    return ok;
}
