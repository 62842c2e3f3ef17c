/* Seeing what ran: a drawing of the DAG, a trace of task times, a summary, and a checking mode.
 *
 * Everything here is off by default, and then costs nothing. Each setting has an environment
 * variable, which applies if the field is zero. For a bool, the variable is "on" or "off".
 *
 * One file setting has only a variable. STF_EXPLAIN reports the kernels that each distinct epoch's
 * loops have become, and why they were not fused further. It also says what makes a region
 * host-driven.
 *
 * A file setting is a path, or "stderr". The file is complete once the context is destroyed, or
 * once stf_watch_configure stops naming it. A process never overwrites a file that it has written:
 *
 * - The second context to name "run.dot" writes "run.2.dot", and so on.
 * - Once a process has used 1,023 distinct names, new names are numbered too.
 * - A child of fork leaves its parent's files alone. Its first epoch in an inherited context starts
 *   new files, which are numbered in the same way.
 *
 * Some errors can arise here after an epoch has been launched: what the checking mode finds,
 * STF_ERROR_FILE and STF_ERROR_OUT_OF_MEMORY. They cancel nothing, and are returned in the same way
 * as a host task's failure (see stf/status.h). */
#ifndef STF_WATCH_H
#define STF_WATCH_H

#include <stf/arg.h>
#include <stf/status.h>

STF_BEGIN_C_

typedef struct stf_watch_params {
    /* STF_DOT: a file for the DAG of each distinct epoch, as Graphviz DOT. */
    const char *dot;

    /* STF_TRACE: a file for the timeline of tasks, as JSON that Perfetto opens. Implies `times`. */
    const char *trace;

    /* STF_SUMMARY: a file for the hit rate, miss reasons, bytes copied and peak memory. */
    const char *summary;

    /* STF_OUTPUTS: a file for the checksums of each task's outputs, in program order. Use diff on
     * two such files to find where two runs diverge. Implies `check`. */
    const char *outputs;

    /* STF_DUMP: also writes every element to `outputs`, in hexadecimal. `outputs` must be set. */
    bool dump;

    /* STF_TIMES: times each task, and shows the times and the critical path in `dot`. Every submit
     * then waits for its epoch. Timing changes neither the results nor which loops are fused. */
    bool times;

    /* STF_CHECK: the checking mode. A task that changes data which it declared only to read gives
     * STF_ERROR_UNDECLARED_WRITE. In an STF_LOOP, an STF_AT that is out of range or beyond its
     * declaration gives STF_ERROR_OUT_OF_RANGE, a point that touches what another writes gives
     * STF_ERROR_DATA_RACE, and one that leaves out part of an STF_POINT_OUT gives
     * STF_ERROR_NEVER_WRITTEN. Tasks run one at a time inside the submit, in program order, without
     * the cache or the optimiser. */
    bool check;

    /* STF_NVTX: marks sections, epochs and tasks as NVTX ranges, for Nsight. It gives
     * STF_ERROR_INVALID_ARGUMENT if stf was built with a toolkit that lacks NVTX. */
    bool nvtx;

    uint64_t reserved[8];
} stf_watch_params;

/* Replaces all of these settings, for the pending epoch too. NULL leaves only those of the
 * environment. A file whose name has not changed stays open. If a new file cannot be opened, no
 * setting changes. */
STF_API stf_status stf_watch_configure(stf_context *ctx, const stf_watch_params *params);

/* A section is a named group of the tasks that are recorded between a push and its matching pop. It
 * appears in the drawing and as an NVTX range, and has no effect on the cache or on results.
 *
 * - The name is copied, up to its first 103 bytes.
 * - Sections nest up to 64 deep. They may span epochs, and cross the begin or end of a region.
 * - A recording keeps the sections that were opened in it. It runs inside those that are open when
 *   it is launched.
 * - The context has one stack of sections, which all threads share.
 * - A failed push opens nothing, and does not fail the epoch. */
STF_API stf_status stf_section_push(stf_context *ctx, const char *name);
STF_API stf_status stf_section_pop(stf_context *ctx);

/* Sets whether a datum and its tiles appear in `outputs`. By default they do. Leave out data that
 * are large, or that differ from run to run. */
STF_API stf_status stf_data_set_checksummed(stf_context *ctx, stf_data data, bool checksummed);

STF_END_C_

#endif
