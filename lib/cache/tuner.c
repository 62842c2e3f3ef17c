#include "lib/cache/tuner.h"

enum {
    FIRST_WAIT = 8,     /* launches before the first trial */
    RUN_PER_LOSS = 16,  /* a trial's loss is followed by this much time without one */
    MOST_FAILURES = 4,  /* trials of shapes that give no verdict */
    CHAINS_WAIT = 1024, /* launches before their second trial; then twice as many each time */
    MOST_DOUBLINGS = 20,
    WATCH_EVERY = 64, /* launches of a chosen chained form */
    MOST_SLOW_RUNS = 3
};

/* Another form must win by more than a shape, as it costs an instantiation to go back. */
#define CHAINS_WIN_AT 0.9
#define FORM_WINS_AT 0.95
#define SHAPE_WINS_AT 0.98

/* For each operation: the least that a chain takes, and the most that a launch does unless it has
 * waited for the device. */
#define CHAINED_US 1.0
#define LAUNCHED_US 5.0

static const stf_pass timed_passes[] = {STF_PASS_STENCILS, STF_PASS_RESIDENT, STF_PASS_PHASES,
                                        STF_PASS_FUSE, STF_PASS_BATCH};

enum { TIMED_PASSES = sizeof timed_passes / sizeof *timed_passes };

struct request {
    struct stfi_tuner *tuner;
    const struct stfi_planner *planner;
    const struct stfi_job *job;
};

static stf_status make_form(const struct request *r, unsigned passes_off, enum stfi_chaining chains,
                            struct stfi_form **form) {
    const struct stfi_plan_request request = {.passes_off = r->tuner->passes_off | passes_off,
                                              .drives_regions = r->tuner->drives_regions,
                                              .in_order = r->tuner->runs_in_order,
                                              .chains = chains};
    const stf_status status = stfi_form_create(r->planner, r->job, request, form);
    if (status == STF_OK && !r->job->assignment &&
        stfi_pass_is_on(r->planner->settings, STF_PASS_SHAPES))
        stfi_shapes_attach(&(*form)->plan, r->job->recorded, r->planner->backend);
    return status;
}

/* Beginning trials. One whose challenger cannot be made is left out. */

static bool has_effect(stf_pass pass, const struct stfi_pass_counts *counts) {
    if (pass == STF_PASS_STENCILS)
        return counts->stencil_loops != 0;
    if (pass == STF_PASS_RESIDENT || pass == STF_PASS_PHASES)
        return (pass == STF_PASS_RESIDENT ? counts->resident_regions : counts->phased_loops) != 0;
    return (pass == STF_PASS_FUSE ? counts->fused_loops : counts->batched_kernels) != 0;
}

static bool try_without_pass(const struct request *r) {
    struct stfi_tuner *t = r->tuner;
    while (r->planner->settings.times_all && t->next_pass < TIMED_PASSES) {
        const stf_pass pass = timed_passes[t->next_pass++];
        if (has_effect(pass, &t->forms[STFI_INCUMBENT]->plan.counts) &&
            make_form(r, pass, STFI_UNCHAINED, &t->forms[STFI_CHALLENGER]) == STF_OK) {
            t->subject = STFI_TRYING_PASS;
            stfi_trial_begin(&t->trial, 1 << STFI_CHALLENGER, FORM_WINS_AT);
            return true;
        }
    }
    return false;
}

static void put_chains_off(struct stfi_tuner *t) {
    t->chains.chosen = false;
    t->chains.host_us = 0;
    t->chains.next_trial = t->launches + ((uint64_t)CHAINS_WAIT << t->chains.trials);
    t->chains.trials += t->chains.trials < MOST_DOUBLINGS;
}

static bool try_chains(const struct request *r) {
    struct stfi_tuner *t = r->tuner;
    if (!t->forms[STFI_INCUMBENT]->plan.could_chain || t->chains.chosen ||
        t->launches < t->chains.next_trial)
        return false;
    put_chains_off(t);
    if (!t->forms[STFI_CHALLENGER] &&
        make_form(r, 0, STFI_FEW_CHAINS, &t->forms[STFI_CHALLENGER]) != STF_OK)
        return false;
    t->subject = STFI_TRYING_CHAINS;
    stfi_trial_begin(&t->trial, 1 << STFI_CHALLENGER, CHAINS_WIN_AT);
    return true;
}

static bool try_shapes(const struct request *r) {
    struct stfi_tuner *t = r->tuner;
    if (t->failed_trials >= MOST_FAILURES ||
        !stfi_shapes_next_step(&t->forms[STFI_INCUMBENT]->plan, r->job->recorded, &t->next_shaped,
                               &t->step))
        return false;
    t->subject = STFI_TRYING_SHAPES;
    stfi_trial_begin(&t->trial, t->step.challengers, SHAPE_WINS_AT);
    return true;
}

