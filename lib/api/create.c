/* Creating a context, and asking about it. */
#include "lib/api/context.h"
#include "lib/base/disk.h"
#include "lib/passes/pipeline.h"

#include <stdlib.h>
#include <stf/api.h>
#include <stf/context.h>
#include <stf/place.h>
#include <string.h>

/* What a context is created with: its params, checked, and what the environment says. */
struct stfi_context_settings {
    stf_context_params params; /* with their defaults filled in */
    bool may_fall_back;        /* the host will do if there is no GPU */
    bool cache_off;
    bool polled;
    int compile_for;
    struct stfi_pass_settings optimiser;
};

enum { DEFAULT_IN_FLIGHT = 128, MAX_IN_FLIGHT = 65536, MOST_CHOICES = 5 };

/* An environment variable's values, by the number of the enumerator that each stands for. */
struct choices {
    const char *variable;
    const char *values[MOST_CHOICES];
    const char *in_words;
};

static const struct choices backends = {
    "STF_BACKEND",
    {[STF_GRAPH_BACKEND] = "graph", [STF_HOST_BACKEND] = "host", [STF_STREAM_BACKEND] = "stream"},
    "graph, stream or host",
};

static const struct choices executions = {
    "STF_EXECUTION",
    {[STF_EXECUTE_DEFERRED] = "deferred",
     [STF_EXECUTE_EAGER] = "eager",
     [STF_EXECUTE_BLOCKING] = "blocking",
     [STF_EXECUTE_AUTOMATIC] = "automatic"},
    "deferred, eager, blocking or automatic",
};

enum { CACHE_ON = 1, CACHE_OFF };
static const struct choices cache_switch = {
    "STF_CACHE", {[CACHE_ON] = "on", [CACHE_OFF] = "off"}, "on or off"};

/* Sets *choice from the environment if it is 0. */
static stf_status read_choice(const struct choices *choices, unsigned *choice,
                              struct stfi_error *error) {
    const char *text = getenv(choices->variable);
    if (*choice != 0 || !text || !*text)
        return STF_OK;
    for (*choice = 1; *choice < MOST_CHOICES; ++*choice)
        if (choices->values[*choice] && strcmp(text, choices->values[*choice]) == 0)
            return STF_OK;
    return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s is '%.40s', and must be %s",
                     choices->variable, text, choices->in_words);
}

static stf_status check_devices(const stf_context_params *params, struct stfi_error *error) {
    if (params->device_count > STF_MAX_DEVICES)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "device_count is %zu, and the limit is %d",
                         params->device_count, STF_MAX_DEVICES);
    if ((params->device_count != 0) != (params->devices != NULL))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "devices and device_count must be given together");
    if (params->devices && params->use_device)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "it is given both a device and a list of devices");
    return STF_OK;
}

static stf_status check_params(const stf_context_params *params, struct stfi_error *error) {
    if ((unsigned)params->backend > STF_STREAM_BACKEND)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no back end",
                         (int)params->backend);
    if ((unsigned)params->execution > STF_EXECUTE_AUTOMATIC)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no kind of execution",
                         (int)params->execution);
    if (params->max_in_flight > MAX_IN_FLIGHT)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "max_in_flight is %u, and the limit is %d",
                         params->max_in_flight, MAX_IN_FLIGHT);
    if (params->device != 0 && !params->use_device)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, but use_device is not set", params->device);
    if (params->backend == STF_HOST_BACKEND && (params->stream || params->use_device))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the host back end takes neither a stream nor a device");
    const stf_allocator *allocator = params->allocator;
    if (allocator && (!allocator->allocate || !allocator->release))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the allocator needs both allocate and release");
    stf_status status = allocator ? stfi_check_reserved(error, allocator) : STF_OK;
    if (status == STF_OK)
        status = check_devices(params, error);
    return status == STF_OK ? stfi_check_reserved(error, params) : status;
}

