/* Destroying data and contexts. Both carry on past a failure, so that what can be written back is,
 * and no work still uses the caller's memory afterwards. Each failure is reported as it happens,
 * and the first is returned. */
#include "lib/api/context.h"
#include "lib/exec/spill_space.h"
#include "lib/storage/storage.h"

#include <stf/data.h>

#include <stdlib.h>

struct teardown {
    stf_context *ctx;
    bool entered;
    bool only_cleans; /* it has entered the back end, but nothing can run there */
    stf_status status;
    struct stfi_error first;
};

static void note(struct teardown *teardown, stf_status status) {
    if (stfi_report(teardown->ctx, status) != STF_OK && teardown->status == STF_OK) {
        teardown->status = status;
        teardown->first = teardown->ctx->reported;
    }
}

/* Returns false if the call must be refused and do nothing. */
static bool begin(struct teardown *teardown, stf_context *ctx, bool submit) {
    teardown->ctx = ctx;
    teardown->status = STF_OK;
    note(teardown, submit ? stfi_enter_to_submit(ctx) : stfi_enter(ctx));
    if (teardown->status == STF_ERROR_CAPTURING)
        return false;
    teardown->entered = teardown->status == STF_OK;
    if (teardown->entered && submit)
        note(teardown, stfi_submit_pending(ctx));
    if (!teardown->entered)
        teardown->entered = stfi_enter(ctx) == STF_OK; /* writing back deserves a second try */

    /* A context that has faulted does not enter, and so would not find that a reset has followed.
     */
    teardown->only_cleans =
        !teardown->entered && stfi_backend_enter_to_clean(ctx->backend) == STF_OK;
    return true;
}

static void write_back(struct teardown *teardown, struct stfi_datum *datum) {
    stf_context *ctx = teardown->ctx;
    stf_status status = STF_OK;
    void *memory = NULL;
    if (!teardown->entered || stfi_has_faulted(ctx))
        return;
    if (stfi_is_wrapped_but_lent(datum))
        status = stfi_replicas_gather(&ctx->storage, datum);
    else if (datum->memory == STFI_MEMORY_DEVICE)
        status = stfi_storage_refresh_device(&ctx->storage, datum);
    else if (datum->write_back)
        status = stfi_bring(ctx, datum, STFI_HOST, true, &memory);
    if (status != STF_OK)
        stfi_error_prefix(&ctx->error, "writing back %s", stfi_datum_name(datum).text);
    note(teardown, status);
}

static void end_datum(stf_context *ctx, struct stfi_datum *datum) {
    if (stfi_datum_is_in_place(datum))
        stfi_cache_forget_wraps(&ctx->cache, stfi_table_bit(&ctx->storage.table, datum),
                                STFI_ALL_GRAPHS);
    if (stfi_datum_is_wrapped(datum))
        stfi_wraps_remove(&ctx->wraps, &ctx->storage.table, datum);
    ctx->data_count -= !datum->departs;
    stfi_unsplit(&ctx->storage, datum);
    stfi_storage_end_handle(&ctx->storage, datum);
}

static void end(struct teardown *teardown) {
    if (teardown->entered || teardown->only_cleans)
        (void)stfi_leave(teardown->ctx, STF_OK);
}

static stf_status destroy_wrapped(stf_context *ctx, struct stfi_datum *datum) {
    struct teardown teardown;
    const bool submits = stfi_must_submit_for(ctx, datum);
    if (!begin(&teardown, ctx, submits))
        return teardown.status;

    /* Few callers check a destroy, so the lost epoch's error stays for the next submit too. */
    if (submits && teardown.status != STF_OK && ctx->epoch_error.status == STF_OK)
        ctx->epoch_error = teardown.first;
    write_back(&teardown, datum);
    if (!stfi_has_faulted(ctx))
        note(&teardown, stfi_storage_wait_for(&ctx->storage, datum));
    if (stfi_has_faulted(ctx))
        (void)stfi_storage_wait(
            &ctx->storage); /* fails, but outlasts any host task that is running */
    end_datum(ctx, datum);
    end(&teardown);

    if (teardown.status == STF_OK)
        return stfi_report(ctx, stfi_take_late_failure(ctx));
    stfi_set_reported(ctx, &teardown.first);
    return teardown.status;
}

