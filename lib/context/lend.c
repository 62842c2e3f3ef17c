#include "lib/context/lend.h"

#include "lib/context/submit.h"
#include "lib/data/rules.h"

stf_status stfi_loan_open(stf_context *ctx, stf_arg access, const char *function,
                          struct stfi_loan *loan) {
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!stfi_is_plain_access(&access)) {
        (void)stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                         "%s: the access was not made by stf_in, stf_out or "
                                         "stf_inout",
                                         function));
        return STF_ERROR_INVALID_ARGUMENT;
    }
    struct stfi_datum *part = stfi_find_or_report(ctx, access.as.data, function);
    if (!part)
        return STF_ERROR_INVALID_HANDLE;
    *loan =
        (struct stfi_loan){part, stfi_table_whole(&ctx->storage.table, part), access.kind, NULL};
    return stfi_report(ctx, stfi_check_available(loan->whole, loan->mode, &ctx->error));
}

static stf_status fetch(stf_context *ctx, struct stfi_loan *loan, enum stfi_place place,
                        struct CUstream_st *stream) {
    const unsigned needs = stfi_needs(loan->mode, loan->part != loan->whole);
    stf_status status = stfi_check_written(loan->whole, needs, &ctx->error);
    if (status != STF_OK)
        return status;

    void *memory = NULL;
    status = stfi_bring(ctx, loan->whole, place, needs != 0, &memory);
    if (status == STF_OK && place == STFI_DEVICE)
        status = ctx->backend->ops->precede_stream(ctx->backend, stream);
    if (status != STF_OK)
        stfi_error_prefix(&ctx->error, "%s", stfi_datum_name(loan->whole).text);
    loan->memory = memory;
    return status;
}

stf_status stfi_loan_bring(stf_context *ctx, struct stfi_loan *loan, enum stfi_place place,
                           struct CUstream_st *stream) {
    const bool submit = stfi_must_submit_for(ctx, loan->whole);
    stf_status status = submit ? stfi_enter_to_submit(ctx) : stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    if (submit)
        status = stfi_submit_pending(ctx);
    if (status == STF_OK && ctx->threads)
        status = stfi_threads_take_failure(ctx->threads, &ctx->error);
    if (status == STF_OK)
        status = fetch(ctx, loan, place, stream);
    /* Only a call that has waited reports a host task's failure, so that it is predictable. */
    return place == STFI_HOST ? stfi_finish(ctx, status)
                              : stfi_report(ctx, stfi_leave(ctx, status));
}
