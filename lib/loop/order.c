#include "lib/loop/order.h"

/* Strides are equal only where the faster dimension has one element. The strides of 0 that follow
 * an empty dimension count as the largest. So neither size changes the answer. */
static bool is_faster(const stf_indexing_ *at, unsigned first, unsigned later) {
    const uint64_t stride = (uint64_t)at->stride[first] - 1;
    const uint64_t other = (uint64_t)at->stride[later] - 1;
    return stride != other ? stride < other : at->extent[first] <= 1 || at->extent[later] > 1;
}

static uint64_t costs_of_datum(const struct stfi_datum_uses *uses, const stf_indexing_ *at) {
    unsigned faster[STF_MAX_RANK] = {0};
    uint64_t costs = 0;
#pragma GCC unroll 4
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (!(uses->rivals >> d & 1))
            continue;
#pragma GCC unroll 4
        for (unsigned later = d + 1; later < STF_MAX_RANK; later++) {
            if (!(uses->rivals >> later & 1))
                continue;
            const bool wins = is_faster(at, d, later);
            faster[later] += wins;
            faster[d] += !wins;
        }
        costs += uses->weights[d] * stfi_cost_of_place(faster[d]);
    }
    return costs;
}

struct stfi_index_order stfi_loop_order(const struct stfi_description *description,
                                        const struct stfi_frame *frame) {
    struct stfi_index_order order = {{0, 1, 2, 3}, true};
    const struct stfi_index_uses *uses = &description->uses;
    const unsigned rank = description->rank;
    if (rank <= 1)
        return order;

    uint64_t measured = 0;
    for (unsigned n = 0; n < description->indexed_count; n++)
        measured += costs_of_datum(&uses->data[n], &frame->at[n]);
    const uint64_t costs = measured + uses->guessed_costs;

    unsigned keys[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        keys[d] = STF_MAX_RANK + stfi_lane(costs, d);
    for (unsigned place = 0; place < uses->stated_count; place++)
        keys[uses->stated[place]] = place;

    unsigned ruled_out = 0;
    for (unsigned d = 0; d < rank; d++) {
        unsigned place = 0;
        for (unsigned other = 0; other < rank; other++)
            place += keys[other] < keys[d] + (other < d);
        order.index[place] = (uint8_t)d;
        ruled_out += stfi_lane(measured, d) != 0;
    }
    order.certain = uses->stated_count != 0 || (ruled_out == rank - 1 && !uses->has_opaque_access &&
                                                stfi_lane(costs, order.index[0]) == 0);
    return order;
}
