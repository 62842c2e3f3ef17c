#include "lib/loop/aliases.h"

struct use {
    size_t position;
    stf_param_kind kind;
    const struct stfi_datum *datum;
    const stf_indexing_ *at; /* if it is indexed */
};

/* The elements that the loop can reach through a parameter. */
struct reach {
    size_t offset; /* in bytes, into the whole */
    struct stfi_layout layout;
};

static struct reach reach_of(const struct stfi_frame_head *head, struct use use) {
    struct reach reach = {use.datum->offset, use.datum->layout};
    if (!stfi_param_is_each(use.kind))
        return reach;
    stf_shape shape = {.element_size = reach.layout.element_size, .rank = STF_MAX_RANK};
    uint64_t first = (uint64_t)use.at->offset;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        shape.extent[d] = (size_t)head->count[d];
        shape.stride[d] = head->count[d] > 1 ? (size_t)use.at->stride[d] : 1;
        first += (uint64_t)head->lower[d] * (uint64_t)use.at->stride[d];
    }
    struct stfi_error unused; /* part of a valid layout is valid */
    (void)stfi_layout_make(&shape, &reach.layout, &unused);
    reach.offset += first * shape.element_size;
    return reach;
}

/* Whether one point can reach an element through `a` that another point can reach through `b`. */
static bool points_meet(const struct stfi_frame_head *head, unsigned rank, struct use a,
                        struct use b) {
    const bool by_element = stfi_param_is_each(a.kind) && stfi_param_is_each(b.kind);
    if ((by_element && a.datum == b.datum) || (rank != 0 && stfi_head_points(head) <= 1))
        return false;
    const struct reach first = reach_of(head, a);
    const struct reach second = reach_of(head, b);
    if (by_element && first.offset == second.offset &&
        memcmp(first.layout.stride, second.layout.stride, sizeof first.layout.stride) == 0)
        return false;
    return stfi_layouts_overlap(first.offset, &first.layout, second.offset, &second.layout);
}

static bool is_loaded(stf_param_kind kind) {
    return kind == STF_PARAM_SCALAR || kind == STF_PARAM_EACH_IN;
}

/* A reduction's result is stored after every point has run. */
static bool is_written_by_points(stf_param_kind kind) {
    return !stfi_param_only_reads(kind) && !stfi_param_reduces(kind);
}

/* Other outputs may overlap, as the body can write them on conditions, or by atomics. */
static bool is_always_written(const struct stfi_description *description, struct use use) {
    return use.kind == STF_PARAM_EACH_OUT && !description->returns;
}

static stf_status compare_pointers(struct stfi_frame_head *head,
                                   const struct stfi_description *description, struct use earlier,
                                   struct use later, struct stfi_error *error) {
    if (stfi_param_reduces(earlier.kind) && stfi_param_reduces(later.kind) &&
        earlier.datum->offset == later.datum->offset)
        return stfi_fail(error, STF_ERROR_OVERLAP, "%s is already the result of argument %zu",
                         stfi_datum_name(later.datum).text, earlier.position + 1);
    if (stfi_param_is_each(earlier.kind) && stfi_param_is_each(later.kind) &&
        (is_always_written(description, earlier) || is_always_written(description, later)) &&
        points_meet(head, description->rank, earlier, later))
        return stfi_fail(error, STF_ERROR_OVERLAP,
                         "%s has elements that other points write as argument %zu",
                         stfi_datum_name(later.datum).text, earlier.position + 1);
    /* A batch works on copies of its elements, which the other parameter would not reach. */
    if (stfi_param_is_each(earlier.kind) || stfi_param_is_each(later.kind))
        head->sharing.batched = false;
    return STF_OK;
}

stf_status stfi_check_aliases(struct stfi_frame *frame, const struct stfi_description *description,
                              const struct stfi_table *table, const struct stfi_datum *const *data,
                              size_t last, uint32_t *overwritten, struct stfi_error *error) {
    const stf_param *params = description->loop->source.params;
    struct use later = {last, params[last].kind, data[last], frame->at};
    for (size_t i = 0; i < last; i++)
        later.at += stfi_param_is_indexed(params[i].kind);

    const stf_indexing_ *at = frame->at;
    stf_status status = STF_OK;
    for (size_t i = 0; i < last && status == STF_OK;
         at += stfi_param_is_indexed(params[i++].kind)) {
        if (!data[i])
            continue;
        const struct use earlier = {i, params[i].kind, data[i], at};
        if (stfi_table_whole(table, earlier.datum) != stfi_table_whole(table, later.datum))
            continue;
        const struct use input = is_loaded(earlier.kind) ? earlier : later;
        const struct use other = is_loaded(earlier.kind) ? later : earlier;
        if (!is_loaded(input.kind))
            status = compare_pointers(&frame->head, description, earlier, later, error);
        else if (is_written_by_points(other.kind) &&
                 points_meet(&frame->head, description->rank, input, other))
            *overwritten |= UINT32_C(1) << input.position;
    }
    return status;
}
