/* A probe: what a back end is asked to note about a launch that is being watched. */
#ifndef STF_LIB_BACKEND_PROBE_H
#define STF_LIB_BACKEND_PROBE_H

#include "lib/backend/job.h"
#include "lib/base/buffer.h"

/* Of one launch. Later ones are only counted. */
#define STFI_MAX_STAMPS (1U << 18)

/* The moment at which an operation began or ended, on the clock of whatever ran it. */
struct stfi_stamp {
    uint64_t ns;
    uint32_t op;
    uint32_t ends;
};

struct stfi_probe {
    /* Executables are built for one value of `timed`. */
    bool timed;
    struct stfi_buffer stamps;
    uint64_t lost_stamps;

    bool ranged; /* each operation is issued, run or added to a graph inside an NVTX range */

    /* By a marker's task: how often the submitting thread went on with what follows it. */
    uint64_t *passes;
};

/* The others only order, and are neither timed nor given a range. */
static inline bool stfi_op_works(const struct stfi_op *op) {
    return op->kind != STFI_NOTHING && !stfi_kind_marks(op->kind) && !stfi_kind_is_arena(op->kind);
}

uint64_t stfi_host_ns(void);

/* Stamps an operation that the calling thread runs. */
void stfi_probe_stamp(struct stfi_probe *probe, uint32_t op, bool ends);

/* Open and close the operation's range, if the job's probe is ranged. */
void stfi_probe_push(const struct stfi_job *job, const struct stfi_op *op);
void stfi_probe_pop(const struct stfi_job *job);

/* NVTX. Without it in the toolkit, or a tool that listens, these do nothing. Pushed ranges nest on
 * their thread; started ones need not. */
bool stfi_nvtx_is_built(void);
void stfi_nvtx_push(const char *name);
void stfi_nvtx_pop(void);
uint64_t stfi_nvtx_start(const char *name);
void stfi_nvtx_end(uint64_t range);

#endif
