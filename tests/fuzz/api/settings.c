/* The settings of the cache, host tasks, the optimiser, memory and watching, and costs. */
#include "moves.h"

static bool admit_small(void *user, const stf_cache_candidate *candidate) {
    (void)user;
    require(*candidate->miss_reason, "a miss has no reason");
    return candidate->tasks < 3;
}

void configure_cache(struct caller *c) {
    if (take_one_in(c->in, 4)) {
        CALL(c, stf_cache_flush(c->ctx));
        return;
    }
    stf_cache_params params = {.disabled = take_one_in(c->in, 8)};
    params.max_entries = take_number(c->in, 4);
    params.max_bytes = take_number(c->in, 4) * 20000;
    params.max_variants = (unsigned)take_number(c->in, 4);
    params.admit = take_one_in(c->in, 4) ? admit_small : NULL;
    params.reserved[5] = take_reserved(c);
    CALL(c, stf_cache_configure(c->ctx, &params));
}

void configure_host(struct caller *c) {
    stf_host_settings settings = {.polled = take_one_in(c->in, 4)};
    settings.max_background_bytes = take_number(c->in, 4) * 50000;
    const bool restores = take_one_in(c->in, 8);
    settings.reserved[5] = restores ? 0 : take_reserved(c);
    CALL(c, stf_host_configure(c->ctx, restores ? NULL : &settings));
}

/* Each new fused kernel takes as long to compile as a thousand inputs take to run. */
static bool may_fuse(void) {
    return sim_compiled_programs() < world_setting("STF_FUZZ_PROGRAMS", 16);
}

void configure_optimiser(struct caller *c) {
    stf_optimiser_params params = {.fuse_at_once = !take_one_in(c->in, 4)};
    params.passes_off = take_one_in(c->in, 2) ? (unsigned)take_number(c->in, 256) : 0;
    params.passes_off |= take_one_in(c->in, 4) ? take_below(c->in, 32) * STF_PASS_PHASES : 0;
    params.passes_off |= may_fuse() ? 0 : STF_PASS_FUSE | STF_PASS_FOLD | STF_PASS_RESIDENT;
    params.reserved[7] = take_reserved(c);
    CALL(c, stf_optimiser_configure(c->ctx, &params));
    if (take_one_in(c->in, 4))
        CALL(c, stf_optimiser_time_all(c->ctx, !take_one_in(c->in, 4)));
}

void configure_memory(struct caller *c) {
    const unsigned which = take_below(c->in, 5);
    const size_t bytes = take_number(c->in, 16) * 256;
    if (which == 0)
        CALL(c, stf_memory_cap(c->ctx, bytes));
    else if (which == 1)
        c->allocator_room = bytes;
    else if (which == 4)
        CALL(c, stf_memory_spill_cap(c->ctx, bytes * 64));
    else
        CALL(c, stf_memory_trim(c->ctx, which == 2));
}

static const char *take_path(struct input *in, const char *usual) {
    static const char *const odd[] = {"shared", "missing/file", "."};
    if (!take_one_in(in, 3))
        return NULL;
    return take_mistake(in) ? "" : path_of(take_one_in(in, 8) ? TAKE_FROM(in, odd) : usual);
}

void configure_watch(struct caller *c) {
    struct input *in = c->in;
    stf_watch_params params = {.dot = take_path(in, "dag.dot")};
    params.trace = take_path(in, "trace.json");
    params.summary = take_path(in, "summary.txt");
    params.outputs = take_one_in(in, 2) ? take_path(in, "outputs.txt") : NULL;
    params.dump = take_one_in(in, params.outputs ? 2 : 32);
    params.times = take_one_in(in, 4);
    params.check = take_one_in(in, 8);
    params.nvtx = take_one_in(in, 8);
    params.reserved[7] = take_reserved(c);
    CALL(c, stf_watch_configure(c->ctx, &params));
}

/* The folder is hidden, so that it lasts from one input to the next. */
static void configure_disk_cache(struct caller *c) {
    stf_disk_cache_params params = {.disabled = take_one_in(c->in, 4)};
    params.folder = take_one_in(c->in, 16) ? "" : path_of(".cache");
    params.max_bytes = take_number(c->in, 4) * 10000;
    params.reserved[5] = take_one_in(c->in, 16);
    const bool is_valid = *params.folder && params.reserved[5] == 0;
    require(stf_disk_cache_configure(&params) == (is_valid ? STF_OK : STF_ERROR_INVALID_ARGUMENT),
            "the disk cache's settings are misjudged");
}

void configure_compiling(struct caller *c) {
    static const int bad_capabilities[] = {-1, 49, 1000, INT32_MAX};
    if (take_one_in(c->in, 2)) {
        configure_disk_cache(c);
        return;
    }
    const bool is_bad = take_one_in(c->in, 8);
    const int capability = is_bad                  ? TAKE_FROM(c->in, bad_capabilities)
                           : take_one_in(c->in, 4) ? 0
                                                   : 90;
    c->must_fail = is_bad || (capability != 0 && stf_context_backend(c->ctx) != STF_HOST_BACKEND);
    CALL(c, stf_compile_for(c->ctx, capability));
}

void use_costs(struct caller *c) {
    const unsigned which = take_below(c->in, 8);
    if (which < 6)
        CALL(c, stf_costs_measure(c->ctx, which < 4));
    else if (which == 6)
        CALL(c, stf_costs_load(c->ctx, path_of("costs")));
    else if (CALL(c, stf_costs_save(c->ctx, path_of("costs"))) == STF_OK)
        require_ok(c->ctx, stf_costs_load(c->ctx, path_of("costs")));
}

void label_task(struct caller *c) {
    char label[8];
    CALL(c, stf_label_next_task(c->ctx, take_text(c->in, label, sizeof label)));
}
