#include "lib/api/context.h"

#include "lib/cache/cache.h"
#include "lib/record/recorder.h"

stf_status stfi_enter(stf_context *ctx) {
    if (stfi_has_faulted(ctx)) {
        ctx->error = ctx->epoch_error;
        return STF_ERROR_DEVICE_FAULT;
    }
    struct stfi_backend *backend = ctx->backend;
    stf_status status = backend->ops->enter(backend);
    if (status != STF_OK)
        return status;
    status = backend->ops->check_stream(backend);
    if (status != STF_OK)
        return stfi_leave(ctx, status);

    /* A release that fails does not concern this call. */
    (void)stfi_storage_reap(&ctx->storage);
    return STF_OK;
}

void stfi_drop_pending(stf_context *ctx) {
    stfi_epoch_settle(&ctx->recorder.epoch, &ctx->storage, NULL, STFI_RAN_NOTHING);
    stfi_epoch_clear(&ctx->recorder.epoch);
    if (ctx->background)
        stfi_background_end_epoch(ctx->background, false);
    if (!stfi_has_faulted(ctx))
        ctx->epoch_error.status = STF_OK;
}

void stfi_give_up(stf_context *ctx) {
    if (ctx->threads)
        stfi_threads_end_epoch(ctx->threads, &ctx->error);
    stfi_drop_pending(ctx);
    if (ctx->recorder.keeping || ctx->recorder.epoch.open_regions != 0)
        stfi_fail_epoch(ctx);
}

stf_status stfi_enter_to_submit(stf_context *ctx) {
    const stf_status status = stfi_enter(ctx);
    if (status != STF_OK && status != STF_ERROR_CAPTURING)
        stfi_give_up(ctx);
    return status;
}

stf_status stfi_bring(stf_context *ctx, struct stfi_datum *whole, enum stfi_place place,
                      bool contents, void **memory) {
    stf_status (*const bring)(struct stfi_storage *, struct stfi_datum *, bool, void **) =
        place == STFI_HOST ? stfi_storage_to_host : stfi_storage_to_device;
    stf_status status = STF_OK;
    unsigned attempts = 0;
    do
        status = bring(&ctx->storage, whole, contents, memory);
    while (stfi_make_room(ctx, &attempts, &status));
    if (status == STF_ERROR_OUT_OF_MEMORY)
        stfi_explain_shortage(ctx, NULL);
    return status;
}

static stf_status launch_watched(stf_context *ctx, const struct stfi_epoch *epoch,
                                 struct stfi_job *job) {
    const struct stfi_watched watched = {&ctx->cache, &ctx->storage, &ctx->sections};
    return stfi_watch_launch(ctx->watch, watched, epoch, job);
}

static bool involves_places(const stf_context *ctx, const struct stfi_epoch *epoch) {
    return __builtin_expect(ctx->storage.replicated != 0 || stfi_epoch_names_places(epoch), 0);
}

stf_status stfi_try_launch(stf_context *ctx, struct stfi_epoch *epoch, struct stfi_job *job) {
    const struct stfi_assignment *assignment = NULL;
    stf_status status =
        involves_places(ctx, epoch) ? stfi_ready_places(ctx, epoch, &assignment) : STF_OK;
    if (status == STF_OK)
        status = stfi_epoch_seal(epoch, &ctx->storage, assignment, job);
    if (status == STF_OK) {
        stfi_timeline_note_epoch(&ctx->storage, job->written);
        status = __builtin_expect(ctx->watch != NULL, 0) ? launch_watched(ctx, epoch, job)
                                                         : stfi_cache_launch(&ctx->cache, job);
        if (status != STF_OK)
            stfi_error_prefix(&ctx->error, "in the epoch that starts with %s%s",
                              stfi_epoch_task_name(epoch, 0).text,
                              job->ran_in_part
                                  ? ", which ran in part, so that all it writes is now unwritten"
                                  : "");
    }
    if (status != STF_OK && !job->ran_in_part) {
        const struct stfi_error cause = ctx->error;
        stfi_epoch_unseal(epoch, &ctx->storage);
        ctx->error = cause;
    }
    return status;
}

stf_status stfi_launch_epoch(stf_context *ctx, struct stfi_epoch *epoch) {
    if (epoch->task_count == 0)
        return STF_OK;
    struct stfi_job job = {0};
    const stf_status status = (ctx->backend->memory.cap | ctx->pressure.limit) != 0
                                  ? stfi_launch_within_limit(ctx, epoch, &job)
                                  : stfi_launch_making_room(ctx, epoch, &job);
    const enum stfi_outcome failure = job.ran_in_part ? STFI_RAN_IN_PART : STFI_RAN_NOTHING;
    const enum stfi_outcome outcome = status == STF_OK ? STFI_RAN : failure;
    if (involves_places(ctx, epoch))
        stfi_places_settle(epoch, &ctx->storage, outcome);
    stfi_epoch_settle(epoch, &ctx->storage, job.plan, outcome);
    stfi_cache_enforce_limits(&ctx->cache);
    if (status == STF_OK) {
        ctx->tasks_launched += epoch->task_count;
        (void)stfi_storage_reap(&ctx->storage);
    }
    return status;
}

