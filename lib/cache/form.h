/* A form: one way to run an entry's epoch. It is a plan, and the executables made from it. */
#ifndef STF_LIB_CACHE_FORM_H
#define STF_LIB_CACHE_FORM_H

#include "lib/backend/backend.h"

#define STFI_MAX_VARIANTS 16

/* An executable, and the values that it has now. */
struct stfi_variant {
    struct stfi_executable *executable;
    unsigned char *values;
    struct stfi_binding *bindings;
};

struct stfi_form {
    struct stfi_plan plan;
    size_t value_size;
    size_t binding_size;
    uint8_t *changes; /* by datum, and then for the arena; working space for patching */

    struct stfi_variant variants[STFI_MAX_VARIANTS]; /* the most recently used first */
    unsigned variant_count;
    uint64_t copied_wraps; /* of every job that its variants have had */
    bool timed;            /* its variants stamp their operations */
    bool lost_variants;    /* to wrapped memory that was given back */

    /* For deciding when recurring addresses have earned a variant. */
    uint64_t recent_bindings[STFI_MAX_VARIANTS]; /* hashes, the latest first */
    size_t recurring_patches;
};

/* Plans the job's key. The form has no variant yet. `tasks` is NULL, or has for each task of the
 * key the number by which the job's origins know it. */
stf_status stfi_form_create(const struct stfi_job *job, const uint32_t *tasks,
                            struct stfi_tuning tuning, struct stfi_error *error,
                            struct stfi_form **form);

/* Takes NULL too. */
void stfi_form_destroy(struct stfi_form *form, struct stfi_backend *backend);

/* Builds a variant with the job's values and puts it first. There must be room. */
stf_status stfi_form_add_variant(struct stfi_form *form, struct stfi_backend *backend,
                                 const struct stfi_job *job);
void stfi_form_drop_variant(struct stfi_form *form, struct stfi_backend *backend, unsigned index);

/* Drops the least recently used. */
void stfi_form_keep_variants(struct stfi_form *form, struct stfi_backend *backend, unsigned most);

void stfi_form_put_first(struct stfi_form *form, unsigned index);

size_t stfi_form_bytes(const struct stfi_form *form);

#endif
