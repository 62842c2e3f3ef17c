/* Catching points that depend on each other through accesses that no checker sees, such as raw
 * subscripts: the loop is tried forwards and backwards, and must leave the same data. Updates that
 * commute would pass that, so half of the points are also tried alone. What they change must then
 * have its final value. */
#ifndef STF_LIB_CHECK_REVERSAL_H
#define STF_LIB_CHECK_REVERSAL_H

#include "lib/check/elements.h"
#include "lib/loop/host.h"

struct stfi_reversal {
    const stf_host_call *call;
    const struct stfi_description *description;
    const struct stfi_checked_datum *data; /* by parameter; all zero unless it is indexed */
    struct stfi_point_visitor *runner;     /* runs one point safely */
};

struct stfi_difference {
    const void *address; /* of an element that depends on the order, or NULL */
    unsigned param;
    int64_t writer[STF_MAX_RANK];
};

/* The loop must be self-contained, and have no atomics. Its data are left as they were. Returns
 * false when out of memory. */
bool stfi_try_reversal(const struct stfi_reversal *loop, struct stfi_difference *difference);

#endif
