/* A trial: which of a few ways to launch an epoch is the fastest. It serves every timed choice.
 *
 * Real launches are timed, and nothing waits for them. A round times the incumbent, each
 * challenger, and the incumbent again. Until its times arrive, launches take the best way so far.
 */
#ifndef STF_LIB_CACHE_TRIAL_H
#define STF_LIB_CACHE_TRIAL_H

#include "lib/exec/gpu.h"

enum { STFI_MAX_WAYS = 9, STFI_TRIAL_ROUNDS = 3 };

/* All zero is one that has ended. Way 0 is the incumbent. */
struct stfi_trial {
    bool under_way;
    bool failed; /* to time a launch, or to get times that agree */
    unsigned chosen;
    unsigned challengers; /* a bit for each that may still win */
    double winning_ratio;
    double incumbent_us; /* its least time */
    double lost_us;      /* to slower ways */

    unsigned round;
    double ratios[STFI_MAX_WAYS][STFI_TRIAL_ROUNDS];
    unsigned steady_rounds;
    struct stfi_time_range {
        double least, most;
    } ranges[STFI_MAX_WAYS]; /* of each challenger's times */

    /* The round in hand. Each slot has a launch that takes the change, and then one that is timed.
     */
    uint8_t slots[STFI_MAX_WAYS + 1];
    unsigned slot_count;
    unsigned launches;
    struct stfi_stopwatch *stopwatches[STFI_MAX_WAYS + 1];
};

/* A challenger wins if its time over the incumbent's is typically under `winning_ratio`. */
void stfi_trial_begin(struct stfi_trial *trial, unsigned challengers, double winning_ratio);

/* The way for the next launch. This is where a trial ends. */
unsigned stfi_trial_next(struct stfi_trial *trial, struct stfi_backend *backend);

/* Launches that way. A failure to time it ends the trial, and is no failure of the launch. */
stf_status stfi_trial_launch(struct stfi_trial *trial, struct stfi_backend *backend,
                             struct stfi_executable *executable, struct stfi_job *job);

/* Launches with a stopwatch. *timed says whether that has worked. */
stf_status stfi_launch_timed(struct stfi_backend *backend, struct stfi_executable *executable,
                             struct stfi_job *job, struct stfi_stopwatch **stopwatch, bool *timed);

/* Back to all zero. */
void stfi_trial_free(struct stfi_trial *trial, struct stfi_backend *backend);

#endif
