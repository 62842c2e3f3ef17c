/* An epoch that is one kernel of loops. Launched by itself, the kernel overlaps the one before it,
 * which saves the device 1 us, and it needs no patch. But that costs the host about 3 us, and a
 * graph half as much. So the epoch does without its graph only while it is timed as long enough. */
#ifndef STF_LIB_CACHE_LONE_H
#define STF_LIB_CACHE_LONE_H

#include "lib/cache/form.h"
#include "lib/cache/trial.h"

struct stfi_lone {
    bool is_long;
    unsigned long_runs; /* in a row */
    unsigned doubts;    /* times in a row that may have been mostly the host's */
    uint64_t next_timing;
    double device_us; /* as last timed */
    double host_us;   /* the least that a launch without the graph has taken */
    unsigned host_samples;

    struct stfi_stopwatch *stopwatch;
    bool awaits_time;
    bool was_queued; /* the launch that is being timed */
};

/* For an epoch's first form. Any epoch may have one, and is then never long nor due. */
void stfi_lone_begin(struct stfi_lone *lone, const struct stfi_form *form);

/* Takes a time that has arrived. `launches` counts the epoch's so far, here and below. */
void stfi_lone_watch(struct stfi_lone *lone, struct stfi_backend *backend, uint64_t launches);

static inline bool stfi_lone_is_due(const struct stfi_lone *lone, uint64_t launches) {
    return launches >= lone->next_timing && !lone->awaits_time;
}

bool stfi_lone_skips_graph(const struct stfi_lone *lone, const struct stfi_form *form,
                           uint64_t launches);

stf_status stfi_lone_launch(struct stfi_lone *lone, struct stfi_backend *backend,
                            const struct stfi_job *job);

/* For a launch that is due. */
stf_status stfi_lone_launch_timed(struct stfi_lone *lone, struct stfi_backend *backend,
                                  struct stfi_executable *executable, struct stfi_job *job,
                                  uint64_t launches);

#endif
