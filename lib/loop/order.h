/* The order in which a loop's indices run along memory. Any order gives a right result. */
#ifndef STF_LIB_LOOP_ORDER_H
#define STF_LIB_LOOP_ORDER_H

#include "lib/ir/frame.h"

/* It has no padding. */
struct stfi_index_order {
    uint8_t index[STF_MAX_RANK]; /* fastest first: a permutation, and the identity past the rank */

    /* The order is stated, or the strides tell it and nothing disagrees on the fastest index. */
    bool certain;
};

/* It follows from the text and from the order of each datum's strides, and not from sizes or the
 * box. Of the frame it reads only the indexings. */
struct stfi_index_order stfi_loop_order(const struct stfi_description *description,
                                        const struct stfi_frame *frame);

/* Weights and costs are kept as lanes: one word has a number for each index, so that one addition
 * serves all four. */
enum { STFI_LANE_BITS = 16 };

static inline uint64_t stfi_in_lane(unsigned index, unsigned number) {
    return (uint64_t)number << (STFI_LANE_BITS * index);
}

static inline unsigned stfi_lane(uint64_t lanes, unsigned index) {
    return (uint16_t)(lanes >> (STFI_LANE_BITS * index));
}

/* What it costs to run along a dimension when so many others have smaller strides. Most of the loss
 * comes with leaving the fastest. */
static inline unsigned stfi_cost_of_place(unsigned faster) {
    return faster == 0 ? 0 : 3 + faster;
}

#endif
