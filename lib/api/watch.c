/* The settings for watching, and sections. */
#include "lib/api/context.h"

#include <stf/watch.h>

stf_status stf_watch_configure(stf_context *ctx, const stf_watch_params *params) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    const stf_watch_params given = params ? *params : (stf_watch_params){0};
    struct stfi_watch_change change;
    status = stfi_watch_prepare(ctx->watch, &given, &change, &ctx->error);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    stfi_watch_commit(&change, &ctx->storage);
    ctx->watch = change.watch;
    return stfi_report(ctx, stfi_watch_take_failure(&ctx->watch, &ctx->error));
}

static void close_section(stf_context *ctx) {
    const uint64_t range = stfi_sections_top(&ctx->sections)->range;
    if (range != 0)
        stfi_nvtx_end(range);
    stfi_sections_pop(&ctx->sections);
}

stf_status stfi_stop_watching(stf_context *ctx) {
    while (stfi_sections_top(&ctx->sections))
        close_section(ctx);
    stfi_buffer_free(&ctx->sections.open);
    (void)stfi_watch_listen(&ctx->watch, (struct stfi_cost_listener){0}, &ctx->error);
    stfi_watch_commit(&(struct stfi_watch_change){.watch = ctx->watch}, &ctx->storage);
    return stfi_watch_take_failure(&ctx->watch, &ctx->error);
}

stf_status stf_section_push(stf_context *ctx, const char *name) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!name)
        return stfi_report_invalid(ctx, "stf_section_push: the name is NULL");
    status = stfi_note_sections(ctx);
    if (status == STF_OK)
        status = stfi_sections_push(&ctx->sections, name, &ctx->error);
    if (status == STF_OK && ctx->watch && ctx->watch->nvtx)
        stfi_sections_top(&ctx->sections)->range = stfi_nvtx_start(name);
    return stfi_report(ctx, status);
}

stf_status stf_section_pop(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!stfi_sections_top(&ctx->sections))
        return stfi_report_invalid(ctx, "stf_section_pop: no section is open");
    status = stfi_note_sections(ctx);
    close_section(ctx); /* even so, or every later pop would close the wrong one */
    return stfi_report(ctx, status);
}

stf_status stf_data_set_checksummed(stf_context *ctx, stf_data data, bool checksummed) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    datum->unlisted = !checksummed;
    return STF_OK;
}
