/* The DOT document: a drawing of each distinct epoch, with how often it ran and how long it took.
 * Epochs are alike if they have one key as launched, and their tasks have the same sites and are
 * grouped alike. Text that is made at run time does not count, as it often holds a step's number.
 */
#ifndef STF_LIB_TRACE_DOCUMENT_H
#define STF_LIB_TRACE_DOCUMENT_H

#include "lib/trace/file.h"
#include "lib/trace/outline.h"
#include "lib/trace/spans.h"

#define STFI_MAX_DRAWINGS 64

struct stfi_timing {
    uint64_t runs;
    uint64_t ns; /* of them all */
};

struct stfi_drawing {
    struct stfi_buffer signature;
    struct stfi_outline outline; /* of its first epoch */
    struct stfi_edges edges;
    struct stfi_timing *timings; /* by operation */
    struct stfi_timing whole;    /* of the launches that were timed */
    uint64_t first_epoch;
    uint64_t launches;
    uint64_t head_start; /* the weight of the drawing that it replaced */
    uint32_t task_count;
};

/* All zero is an empty one. When it is full, the drawing with the least weight makes room. The
 * new one inherits that, or newcomers that take turns would only ever replace each other. */
struct stfi_document {
    struct stfi_drawing drawings[STFI_MAX_DRAWINGS]; /* by first epoch */
    uint32_t count;
    uint64_t dropped_launches;
};

/* May take over the outline, leaving it all zero. `spans` is NULL unless the run was timed. Returns
 * false when out of memory. */
bool stfi_document_add(struct stfi_document *document, const struct stfi_run *run,
                       struct stfi_outline *outline, const struct stfi_spans *spans);

void stfi_document_clear(struct stfi_document *document);

/* Drawing the document as one Graphviz graph, with a cluster for each drawing. */

/* Returns false when out of memory, having left out a drawing. */
bool stfi_dot_write(struct stfi_file *file, const struct stfi_document *document);

#endif
