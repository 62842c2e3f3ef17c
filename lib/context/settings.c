#include "lib/context/settings.h"

#include <stf/place.h>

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
    {[STF_GRAPH_BACKEND] = "graph", [STF_HOST_BACKEND] = "host", [STF_STREAM_BACKEND] = "stream"},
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
    if ((unsigned)params->execution > STF_EXECUTE_BLOCKING)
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
        params->backend =
            params->execution == STF_EXECUTE_DEFERRED ? STF_GRAPH_BACKEND : STF_STREAM_BACKEND;
    if (params->max_in_flight == 0)
        params->max_in_flight = DEFAULT_IN_FLIGHT;
    if (status == STF_OK && params->devices) {
        params->use_device = true;
        params->device = params->devices[0];
    }
    return status;
}

stf_status stfi_context_settings_read(struct stfi_context_settings *settings,
                                      struct stfi_error *error) {
    unsigned cache = 0;
    stf_status status = settle_params(&settings->params, &settings->may_fall_back, error);
    if (status == STF_OK)
        status = read_choice(&cache_switch, &cache, error);
    settings->cache_off = cache == CACHE_OFF;
    return status == STF_OK ? stfi_optimiser_read_environment(&settings->optimiser, error) : status;
}
