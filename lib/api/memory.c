#include "lib/api/context.h"

#include <stf/memory.h>

enum { LARGEST_NAMED = 3 };

stf_status stfi_release_idle_memory(stf_context *ctx) {
    stf_status status = stfi_storage_reap(&ctx->storage);
    if (status == STF_OK)
        status = stfi_storage_wait(&ctx->storage);
    stfi_epoch_trim(&ctx->recorder.epoch);
    return status == STF_OK ? ctx->backend->ops->trim(ctx->backend) : status;
}

static stf_status release_spare_copies(stf_context *ctx) {
    const stf_status status = stfi_storage_drop_spare_copies(&ctx->storage);
    return status == STF_OK ? stfi_release_idle_memory(ctx) : status;
}

/* Finished background tasks give their copies back. */
bool stfi_make_room(stf_context *ctx, unsigned *attempts, stf_status *status) {
    if (*status != STF_ERROR_OUT_OF_MEMORY || (*attempts != 0 && ctx->cache.entry_count == 0))
        return false;
    stfi_cache_evict(&ctx->cache, ((size_t)1 << (*attempts)++) / 2);
    *status = stfi_wait_for_all(ctx);
    if (*status == STF_OK)
        *status = release_spare_copies(ctx);
    return *status == STF_OK;
}

static bool wants_device_memory(const struct stfi_datum *datum) {
    return (datum->use.ways & STFI_WAYS_DEVICE) && datum->memory != STFI_MEMORY_TILE &&
           !datum->copies[STFI_DEVICE] && !datum->devices.avoids_device_0;
}

static void keep_if_large(const struct stfi_datum **largest, const struct stfi_datum *datum) {
    for (int i = 0; i < LARGEST_NAMED && datum; i++) {
        if (largest[i] && largest[i]->layout.span >= datum->layout.span)
            continue;
        const struct stfi_datum *smaller = largest[i];
        largest[i] = datum;
        datum = smaller;
    }
}

void stfi_explain_shortage(stf_context *ctx, const struct stfi_epoch *epoch) {
    const struct stfi_table *table = &ctx->storage.table;
    const struct stfi_datum *largest[LARGEST_NAMED] = {0};
    double wanted = 0;
    for (const struct stfi_datum *datum = table->data; datum < table->data + table->count;
         datum++) {
        const bool wants = epoch && wants_device_memory(datum);
        wanted += wants ? (double)datum->layout.span : 0;
        if (datum->layout.span != 0 && (wants || stfi_storage_owns_copy(datum, STFI_DEVICE)))
            keep_if_large(largest, datum);
    }
    if (ctx->backend->unified || !largest[0])
        return;
    stfi_error_append(&ctx->error, ". The context holds %zu bytes on %s", ctx->backend->memory.held,
                      ctx->backend->links.count > 1 ? "device 0" : "the device");
    if (wanted != 0)
        stfi_error_append(&ctx->error, ", and the epoch's data want up to %.0f more", wanted);
    for (int i = 0; i < LARGEST_NAMED && largest[i]; i++)
        stfi_error_append(&ctx->error, "%s %zu for %s", i == 0 ? ". The largest are" : ",",
                          largest[i]->layout.span, stfi_datum_name(largest[i]).text);
}

stf_status stf_memory_cap(stf_context *ctx, size_t max_bytes) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    for (unsigned device = 0; status == STF_OK && device < ctx->backend->links.count; device++)
        stfi_account_of(ctx->backend, device)->cap = max_bytes;
    return status;
}

stf_status stf_memory_trim(stf_context *ctx, bool copies) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    status = copies ? release_spare_copies(ctx) : stfi_release_idle_memory(ctx);
    return stfi_report(ctx, stfi_leave(ctx, status));
}