stf_status stf_data_destroy(stf_context *ctx, stf_data data) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK || stf_data_is_null(data))
        return status;
    struct stfi_datum *datum = stfi_find_or_report(ctx, data, __func__);
    if (!datum)
        return STF_ERROR_INVALID_HANDLE;
    if (datum->memory == STFI_MEMORY_TILE)
        return stfi_report_invalid(
            ctx, "stf_data_destroy: a tile ends only when its datum is destroyed or unsplit");
    if (datum->loans.freezes != 0)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_FROZEN,
                                          "%s is destroyed but is frozen; %s first",
                                          stfi_datum_name(datum).text, stfi_how_to_thaw(datum)));
    if (stfi_datum_is_wrapped(datum))
        return destroy_wrapped(ctx, datum);
    end_datum(ctx, datum);
    return STF_OK;
}

static void destroy_all_data(struct teardown *teardown) {
    stf_context *ctx = teardown->ctx;
    struct stfi_table *table = &ctx->storage.table;
    stfi_background_destroy(ctx->background);
    ctx->background = NULL;
    if (ctx->exports && !stfi_has_faulted(ctx))
        note(teardown, stfi_gpu_wait_for_device(ctx->backend));
    stfi_end_exports(ctx);
    for (uint32_t slot = 0; slot < table->count; slot++) {
        struct stfi_datum *datum = &table->data[slot];
        if (!stfi_datum_is_live(datum) || datum->memory == STFI_MEMORY_TILE ||
            datum->memory == STFI_MEMORY_SPLIT)
            continue;
        if (datum->loans.freezes != 0 && stfi_has_gpu(ctx->backend) && !stfi_has_faulted(ctx))
            note(teardown, stfi_gpu_wait_for_device(ctx->backend));
        if (stfi_datum_is_wrapped(datum))
            write_back(teardown, datum);
        end_datum(ctx, datum);
    }
    stfi_free_recordings(ctx);
    stfi_placing_free(&ctx->placing);
    stfi_pressure_reset(&ctx->pressure);
    /* Memory that cannot be released goes with the back end's pools. */
    for (int place = 0; place < STFI_PLACES; place++)
        (void)stfi_spill_space_release(ctx->backend, place);
    (void)stfi_storage_reap(&ctx->storage);
}

static void free_context(struct teardown *teardown) {
    stf_context *ctx = teardown->ctx;
    const bool entered = stfi_backend_enter_to_clean(ctx->backend) == STF_OK;
    (void)stfi_block_counters_release(&ctx->loops.counters, ctx->backend);
    stfi_cache_clear(&ctx->cache);
    if (entered)
        (void)stfi_leave(ctx, STF_OK);
    const stf_status freed = ctx->backend->ops->destroy(ctx->backend);
    if (!stfi_has_faulted(ctx))
        note(teardown, freed);
    stfi_threads_destroy(ctx->threads);
    stfi_recorder_free(&ctx->recorder);
    stfi_kernel_table_clear(&ctx->cache.kernels);
    stfi_registry_free(&ctx->loops);
    stfi_table_free(&ctx->storage.table);
    free(ctx);
}

stf_status stf_context_destroy(stf_context *ctx) {
    if (!ctx || stfi_in_callback())
        return ctx ? STF_ERROR_IN_HOST_TASK : STF_OK;
    if (stfi_is_lost(ctx))
        return STF_ERROR_INVALID_ARGUMENT;
    const stf_context *turn = stfi_take_turn(ctx); /* it ends with the lock */
    struct teardown teardown;
    if (!begin(&teardown, ctx, true)) {
        stfi_drop_turn(&turn);
        return teardown.status;
    }
    destroy_all_data(&teardown);
    if (!stfi_has_faulted(ctx))
        note(&teardown, stfi_storage_wait(&ctx->storage));
    else if (ctx->departures.size != 0 || ctx->lambdas.size != 0)
        (void)stfi_storage_wait(&ctx->storage); /* outlasts any host task that is running */
    stfi_departures_end(ctx);
    stfi_free_lambdas(ctx);
    stfi_storage_stop(&ctx->storage);
    free(ctx->cutter);
    if (ctx->threads)
        note(&teardown, stfi_threads_take_failure(ctx->threads, &ctx->error));
    note(&teardown, stfi_host_failures_take(&ctx->backend->host_failures, &ctx->error));
    note(&teardown, stfi_watch_take_failure(&ctx->watch, &ctx->error));
    note(&teardown, stfi_stop_watching(ctx));
    end(&teardown);

    /* Loops from text end with their context, and cached graphs would outlive them. */
    const bool reusable =
        teardown.status == STF_OK && !ctx->loops.has_text_loops && stfi_has_gpu(ctx->backend);
    if (!ctx->shared_cache || !stfi_shared_cache_leave(ctx->shared_cache, reusable ? ctx : NULL))
        free_context(&teardown);
    return teardown.status;
}
