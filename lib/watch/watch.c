/* Beginning and ending reports. */
#include "lib/watch/watch.h"

#include "lib/exec/job.h"
#include "lib/trace/document.h"

#include <stdlib.h>

/* Someone who takes the variable for a switch would otherwise get a file named "on". */
static bool looks_like_switch(const char *text) {
    return strcmp(text, "on") == 0 || strcmp(text, "off") == 0 || strcmp(text, "1") == 0 ||
           strcmp(text, "0") == 0;
}

static stf_status read_name(enum stfi_report report, struct stfi_watch_settings *settings,
                            struct stfi_error *error) {
    static const char *const variables[] = {"STF_DOT", "STF_TRACE", "STF_SUMMARY", "STF_OUTPUTS",
                                            "STF_EXPLAIN"};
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
    stf_status status = stfi_read_switch("STF_DUMP", "on", "off", &settings->dump, error);
    if (status == STF_OK)
        status = stfi_read_switch("STF_TIMES", "on", "off", &settings->times, error);
    if (status == STF_OK)
        status = stfi_read_switch("STF_CHECK", "on", "off", &settings->check, error);
    if (status == STF_OK)
        status = stfi_read_switch("STF_NVTX", "on", "off", &settings->nvtx, error);
    for (int report = 0; report < STFI_REPORTS && status == STF_OK; report++)
        status = read_name(report, settings, error);
    return status;
}

static stf_status watch_settings_read(const stf_watch_params *params,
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

static bool carries_on(const struct stfi_file *file, const char *name) {
    return name && file->name && strcmp(name, file->name) == 0;
}

static bool asks_for_any(const struct stfi_watch_settings *settings) {
    return settings->times || settings->check || settings->nvtx || settings->names[STFI_DOT] ||
           settings->names[STFI_SUMMARY] || settings->names[STFI_EXPLANATION];
}

static stf_status ensure_watch(struct stfi_watch **watch, struct stfi_error *error) {
    if (!*watch)
        *watch = calloc(1, sizeof **watch);
    return *watch ? STF_OK : stfi_fail_host_memory(error, "watching");
}

stf_status stfi_watch_prepare(struct stfi_watch *watch, const stf_watch_params *params,
                              struct stfi_watch_change *change, struct stfi_error *error) {
    *change = (struct stfi_watch_change){.watch = watch, .is_new = !watch};
    stf_status status = watch_settings_read(params, &change->settings, error);
    if (status != STF_OK || !asks_for_any(&change->settings))
        return status;
    status = ensure_watch(&change->watch, error);
    for (int report = 0; report < STFI_REPORTS && status == STF_OK; report++) {
        const char *name = change->settings.names[report];
        if (name && !carries_on(&change->watch->files[report], name))
            status = stfi_file_open(&change->opened[report], name, error);
        if (status != STF_OK)
            stfi_error_prefix(error, "%s", change->settings.sources[report]);
    }
    if (status != STF_OK)
        stfi_watch_abandon(change);
    return status;
}

void stfi_watch_abandon(struct stfi_watch_change *change) {
    struct stfi_error ignored; /* nothing has been written */
    for (int report = 0; report < STFI_REPORTS; report++)
        (void)stfi_file_close(&change->opened[report], &ignored);
    if (change->is_new)
        free(change->watch);
    change->watch = NULL;
}

static void end_report(struct stfi_watch *watch, enum stfi_report report,
                       const struct stfi_backend *backend) {
    struct stfi_file *file = &watch->files[report];
    struct stfi_error error;
    if (report == STFI_DOT) {
        if (!stfi_dot_write(file, &watch->document))
            stfi_watch_note(watch, stfi_fail_host_memory(&error, "drawing"), &error);
        stfi_document_clear(&watch->document);
    } else if (report == STFI_TRACE) {
        stfi_trace_end(&watch->trace, file);
    } else if (report == STFI_EXPLANATION) {
        stfi_explanation_clear(&watch->explanation);
    } else if (report == STFI_SUMMARY) {
        stfi_summary_end(&watch->summary, file, backend->description,
                         stfi_total_memory(backend).peak);
    }
    stfi_watch_note(watch, stfi_file_close(file, &error), &error);
}

/* Either file may be a closed one. */
static void replace_report(struct stfi_watch *watch, enum stfi_report report,
                           const struct stfi_file *opened, struct stfi_storage *storage) {
    struct stfi_file *file = &watch->files[report];
    if (file->stream)
        end_report(watch, report, storage->backend);
    *file = *opened;
    stfi_file_begin(file);
    if (file->stream && report == STFI_TRACE)
        stfi_trace_begin(&watch->trace, file, storage->backend->description);
    if (report == STFI_SUMMARY) {
        storage->on_copy = file->stream ? stfi_summary_note_copy : NULL;
        storage->on_copy_user = &watch->summary;
    }
}

void stfi_watch_commit(const struct stfi_watch_change *change, struct stfi_storage *storage) {
    struct stfi_watch *watch = change->watch;
    const struct stfi_watch_settings *settings = &change->settings;
    if (!watch)
        return;
    for (int report = 0; report < STFI_REPORTS; report++)
        if (!carries_on(&watch->files[report], settings->names[report]))
            replace_report(watch, report, &change->opened[report], storage);
    watch->dump = settings->dump;
    watch->times = settings->times;
    watch->check = settings->check;
    watch->nvtx = settings->nvtx;
}

void stfi_watch_replace_inherited(struct stfi_watch *watch, struct stfi_storage *storage) {
    for (int report = 0; report < STFI_REPORTS; report++) {
        if (!stfi_file_is_inherited(&watch->files[report]))
            continue;
        struct stfi_file opened;
        struct stfi_error error;
        stfi_watch_note(watch, stfi_file_open(&opened, watch->files[report].name, &error), &error);
        replace_report(watch, report, &opened, storage);
    }
}

stf_status stfi_watch_listen(struct stfi_watch **watch, struct stfi_cost_listener listener,
                             struct stfi_error *error) {
    const stf_status status = *watch || listener.hear ? ensure_watch(watch, error) : STF_OK;
    if (*watch)
        (*watch)->listener = listener;
    return status;
}

static bool is_idle(const struct stfi_watch *watch) {
    return !stfi_watch_times(watch) && !watch->check && !watch->nvtx &&
           !watch->files[STFI_DOT].stream && !watch->files[STFI_SUMMARY].stream &&
           !watch->files[STFI_EXPLANATION].stream;
}

stf_status stfi_watch_take_failure(struct stfi_watch **watch, struct stfi_error *error) {
    struct stfi_watch *w = *watch;
    const stf_status status = w ? w->failure.status : STF_OK;
    if (status != STF_OK) {
        *error = w->failure;
        w->failure.status = STF_OK;
    }
    if (w && is_idle(w)) {
        stfi_buffer_free(&w->probe.stamps);
        stfi_dag_free(&w->plan);
        free(w);
        *watch = NULL;
    }
    return status;
}
