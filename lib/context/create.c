/* Creating a context, and asking about it. */
#include "lib/context/context.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_IN_FLIGHT = 128, MAX_IN_FLIGHT = 65536 };

/* An environment variable's values, by the number of the enumerator that each stands for. */
struct choices {
    const char *variable;
    const char *values[4];
    const char *in_words;
};

static const struct choices backends = {
    "STF_BACKEND",
    {[STF_ON_GRAPH] = "graph", [STF_ON_HOST] = "host", [STF_ON_STREAM] = "stream"},
    "graph, stream or host",
};

static const struct choices executions = {
    "STF_EXECUTION",
    {[STF_EXECUTE_DEFERRED] = "deferred",
     [STF_EXECUTE_EAGER] = "eager",
     [STF_EXECUTE_BLOCKING] = "blocking"},
    "deferred, eager or blocking",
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
    for (*choice = 1; *choice < 4; ++*choice)
        if (choices->values[*choice] && strcmp(text, choices->values[*choice]) == 0)
            return STF_OK;
    return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s is '%.40s', and must be %s",
                     choices->variable, text, choices->in_words);
}

static stf_status check_params(const stf_context_params *params, struct stfi_error *error) {
    if ((unsigned)params->backend > STF_ON_STREAM)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no back end",
                         (int)params->backend);
    if ((unsigned)params->execution > STF_EXECUTE_BLOCKING)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no kind of execution",
                         (int)params->execution);
    if (params->max_in_flight > MAX_IN_FLIGHT)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "max_in_flight is %u, and the limit is %d",
                         params->max_in_flight, MAX_IN_FLIGHT);
    if (params->device != 0 && !params->use_device)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, but use_device is not set", params->device);
    if (params->backend == STF_ON_HOST && (params->stream || params->use_device))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "the host back end takes neither a stream nor a device");
    return stfi_check_reserved(error, params);
}

/* Fills in the defaults. *may_fall_back says whether the host will do if there is no GPU. */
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
    *may_fall_back = backend == STF_ON_DEFAULT && !needs_gpu;
    params->execution = execution == STF_EXECUTE_DEFAULT ? STF_EXECUTE_DEFERRED : execution;
    params->backend = backend;
    if (backend == STF_ON_DEFAULT || (backend == STF_ON_HOST && needs_gpu))
        params->backend = params->execution == STF_EXECUTE_DEFERRED ? STF_ON_GRAPH : STF_ON_STREAM;
    if (params->max_in_flight == 0)
        params->max_in_flight = DEFAULT_IN_FLIGHT;
    return status;
}

static stf_status create_backend(stf_context *ctx, const stf_context_params *params,
                                 bool may_fall_back) {
    if (params->backend == STF_ON_HOST)
        return stfi_host_backend_create(NULL, &ctx->error, &ctx->backend);
    const stf_status status = stfi_cuda_backend_create(params, &ctx->error, &ctx->backend);
    if (status != STF_ERROR_NO_GPU)
        return status;
    if (may_fall_back)
        return stfi_host_backend_create(ctx->error.message, &ctx->error, &ctx->backend);
    stfi_error_prefix(&ctx->error, "the %s back end needs a GPU, and there is no usable one",
                      backends.values[params->backend]);
    return status;
}

static stf_status initialise(stf_context *ctx, stf_context_params params) {
    unsigned cache_choice = 0;
    bool may_fall_back = false;
    stf_status status = settle_params(&params, &may_fall_back, &ctx->error);
    if (status == STF_OK)
        status = read_choice(&cache_switch, &cache_choice, &ctx->error);
    if (status == STF_OK)
        status = stfi_optimiser_read_environment(&ctx->forced_optimiser, &ctx->error);
    if (status == STF_OK)
        status = create_backend(ctx, &params, may_fall_back);
    if (status != STF_OK)
        return status;

    ctx->execution = params.execution;
    ctx->on_error = params.on_error;
    ctx->on_error_user = params.on_error_user;
    stfi_storage_init(&ctx->storage, ctx->backend);
    ctx->recorder.table = &ctx->storage.table;
    ctx->recorder.backend = ctx->backend;
    ctx->recorder.error = &ctx->error;
    ctx->cache.backend = ctx->backend;
    ctx->cache.optimiser = ctx->forced_optimiser;
    ctx->cache_forced_off = cache_choice == CACHE_OFF;
    stfi_cache_configure(&ctx->cache, &(stf_cache_params){.disabled = ctx->cache_forced_off});
    return STF_OK;
}

stf_status stf_context_create(stf_context **ctx, const stf_context_params *params) {
    if (ctx)
        *ctx = NULL;
    if (stfi_in_callback)
        return STF_ERROR_IN_HOST_TASK;
    const stf_context_params given = params ? *params : (stf_context_params){0};

    struct stfi_error error;
    stf_context *made = ctx ? calloc(1, sizeof *made) : NULL;
    if (!ctx) {
        stfi_error_set(&error, STF_ERROR_INVALID_ARGUMENT, "stf_context_create: ctx is NULL");
    } else if (!made) {
        (void)stfi_fail_host_memory(&error, "a context");
    } else if (initialise(made, given) != STF_OK) {
        error = made->error;
        free(made);
    } else {
        *ctx = made;
        return STF_OK;
    }
    stfi_announce(given.on_error, given.on_error_user, &error);
    return error.status;
}

stf_backend stf_context_backend(const stf_context *ctx) {
    return ctx ? ctx->backend->kind : STF_ON_DEFAULT;
}

const char *stf_context_description(const stf_context *ctx) {
    return ctx ? ctx->backend->description : "";
}

struct CUstream_st *stf_context_stream(const stf_context *ctx) {
    return ctx ? ctx->backend->stream : NULL;
}