/* Fills in the defaults. */
static stf_status settle_params(stf_context_params *params, bool *may_fall_back,
                                struct stfi_error *error) {
    unsigned backend = params->backend;
    unsigned execution = params->execution;
    stf_status status = check_params(params, error);
    if (status == STF_OK)
        status = read_choice(&backends, &backend, error);
    if (status == STF_OK)
        status = read_choice(&executions, &execution, error);

    const bool needs_gpu = params->stream || params->use_device;
    *may_fall_back = backend == STF_DEFAULT_BACKEND && !needs_gpu;
    params->execution = execution == STF_EXECUTE_DEFAULT ? STF_EXECUTE_DEFERRED : execution;
    params->backend = backend;
    if (backend == STF_DEFAULT_BACKEND || (backend == STF_HOST_BACKEND && needs_gpu))
        params->backend = execution == STF_EXECUTE_EAGER || execution == STF_EXECUTE_BLOCKING
                              ? STF_STREAM_BACKEND
                              : STF_GRAPH_BACKEND;
    if (params->max_in_flight == 0)
        params->max_in_flight = DEFAULT_IN_FLIGHT;
    if (status == STF_OK && params->devices) {
        params->use_device = true;
        params->device = params->devices[0];
    }
    return status;
}

/* Starts from the caller's params in `settings`, with the rest zero. */
static stf_status context_settings_read(struct stfi_context_settings *settings,
                                        struct stfi_error *error) {
    unsigned cache = 0;
    stf_status status = settle_params(&settings->params, &settings->may_fall_back, error);
    if (status == STF_OK)
        status = read_choice(&cache_switch, &cache, error);
    if (status == STF_OK)
        status = stfi_disk_check_settings(error);
    if (status == STF_OK)
        status = stfi_read_compile_for(&settings->compile_for, error);
    if (status == STF_OK)
        status = stfi_read_switch("STF_HOST_TASKS", "polled", "nodes", &settings->polled, error);
    settings->cache_off = cache == CACHE_OFF;
    return status == STF_OK ? stfi_pass_settings_read(&settings->optimiser, error) : status;
}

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
    ctx->backend->polls = ctx->polling_is_forced = settings->polled;
    ctx->on_error = settings->params.on_error;
    ctx->on_error_user = settings->params.on_error_user;
    ctx->cache_forced_off = settings->cache_off;
    ctx->cache.settings.disabled = ctx->cache_forced_off;
    ctx->cache.optimiser = ctx->forced_optimiser = settings->optimiser;
    if (!stfi_has_gpu(ctx->backend))
        ctx->backend->capability = settings->compile_for;
    ctx->shared_cache = settings->params.shared_cache;
    if (ctx->shared_cache)
        stfi_shared_cache_join(ctx->shared_cache);
}

static stf_status create(struct stfi_context_settings *settings, stf_context **ctx,
                         struct stfi_error *error) {
    const stf_context_params *params = &settings->params;
    struct stfi_threads *threads = NULL;
    struct stfi_cutter *cutter = NULL;
    struct stfi_watch_change watching = {0};
    stf_status status = context_settings_read(settings, error);
    if (status == STF_OK)
        status = stfi_watch_prepare(NULL, &(stf_watch_params){0}, &watching, error);
    if (status == STF_OK && params->concurrent)
        status = stfi_threads_create(&threads, error);
    if (status == STF_OK && params->execution == STF_EXECUTE_AUTOMATIC) {
        cutter = stfi_cutter_create();
        status = cutter ? STF_OK : stfi_fail_host_memory(error, "a context");
    }
    if (status == STF_OK && params->shared_cache)
        *ctx = stfi_shared_cache_take(params->shared_cache, params);
    if (status == STF_OK && !*ctx)
        status = make_new(settings, ctx, error);
    if (status != STF_OK) {
        free(cutter);
        stfi_threads_destroy(threads);
        stfi_watch_abandon(&watching);
        return status;
    }
    (*ctx)->threads = threads;
    (*ctx)->cutter = cutter;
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

const char *stf_version(void) {
    return STF_VERSION_TEXT;
}
