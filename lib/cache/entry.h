/* A cache entry: one key, its plan, and the executables made from it. */
#ifndef STF_LIB_CACHE_ENTRY_H
#define STF_LIB_CACHE_ENTRY_H

#include "lib/backend/backend.h"

#define STFI_MAX_VARIANTS 16

/* An executable, and the values that it has now. */
struct stfi_variant {
    struct stfi_executable *executable;
    unsigned char *values;
    struct stfi_binding *bindings;
};

struct stfi_entry {
    uint64_t hash;
    struct stfi_key key;
    struct stfi_plan plan;
    size_t value_size;
    size_t binding_size;
    uint8_t *changes; /* by datum; working space for patching */

    struct stfi_variant variants[STFI_MAX_VARIANTS]; /* the most recently used first */
    unsigned variant_count;
    uint64_t copied_wraps; /* of every job that its variants have had */

    /* For deciding when recurring addresses have earned a variant. */
    uint64_t recent_bindings[STFI_MAX_VARIANTS]; /* hashes, the latest first */
    size_t recurring_patches;

    /* The cache's. */
    size_t counted_bytes;
    struct stfi_entry *newer;
    struct stfi_entry *older;
    struct stfi_entry *next_in_bucket;
};

/* Copies the job's key and plans it. The entry has no variant yet. */
stf_status stfi_entry_create(const struct stfi_job *job, struct stfi_error *error,
                             struct stfi_entry **entry);

void stfi_entry_destroy(struct stfi_entry *entry, struct stfi_backend *backend);

/* Builds a variant with the job's values and puts it first. There must be room. */
stf_status stfi_entry_add_variant(struct stfi_entry *entry, struct stfi_backend *backend,
                                  const struct stfi_job *job);

void stfi_entry_drop_variant(struct stfi_entry *entry, struct stfi_backend *backend,
                             unsigned index);

void stfi_entry_put_first(struct stfi_entry *entry, unsigned index);

size_t stfi_entry_bytes(const struct stfi_entry *entry);

#endif
