/* Launching a watched epoch, and handing what it did to each report. */
#include "lib/cache/cache.h"

#include "lib/check/serial.h"
#include "lib/exec/spill_space.h"
#include "lib/watch/watch.h"

#include <inttypes.h>
#include <stdlib.h>

static struct stfi_file *file_of(struct stfi_watch *watch, enum stfi_report report) {
    return watch->files[report].stream ? &watch->files[report] : NULL;
}

static stf_status ready_probe(struct stfi_watch *watch, struct stfi_backend *backend,
                              uint32_t task_count) {
    struct stfi_probe *probe = &watch->probe;
    probe->timed = stfi_watch_times(watch);
    probe->ranged = watch->nvtx;
    probe->stamps.size = 0;
    probe->lost_stamps = 0;
    probe->crossings = calloc(task_count, sizeof *probe->crossings);
    if (!probe->crossings)
        return stfi_fail_host_memory(backend->error, "watching");
    return probe->timed && stfi_has_gpu(backend) ? stfi_gpu_start_stamps(backend) : STF_OK;
}

/* A fused kernel would hide which task wrote what, and a graph leaves no room to look. */
static stf_status launch_checked(struct stfi_watch *watch, struct stfi_cache *cache,
                                 const struct stfi_run *run, struct stfi_job *job) {
    struct stfi_backend *backend = run->storage->backend;
    stfi_dag_free(&watch->plan);
    const struct stfi_planner planner = stfi_cache_planner(cache);
    stf_status status =
        stfi_planner_plan(&planner, job, (struct stfi_plan_request){.serial = true}, &watch->plan);
    if (status != STF_OK)
        return status;
    job->plan = &watch->plan;
    job->values = stfi_plan_values(job->plan, job->recorded, &(struct stfi_launch_choices){0});
    const struct stfi_checks checks = {file_of(watch, STFI_OUTPUTS), watch->dump, &watch->failure};
    status = stfi_spill_space_fit(backend, job);
    if (status == STF_OK)
        status = stfi_serial_launch(backend, run, job, checks);
    if (status == STF_OK)
        stfi_cache_count_bypass(cache, "checking runs each task by itself");
    return status;
}

static stf_status launch(struct stfi_watch *watch, struct stfi_cache *cache, struct stfi_run *run,
                         struct stfi_job *job) {
    const uint64_t hits = cache->hits;
    if (watch->nvtx) {
        char name[32];
        (void)snprintf(name, sizeof name, "epoch %" PRIu64, run->number);
        stfi_nvtx_push(name);
    }
    const stf_status status =
        watch->check ? launch_checked(watch, cache, run, job) : stfi_cache_launch(cache, job);
    if (watch->nvtx)
        stfi_nvtx_pop();
    run->miss_reason = cache->hits == hits ? cache->miss_reason : NULL;
    return status;
}

static stf_status collect_spans(struct stfi_probe *probe, const struct stfi_run *run,
                                uint64_t start, uint64_t *finish, struct stfi_spans *spans) {
    struct stfi_backend *backend = run->storage->backend;
    stf_status status = backend->ops->wait(backend);
    *finish = stfi_host_ns();
    if (status == STF_OK && stfi_has_gpu(backend))
        status = stfi_gpu_take_stamps(backend, probe);
    if (status == STF_OK && !stfi_spans_make(probe, run->job->plan->op_count, *finish, spans))
        return stfi_fail_host_memory(backend->error, "task times");
    if (status == STF_OK && spans->lost != 0) /* the last span did not end the epoch */
        for (size_t i = spans->count; i-- > 0;)
            spans->spans[i].start -= spans->spans[0].start - start;
    return status;
}

/* `spans` is NULL unless the run was timed. Returns false when out of memory. */
static bool describe(struct stfi_watch *watch, const struct stfi_run *run,
                     const struct stfi_spans *spans, uint64_t start, uint64_t finish) {
    struct stfi_file *trace = spans ? file_of(watch, STFI_TRACE) : NULL;
    if (!trace && !file_of(watch, STFI_DOT))
        return true;
    struct stfi_outline outline;
    bool ok = stfi_outline_make(run, &outline);
    if (ok && trace)
        ok = stfi_trace_add(&watch->trace, trace, run, &outline, spans, start, finish);
    if (ok && file_of(watch, STFI_DOT))
        ok = stfi_document_add(&watch->document, run, &outline, spans);
    stfi_outline_free(&outline);
    return ok;
}

static stf_status report(struct stfi_watch *watch, const struct stfi_run *run, uint64_t start) {
    if (file_of(watch, STFI_SUMMARY))
        stfi_summary_add(&watch->summary, run);
    const bool timed = watch->probe.timed;
    struct stfi_spans spans = {0};
    uint64_t finish = 0;
    stf_status status = timed ? collect_spans(&watch->probe, run, start, &finish, &spans) : STF_OK;
    if (status == STF_OK && watch->listener.hear)
        stfi_costs_tell(watch->listener, run, &spans);
    if (status == STF_OK && !describe(watch, run, timed ? &spans : NULL, start, finish))
        status = stfi_fail_host_memory(run->storage->backend->error, "describing it");
    if (status == STF_OK && file_of(watch, STFI_EXPLANATION))
        status = stfi_explanation_add(&watch->explanation, file_of(watch, STFI_EXPLANATION), run,
                                      run->storage->backend->error);
    if (status != STF_OK)
        stfi_error_prefix(run->storage->backend->error, "watching epoch %" PRIu64, run->number);
    free(spans.spans);
    return status;
}

/* After every epoch, as the program that is being watched may well crash. */
static void flush(struct stfi_watch *watch) {
    struct stfi_error error;
    for (int report = 0; report < STFI_REPORTS; report++)
        if (file_of(watch, report))
            stfi_watch_note(watch, stfi_file_flush(file_of(watch, report), &error), &error);
}

stf_status stfi_watch_launch(struct stfi_watch *watch, struct stfi_watched watched,
                             const struct stfi_epoch *epoch, struct stfi_job *job) {
    struct stfi_backend *backend = watched.storage->backend;
    struct stfi_run run = {.number = watched.cache->hits + watched.cache->misses + 1,
                           .epoch = epoch,
                           .storage = watched.storage,
                           .sections = watched.sections,
                           .job = job};
    stfi_watch_replace_inherited(watch, watched.storage);
    const uint64_t start = stfi_host_ns();
    job->probe = &watch->probe;
    stf_status status = ready_probe(watch, backend, epoch->task_count);
    if (status == STF_OK)
        status = launch(watch, watched.cache, &run, job);
    if (status == STF_OK)
        stfi_watch_note(watch, report(watch, &run, start), backend->error);
    free(watch->probe.crossings);
    flush(watch);
    return status;
}
