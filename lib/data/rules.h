/* Who may use a datum now. Tasks, recordings, acquires and freezes all ask here. */
#ifndef STF_LIB_DATA_RULES_H
#define STF_LIB_DATA_RULES_H

#include "lib/data/datum.h"

/* For a whole: refuses if it is acquired, frozen against this mode, or read-only and written. */
stf_status stfi_check_available(const struct stfi_datum *whole, unsigned mode,
                                struct stfi_error *error);

/* For a whole that is about to be read. */
stf_status stfi_check_written(const struct stfi_datum *whole, struct stfi_error *error);

static inline bool stfi_datum_is_unwritable(const struct stfi_datum *whole) {
    return whole->read_only || whole->freezes != 0;
}

#endif
