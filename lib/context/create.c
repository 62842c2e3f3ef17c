/* Creating a context, and asking about it. */
#include "lib/context/settings.h"
#include "lib/context/shared_cache.h"

#include <stdlib.h>

static stf_status create_backend(stf_context *ctx, const stf_context_params *params,
                                 bool may_fall_back) {
    if (params->backend == STF_HOST_BACKEND)
        return stfi_host_backend_create(params, NULL, &ctx->error, &ctx->backend);
    const stf_status status = stfi_cuda_backend_create(params, &ctx->error, &ctx->backend);
    if (status != STF_ERROR_NO_GPU)
        return status;
    if (may_fall_back)
        return stfi_host_backend_create(params, ctx->error.message, &ctx->error, &ctx->backend);
    stfi_error_prefix(&ctx->error, "the %s back end needs a GPU, and there is no usable one",
                      params->backend == STF_GRAPH_BACKEND ? "graph" : "stream");
    return status;
}

static stf_status make_new(const struct stfi_context_settings *settings, stf_context **ctx,
                           struct stfi_error *error) {
    stf_context *made = calloc(1, sizeof *made);
    if (!made)
        return stfi_fail_host_memory(error, "a context");
    const stf_status status = create_backend(made, &settings->params, settings->may_fall_back);
    if (status != STF_OK) {
        *error = made->error;
        free(made);
        return status;
    }
    stfi_storage_init(&made->storage, made->backend);
    made->recorder.table = &made->storage.table;
    made->recorder.backend = made->backend;
    made->recorder.error = &made->error;
    made->cache.backend = made->backend;

    stfi_cache_reset(&made->cache);
    *ctx = made;
    return STF_OK;
}

/* It calls no back end. Graphs that a shared cache has handed on under other settings are dropped
 * by the first submit. */
static void apply_settings(stf_context *ctx, const struct stfi_context_settings *settings) {
    ctx->execution = settings->params.execution;
    ctx->on_error = settings->params.on_error;
    ctx->on_error_user = settings->params.on_error_user;
    ctx->cache_forced_off = settings->cache_off;
    ctx->cache.settings.disabled = ctx->cache_forced_off;
    ctx->cache.optimiser = ctx->forced_optimiser = settings->optimiser;
    ctx->shared_cache = settings->params.shared_cache;
    if (ctx->shared_cache)
        stfi_shared_cache_join(ctx->shared_cache);
}

static stf_status create(struct stfi_context_settings *settings, stf_context **ctx,
                         struct stfi_error *error) {
    const stf_context_params *params = &settings->params;
    struct stfi_threads *threads = NULL;
    struct stfi_watch_change watching = {0};
    stf_status status = stfi_context_settings_read(settings, error);
    if (status == STF_OK)
        status = stfi_watch_prepare(NULL, &(stf_watch_params){0}, &watching, error);
    if (status == STF_OK && params->concurrent)
        status = stfi_threads_create(&threads, error);
    if (status == STF_OK && params->shared_cache)
        *ctx = stfi_shared_cache_take(params->shared_cache, params);
    if (status == STF_OK && !*ctx)
        status = make_new(settings, ctx, error);
    if (status != STF_OK) {
        stfi_threads_destroy(threads);
        stfi_watch_abandon(&watching);
        return status;
    }
    (*ctx)->threads = threads;
    (*ctx)->watch = watching.watch;
    stfi_watch_commit(&watching, &(*ctx)->storage);
    apply_settings(*ctx, settings);
    return STF_OK;
}

stf_status stf_context_create(stf_context **ctx, const stf_context_params *params) {
    if (ctx)
        *ctx = NULL;
    if (stfi_in_callback())
        return STF_ERROR_IN_HOST_TASK;
    struct stfi_context_settings settings = {.params = params ? *params : (stf_context_params){0}};
    struct stfi_error error;
    const stf_status status =
        ctx ? create(&settings, ctx, &error)
            : stfi_fail(&error, STF_ERROR_INVALID_ARGUMENT, "stf_context_create: ctx is NULL");
    if (status != STF_OK)
        stfi_announce(settings.params.on_error, settings.params.on_error_user, &error);
    return status;
}

stf_backend stf_context_backend(const stf_context *ctx) {
    return ctx ? ctx->backend->kind : STF_DEFAULT_BACKEND;
}

const char *stf_context_description(const stf_context *ctx) {
    return ctx ? ctx->backend->description : "";
}

struct CUstream_st *stf_context_stream(const stf_context *ctx) {
    return ctx ? ctx->backend->stream : NULL;
}