stf_status stfi_submit_pending(stf_context *ctx) {
    if (ctx->epoch_error.status != STF_OK) {
        ctx->error = ctx->epoch_error;
    } else if (ctx->storage.spoils_pending) {
        stfi_error_set(&ctx->error, STF_ERROR_NEVER_WRITTEN,
                       "the epoch uses data that became unwritten when the device gave up waiting "
                       "for a polled host task");
    } else if (ctx->recorder.epoch.open_regions != 0) {
        stfi_error_set(&ctx->error, STF_ERROR_BLOCK,
                       "%s is open, and a call needed to submit; end the region first",
                       stfi_name("region", 0, stfi_region_site(&ctx->recorder)).text);
    } else if (ctx->recorder.keeping) {
        stfi_error_set(&ctx->error, STF_ERROR_RECORDING,
                       "a call needed to submit while a recording was open, which fails it");
    } else {
        const stf_status status = stfi_launch_epoch(ctx, &ctx->recorder.epoch);
        stfi_epoch_clear(&ctx->recorder.epoch);
        if (ctx->background)
            stfi_background_end_epoch(ctx->background, status == STF_OK);
        if (ctx->threads)
            stfi_threads_end_epoch(ctx->threads, status == STF_OK ? NULL : &ctx->error);
        if (status == STF_OK && ctx->departures.size != 0)
            (void)stfi_departures_advance(ctx); /* a wait reports what goes on failing */
        return status;
    }
    stfi_give_up(ctx);
    return ctx->error.status;
}

stf_status stfi_finish(stf_context *ctx, stf_status status) {
    status = stfi_leave(ctx, status);
    if (status == STF_OK)
        status = stfi_take_late_failure(ctx);
    return stfi_report(ctx, status);
}

stf_status stfi_wait_for_all(stf_context *ctx) {
    /* Background tasks come first, as freeing their copies is more work for the stream. */
    const uint64_t last = stfi_background_load(ctx->background).launched;
    const stf_status awaited = stfi_background_await(ctx->background, last, true, &(bool){false});
    if (awaited == STF_OK) {
        const struct stfi_error earlier = ctx->error;
        (void)stfi_storage_reap(&ctx->storage); /* a release that fails does not concern the wait */
        ctx->error = earlier;
    }
    const stf_status status = stfi_storage_wait(&ctx->storage);
    return status != STF_OK ? status : awaited;
}

static stf_status submit(stf_context *ctx, bool wait) {
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_enter_to_submit(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);

    status = stfi_submit_pending(ctx);
    if (wait) {
        /* Earlier epochs are waited for even if this one has failed. A failed wait is the graver
         * error, and replaces that. */
        const stf_status waited = stfi_wait_for_all(ctx);
        status = waited != STF_OK ? waited : status;
        if (status == STF_OK && ctx->departures.size != 0)
            status = stfi_departures_wait(ctx);
        if (status == STF_OK && ctx->storage.first_dead != STFI_NO_SLOT)
            status = stfi_wait_for_all(ctx); /* or freeing their copies would make it busy again */
    }
    return stfi_finish(ctx, status);
}

stf_status stf_submit(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    return submit(ctx, false);
}

stf_status stf_wait(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    return submit(ctx, true);
}

stf_status stfi_check_nothing_open(stf_context *ctx) {
    if (ctx->recorder.epoch.open_regions != 0)
        return stfi_fail(&ctx->error, STF_ERROR_BLOCK, "a region is open; end it first");
    return ctx->recorder.keeping
               ? stfi_fail(&ctx->error, STF_ERROR_RECORDING, "a recording is open; end it first")
               : STF_OK;
}

stf_status stf_discard(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_check_nothing_open(ctx);
    if (status != STF_OK) {
        stfi_error_prefix(&ctx->error, "stf_discard");
        return stfi_report(ctx, status);
    }
    stfi_error_set(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "another thread discarded it");
    stfi_give_up(ctx);
    stfi_recorder_reset(&ctx->recorder);
    return STF_OK;
}

stf_status stf_context_is_idle(stf_context *ctx, bool *idle) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!idle)
        return stfi_report_invalid(ctx, "stf_context_is_idle: idle is NULL");
    *idle = false;
    status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    const struct stfi_background_load load = stfi_background_load(ctx->background);
    if (ctx->recorder.epoch.task_count == 0 && !load.has_pending)
        status = ctx->backend->ops->is_idle(ctx->backend, idle);
    if (*idle)
        status = stfi_background_await(ctx->background, load.launched, false, idle);
    if (status == STF_OK)
        status = stfi_departures_advance(ctx);
    return stfi_report(ctx, stfi_leave(ctx, status));
}
