/* Where errors reach the caller. */
#include "lib/api/context.h"

#include <stdio.h>

void stfi_announce(stf_error_callback callback, void *user, struct stfi_error *error) {
    if (callback && !error->announced) {
        stfi_callback_begin();
        callback(user, error->status, error->message);
        stfi_callback_end();
    }
    error->announced = true;
}

void stfi_set_reported(stf_context *ctx, const struct stfi_error *error) {
    ctx->reported = *error;
    if (ctx->threads)
        stfi_threads_notes(ctx->threads)->reported = *error;
}

static const struct stfi_error *reported_to_caller(const stf_context *ctx) {
    return ctx->threads ? &stfi_threads_notes(ctx->threads)->reported : &ctx->reported;
}

stf_status stfi_report(stf_context *ctx, stf_status status) {
    if (status == STF_OK)
        return status;
    stfi_announce(ctx->on_error, ctx->on_error_user, &ctx->error);
    stfi_set_reported(ctx, &ctx->error);
    if (status == STF_ERROR_DEVICE_FAULT)
        ctx->epoch_error = ctx->error;
    return status;
}

stf_status stfi_report_invalid(stf_context *ctx, const char *message) {
    return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "%s", message));
}

void stfi_report_null_handle(stf_context *ctx) {
    struct stfi_table *table = &ctx->storage.table;
    (void)snprintf(table->null_cause, sizeof table->null_cause, "%.500s", ctx->error.message);
    (void)stfi_report(ctx, ctx->error.status);
}

struct stfi_datum *stfi_find_or_report(stf_context *ctx, stf_data handle, const char *function) {
    struct stfi_datum *datum = stfi_table_find(&ctx->storage.table, handle);
    if (!datum) {
        stfi_table_explain(&ctx->storage.table, handle, &ctx->error);
        stfi_error_prefix(&ctx->error, "%s", function);
        (void)stfi_report(ctx, STF_ERROR_INVALID_HANDLE);
    }
    return datum;
}

stf_status stf_error_status(const stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    return status == STF_OK ? reported_to_caller(ctx)->status : status;
}

const char *stf_error_message(const stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    if (stfi_in_callback())
        return stf_status_text(STF_ERROR_IN_HOST_TASK);
    if (ctx && stfi_is_lost(ctx))
        return "this process was forked while a thread was using the context; create a new one";
    return ctx ? reported_to_caller(ctx)->message : "the context is NULL";
}
