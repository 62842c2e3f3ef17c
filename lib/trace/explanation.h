/* The explanation: the kernels that an epoch's loops have become, and why they are not fewer. */
#ifndef STF_LIB_TRACE_EXPLANATION_H
#define STF_LIB_TRACE_EXPLANATION_H

#include "lib/trace/file.h"
#include "lib/trace/run.h"

/* All zero is one that has said nothing. */
struct stfi_explanation {
    struct stfi_buffer epochs;  /* the hashes of their keys and kernels */
    struct stfi_buffer kernels; /* of const struct stfi_generated *, whose sources are written */
    struct stfi_text folder;    /* of those sources, once there is one */
};

/* Explains the run, unless it has explained an epoch of that structure and those kernels. */
stf_status stfi_explanation_add(struct stfi_explanation *explanation, struct stfi_file *file,
                                const struct stfi_run *run, struct stfi_error *error);

/* For when the kernels are freed, as later ones may get their addresses. */
void stfi_explanation_forget(struct stfi_explanation *explanation);

void stfi_explanation_clear(struct stfi_explanation *explanation);

#endif
