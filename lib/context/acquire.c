/* Giving a datum to the calling thread: acquire, release and read. */
#include "lib/context/lend.h"

#include <stf/data.h>

stf_status stf_data_acquire(stf_context *ctx, stf_arg access, stf_view *view) {
    STFI_TAKE_TURN(ctx);
    struct stfi_loan loan;
    stf_status status = stfi_loan_open(ctx, access, __func__, &loan);
    if (status != STF_OK)
        return status;
    struct stfi_datum *whole = loan.whole;
    if (!view && (whole->memory == STFI_MEMORY_OWNED || whole->memory == STFI_MEMORY_DEVICE))
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                          "%s: view is NULL, but %s is not wrapped host memory",
                                          __func__, stfi_datum_name(whole).text));
    status = stfi_loan_bring(ctx, &loan, STFI_HOST, NULL);
    if (status != STF_OK)
        return status;
    whole->acquired = true;
    if (loan.mode & STFI_WRITES)
        stfi_storage_caller_wrote(whole, STFI_HOST);
    if (view)
        *view = stfi_loan_view(&loan);
    return STF_OK;
}

stf_status stf_data_release(stf_context *ctx, stf_data data) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_datum *part = stfi_find_or_report(ctx, data, __func__);
    if (!part)
        return STF_ERROR_INVALID_HANDLE;
    struct stfi_datum *whole = stfi_table_whole(&ctx->storage.table, part);
    if (!whole->acquired)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_ACQUIRED,
                                          "%s is released but is not acquired",
                                          stfi_datum_name(whole).text));
    if (whole->memory == STFI_MEMORY_DEVICE) {
        status = stfi_enter(ctx);
        if (status == STF_OK)
            status = stfi_leave(ctx, stfi_storage_refresh_device(&ctx->storage, whole));
    }
    whole->acquired = status != STF_OK;
    return stfi_report(ctx, status);
}

stf_status stf_data_read(stf_context *ctx, stf_data data, void *out, size_t size) {
    STFI_TAKE_TURN(ctx);
    struct stfi_loan loan;
    stf_status status = stfi_loan_open(ctx, stf_in(data), __func__, &loan);
    if (status != STF_OK)
        return status;
    const struct stfi_layout *layout = &loan.part->layout;
    if (size != stfi_layout_bytes(layout))
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                          "%s: the size is %zu, but the elements of %s have %zu "
                                          "bytes in all",
                                          __func__, size, stfi_datum_name(loan.part).text,
                                          stfi_layout_bytes(layout)));
    if (!out && size != 0)
        return stfi_report_invalid(ctx, "stf_data_read: out is NULL");

    status = stfi_loan_bring(ctx, &loan, STFI_HOST, NULL);
    const void *memory = stfi_loan_view(&loan).ptr;
    if (status == STF_OK && out != memory) {
        const struct stfi_layout packed = stfi_layout_packed(layout);
        const struct stfi_walk walk = stfi_walk_copy(&packed, layout);
        stfi_walk_run(&walk, out, memory);
    }
    return status;
}
