#include "lib/watch/settings.h"

#include "lib/backend/probe.h"

#include <stdlib.h>

static stf_status read_switch(const char *variable, bool *on, struct stfi_error *error) {
    const char *text = getenv(variable);
    if (!text || *text == '\0' || strcmp(text, "off") == 0)
        return STF_OK;
    *on = true;
    return strcmp(text, "on") == 0
               ? STF_OK
               : stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                           "%s is '%.40s', and must be on or off", variable, text);
}

/* Someone who takes the variable for a switch would otherwise get a file named "on". */
static bool looks_like_switch(const char *text) {
    return strcmp(text, "on") == 0 || strcmp(text, "off") == 0 || strcmp(text, "1") == 0 ||
           strcmp(text, "0") == 0;
}

static stf_status read_name(enum stfi_report report, struct stfi_watch_settings *settings,
                            struct stfi_error *error) {
    static const char *const variables[] = {"STF_DOT", "STF_TRACE", "STF_SUMMARY", "STF_OUTPUTS"};
    const char *given = settings->names[report];
    const char *text = getenv(variables[report]);
    if (given && *given == '\0')
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s is empty, and must name a file",
                         settings->sources[report]);
    if (given || !text || *text == '\0')
        return STF_OK;
    if (looks_like_switch(text))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "%s is '%s', and must be a file's path or stderr", variables[report],
                         text);
    settings->names[report] = text;
    settings->sources[report] = variables[report];
    return STF_OK;
}

static stf_status read_environment(struct stfi_watch_settings *settings, struct stfi_error *error) {
    stf_status status = read_switch("STF_DUMP", &settings->dump, error);
    if (status == STF_OK)
        status = read_switch("STF_TIMES", &settings->times, error);
    if (status == STF_OK)
        status = read_switch("STF_CHECK", &settings->check, error);
    if (status == STF_OK)
        status = read_switch("STF_NVTX", &settings->nvtx, error);
    for (int report = 0; report < STFI_REPORTS && status == STF_OK; report++)
        status = read_name(report, settings, error);
    return status;
}

stf_status stfi_watch_settings_read(const stf_watch_params *params,
                                    struct stfi_watch_settings *settings,
                                    struct stfi_error *error) {
    *settings = (struct stfi_watch_settings){
        .names = {params->dot, params->trace, params->summary, params->outputs},
        .sources = {"dot", "trace", "summary", "outputs"},
        .dump = params->dump,
        .times = params->times,
        .check = params->check,
        .nvtx = params->nvtx,
    };
    stf_status status = stfi_check_reserved(error, params);
    if (status == STF_OK)
        status = read_environment(settings, error);
    if (status != STF_OK)
        return status;
    if (settings->dump && !settings->names[STFI_OUTPUTS])
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "dump (STF_DUMP) is on, but outputs (STF_OUTPUTS) names no file for it");
    if (settings->nvtx && !stfi_nvtx_is_built())
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "nvtx (STF_NVTX) is on, but stf was built with a toolkit that lacks NVTX");
    settings->times |= settings->names[STFI_TRACE] != NULL;
    settings->check |= settings->names[STFI_OUTPUTS] != NULL;
    return STF_OK;
}
