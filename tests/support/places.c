#include "places.h"

#include "mix.h"

static int ordinals[STF_MAX_DEVICES];

/* Of the program's tasks. The others are on device 0, so some epochs are spread and some not. */
static unsigned placed_percent;

static uint64_t usual_grid_seed;

static unsigned draw(uint64_t *seed, unsigned bound) {
    *seed = mix_fold(mix_fold(0, *seed), bound);
    return (unsigned)((*seed >> 32) * bound >> 32);
}

void list_devices(stf_context_params *params, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        ordinals[i] = TEST_SIM ? (int)i : 0;
#if TEST_SIM
    sim_settings()->device_count = (int)count;
#endif
    params->devices = ordinals;
    params->device_count = count;
}

stf_context *create_with_devices(struct fixture *f, unsigned count, bool peer_access) {
    stf_context_params params = {.no_peer_access = !peer_access && !TEST_SIM};
    list_devices(&params, count);
#if TEST_SIM
    sim_settings()->peer_group = peer_access ? 0 : 1;
#endif
    return fixture_create_context(f, &params);
}

bool draws_places(void) {
    return world_setting("STF_TEST_PLACES", 0) != 0;
}

void draw_devices(stf_context_params *params, uint64_t seed) {
    static const unsigned percents[] = {5, 30, 100};
    if (!draws_places())
        return;
    list_devices(params, 2 + draw(&seed, 7));
    placed_percent = percents[draw(&seed, 3)];
    usual_grid_seed = seed;
    params->no_peer_access = draw(&seed, 4) == 0;
#if TEST_SIM
    sim_settings()->peer_group = (int)draw(&seed, 4);
    for (unsigned i = 1; i < params->device_count; i++)
        ordinals[i] = draw(&seed, 5) == 0 ? (int)draw(&seed, i) : ordinals[i];
#endif
}

/* Cuts a third off the longest side of what is left, again and again, and deals the parts out
 * backwards. */
static size_t cut_in_thirds(void *user, const stf_box *box, unsigned member_count,
                            stf_part *parts) {
    (void)user;
    parts[0] = (stf_part){*box, member_count - 1};
    for (unsigned count = 1; count <= member_count; count++) {
        stf_box *rest = &parts[count - 1].box;
        unsigned longest = 0;
        for (unsigned d = 1; d < box->rank; d++)
            if (rest->upper[d] - rest->lower[d] >= rest->upper[longest] - rest->lower[longest])
                longest = d;
        parts[count] = (stf_part){*rest, (2 * member_count - 1 - count) % member_count};
        parts[count].box.lower[longest] += (rest->upper[longest] - rest->lower[longest]) / 3;
        rest->upper[longest] = parts[count].box.lower[longest];
    }
    return member_count + 1;
}

static stf_place with_members(stf_place place, unsigned device_count, uint64_t seed) {
    place.member_count = draw(&seed, 2) * draw(&seed, 5);
    for (unsigned i = 0; i < place.member_count; i++)
        place.members[i] = (uint8_t)draw(&seed, device_count);
    return place;
}

/* A usual grid must make few parts of a box of any size. */
static stf_place draw_grid(unsigned device_count, uint64_t seed, bool is_usual) {
    const size_t chunk = is_usual ? 0 : draw(&seed, 9);
    const stf_place grids[] = {stf_place_blocked(), stf_place_cyclic(chunk),
                               stf_place_custom(cut_in_thirds, NULL),
                               stf_place_tiled(chunk, 2, 0, 0)};
    const unsigned kind = draw(&seed, is_usual ? 3 : 4);
    return with_members(grids[kind], device_count, seed);
}

static unsigned draw_first_gpu(unsigned device_count, uint64_t seed) {
    const unsigned device = draw(&seed, device_count);
    return ordinals[device] == 0 ? device : 0;
}

static stf_place draw_place(stf_context *ctx, uint64_t seed, unsigned allowed) {
    const unsigned count = stf_context_device_count(ctx);
    if ((allowed & PREFERS_USUAL_GRID) && draw(&seed, 100) < 50 + placed_percent / 3)
        return draw_grid(count, draw(&seed, 8) != 0 ? usual_grid_seed : seed, true);
    if (allowed & MAY_SHARE_FIRST_GPU)
        return stf_place_device(draw_first_gpu(count, seed));
    if (draw(&seed, 100) >= placed_percent || !(allowed & MAY_BE_ELSEWHERE))
        return stf_place_device(0);
    const unsigned kind = draw(&seed, allowed & MAY_BE_GRID ? 14 : 8);
    if (kind == 0 && (allowed & MAY_BE_ON_HOST))
        return stf_place_host();
    if (kind <= 4)
        return stf_place_device(draw(&seed, count));
    if (kind >= 8)
        return draw_grid(count, seed, false);
    const stf_place choices[] = {stf_place_round_robin(), stf_place_earliest_finish(0),
                                 stf_place_earliest_finish(draw(&seed, 100))};
    return with_members(choices[kind - 5], count, seed);
}

stf_arg draw_freezing_place(stf_context *ctx, stf_arg access, uint64_t seed, bool has_own_stream) {
    const unsigned kind = draws_places() ? draw(&seed, 8) : 7;
    if (kind < 2)
        return stf_placed(access, kind == 0 ? stf_place_host() : stf_place_managed());
    if (kind < 4 && has_own_stream)
        return stf_placed(access,
                          stf_place_device(draw_first_gpu(stf_context_device_count(ctx), seed)));
    return access;
}

void push_drawn_place(stf_context *ctx, uint64_t seed, unsigned allowed) {
    if (!draws_places())
        return;
    const stf_place place = draw_place(ctx, seed, allowed);
    assert_ok(ctx, stf_place_push(ctx, &place));
}

void pop_drawn_place(stf_context *ctx) {
    if (draws_places())
        assert_ok(ctx, stf_place_pop(ctx));
}

void draw_data_places(stf_arg *args, size_t count, uint64_t seed) {
    if (!draws_places() || draw(&seed, 1000) >= placed_percent)
        return;
    const stf_place place = draw(&seed, 2) ? stf_place_host() : stf_place_managed();
    for (size_t i = 0; i < count; i++)
        if (args[i].kind <= STF_ARG_INOUT)
            args[i] = stf_placed(args[i], place);
}
