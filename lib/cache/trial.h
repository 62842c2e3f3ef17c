/* Whether a wide epoch runs faster as a few chains. Many tiny kernels do, and uneven ones can be
 * far slower. Both have one key, so some launches of each form are timed, without waiting for them.
 */
#ifndef STF_LIB_CACHE_TRIAL_H
#define STF_LIB_CACHE_TRIAL_H

#include "lib/exec/gpu.h"

enum stfi_chaining { STFI_UNCHAINED, STFI_CHAINED, STFI_CHAININGS };

/* All zero before an epoch's second launch. */
struct stfi_trial {
    enum stfi_chaining chosen;
    bool under_way;
    uint64_t launches;  /* since the last trial ended */
    unsigned ended;     /* trials so far */
    unsigned slow_runs; /* of the chosen chained form, in a row */
    unsigned samples[STFI_CHAININGS];
    double least_us[STFI_CHAININGS];

    struct stfi_stopwatch *stopwatch;
    enum stfi_chaining timed;
    bool times_next; /* the launch in hand */
    bool awaits_time;
};

static inline bool stfi_trial_has_begun(const struct stfi_trial *trial) {
    return trial->under_way || trial->ended != 0;
}

/* The form for the next launch. */
enum stfi_chaining stfi_trial_next(struct stfi_trial *trial, struct stfi_backend *backend);

/* Launches that form, or the only one. `changed` says that its values are not its last launch's. */
stf_status stfi_trial_launch(struct stfi_trial *trial, struct stfi_backend *backend,
                             struct stfi_executable *executable, struct stfi_job *job,
                             bool changed);

/* Back to all zero. */
void stfi_trial_end(struct stfi_trial *trial, struct stfi_backend *backend);

#endif
