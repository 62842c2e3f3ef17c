#include "lib/data/part.h"

#include <string.h>

struct stfi_part stfi_part_all(const struct stfi_layout *whole) {
    struct stfi_part part = {0};
    memcpy(part.upper, whole->extent, sizeof part.upper);
    return part;
}

/* The one element at an offset. Strides nest, so the largest can be taken out first. */
static struct stfi_part locate(const struct stfi_layout *whole, size_t offset) {
    unsigned order[STF_MAX_RANK];
    struct stfi_part part = {.upper = {1, 1, 1, 1}};
    size_t elements = offset / whole->element_size;
    for (unsigned i = stfi_layout_order(whole, order); i-- > 0;) {
        const unsigned d = order[i];
        part.lower[d] = elements / whole->stride[d];
        part.upper[d] = part.lower[d] + 1;
        elements %= whole->stride[d];
    }
    return part;
}

/* The largest box that starts at `offset` and holds at most *left consecutive elements. */
static struct stfi_part take_box(const struct stfi_layout *whole, size_t offset, size_t *left) {
    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(whole, order);
    struct stfi_part part = locate(whole, offset);
    size_t taken = 1;
    for (unsigned i = 0; i < count; i++) {
        const unsigned d = order[i];
        const size_t room = whole->extent[d] - part.lower[d];
        const size_t length = *left / taken < room ? *left / taken : room;
        part.upper[d] = part.lower[d] + length;
        taken *= length;
        if (length != whole->extent[d])
            break;
    }
    *left -= taken;
    return part;
}

struct stfi_parts stfi_parts_of(const struct stfi_layout *whole, size_t offset,
                                const struct stfi_layout *tile) {
    struct stfi_parts parts = {0};
    if (tile->span == 0)
        return parts;
    if (tile->rank == whole->rank) {
        struct stfi_part *part = &parts.of[parts.count++];
        *part = locate(whole, offset);
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            part->upper[d] = part->lower[d] + tile->extent[d];
        return parts;
    }
    for (size_t left = tile->extent[0]; left != 0; parts.count++) {
        const size_t start = offset + tile->span - left * tile->element_size;
        parts.of[parts.count] = take_box(whole, start, &left);
    }
    return parts;
}

size_t stfi_part_layout(const struct stfi_layout *whole, const struct stfi_part *part,
                        struct stfi_layout *layout) {
    stf_shape shape = stfi_layout_shape(whole);
    size_t offset = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        shape.extent[d] = part->upper[d] - part->lower[d];
        offset += part->lower[d] * whole->stride[d] * whole->element_size;
    }
    struct stfi_error unused; /* part of a valid layout is valid */
    (void)stfi_layout_make(&shape, layout, &unused);
    return offset;
}
