/* Measured task costs, for the engine's own use. */
#ifndef STF_LIB_WATCH_COSTS_H
#define STF_LIB_WATCH_COSTS_H

#include "lib/watch/run.h"
#include "lib/watch/spans.h"

/* One run of one task. Its site's name lasts only for the call. */
struct stfi_cost {
    uint32_t task; /* as recorded, from 0 */
    stf_site site;
    size_t bytes; /* of its data; 0 if it is fused */
    enum stfi_kind kind;
    const struct stfi_call *call; /* its function and grid; NULL for a copy, fill or upload */
    bool fused;                   /* the call and the time are those of a kernel that it leads */
    uint64_t ns;
};

/* Called on the submitting thread, before the epoch settles. */
struct stfi_cost_listener {
    void (*hear)(void *user, const struct stfi_cost *cost);
    void *user;
};

void stfi_costs_tell(struct stfi_cost_listener listener, const struct stfi_run *run,
                     const struct stfi_spans *spans);

#endif
