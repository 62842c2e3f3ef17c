/* The cache's settings and counters. */
#include "lib/context/memory.h"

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
        .spread_epochs = ctx->backend->traffic.spread_epochs,
        .peer_bytes = ctx->backend->traffic.peer_bytes,
        .staged_bytes = ctx->backend->traffic.staged_bytes,
        .fused_loops = cache->tally.fused_loops,
        .register_temporaries = cache->tally.register_temporaries,
        .folded_loops = cache->tally.folded_loops,
        .resident_blocks = cache->tally.resident_blocks,
        .laned_epochs = cache->tally.laned_epochs,
        .overlapped_kernels = cache->tally.overlapped_kernels,
        .kernel_fills = cache->tally.kernel_fills,
        .urgent_tasks = cache->tally.urgent_tasks,
        .unfusable_epochs = cache->tally.unfusable_epochs,
    };
    return STF_OK;
}
