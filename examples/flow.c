/* A sound wave rings between the walls of a channel, while the wind carries it along. Compares the
 * result with the exact solution. The solver is in flow.h. */
#include "flow.h"

#include <stdio.h>

enum { NX = 128, NY = NX / 2, STEPS = 135 };

static void print_error(void *user, stf_status status, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", stf_status_text(status), message);
}

int main(void) {
    static double state[VARIABLES * (NY + 4) * (NX + 4)];
    channel c = channel_of(NX);
    start_wave(c, state);

    stf_context *ctx;
    if (stf_context_create(&ctx, &(stf_context_params){.on_error = print_error}) != STF_OK)
        return 1;
    stf_data q = stf_data_wrap_shape(ctx, state, state_shape(c));
    bool ok = stf_data_set_origin(ctx, q, -2, -2, 0, 0) == STF_OK;
    for (int step = 0; ok && step < STEPS; step++) {
        record_step(ctx, c, q);
        ok = stf_submit(ctx) == STF_OK;
    }
    if (stf_context_destroy(ctx) != STF_OK || !ok)
        return 1;

    double mass = 0, error = 0;
    for (int j = 0; j < NY; j++)
        for (int i = 0; i < NX; i++) {
            double density = state[(j + 2) * (NX + 4) + i + 2];
            mass += density / (NX * NY);
            error = fmax(error, fabs(density - exact_density(c, i, j, STEPS * c.dt)) / LOUDNESS);
        }
    printf("the mean density is %.12f, and the wave is off by %.2f%%\n", mass, 100 * error);
    return fabs(mass - 1) < 1e-11 && error < 0.01 ? 0 : 1;
}
