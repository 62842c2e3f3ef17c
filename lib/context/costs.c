/* Measuring, saving and loading the costs of tasks. */
#include "lib/context/context.h"
#include "lib/place/cost_file.h"

/* A fused kernel's time is no one task's. A cost that there is no room for is only a guess lost. */
static void hear(void *user, const struct stfi_cost *cost) {
    stf_context *ctx = user;
    if (!cost->fused)
        (void)stfi_costs_add_run(&ctx->placing.costs, cost->site.name, cost->bytes, cost->ns);
}

stf_status stf_costs_measure(stf_context *ctx, bool measure) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    const struct stfi_cost_listener listener = {measure ? hear : NULL, ctx};
    status = stfi_watch_listen(&ctx->watch, listener, &ctx->error);
    if (status == STF_OK)
        status = stfi_watch_take_failure(&ctx->watch, &ctx->error);
    return stfi_report(ctx, status);
}

stf_status stf_costs_save(stf_context *ctx, const char *path) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!path)
        return stfi_report_invalid(ctx, "stf_costs_save: the path is NULL");
    return stfi_report(ctx, stfi_costs_save(&ctx->placing.costs, path, &ctx->error));
}

stf_status stf_costs_load(stf_context *ctx, const char *path) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!path)
        return stfi_report_invalid(ctx, "stf_costs_load: the path is NULL");
    return stfi_report(ctx, stfi_costs_load(&ctx->placing.costs, path, &ctx->error));
}
