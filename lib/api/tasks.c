/* The functions that record tasks. A refusal fails the epoch. */
#include "lib/api/context.h"
#include "lib/data/type.h"
#include "lib/loop/record.h"
#include "lib/record/recorder.h"

#include <stf/stf.h>

__attribute__((noinline)) stf_status stfi_refuse_task(stf_context *ctx, const stf_site *site) {
    if (ctx->epoch_error.status != STF_OK) {
        ctx->error = ctx->epoch_error;
    } else {
        const stf_site known = site ? *site : (stf_site){0};
        stfi_error_prefix(&ctx->error, "%s", stfi_recorder_task_name(&ctx->recorder, known).text);
    }
    ctx->recorder.next_label.size = 0;
    ctx->recorder.next_is_placed = false;
    if (ctx->threads)
        stfi_threads_note_refusal(ctx->threads);
    const stf_status status = stfi_report(ctx, ctx->error.status);
    ctx->epoch_error = ctx->error;
    return status;
}

/* Outside regions and recordings. */
static inline bool is_at_statement(const stf_context *ctx) {
    return !ctx->recorder.keeping && ctx->recorder.epoch.open_regions == 0;
}

/* In the automatic mode, comes before a statement. A failure stays for the next submit to return.
 */
static void cut_if_due(stf_context *ctx) {
    struct stfi_epoch *epoch = &ctx->recorder.epoch;
    if (!is_at_statement(ctx) || ctx->epoch_error.status != STF_OK)
        return;
    const enum stfi_cut cut = stfi_cutter_decide(ctx->cutter, epoch, ctx->data_count);
    if (cut == STFI_NO_CUT)
        return;
    stf_status status = stfi_enter(ctx);
    if (status == STF_ERROR_CAPTURING) /* the epoch goes on */
        return;
    epoch->comes_once = cut == STFI_CUT_TO_KEEP_BUSY;
    if (status == STF_OK)
        status = stfi_leave(ctx, stfi_submit_pending(ctx));
    if (stfi_report(ctx, status) != STF_OK)
        stfi_fail_epoch(ctx);
    stfi_cutter_follow(ctx->cutter, epoch, ctx->data_count);
}

/* `site` and `reserved` are NULL if the params are. */
static inline stf_status begin(stf_context *ctx, const stf_site *site, const uint64_t *reserved) {
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!site) {
        stfi_error_set(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "its params are NULL");
        return stfi_refuse_task(ctx, NULL);
    }
    if (__builtin_expect(ctx->cutter != NULL, 0))
        cut_if_due(ctx);
    if (ctx->epoch_error.status != STF_OK || stfi_check_zero(&ctx->error, reserved, 4) != STF_OK)
        return stfi_refuse_task(ctx, site);
    return STF_OK;
}

#define BEGIN(ctx, params)                                                                         \
    begin((ctx), (params) ? &(params)->site : NULL, (params) ? (params)->reserved : NULL)

/* Launches the one pending task or region. Its failure stays for the next submit to return, as a
 * refusal's does, and a host task's is left for that too. */
static stf_status run_now(stf_context *ctx) {
    const bool blocking = ctx->execution == STF_EXECUTE_BLOCKING;
    struct stfi_name task;
    if (blocking && ctx->recorder.epoch.task_count == 0)
        task = (struct stfi_name){"a background task"};
    else if (blocking)
        task = stfi_epoch_task_name(&ctx->recorder.epoch, 0);
    stf_status status = stfi_enter_to_record(ctx);
    if (status == STF_OK) {
        status = stfi_submit_pending(ctx);
        if (status == STF_OK && blocking) {
            status = stfi_wait_for_all(ctx);
            if (status != STF_OK)
                stfi_error_prefix(&ctx->error, "%s", task.text);
        }
        status = stfi_leave(ctx, status);
    }
    if (stfi_report(ctx, status) != STF_OK)
        stfi_fail_epoch(ctx);
    return status;
}

static inline stf_status end(stf_context *ctx, const stf_site *site, stf_status status) {
    if (status != STF_OK)
        return stfi_refuse_task(ctx, site);
    if (ctx->execution == STF_EXECUTE_DEFERRED || !is_at_statement(ctx))
        return STF_OK;
    if (!ctx->cutter)
        return run_now(ctx);
    stfi_cutter_note(ctx->cutter, &ctx->recorder.epoch, &ctx->storage.table);
    return STF_OK;
}

static inline bool has_places(const stf_context *ctx) {
    return __builtin_expect(ctx->open_places != 0, 0);
}

__attribute__((noinline)) static stf_status at_place(stf_context *ctx, enum stfi_placeable what,
                                                     const void *params, const stf_site *site,
                                                     const stf_arg *args, size_t arg_count) {
    return end(ctx, site, stfi_record_at_place(ctx, what, params, site, args, arg_count));
}

stf_status stf_record_kernel(stf_context *ctx, const stf_kernel_params *params, const stf_arg *args,
                             size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    if (stfi_check_reserved(&ctx->error, &params->launch) != STF_OK ||
        stfi_check_reserved(&ctx->error, &params->function) != STF_OK)
        return stfi_refuse_task(ctx, &params->site);
    if (has_places(ctx))
        return at_place(ctx, STFI_A_KERNEL, params, &params->site, args, arg_count);
    return end(ctx, &params->site, stfi_record_kernel(&ctx->recorder, params, args, arg_count));
}

