/* Exporting the pending epoch to a graph of the caller's. */
#include "lib/api/lend.h"
#include "lib/ir/launch.h"

#include <stdlib.h>
#include <stf/export.h>

/* What a graph of the caller's points to. */
struct stfi_export {
    struct stfi_export *next;
    uint64_t serial;
    void *arena;
    size_t arena_size;
    struct stfi_block_counters counters; /* as it may run beside the context's epochs */
    uint32_t slot_count;
    uint32_t slots[]; /* of its data */
};

/* A stream that is being captured, or else where the new graph goes. */
struct target {
    struct CUstream_st *stream;
    struct CUgraph_st **graph;
};

static bool has_failed(const stf_context *ctx) {
    return ctx->epoch_error.status != STF_OK || ctx->storage.spoils_pending;
}

static stf_status check_tasks(stf_context *ctx) {
    const struct stfi_epoch *epoch = &ctx->recorder.epoch;
    const unsigned kinds = stfi_key_kinds(stfi_epoch_tasks(epoch));
    const char *what = NULL;
    if (kinds & 1 << STFI_HOST_CALL)
        what = "work on the host";
    else if (stfi_background_load(ctx->background).has_pending)
        what = "a background task";
    else if (kinds & 1 << STFI_STREAM_UNCAPTURED)
        what = "a stream task that is not captured";
    else if (kinds & STFI_SOME_ARE_PLACED)
        what = "a task on a stream of yours";
    else if (stfi_epoch_names_places(epoch))
        what = "a place besides device 0";
    return what ? stfi_fail(
                      &ctx->error, STF_ERROR_NOT_CAPTURABLE,
                      "the epoch has %s, which a graph of yours cannot hold; submit or discard it",
                      what)
                : STF_OK;
}

static stf_status check_contents(stf_context *ctx) {
    struct stfi_epoch *epoch = &ctx->recorder.epoch;
    stf_status status = check_tasks(ctx);
    for (uint32_t i = 0; status == STF_OK && i < stfi_epoch_datum_count(epoch); i++)
        status = stfi_check_freezable(stfi_epoch_datum(epoch, &ctx->storage, i), &ctx->error);
    return status;
}

/* Refuses what leaves the epoch pending. An epoch that has failed reports that, whatever it holds.
 */
static stf_status check(stf_context *ctx, struct target target) {
    struct stfi_error *error = &ctx->error;
    if (ctx->backend->kind != STF_GRAPH_BACKEND || ctx->execution != STF_EXECUTE_DEFERRED)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "it needs the %s",
                         ctx->backend->kind != STF_GRAPH_BACKEND ? "graph back end"
                                                                 : "deferred mode");
    stf_status status = stfi_check_nothing_open(ctx);
    if (status == STF_OK && !has_failed(ctx))
        status = check_contents(ctx);
    if (status != STF_OK || target.graph)
        return status;
    status = stfi_gpu_check_capture(ctx->backend, target.stream);
    if (status == STF_OK && target.stream == ctx->backend->stream &&
        ctx->storage.finished != ctx->storage.queued)
        return stfi_fail(error, STF_ERROR_CAPTURING,
                         "the context's own stream is being captured, and has work from before; "
                         "call stf_wait before you begin the capture");
    return status;
}

static bool is_held(const struct stfi_datum *datum) {
    return datum->memory >= STFI_MEMORY_OWNED && !stfi_datum_is_temporary(datum);
}

/* Outputs too, so that they keep their contents if the graph is never launched. */
static stf_status bring_data(stf_context *ctx, struct stfi_export *export) {
    stf_status status = STF_OK;
    for (uint32_t i = 0; status == STF_OK && i < stfi_epoch_datum_count(&ctx->recorder.epoch);
         i++) {
        struct stfi_datum *datum = stfi_epoch_datum(&ctx->recorder.epoch, &ctx->storage, i);
        void *memory = NULL;
        if (!is_held(datum))
            continue;
        export->slots[export->slot_count++] = stfi_table_slot(&ctx->storage.table, datum);
        status = stfi_bring(ctx, datum, STFI_DEVICE, datum->valid != 0, &memory);
        if (status != STF_OK)
            stfi_error_prefix(&ctx->error, "%s", stfi_datum_name(datum).text);
    }
    return status;
}

