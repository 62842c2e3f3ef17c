/* Giving wrapped memory back without waiting. The memory's datum stays live under a handle that
 * nobody has, until its work is over and its contents are written back. */
#include "lib/api/context.h"

#include <stf/data.h>

struct departure {
    uint32_t slot;
    uint64_t wrap_bit; /* by which cached graphs know the memory */
    bool has_started;  /* its write-back is queued */
    uint64_t last_work;
    stf_memory_callback callback;
    void *user;
};

static size_t departure_count(const stf_context *ctx) {
    return ctx->departures.size / sizeof(struct departure);
}

static void tell(stf_memory_callback callback, void *user, const void *memory) {
    if (!callback)
        return;
    stfi_callback_begin();
    callback(user, (void *)memory);
    stfi_callback_end();
}

static stf_status start(stf_context *ctx, struct departure *departure) {
    struct stfi_storage *storage = &ctx->storage;
    struct stfi_datum *datum = &storage->table.data[departure->slot];
    if (departure->has_started || datum->use.number != 0)
        return STF_OK;
    const stf_status status = stfi_storage_start_write_back(storage, datum);
    if (status != STF_OK) {
        stfi_error_prefix(&ctx->error, "writing back %s", stfi_datum_name(datum).text);
        return status;
    }
    departure->has_started = true;
    departure->last_work =
        datum->busy_until > storage->followed ? datum->busy_until : storage->followed;
    if (datum->memory == STFI_MEMORY_DEVICE) /* a new datum's work follows on the stream */
        stfi_wraps_remove(&ctx->wraps, &storage->table, datum);
    return STF_OK;
}

static void finish(stf_context *ctx, const struct departure *departure) {
    struct stfi_datum *datum = &ctx->storage.table.data[departure->slot];
    stfi_storage_end_write_back(&ctx->storage, datum);
    if (stfi_datum_is_in_place(datum))
        stfi_cache_forget_wraps(&ctx->cache, departure->wrap_bit, STFI_WITH_COPY_NODES);
    stfi_wraps_remove(&ctx->wraps, &ctx->storage.table, datum);
    tell(departure->callback, departure->user, datum->wrapped);
    stfi_storage_end_handle(&ctx->storage, datum);
}

/* All are started first, so that they share one event. A failure leaves its departure listed. */
static stf_status advance_from(stf_context *ctx, size_t first) {
    struct stfi_storage *storage = &ctx->storage;
    struct departure *all = ctx->departures.bytes;
    stf_status status = STF_OK;
    for (size_t i = first; i < departure_count(ctx) && status == STF_OK; i++)
        status = start(ctx, &all[i]);

    size_t kept = first;
    bool may_ask = status == STF_OK;
    for (size_t i = first; i < departure_count(ctx); i++) {
        bool done = all[i].has_started && stfi_storage_has_reached(storage, all[i].last_work);
        if (!done && all[i].has_started && may_ask) {
            status = stfi_timeline_await(storage, all[i].last_work, false, &done);
            may_ask = done;
        }
        if (done && !stfi_storage_has_lost_work(storage))
            finish(ctx, &all[i]);
        else
            all[kept++] = all[i];
    }
    ctx->departures.size = kept * sizeof *all;
    return status;
}

stf_status stfi_departures_advance(stf_context *ctx) {
    return advance_from(ctx, 0);
}

stf_status stfi_departures_wait(stf_context *ctx) {
    stf_status status = stfi_departures_advance(ctx);
    if (status == STF_OK && ctx->departures.size != 0)
        status = stfi_storage_wait(&ctx->storage);
    return status == STF_OK ? stfi_departures_advance(ctx) : status;
}

stf_status stfi_departures_hasten(stf_context *ctx, const struct stfi_datum *datum) {
    const bool must_end = datum->memory != STFI_MEMORY_DEVICE;
    stf_status status = STF_OK;
    if (datum->use.number != 0) {
        status = stfi_check_nothing_open(ctx);
        if (status == STF_OK && (status = stfi_submit_pending(ctx)) != STF_OK)
            stfi_fail_epoch(ctx); /* the next submit tells of the lost epoch too */
    }
    if (status != STF_OK)
        return status;
    return must_end ? stfi_departures_wait(ctx) : stfi_departures_advance(ctx);
}

void stfi_departures_end(stf_context *ctx) {
    const struct departure *all = ctx->departures.bytes;
    for (size_t i = 0; i < departure_count(ctx); i++)
        tell(all[i].callback, all[i].user, ctx->storage.table.data[all[i].slot].wrapped);
    stfi_buffer_free(&ctx->departures);
}

/* Refuses what may not depart, and makes room in the list. */
static stf_status prepare(stf_context *ctx, const struct stfi_datum *datum) {
    struct stfi_error *error = &ctx->error;
    if (!stfi_datum_is_wrapped(datum))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s is not wrapped",
                         stfi_datum_name(datum).text);
    if (ctx->recorder.keeping && datum->use.number != 0)
        return stfi_fail(error, STF_ERROR_RECORDING, "the open recording uses %s",
                         stfi_datum_name(datum).text);
    if (datum->loans.freezes != 0)
        return stfi_fail(error, STF_ERROR_FROZEN, "%s is frozen; %s first",
                         stfi_datum_name(datum).text, stfi_how_to_thaw(datum));
    return stfi_buffer_reserve(&ctx->departures, sizeof(struct departure))
               ? STF_OK
               : stfi_fail_host_memory(error, "a release");
}

