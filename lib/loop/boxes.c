#include "lib/loop/boxes.h"

static bool is_box(const stf_box *box, const struct stfi_frame_head *head, unsigned rank) {
    bool equal = box->rank == rank;
    for (unsigned d = 0; equal && d < rank; d++)
        equal = box->lower[d] == head->lower[d] && box->upper[d] == head->lower[d] + head->count[d];
    return equal;
}

uint32_t stfi_boxes_number(struct stfi_boxes *boxes, const struct stfi_frame_head *head,
                           unsigned rank) {
    for (uint32_t number = boxes->count;
         number > boxes->first_valid && boxes->count - number < STFI_RECENT_BOXES; number--)
        if (is_box(&boxes->recent[number % STFI_RECENT_BOXES], head, rank))
            return number;
    stf_box *box = &boxes->recent[++boxes->count % STFI_RECENT_BOXES];
    box->rank = rank;
    for (unsigned d = 0; d < rank; d++) {
        box->lower[d] = head->lower[d];
        box->upper[d] = head->lower[d] + head->count[d];
    }
    return boxes->count;
}
