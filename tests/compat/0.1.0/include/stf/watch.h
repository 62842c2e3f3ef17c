/* Seeing what ran: a drawing of the DAG, a trace of task times, a summary, and a checking mode.
 *
 * All is off by default, and then costs nothing. Each setting has an environment variable, which
 * applies wherever the field is zero. A switch's variable is "on" or "off".
 *
 * A file is named by its path, or is "stderr". It is complete once the context is destroyed, or
 * stf_watch_configure stops naming it. A process never writes one file twice: the second context to
 * name "run.dot" gets "run.2.dot", and so on. Past 1,023 distinct names, a new one is numbered too.
 *
 * What goes wrong once an epoch has been launched cancels nothing, and is returned as a host task's
 * failure is (see stf/status.h): STF_ERROR_UNDECLARED_WRITE, STF_ERROR_FILE, or lack of memory. */
#ifndef STF_WATCH_H
#define STF_WATCH_H

#include <stf/arg.h>
#include <stf/status.h>

STF_BEGIN_C_

typedef struct stf_watch_params {
    /* STF_DOT: a file for the DAG of each distinct epoch, as Graphviz DOT. */
    const char *dot;

    /* STF_TRACE: a file for when each task ran, as JSON that Perfetto opens. Implies `times`. */
    const char *trace;

    /* STF_SUMMARY: a file for the hit rate, miss reasons, bytes copied and peak memory. */
    const char *summary;

    /* STF_OUTPUTS: a file for a checksum of each task's outputs, in program order, to compare two
     * runs with diff. Implies `check`. */
    const char *outputs;

    /* STF_DUMP: `outputs`, which must be named, also gets every element, in hexadecimal. */
    bool dump;

    /* STF_TIMES: measure each task, for the times and the critical path in `dot`. A submit then
     * waits for its epoch. Results do not change, nor does which loops are fused. */
    bool times;

    /* STF_CHECK: report a task that changes data it only declared to read. Tasks then run one at a
     * time inside the submit, as recorded, without the cache or the optimiser. */
    bool check;

    /* STF_NVTX: mark sections, epochs and tasks as NVTX ranges, for Nsight. It is an invalid
     * argument if stf was built with a toolkit that lacks NVTX. */
    bool nvtx;

    uint64_t reserved[8];
} stf_watch_params;

/* Replaces all settings, for the pending epoch too. NULL leaves those of the environment. A file
 * that is named as before carries on. If a new one cannot be opened, no setting changes. */
STF_API stf_status stf_watch_configure(stf_context *ctx, const stf_watch_params *params);

/* Opens a section, which groups the tasks recorded until the matching pop. The name is copied.
 * Sections nest up to 64 deep, may span epochs and the ends of blocks, and have no effect on the
 * cache or on results. A recording keeps those opened in it, and runs inside those that are open
 * when it is launched. They are the context's, whichever thread opens them. A push that fails opens
 * nothing, and does not fail the epoch. */
STF_API stf_status stf_section_push(stf_context *ctx, const char *name);
STF_API stf_status stf_section_pop(stf_context *ctx);

/* Whether a datum, with its tiles, appears in `outputs`. By default it does. Leave out data that
 * are large, or that differ from run to run. */
STF_API stf_status stf_data_set_checksummed(stf_context *ctx, stf_data data, bool checksummed);

STF_END_C_

#endif
