/* A plugin that runs a loop on the host, for loader.c. */
#include <stf/stf.h>

enum { POINTS = 100000 };

STF_LOOP(count, (i), (STF_SUM(int64_t, sum)), { *sum += 1; });

bool plugin_run(void) {
    stf_context *ctx;
    int64_t sum = 0;
    if (stf_context_create(&ctx, &(stf_context_params){.backend = STF_HOST_BACKEND}) != STF_OK)
        return false;
    stf_run(ctx, count, stf_range(POINTS), stf_data_wrap(ctx, &sum, 1, sizeof sum));
    return stf_context_destroy(ctx) == STF_OK && sum == POINTS;
}
