#include "fields.h"

#include <inttypes.h>

int64_t initial(int64_t i, int64_t j, int64_t k, int64_t l) {
    const uint64_t key =
        (uint64_t)i + 1009 * ((uint64_t)j + 1013 * ((uint64_t)k + 1019 * (uint64_t)l));
    const uint64_t mixed = (key + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (int64_t)((mixed ^ mixed >> 29) * UINT64_C(0xBF58476D1CE4E5B9) >> 40);
}

/* Sets the indices of element number n, and returns it. */
static int64_t *element_of(const stf_view *view, const stf_box *all, size_t n, int64_t *index) {
    int64_t *element = view->ptr;
    for (unsigned d = 0; d < view->shape.rank; n /= view->shape.extent[d++]) {
        index[d] = all->lower[d] + (int64_t)(n % view->shape.extent[d]);
        element += n % view->shape.extent[d] * view->shape.stride[d];
    }
    return element;
}

stf_data create_field(stf_context *ctx, stf_box indices, const char *order) {
    stf_shape shape = {.element_size = sizeof(int64_t), .rank = indices.rank};
    int64_t origin[STF_MAX_RANK] = {0};
    for (size_t place = 0, stride = 1; place < indices.rank; place++) {
        const int d = order[place] - '0';
        origin[d] = indices.lower[d];
        shape.extent[d] = (size_t)(indices.upper[d] - indices.lower[d]);
        shape.stride[d] = stride;
        stride *= shape.extent[d];
    }
    const stf_data field = stf_data_create_shape(ctx, shape);
    stf_view view;
    assert_ok(ctx, stf_data_set_origin(ctx, field, origin[0], origin[1], origin[2], origin[3]));
    assert_ok(ctx, stf_data_acquire(ctx, stf_out(field), &view));
    for (size_t n = 0; n < stf_shape_count(&shape); n++) {
        int64_t at[STF_MAX_RANK] = {0};
        int64_t *element = element_of(&view, &indices, n, at);
        *element = initial(at[0], at[1], at[2], at[3]);
    }
    assert_ok(ctx, stf_data_release(ctx, field));
    return field;
}

void assert_field(stf_context *ctx, stf_data field, stf_box box, field_formula *formula) {
    const stf_box all = stf_box_of(ctx, field);
    stf_view view;
    assert_ok(ctx, stf_data_acquire(ctx, stf_in(field), &view));
    for (size_t n = 0; n < stf_shape_count(&view.shape); n++) {
        int64_t at[STF_MAX_RANK] = {0};
        const int64_t found = *element_of(&view, &all, n, at);
        bool is_inside = true;
        for (unsigned d = 0; d < box.rank; d++)
            is_inside &= at[d] >= box.lower[d] && at[d] < box.upper[d];
        const int64_t expected = (is_inside ? formula : initial)(at[0], at[1], at[2], at[3]);
        if (found != expected)
            fail_msg("(%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ") is %" PRId64
                     ", not %" PRId64,
                     at[0], at[1], at[2], at[3], found, expected);
    }
    assert_ok(ctx, stf_data_release(ctx, field));
}
