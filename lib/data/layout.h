/* A layout: a shape that has been checked and filled in. */
#ifndef STF_LIB_DATA_LAYOUT_H
#define STF_LIB_DATA_LAYOUT_H

#include "lib/base/error.h"

#include <stf/shape.h>

/* It has no padding, so it can be compared as bytes. */
struct stfi_layout {
    uint32_t rank;
    uint16_t has_gaps;
    uint16_t packed; /* no gaps, and the first index is the fastest */
    size_t span;     /* bytes from the first element to the end of the last; 0 if there are none */
    size_t element_size;
    size_t extent[STF_MAX_RANK];
    size_t stride[STF_MAX_RANK];
};

stf_status stfi_layout_make(const stf_shape *shape, struct stfi_layout *layout,
                            struct stfi_error *error);

/* For a shape from stfi_layout_shape, or a part of one, in which a stride of 0 is a broadcast. */
struct stfi_layout stfi_layout_again(stf_shape shape);

stf_shape stfi_layout_shape(const struct stfi_layout *layout);

/* The same elements, packed. */
struct stfi_layout stfi_layout_packed(const struct stfi_layout *layout);

/* As a host function sees a value. */
static inline struct stfi_layout stfi_layout_of_value(size_t size) {
    return (struct stfi_layout){
        .element_size = size, .rank = 1, .extent = {1, 1, 1, 1}, .stride = {1, 1, 1, 1}};
}

/* The size of the elements alone. */
static inline size_t stfi_layout_bytes(const struct stfi_layout *layout) {
    return layout->element_size * layout->extent[0] * layout->extent[1] * layout->extent[2] *
           layout->extent[3];
}

/* Whether a dimension has several positions in memory, which a broadcast one has not. */
static inline bool stfi_layout_steps(const struct stfi_layout *layout, unsigned d) {
    return layout->extent[d] > 1 && layout->stride[d] != 0;
}

/* In bytes, for an element that is numbered as in a packed copy. */
static inline size_t stfi_layout_offset(const struct stfi_layout *layout, size_t element) {
    size_t offset = 0;
    for (unsigned d = 0; d < layout->rank; element /= layout->extent[d++])
        offset += element % layout->extent[d] * layout->stride[d];
    return offset * layout->element_size;
}

static inline bool stfi_layout_broadcasts(const struct stfi_layout *layout) {
    bool found = false;
    for (unsigned d = 0; d < layout->rank; d++)
        found |= layout->extent[d] > 1 && layout->stride[d] == 0;
    return found && layout->span != 0;
}

/* Lists the dimensions that step, by rising stride, and returns how many. */
unsigned stfi_layout_order(const struct stfi_layout *layout, unsigned order[STF_MAX_RANK]);

/* Addresses modulo a period: `width` of them, from `start` on. Layouts that interleave, such as two
 * fields of one array of structs, lie in separate bands. */
struct stfi_band {
    size_t period;
    size_t start;
    size_t width;
};

/* A band that has all the bytes of elements at this address. The period must not be 0. */
struct stfi_band stfi_layout_band(uintptr_t start, const struct stfi_layout *layout, size_t period);

/* For two of one period. */
static inline bool stfi_bands_are_apart(struct stfi_band a, struct stfi_band b) {
    const size_t shift = (b.start + a.period - a.start) % a.period;
    return a.width <= shift && shift + b.width <= a.period;
}

/* Whether elements at these two addresses have a byte in common. Interleaved data, such as two
 * blocks of one matrix, do not. */
bool stfi_layouts_overlap(uintptr_t a_start, const struct stfi_layout *a, uintptr_t b_start,
                          const struct stfi_layout *b);

/* A traversal: the loop nest that moves elements from one layout to another, with as few dimensions
 * as it can have. Copies, fills and uploads are all traversals, on the host and on the device. */

struct stfi_traversal {
    size_t run; /* bytes that are contiguous on both sides; 0 if there is nothing to move */
    unsigned rank;
    size_t extent[STF_MAX_RANK];
    size_t target_step[STF_MAX_RANK]; /* in bytes */
    size_t source_step[STF_MAX_RANK];
};

/* The layouts have equal extents, or are both packed. */
struct stfi_traversal stfi_traversal_copy(const struct stfi_layout *target,
                                          const struct stfi_layout *source);

/* From the target's elements, packed. */
struct stfi_traversal stfi_traversal_unpack(const struct stfi_layout *target);

/* From a single element. */
struct stfi_traversal stfi_traversal_fill(const struct stfi_layout *target);

/* Moves the bytes on the calling thread. */
void stfi_traversal_run(const struct stfi_traversal *traversal, void *target, const void *source);

#endif
