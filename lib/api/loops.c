/* What loops need besides recording: making, checking and destroying them, and the indices of data.
 */
#include "lib/api/context.h"
#include "lib/loop/compile.h"

#undef stf_loop_create /* a macro where plain char has a foreign sign */

stf_status stf_loop_create(stf_context *ctx, const stf_loop_source *source, const stf_loop **loop) {
    STFI_TAKE_TURN(ctx);
    if (loop)
        *loop = NULL;
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!source || !loop)
        return stfi_report_invalid(ctx, "stf_loop_create: the source or the result is NULL");
    return stfi_report(ctx, stfi_registry_create(&ctx->loops, source, loop, &ctx->error));
}

stf_status stf_loop_check(stf_context *ctx, const stf_loop *loop) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_known_loop *known = NULL;
    status = stfi_registry_find(&ctx->loops, loop, &known, &ctx->error);
    if (status == STF_OK)
        status = stfi_loop_compile(known, ctx->backend);
    return stfi_report(ctx, status);
}

/* Runs the loop's tasks, and then drops all that may point to it. An export needs nothing: its
 * graph has only kernels, which last as long as the process. */
static stf_status end_uses(stf_context *ctx, const struct stfi_description *description) {
    stf_status status = stfi_check_nothing_open(ctx);
    if (status == STF_OK && stfi_recordings_use_text_loop(ctx, description->serial))
        status =
            stfi_fail(&ctx->error, STF_ERROR_RECORDING, "a recording uses %s; destroy that first",
                      stfi_loop_name(description->loop).text);
    if (status != STF_OK) {
        stfi_error_prefix(&ctx->error, "stf_loop_destroy");
        return status;
    }
    const bool is_pending = stfi_epoch_uses_text_loop(&ctx->recorder.epoch, description->serial);
    status = is_pending ? stfi_enter_to_submit(ctx) : stfi_enter(ctx);
    if (status != STF_OK)
        return status;
    if (is_pending)
        status = stfi_submit_pending(ctx);
    if (status == STF_OK)
        status = stfi_storage_wait(&ctx->storage);
    if (status == STF_OK) {
        stfi_cache_clear(&ctx->cache);
        stfi_kernel_table_clear(&ctx->cache.kernels);
        if (ctx->watch)
            stfi_explanation_forget(&ctx->watch->explanation);
    }
    return stfi_leave(ctx, status);
}

stf_status stf_loop_destroy(stf_context *ctx, const stf_loop *loop) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK || !loop)
        return status;
    struct stfi_known_loop *known = stfi_registry_find_created(&ctx->loops, loop);
    if (!known)
        status = stfi_fail(&ctx->error, STF_ERROR_INVALID_HANDLE,
                           "stf_loop_destroy: the loop is not from stf_loop_create on this "
                           "context, or has been destroyed");
    else if (known->was_recorded)
        status = end_uses(ctx, &known->description);
    if (status == STF_OK)
        stfi_registry_remove(&ctx->loops, known);
    return stfi_report(ctx, status);
}

static struct stfi_datum *find_elements(stf_context *ctx, stf_data data, const char *function) {
    struct stfi_datum *datum = stfi_find_or_report(ctx, data, function);
    if (!datum || datum->memory != STFI_MEMORY_TOKEN)
        return datum;
    (void)stfi_report(ctx,
                      stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "%s: %s has no elements",
                                function, stfi_datum_name(datum).text));
    return NULL;
}

stf_box stf_box_of(stf_context *ctx, stf_data data) {
    STFI_TAKE_TURN(ctx);
    stf_box box = {0};
    const struct stfi_datum *datum =
        stfi_admit(ctx) == STF_OK ? find_elements(ctx, data, "stf_box_of") : NULL;
    if (!datum)
        return box;
    box.rank = datum->layout.rank;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        box.lower[d] = datum->origin[d];
        box.upper[d] = (int64_t)((uint64_t)datum->origin[d] + datum->layout.extent[d]);
    }
    return box;
}

stf_status stf_data_set_origin(stf_context *ctx, stf_data data, int64_t i, int64_t j, int64_t k,
                               int64_t l) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_datum *datum = find_elements(ctx, data, "stf_data_set_origin");
    if (!datum)
        return ctx->error.status;
    const int64_t origin[STF_MAX_RANK] = {i, j, k, l};
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const int64_t limit = d < datum->layout.rank ? STFI_MAX_INDEX : 1;
        if (origin[d] <= -limit || origin[d] >= limit)
            return stfi_report(ctx, stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                              "stf_data_set_origin: %s: an index must lie within "
                                              "+-2^62, and be 0 past the rank, which is %u",
                                              stfi_datum_name(datum).text, datum->layout.rank));
    }
    if (datum->use.number != 0 && memcmp(datum->origin, origin, sizeof origin) != 0)
        stfi_boxes_forget(&ctx->loops.boxes);
    memcpy(datum->origin, origin, sizeof origin);
    return STF_OK;
}
