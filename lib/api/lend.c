/* Lending data: to the calling thread by acquire and read, and to the caller's streams by freezing.
 * Also ordering the context against those streams. */
#include "lib/api/lend.h"

#include <stf/data.h>
#include <stf/interop.h>

static stf_view loan_view(const struct stfi_loan *loan) {
    return (stf_view){loan->memory ? loan->memory + loan->part->family.offset : NULL,
                      stfi_layout_shape(&loan->part->layout)};
}

/* Checks the access that was given to `function`, and reports its own errors. */
static stf_status loan_open(stf_context *ctx, stf_arg access, const char *function,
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
    *loan = (struct stfi_loan){
        .part = part, .whole = stfi_table_whole(&ctx->storage.table, part), .mode = access.kind};
    return stfi_report(ctx, stfi_check_available(loan->whole, loan->mode, &ctx->error));
}

stf_status stfi_refuse_on_host(stf_context *ctx, const char *what) {
    return what ? stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "the host back end has no %s",
                            what)
                : STF_OK;
}

/* As stfi_bring, for the device copy. */
static stf_status bring_to_store(stf_context *ctx, const struct stfi_loan *loan, bool contents,
                                 void **memory) {
    stf_status status = STF_OK;
    unsigned attempts = 0;
    do
        status = stfi_replicas_to_store(&ctx->storage, loan->whole, loan->store, contents, memory);
    while (stfi_make_room(ctx, &attempts, &status));
    if (status == STF_ERROR_OUT_OF_MEMORY)
        stfi_explain_shortage(ctx, NULL);
    return status;
}

static stf_status fetch(stf_context *ctx, struct stfi_loan *loan, enum stfi_place place,
                        struct CUstream_st *stream) {
    const unsigned needs = stfi_needs(loan->mode, loan->part != loan->whole);
    stf_status status = stfi_check_written(loan->whole, needs, &ctx->error);
    if (status != STF_OK)
        return status;

    void *memory = NULL;
    status = place == STFI_DEVICE && (loan->store != 0 || loan->whole->devices.replicas)
                 ? bring_to_store(ctx, loan, needs != 0, &memory)
                 : stfi_bring(ctx, loan->whole, place, needs != 0, &memory);
    if (status == STF_OK && place == STFI_DEVICE)
        status = stfi_has_gpu(ctx->backend) ? stfi_gpu_precede_stream(ctx->backend, stream)
                                            : stfi_refuse_on_host(ctx, stream ? "streams" : NULL);
    if (status != STF_OK)
        stfi_error_prefix(&ctx->error, "%s", stfi_datum_name(loan->whole).text);
    loan->memory = memory;
    return status;
}

stf_status stfi_enter_for(stf_context *ctx, const struct stfi_datum *whole) {
    const bool submit = !whole || stfi_must_submit_for(ctx, whole);
    stf_status status = submit ? stfi_enter_to_submit(ctx) : stfi_enter(ctx);
    if (status != STF_OK)
        return status;
    if (submit)
        status = stfi_submit_pending(ctx);
    if (status == STF_OK && ctx->threads)
        status = stfi_threads_take_failure(ctx->threads, &ctx->error);
    return status == STF_OK ? STF_OK : stfi_leave(ctx, status);
}

/* Submits if it must, and makes the datum valid at the place. On the host it then waits; on the
 * device it makes `stream` wait. */
static stf_status loan_bring(stf_context *ctx, struct stfi_loan *loan, enum stfi_place place,
                             struct CUstream_st *stream) {
    stf_status status = stfi_enter_for(ctx, loan->whole);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    status = fetch(ctx, loan, place, stream);
    /* Only a call that has waited reports a host task's failure, so that it is predictable. */
    return place == STFI_HOST ? stfi_finish(ctx, status)
                              : stfi_report(ctx, stfi_leave(ctx, status));
}

/* Giving a datum to the calling thread: acquire, release and read. */