static stf_status allocate_arena(stf_context *ctx, struct stfi_export *export, size_t size) {
    stf_status status = STF_OK;
    unsigned attempts = 0;
    do
        status = size != 0 ? ctx->backend->ops->allocate(ctx->backend, STFI_DEVICE, size, false,
                                                         &export->arena)
                           : STF_OK;
    while (stfi_make_room(ctx, &attempts, &status));
    export->arena_size = status == STF_OK ? size : 0;
    return status;
}

static stf_status lower(stf_context *ctx, struct target target, struct stfi_export *export,
                        struct stfi_job *job) {
    struct stfi_backend *backend = ctx->backend;
    stf_status status = allocate_arena(ctx, export, job->plan->arena_size);
    if (status == STF_OK)
        status = stfi_storage_wait(&ctx->storage);
    if (status != STF_OK)
        return status;
    job->values = stfi_plan_values(job->plan, job->recorded, &(struct stfi_launch_choices){0});
    const struct stfi_bound_job bound = {job, export->arena};
    return target.graph ? stfi_gpu_export_graph(backend, bound, target.graph)
                        : stfi_gpu_export_to_capture(backend, bound, target.stream);
}

static stf_status build(stf_context *ctx, struct target target, struct stfi_export *export) {
    struct stfi_epoch *epoch = &ctx->recorder.epoch;
    const struct stfi_planner planner = stfi_cache_planner(&ctx->cache);
    struct stfi_job job;
    struct stfi_dag plan;
    stf_status status = bring_data(ctx, export);
    if (status == STF_OK)
        status = stfi_block_counters_replace(&ctx->loops.counters, &export->counters, ctx->backend,
                                             stfi_epoch_tasks(epoch), epoch->values.bytes);
    if (status == STF_OK)
        status = stfi_epoch_seal(epoch, &ctx->storage, NULL, &job);
    if (status == STF_OK)
        status = stfi_planner_plan(&planner, &job, (struct stfi_plan_request){0}, &plan);
    if (status != STF_OK)
        return status;
    job.plan = &plan;
    status = lower(ctx, target, export, &job);
    stfi_dag_free(&plan);
    return status;
}

/* A failed release leaves the memory to the back end's pools. */
static void free_export(stf_context *ctx, struct stfi_export *export) {
    const struct stfi_error cause = ctx->error;
    if (export->arena_size != 0)
        (void)ctx->backend->ops->release(ctx->backend, STFI_DEVICE, export->arena_size,
                                         export->arena);
    (void)stfi_block_counters_release(&export->counters, ctx->backend);
    stfi_buffer_free(&export->counters.pages);
    free(export);
    ctx->error = cause;
}

static stf_status export_pending(stf_context *ctx, struct target target, stf_export *exported) {
    const size_t slots_size = stfi_epoch_datum_count(&ctx->recorder.epoch) * sizeof(uint32_t);
    if (has_failed(ctx))
        return stfi_submit_pending(ctx); /* which drops it */
    struct stfi_export *export = calloc(1, sizeof *export + slots_size);
    const stf_status status =
        export ? build(ctx, target, export) : stfi_fail_host_memory(&ctx->error, "an export");
    if (status != STF_OK) {
        if (export)
            free_export(ctx, export);
        stfi_give_up(ctx);
        return status;
    }
    for (uint32_t i = 0; i < export->slot_count; i++) {
        struct stfi_datum *datum = &ctx->storage.table.data[export->slots[i]];
        stfi_freeze(datum, datum->use.ways & STFI_WAYS_WRITING);
        datum->exports++;
    }
    export->next = ctx->exports;
    export->serial = ++ctx->last_export;
    ctx->exports = export;
    *exported = (stf_export){ctx->storage.table.identity, export->serial};
    stfi_drop_pending(ctx);
    if (ctx->threads)
        stfi_threads_end_epoch(ctx->threads, NULL);
    return STF_OK;
}

