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

/* A tile with gaps takes its neighbours along, up to whole steps of the slowest index. Gaps in
 * wrapped memory are the user's, and only a copy of the whole leaves them alone. */
struct stfi_range stfi_datum_range(const struct stfi_datum *datum, const struct stfi_datum *whole) {
    const size_t span = whole->layout.span;
    if (datum == whole || (whole->memory == STFI_MEMORY_PINNED && whole->layout.has_gaps))
        return (struct stfi_range){0, span, datum != whole};
    const size_t start = datum->family.offset;
    if (!datum->layout.has_gaps)
        return (struct stfi_range){start, datum->layout.span, false};
    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(&whole->layout, order);
    const size_t step = whole->layout.stride[order[count - 1]] * whole->layout.element_size;
    const size_t end = stfi_smaller(stfi_round_up(start + datum->layout.span, step), span);
    return (struct stfi_range){start - start % step, end - (start - start % step), true};
}
