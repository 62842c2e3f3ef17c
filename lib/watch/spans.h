/* From a launch's stamps to when each operation ran. One in a loop's body has a span for each
 * iteration. */
#ifndef STF_LIB_WATCH_SPANS_H
#define STF_LIB_WATCH_SPANS_H

#include "lib/backend/probe.h"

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

#endif
