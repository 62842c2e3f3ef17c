/* Who may use a datum now. Tasks, recordings, acquires and freezes all ask here. */
#ifndef STF_LIB_DATA_RULES_H
#define STF_LIB_DATA_RULES_H

#include "lib/data/datum.h"

/* For a whole: refuses if it is acquired, frozen against this mode, or read-only and written. */
stf_status stfi_check_available(const struct stfi_datum *whole, unsigned mode,
                                struct stfi_error *error);

/* For a whole that is about to be read. */
stf_status stfi_check_written(const struct stfi_datum *whole, struct stfi_error *error);

/* If so, neither check can fail. */
static inline bool stfi_is_plainly_usable(const struct stfi_datum *whole, unsigned mode) {
    return !whole->acquired && whole->freezes == 0 && !(whole->read_only && (mode & STFI_WRITES)) &&
           (whole->valid != 0 || !(mode & STFI_READS));
}

#endif
