#include "lib/loop/neighbourhoods.h"

#include "lib/base/size.h"
#include "lib/ir/launch.h"

#include <inttypes.h>

static bool is_seen_flat(const struct stfi_local_use *use) {
    const unsigned count = stfi_by_count(use->param);
    return count != 0
               ? stfi_is_seen_flat(STF_PARAM_EACH_IN, count, use->datum)
               : stfi_is_seen_flat(use->param->kind, use->traits->description->rank, use->datum);
}

static const int64_t *origin_of(const struct stfi_local_use *use) {
    static const int64_t none[STF_MAX_RANK] = {0};
    return is_seen_flat(use) ? none : use->datum->origin;
}

static stf_indexing_ flat_indexing(const struct stfi_layout *layout) {
    return (stf_indexing_){.stride = {1},
                           .extent = {(int64_t)(layout->span / layout->element_size), 1, 1, 1}};
}

static stf_status refuse_side(const struct stfi_local_use *use, unsigned d,
                              struct stfi_error *error) {
    const struct stfi_frame_head *head = &use->frame->head;
    const int8_t *reach = stfi_reach(use->param, d);
    const bool has_reach = use->param->kind == STF_PARAM_NEAR;
    if (d >= use->datum->layout.rank)
        return stfi_fail(error, STF_ERROR_SIGNATURE,
                         "%s is smaller than the box: it has rank %u, and the loop has rank %u",
                         stfi_datum_name(use->datum).text, use->datum->layout.rank,
                         use->traits->description->rank);
    return stfi_fail(
        error, STF_ERROR_SIGNATURE,
        "%s is smaller than the box%s: along dimension %u it has %" PRId64 " elements from %" PRId64
        ", and the %s %" PRId64 " from %" PRId64 "%s",
        stfi_datum_name(use->datum).text, has_reach ? " and its neighbourhood" : "", d,
        use->at->extent[d], origin_of(use)[d], has_reach ? "loop reads" : "box",
        head->count[d] + reach[1] - reach[0], head->lower[d] + reach[0],
        use->datum->memory == STFI_MEMORY_TILE && origin_of(use)[d] == 0
            ? "; a tile's indices start at 0, unless stf_data_set_origin says otherwise"
            : "");
}

stf_status stfi_fit_box(const struct stfi_local_use *use, bool *covered, struct stfi_error *error) {
    const struct stfi_frame_head *head = &use->frame->head;
    const struct stfi_layout *layout = &use->datum->layout;
    const unsigned rank = use->traits->description->rank;
    const bool has_reach = stfi_param_has_reach(use->param->kind);
    const int64_t *origin = origin_of(use);
    if (is_seen_flat(use))
        *use->at = flat_indexing(layout);
    else if (layout->rank > rank && !has_reach)
        return stfi_fail(error, STF_ERROR_SIGNATURE, "%s has rank %u, but the loop has rank %u",
                         stfi_datum_name(use->datum).text, layout->rank, rank);

    *covered = true;
    for (unsigned d = 0; d < rank; d++) {
        const int8_t *reach = stfi_reach(use->param, d);
        const int64_t start = head->lower[d] - origin[d];
        if (head->count[d] != 0 &&
            (start < -reach[0] || start > use->at->extent[d] - head->count[d] - reach[1]))
            return refuse_side(use, d, error);
        *covered &= head->count[d] == use->at->extent[d];
    }
    for (unsigned d = rank; has_reach && d < layout->rank; d++)
        if (origin[d] != 0 || (layout->extent[d] == 0 && head->count[0] != 0))
            return stfi_fail(error, STF_ERROR_SIGNATURE,
                             "%s has %zu elements from %" PRId64 " along dimension %u, but a "
                             "further index must have some, from 0",
                             stfi_datum_name(use->datum).text, layout->extent[d], origin[d], d);
    return STF_OK;
}

