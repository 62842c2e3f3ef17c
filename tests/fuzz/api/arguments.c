/* Choosing the arguments that many calls share. */
#include "caller.h"

static struct handle *take_bad_handle(struct caller *c) {
    static struct handle null = {.whole = &null};
    struct caller *owner = take_one_in(c->in, 4) ? c->other : c;
    const unsigned first = take_byte(c->in);
    c->must_fail = true;
    for (unsigned i = 0; first != 0 && i < owner->handle_count; i++) {
        struct handle *handle = &owner->handles[(first + i) % owner->handle_count];
        if (owner != c || !handle->live)
            return handle;
    }
    return &null;
}

static bool is_like(const struct handle *handle, size_t element_size, size_t count) {
    const stf_shape *shape = &handle->params.shape;
    return shape->element_size == element_size && (count == 0 || stf_shape_count(shape) == count);
}

struct handle *take_handle_like(struct caller *c, size_t element_size, size_t count) {
    const unsigned first = take_byte(c->in);
    if (take_mistake(c->in))
        return take_bad_handle(c);
    const bool any = element_size == 0 || take_mistake(c->in);
    struct handle *unlike = NULL;
    for (unsigned i = 0; i < c->handle_count; i++) {
        struct handle *handle = &c->handles[(first + i) % c->handle_count];
        if (handle->live && (any || is_like(handle, element_size, count)))
            return handle;
        unlike = handle->live ? handle : unlike;
    }
    return unlike ? unlike : take_bad_handle(c);
}

struct handle *take_handle(struct caller *c) {
    return take_handle_like(c, 0, 0);
}

stf_arg take_access(struct caller *c, const struct handle *handle) {
    static const uint8_t no_kinds[] = {0, STF_ARG_SCRATCH + 1, UINT8_MAX};
    stf_arg access = stf_inout(handle->data);
    access.kind = (uint8_t)(STF_ARG_INOUT - take_below(c->in, 3));
    if (!take_mistake(c->in))
        return access;
    c->must_fail = true;
    const unsigned field = take_below(c->in, 4);
    if (field == 0)
        access.reserved = 1U << take_below(c->in, 32);
    else if (field == 1)
        access.held = (uint8_t)(1 + take_below(c->in, UINT8_MAX));
    else if (field == 2)
        access.place = (uint8_t)(STF_PLACE_MANAGED + 2 + take_below(c->in, 200));
    else
        access.kind = TAKE_FROM(c->in, no_kinds);
    return access;
}

stf_place take_data_place(struct caller *c) {
    const unsigned device = take_below(c->in, stf_context_device_count(c->ctx));
    const stf_place places[] = {stf_place_host(), stf_place_managed(), stf_place_device(0),
                                stf_place_device(device)};
    return TAKE_FROM(c->in, places);
}

stf_arg take_placed_access(struct caller *c, const struct handle *handle) {
    const stf_arg access = take_access(c, handle);
    if (access.place != 0 || !take_one_in(c->in, 16))
        return access;
    return stf_placed(access, take_one_in(c->in, 16) ? take_place(c) : take_data_place(c));
}

uint64_t take_reserved(struct caller *c) {
    const bool mistake = take_one_in(c->in, 256);
    c->must_fail |= mistake;
    return mistake;
}

stf_site take_site(struct caller *c) {
    static const stf_site sites[] = {
        {"plain", "fuzz.c", 1}, {NULL, NULL, 0}, {"", "", -1}, {"%n\"\\\n\xff", NULL, INT32_MIN}};
    return TAKE_FROM(c->in, sites);
}

/* `user` points to the number of a mistake, or to 0 for none. The parts halve what is left of the
 * first index, so the last ones are often empty, and they go to the members backwards. */
static size_t halve(void *user, const stf_box *box, unsigned member_count, stf_part *parts) {
    enum { PARTS = 4 };
    require(stf_wait(NULL) == STF_ERROR_IN_HOST_TASK, "a partitioner could call stf");
    stf_box rest = *box;
    for (unsigned n = 0; n < PARTS; n++) {
        parts[n] = (stf_part){rest, (PARTS - n) % member_count};
        if (n + 1 < PARTS)
            rest.lower[0] = parts[n].box.upper[0] =
                rest.upper[0] - (rest.upper[0] - rest.lower[0]) / 2;
    }
    const unsigned mistake = *(const unsigned *)user;
    if (mistake == 1)
        parts[0].member = member_count;
    else if (mistake == 2)
        parts[1].box = *box;
    else if (mistake == 3)
        parts[0].box.lower[0] = INT64_MIN;
    else if (mistake == 4)
        parts[2].box.rank = UINT32_MAX;
    return mistake == 5 ? 0 : mistake == 6 ? SIZE_MAX : PARTS;
}

static stf_place take_custom_place(struct input *in) {
    static unsigned mistakes[] = {0, 1, 2, 3, 4, 5, 6};
    void *user = take_one_in(in, 8) ? &TAKE_FROM(in, mistakes) : mistakes;
    return stf_place_custom(take_mistake(in) ? NULL : halve, user);
}

stf_place take_grid(struct caller *c) {
    const size_t chunk = 1 + take_below(c->in, 8);
    const stf_place grids[] = {stf_place_blocked(), stf_place_cyclic(0),
                               stf_place_tiled(chunk * chunk, chunk, 0, 0),
                               take_custom_place(c->in)};
    return TAKE_FROM(c->in, grids);
}

stf_place take_place(struct caller *c) {
    static const double costs[] = {0, 1, 1e6, 1e308, 1e-308};
    static const double bad_costs[] = {-1, NAN, INFINITY};
    const unsigned devices = stf_context_device_count(c->ctx);
    stf_place place = {.kind = (stf_place_kind)take_number(c->in, STF_PLACE_CUSTOM + 1)};
    if (place.kind == STF_PLACE_CUSTOM)
        place = take_custom_place(c->in);
    if (place.kind == STF_PLACE_MANAGED && !take_one_in(c->in, 8))
        place.kind = STF_PLACE_DEVICE;
    const bool any_field = take_mistake(c->in);
    if (any_field || place.kind == STF_PLACE_DEVICE)
        place.device = (unsigned)take_number(c->in, devices);
    if (any_field || place.kind >= STF_PLACE_ROUND_ROBIN)
        place.member_count = (unsigned)take_number(c->in, 4);
    for (unsigned i = 0; i < place.member_count && i < STF_MAX_DEVICES; i++)
        place.members[i] = (uint8_t)take_number(c->in, devices);
    if (any_field || place.kind >= STF_PLACE_CYCLIC)
        for (unsigned d = 0; d < (place.kind == STF_PLACE_CYCLIC ? 1 : STF_MAX_RANK); d++)
            place.chunk[d] = take_number(c->in, 4);
    if (any_field || place.kind == STF_PLACE_EARLIEST_FINISH)
        place.cost_us = take_mistake(c->in) ? TAKE_FROM(c->in, bad_costs) : TAKE_FROM(c->in, costs);
    return place;
}
