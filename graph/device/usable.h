/* Whether stf can use a GPU here, and if not, why and what to do. STF_ERROR_NO_GPU lets a default
 * context run on the host, whose description then has the message. */
#ifndef STF_GRAPH_DEVICE_USABLE_H
#define STF_GRAPH_DEVICE_USABLE_H

#include "graph/device/check.h"

/* Succeeds only if there is at least one. */
stf_status stfi_count_devices(int *count, struct stfi_error *error);

stf_status stfi_check_usable(const struct cudaDeviceProp *properties, struct stfi_error *error);

#endif
