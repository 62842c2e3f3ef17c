/* Timing the tasks of a spread epoch, by events. Devices share no clock, so each counts from when
 * it passed the launch's fork. Nothing here fails: a time that cannot be had counts as lost. */
#ifndef STF_GRAPH_SPREAD_TIMING_H
#define STF_GRAPH_SPREAD_TIMING_H

#include "graph/spread/lanes.h"
#include "lib/backend/probe.h"

/* With a NULL probe, the functions do nothing. */
struct stfi_timing {
    struct stfi_probe *probe;
    cudaEvent_t starts[STF_MAX_DEVICES];
    struct stfi_buffer stamps;
};

/* Comes right after the first fork. */
void stfi_timing_start(struct stfi_timing *timing, struct stfi_spread_lanes *lanes);

/* The lane is open. */
void stfi_timing_stamp(struct stfi_timing *timing, unsigned lane, cudaStream_t stream, uint32_t op,
                       bool ends);

/* Follows the last join. Waits, hands the stamps to the probe, and frees all. */
void stfi_timing_end(struct stfi_timing *timing, const struct stfi_device *first);

#endif
