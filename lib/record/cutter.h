/* The cutter says where epochs end in the automatic mode. It sees statements: tasks, and whole
 * regions. What it decides depends only on which of those are equal, and on when data are declared
 * and destroyed. It must not depend on anything else, as loops fuse only within an epoch.
 *
 * It looks for the period with which the latest statements' structure repeats. An epoch is then a
 * multiple of that: the one with which their data and values repeat best, so that a hit has little
 * to patch. It ends where the fewest data exist, so that temporaries stay temporaries. */
#ifndef STF_LIB_RECORD_CUTTER_H
#define STF_LIB_RECORD_CUTTER_H

#include "lib/record/epoch.h"

struct stfi_cutter;

/* To be freed with free(). NULL when out of memory. */
struct stfi_cutter *stfi_cutter_create(void);

enum stfi_cut {
    STFI_NO_CUT,
    STFI_CUT_AT_PERIOD,
    STFI_CUT_TO_KEEP_BUSY /* there is no period yet, so the epoch is unlikely to come again */
};

/* Comes before each statement of the pending epoch, when so many of the caller's data exist. */
enum stfi_cut stfi_cutter_decide(struct stfi_cutter *cutter, const struct stfi_epoch *epoch,
                                 size_t data_count);

/* Comes after that, if an epoch may have ended since. */
void stfi_cutter_follow(struct stfi_cutter *cutter, const struct stfi_epoch *epoch,
                        size_t data_count);

/* Comes after each statement that has been recorded. */
void stfi_cutter_note(struct stfi_cutter *cutter, const struct stfi_epoch *epoch,
                      const struct stfi_table *table);

#endif
