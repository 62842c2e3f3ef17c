#include "clock.cuh"
#include "stamp.h"

/* Taking a slot is kept out of the interval that two stamps enclose. */
extern "C" __global__ void stf_stamp(const stfi_stamp_request request) {
    const uint64_t arrival = now();
    const unsigned long long slot = atomicAdd(request.count, 1ULL);
    if (slot < request.capacity)
        request.entries[slot] = {request.ends ? arrival : now(), request.op, request.ends};
}
