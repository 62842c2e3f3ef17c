#include "lib/loop/traits.h"

#include "lib/base/size.h"
#include "lib/ir/launch.h"
#include "lib/loop/order.h"
#include "lib/record/recorder.h"

/* The most points of each class of sizes. Past the last, a loop's own kernel sweeps memory up to
 * half as fast again as a resident one. */
enum {
    TINY_POINTS = 1 << 11,
    SMALL_POINTS = 1 << 15,
    MEDIUM_POINTS = 1 << 19,
    LARGE_POINTS = 1 << 23
};

/* A side of this many batches leaves few points over. */
enum { LEAST_BATCHES = 4 };

/* The span of a batch whose points lie a warp's width apart. Across shorter rows they must, or a
 * warp would skip from row to row, and use only a part of the sectors at their ends. */
enum { LONG_ROW = STFI_MAX_BATCH * STFI_WARP };

static bool is_box(const stf_box *box, const struct stfi_frame_head *head, unsigned rank) {
    bool equal = box->rank == rank;
    for (unsigned d = 0; equal && d < rank; d++)
        equal = box->lower[d] == head->lower[d] && box->upper[d] == head->lower[d] + head->count[d];
    return equal;
}

static void set_box(stf_box *box, const struct stfi_frame_head *head, unsigned rank) {
    box->rank = rank;
    for (unsigned d = 0; d < rank; d++) {
        box->lower[d] = head->lower[d];
        box->upper[d] = head->lower[d] + head->count[d];
    }
}

/* From 1, in order of first use. */
static uint32_t boxes_number(struct stfi_boxes *boxes, const struct stfi_frame_head *head,
                             unsigned rank) {
    for (uint32_t number = boxes->count;
         number > boxes->first_valid && boxes->count - number < STFI_RECENT_BOXES; number--)
        if (is_box(&boxes->recent[number % STFI_RECENT_BOXES], head, rank))
            return number;
    set_box(&boxes->recent[++boxes->count % STFI_RECENT_BOXES], head, rank);
    return boxes->count;
}

struct placed_box {
    stf_box box;
    uint32_t device;
    uint32_t number;
};

bool stfi_boxes_reserve(struct stfi_boxes *boxes) {
    return stfi_buffer_reserve(&boxes->placed, sizeof(struct placed_box));
}

/* It looks back over two loops' worth of parts. */
__attribute__((noinline)) static uint32_t number_at(struct stfi_boxes *boxes,
                                                    const struct stfi_frame_head *head,
                                                    unsigned rank,
                                                    const struct stfi_box_site *site) {
    struct placed_box *all = boxes->placed.bytes;
    const size_t count = boxes->placed.size / sizeof *all;
    const size_t most = 2 * site->part_count + STFI_RECENT_BOXES;
    for (size_t i = count; i-- > 0 && count - i <= most && all[i].number > boxes->first_valid;)
        if (all[i].device == site->device && is_box(&all[i].box, head, rank))
            return all[i].number;
    boxes->recent[++boxes->count % STFI_RECENT_BOXES].rank = 0; /* which no box has */
    if (site->device != STFI_ANY_DEVICE) {
        all[count] = (struct placed_box){.device = site->device, .number = boxes->count};
        set_box(&all[count].box, head, rank);
        boxes->placed.size += sizeof *all;
    }
    return boxes->count;
}

static enum stfi_box_size size_of(int64_t points, bool is_in_region) {
    if (points <= SMALL_POINTS)
        return points <= TINY_POINTS ? STFI_TINY : STFI_SMALL;
    if (points <= MEDIUM_POINTS)
        return STFI_MEDIUM;
    return points > LARGE_POINTS && is_in_region ? STFI_VAST : STFI_LARGE;
}

static void note_long_index(struct stfi_loop_traits *traits, const struct stfi_frame_head *head) {
    traits->long_index = STFI_NO_DIMENSION;
    if (traits->size < STFI_MEDIUM || traits->description->kept != 0)
        return;
    int64_t row = 1; /* the points of the faster indices */
    for (unsigned s = 0; s < traits->description->rank; s++) {
        const int64_t count = head->count[traits->order[s]];
        if (count >= (row < LONG_ROW ? LONG_ROW : STFI_MAX_BATCH * LEAST_BATCHES)) {
            traits->long_index = traits->order[s];
            traits->spaces_batches = row < LONG_ROW;
            return;
        }
        row *= count;
    }
}

static bool lies_within(const struct stfi_frame_head *head, unsigned rank, int64_t lower,
                        int64_t upper) {
    for (unsigned d = 0; d < rank; d++)
        if (head->lower[d] < lower || head->lower[d] + head->count[d] > upper)
            return false;
    return true;
}