stf_status stf_data_acquire(stf_context *ctx, stf_arg access, stf_view *view) {
    STFI_TAKE_TURN(ctx);
    struct stfi_loan loan;
    stf_status status = loan_open(ctx, access, __func__, &loan);
    if (status != STF_OK)
        return status;
    struct stfi_datum *whole = loan.whole;
    if (!view && (whole->memory == STFI_MEMORY_OWNED || whole->memory == STFI_MEMORY_DEVICE))
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                          "%s: view is NULL, but %s is not wrapped host memory",
                                          __func__, stfi_datum_name(whole).text));
    status = loan_bring(ctx, &loan, STFI_HOST, NULL);
    if (status != STF_OK)
        return status;
    whole->loans.acquired = true;
    if (loan.mode & STFI_WRITES)
        stfi_storage_caller_wrote(whole, STFI_HOST);
    if (view)
        *view = loan_view(&loan);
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
    if (!whole->loans.acquired)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_ACQUIRED,
                                          "%s is released but is not acquired",
                                          stfi_datum_name(whole).text));
    if (whole->memory == STFI_MEMORY_DEVICE) {
        status = stfi_enter(ctx);
        if (status == STF_OK)
            status = stfi_leave(ctx, stfi_storage_refresh_device(&ctx->storage, whole));
    }
    whole->loans.acquired = status != STF_OK;
    return stfi_report(ctx, status);
}

stf_status stfi_loan_open_to_read(stf_context *ctx, stf_data data, const void *out, size_t size,
                                  const char *function, struct stfi_loan *loan) {
    stf_status status = loan_open(ctx, stf_in(data), function, loan);
    if (status != STF_OK)
        return status;
    const size_t bytes = stfi_layout_bytes(&loan->part->layout);
    if (size != bytes)
        status = stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                           "%s: the size is %zu, but the elements of %s have %zu bytes in all",
                           function, size, stfi_datum_name(loan->part).text, bytes);
    else if (!out && size != 0)
        status = stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "%s: out is NULL", function);
    return stfi_report(ctx, status);
}

stf_status stf_data_read(stf_context *ctx, stf_data data, void *out, size_t size) {
    STFI_TAKE_TURN(ctx);
    struct stfi_loan loan;
    stf_status status = stfi_loan_open_to_read(ctx, data, out, size, __func__, &loan);
    if (status != STF_OK)
        return status;
    const struct stfi_layout *layout = &loan.part->layout;
    status = loan_bring(ctx, &loan, STFI_HOST, NULL);
    if (status == STF_OK && ctx->storage.reads.pending.size != 0) {
        status = stfi_enter(ctx);
        if (status == STF_OK)
            status = stfi_leave(ctx, stfi_reads_yield(&ctx->storage, out, size));
        status = stfi_report(ctx, status);
    }
    const void *memory = loan_view(&loan).ptr;
    if (status == STF_OK && out != memory) {
        const struct stfi_layout packed = stfi_layout_packed(layout);
        const struct stfi_traversal traversal = stfi_traversal_copy(&packed, layout);
        stfi_traversal_run(&traversal, out, memory);
    }
    return status;
}

/* Ordering the context against the caller's streams and events, and freezing data for them. */

stf_status stfi_follow(stf_context *ctx, struct CUstream_st *stream, struct CUevent_st *event) {
    stf_status status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    ctx->storage.queued++;
    if (!stfi_has_gpu(ctx->backend))
        status = stfi_refuse_on_host(ctx, event ? "events" : stream ? "streams" : NULL);
    else
        status = event ? stfi_gpu_follow_event(ctx->backend, STFI_MAIN_QUEUE, event)
                       : stfi_gpu_follow_stream(ctx->backend, stream);
    return stfi_report(ctx, stfi_leave(ctx, status));
}

