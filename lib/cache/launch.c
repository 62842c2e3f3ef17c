#include "lib/cache/cache.h"

#include "lib/base/process.h"
#include "lib/cache/form.h"
#include "lib/ir/key.h"

#include <stdio.h>
#include <string.h>

/* How many recent entries a missed key is compared with, to find the one it was meant to hit. */
enum { MAX_COMPARED = 16 };

struct outcome {
    bool missed;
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

static void explain_miss(const struct stfi_cache *cache, const struct stfi_job *job, uint64_t hash,
                         struct outcome *outcome) {
    const char *reason = NULL;
    if (cache->settings.disabled)
        reason = "the cache is off";
    else if (stfi_cache_evicted_lately(cache, hash))
        reason = "this structure was evicted from the cache";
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

static bool is_admitted(const struct stfi_cache *cache, const struct stfi_entry *entry,
                        const struct stfi_job *job) {
    const stf_cache_candidate candidate = {.tasks = job->plan->task_count,
                                           .bytes = entry->counted_bytes,
                                           .miss_reason = cache->miss_reason};
    stfi_callback_begin();
    const bool admitted = cache->settings.admit(cache->settings.admit_user, &candidate);
    stfi_callback_end();
    return admitted;
}

static stf_status find_or_add(struct stfi_cache *cache, const struct stfi_job *job,
                              struct outcome *outcome, struct stfi_entry **entry) {
    uint64_t hash = 0;
    *entry = stfi_cache_find(cache, job->key, &hash);
    outcome->missed = !*entry;
    if (!outcome->missed)
        return STF_OK;
    explain_miss(cache, job, hash, outcome);
    *entry = stfi_cache_add(cache, job->key, hash);
    return *entry ? STF_OK : stfi_fail_host_memory(cache->backend->error, "a cache entry");
}

/* Leaves the form's first variant with the job's values. A form that the optimiser has just turned
 * to has no variant, and building that is no miss. */
static stf_status make_ready(struct stfi_cache *cache, struct stfi_form *form,
                             const struct stfi_job *job, struct outcome *outcome) {
    struct stfi_backend *backend = cache->backend;
    const unsigned max_variants = cache->settings.max_variants;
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
    cache->instantiations += outcome->refit.instantiated;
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

stf_status stfi_cache_launch(struct stfi_cache *cache, struct stfi_job *job) {
    struct outcome outcome;
    outcome.refit = (struct stfi_refit){0};
    struct stfi_entry *entry = NULL;
    cache->failed_hiding = false;
    stfi_cache_drop_outdated(cache);
    stf_status status = find_or_add(cache, job, &outcome, &entry);
    if (status != STF_OK)
        return status;
    const bool is_new = outcome.missed;
    struct stfi_form *form = NULL;
    const struct stfi_planner planner = stfi_cache_planner(cache);
    struct stfi_tuner *tuner = &entry->tuner;
    tuner->passes_off |= cache->hides_nothing ? STF_PASS_STENCILS : 0;
    status = stfi_tuner_choose(tuner, &planner, job, &form);
    cache->backend->refused_regions = false;
    if (status == STF_OK && !job->skips_graph)
        status = make_ready(cache, form, job, &outcome);
    if (status != STF_OK && cache->backend->refused_regions) {
        const unsigned passes_off = tuner->passes_off & STF_PASS_STENCILS;
        stfi_tuner_clear(tuner, cache->backend);
        form = NULL;
        tuner->passes_off = passes_off;
        tuner->drives_regions = true;
        status = stfi_tuner_choose(tuner, &planner, job, &form);
        if (status == STF_OK)
            status = make_ready(cache, form, job, &outcome);
    }
    if (status == STF_OK)
        status =
            stfi_tuner_launch(tuner, cache->backend, form, job, outcome.refit.patched_nodes != 0);
    if (status != STF_OK) {
        cache->failed_hiding = form && form->plan.hidden_count != 0;
        stfi_cache_remove(cache, entry);
        return status;
    }
    count(cache, entry, job, &outcome);
    cache->refuses_newest = is_new && cache->settings.admit && !is_admitted(cache, entry, job);
    return STF_OK;
}
