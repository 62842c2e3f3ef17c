/* Issuing one operation of a spread epoch, with the copies that it needs. */
#ifndef STF_GRAPH_SPREAD_ISSUE_H
#define STF_GRAPH_SPREAD_ISSUE_H

#include "graph/spread/timing.h"
#include "graph/stream/issue.h"
#include "lib/backend/spread.h"

/* One launch. The issuer's job has bindings of its own, which are pointed at each operation's
 * stores just before it is issued. */
struct stfi_spread_issuer {
    struct stfi_issuer issuer;
    struct stfi_spread_lanes *lanes;
    struct stfi_binding *bindings;
    const uint32_t *served_words; /* by fetch: its task's argument that names the datum, or 0 */
    struct stfi_timing timing;
};

/* For anything but a marker, between a fork and a join. `after` follows the operation's parents,
 * and *done is set to follow the operation. */
stf_status stfi_spread_issue(struct stfi_spread_issuer *spread, uint32_t op,
                             const struct stfi_moment *after, struct stfi_moment *done);

/* As stfi_issue_marker, after a join. */
stf_status stfi_spread_issue_marker(struct stfi_spread_issuer *spread, uint32_t *op);

#endif
