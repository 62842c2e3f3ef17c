/* The engine's stamp kernel. It reads the real clock, so its times are in the order of the work. */
#include "stamp.h"

#include "call.h"
#include "kernel.h"

#include "graph/builtin/stamp.h"

#include <stdalign.h>
#include <string.h>
#include <time.h>

static void run_stamp(const struct sim_launch *launch, void *const *args) {
    const char *who = "the stamp kernel";
    struct stfi_stamp_request request;
    memcpy(&request, args[0], sizeof request);
    unsigned long long *count = sim_resolve(request.count, sizeof *count, launch->device, who);
    if (sim_has_faulted() || (*count)++ >= request.capacity)
        return;
    struct stfi_log_entry *entry =
        sim_resolve(request.entries + *count - 1, sizeof *entry, launch->device, who);
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now); /* not the host's clock, as a device's is not */
    if (!sim_has_faulted())
        *entry = (struct stfi_log_entry){(uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec,
                                         request.op, request.ends};
}

static const struct sim_param stamp_param = {sizeof(struct stfi_stamp_request),
                                             alignof(struct stfi_stamp_request), false};
const struct sim_stub sim_stamp_stub = {
    SIM_STUB_MAGIC, STFI_STAMP_KERNEL_NAME, &stamp_param, 1, false, run_stamp};
