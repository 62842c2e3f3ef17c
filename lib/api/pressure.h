/* Memory pressure: what gives way when the device is short, and in which order. All here is called
 * between enter and leave. */
#ifndef STF_LIB_API_PRESSURE_H
#define STF_LIB_API_PRESSURE_H

#include "lib/record/spilling.h"

/* All zero until memory has run out. */
struct stfi_pressure {
    size_t limit; /* the most device memory that the context could hold then, cap aside; or 0 */
    struct stfi_spill_choices choices;
    unsigned evictions; /* by stfi_make_room, for the call in hand */
    bool device_was_short;
};

/* Frees what memory the context is not using, and waits to do so. The second also frees the copies
 * that hold nothing that the other place lacks. */
stf_status stfi_release_idle_memory(stf_context *ctx);
stf_status stfi_release_spare_copies(stf_context *ctx);

/* Forgets what running out has shown. */
void stfi_pressure_reset(struct stfi_pressure *pressure);

/* Says whether to try again what has given *status. If that is a lack of memory, it frees a little
 * more with each attempt: first what is idle or that the host has too, then cached graphs, the
 * stalest first, and then data that no pending task uses on the device. If that fails, *status is
 * its failure. `attempts` starts at 0. */
bool stfi_make_room(stf_context *ctx, unsigned *attempts, stf_status *status);

/* In place of stfi_launch_making_room, in a context that has a cap or a limit: makes room
 * beforehand. */
stf_status stfi_launch_within_limit(stf_context *ctx, struct stfi_epoch *epoch,
                                    struct stfi_job *job);

/* Whether a launch has run nothing for lack of memory. */
static inline bool stfi_is_short(stf_status status, const struct stfi_job *job) {
    return status == STF_ERROR_OUT_OF_MEMORY && !job->ran_in_part;
}

/* After such a launch: makes room, or else spills. */
stf_status stfi_launch_after_shortage(stf_context *ctx, struct stfi_epoch *epoch,
                                      struct stfi_job *job);

/* Adds to ctx->error what is held and what is wanted. `epoch` may be NULL. */
void stfi_explain_shortage(stf_context *ctx, const struct stfi_epoch *epoch);

#endif