static void begin_trial(const struct request *r) {
    struct stfi_tuner *t = r->tuner;
    if (try_without_pass(r) || try_chains(r) || try_shapes(r))
        return;
    const bool awaits_chains = t->forms[STFI_INCUMBENT]->plan.could_chain && !t->chains.chosen;
    t->next_trial = awaits_chains ? t->chains.next_trial : UINT64_MAX;
}

/* Ending them. */

/* A wide graph takes much device memory, so the loser keeps only its plan. An unchained winner is
 * built again too: once the chained one has run, driver 580 gives it far less concurrency. */
static void choose_chains(struct stfi_tuner *t, struct stfi_backend *backend, bool chosen) {
    t->chains.chosen = chosen;
    t->chains.slow_runs = 0;
    t->chains.awaits_time = false;
    stfi_form_keep_variants(t->forms[STFI_INCUMBENT], backend, 0);
    if (!chosen)
        stfi_form_keep_variants(t->forms[STFI_CHALLENGER], backend, 0);
}

static void end_trial(struct stfi_tuner *t, struct stfi_backend *backend) {
    const struct stfi_trial *trial = &t->trial;

    /* A kernel's block shapes lose little, and follow its index orders at once. */
    const bool goes_on =
        t->subject == STFI_TRYING_SHAPES && t->step.number == STFI_ORDER_STEP && !trial->failed;
    t->owed_launches +=
        trial->lost_us > 0 ? (uint64_t)(RUN_PER_LOSS * trial->lost_us / trial->incumbent_us) : 0;
    t->next_trial = t->launches + (goes_on ? 0 : t->owed_launches);
    t->owed_launches = goes_on ? t->owed_launches : 0;
    t->failed_trials += trial->failed;
    if (t->subject == STFI_TRYING_CHAINS) {
        t->chains.unchained_us = trial->incumbent_us;
        choose_chains(t, backend, trial->chosen == STFI_CHALLENGER);
    } else if (t->subject == STFI_TRYING_PASS) {
        struct stfi_form *winner = t->forms[trial->chosen];
        stfi_form_destroy(t->forms[!trial->chosen], backend);
        t->forms[STFI_INCUMBENT] = winner;
        t->forms[STFI_CHALLENGER] = NULL;
        t->passes_off |= trial->chosen == STFI_CHALLENGER ? timed_passes[t->next_pass - 1] : 0;
    } else if (!trial->failed) {
        stfi_shapes_settle(&t->step, trial->chosen, backend);
    }
}

/* The chained form stays only while it beats what the unchained one once took. */
static void watch_chains(struct stfi_tuner *t, struct stfi_backend *backend) {
    double us = 0;
    bool ready = false;
    const stf_status status = stfi_gpu_read_stopwatch(backend, t->chains.stopwatch, &ready, &us);
    t->chains.awaits_time = status == STF_OK && !ready;
    if (status == STF_OK && ready)
        t->chains.slow_runs = us > t->chains.unchained_us ? t->chains.slow_runs + 1 : 0;
    if (status != STF_OK || t->chains.slow_runs == MOST_SLOW_RUNS) {
        choose_chains(t, backend, false);
        put_chains_off(t);
        t->next_trial = t->launches;
    }
}

/* The host was the limit if the device took about as long as the launch did. The chain starts as if
 * it had been slow once, which has it timed. */
static void line_up_if_host_bound(const struct request *r) {
    struct stfi_tuner *t = r->tuner;
    struct stfi_backend *backend = r->planner->backend;
    double us = 0;
    bool ready = false;
    const stf_status status = stfi_gpu_read_stopwatch(backend, t->chains.stopwatch, &ready, &us);
    t->chains.awaits_time = status == STF_OK && !ready;
    if (t->chains.awaits_time)
        return;
    const bool is_host_bound =
        ready && us > t->chains.host_us * 0.8 && us < t->chains.host_us * 1.5;
    put_chains_off(t);
    if (status != STF_OK || !is_host_bound || t->trial.under_way ||
        (!t->forms[STFI_CHALLENGER] &&
         make_form(r, 0, STFI_ONE_CHAIN, &t->forms[STFI_CHALLENGER]) != STF_OK))
        return;
    choose_chains(t, backend, true);
    t->chains.unchained_us = us;
    t->chains.slow_runs = 1;
}

