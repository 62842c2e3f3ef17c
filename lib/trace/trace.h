/* The trace: Chrome's JSON array of events, written as epochs end. Readers accept the array without
 * its closing bracket, so a program that crashes leaves a usable trace. */
#ifndef STF_LIB_TRACE_TRACE_H
#define STF_LIB_TRACE_TRACE_H

#include "lib/trace/file.h"
#include "lib/trace/outline.h"
#include "lib/trace/spans.h"

struct stfi_trace {
    uint64_t origin; /* on the host's clock */
    uint64_t events;
    struct stfi_buffer tracks; /* of uint64_t: when each is free again */
};

void stfi_trace_begin(struct stfi_trace *trace, struct stfi_file *file, const char *description);

/* `start` and `finish` are the submit's. Returns false when out of memory. */
bool stfi_trace_add(struct stfi_trace *trace, struct stfi_file *file, const struct stfi_run *run,
                    const struct stfi_outline *outline, const struct stfi_spans *spans,
                    uint64_t start, uint64_t finish);

void stfi_trace_end(struct stfi_trace *trace, struct stfi_file *file);

#endif
