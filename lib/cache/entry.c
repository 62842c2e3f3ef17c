#include "lib/cache/entry.h"

#include "lib/ir/frame.h"
#include "lib/ir/kernel.h"

#include <stdlib.h>

/* Round figures for a data-centre GPU. */
#define COMPILE_US 200e3
#define LAUNCH_US 1.5
#define BYTES_PER_US 3e6

/* A while is taken to stop after this many iterations. */
#define LIKELY_ITERATIONS 1000

/* An epoch that has come back until fusion would have saved a small share of its price is likely to
 * go on. The share grows with the price, up to all of it for this many kernels. */
enum { KERNELS_AT_FULL_PRICE = 100 };

/* A launch, and for a loop that joins a sweep, about half of its per-element traffic. */
static double saving_of(const struct stfi_dag *plan, const struct stfi_op *op,
                        const unsigned char *values) {
    if (op->link != STFI_LINK_JOINS)
        return op->link != STFI_LINK_NONE && op->loop ? LAUNCH_US : 0;
    const stf_loop_source *source = stfi_loop_source(op->loop);
    const unsigned char *frame = values + stfi_frame_start(plan, op);
    size_t bytes = 0;
    for (size_t n = 0; n < source->param_count; n++)
        bytes += stfi_param_is_each(source->params[n].kind) ? source->params[n].size : 0;
    const double points = (double)stfi_head_points((const void *)frame);
    return LAUNCH_US + points * (double)bytes / 2 / BYTES_PER_US;
}

static double saving_of_run(const struct stfi_dag *plan, const unsigned char *values) {
    double repeats[STFI_MAX_DEPTH + 1] = {1};
    uint32_t depth = 0;
    double saving = 0;
    for (const struct stfi_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
        const enum stfi_kind kind = op->kind;
        if (stfi_kind_opens_region(kind)) {
            int64_t limit = 1;
            if (kind != STFI_REGION_IF)
                memcpy(&limit, values + op->value_start, sizeof limit);
            if (kind == STFI_REGION_WHILE && limit > LIKELY_ITERATIONS)
                limit = LIKELY_ITERATIONS;
            repeats[depth + 1] = repeats[depth] * (double)limit;
            depth++;
        }
        depth -= kind == STFI_REGION_END && depth > 0;
        saving += repeats[depth] * saving_of(plan, op, values);
    }
    return saving;
}

/* Called before each run of a plan that has fusable kernels, with its values. Returns whether to
 * fuse now. */
static bool payback_is_due(struct stfi_payback *payback, const struct stfi_dag *plan,
                           const unsigned char *values) {
    const bool first_run = payback->price == 0;
    if (first_run)
        payback->price = COMPILE_US * (double)plan->fusable_kernels;
    payback->missed += saving_of_run(plan, values);
    const double share = payback->price / (COMPILE_US * KERNELS_AT_FULL_PRICE);
    return payback->missed >= payback->price * (first_run || share > 1 ? 1 : share);
}

static void drop_forms(struct stfi_entry *entry, struct stfi_backend *backend) {
    for (int i = 0; i < STFI_CHAININGS; i++) {
        stfi_form_destroy(entry->forms[i], backend);
        entry->forms[i] = NULL;
    }
    stfi_trial_end(&entry->trial, backend);
}

struct stfi_entry *stfi_entry_create(struct stfi_key key) {
    const size_t size = key.word_count * sizeof *key.words;
    struct stfi_entry *entry = calloc(1, sizeof *entry + size);
    if (entry)
        entry->key = (struct stfi_key){memcpy(entry + 1, key.words, size), key.word_count};
    return entry;
}

void stfi_entry_destroy(struct stfi_entry *entry, struct stfi_backend *backend) {
    drop_forms(entry, backend);
    free(entry);
}

/* Besides its loops' parameters, a kernel has its frames, a region's scalars, and scratch. */
_Static_assert(STFI_MAX_USES + 8 <= STFI_MAX_TRIED_PARAMS, "any kernel can be tried");

static stf_status compile(void *user, const struct stfi_program *program, bool resident,
                          const void **kernel, struct stfi_occupancy *occupancy) {
    struct stfi_backend *backend = user;
    struct stfi_kernel_info info = {0};
    stf_status status = stfi_gpu_load_program(backend, program, kernel);
    if (status == STF_OK)
        status = stfi_gpu_inspect_kernel(backend, &(stf_function){.kernel = *kernel}, 0, &info);
    occupancy->threads = resident && info.threads >= STFI_RESIDENT_THREADS
                             ? STFI_RESIDENT_THREADS
                             : stfi_loop_threads(info.threads);
    if (status == STF_OK)
        status = stfi_gpu_prepare_launch(backend, &info, occupancy->threads, 0,
                                         (struct stfi_attributes){0}, &occupancy->blocks);
    if (status == STF_OK && occupancy->blocks == 0)
        return stfi_fail(backend->error, STF_ERROR_COMPILE,
                         "the device cannot hold a block of a fused kernel");

    bool accepted = true;
    if (status == STF_OK && resident)
        status = stfi_gpu_try_cooperative(backend, *kernel, occupancy->threads, occupancy->blocks,
                                          &accepted);
    if (status == STF_OK && !accepted)
        return stfi_fail(backend->error, STF_ERROR_LAUNCH_SHAPE,
                         "the driver refuses a resident kernel");
    return status;
}

