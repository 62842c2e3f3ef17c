/* Splitting data. */
#include "moves.h"

void end_tiles(struct caller *c, const struct handle *whole) {
    for (struct handle *handle = c->handles; handle < c->handles + c->handle_count; handle++)
        handle->live &= handle->whole != whole || handle == whole;
    for (size_t i = 0; i < MAX_KEPT; i++)
        c->splits[i].live &= c->splits[i].whole != whole;
}

void split_data(struct caller *c) {
    struct split split = {.whole = take_handle(c)};
    size_t *n = split.sizes;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        n[d] =
            d < split.whole->params.shape.rank || take_mistake(c->in) ? take_number(c->in, 5) : 0;
    split.tiles = stf_data_split(c->ctx, split.whole->data, n[0], n[1], n[2], n[3]);
    split.live = CALL(c, status_if_null(c, stf_data_is_null(split.tiles.whole))) == STF_OK;
    c->splits[c->split_count++ % MAX_KEPT] = split;
    name_tile(c);
}

void name_tile(struct caller *c) {
    const struct caller *owner = take_one_in(c->in, 16) ? c->other : c;
    const unsigned age = take_one_in(c->in, 4) ? take_below(c->in, MAX_KEPT) : 0;
    const struct split *split = &owner->splits[(owner->split_count - 1 - age) % MAX_KEPT];
    if (c->handle_count == MAX_HANDLES)
        return;
    size_t at[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        at[d] = take_number(c->in, split->tiles.count[d] - 1 < 8 ? split->tiles.count[d] : 8);
    c->must_fail = owner != c || !split->live;
    const stf_data tile = stf_tile(c->ctx, split->tiles, at[0], at[1], at[2], at[3]);
    if (CALL(c, status_if_null(c, stf_data_is_null(tile))) != STF_OK)
        return;
    for (unsigned i = 0; i < c->handle_count; i++)
        if (memcmp(&c->handles[i].data, &tile, sizeof tile) == 0)
            return;

    struct handle *handle = add_handle(c, tile, (stf_data_params){0});
    handle->whole = split->whole;
    const struct elements *whole = &split->whole->elements;
    size_t offset = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        offset += at[d] * split->sizes[d] * whole->layout.stride[d] * whole->layout.element_size;
    if (whole->bytes)
        handle->elements = elements_at(*whole, offset, layout_of_given(&handle->params.shape));
}

void unsplit_data(struct caller *c) {
    const struct handle *handle = take_handle(c);
    if (CALL(c, stf_data_unsplit(c->ctx, handle->data)) == STF_OK)
        end_tiles(c, handle);
}
