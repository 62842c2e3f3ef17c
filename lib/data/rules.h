/* Who may use a datum now. Tasks, recordings, acquires and freezes all ask here. */
#ifndef STF_LIB_DATA_RULES_H
#define STF_LIB_DATA_RULES_H

#include "lib/data/datum.h"

/* For a whole: refuses if it is acquired, frozen against this mode, or read-only and written. */
stf_status stfi_check_available(const struct stfi_datum *whole, unsigned mode,
                                struct stfi_error *error);

/* For a whole whose first use has these STFI_NEEDS. Writing part of unwritten data is allowed,
 * unless it is wrapped: the rest would be written back over the caller's. */
stf_status stfi_check_written(const struct stfi_datum *whole, unsigned needs,
                              struct stfi_error *error);

/* `partly` says that a write does not cover the datum. */
static inline unsigned stfi_needs(unsigned mode, bool partly) {
    return (mode & STFI_READS ? STFI_NEEDS_WRITTEN | STFI_NEEDS_CONTENTS : 0) |
           (partly ? STFI_NEEDS_CONTENTS : 0);
}

/* If so, neither check can fail. */
static inline bool stfi_is_plainly_usable(const struct stfi_datum *whole, unsigned mode) {
    return !whole->acquired && whole->freezes == 0 && !(whole->read_only && (mode & STFI_WRITES)) &&
           (whole->valid != 0 || (!(mode & STFI_READS) && whole->memory == STFI_MEMORY_OWNED));
}

#endif
