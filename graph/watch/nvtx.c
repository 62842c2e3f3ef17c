/* NVTX is only headers, which find a tool at run time. A minimal toolkit lacks them. */
#include "lib/exec/job.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define IF_BUILT(call, otherwise) (call)
#else
#define IF_BUILT(call, otherwise) (otherwise)
#endif

bool stfi_nvtx_is_built(void) {
    return IF_BUILT(true, false);
}

void stfi_nvtx_push(const char *name) {
    (void)IF_BUILT(nvtxRangePushA(name), name);
}

void stfi_nvtx_pop(void) {
    (void)IF_BUILT(nvtxRangePop(), 0);
}

uint64_t stfi_nvtx_start(const char *name) {
    (void)name;
    return IF_BUILT(nvtxRangeStartA(name), 0);
}

void stfi_nvtx_end(uint64_t range) {
    IF_BUILT(nvtxRangeEnd(range), (void)range);
}
