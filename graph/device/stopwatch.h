/* Timing what is queued on the context's stream. lib/exec/gpu.h describes these. */
#ifndef STF_GRAPH_DEVICE_STOPWATCH_H
#define STF_GRAPH_DEVICE_STOPWATCH_H

#include "graph/device/device.h"

struct stfi_stopwatch;

stf_status stfi_stopwatch_start(const struct stfi_device *device, struct stfi_stopwatch **watch);
stf_status stfi_stopwatch_stop(const struct stfi_device *device, struct stfi_stopwatch *watch);
stf_status stfi_stopwatch_read(const struct stfi_device *device, const struct stfi_stopwatch *watch,
                               bool *ready, double *us);
void stfi_stopwatch_free(const struct stfi_device *device, struct stfi_stopwatch *watch);

#endif
