#include "lib/data/layout.h"

#include "lib/base/size.h"

#include <string.h>

unsigned stfi_layout_order(const struct stfi_layout *layout, unsigned order[STF_MAX_RANK]) {
    unsigned count = 0;
    for (unsigned d = 0; d < layout->rank; d++) {
        if (!stfi_layout_steps(layout, d))
            continue;
        unsigned position = count++;
        for (; position > 0 && layout->stride[order[position - 1]] > layout->stride[d]; position--)
            order[position] = order[position - 1];
        order[position] = d;
    }
    return count;
}

static stf_status fail_overflow(struct stfi_error *error) {
    return stfi_fail(error, STF_ERROR_TOO_LARGE, "its size overflows: the limit is 2^60 bytes");
}

/* Sets the span and the flags of a layout that has elements. */
static stf_status measure(struct stfi_layout *layout, struct stfi_error *error) {
    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(layout, order);
    size_t elements = 1; /* spanned by the dimensions so far */
    for (unsigned i = 0; i < count; i++) {
        const unsigned d = order[i];
        if (layout->stride[d] < elements)
            return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                             "stride[%u] is %zu, but must be at least %zu to step over the "
                             "dimensions with smaller strides",
                             d, layout->stride[d], elements);
        layout->has_gaps |= layout->stride[d] != elements;
        layout->packed &= !layout->has_gaps && (i == 0 || order[i - 1] < d);
        size_t reach = 0;
        if (__builtin_mul_overflow(layout->stride[d], layout->extent[d] - 1, &reach) ||
            __builtin_add_overflow(elements, reach, &elements))
            return fail_overflow(error);
    }
    if (__builtin_mul_overflow(elements, layout->element_size, &layout->span) ||
        layout->span > STFI_MAX_BYTES)
        return fail_overflow(error);
    return STF_OK;
}

stf_status stfi_layout_make(const stf_shape *shape, struct stfi_layout *layout,
                            struct stfi_error *error) {
    if (shape->rank < 1 || shape->rank > STF_MAX_RANK)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "its rank is %u, and must be 1 to %d",
                         shape->rank, STF_MAX_RANK);
    if (shape->element_size == 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "its element size is 0");
    if (stfi_check_reserved(error, shape) != STF_OK)
        return STF_ERROR_INVALID_ARGUMENT;

    layout->element_size = shape->element_size;
    layout->span = 0;
    layout->rank = shape->rank;
    layout->has_gaps = false;
    layout->packed = true;
    bool empty = false;
    size_t packed_stride = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const bool given = d < shape->rank;
        layout->extent[d] = given ? shape->extent[d] : 1;
        layout->stride[d] = given && shape->stride[d] ? shape->stride[d] : packed_stride;
        empty |= layout->extent[d] == 0;
        if (layout->stride[d] == STF_BROADCAST) {
            layout->stride[d] = layout->extent[d] > 1 ? 0 : packed_stride;
            layout->packed &= layout->extent[d] <= 1;
            continue;
        }
        if (__builtin_mul_overflow(layout->stride[d], layout->extent[d], &packed_stride))
            return fail_overflow(error);
    }
    if (empty)
        return STF_OK;
    size_t bytes = layout->element_size; /* more than the span, where it broadcasts */
    for (unsigned d = 0; d < layout->rank; d++)
        if (__builtin_mul_overflow(bytes, layout->extent[d], &bytes) || bytes > STFI_MAX_BYTES)
            return fail_overflow(error);
    return measure(layout, error);
}

struct stfi_layout stfi_layout_again(stf_shape shape) {
    struct stfi_layout layout;
    struct stfi_error unused; /* part of a valid layout is valid */
    for (unsigned d = 0; d < shape.rank; d++)
        shape.stride[d] = shape.stride[d] != 0 ? shape.stride[d] : STF_BROADCAST;
    (void)stfi_layout_make(&shape, &layout, &unused);
    return layout;
}

stf_shape stfi_layout_shape(const struct stfi_layout *layout) {
    stf_shape shape = {.element_size = layout->element_size, .rank = layout->rank};
    memcpy(shape.extent, layout->extent, sizeof shape.extent);
    memcpy(shape.stride, layout->stride, sizeof shape.stride);
    return shape;
}

struct stfi_layout stfi_layout_packed(const struct stfi_layout *layout) {
    struct stfi_layout packed = *layout;
    size_t stride = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        packed.stride[d] = stride;
        stride *= layout->extent[d];
    }
    packed.span = stfi_layout_bytes(layout);
    packed.has_gaps = false;
    packed.packed = true;
    return packed;
}

