#include "lib/cache/cache.h"

#include "lib/base/process.h"
#include "lib/cache/form.h"
#include "lib/exec/spill_space.h"
#include "lib/ir/key.h"

#include <stdio.h>
#include <string.h>

/* How many recent entries a missed key is compared with, to find the one it was meant to hit. */
enum { MAX_COMPARED = 16 };

/* The time to instantiate a node grows with the nodes that the process has. */
enum { MOST_TASKS_AT_FIRST_SIGHT = 1 << 15, MOST_TASKS_IN_A_GRAPH = 250000 };

struct outcome {
    bool missed;
    bool is_new;
    bool can_run_in_order; /* these two are for a new entry */
    bool is_kept;
    struct stfi_refit refit;
    char reason[STFI_MISS_REASON_BYTES];
};

static void blame_task(struct outcome *outcome, const struct stfi_job *job, size_t task,
                       const char *text) {
    const stf_site site = {.name = stfi_origin_site(&job->origins[task], job->labels).name};
    (void)snprintf(outcome->reason, sizeof outcome->reason, "%s: %.200s",
                   stfi_name("task", task + 1, site).text, text);
}

static const struct stfi_entry *nearest_entry(const struct stfi_cache *cache, struct stfi_key key) {
    const struct stfi_entry *nearest = cache->newest;
    size_t most_words = 0;
    const struct stfi_entry *entry = cache->newest;
    for (int i = 0; entry && i < MAX_COMPARED; i++, entry = entry->older) {
        const size_t words = stfi_key_common_words(entry->key, key);
        if (words > most_words) {
            nearest = entry;
            most_words = words;
        }
    }
    return nearest;
}

static void explain_miss(const struct stfi_cache *cache, const struct stfi_job *job,
                         const struct stfi_sighting *last, struct outcome *outcome) {
    const char *reason = NULL;
    if (cache->settings.disabled)
        reason = "the cache is off";
    else if (last)
        reason = last->was_evicted ? "this structure was evicted from the cache"
                                   : "this structure has come before, and was not cached then";
    else if (!cache->newest)
        reason = "the cache is empty";
    if (reason) {
        (void)snprintf(outcome->reason, sizeof outcome->reason, "%s", reason);
        return;
    }
    const struct stfi_difference difference =
        stfi_key_explain(nearest_entry(cache, job->key)->key, job->key);
    blame_task(outcome, job, difference.task, difference.text);
}

static bool is_admitted(const struct stfi_cache *cache, const struct stfi_job *job, size_t bytes,
                        const struct outcome *outcome) {
    const stf_cache_candidate candidate = {job->task_count, bytes, outcome->reason};
    stfi_callback_begin();
    const bool admitted = cache->settings.admit(cache->settings.admit_user, &candidate);
    stfi_callback_end();
    return admitted;
}

/* Whether an entry for the structure would evict one that is likely to be needed sooner. */
static bool would_thrash(const struct stfi_cache *cache, const struct stfi_sighting *last) {
    const bool is_full = cache->entry_count >= stfi_cache_most_entries(cache) ||
                         cache->bytes + last->bytes > cache->settings.max_bytes;
    return is_full && cache->oldest && cache->oldest->last_launch > last->time;
}

/* Decides whether a structure that the cache lacks gets an entry, and returns whether it runs in
 * order. A watched epoch's reports describe its graph. */
static bool judge(struct stfi_cache *cache, const struct stfi_job *job,
                  const struct stfi_sighting *last, struct outcome *outcome) {
    outcome->can_run_in_order = cache->backend->kind == STF_GRAPH_BACKEND && !job->probe &&
                                stfi_key_can_run_in_order(job->key);
    const bool is_too_large = job->task_count > MOST_TASKS_IN_A_GRAPH;
    if (cache->settings.disabled)
        return outcome->can_run_in_order && is_too_large;
    if (last) {
        outcome->is_kept = !would_thrash(cache, last);
        stfi_history_note_return(&cache->history);
    } else {
        const bool may_pay = !job->comes_once && job->task_count <= MOST_TASKS_AT_FIRST_SIGHT &&
                             stfi_history_expects_returns(&cache->history);
        outcome->is_kept = may_pay || !outcome->can_run_in_order;
        if (!job->comes_once)
            stfi_history_note_new(&cache->history);
    }
    return outcome->can_run_in_order && (!outcome->is_kept || is_too_large);
}