stf_status stf_record_host(stf_context *ctx, const stf_host_params *params, const stf_arg *args,
                           size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    return end(ctx, &params->site, stfi_record_host(&ctx->recorder, params, args, arg_count));
}

stf_status stf_record_background(stf_context *ctx, const stf_host_params *params,
                                 const stf_arg *args, size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    return end(ctx, &params->site, stfi_record_background(ctx, params, args, arg_count));
}

stf_status stf_record_stream(stf_context *ctx, const stf_stream_params *params, const stf_arg *args,
                             size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    if (has_places(ctx))
        return at_place(ctx, STFI_A_STREAM_TASK, params, &params->site, args, arg_count);
    return end(ctx, &params->site, stfi_record_stream(&ctx->recorder, params, args, arg_count));
}

stf_status stf_record_stream_across(stf_context *ctx, const stf_stream_params *params,
                                    const stf_arg *args, size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    return status == STF_OK
               ? at_place(ctx, STFI_A_TASK_ACROSS, params, &params->site, args, arg_count)
               : status;
}

stf_status stf_record_copy(stf_context *ctx, const stf_copy_params *params) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    if (has_places(ctx))
        return at_place(ctx, STFI_A_COPY, params, &params->site, NULL, 0);
    return end(ctx, &params->site, stfi_record_copy(&ctx->recorder, params));
}

stf_status stf_record_fill(stf_context *ctx, const stf_write_params *params) {
    STFI_TAKE_TURN(ctx);
    stf_write_params untyped = params ? *params : (stf_write_params){0};
    if (stfi_fill_has_type(&untyped))
        untyped.reserved[0] = 0;
    const stf_status status = begin(ctx, params ? &params->site : NULL, untyped.reserved);
    if (status != STF_OK)
        return status;
    if (has_places(ctx))
        return at_place(ctx, STFI_A_FILL, params, &params->site, NULL, 0);
    return end(ctx, &params->site, stfi_record_fill(&ctx->recorder, params));
}

stf_status stf_record_upload(stf_context *ctx, const stf_write_params *params) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    if (has_places(ctx))
        return at_place(ctx, STFI_AN_UPLOAD, params, &params->site, NULL, 0);
    return end(ctx, &params->site, stfi_record_upload(&ctx->recorder, params));
}

static stf_status try_loop(stf_context *ctx, const stf_loop_params *params, const stf_site *site,
                           const stf_arg *args, size_t arg_count) {
    if (has_places(ctx))
        return stfi_record_at_place(ctx, STFI_A_LOOP, params, site, args, arg_count);
    return stfi_record_loop(&ctx->recorder, &ctx->loops, params, site, args, arg_count);
}

/* A loop may allocate its counters, before anything of it is recorded. */
static stf_status record_loop(stf_context *ctx, const stf_loop_params *params, const stf_site *site,
                              const stf_arg *args, size_t arg_count) {
    const size_t value_size = ctx->recorder.epoch.values.size; /* the first to grow */
    const size_t key_size = ctx->recorder.epoch.key.size;      /* but for a snapshot's copy */
    stf_status status = try_loop(ctx, params, site, args, arg_count);
    for (unsigned attempts = 0; status == STF_ERROR_OUT_OF_MEMORY;) {
        if (ctx->recorder.epoch.values.size != value_size ||
            ctx->recorder.epoch.key.size != key_size)
            return status;
        const stf_status entered = stfi_enter(ctx);
        if (entered != STF_OK)
            return entered;
        const bool tries_again = stfi_make_room(ctx, &attempts, &status);
        (void)stfi_leave(ctx, status);
        if (!tries_again)
            break;
        status = try_loop(ctx, params, site, args, arg_count);
    }
    if (status == STF_ERROR_OUT_OF_MEMORY)
        stfi_explain_shortage(ctx, NULL);
    return status;
}

stf_status stf_record_loop(stf_context *ctx, const stf_loop_params *params, const stf_arg *args,
                           size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    const stf_site *site =
        params->site.name || !params->loop ? &params->site : &params->loop->source.site;
    return end(ctx, site, record_loop(ctx, params, site, args, arg_count));
}

stf_status stf_block_begin(stf_context *ctx, const stf_block_params *params, const stf_arg *args,
                           size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    if (stfi_admit(ctx) == STF_OK) {
        if (ctx->cutter)
            cut_if_due(ctx);
        stfi_region_open(&ctx->recorder);
    }
    const stf_status status = BEGIN(ctx, params);
    if (status != STF_OK)
        return status;
    return end(ctx, &params->site, stfi_record_begin(&ctx->recorder, params, args, arg_count));
}

static stf_status continue_region(stf_context *ctx, bool ends) {
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    const stf_site site = stfi_region_site(&ctx->recorder);
    status = ctx->epoch_error.status;
    if (status == STF_OK)
        status = ends ? stfi_record_end(&ctx->recorder) : stfi_record_else(&ctx->recorder);
    if (ends)
        stfi_region_close(&ctx->recorder);
    return end(ctx, &site, status);
}

stf_status stf_block_else(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    return continue_region(ctx, false);
}

stf_status stf_block_end(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    return continue_region(ctx, true);
}

stf_status stf_label_next_task(stf_context *ctx, const char *label) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!label)
        return stfi_report_invalid(ctx, "stf_label_next_task: the label is NULL");
    if (!stfi_buffer_set_text(&ctx->recorder.next_label, label))
        return stfi_report(ctx, stfi_fail_host_memory(&ctx->error, "a task's label"));
    return STF_OK;
}
