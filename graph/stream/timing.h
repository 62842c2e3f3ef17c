/* Timing the tasks of a multi-device epoch, by events. Devices share no clock, so each counts from
 * when it passed the launch's fork. Nothing here fails: a time that cannot be had counts as lost.
 */
#ifndef STF_GRAPH_STREAM_TIMING_H
#define STF_GRAPH_STREAM_TIMING_H

#include "graph/stream/streams.h"

/* With a NULL probe, the functions do nothing. */
struct stfi_timer {
    struct stfi_probe *probe;
    cudaEvent_t starts[STF_MAX_DEVICES];
    struct stfi_buffer stamps;
};

/* Comes right after the first fork. */
void stfi_timer_start(struct stfi_timer *timing, struct stfi_streams *streams);

/* The stream is open. */
void stfi_timer_stamp(struct stfi_timer *timing, unsigned id, cudaStream_t stream, uint32_t op,
                      bool ends);

/* Follows the last join. Waits, hands the stamps to the probe, and frees all. */
void stfi_timer_end(struct stfi_timer *timing, const struct stfi_device *first);

#endif
