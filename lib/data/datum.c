#include "lib/data/datum.h"

stf_status stfi_check_available(const struct stfi_datum *whole, unsigned mode,
                                struct stfi_error *error) {
    if (whole->read_only && (mode & STFI_WRITES))
        return stfi_fail(error, STF_ERROR_READ_ONLY, "%s is written but is read-only",
                         stfi_datum_name(whole).text);
    if (whole->loans.acquired)
        return stfi_fail(error, STF_ERROR_ACQUIRED, "%s is acquired; release it first",
                         stfi_datum_name(whole).text);
    if (whole->loans.freezes != 0 && (whole->loans.frozen_to_write || (mode & STFI_WRITES)))
        return stfi_fail(
            error, STF_ERROR_FROZEN, "%s is frozen for %s; %s first", stfi_datum_name(whole).text,
            whole->loans.frozen_to_write ? "writing" : "reading", stfi_how_to_thaw(whole));
    return STF_OK;
}

stf_status stfi_check_written(const struct stfi_datum *whole, unsigned needs,
                              struct stfi_error *error) {
    const bool reads = needs & STFI_NEEDS_WRITTEN;
    if (whole->valid != 0 || whole->layout.span == 0 || needs == 0 ||
        (!reads && !stfi_datum_is_wrapped(whole)))
        return STF_OK;
    return stfi_fail(error, STF_ERROR_NEVER_WRITTEN, "%s is %s but %s", stfi_datum_name(whole).text,
                     reads ? "read" : "written only in part",
                     whole->spoilt ? "was left unwritten by an epoch that failed part way"
                                   : "was never written");
}

stf_status stfi_check_freezable(const struct stfi_datum *whole, struct stfi_error *error) {
    if (whole->loans.freezes < UINT16_MAX)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_TOO_LARGE, "%s is already frozen %d times",
                     stfi_datum_name(whole).text, UINT16_MAX);
}
