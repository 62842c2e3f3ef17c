/* Giving a datum to the calling thread: acquire, release and read. */
#include "lib/context/submit.h"

#include <stf/data.h>

static stf_status check_access(stf_context *ctx, const struct stfi_datum *datum, unsigned mode) {
    if (datum->acquired)
        return stfi_fail(&ctx->error, STF_ERROR_ACQUIRED, "%s is already acquired",
                         stfi_datum_name(datum).text);
    if ((mode & STFI_WRITES) && datum->read_only)
        return stfi_fail(&ctx->error, STF_ERROR_READ_ONLY,
                         "%s is acquired for writing but is read-only",
                         stfi_datum_name(datum).text);
    return STF_OK;
}

static stf_status fetch(stf_context *ctx, struct stfi_datum *datum, unsigned mode, void **memory) {
    if ((mode & STFI_READS) && datum->valid == 0 && datum->layout.span != 0)
        return stfi_fail(&ctx->error, STF_ERROR_NEVER_WRITTEN, "%s is read but was never written",
                         stfi_datum_name(datum).text);
    const stf_status status = stfi_storage_to_host(&ctx->storage, datum, mode & STFI_READS, memory);
    if (status != STF_OK)
        stfi_error_prefix(&ctx->error, "%s", stfi_datum_name(datum).text);
    return status;
}

/* Reports its own errors. */
static stf_status bring_to_host(stf_context *ctx, struct stfi_datum *datum, unsigned mode,
                                void **memory) {
    const bool submit = stfi_must_submit_for(ctx, datum);
    stf_status status = check_access(ctx, datum, mode);
    if (status == STF_OK)
        status = submit ? stfi_enter_to_submit(ctx) : stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    if (submit)
        status = stfi_submit_pending(ctx);
    if (status == STF_OK)
        status = fetch(ctx, datum, mode, memory);
    return stfi_finish(ctx, status);
}

stf_status stf_data_acquire(stf_context *ctx, stf_arg access, stf_view *view) {
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (access.kind < STF_ARG_IN || access.kind > STF_ARG_INOUT || access.reserved != 0)
        return stfi_report_invalid(
            ctx, "stf_data_acquire: the access was not made by stf_in, stf_out or stf_inout");
    struct stfi_datum *datum = stfi_find_or_report(ctx, access.as.data, __func__);
    if (!datum)
        return STF_ERROR_INVALID_HANDLE;
    const bool needs_view =
        datum->memory == STFI_MEMORY_OWNED || datum->memory == STFI_MEMORY_DEVICE;
    if (!view && needs_view)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                          "%s: view is NULL, but %s is not wrapped host memory",
                                          __func__, stfi_datum_name(datum).text));

    void *memory = NULL;
    status = bring_to_host(ctx, datum, access.kind, &memory);
    if (status != STF_OK)
        return status;
    datum->acquired = true;
    if (access.kind & STFI_WRITES)
        stfi_storage_host_wrote(datum);
    if (view)
        *view = (stf_view){memory, stfi_layout_shape(&datum->layout)};
    return STF_OK;
}

stf_status stf_data_release(stf_context *ctx, stf_data data) {
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_datum *datum = stfi_find_or_report(ctx, data, __func__);
    if (!datum)
        return STF_ERROR_INVALID_HANDLE;
    if (!datum->acquired)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_ACQUIRED,
                                          "%s is released but is not acquired",
                                          stfi_datum_name(datum).text));
    if (datum->memory == STFI_MEMORY_DEVICE) {
        status = stfi_enter(ctx);
        if (status == STF_OK)
            status = stfi_leave(ctx, stfi_storage_refresh_device(&ctx->storage, datum));
    }
    datum->acquired = status != STF_OK;
    return stfi_report(ctx, status);
}

stf_status stf_data_read(stf_context *ctx, stf_data data, void *out, size_t size) {
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_datum *datum = stfi_find_or_report(ctx, data, __func__);
    if (!datum)
        return STF_ERROR_INVALID_HANDLE;
    if (size != stfi_layout_bytes(&datum->layout))
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                          "%s: the size is %zu, but the elements of %s have %zu "
                                          "bytes in all",
                                          __func__, size, stfi_datum_name(datum).text,
                                          stfi_layout_bytes(&datum->layout)));
    if (!out && size != 0)
        return stfi_report_invalid(ctx, "stf_data_read: out is NULL");

    void *memory = NULL;
    status = bring_to_host(ctx, datum, STFI_READS, &memory);
    if (status == STF_OK && out != memory) {
        const struct stfi_layout packed = stfi_layout_packed(&datum->layout);
        const struct stfi_walk walk = stfi_walk_copy(&packed, &datum->layout);
        stfi_walk_run(&walk, out, memory);
    }
    return status;
}
