/* The stack of places, and recording and launching under it. */
#include "lib/api/context.h"
#include "lib/loop/record.h"
#include "lib/place/across.h"
#include "lib/place/costs.h"
#include "lib/record/recorder.h"

static stf_status find_place(stf_context *ctx, stf_place *place) {
    return stfi_place_stack_top(stfi_callers_stack(ctx), ctx->backend->links.count, place,
                                &ctx->error);
}

stf_status stf_place_push(stf_context *ctx, const stf_place *place) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    struct stfi_place_stack *stack = stfi_callers_stack(ctx);
    if (stack->depth < STFI_MAX_PLACE_DEPTH)
        stack->places[stack->depth] =
            place ? *place : stf_place_managed(); /* which no task takes */
    stack->depth++;
    ctx->open_places++;

    stf_place checked;
    status = place ? find_place(ctx, &checked)
                   : stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "the place is NULL");
    if (status == STF_OK)
        return STF_OK;
    stfi_error_prefix(&ctx->error, "%s", __func__);
    if (ctx->threads)
        stfi_threads_note_refusal(ctx->threads);
    status = stfi_report(ctx, status);
    stfi_fail_epoch(ctx);
    return status;
}

stf_status stf_place_pop(stf_context *ctx) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (stfi_callers_stack(ctx)->depth == 0)
        return stfi_report_invalid(ctx, "stf_place_pop: no place is pushed");
    stfi_callers_stack(ctx)->depth--;
    ctx->open_places--;
    return STF_OK;
}

stf_status stf_place_current(stf_context *ctx, stf_place *place) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!place)
        return stfi_report_invalid(ctx, "stf_place_current: place is NULL");
    stf_place found;
    status = find_place(ctx, &found);
    if (status == STF_OK)
        *place = found;
    return stfi_report_in(ctx, status, __func__);
}

unsigned stf_context_device_count(const stf_context *ctx) {
    return ctx ? ctx->backend->links.count : 0;
}

static stf_status record(struct stfi_recorder *recorder, enum stfi_placeable what,
                         const void *params, const stf_arg *args, size_t arg_count) {
    if (what == STFI_A_KERNEL && recorder->on_host)
        return stfi_record_any_kernel(recorder, params, args, arg_count);
    if (what == STFI_A_KERNEL)
        return stfi_record_kernel(recorder, params, args, arg_count);
    if (what == STFI_A_STREAM_TASK)
        return stfi_record_stream(recorder, params, args, arg_count);
    if (what == STFI_A_COPY)
        return stfi_record_copy(recorder, params);
    return (what == STFI_A_FILL ? stfi_record_fill : stfi_record_upload)(recorder, params);
}

static stf_status check_callers_stream(const struct stfi_recorder *recorder,
                                       const stf_place *place) {
    if (place->member_count > 1)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                         "a task on a stream of yours must be on one device, and its place has %u",
                         place->member_count);
    return stfi_check_stream_for(recorder->next_stream, place->members[0], recorder->error);
}

stf_status stfi_check_stream_for(const struct CUstream_st *stream, unsigned device,
                                 struct stfi_error *error) {
    const bool is_default =
        (uintptr_t)stream <= STFI_PER_THREAD_STREAM || stfi_is_thread_stream(stream);
    if (device == 0 || !is_default)
        return STF_OK;
    return stfi_fail(
        error, STF_ERROR_INVALID_ARGUMENT,
        "the default streams are device 0's, so device %u needs a stream that you have "
        "created",
        device);
}

stf_status stfi_record_at_place(stf_context *ctx, enum stfi_placeable what, const void *params,
                                const stf_site *site, const stf_arg *args, size_t arg_count) {
    struct stfi_recorder *recorder = &ctx->recorder;
    stf_place place;
    stf_status status = find_place(ctx, &place);
    if (status != STF_OK)
        return status;
    const bool is_undivided = what != STFI_A_LOOP && what != STFI_A_TASK_ACROSS;
    if (is_undivided && stfi_place_is_grid(&place))
        place.member_count = 1;
    const bool is_multi_device = stfi_place_is_multi_device(recorder, &place);
    if (recorder->next_is_placed && is_multi_device &&
        check_callers_stream(recorder, &place) != STF_OK)
        return ctx->error.status;
    if (what == STFI_A_KERNEL && is_multi_device &&
        stfi_driver_function(((const stf_kernel_params *)params)->function.kernel))
        return stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                         "a CUfunction belongs to one CUDA context, so its task must be on device "
                         "0 or the host; a cudaKernel_t can run on any device");

    recorder->at_host_place = place.kind == STF_PLACE_HOST;
    recorder->on_host = recorder->at_host_place && !ctx->backend->unified;
    if (is_undivided)
        status = record(recorder, what, params, args, arg_count);
    else if (what == STFI_A_LOOP)
        status = stfi_record_loop_at(recorder, &ctx->loops, &place, params, site, args, arg_count);
    else
        status = stfi_record_across(recorder, &place, params, args, arg_count);
    recorder->at_host_place = recorder->on_host = false;
    if (status == STF_OK && is_undivided && is_multi_device)
        status = stfi_place_task(recorder, &place, false);
    return status;
}

/* Checking looks at data between tasks, and so runs them all on device 0. */
stf_status stfi_ready_places(stf_context *ctx, const struct stfi_epoch *epoch,
                             const struct stfi_assignment **assignment) {
    struct stfi_placing *placing = &ctx->placing;
    *assignment = NULL;
    if (!stfi_epoch_names_places(epoch) || (ctx->watch && ctx->watch->check))
        return stfi_places_gather(epoch, &ctx->storage);
    *assignment = &placing->assignment;
    return stfi_places_prepare(&placing->assignment, epoch, &ctx->storage, &placing->costs);
}

void stfi_placing_free(struct stfi_placing *placing) {
    stfi_assignment_free(&placing->assignment);
    stfi_costs_free(&placing->costs);
}

/* Measuring, saving and loading the costs of tasks. */

/* A fused kernel's time is no one task's. A cost that there is no room for is only a guess lost. */
static void hear(void *user, const struct stfi_cost *cost) {
    stf_context *ctx = user;
    if (!cost->fused)
        (void)stfi_costs_add_run(&ctx->placing.costs, cost->site.name, cost->bytes, cost->ns);
}

stf_status stf_costs_measure(stf_context *ctx, bool measure) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    const struct stfi_cost_listener listener = {measure ? hear : NULL, ctx};
    status = stfi_watch_listen(&ctx->watch, listener, &ctx->error);
    if (status == STF_OK)
        status = stfi_watch_take_failure(&ctx->watch, &ctx->error);
    return stfi_report(ctx, status);
}

stf_status stf_costs_save(stf_context *ctx, const char *path) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!path)
        return stfi_report_invalid(ctx, "stf_costs_save: the path is NULL");
    return stfi_report(ctx, stfi_costs_save(&ctx->placing.costs, path, &ctx->error));
}

stf_status stf_costs_load(stf_context *ctx, const char *path) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!path)
        return stfi_report_invalid(ctx, "stf_costs_load: the path is NULL");
    return stfi_report(ctx, stfi_costs_load(&ctx->placing.costs, path, &ctx->error));
}
