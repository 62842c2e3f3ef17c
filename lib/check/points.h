/* Running a loop on the host in the checking mode: one point at a time, with a look at each
 * STF_AT. */
#ifndef STF_LIB_CHECK_POINTS_H
#define STF_LIB_CHECK_POINTS_H

#include "lib/data/datum.h"
#include "lib/ir/loop.h"

#include <stf/host.h>

struct stfi_loop_check {
    const struct stfi_description *description;
    const struct stfi_datum *data[STF_MAX_LOOP_PARAMS]; /* NULL for a value */
    const struct stfi_datum *wholes[STF_MAX_LOOP_PARAMS];

    /* These are results, and start as zero. */
    struct stfi_error finding; /* the first */
    unsigned param;            /* that it is about */
    bool lacked_memory;        /* so the loop may not have run */
};

/* The call is as stfi_loop_on_host gets it, and so is the result. */
int stfi_check_loop(const stf_host_call *call, struct stfi_loop_check *check);

/* Takes the place of stfi_loop_on_host. The frame's `with.counters` is an stfi_loop_check. */
int stfi_check_loop_on_host(const stf_host_call *call);

#endif
