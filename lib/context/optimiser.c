/* The optimiser's settings. */
#include "lib/context/context.h"

stf_status stf_optimiser_configure(stf_context *ctx, const stf_optimiser_params *params) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    const stf_optimiser_params given = params ? *params : (stf_optimiser_params){0};
    status = stfi_check_reserved(&ctx->error, &given);
    if (status == STF_OK)
        status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    ctx->cache.optimiser = (struct stfi_optimiser_settings){
        given.passes_off | ctx->forced_optimiser.passes_off,
        given.fuse_at_once || ctx->forced_optimiser.fuse_at_once,
    };
    stfi_cache_drop_outdated(&ctx->cache);
    return stfi_report(ctx, stfi_leave(ctx, STF_OK));
}
