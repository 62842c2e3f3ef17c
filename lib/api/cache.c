/* The settings of the cache and of the optimiser, and the counters. */
#include "lib/api/context.h"

stf_status stf_cache_configure(stf_context *ctx, const stf_cache_params *params) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    stf_cache_params settings = params ? *params : (stf_cache_params){0};
    settings.disabled |= ctx->cache_forced_off;
    status = stfi_check_reserved(&ctx->error, &settings);
    if (status == STF_OK && settings.max_variants > STFI_MAX_VARIANTS)
        status =
            stfi_fail(&ctx->error, STF_ERROR_TOO_LARGE, "max_variants is %u, and the limit is %d",
                      settings.max_variants, STFI_MAX_VARIANTS);
    if (status == STF_OK)
        status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    stfi_cache_configure(&ctx->cache, &settings);
    return stfi_report(ctx, stfi_leave(ctx, STF_OK));
}

stf_status stf_cache_flush(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    stfi_cache_clear(&ctx->cache);
    stfi_signatures_clear(&ctx->recorder.signatures);
    return stfi_report(ctx, stfi_leave(ctx, stfi_release_idle_memory(ctx)));
}

const char *stf_cache_miss_reason(const stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    if (stfi_admit(ctx) != STF_OK)
        return "";
    if (!ctx->threads)
        return ctx->cache.miss_reason;
    return memcpy(stfi_threads_notes(ctx->threads)->miss_reason, ctx->cache.miss_reason,
                  sizeof ctx->cache.miss_reason);
}

stf_status stf_context_counters(stf_context *ctx, stf_counters *counters) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!counters)
        return stfi_report_invalid(ctx, "stf_context_counters: counters is NULL");
    const struct stfi_cache *cache = &ctx->cache;
    *counters = (stf_counters){
        .tasks = ctx->tasks_launched,
        .pending_tasks = ctx->recorder.epoch.task_count,
        .epochs = cache->hits + cache->misses,
        .hits = cache->hits,
        .misses = cache->misses,
        .patched_nodes = cache->patched_nodes,
        .instantiations = cache->instantiations,
        .evictions = cache->evictions,
        .cache_entries = cache->entry_count,
        .cache_bytes = cache->bytes,
        .device_bytes = stfi_total_memory(ctx->backend).held,
        .peak_device_bytes = stfi_total_memory(ctx->backend).peak,
        .spread_epochs = ctx->backend->traffic.multi_device_epochs,
        .peer_bytes = ctx->backend->traffic.peer_bytes,
        .staged_bytes = ctx->backend->traffic.staged_bytes,
        .in_order_epochs = ctx->backend->traffic.in_order_epochs,
        .piece_tasks = ctx->backend->traffic.piece_tasks,
        .spill_epochs = ctx->backend->traffic.spill_epochs,
        .spill_in_bytes = ctx->backend->traffic.spilled_to[STFI_DEVICE],
        .spill_out_bytes = ctx->backend->traffic.spilled_to[STFI_HOST],
        .pinned_bytes = ctx->backend->pinned_bytes,
        .fused_loops = cache->counts.fused_loops,
        .register_temporaries = cache->counts.register_temporaries,
        .folded_loops = cache->counts.folded_loops,
        .resident_blocks = cache->counts.resident_regions,
        .laned_epochs = cache->counts.chained_epochs,
        .overlapped_kernels = cache->counts.overlapped_kernels,
        .kernel_fills = cache->counts.kernel_fills,
        .urgent_tasks = cache->counts.urgent_tasks,
        .stencil_loops = cache->counts.stencil_loops,
        .unfusable_epochs = cache->counts.unfusable_epochs,
    };
    return STF_OK;
}

/* The optimiser's settings. */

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
    ctx->cache.optimiser.passes_off = ctx->forced_optimiser.passes_off | given.passes_off;
    stfi_cache_drop_outdated(&ctx->cache);
    return stfi_report(ctx, stfi_leave(ctx, STF_OK));
}

stf_status stf_optimiser_time_all(stf_context *ctx, bool on) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    ctx->cache.optimiser.times_all = ctx->forced_optimiser.times_all || on;
    stfi_cache_drop_outdated(&ctx->cache);
    return stfi_report(ctx, stfi_leave(ctx, STF_OK));
}