static stf_status add_entry(struct stfi_cache *cache, const struct stfi_job *job,
                            struct stfi_lookup found, struct outcome *outcome,
                            struct stfi_entry **entry) {
    const struct stfi_sighting *last =
        found.entry ? NULL : stfi_history_find(&cache->history, found.hash);
    explain_miss(cache, job, last, outcome);
    outcome->is_kept = true;
    outcome->can_run_in_order = false;
    const bool in_order =
        found.entry ? found.entry->tuner.runs_in_order : judge(cache, job, last, outcome);
    const bool has_returned = last || found.entry;
    const struct stfi_sighting now = {found.hash, cache->history.clock, last ? last->bytes : 0,
                                      last && last->was_evicted};
    *entry = stfi_cache_add(cache, job->key, found);
    if (!*entry)
        return stfi_fail_host_memory(cache->backend->error, "a cache entry");
    (*entry)->tuner.runs_in_order = in_order;
    (*entry)->has_returned = has_returned;
    if (!outcome->is_kept)
        stfi_history_add(&cache->history, now);
    return STF_OK;
}

static stf_status find_or_add(struct stfi_cache *cache, const struct stfi_job *job,
                              struct outcome *outcome, struct stfi_entry **entry) {
    const struct stfi_lookup found = stfi_cache_find(cache, job->key);
    cache->history.clock++;
    if (found.entry && !found.entry->has_returned) {
        found.entry->has_returned = true;
        stfi_history_note_return(&cache->history);
    }
    *entry = found.entry;
    outcome->missed = outcome->is_new = found.fit != STFI_FITS;
    return outcome->is_new ? add_entry(cache, job, found, outcome, entry) : STF_OK;
}

/* The caller's policy is asked before the graph is built, if the epoch can do without one. */
static bool asks_early(const struct stfi_cache *cache, const struct stfi_form *form,
                       const struct outcome *outcome) {
    return outcome->is_new && outcome->is_kept && outcome->can_run_in_order && form->is_graph &&
           cache->settings.admit;
}

/* Leaves the form's first variant with the job's values. A form that the optimiser has just turned
 * to has no variant, and building that is no miss. */
static stf_status make_ready(struct stfi_cache *cache, struct stfi_form *form, struct stfi_job *job,
                             struct outcome *outcome) {
    struct stfi_backend *backend = cache->backend;
    const unsigned max_variants = cache->settings.max_variants;
    const stf_status fitted =
        stfi_dag_spills(&form->plan) ? stfi_spill_space_fit(backend, job) : STF_OK;
    if (fitted != STF_OK)
        return fitted;
    if (form->is_graph) /* otherwise executables hold no addresses */
        form->copied_wraps |= job->copied_wraps;
    const bool timed = job->probe && job->probe->timed;
    if (form->timed != timed) {
        stfi_form_keep_variants(form, backend, 0);
        form->timed = timed;
    }
    if (form->variant_count != 0) {
        const stf_status status =
            stfi_form_refit(form, backend, job, max_variants, &outcome->refit);
        if (!stfi_may_work_otherwise(status))
            return status;
        outcome->missed = true;
        outcome->refit.patched_nodes = 0;
        blame_task(outcome, job, outcome->refit.refused_task, "CUDA refused to patch its node");
    } else if (form->lost_variants) {
        form->lost_variants = false;
        outcome->missed = true;
        (void)snprintf(
            outcome->reason, sizeof outcome->reason, "%s",
            "its graph held on to wrapped memory, and went when that datum was destroyed");
    } else {
        (void)stfi_form_note_bindings(form, job, max_variants);
    }
    outcome->refit.instantiated = true;
    return stfi_form_add_variant(form, backend, job);
}

static void count(struct stfi_cache *cache, struct stfi_entry *entry, const struct stfi_job *job,
                  const struct outcome *outcome) {
    cache->instantiations += outcome->refit.instantiated && !job->plan->runs_in_order;
    if (outcome->refit.instantiated || entry->tuner.forms[STFI_CHALLENGER] ||
        cache->optimiser.times_all)
        stfi_cache_recount(cache, entry); /* a trial may have dropped a form's variants */
    cache->patched_nodes += outcome->refit.patched_nodes;
    stfi_pass_counts_add(&cache->counts, &job->plan->counts);
    if (outcome->missed) {
        cache->misses++;
        memcpy(cache->miss_reason, outcome->reason, strlen(outcome->reason) + 1);
    } else {
        cache->hits++;
    }
}