/* Between enter and leave. A later call tries again what fails here. */
static void depart(stf_context *ctx, struct stfi_datum *datum, struct departure departure) {
    departure.slot = stfi_table_slot(&ctx->storage.table, datum);
    datum->departs = true;
    ctx->backend->wraps_come_and_go |= stfi_datum_is_in_place(datum);
    (void)stfi_buffer_append(&ctx->departures, &departure, sizeof departure); /* there is room */
    (void)advance_from(ctx, departure_count(ctx) - 1);
}

stf_status stf_data_destroy_async(stf_context *ctx, stf_data data, stf_memory_callback callback,
                                  void *user) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    status = prepare(ctx, datum);
    if (status == STF_OK)
        status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report_in(ctx, status, __func__);
    stfi_unsplit(&ctx->storage, datum);
    stfi_table_withdraw_handle(datum);
    ctx->data_count--;
    depart(ctx, datum,
           (struct departure){.wrap_bit = stfi_table_bit(&ctx->storage.table, datum),
                              .callback = callback,
                              .user = user});
    return stfi_leave(ctx, STF_OK);
}

/* Recordings have been checked against the kind and the alignment of the old memory. */
static stf_status check_likeness(const struct stfi_datum *datum, const void *memory,
                                 enum stfi_memory kind, struct stfi_error *error) {
    const uintptr_t bits = (uintptr_t)datum->wrapped | datum->layout.element_size | 64;
    const size_t alignment = bits & -bits;
    if (kind != datum->memory)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the memory is of another kind than that of %s",
                         stfi_datum_name(datum).text);
    if (memory == datum->wrapped)
        return stfi_fail(error, STF_ERROR_OVERLAP, "%s has that memory already",
                         stfi_datum_name(datum).text);
    if ((uintptr_t)memory % alignment != 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the memory is not aligned to %zu bytes, as that of %s is", alignment,
                         stfi_datum_name(datum).text);
    return STF_OK;
}

/* Gives `old` the datum's memory and copies, and the datum the new memory. */
static bool exchange(stf_context *ctx, struct stfi_datum *datum, struct stfi_datum *old,
                     const void *memory) {
    struct stfi_storage *storage = &ctx->storage;
    struct stfi_table *table = &storage->table;
    old->layout = datum->layout;
    old->read_only = datum->read_only;
    old->wrapped = datum->wrapped;
    if (!stfi_wraps_add(&ctx->wraps, table, old))
        return false;
    datum->wrapped = (void *)memory;
    const bool is_added = stfi_wraps_add(&ctx->wraps, table, datum);
    datum->wrapped = old->wrapped;
    stfi_wraps_remove(&ctx->wraps, table, is_added ? datum : old);
    if (!is_added)
        return false;
    stfi_storage_hand_over(storage, datum, old);
    stfi_storage_bind(storage, datum, memory, old->memory);
    return true;
}

static stf_status rebind(stf_context *ctx, stf_data data, const void *memory,
                         struct departure departure) {
    struct stfi_table *table = &ctx->storage.table;
    struct stfi_datum *datum = stfi_table_find(table, data);
    enum stfi_memory kind = STFI_MEMORY_PAGEABLE;
    stf_status status = stfi_admit_memory(ctx, memory, &datum->layout, datum->read_only, &kind);
    if (status == STF_OK)
        status = check_likeness(datum, memory, kind, &ctx->error);
    if (status == STF_OK && datum->use.number != 0)
        status = stfi_check_nothing_open(ctx);
    if (status == STF_OK && stfi_must_submit_for(ctx, datum))
        status = stfi_submit_pending(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_datum *old = stfi_table_add(table);
    datum = stfi_table_find(table, data);
    if (!old || !exchange(ctx, datum, old, memory)) {
        if (old)
            stfi_table_abandon(table, old);
        return stfi_fail_host_memory(&ctx->error, "a datum");
    }
    departure.wrap_bit = stfi_table_bit(table, datum);
    depart(ctx, old, departure);
    return STF_OK;
}

stf_status stf_data_rebind(stf_context *ctx, stf_data data, const void *memory,
                           stf_memory_callback callback, void *user) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    status = prepare(ctx, datum);
    if (status == STF_OK)
        status = stfi_check_available(datum, STFI_READS, &ctx->error);
    if (status == STF_OK && datum->layout.span == 0) {
        tell(callback, user, datum->wrapped);
        datum->wrapped = (void *)memory;
        return STF_OK;
    }
    if (status == STF_OK)
        status = stfi_enter(ctx);
    if (status == STF_OK)
        status = stfi_leave(
            ctx, rebind(ctx, data, memory, (struct departure){.callback = callback, .user = user}));
    return stfi_report_in(ctx, status, __func__);
}
