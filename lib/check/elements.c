#include "lib/check/elements.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void stfi_phrase_append(struct stfi_phrase *phrase, const char *format, ...) {
    const size_t length = strlen(phrase->text);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(phrase->text + length, sizeof phrase->text - length, format, args);
    va_end(args);
}

/* A frame keeps only the offset that the origin gave when the loop was recorded. If the origin has
 * moved since, all that can be asked is whether an offset is an element's. */
static bool has_same_origin(const struct stfi_checked_datum *data) {
    return stfi_offset_at(data->at, data->datum->origin) == 0;
}

/* Finds the position along each dimension, from 0. Returns false if no element is there. */
static bool locate(const struct stfi_layout *layout, uint64_t offset, uint64_t *position) {
    unsigned order[STF_MAX_RANK];
    memset(position, 0, STF_MAX_RANK * sizeof *position);
    if (layout->span == 0)
        return false;
    for (unsigned i = stfi_layout_order(layout, order); i-- > 0;) {
        const unsigned d = order[i];
        position[d] = offset / layout->stride[d];
        offset %= layout->stride[d];
        if (position[d] >= layout->extent[d])
            return false;
    }
    return offset == 0;
}

/* The last index that is given may run on through the rest of a packed datum. */
static uint64_t count_along(const struct stfi_layout *layout, unsigned d, unsigned count) {
    uint64_t elements = layout->extent[d];
    for (unsigned later = count; layout->packed && d + 1 == count && later < layout->rank; later++)
        elements *= layout->extent[later];
    return elements;
}

/* STF_MAX_RANK if there is none. */
static unsigned first_bad_index(const struct stfi_checked_datum *data, unsigned count,
                                const int64_t *index) {
    const struct stfi_datum *datum = data->datum;
    unsigned d = 0;
    while (d < STF_MAX_RANK && (uint64_t)index[d] - (uint64_t)datum->origin[d] <
                                   count_along(&datum->layout, d, count) + data->reaches_end)
        d++;
    return d;
}

bool stfi_is_in_range(const struct stfi_checked_datum *data, unsigned count, const int64_t *index) {
    uint64_t position[STF_MAX_RANK];
    if (has_same_origin(data)) {
        if (first_bad_index(data, count, index) != STF_MAX_RANK)
            return false;
        if (count >= data->datum->layout.rank || data->reaches_end)
            return true;
    }
    const struct stfi_layout *layout = &data->datum->layout;
    const uint64_t offset = stfi_offset_at(data->at, index);
    return data->reaches_end ? offset <= layout->span / layout->element_size
                             : locate(layout, offset, position);
}

struct stfi_phrase stfi_name_access(const struct stfi_checked_datum *data, unsigned count,
                                    const int64_t *index) {
    struct stfi_phrase phrase = {""};
    stfi_phrase_append(&phrase, "STF_AT(%.40s", data->param->name);
    for (unsigned d = 0; d < count; d++)
        stfi_phrase_append(&phrase, ", %" PRId64, index[d]);
    stfi_phrase_append(&phrase, ")");
    return phrase;
}

const char *stfi_name_dimension(unsigned d) {
    static const char *const ordinals[] = {"first", "second", "third", "fourth"};
    return ordinals[d];
}

struct stfi_phrase stfi_name_bad_access(const struct stfi_checked_datum *data, unsigned count,
                                        const int64_t *index) {
    struct stfi_phrase phrase = stfi_name_access(data, count, index);
    stfi_phrase_append(&phrase, " is out of range");
    const struct stfi_datum *datum = data->datum;
    const unsigned d = first_bad_index(data, count, index);
    if (datum->layout.span == 0)
        stfi_phrase_append(&phrase, ": the datum is empty");
    else if (d != STF_MAX_RANK && has_same_origin(data))
        stfi_phrase_append(&phrase, ": its %s index must be from %" PRId64 " to %" PRId64,
                           stfi_name_dimension(d), datum->origin[d],
                           datum->origin[d] + (int64_t)count_along(&datum->layout, d, count) - 1);
    return phrase;
}

struct stfi_phrase stfi_name_element(const struct stfi_checked_datum *data, const void *address) {
    const struct stfi_layout *layout = &data->datum->layout;
    const size_t bytes = (size_t)((const unsigned char *)address - data->first);
    const bool from_origin = has_same_origin(data);
    uint64_t position[STF_MAX_RANK];
    (void)locate(layout, bytes / layout->element_size, position);
    struct stfi_phrase phrase = {"element ("};
    for (unsigned d = 0; d < layout->rank; d++)
        stfi_phrase_append(&phrase, "%s%" PRId64, d == 0 ? "" : ", ",
                           (int64_t)position[d] + (from_origin ? data->datum->origin[d] : 0));
    stfi_phrase_append(&phrase, ")%s of '%.40s'", from_origin ? "" : " from the start",
                       data->param->name);
    return phrase;
}

struct stfi_phrase stfi_name_point(const struct stfi_description *description,
                                   const int64_t *point) {
    struct stfi_phrase phrase = {""};
    if (description->rank == 0)
        stfi_phrase_append(&phrase, "block %" PRId64, point[0]);
    for (unsigned d = 0; d < description->rank; d++) {
        const int length = description->indices[d].length;
        stfi_phrase_append(&phrase, "%s%.*s = %" PRId64 "%s", d == 0 ? "point (" : ", ",
                           length < 30 ? length : 30, description->indices[d].start, point[d],
                           d + 1 == description->rank ? ")" : "");
    }
    return phrase;
}
