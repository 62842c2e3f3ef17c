/* A cache entry: one key as it was recorded, and the forms in which it runs. It starts as recorded,
 * is rewritten once fusing its loops is due, and may then get a second form to time against. */
#ifndef STF_LIB_CACHE_ENTRY_H
#define STF_LIB_CACHE_ENTRY_H

#include "lib/cache/form.h"
#include "lib/cache/trial.h"
#include "lib/fuse/payback.h"
#include "lib/fuse/rewrite.h"

struct stfi_entry {
    uint64_t hash;
    struct stfi_key key;

    struct stfi_fusion fusion; /* until it is compiled */
    struct stfi_payback payback;
    struct stfi_rewrite rewrite; /* from then on */

    struct stfi_form *forms[STFI_BREADTHS]; /* NULL until needed */
    struct stfi_trial trial;
    bool drives_blocks; /* CUDA has refused them as conditional nodes */

    /* The cache's. */
    size_t counted_bytes;
    struct stfi_entry *newer;
    struct stfi_entry *older;
    struct stfi_entry *branches[2];
    uint64_t unchecked_wraps; /* not forgotten since its last launch */
};

/* Copies the key, and finds what could be fused. The entry has no form yet. */
stf_status stfi_entry_create(struct stfi_key key, struct stfi_optimiser_settings settings,
                             const struct stfi_backend *backend, struct stfi_entry **entry);
void stfi_entry_destroy(struct stfi_entry *entry, struct stfi_backend *backend);

/* Finds or makes the form for this launch, and turns the job, which has the entry's key, into the
 * one that the form runs. */
stf_status stfi_entry_choose(struct stfi_entry *entry, struct stfi_optimiser_settings settings,
                             struct stfi_backend *backend, struct stfi_job *job,
                             struct stfi_form **form);

/* Replaces the entry's forms with one whose blocks the host drives, for the job that choosing left.
 */
stf_status stfi_entry_drive_blocks(struct stfi_entry *entry,
                                   struct stfi_optimiser_settings settings,
                                   struct stfi_backend *backend, const struct stfi_job *job,
                                   struct stfi_form **form);

size_t stfi_entry_bytes(const struct stfi_entry *entry);

#endif
