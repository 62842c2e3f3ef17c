#include "lib/cache/entry.h"

#include <stdlib.h>

static void drop_forms(struct stfi_entry *entry, struct stfi_backend *backend) {
    for (int i = 0; i < STFI_BREADTHS; i++) {
        stfi_form_destroy(entry->forms[i], backend);
        entry->forms[i] = NULL;
    }
    stfi_trial_end(&entry->trial, backend);
}

static bool plan_fusion(struct stfi_entry *entry, struct stfi_optimiser_settings settings,
                        bool may_reside) {
    if (!may_reside)
        settings.passes_off |= STF_PASS_RESIDENT;
    return stfi_fusion_plan(entry->key, settings, &entry->fusion);
}

stf_status stfi_entry_create(struct stfi_key key, struct stfi_optimiser_settings settings,
                             const struct stfi_backend *backend, struct stfi_entry **entry) {
    struct stfi_error *error = backend->error;
    const size_t size = key.word_count * sizeof *key.words;
    struct stfi_entry *made = calloc(1, sizeof *made + size);
    if (!made)
        return stfi_fail_host_memory(error, "a cache entry");
    made->key = (struct stfi_key){memcpy(made + 1, key.words, size), key.word_count};
    if (!plan_fusion(made, settings, backend->limits.holds_resident)) {
        free(made);
        return stfi_fail_host_memory(error, "planning");
    }
    *entry = made;
    return STF_OK;
}

void stfi_entry_destroy(struct stfi_entry *entry, struct stfi_backend *backend) {
    drop_forms(entry, backend);
    stfi_fusion_free(&entry->fusion);
    stfi_rewrite_free(&entry->rewrite);
    free(entry);
}

/* Loops that each compile may not compile together, as when two define one extern "C" function. The
 * epoch then stays as it was recorded. */
static stf_status fuse(struct stfi_entry *entry, struct stfi_optimiser_settings settings,
                       struct stfi_backend *backend) {
    stf_status status = stfi_rewrite_make(&entry->fusion, backend, &entry->rewrite);
    if (status == STF_ERROR_LAUNCH_SHAPE) { /* the driver refuses a resident kernel */
        stfi_fusion_free(&entry->fusion);
        if (!plan_fusion(entry, settings, false))
            return stfi_fail_host_memory(backend->error, "planning");
        if (!entry->fusion.members)
            return STF_OK;
        status = stfi_rewrite_make(&entry->fusion, backend, &entry->rewrite);
    }
    if (status != STF_OK && status != STF_ERROR_COMPILE)
        return status;
    stfi_fusion_free(&entry->fusion);
    entry->rewrite.tally.unfusable_epochs = status != STF_OK;
    if (status == STF_OK)
        drop_forms(entry, backend);
    return STF_OK;
}

static bool becomes_graph(const struct stfi_backend *backend, const struct stfi_job *job) {
    return backend->kind == STF_GRAPH_BACKEND && !job->spread;
}

/* The passes that tune a graph's nodes and edges mean nothing where there is no graph. */
static struct stfi_tuning choose_tuning(const struct stfi_entry *entry,
                                        struct stfi_optimiser_settings settings,
                                        const struct stfi_backend *backend,
                                        const struct stfi_job *job, bool narrow) {
    if (!becomes_graph(backend, job))
        return (struct stfi_tuning){0};
    return (struct stfi_tuning){
        .for_graph = true,
        .drives_blocks = entry->drives_blocks,
        .narrow = narrow,
        .overlap = stfi_pass_is_on(settings, STF_PASS_OVERLAP) && backend->limits.overlaps_kernels,
        .kernel_fills = stfi_pass_is_on(settings, STF_PASS_FILLS),
        .priorities = stfi_pass_is_on(settings, STF_PASS_PRIORITIES) && !backend->borrows_stream &&
                      backend->limits.first_priority < 0,
    };
}

static stf_status find_form(struct stfi_entry *entry, struct stfi_optimiser_settings settings,
                            struct stfi_backend *backend, const struct stfi_job *job,
                            struct stfi_form **form) {
    const struct stfi_form *wide = entry->forms[STFI_WIDE];
    enum stfi_breadth breadth = STFI_WIDE;
    if (wide && wide->plan.could_narrow && becomes_graph(backend, job) &&
        stfi_pass_is_on(settings, STF_PASS_LANES))
        breadth = stfi_trial_next(&entry->trial, backend);
    stf_status status = STF_OK;
    if (!entry->forms[breadth])
        status =
            stfi_form_create(job, entry->rewrite.tasks.bytes,
                             choose_tuning(entry, settings, backend, job, breadth == STFI_NARROW),
                             backend->error, &entry->forms[breadth]);
    *form = entry->forms[breadth];
    return status;
}

stf_status stfi_entry_choose(struct stfi_entry *entry, struct stfi_optimiser_settings settings,
                             struct stfi_backend *backend, struct stfi_job *job,
                             struct stfi_form **form) {
    stf_status status = STF_OK;
    if (entry->fusion.members &&
        (settings.fuse_at_once ||
         stfi_payback_is_due(&entry->payback, &entry->fusion, job->values)))
        status = fuse(entry, settings, backend);
    if (status != STF_OK)
        return status;
    if (entry->rewrite.values)
        stfi_rewrite_apply(&entry->rewrite, job);
    return find_form(entry, settings, backend, job, form);
}

stf_status stfi_entry_drive_blocks(struct stfi_entry *entry,
                                   struct stfi_optimiser_settings settings,
                                   struct stfi_backend *backend, const struct stfi_job *job,
                                   struct stfi_form **form) {
    drop_forms(entry, backend);
    entry->drives_blocks = true;
    return find_form(entry, settings, backend, job, form);
}

size_t stfi_entry_bytes(const struct stfi_entry *entry) {
    size_t bytes = sizeof *entry + entry->key.word_count * sizeof(uint32_t) +
                   entry->fusion.count * sizeof *entry->fusion.members +
                   stfi_rewrite_bytes(&entry->rewrite);
    for (int i = 0; i < STFI_BREADTHS; i++)
        bytes += entry->forms[i] ? stfi_form_bytes(entry->forms[i]) : 0;
    return bytes;
}
