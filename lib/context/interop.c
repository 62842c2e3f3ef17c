/* Ordering the context against the caller's streams and events, and freezing data for them. */
#include "lib/context/lend.h"

#include <stf/interop.h>

static stf_status follow(stf_context *ctx, struct CUstream_st *stream, struct CUevent_st *event) {
    stf_status status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    ctx->storage.queued++;
    status = event ? ctx->backend->ops->follow_event(ctx->backend, event)
                   : ctx->backend->ops->follow_stream(ctx->backend, stream);
    return stfi_report(ctx, stfi_leave(ctx, status));
}

/* Tasks that ran without the order they were promised could give wrong results. */
static stf_status follow_or_fail_epoch(stf_context *ctx, struct CUstream_st *stream,
                                       struct CUevent_st *event) {
    const stf_status status = follow(ctx, stream, event);
    if (status == STF_OK)
        ctx->storage.followed = ctx->storage.queued;
    else if (status != STF_ERROR_CAPTURING)
        stfi_fail_epoch(ctx);
    return status;
}

stf_status stf_after_stream(stf_context *ctx, struct CUstream_st *stream) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    return status == STF_OK ? follow_or_fail_epoch(ctx, stream, NULL) : status;
}

stf_status stf_after_event(stf_context *ctx, struct CUevent_st *event) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (event)
        return follow_or_fail_epoch(ctx, NULL, event);
    if (ctx->backend->kind == STF_HOST_BACKEND)
        return STF_OK;
    status = stfi_report_invalid(ctx, "stf_after_event: the event is NULL");
    stfi_fail_epoch(ctx);
    return status;
}

stf_status stf_next_task_on_stream(stf_context *ctx, struct CUstream_st *stream) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (ctx->backend->kind == STF_HOST_BACKEND) /* which refuses any stream but NULL */
        return follow_or_fail_epoch(ctx, stream, NULL);
    ctx->recorder.next_is_placed = true;
    ctx->recorder.next_stream =
        (uintptr_t)stream == STFI_PER_THREAD_STREAM ? stfi_thread_stream() : stream;
    return STF_OK;
}

stf_status stf_data_freeze(stf_context *ctx, stf_arg access, struct CUstream_st *stream,
                           stf_view *view) {
    STFI_TAKE_TURN(ctx);
    struct stfi_loan loan;
    stf_status status = stfi_loan_open(ctx, access, __func__, &loan);
    if (status != STF_OK)
        return status;
    if (!view)
        return stfi_report_invalid(ctx, "stf_data_freeze: view is NULL");
    if (loan.whole->freezes == UINT16_MAX)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_TOO_LARGE,
                                          "%s is already frozen %d times",
                                          stfi_datum_name(loan.whole).text, UINT16_MAX));
    status = stfi_loan_bring(ctx, &loan, STFI_DEVICE, stream);
    if (status != STF_OK)
        return status;
    loan.whole->freezes++;
    loan.whole->frozen_to_write = loan.mode & STFI_WRITES;
    if (loan.whole->frozen_to_write)
        stfi_storage_caller_wrote(loan.whole, STFI_DEVICE);
    *view = stfi_loan_view(&loan);
    return STF_OK;
}

stf_status stf_data_unfreeze(stf_context *ctx, stf_data data, struct CUstream_st *stream) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_datum *part = stfi_find_or_report(ctx, data, __func__);
    if (!part)
        return STF_ERROR_INVALID_HANDLE;
    struct stfi_datum *whole = stfi_table_whole(&ctx->storage.table, part);
    if (whole->freezes == 0)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_FROZEN,
                                          "%s is unfrozen but is not frozen",
                                          stfi_datum_name(whole).text));
    status = follow(ctx, stream, NULL);
    if (status == STF_OK || status == STF_ERROR_DEVICE_FAULT) {
        whole->freezes--;
        whole->busy_until = ctx->storage.queued;
    }
    return status;
}