stf_status stfi_fit_by(const struct stfi_local_use *use, bool *covered, struct stfi_error *error) {
    const struct stfi_frame_head *head = &use->frame->head;
    const stf_indexing_ own = is_seen_flat(use) ? flat_indexing(&use->datum->layout) : *use->at;
    const unsigned count = stfi_by_count(use->param);
    if (use->datum->layout.rank > count && !is_seen_flat(use))
        return stfi_fail(error, STF_ERROR_SIGNATURE, "%s has rank %u, but its STF_BY lists %u",
                         stfi_datum_name(use->datum).text, use->datum->layout.rank, count);
    *use->at = (stf_indexing_){.offset = own.offset, .extent = {1, 1, 1, 1}};
    *covered = true;
    for (unsigned d = 0; d < count; d++) {
        const unsigned index = stfi_by_index(use->param, d);
        const int64_t start = head->lower[index] - origin_of(use)[d];
        if (head->count[index] != 0 && (start < 0 || start > own.extent[d] - head->count[index]))
            return stfi_fail(error, STF_ERROR_SIGNATURE,
                             "%s is smaller than the box: along dimension %u it has %" PRId64
                             " elements from %" PRId64 ", and '%.*s' has %" PRId64
                             " values from %" PRId64,
                             stfi_datum_name(use->datum).text, d, own.extent[d], origin_of(use)[d],
                             use->traits->description->indices[index].length,
                             use->traits->description->indices[index].start, head->count[index],
                             head->lower[index]);
        use->at->stride[index] = own.stride[d];
        use->at->extent[index] = own.extent[d];
        *covered &= head->count[index] == own.extent[d];
    }
    return STF_OK;
}

void stfi_begin_geometry(const struct stfi_frame_head *head, struct stfi_loop_traits *traits) {
    const unsigned last = traits->description->rank - 1;
    traits->geometry = STFI_FILLS_DATA;
    for (unsigned d = 0; d <= last; d++)
        traits->geometry |= head->count[d] < STFI_WARP ? STFI_FIRST_SHORT_SIDE << d : 0;
    if (last != 0 && head->lower[last] == 0 && head->count[last] <= STFI_MAX_COMPONENTS) {
        traits->geometry |= STFI_SPANS_LAST;
        traits->components = (uint8_t)head->count[last];
    }
}

static void note_components(const struct stfi_local_use *use, unsigned indexing) {
    struct stfi_loop_traits *traits = use->traits;
    const unsigned rank = traits->description->rank;
    const unsigned last = rank - 1;
    const unsigned further =
        is_seen_flat(use) || use->datum->layout.rank <= rank ? 0 : use->datum->layout.rank - rank;
    if ((traits->geometry & STFI_SPANS_LAST) && (further != 0 || use->datum->origin[last] != 0 ||
                                                 use->at->extent[last] != traits->components)) {
        traits->geometry &= ~STFI_SPANS_LAST;
        traits->components = 0;
    }
    if (further == 0)
        return;
    const int64_t extent = use->at->extent[rank];
    if (further > 1 || extent > STFI_MAX_COMPONENTS ||
        (traits->further != 0 && extent != traits->components))
        traits->geometry |= STFI_ODD_ELEMENTS;
    else
        traits->components = (uint8_t)extent;
    traits->further |= UINT32_C(1) << indexing;
}

void stfi_note_geometry(const struct stfi_local_use *use) {
    struct stfi_loop_traits *traits = use->traits;
    const struct stfi_description *description = traits->description;
    const unsigned indexing = (unsigned)(use->at - use->frame->at);
    memcpy((unsigned char *)use->frame + stfi_origin_offset(description, indexing), origin_of(use),
           sizeof use->datum->origin);
    if (!stfi_param_is_local(use->param->kind))
        return;

    double points = 1;
    for (unsigned d = 0; d < description->rank; d++)
        points *= (double)use->at->extent[d];
    if (points > 2 * (double)stfi_head_points(&use->frame->head))
        traits->geometry &= ~STFI_FILLS_DATA;
    const unsigned span_class = stfi_size_class(use->datum->layout.span);
    if (span_class > traits->span_class)
        traits->span_class = (uint8_t)span_class;
    note_components(use, indexing);
}
