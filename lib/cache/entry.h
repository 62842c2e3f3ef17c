/* A cache entry: one key as it was recorded, and the forms in which it runs. It starts as recorded,
 * is planned again once fusing its loops is due, and may then get a second form to time against. */
#ifndef STF_LIB_CACHE_ENTRY_H
#define STF_LIB_CACHE_ENTRY_H

#include "lib/cache/form.h"
#include "lib/cache/trial.h"
#include "lib/ir/dag.h"

/* When an epoch's fused kernels are worth compiling. Fusion can change how results round, so this
 * goes by counts and sizes, and never by a clock or by what happens to be compiled already. */

/* Estimates, in microseconds. All zero before the first run. */
struct stfi_payback {
    double price;  /* of compiling */
    double missed; /* what fusion would have saved the runs so far */
};

struct stfi_entry {
    uint64_t hash;
    struct stfi_key key;

    enum { STFI_FUSION_PUT_OFF, STFI_FUSION_DONE, STFI_FUSION_FAILED } fusion;
    struct stfi_payback payback;
    bool refuses_resident;                   /* the driver has refused a resident kernel */
    struct stfi_form *forms[STFI_CHAININGS]; /* NULL until needed */
    struct stfi_trial trial;
    bool drives_regions; /* CUDA has refused them as conditional nodes */

    /* The cache's. */
    size_t counted_bytes;
    struct stfi_entry *newer;
    struct stfi_entry *older;
    struct stfi_entry *branches[2];
    uint64_t unchecked_wraps; /* not forgotten since its last launch */
};

/* Copies the key. The entry has no form yet. NULL when out of memory. */
struct stfi_entry *stfi_entry_create(struct stfi_key key);
void stfi_entry_destroy(struct stfi_entry *entry, struct stfi_backend *backend);

/* Finds or makes the form for this launch. The job has the entry's key, and its recorded values. */
stf_status stfi_entry_choose(struct stfi_entry *entry, struct stfi_pass_settings settings,
                             struct stfi_backend *backend, const struct stfi_job *job,
                             struct stfi_form **form);

/* Replaces the entry's forms with one whose regions the host drives. */
stf_status stfi_entry_drive_regions(struct stfi_entry *entry, struct stfi_pass_settings settings,
                                    struct stfi_backend *backend, const struct stfi_job *job,
                                    struct stfi_form **form);

size_t stfi_entry_bytes(const struct stfi_entry *entry);

#endif
