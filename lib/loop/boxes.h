/* Numbers the boxes of an epoch's loops, so that the key says which are equal and not how large. */
#ifndef STF_LIB_LOOP_BOXES_H
#define STF_LIB_LOOP_BOXES_H

#include "lib/loop/frame.h"

/* A box that comes back after more others than this gets a new number, which only costs fusion. */
enum { STFI_RECENT_BOXES = 16 };

/* All zero before an epoch's first loop. */
struct stfi_boxes {
    uint32_t count;
    uint32_t first_valid;
    stf_box recent[STFI_RECENT_BOXES];
};

/* From 1, in order of first use. */
uint32_t stfi_boxes_number(struct stfi_boxes *boxes, const struct stfi_frame_head *head,
                           unsigned rank);

/* After a datum's origin has moved: equal indices then no longer mean the same element. */
static inline void stfi_boxes_forget(struct stfi_boxes *boxes) {
    boxes->first_valid = boxes->count;
}

#endif