/* Tasks that ran without the order they were promised could give wrong results. */
static stf_status follow_or_fail_epoch(stf_context *ctx, struct CUstream_st *stream,
                                       struct CUevent_st *event) {
    const stf_status status = stfi_follow(ctx, stream, event);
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

void stfi_freeze(struct stfi_datum *whole, bool to_write) {
    whole->loans.freezes++;
    whole->loans.frozen_to_write = to_write;
    if (to_write)
        stfi_storage_caller_wrote(whole, STFI_DEVICE);
}

void stfi_unfreeze(stf_context *ctx, struct stfi_datum *whole) {
    if (--whole->loans.freezes == 0 && whole->devices.replicas)
        whole->devices.replicas->lent = 0;
    whole->busy_until = ctx->storage.queued;
    if (whole->loans.frozen_to_write)
        whole->produced_at = whole->written_at = ctx->storage.queued;
}

static stf_status choose_store(stf_context *ctx, const stf_arg *access,
                               const struct CUstream_st *stream, struct stfi_loan *loan) {
    unsigned store = 0;
    stf_status status = stfi_place_store(access, ctx->backend->links.count, &store, &ctx->error);
    if (status == STF_OK && stfi_has_gpu(ctx->backend) && stfi_store_is_device(store))
        status = stfi_check_stream_for(stream, store, &ctx->error);
    if (status != STF_OK)
        stfi_error_prefix(&ctx->error, "stf_data_freeze");
    if (!loan->whole->unified && loan->whole->layout.span != 0)
        loan->store = store;
    return stfi_report(ctx, status);
}

static stf_status freeze_in_store(stf_context *ctx, const struct stfi_loan *loan) {
    struct stfi_replicas *replicas = loan->whole->devices.replicas;
    const struct stfi_part all = stfi_part_all(&loan->whole->layout);
    const bool writes = loan->mode & STFI_WRITES;
    if (writes && !stfi_directory_write(&replicas->directory, &all, loan->store))
        return stfi_report(ctx, stfi_fail_host_memory(&ctx->error, "a datum's directory"));
    stfi_freeze(loan->whole, writes);
    replicas->scattered = true;
    replicas->lent |= STFI_IN(loan->store);
    return STF_OK;
}

stf_status stf_data_freeze(stf_context *ctx, stf_arg access, struct CUstream_st *stream,
                           stf_view *view) {
    STFI_TAKE_TURN(ctx);
    const bool is_placed = stfi_is_access(&access) && access.place != 0;
    struct stfi_loan loan;
    stf_status status = loan_open(
        ctx, is_placed ? stf_access_(access.kind, access.as.data) : access, __func__, &loan);
    if (status != STF_OK)
        return status;
    if (!view)
        return stfi_report_invalid(ctx, "stf_data_freeze: view is NULL");
    status = stfi_report(ctx, stfi_check_freezable(loan.whole, &ctx->error));
    if (status == STF_OK && is_placed)
        status = choose_store(ctx, &access, stream, &loan);
    if (status == STF_OK)
        status = loan_bring(ctx, &loan, STFI_DEVICE, stream);
    if (status == STF_OK && loan.store != 0)
        status = freeze_in_store(ctx, &loan);
    else if (status == STF_OK)
        stfi_freeze(loan.whole, loan.mode & STFI_WRITES);
    if (status == STF_OK)
        *view = loan_view(&loan);
    return status;
}

/* Work that the caller queues later may read wrapped device memory. */
static stf_status refresh_wrapped(stf_context *ctx, struct stfi_datum *whole) {
    if (!stfi_is_wrapped_but_lent(whole))
        return STF_OK;
    stf_status status = stfi_enter(ctx);
    if (status == STF_OK)
        status = stfi_leave(ctx, stfi_replicas_gather(&ctx->storage, whole));
    return stfi_report(ctx, status);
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
    if (whole->loans.freezes == whole->exports)
        return stfi_report(ctx,
                           stfi_fail(&ctx->error, STF_ERROR_FROZEN, "%s is unfrozen but is %s",
                                     stfi_datum_name(whole).text,
                                     whole->exports != 0 ? "frozen only by an export; release that"
                                                         : "not frozen"));
    status = stfi_follow(ctx, stream, NULL);
    if (status == STF_OK)
        status = refresh_wrapped(ctx, whole);
    if (status == STF_OK || status == STF_ERROR_DEVICE_FAULT)
        stfi_unfreeze(ctx, whole);
    return status;
}
