/* The courier: copies a scattered datum's elements between stores, as its directory says they are
 * needed. Its functions are called between a fork and a join of the lanes.
 *
 * Each takes the moment that the plan's edges give. That follows whatever wrote those elements, and
 * whatever read their older contents. It does not cover the copies made for other readers, which is
 * what a datum's arrivals are for. Each then adds to the moment what it has queued. */
#ifndef STF_GRAPH_SPREAD_COURIER_H
#define STF_GRAPH_SPREAD_COURIER_H

#include "graph/builtin/mover.h"
#include "graph/spread/lanes.h"

struct stfi_courier {
    struct stfi_spread_lanes *lanes;
    const struct stfi_datum *whole;
    const struct stfi_moment *after;
    struct stfi_moment *done;
};

/* Makes the part valid in the store. */
stf_status stfi_courier_bring(const struct stfi_courier *courier, const struct stfi_part *part,
                              unsigned store);

/* A plan's fetches: from the stores to the datum's host copy, and from that to a store. */
stf_status stfi_courier_download(const struct stfi_courier *courier, const struct stfi_part *part);
stf_status stfi_courier_upload(const struct stfi_courier *courier, const struct stfi_part *part,
                               unsigned store);

/* Brings all of a datum to device 0, in the order of the context's stream. It forks and joins. */
stf_status stfi_gather(struct stfi_spread_lanes *lanes, const struct stfi_datum *whole);

#endif
