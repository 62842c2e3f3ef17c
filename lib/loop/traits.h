/* What the key says about a loop's box. */
#ifndef STF_LIB_LOOP_TRAITS_H
#define STF_LIB_LOOP_TRAITS_H

#include "lib/base/buffer.h"
#include "lib/ir/frame.h"

/* A box that comes back after more others than this gets a new number, which only costs fusion. */
enum { STFI_RECENT_BOXES = 16 };

/* Numbers the boxes of an epoch's loops, so that the key says which are equal and not how large.
 * Loops have one number only if they are on one device too, which is all that fusion needs to know
 * about places. All zero is none. */
struct stfi_boxes {
    uint32_t count;
    uint32_t first_valid;
    stf_box recent[STFI_RECENT_BOXES];
    struct stfi_buffer placed; /* those of the loops that have a site */
};

#define STFI_ANY_DEVICE UINT32_MAX

/* Where a loop runs, unless that is simply device 0. */
struct stfi_box_site {
    uint32_t device;   /* or STFI_ANY_DEVICE, for a number of its own */
    size_t part_count; /* of the loop that it is part of, or 0 */
};

/* Before an epoch's first loop. */
static inline void stfi_boxes_clear(struct stfi_boxes *boxes) {
    boxes->count = boxes->first_valid = 0;
    boxes->placed.size = 0;
}

/* Before a loop that has a site on one device. Returns false when out of memory. */
bool stfi_boxes_reserve(struct stfi_boxes *boxes);

/* After a datum's origin has moved: equal indices then no longer mean the same element. */
static inline void stfi_boxes_forget(struct stfi_boxes *boxes) {
    boxes->first_valid = boxes->count;
}

/* Finishes the traits that stfi_frame_fill has started. `site` may be NULL. */
void stfi_traits_finish(struct stfi_loop_traits *traits, const struct stfi_frame *frame,
                        const stf_arg *args, struct stfi_boxes *boxes,
                        const struct stfi_box_site *site, bool is_in_region);

/* Those of a call on small packed data, with the first index fastest. */
struct stfi_loop_traits stfi_typical_traits(const struct stfi_description *description);

#endif