static stf_status export_entered(stf_context *ctx, struct target target, stf_export *exported) {
    stf_status status = check(ctx, target);
    const bool swaps = status == STF_OK && !target.graph && target.stream == ctx->backend->stream;
    if (status == STF_OK)
        status = swaps ? stfi_gpu_swap_main_queue(ctx->backend)
                       : ctx->backend->ops->check_stream(ctx->backend);
    if (status != STF_OK)
        return status;
    status = export_pending(ctx, target, exported);
    if (swaps) {
        const struct stfi_error cause = ctx->error;
        if (status != STF_OK) /* the stream that takes over does not follow the stand-in */
            (void)stfi_storage_wait(&ctx->storage);
        ctx->error = cause;
        (void)stfi_gpu_swap_main_queue(ctx->backend);
    }
    return status;
}

static stf_status export_to(stf_context *ctx, struct target target, stf_export *exported,
                            const char *function) {
    if (exported)
        *exported = (stf_export){0};
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (stfi_has_faulted(ctx))
        return stfi_report(ctx, stfi_enter(ctx));
    status = exported ? ctx->backend->ops->enter(ctx->backend)
                      : stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "exported is NULL");
    if (status == STF_OK)
        status = stfi_leave(ctx, export_entered(ctx, target, exported));
    return stfi_report_in(ctx, status, function);
}

stf_status stf_submit_to_capture(stf_context *ctx, struct CUstream_st *stream,
                                 stf_export *exported) {
    STFI_TAKE_TURN(ctx);
    return export_to(ctx, (struct target){.stream = stream}, exported, __func__);
}

stf_status stf_submit_to_graph(stf_context *ctx, struct CUgraph_st **graph, stf_export *exported) {
    STFI_TAKE_TURN(ctx);
    if (graph) {
        *graph = NULL;
        return export_to(ctx, (struct target){.graph = graph}, exported, __func__);
    }
    if (exported)
        *exported = (stf_export){0};
    const stf_status status = stfi_admit(ctx);
    return status == STF_OK ? stfi_report_invalid(ctx, "stf_submit_to_graph: graph is NULL")
                            : status;
}

static void end_export(stf_context *ctx, struct stfi_export **link) {
    struct stfi_export *export = *link;
    for (uint32_t i = 0; i < export->slot_count; i++) {
        struct stfi_datum *datum = &ctx->storage.table.data[export->slots[i]];
        stfi_unfreeze(ctx, datum);
        if (--datum->exports == 0 && !stfi_datum_is_live(datum))
            stfi_storage_retire(&ctx->storage, datum);
    }
    *link = export->next;
    free_export(ctx, export);
}

stf_status stf_export_release(stf_context *ctx, stf_export exported, struct CUstream_st *stream) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK || exported.context_ == 0)
        return status;
    const bool ours = exported.context_ == ctx->storage.table.identity;
    struct stfi_export **link = &ctx->exports;
    while (*link && (*link)->serial != exported.id_)
        link = &(*link)->next;
    if (!ours || !*link)
        return stfi_report(ctx,
                           stfi_fail(&ctx->error, STF_ERROR_INVALID_HANDLE,
                                     "stf_export_release: the export %s",
                                     ours ? "has been released" : "belongs to another context"));
    status = stfi_follow(ctx, stream, NULL);
    if (status != STF_OK && status != STF_ERROR_DEVICE_FAULT)
        return status;
    const bool entered = stfi_backend_enter_to_clean(ctx->backend) == STF_OK;
    end_export(ctx, link);
    return entered ? stfi_leave(ctx, status) : status;
}

void stfi_end_exports(stf_context *ctx) {
    while (ctx->exports)
        end_export(ctx, &ctx->exports);
}