/* The lowest byte at or after `offset` that belongs to an element, or the span if none does. */
static size_t next_byte(const struct stfi_layout *layout, size_t offset) {
    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(layout, order);
    size_t inner_span[STF_MAX_RANK + 1] = {layout->element_size};
    for (unsigned i = 0; i < count; i++) {
        const size_t step = layout->stride[order[i]] * layout->element_size;
        inner_span[i + 1] = inner_span[i] + step * (layout->extent[order[i]] - 1);
    }
    size_t start = 0;
    for (unsigned i = count; i-- > 0 && offset < layout->span;) {
        const size_t step = layout->stride[order[i]] * layout->element_size;
        start += (offset - start) / step * step;
        if (offset - start >= inner_span[i])
            offset = start += step;
    }
    return offset < layout->span ? offset : layout->span;
}

struct stfi_band stfi_layout_band(uintptr_t start, const struct stfi_layout *layout,
                                  size_t period) {
    size_t width = layout->element_size;
    for (unsigned d = 0; d < layout->rank; d++) {
        const size_t step = layout->stride[d] * layout->element_size;
        width += step % period == 0 ? 0 : step * (layout->extent[d] - 1);
    }
    return (struct stfi_band){period, start % period, width};
}

/* Settles the common ways to interleave without visiting every element. */
static bool interleave(uintptr_t a_start, const struct stfi_layout *a, uintptr_t b_start,
                       const struct stfi_layout *b) {
    for (unsigned d = 0; d < a->rank; d++) {
        if (!stfi_layout_steps(a, d))
            continue;
        const size_t period = a->stride[d] * a->element_size;
        if (stfi_bands_are_apart(stfi_layout_band(a_start, a, period),
                                 stfi_layout_band(b_start, b, period)))
            return true;
    }
    return false;
}

bool stfi_layouts_overlap(uintptr_t a_start, const struct stfi_layout *a, uintptr_t b_start,
                          const struct stfi_layout *b) {
    if (interleave(a_start, a, b_start, b))
        return false;

    /* Each side in turn skips ahead to its next byte, until they meet or one runs out. */
    uintptr_t address = a_start > b_start ? a_start : b_start;
    for (;;) {
        const size_t in_a = next_byte(a, address - a_start);
        if (in_a == a->span)
            return false;
        const size_t in_b = next_byte(b, a_start + in_a - b_start);
        if (in_b == b->span)
            return false;
        address = b_start + in_b;
        if (address == a_start + in_a)
            return true;
    }
}

static struct stfi_traversal walk_from(const struct stfi_layout *target,
                                       const size_t *source_stride) {
    struct stfi_traversal traversal = {0};
    if (target->span == 0)
        return traversal;
    traversal.run = target->element_size;

    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(target, order);
    for (unsigned i = 0; i < count; i++) {
        const size_t extent = target->extent[order[i]];
        const size_t to = target->stride[order[i]] * target->element_size;
        const size_t from = source_stride[order[i]] * target->element_size;
        const unsigned last = traversal.rank - 1;
        if (traversal.rank == 0 && to == traversal.run && from == traversal.run) {
            traversal.run *= extent;
        } else if (traversal.rank > 0 &&
                   to == traversal.target_step[last] * traversal.extent[last] &&
                   from == traversal.source_step[last] * traversal.extent[last]) {
            traversal.extent[last] *= extent;
        } else {
            traversal.extent[traversal.rank] = extent;
            traversal.target_step[traversal.rank] = to;
            traversal.source_step[traversal.rank++] = from;
        }
    }
    return traversal;
}

struct stfi_traversal stfi_traversal_copy(const struct stfi_layout *target,
                                          const struct stfi_layout *source) {
    return walk_from(target, target->packed && source->packed ? target->stride : source->stride);
}

struct stfi_traversal stfi_traversal_unpack(const struct stfi_layout *target) {
    const struct stfi_layout source = stfi_layout_packed(target);
    return walk_from(target, source.stride);
}

struct stfi_traversal stfi_traversal_fill(const struct stfi_layout *target) {
    static const size_t in_place[STF_MAX_RANK] = {0};
    return walk_from(target, in_place);
}

void stfi_traversal_run(const struct stfi_traversal *traversal, void *target, const void *source) {
    if (traversal->run == 0)
        return;
    size_t position[STF_MAX_RANK] = {0};
    size_t to = 0;
    size_t from = 0;
    for (;;) {
        memcpy((unsigned char *)target + to, (const unsigned char *)source + from, traversal->run);
        unsigned d = 0;
        for (; d < traversal->rank && position[d] + 1 == traversal->extent[d]; d++) {
            to -= position[d] * traversal->target_step[d];
            from -= position[d] * traversal->source_step[d];
            position[d] = 0;
        }
        if (d == traversal->rank)
            return;
        position[d]++;
        to += traversal->target_step[d];
        from += traversal->source_step[d];
    }
}
