/* A form: one way to run an entry's epoch. It is a plan, and the executables made from it. */
#ifndef STF_LIB_CACHE_FORM_H
#define STF_LIB_CACHE_FORM_H

#include "lib/cache/planner.h"

#define STFI_MAX_VARIANTS 16

/* An executable, and the values that it has now. */
struct stfi_variant {
    struct stfi_executable *executable;
    unsigned char *values;
    struct stfi_binding *bindings;
};

struct stfi_form {
    struct stfi_dag plan;
    size_t binding_size;
    uint8_t *changes; /* by what accesses name; working space for patching */

    struct stfi_variant variants[STFI_MAX_VARIANTS]; /* the most recently used first */
    unsigned variant_count;
    uint64_t copied_wraps; /* of every job that its variants have had */
    bool is_graph;
    bool timed;         /* its variants stamp their operations */
    bool lost_variants; /* to wrapped memory that was given back */

    /* For deciding when recurring addresses have earned a variant. */
    uint64_t recent_bindings[STFI_MAX_VARIANTS]; /* hashes, the latest first */
    size_t recurring_patches;
};

/* Plans the job's key. The form has no variant yet. */
stf_status stfi_form_create(const struct stfi_planner *planner, const struct stfi_job *job,
                            struct stfi_plan_request request, struct stfi_form **form);

/* Takes NULL too. */
void stfi_form_destroy(struct stfi_form *form, struct stfi_backend *backend);

/* For a form with no variant yet, whose key can run in order. A plan for a graph serves for that
 * too, as its operations are in program order. */
void stfi_form_forgo_graph(struct stfi_form *form);

/* Builds a variant with the job's values and puts it first. There must be room. */
stf_status stfi_form_add_variant(struct stfi_form *form, struct stfi_backend *backend,
                                 const struct stfi_job *job);

/* Drops the least recently used. */
void stfi_form_keep_variants(struct stfi_form *form, struct stfi_backend *backend, unsigned most);

size_t stfi_form_bytes(const struct stfi_form *form);

/* What a graph would add, for a plan without regions or stream tasks. */
size_t stfi_form_variant_bytes(const struct stfi_form *form);

/* A hit: choosing one of a form's variants, and giving it the job's values. */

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
