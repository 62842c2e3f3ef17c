/* The settings of host tasks, and the bound on background tasks. */
#include "lib/api/context.h"
#include "lib/record/errand.h"

enum { DEFAULT_BACKGROUND_BYTES = 64 << 20 };

stf_status stf_host_configure(stf_context *ctx, const stf_host_settings *settings) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    const stf_host_settings given = settings ? *settings : (stf_host_settings){0};
    status = stfi_check_reserved(&ctx->error, &given);
    if (status == STF_OK)
        status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    ctx->max_background_bytes = given.max_background_bytes;
    ctx->backend->polls = ctx->polling_is_forced || given.polled;
    stfi_cache_drop_outdated(&ctx->cache);
    return stfi_report(ctx, stfi_leave(ctx, STF_OK));
}

static bool has_room(const stf_context *ctx, size_t bytes) {
    const struct stfi_background_load load = stfi_background_load(ctx->background);
    const size_t bound = ctx->max_background_bytes;
    return load.count < (bound != 0 ? 1 : 2) ||
           load.bytes + bytes <= (bound != 0 ? bound : DEFAULT_BACKGROUND_BYTES);
}

static stf_status wait_for_room(stf_context *ctx, size_t bytes) {
    bool done = false;
    stf_status status = ctx->background ? stfi_background_await(ctx->background, 0, false, &done)
                                        : stfi_background_create(&ctx->storage, &ctx->background);
    while (status == STF_OK && !has_room(ctx, bytes)) {
        const struct stfi_background_load load = stfi_background_load(ctx->background);
        status = load.ended == load.launched
                     ? stfi_submit_pending(ctx)
                     : stfi_background_await(ctx->background, load.ended + 1, true, &done);
    }
    return status;
}

stf_status stfi_record_background(stf_context *ctx, const stf_host_params *params,
                                  const stf_arg *args, size_t arg_count) {
    size_t bytes = 0;
    stf_status status = stfi_errand_check(&ctx->recorder, params, args, arg_count, &bytes);
    if (status != STF_OK)
        return status;
    if (!stfi_has_gpu(ctx->backend))
        return stfi_record_host(&ctx->recorder, params, args, arg_count);
    status = stfi_enter_to_record(ctx);
    if (status != STF_OK)
        return status;
    status = wait_for_room(ctx, bytes);
    if (status == STF_OK && ctx->cutter) /* which must see that an epoch has begun */
        stfi_cutter_follow(ctx->cutter, &ctx->recorder.epoch, ctx->data_count);
    if (status == STF_OK)
        status =
            stfi_record_errand(&ctx->recorder, ctx->background, params, args, arg_count, bytes);
    return stfi_leave(ctx, status);
}