static bool has_small_divisors(const struct stfi_description *description, const stf_arg *args) {
    for (uint32_t left = description->divisors; left != 0; left &= left - 1) {
        const stf_arg *arg = &args[__builtin_ctz(left)];
        uint64_t value = 0; /* CUDA's hosts are little-endian, and a negative one is large */
        memcpy(&value, stfi_value_bytes(arg), stfi_value_size(arg));
        if (value > STFI_MAX_SMALL)
            return false;
    }
    return true;
}

/* With no remainders, a tiny box would gain nothing for the miss when its bounds cross 0. */
static enum stfi_index_width width_of(const struct stfi_loop_traits *traits,
                                      const struct stfi_frame_head *head, const stf_arg *args) {
    const struct stfi_description *description = traits->description;
    if (traits->width == STFI_WIDE || stfi_head_points(head) > STFI_MAX_COMPACT ||
        !lies_within(head, description->rank, -STFI_MAX_COMPACT, STFI_MAX_COMPACT))
        return STFI_WIDE;
    const bool gains = traits->size != STFI_TINY || description->divisors != 0;
    return gains && lies_within(head, description->rank, 0, STFI_MAX_SMALL) &&
                   has_small_divisors(description, args)
               ? STFI_SMALL_INDICES
               : STFI_COMPACT;
}

static uint32_t number_rows_box(struct stfi_boxes *boxes, const struct stfi_frame_head *head,
                                unsigned kept) {
    struct stfi_frame_head rows = {0};
    unsigned rank = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (!(kept >> d & 1))
            continue;
        rows.lower[rank] = head->lower[d];
        rows.count[rank++] = head->count[d];
    }
    return boxes_number(boxes, &rows, rank);
}

static void note_sides(struct stfi_loop_traits *traits, const struct stfi_frame_head *head) {
    const unsigned kept = traits->description->kept;
    if (kept == 0) {
        for (unsigned d = 0; traits->size >= STFI_MEDIUM && d < STF_MAX_RANK; d++)
            traits->long_sides |= (head->count[d] >= STFI_WARP) << d;
        return;
    }
    traits->length_class =
        stfi_count_class(head->count[stfi_row_index(traits)], STFI_MOST_HELD + 1);
    if (kept >> traits->order[0] & 1)
        traits->rows_class = stfi_count_class(stfi_head_rows(head, kept), STFI_MANY_ROWS);
}

void stfi_traits_finish(struct stfi_loop_traits *traits, const struct stfi_frame *frame,
                        const stf_arg *args, struct stfi_boxes *boxes,
                        const struct stfi_box_site *site, bool is_in_region) {
    const struct stfi_description *description = traits->description;
    const int64_t points = stfi_head_points(&frame->head);
    const struct stfi_index_order order = stfi_loop_order(description, frame);
    memcpy(traits->order, order.index, sizeof traits->order);
    traits->order_is_certain = order.certain;
    traits->follows_move = boxes->count != 0 && boxes->first_valid == boxes->count;
    if (points != 0)
        traits->box = site ? number_at(boxes, &frame->head, description->rank, site)
                           : boxes_number(boxes, &frame->head, description->rank);
    traits->size = (uint8_t)size_of(points, is_in_region);
    note_long_index(traits, &frame->head);
    if (traits->size < STFI_MEDIUM)
        traits->small_inputs = 0;
    if (description->has_by)
        note_sides(traits, &frame->head);
    if (description->kept != 0 && points != 0)
        traits->rows_box = number_rows_box(boxes, &frame->head, description->kept);
    if (description->scans != 0)
        traits->length_class =
            stfi_count_class(points > TINY_POINTS ? points : TINY_POINTS, UINT8_MAX);
    traits->width = (uint8_t)(points != 0 || stfi_loop_shapes_kernel(description)
                                  ? width_of(traits, &frame->head, args)
                                  : STFI_COMPACT);
    traits->scalars_only = points == 1;
    for (unsigned n = 0; traits->scalars_only && n < description->indexed_count; n++)
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            traits->scalars_only &= frame->at[n].extent[d] == 1;
    /* An epoch's first box is usually the one whose length varies, and a length of 1 there should
     * not be a miss. */
    traits->one_point = points == 1 && (traits->scalars_only || traits->box != 1);
}

struct stfi_loop_traits stfi_typical_traits(const struct stfi_description *description) {
    const uint32_t indexings = (uint32_t)(((uint64_t)1 << description->indexed_count) - 1);
    return (struct stfi_loop_traits){
        .description = description,
        .like_previous = description->rank != 0 ? indexings & ~UINT32_C(1) : 0,
        .box = 1,
        .order = {0, 1, 2, 3},
        .size = STFI_SMALL,
        .long_index = STFI_NO_DIMENSION,
        .order_is_certain = true,
    };
}
