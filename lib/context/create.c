/* Creating a context, and asking about it. */
#include "lib/context/context.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_IN_FLIGHT = 128, MAX_IN_FLIGHT = 65536 };

/* Sets *index to the position of the variable's value among the two choices, or -1 if it is unset.
 */
static stf_status read_choice(const char *variable, const char *first, const char *second,
                              int *index, struct stfi_error *error) {
    const char *text = getenv(variable);
    *index = -1;
    if (!text || !*text)
        return STF_OK;
    if (strcmp(text, first) != 0 && strcmp(text, second) != 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s is '%.40s', and must be %s or %s",
                         variable, text, first, second);
    *index = strcmp(text, first) != 0;
    return STF_OK;
}

static stf_status settle_params(stf_context_params *params, struct stfi_error *error) {
    if (params->backend != STF_ON_DEFAULT && params->backend != STF_ON_GRAPH &&
        params->backend != STF_ON_HOST)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no back end",
                         (int)params->backend);
    if (params->max_in_flight > MAX_IN_FLIGHT)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "max_in_flight is %u, and the limit is %d",
                         params->max_in_flight, MAX_IN_FLIGHT);
    if (params->device != 0 && !params->use_device)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "device is %d, but use_device is not set", params->device);
    if (params->max_in_flight == 0)
        params->max_in_flight = DEFAULT_IN_FLIGHT;

    if (params->stream || params->use_device) {
        if (params->backend == STF_ON_HOST)
            return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                             "the host back end takes neither a stream nor a device");
        params->backend = STF_ON_GRAPH;
    }
    if (params->backend == STF_ON_DEFAULT) {
        int choice = -1;
        const stf_status status = read_choice("STF_BACKEND", "graph", "host", &choice, error);
        if (status != STF_OK)
            return status;
        if (choice >= 0)
            params->backend = choice == 0 ? STF_ON_GRAPH : STF_ON_HOST;
    }
    return stfi_check_reserved(error, params);
}

static stf_status create_backend(stf_context *ctx, const stf_context_params *params) {
    if (params->backend == STF_ON_HOST)
        return stfi_host_backend_create(NULL, &ctx->error, &ctx->backend);
    const stf_status status = stfi_graph_backend_create(params, &ctx->error, &ctx->backend);
    if (status != STF_ERROR_NO_GPU)
        return status;
    if (params->backend == STF_ON_DEFAULT)
        return stfi_host_backend_create(ctx->error.message, &ctx->error, &ctx->backend);
    stfi_error_prefix(&ctx->error, "%s", stf_status_text(STF_ERROR_NO_GPU));
    return status;
}

static stf_status initialise(stf_context *ctx, stf_context_params params) {
    int cache_choice = -1;
    stf_status status = settle_params(&params, &ctx->error);
    if (status == STF_OK)
        status = read_choice("STF_CACHE", "on", "off", &cache_choice, &ctx->error);
    if (status == STF_OK)
        status = create_backend(ctx, &params);
    if (status != STF_OK)
        return status;

    ctx->on_error = params.on_error;
    ctx->on_error_user = params.on_error_user;
    stfi_storage_init(&ctx->storage, ctx->backend);
    ctx->recorder.table = &ctx->storage.table;
    ctx->recorder.backend = ctx->backend;
    ctx->recorder.error = &ctx->error;
    ctx->cache.backend = ctx->backend;
    ctx->cache_forced_off = cache_choice == 1;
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
