/* An epoch that is one kernel of loops. Launched by itself, the kernel overlaps the one before it,
 * which saves the device 1 us, and it needs no patch. But that costs the host about 1.5 us more
 * than a graph. So the epoch does without its graph only while the host has that much time to
 * spare.
 *
 * That is measured over a window of launches, on both clocks. A stopwatch around one short kernel
 * would show mostly its own cost, which differs between machines. */
#ifndef STF_LIB_CACHE_LONE_H
#define STF_LIB_CACHE_LONE_H

#include "lib/cache/form.h"

struct stfi_lone {
    unsigned wins;   /* windows in a row in which the host had the time */
    unsigned losses; /* and in which it had not */
    uint64_t next_window;

    struct stfi_stopwatch *stopwatch;
    unsigned launches_left; /* of the open window, or 0 */
    bool awaits_time;
    uint64_t host_ns; /* when the window opened, and then how long it took */
};

/* For an epoch's first form. Any epoch may have one, and is then never due. */
void stfi_lone_begin(struct stfi_lone *lone, const struct stfi_form *form);

/* Takes a time that has arrived. `launches` counts the epoch's so far, here and below. */
void stfi_lone_watch(struct stfi_lone *lone, struct stfi_backend *backend, uint64_t launches);

/* Whether the next launch belongs in a window. */
static inline bool stfi_lone_is_due(const struct stfi_lone *lone, uint64_t launches) {
    return launches >= lone->next_window && !lone->awaits_time;
}

bool stfi_lone_skips_graph(const struct stfi_lone *lone, const struct stfi_form *form,
                           uint64_t launches);

/* For a launch that is due. A failure to time it is no failure of the launch. */
stf_status stfi_lone_launch_timed(struct stfi_lone *lone, struct stfi_backend *backend,
                                  struct stfi_executable *executable, struct stfi_job *job,
                                  uint64_t launches);

#endif