static enum stfi_target target_of(const struct stfi_backend *backend, const struct stfi_job *job) {
    if (job->assignment)
        return STFI_FOR_DEVICES;
    if (backend->kind == STF_HOST_BACKEND)
        return STFI_FOR_SERIAL;
    return backend->kind == STF_GRAPH_BACKEND ? STFI_FOR_GRAPH : STFI_FOR_STREAMS;
}

/* What a launch asks its entry with. */
struct request {
    struct stfi_entry *entry;
    struct stfi_pass_settings settings;
    struct stfi_backend *backend;
    const struct stfi_job *job;
};

static stf_status make_form(const struct request *r, bool fuses, enum stfi_chaining chaining,
                            struct stfi_form **form) {
    const struct stfi_limits *limits = &r->backend->limits;
    struct stfi_pass_options options = {
        .target = target_of(r->backend, r->job),
        .settings = r->settings,
        .compiler = {fuses ? compile : NULL, r->backend},
        .drives_regions = r->entry->drives_regions,
        .chains = chaining == STFI_CHAINED,
        .error = r->backend->error,
    };
    if (!limits->holds_resident || r->entry->refuses_resident)
        options.settings.passes_off |= STF_PASS_RESIDENT;
    if (!limits->overlaps_kernels)
        options.settings.passes_off |= STF_PASS_OVERLAP;
    if (r->backend->borrows_stream || limits->first_priority >= 0)
        options.settings.passes_off |= STF_PASS_PRIORITIES;
    return stfi_form_create(r->job, &options, form);
}

/* Loops that each compile may not compile together, as when two define one extern "C" function. The
 * epoch then stays as it was recorded. */
static stf_status fuse(const struct request *r) {
    struct stfi_entry *entry = r->entry;
    struct stfi_form *form = NULL;
    stf_status status = make_form(r, true, STFI_UNCHAINED, &form);
    if (status == STF_ERROR_LAUNCH_SHAPE) {
        entry->refuses_resident = true;
        status = make_form(r, true, STFI_UNCHAINED, &form);
    }
    if (status != STF_OK && status != STF_ERROR_COMPILE)
        return status;
    entry->fusion = form ? STFI_FUSION_DONE : STFI_FUSION_FAILED;
    if (form && (form->fused_values || !entry->forms[STFI_UNCHAINED])) {
        drop_forms(entry, r->backend);
        entry->forms[STFI_UNCHAINED] = form;
    } else {
        stfi_form_destroy(form, r->backend);
    }
    return STF_OK;
}

static stf_status find_form(const struct request *r, enum stfi_chaining chaining) {
    struct stfi_form **form = &r->entry->forms[chaining];
    return *form ? STF_OK : make_form(r, r->entry->fusion == STFI_FUSION_DONE, chaining, form);
}

stf_status stfi_entry_choose(struct stfi_entry *entry, struct stfi_pass_settings settings,
                             struct stfi_backend *backend, const struct stfi_job *job,
                             struct stfi_form **form) {
    const struct request r = {entry, settings, backend, job};
    struct stfi_form *const *first = &entry->forms[STFI_UNCHAINED];
    stf_status status =
        entry->fusion == STFI_FUSION_PUT_OFF && settings.fuse_at_once ? fuse(&r) : STF_OK;
    if (status == STF_OK)
        status = find_form(&r, STFI_UNCHAINED);
    if (status == STF_OK && entry->fusion == STFI_FUSION_PUT_OFF &&
        (*first)->plan.fusable_kernels != 0 &&
        payback_is_due(&entry->payback, &(*first)->plan, job->values))
        status = fuse(&r);
    if (status != STF_OK)
        return status;

    const bool tries_chains = (*first)->plan.could_chain && (*first)->has_run;
    const enum stfi_chaining chaining =
        tries_chains ? stfi_trial_next(&entry->trial, backend) : STFI_UNCHAINED;
    status = find_form(&r, chaining);
    *form = entry->forms[chaining];
    (*first)->has_run = true;
    return status;
}

stf_status stfi_entry_drive_regions(struct stfi_entry *entry, struct stfi_pass_settings settings,
                                    struct stfi_backend *backend, const struct stfi_job *job,
                                    struct stfi_form **form) {
    drop_forms(entry, backend);
    entry->drives_regions = true;
    const stf_status status =
        find_form(&(struct request){entry, settings, backend, job}, STFI_UNCHAINED);
    *form = entry->forms[STFI_UNCHAINED];
    return status;
}

size_t stfi_entry_bytes(const struct stfi_entry *entry) {
    size_t bytes = sizeof *entry + entry->key.word_count * sizeof(uint32_t);
    for (int i = 0; i < STFI_CHAININGS; i++)
        bytes += entry->forms[i] ? stfi_form_bytes(entry->forms[i]) : 0;
    return bytes;
}
