/* Recordings and their handles. */
#include "lib/api/context.h"

#include <stf/recording.h>

/* A handle holds a slot's position and its serial number. */
struct recording_slot {
    uint32_t serial;    /* 0 while the slot is free */
    uint32_t next_free; /* a position plus one */
    struct stfi_recorded_epoch kept;
};

static size_t slot_count(const stf_context *ctx) {
    return ctx->recordings.size / sizeof(struct recording_slot);
}

static uint32_t position_of(const stf_context *ctx, const struct recording_slot *slot) {
    return (uint32_t)(slot - (const struct recording_slot *)ctx->recordings.bytes);
}

static void release_slot(stf_context *ctx, struct recording_slot *slot) {
    *slot = (struct recording_slot){.next_free = ctx->first_free_recording};
    ctx->first_free_recording = position_of(ctx, slot) + 1;
}

/* It stays the first free one until it is filled. */
static struct recording_slot *free_slot(stf_context *ctx) {
    if (ctx->first_free_recording != 0)
        return (struct recording_slot *)ctx->recordings.bytes + ctx->first_free_recording - 1;
    struct recording_slot *added =
        slot_count(ctx) < UINT32_MAX ? stfi_buffer_extend(&ctx->recordings, sizeof *added) : NULL;
    if (added)
        release_slot(ctx, added);
    return added;
}

static struct recording_slot *find_or_report(stf_context *ctx, stf_recording handle,
                                             const char *function) {
    struct recording_slot *slots = ctx->recordings.bytes;
    const uint32_t position = (uint32_t)handle.id_;
    const bool ours = handle.context_ == ctx->storage.table.identity;
    if (ours && position < slot_count(ctx) && slots[position].serial == handle.id_ >> 32)
        return &slots[position];
    const char *problem = handle.context_ ? "belongs to another context" : "is null";
    (void)stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_HANDLE, "%s: the recording %s",
                                     function, ours ? "has been destroyed" : problem));
    return NULL;
}

stf_status stf_recording_begin(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_enter_to_submit(ctx);
    if (status == STF_OK)
        status = stfi_leave(ctx, stfi_submit_pending(ctx));
    if (stfi_report(ctx, status) == STF_ERROR_CAPTURING)
        return status;

    /* It opens even so, or the tasks that were meant for it would run. */
    ctx->recorder.keeping = true;
    ctx->sections.outside = stfi_sections_depth(&ctx->sections);
    if (status != STF_OK)
        stfi_fail_epoch(ctx);
    return status;
}

static stf_status keep(stf_context *ctx, stf_recording *recording) {
    if (ctx->epoch_error.status != STF_OK) {
        ctx->error = ctx->epoch_error;
        return ctx->error.status;
    }
    struct recording_slot *slot = free_slot(ctx);
    if (!slot)
        return stfi_fail_host_memory(&ctx->error, "a recording");
    const stf_status status =
        stfi_recorded_epoch_take(&slot->kept, &ctx->recorder.epoch, &ctx->storage);
    if (status != STF_OK)
        return status;
    slot->serial = ctx->last_recording = stfi_next_recording(ctx);
    ctx->first_free_recording = slot->next_free;
    const uint32_t position = position_of(ctx, slot);
    *recording =
        (stf_recording){ctx->storage.table.identity, (uint64_t)slot->serial << 32 | position};
    return STF_OK;
}

stf_status stf_recording_end(stf_context *ctx, stf_recording *recording) {
    STFI_TAKE_TURN(ctx);
    if (recording)
        *recording = (stf_recording){0};
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!recording)
        return stfi_report_invalid(ctx, "stf_recording_end: recording is NULL");
    if (!ctx->recorder.keeping)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_RECORDING,
                                          "stf_recording_end: no recording is open"));
    if (ctx->recorder.epoch.open_regions != 0)
        return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_BLOCK,
                                          "stf_recording_end: a region is open; end it first"));
    if (stfi_note_sections(ctx) != STF_OK)
        stfi_fail_epoch(ctx);
    ctx->recorder.keeping = false;
    status = keep(ctx, recording);
    stfi_drop_pending(ctx);
    if (ctx->threads)
        stfi_threads_end_epoch(ctx->threads, NULL);
    return stfi_report(ctx, status);
}

stf_status stf_recording_launch(stf_context *ctx, stf_recording recording) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct recording_slot *slot = find_or_report(ctx, recording, __func__);
    if (!slot)
        return STF_ERROR_INVALID_HANDLE;
    status = stfi_enter_to_submit(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    status = stfi_submit_pending(ctx);
    if (status == STF_OK)
        status = stfi_recorded_epoch_revive(&slot->kept, &ctx->storage);
    if (status == STF_OK)
        status = stfi_launch_epoch(ctx, &slot->kept.epoch);
    return stfi_finish(ctx, status);
}

stf_status stf_recording_destroy(stf_context *ctx, stf_recording recording) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK || recording.context_ == 0)
        return status;
    struct recording_slot *slot = find_or_report(ctx, recording, __func__);
    if (!slot)
        return STF_ERROR_INVALID_HANDLE;
    stfi_recorded_epoch_free(&slot->kept, &ctx->storage);
    release_slot(ctx, slot);
    return STF_OK;
}

void stfi_free_recordings(stf_context *ctx) {
    for (size_t i = 0; i < slot_count(ctx); i++)
        stfi_recorded_epoch_free(&((struct recording_slot *)ctx->recordings.bytes)[i].kept,
                                 &ctx->storage);
    stfi_buffer_free(&ctx->recordings);
}

bool stfi_recording_exists(const stf_context *ctx, uint32_t serial) {
    const struct recording_slot *slots = ctx->recordings.bytes;
    for (size_t i = 0; i < slot_count(ctx); i++)
        if (slots[i].serial == serial)
            return true;
    return ctx->recorder.keeping && serial == stfi_next_recording(ctx);
}

bool stfi_recordings_use_text_loop(const stf_context *ctx, uint64_t serial) {
    const struct recording_slot *slots = ctx->recordings.bytes;
    for (size_t i = 0; i < slot_count(ctx); i++)
        if (stfi_epoch_uses_text_loop(&slots[i].kept.epoch, serial))
            return true;
    return false;
}
