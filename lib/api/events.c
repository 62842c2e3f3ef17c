/* Events, and asynchronous reads. An event is a count of the storage's work, with the serial
 * numbers of reads and errands. */
#include "lib/api/lend.h"

#include <stf/event.h>

/* In `read_`: it stands for every read up to that one. */
#define ALL_READS (UINT64_C(1) << 63)

static stf_status check_event(stf_context *ctx, stf_event event, const char *function) {
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (event.context_ == ctx->storage.table.identity && event.work_ <= ctx->storage.queued &&
        event.background_ <= stfi_background_load(ctx->background).launched)
        return STF_OK;
    return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_HANDLE, "%s: the event %s",
                                      function,
                                      event.context_ ? "belongs to another context" : "is null"));
}

/* Makes the event null. */
static stf_status check_target(stf_context *ctx, stf_event *event, const char *function) {
    if (event)
        *event = (stf_event){0};
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK || event)
        return status;
    (void)stfi_report(
        ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "%s: event is NULL", function));
    return STF_ERROR_INVALID_ARGUMENT;
}

/* Gives the event's work a milestone, and leaves. */
static stf_status hand_out(stf_context *ctx, stf_event made, stf_event *event) {
    struct CUevent_st *milestone = NULL;
    const stf_status status = stfi_timeline_find(&ctx->storage, &made.work_, &milestone);
    made.context_ = ctx->storage.table.identity;
    if (status == STF_OK)
        *event = made;
    return stfi_report(ctx, stfi_leave(ctx, status));
}

stf_status stf_event_for_data(stf_context *ctx, stf_data data, stf_event *event) {
    STFI_TAKE_TURN(ctx);
    stf_status status = check_target(ctx, event, __func__);
    if (status != STF_OK)
        return status;
    const struct stfi_datum *part = stfi_find_or_report(ctx, data, __func__);
    if (!part)
        return STF_ERROR_INVALID_HANDLE;
    const struct stfi_datum *whole = stfi_table_whole(&ctx->storage.table, part);
    status = stfi_enter_for(ctx, whole);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    return hand_out(ctx, (stf_event){.work_ = stfi_storage_produced(&ctx->storage, whole)}, event);
}

stf_status stf_event_for_all(stf_context *ctx, stf_event *event) {
    STFI_TAKE_TURN(ctx);
    stf_status status = check_target(ctx, event, __func__);
    if (status != STF_OK)
        return status;
    status = stfi_enter_for(ctx, NULL);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    return hand_out(ctx,
                    (stf_event){.work_ = ctx->storage.queued,
                                .read_ = ctx->storage.reads.started | ALL_READS,
                                .background_ = stfi_background_load(ctx->background).launched},
                    event);
}

/* One read's event has no milestone, as the read has an event of its own. */
static stf_status await(stf_context *ctx, stf_event event, bool blocks, bool *done) {
    struct stfi_storage *storage = &ctx->storage;
    const uint64_t last_read = event.read_ & ~ALL_READS;
    stf_status status =
        stfi_reads_await(storage, event.read_ & ALL_READS ? 0 : last_read, last_read, blocks, done);
    if (*done && (event.read_ == 0 || (event.read_ & ALL_READS)))
        status = stfi_timeline_await(storage, event.work_, blocks, done);
    if (*done)
        status = stfi_background_await(ctx->background, event.background_, blocks, done);
    if (*done)
        status = stfi_storage_check_work(storage, event.work_);
    *done &= status == STF_OK;
    return status;
}

stf_status stf_event_query(stf_context *ctx, stf_event event, bool *done) {
    STFI_TAKE_TURN(ctx);
    if (done)
        *done = false;
    stf_status status = check_event(ctx, event, __func__);
    if (status != STF_OK)
        return status;
    if (!done)
        return stfi_report_invalid(ctx, "stf_event_query: done is NULL");
    status = stfi_enter(ctx);
    return stfi_report(ctx,
                       status == STF_OK ? stfi_leave(ctx, await(ctx, event, false, done)) : status);
}

stf_status stf_event_wait(stf_context *ctx, stf_event event) {
    STFI_TAKE_TURN(ctx);
    stf_status status = check_event(ctx, event, __func__);
    if (status != STF_OK)
        return status;
    status = stfi_enter(ctx);
    return status == STF_OK ? stfi_finish(ctx, await(ctx, event, true, &(bool){false}))
                            : stfi_report(ctx, status);
}

stf_status stf_event_precede(stf_context *ctx, stf_event event, struct CUstream_st *stream) {
    STFI_TAKE_TURN(ctx);
    stf_status status = check_event(ctx, event, __func__);
    if (status != STF_OK)
        return status;
    if (!stfi_has_gpu(ctx->backend))
        return stfi_report(ctx, stfi_refuse_on_host(ctx, stream ? "streams" : NULL));
    status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    struct CUevent_st *milestone = NULL;
    status = stfi_timeline_find(&ctx->storage, &event.work_, &milestone);
    if (status == STF_OK)
        status = stfi_gpu_event_precedes(ctx->backend, milestone, stream);
    return stfi_report(ctx, stfi_leave(ctx, status));
}

static stf_status start_read(stf_context *ctx, stf_data data, void *out, size_t size,
                             const char *function, stf_event *event) {
    struct stfi_loan loan;
    stf_status status = stfi_loan_open_to_read(ctx, data, out, size, function, &loan);
    if (status != STF_OK)
        return status;
    status = stfi_enter_for(ctx, loan.whole);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    uint64_t serial = 0;
    unsigned attempts = 0;
    status = stfi_check_written(loan.whole, stfi_needs(STFI_READS, false), &ctx->error);
    if (status == STF_OK) {
        do
            status = stfi_read_start(&ctx->storage, loan.part, out, &serial);
        while (stfi_make_room(ctx, &attempts, &status));
    }
    if (status == STF_OK)
        *event = (stf_event){.context_ = ctx->storage.table.identity,
                             .work_ = serial != 0 ? ctx->storage.queued : 0,
                             .read_ = serial};
    return stfi_report(ctx, stfi_leave(ctx, status));
}

stf_status stf_data_read_async(stf_context *ctx, stf_data data, void *out, size_t size,
                               stf_event *event) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = check_target(ctx, event, __func__);
    return status == STF_OK ? start_read(ctx, data, out, size, __func__, event) : status;
}

stf_status stf_data_read_early(stf_context *ctx, stf_data data, void *out, size_t size) {
    STFI_TAKE_TURN(ctx);
    stf_event event = {0};
    stf_status status = start_read(ctx, data, out, size, __func__, &event);
    if (status != STF_OK)
        return status;
    status = stf_event_wait(ctx, event);
    if (status != STF_OK)
        stfi_read_cancel(&ctx->storage, event.read_);
    return status;
}
