/* The tuner: the forms of a cache entry, and the trials that decide how it is launched. It holds
 * one trial at a time, in this order:
 *
 *     without a pass   only if the user has opted in, as these can change bits
 *     chains           which suit a wide epoch of tiny kernels, and not an uneven one
 *     launch shapes    of each kernel
 *
 * The work may change, so chains are tried again after a while, or else watched.
 *
 * A graph with branches takes the host longer to launch than a single chain does. If that is all
 * that a narrow epoch waits for, it becomes one chain with no trial, and is then watched. */
#ifndef STF_LIB_CACHE_TUNER_H
#define STF_LIB_CACHE_TUNER_H

#include "lib/cache/form.h"
#include "lib/cache/lone.h"
#include "lib/cache/shapes.h"

enum { STFI_INCUMBENT, STFI_CHALLENGER, STFI_FORMS };

/* All zero before an epoch's first launch. */
struct stfi_tuner {
    struct stfi_form *forms[STFI_FORMS]; /* NULL until needed. A chained one stays the challenger */
    unsigned passes_off;                 /* by trials */
    enum stfi_driven drives_regions;     /* CUDA has refused them as conditional nodes */
    bool runs_in_order;

    uint64_t launches;
    uint64_t next_trial;    /* none begins before that many launches */
    uint64_t owed_launches; /* without a trial, for the time that trials have lost */
    struct stfi_trial trial;
    enum { STFI_TRYING_PASS, STFI_TRYING_CHAINS, STFI_TRYING_SHAPES } subject;

    unsigned next_pass;
    size_t next_shaped;
    unsigned failed_trials;
    struct stfi_shape_step step;

    struct {
        bool chosen;
        unsigned trials;
        uint64_t next_trial;
        double unchained_us;
        unsigned slow_runs; /* in a row */
        struct stfi_stopwatch *stopwatch;
        bool awaits_time;
        double host_us; /* of the latest launch, if a single chain might run in that time */
    } chains;

    struct stfi_lone lone;
};

/* Finds or makes the form for this launch, and gives the job its plan and values. */
stf_status stfi_tuner_choose(struct stfi_tuner *tuner, const struct stfi_planner *planner,
                             struct stfi_job *job, struct stfi_form **form);

/* Launches that form's first variant, unless the job skips its graph. `changed` says that its
 * values are not its last launch's. */
stf_status stfi_tuner_launch(struct stfi_tuner *tuner, struct stfi_backend *backend,
                             const struct stfi_form *form, struct stfi_job *job, bool changed);

/* Back to all zero. */
void stfi_tuner_clear(struct stfi_tuner *tuner, struct stfi_backend *backend);

#endif
