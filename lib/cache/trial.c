#include "lib/cache/trial.h"

enum { LAUNCHES_PER_SLOT = 2 };

/* A challenger is dropped once it has been this much slower, which is more than noise. */
#define HOPELESS_RATIO 1.25

/* If two times of one way differ by more, the epoch's work may vary. */
#define STEADY_RATIO 1.25

static bool is_in(unsigned ways, unsigned way) {
    return ways >> way & 1;
}

static void begin_round(struct stfi_trial *trial) {
    trial->launches = 0;
    trial->slots[0] = 0;
    trial->slot_count = 1;
    for (unsigned way = 1; way < STFI_MAX_WAYS; way++)
        if (is_in(trial->challengers, way))
            trial->slots[trial->slot_count++] = (uint8_t)way;
    trial->slots[trial->slot_count++] = 0;
}

void stfi_trial_begin(struct stfi_trial *trial, unsigned challengers, double winning_ratio) {
    trial->under_way = true;
    trial->failed = false;
    trial->chosen = trial->round = trial->steady_rounds = 0;
    trial->lost_us = 0;
    trial->challengers = challengers;
    trial->winning_ratio = winning_ratio;
    begin_round(trial);
}

static void give_up(struct stfi_trial *trial) {
    trial->under_way = false;
    trial->failed = true;
    trial->chosen = 0;
}

/* The median, or of two the greater. */
static double typical_ratio(const struct stfi_trial *trial, unsigned way) {
    double least = trial->ratios[way][0];
    double second = least;
    for (unsigned round = 1; round < trial->round; round++) {
        const double ratio = trial->ratios[way][round];
        if (ratio < least) {
            second = least;
            least = ratio;
        } else if (round == 1 || ratio < second) {
            second = ratio;
        }
    }
    return second;
}

/* Two rounds in which a way does not win settle its median. */
static bool may_still_win(const struct stfi_trial *trial, unsigned way) {
    unsigned losses = 0;
    for (unsigned round = 0; round < trial->round; round++)
        losses += trial->ratios[way][round] >= trial->winning_ratio;
    return losses < 2 && (trial->round > 1 || trial->ratios[way][0] < HOPELESS_RATIO);
}

static void note_time(struct stfi_time_range *range, double us, bool is_first) {
    range->least = is_first || us < range->least ? us : range->least;
    range->most = is_first || us > range->most ? us : range->most;
}

/* An incumbent that waits for the host is unsteady even if the work is not. The winner's own times
 * then show that, and all of them must beat the incumbent's best. */
static bool has_verdict(const struct stfi_trial *trial) {
    const struct stfi_time_range winner = trial->ranges[trial->chosen];
    return 2 * trial->steady_rounds >= trial->round ||
           (trial->chosen != 0 && winner.most <= STEADY_RATIO * winner.least &&
            winner.most < trial->winning_ratio * trial->incumbent_us);
}

static void end_round(struct stfi_trial *trial, const double *us) {
    const double first = us[0];
    const double last = us[trial->slot_count - 1];
    const double least = first < last ? first : last;
    trial->steady_rounds += first + last - least <= STEADY_RATIO * least;
    if (trial->round == 0 || least < trial->incumbent_us)
        trial->incumbent_us = least;
    trial->round++;

    double best = trial->winning_ratio;
    trial->chosen = 0;
    for (unsigned slot = 1; slot + 1 < trial->slot_count; slot++) {
        const unsigned way = trial->slots[slot];
        trial->ratios[way][trial->round - 1] = us[slot] / trial->incumbent_us;
        note_time(&trial->ranges[way], us[slot], trial->round == 1);
        trial->lost_us += us[slot] > least ? LAUNCHES_PER_SLOT * (us[slot] - least) : 0;
        if (!may_still_win(trial, way)) {
            trial->challengers &= ~(1U << way);
        } else if (typical_ratio(trial, way) < best) {
            best = typical_ratio(trial, way);
            trial->chosen = way;
        }
    }
    trial->under_way = trial->challengers != 0 && trial->round < STFI_TRIAL_ROUNDS;
    if (trial->under_way)
        begin_round(trial);
    else if (!has_verdict(trial))
        give_up(trial);
}

/* The last launch finishes last, so one query says whether all times are there. */
static void collect(struct stfi_trial *trial, struct stfi_backend *backend) {
    double us[STFI_MAX_WAYS + 1] = {0};
    for (unsigned slot = trial->slot_count; slot-- > 0;) {
        bool ready = false;
        if (stfi_gpu_read_stopwatch(backend, trial->stopwatches[slot], &ready, &us[slot]) !=
                STF_OK ||
            (ready && us[slot] <= 0)) {
            give_up(trial);
            return;
        }
        if (!ready)
            return;
    }
    end_round(trial, us);
}

static bool is_launching_round(const struct stfi_trial *trial) {
    return trial->under_way && trial->launches < LAUNCHES_PER_SLOT * trial->slot_count;
}

unsigned stfi_trial_next(struct stfi_trial *trial, struct stfi_backend *backend) {
    if (trial->under_way && trial->failed)
        give_up(trial);
    if (trial->under_way && !is_launching_round(trial))
        collect(trial, backend);
    return is_launching_round(trial) ? trial->slots[trial->launches / LAUNCHES_PER_SLOT]
                                     : trial->chosen;
}

stf_status stfi_launch_timed(struct stfi_backend *backend, struct stfi_executable *executable,
                             struct stfi_job *job, struct stfi_stopwatch **stopwatch, bool *timed) {
    const bool started = stfi_gpu_start_stopwatch(backend, stopwatch) == STF_OK;
    const stf_status status = backend->ops->launch(backend, executable, job);
    *timed = status == STF_OK && started && stfi_gpu_stop_stopwatch(backend, *stopwatch) == STF_OK;
    return status;
}

stf_status stfi_trial_launch(struct stfi_trial *trial, struct stfi_backend *backend,
                             struct stfi_executable *executable, struct stfi_job *job) {
    if (!is_launching_round(trial) || ++trial->launches % LAUNCHES_PER_SLOT != 0)
        return backend->ops->launch(backend, executable, job);
    bool timed = false;
    const stf_status status =
        stfi_launch_timed(backend, executable, job,
                          &trial->stopwatches[trial->launches / LAUNCHES_PER_SLOT - 1], &timed);
    trial->failed |= !timed;
    return status;
}

void stfi_trial_free(struct stfi_trial *trial, struct stfi_backend *backend) {
    for (unsigned slot = 0; slot <= STFI_MAX_WAYS; slot++)
        if (trial->stopwatches[slot])
            stfi_gpu_free_stopwatch(backend, trial->stopwatches[slot]);
    *trial = (struct stfi_trial){0};
}
