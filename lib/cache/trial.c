#include "lib/cache/trial.h"

enum {
    FIRST_WAIT = 8,    /* launches before the first trial, which cost about as much as it does */
    LATER_WAIT = 1024, /* before the second, as the work may change; then twice as many each time */
    MOST_DOUBLINGS = 20,
    SAMPLES = 3,
    CHECK_EVERY = 64 /* launches of a chosen chained form */
};

/* The chained form must beat the unchained one by more than noise. A far slower one ends the trial
 * early, but not at its first launch, which also uploads it and takes ten times as long. */
#define WINNING_RATIO 0.9
#define HOPELESS_RATIO 4

static void decide(struct stfi_trial *trial, enum stfi_chaining chosen) {
    trial->chosen = chosen;
    trial->under_way = false;
    trial->launches = 0;
    trial->slow_runs = 0;
    trial->ended += trial->ended < MOST_DOUBLINGS;
}

static void take_sample(struct stfi_trial *trial, double us) {
    double *least = trial->least_us;
    if (trial->samples[trial->timed]++ == 0 || us < least[trial->timed])
        least[trial->timed] = us;
    if (trial->timed == STFI_UNCHAINED || trial->samples[STFI_CHAINED] == 1)
        return;
    if (least[STFI_CHAINED] > HOPELESS_RATIO * least[STFI_UNCHAINED])
        decide(trial, STFI_UNCHAINED);
    else if (trial->samples[STFI_CHAINED] == SAMPLES)
        decide(trial, least[STFI_CHAINED] < WINNING_RATIO * least[STFI_UNCHAINED] ? STFI_CHAINED
                                                                                  : STFI_UNCHAINED);
}

/* The chained form stays only while it beats what the unchained one once took. */
static void check_chained(struct stfi_trial *trial, double us) {
    trial->slow_runs = us > trial->least_us[STFI_UNCHAINED] ? trial->slow_runs + 1 : 0;
    if (trial->slow_runs == SAMPLES)
        decide(trial, STFI_UNCHAINED);
}

static void collect(struct stfi_trial *trial, struct stfi_backend *backend) {
    double us = 0;
    bool ready = false;
    const stf_status status = stfi_gpu_read_stopwatch(backend, trial->stopwatch, &ready, &us);
    trial->awaits_time = status == STF_OK && !ready;
    if (status != STF_OK)
        decide(trial, STFI_UNCHAINED);
    else if (ready && trial->under_way)
        take_sample(trial, us);
    else if (ready)
        check_chained(trial, us);
}

static bool is_due(const struct stfi_trial *trial) {
    const uint64_t wait =
        trial->ended == 0 ? FIRST_WAIT : (uint64_t)LATER_WAIT << (trial->ended - 1);
    return trial->chosen == STFI_UNCHAINED && !trial->under_way && trial->launches >= wait;
}

/* One launch at a time is timed. The others meanwhile take the form that is known to be safe. */
enum stfi_chaining stfi_trial_next(struct stfi_trial *trial, struct stfi_backend *backend) {
    trial->launches++;
    if (trial->awaits_time)
        collect(trial, backend);
    if (is_due(trial)) {
        trial->under_way = true;
        trial->samples[STFI_UNCHAINED] = trial->samples[STFI_CHAINED] = 0;
    }
    trial->times_next = false;
    if (trial->awaits_time)
        return trial->chosen;
    if (trial->under_way) {
        trial->times_next = true;
        return trial->timed =
                   trial->samples[STFI_UNCHAINED] < SAMPLES ? STFI_UNCHAINED : STFI_CHAINED;
    }
    trial->times_next = trial->chosen == STFI_CHAINED &&
                        (trial->slow_runs != 0 || trial->launches % CHECK_EVERY == 0);
    return trial->chosen;
}

stf_status stfi_trial_launch(struct stfi_trial *trial, struct stfi_backend *backend,
                             struct stfi_executable *executable, struct stfi_job *job,
                             bool changed) {
    if (!trial->times_next && !(changed && trial->chosen == STFI_CHAINED && !trial->awaits_time))
        return backend->ops->launch(backend, executable, job);

    const bool started = stfi_gpu_start_stopwatch(backend, &trial->stopwatch) == STF_OK;
    const stf_status status = backend->ops->launch(backend, executable, job);
    if (status != STF_OK)
        return status;
    trial->awaits_time = started && stfi_gpu_stop_stopwatch(backend, trial->stopwatch) == STF_OK;
    if (!trial->awaits_time) /* which is no reason to fail the epoch */
        decide(trial, STFI_UNCHAINED);
    return STF_OK;
}

void stfi_trial_end(struct stfi_trial *trial, struct stfi_backend *backend) {
    if (trial->stopwatch)
        stfi_gpu_free_stopwatch(backend, trial->stopwatch);
    *trial = (struct stfi_trial){0};
}
