/* The assertions that fixture.h declares. */
#include "fixture.h"

#include <string.h>

/* A broken rule is usually the cause of whatever failed after it. */
static void show_violation(void) {
#if TEST_SIM
    if (sim_violation())
        print_error("the simulated runtime reports: %s\n", sim_violation());
#endif
}

void check_status(const stf_context *ctx, stf_status status, stf_status expected, const char *call,
                  const char *file, int line) {
    if (status == expected)
        return;
    show_violation();
    fail_msg("%s:%d: %s\n  returned: %s\n  expected: %s\n  latest message: %s", file, line, call,
             stf_status_text(status), stf_status_text(expected), ctx ? stf_error_message(ctx) : "");
}

void check_contains(const char *whole, const char *part, const char *file, int line) {
    if (!strstr(whole, part))
        fail_msg("%s:%d: \"%s\" does not contain \"%s\"", file, line, whole, part);
}

void check_cuda(cudaError_t error, const char *call, const char *file, int line) {
    if (error == cudaSuccess)
        return;
    show_violation();
    fail_msg("%s:%d: %s returned %s", file, line, call, cudaGetErrorName(error));
}