void stfi_cache_count_bypass(struct stfi_cache *cache, const char *reason) {
    cache->misses++;
    (void)snprintf(cache->miss_reason, sizeof cache->miss_reason, "%s", reason);
}

/* Regions that CUDA refuses as conditional nodes are left to the host: first those with stream
 * tasks, and then all. */
static stf_status make_ready_with_regions(struct stfi_cache *cache, struct stfi_tuner *tuner,
                                          struct stfi_job *job, struct stfi_form **form,
                                          struct outcome *outcome) {
    const struct stfi_planner planner = stfi_cache_planner(cache);
    for (;;) {
        cache->backend->refused_regions = false;
        stf_status status = make_ready(cache, *form, job, outcome);
        if (status == STF_OK || !cache->backend->refused_regions ||
            tuner->drives_regions == STFI_DRIVES_ALL)
            return status;
        const bool blames_captures =
            tuner->drives_regions == STFI_DRIVES_NO_MORE && job->plan->stream_task_count != 0;
        const unsigned passes_off = tuner->passes_off & STF_PASS_STENCILS;
        stfi_tuner_clear(tuner, cache->backend);
        *form = NULL;
        tuner->passes_off = passes_off;
        tuner->drives_regions = blames_captures ? STFI_DRIVES_STREAM_TASKS : STFI_DRIVES_ALL;
        status = stfi_tuner_choose(tuner, &planner, job, form);
        if (status != STF_OK)
            return status;
    }
}

/* Fused stencils have second allocations. A multi-device plan's arena is its fused kernels'
 * scratch. */
static unsigned find_hungry_passes(const struct stfi_dag *plan, const struct stfi_job *job) {
    if (job->assignment)
        return plan->arena_size != 0 ? STF_PASS_FUSE : 0;
    return plan->hidden_count != 0 ? STF_PASS_STENCILS : 0;
}

stf_status stfi_cache_launch(struct stfi_cache *cache, struct stfi_job *job) {
    struct outcome outcome;
    outcome.refit = (struct stfi_refit){0};
    struct stfi_entry *entry = NULL;
    cache->hungry_passes = 0;
    stfi_cache_drop_outdated(cache);
    stf_status status = find_or_add(cache, job, &outcome, &entry);
    if (status != STF_OK)
        return status;
    const struct stfi_key recorded = job->key;
    job->key = entry->key;
    entry->last_launch = cache->history.clock;

    struct stfi_form *form = NULL;
    const struct stfi_planner planner = stfi_cache_planner(cache);
    struct stfi_tuner *tuner = &entry->tuner;
    tuner->passes_off |= cache->denied_passes;
    status = stfi_tuner_choose(tuner, &planner, job, &form);
    const bool is_asked = status == STF_OK && asks_early(cache, form, &outcome);
    if (is_asked) {
        stfi_cache_recount(cache, entry);
        outcome.is_kept =
            is_admitted(cache, job, entry->counted_bytes + stfi_form_variant_bytes(form), &outcome);
        if (!outcome.is_kept)
            stfi_form_forgo_graph(form);
    }
    if (status == STF_OK && !job->skips_graph)
        status = make_ready_with_regions(cache, tuner, job, &form, &outcome);
    if (status == STF_OK)
        status =
            stfi_tuner_launch(tuner, cache->backend, form, job, outcome.refit.patched_nodes != 0);
    job->key = recorded;
    if (status != STF_OK) {
        cache->hungry_passes = form ? find_hungry_passes(&form->plan, job) : 0;
        stfi_cache_remove(cache, entry);
        return status;
    }
    count(cache, entry, job, &outcome);
    if (outcome.is_new && outcome.is_kept && !is_asked && cache->settings.admit)
        outcome.is_kept = is_admitted(cache, job, entry->counted_bytes, &outcome);
    cache->refuses_newest = outcome.is_new && !outcome.is_kept;
    return STF_OK;
}
