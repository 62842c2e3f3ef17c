/* From a launch's stamps to when each operation ran. One in a loop's body has a span for each
 * iteration. */
#ifndef STF_LIB_TRACE_SPANS_H
#define STF_LIB_TRACE_SPANS_H

#include "lib/exec/job.h"
#include "lib/trace/run.h"

struct stfi_span {
    uint64_t start; /* in ns, on the host's clock */
    uint64_t length;
    uint32_t op;
};

/* All zero is none. */
struct stfi_spans {
    struct stfi_span *spans; /* by start */
    size_t count;
    uint64_t length; /* from the first start to the last end */
    uint64_t lost;   /* runs of operations for which the log had no room */
};

/* The device has a clock of its own, so the last stamp is taken to be from `finish`, which is when
 * the host saw the launch end. Returns false when out of memory, with nothing to free. */
bool stfi_spans_make(const struct stfi_probe *probe, uint32_t op_count, uint64_t finish,
                     struct stfi_spans *spans);

/* Measured task costs, for the engine's own use. */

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
