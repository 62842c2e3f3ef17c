/* A hit: choosing one of a form's variants, and giving it the job's values. */
#ifndef STF_LIB_CACHE_PATCH_H
#define STF_LIB_CACHE_PATCH_H

#include "lib/cache/form.h"

struct stfi_refit {
    size_t patched_nodes;
    bool instantiated;     /* a new variant was built */
    uint32_t refused_task; /* on failure */
};

/* Whether a failure came from the way a graph was to be got ready, so that another way may work. A
 * stream task's own failure would only repeat. */
static inline bool stfi_may_work_otherwise(stf_status status) {
    return status == STF_ERROR_CUDA || status == STF_ERROR_OUT_OF_MEMORY;
}

/* On success the form's first variant has the job's values. On failure the variant that refused a
 * patch has been dropped. */
stf_status stfi_form_refit(struct stfi_form *form, struct stfi_backend *backend,
                           const struct stfi_job *job, unsigned max_variants,
                           struct stfi_refit *refit);

/* Notes the addresses of a job that no variant had, and says whether they were seen lately. */
bool stfi_form_note_bindings(struct stfi_form *form, const struct stfi_job *job,
                             unsigned max_variants);

#endif