/* Only the second of two slow launches in a row gets a stopwatch, which is not free. */
static stf_status launch_on_clock(struct stfi_tuner *t, struct stfi_backend *backend,
                                  struct stfi_executable *executable, struct stfi_job *job) {
    const bool is_timed =
        t->chains.host_us != 0 && stfi_gpu_start_stopwatch(backend, &t->chains.stopwatch) == STF_OK;
    const uint64_t start = stfi_host_ns();
    const stf_status status = backend->ops->launch(backend, executable, job);
    const double us = (double)(stfi_host_ns() - start) / 1e3;
    const double each = us / job->plan->op_count;
    if (status != STF_OK || each * CHAINS_WIN_AT < CHAINED_US || each > LAUNCHED_US) {
        put_chains_off(t);
        return status;
    }
    t->chains.host_us = us;
    t->chains.awaits_time =
        is_timed && stfi_gpu_stop_stopwatch(backend, t->chains.stopwatch) == STF_OK;
    return STF_OK;
}

stf_status stfi_tuner_choose(struct stfi_tuner *t, const struct stfi_planner *planner,
                             struct stfi_job *job, struct stfi_form **form) {
    const struct request r = {t, planner, job};
    if (!t->forms[STFI_INCUMBENT]) {
        const stf_status status = make_form(&r, 0, STFI_UNCHAINED, &t->forms[STFI_INCUMBENT]);
        if (status != STF_OK)
            return status;
        t->next_trial =
            stfi_has_gpu(planner->backend) && !job->assignment ? FIRST_WAIT : UINT64_MAX;
        /* A graph's first launch also uploads it, and trials of passes need the challenger. */
        t->chains.next_trial =
            planner->settings.times_all && t->forms[STFI_INCUMBENT]->plan.could_line_up ? UINT64_MAX
                                                                                        : 1;
        stfi_lone_begin(&t->lone, t->forms[STFI_INCUMBENT]);
    }
    if (t->lone.awaits_time)
        stfi_lone_watch(&t->lone, planner->backend, t->launches);
    if (t->chains.awaits_time && t->chains.chosen)
        watch_chains(t, planner->backend);
    else if (t->chains.awaits_time)
        line_up_if_host_bound(&r);
    if (t->launches >= t->next_trial && !t->trial.under_way && t->lone.launches_left == 0)
        begin_trial(&r);

    unsigned way = 0;
    if (t->trial.under_way) {
        way = stfi_trial_next(&t->trial, planner->backend);
        if (!t->trial.under_way)
            end_trial(t, planner->backend);
    }
    const bool tries_shapes = t->trial.under_way && t->subject == STFI_TRYING_SHAPES;
    *form = t->forms[t->trial.under_way && !tries_shapes ? way : t->chains.chosen];
    job->plan = &(*form)->plan;
    const struct stfi_launch_choices choices = {
        .tried = tries_shapes ? t->step.launch->choice : NULL,
        .shape = t->step.shapes[tries_shapes ? way : 0],
        .cache_bytes = planner->backend->limits.cache_bytes,
        .cache_has_start = job->assignment ? NULL : &planner->backend->cache_has_start,
    };
    job->values = stfi_plan_values(job->plan, job->recorded, &choices);
    job->skips_graph =
        !t->trial.under_way && !job->probe && stfi_lone_skips_graph(&t->lone, *form, t->launches);
    return STF_OK;
}

stf_status stfi_tuner_launch(struct stfi_tuner *t, struct stfi_backend *backend,
                             const struct stfi_form *form, struct stfi_job *job, bool changed) {
    struct stfi_executable *executable = form->variants[0].executable;
    const bool times_lone_loop = stfi_lone_is_due(&t->lone, t->launches);
    t->launches++;
    if (job->skips_graph)
        return backend->ops->run_op(backend, (struct stfi_bound_job){job, NULL}, 0);
    if (t->trial.under_way)
        return stfi_trial_launch(&t->trial, backend, executable, job);
    if (times_lone_loop)
        return stfi_lone_launch_timed(&t->lone, backend, executable, job, t->launches);
    if (form->plan.could_line_up && form->is_graph && t->launches > t->chains.next_trial &&
        !t->chains.awaits_time && !job->probe)
        return launch_on_clock(t, backend, executable, job);
    if (t->chains.chosen && !t->chains.awaits_time &&
        ((changed && t->forms[STFI_INCUMBENT]->plan.could_chain) || t->chains.slow_runs != 0 ||
         t->launches % WATCH_EVERY == 0))
        return stfi_launch_timed(backend, executable, job, &t->chains.stopwatch,
                                 &t->chains.awaits_time);
    return backend->ops->launch(backend, executable, job);
}

void stfi_tuner_clear(struct stfi_tuner *t, struct stfi_backend *backend) {
    stfi_form_destroy(t->forms[STFI_INCUMBENT], backend);
    stfi_form_destroy(t->forms[STFI_CHALLENGER], backend);
    stfi_trial_free(&t->trial, backend);
    if (t->chains.stopwatch)
        stfi_gpu_free_stopwatch(backend, t->chains.stopwatch);
    if (t->lone.stopwatch)
        stfi_gpu_free_stopwatch(backend, t->lone.stopwatch);
    *t = (struct stfi_tuner){0};
}
