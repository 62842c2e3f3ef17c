#include "lib/backend/probe.h"

#include <time.h>

uint64_t stfi_host_ns(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* fails only for a clock that does not exist */
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void stfi_probe_stamp(struct stfi_probe *probe, uint32_t op, bool ends) {
    if (!probe->timed)
        return;
    const bool full = probe->lost_stamps != 0 ||
                      probe->stamps.size == STFI_MAX_STAMPS * sizeof(struct stfi_stamp);
    struct stfi_stamp *stamp = full ? NULL : stfi_buffer_extend(&probe->stamps, sizeof *stamp);
    if (stamp)
        *stamp = (struct stfi_stamp){stfi_host_ns(), op, ends};
    else
        probe->lost_stamps++;
}

void stfi_probe_push(const struct stfi_job *job, const struct stfi_op *op) {
    if (!job->probe->ranged)
        return;
    const char *name = stfi_origin_site(&job->origins[op->task], job->labels).name;
    if (op->kind == STFI_FETCH_BLOCK || op->kind == STFI_FETCH_WALK)
        name = "inserted copy";
    stfi_nvtx_push(name ? name : "task");
}

void stfi_probe_pop(const struct stfi_job *job) {
    if (job->probe->ranged)
        stfi_nvtx_pop();
}
