/* y += a * x, a hundred times with a new a each time: one graph is built, and then patched. */
#include <stf/stf.h>

#include <stdio.h>

#define N 100000

STF_LOOP(axpy, (i), (STF_VALUE(double, a), STF_IN(double, x), STF_INOUT(double, y)),
         { y[i] += a * x[i]; });

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(void) {
    static double host_x[N], host_y[N];
    for (int i = 0; i < N; i++)
        host_x[i] = i;

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    stf_data x = stf_data_wrap_const(ctx, host_x, N, sizeof(double));
    stf_data y = stf_data_wrap(ctx, host_y, N, sizeof(double));

    stf_status status = STF_OK;
    for (int step = 1; step <= 100 && status == STF_OK; step++) {
        stf_run(ctx, axpy, stf_range(N), step, x, y);
        status = stf_submit(ctx); /* also reports any error in recording */
    }
    if (stf_context_destroy(ctx) != STF_OK || status != STF_OK) /* waits, and writes host_y back */
        return 1;

    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += host_y[i] != 5050 * host_x[i];
    printf("y[1] = %g, and %d elements are wrong\n", host_y[1], wrong);
    return wrong == 0 ? 0 : 1;
}
