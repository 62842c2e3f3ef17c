/* Getting an epoch ready to spill: choosing which of its data keep a device copy of their own, and
 * moving all others to the host. The rest of the device is the window of the spill pass.
 *
 * All here is called between the back end's enter and leave. */
#ifndef STF_LIB_RECORD_SPILLING_H
#define STF_LIB_RECORD_SPILLING_H

#include "lib/record/epoch.h"

/* What was chosen for an epoch, so that it gets the same key when it comes again. */
struct stfi_spill_choice {
    uint64_t hash;
    size_t room;
    size_t least_room; /* that its largest task needs */
    size_t window_limit;
    uint32_t count;
    bool *spills; /* by datum; NULL for no choice */
};

enum { STFI_SPILL_CHOICES = 16 };

/* All zero has none. */
struct stfi_spill_choices {
    struct stfi_spill_choice recent[STFI_SPILL_CHOICES];
    unsigned made;
};

void stfi_spill_choices_clear(struct stfi_spill_choices *choices);

/* Whether an epoch like this one has had to spill. */
bool stfi_has_spilled(const struct stfi_spill_choices *choices, const struct stfi_epoch *epoch,
                      const struct stfi_storage *storage);

/* In bytes of device memory. */
struct stfi_device_demand {
    size_t lasting; /* all the device copies that the epoch needs, temporaries aside */
    size_t missing; /* those that are yet to be allocated */
    bool has_temporaries;
};

struct stfi_device_demand stfi_epoch_demand(const struct stfi_epoch *epoch,
                                            const struct stfi_storage *storage);

/* Sets the epoch's window limit and its data's `spills`, so that the context then holds at most
 * `budget` bytes. *least is the lowest budget that it could do with, or SIZE_MAX if unknown.
 * No datum's contents change. Whatever it returns, stfi_spilling_end must follow. */
stf_status stfi_spilling_begin(struct stfi_spill_choices *choices, struct stfi_epoch *epoch,
                               struct stfi_storage *storage, size_t budget, size_t *least);
void stfi_spilling_end(struct stfi_epoch *epoch, const struct stfi_storage *storage);

#endif
