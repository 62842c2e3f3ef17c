/* The player's data: creating them, binding operands to them, and destroying them. */
#include "player.h"

#include <stdlib.h>
#include <string.h>

/* Two tokens do not order each other's tasks, so they may not share a cell within an epoch. */
static unsigned take_cell(struct player *player) {
    unsigned cell = FIRST_TOKEN_CELL;
    while (player->cell_free_from[cell] > player->endings)
        cell++;
    player->cell_free_from[cell] = UINT64_MAX;
    return cell;
}

/* The reference's side of a datum, and the memory that it is to wrap. */
static struct datum *new_datum(struct player *player, const struct recipe *recipe,
                               struct mix_layout layout) {
    const bool wraps = recipe->kind == STF_DATA_WRAPPED;
    const size_t span = layout_span(&layout);
    const size_t offset = wraps ? MARGIN + recipe->misalignment : 0;
    const size_t size = wraps ? offset + span + MARGIN : 3 * span;
    struct datum *datum = calloc(1, sizeof *datum + size);
    if (!datum)
        abort();
    unsigned char *bytes = datum->storage + offset;
    datum->recipe = *recipe;
    datum->elements = (struct elements){bytes, wraps ? NULL : bytes + span, layout};
    datum->promised = (struct elements){bytes, wraps ? NULL : bytes + 2 * span, layout};
    if (wraps) {
        if (!player->has_streams && recipe->memory != MEMORY_PINNED)
            datum->recipe.memory = MEMORY_PAGEABLE;
        datum->wrapped = (struct wrapped){.kind = datum->recipe.memory,
                                          .image = datum->storage,
                                          .size = size,
                                          .offset = offset,
                                          .layout = layout};
        random_bytes(datum->storage, size, dice_bits(player->dice));
        wrapped_claim(&datum->wrapped, player->program->profile->careless ? &player->buffers : NULL,
                      player->f, player->dice);
    }
    return datum;
}

static void give_origin(stf_context *ctx, const struct datum *datum, stf_data handle) {
    const int64_t *at = datum->origin;
    if (datum->has_origin)
        assert_ok(ctx, stf_data_set_origin(ctx, handle, at[0], at[1], at[2], at[3]));
}

void player_move_origin(struct player *player, struct datum *datum,
                        const int64_t shift[STF_MAX_RANK]) {
    for (unsigned d = 0; d < datum->family.rank; d++) {
        datum->origin[d] = datum->family.origin[d] - datum->recipe.arrangement.rim[d][0] + shift[d];
        datum->has_origin |= datum->origin[d] != 0;
    }
    datum->tiles_with_origin = 0;
    give_origin(player->f->ctx, datum, datum->handle);
}

struct datum *player_datum(struct player *player, unsigned slot) {
    stf_context *ctx = player->f->ctx;
    if (player->slots[slot])
        return player->slots[slot];
    const struct recipe *recipe = &player->program->recipes[slot];
    const struct family *family = &player->program->families[recipe->family];
    stf_data_params params = {
        .kind = recipe->kind, .read_only = recipe->read_only, .site = STF_HERE("datum")};
    params.shape = recipe->kind == STF_DATA_TOKEN
                       ? stf_shape_1d(0, 1)
                       : shape_of(family, &recipe->arrangement, recipe->element_size);
    struct datum *datum = player->slots[slot] = new_datum(player, recipe, layout_of(&params.shape));
    datum->family = *family;
    datum->rank = params.shape.rank;
    datum->born_in = player->open_recording;
    if (recipe->kind == STF_DATA_TOKEN)
        datum->cell = take_cell(player);
    if (datum->wrapped.memory)
        params.memory = datum->wrapped.memory + datum->wrapped.offset;
    player_trace(player, "create ");
    if (player->tracing)
        recipe_print(slot, &datum->recipe, &datum->elements.layout);

    datum->handle = stf_data_declare(ctx, &params);
    if (stf_data_is_null(datum->handle))
        fail_msg("a datum was refused: %s", stf_error_message(ctx));
    if (recipe->no_write_back)
        assert_ok(ctx, stf_data_set_write_back(ctx, datum->handle, false));
    player_move_origin(player, datum, (int64_t[STF_MAX_RANK]){0});
    return datum;
}

static stf_data split_off(stf_context *ctx, stf_data whole, const struct tile *tile) {
    const uint32_t *n = tile->size;
    const uint32_t *at = tile->position;
    const stf_tiles tiles = stf_data_split(ctx, whole, n[0], n[1], n[2], n[3]);
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        assert_int_equal(tiles.count[d], tile->count[d]);
    const stf_data handle = stf_tile(ctx, tiles, at[0], at[1], at[2], at[3]);
    if (stf_data_is_null(handle))
        fail_msg("a tile was refused: %s", stf_error_message(ctx));
    return handle;
}

struct datum *player_bind(struct player *player, struct operand *operand) {
    struct name *name = &operand->name;
    struct datum *datum = player_datum(player, name->slot);
    const struct mix_layout *layout = &datum->elements.layout;
    operand->arg = (stf_arg){.kind = operand->mode, .as.data = datum->handle};
    operand->part = operand->whole = datum->elements;
    operand->is_token = datum->recipe.kind == STF_DATA_TOKEN;
    operand->rank = datum->rank;
    memcpy(operand->origin, datum->origin, sizeof operand->origin);
    if (mix_count(layout) == 0)
        name->split = 0;
    if (name->split != 0) {
        const struct tile tile =
            tile_of(&datum->family, &datum->recipe.arrangement, layout, name->split, name->tile);
        operand->part = elements_at(datum->elements, tile.offset, tile.layout);
        operand->arg.as.data = datum->latest_tile = split_off(player->f->ctx, datum->handle, &tile);
        /* Loops do not fuse across a call that sets the origin of a datum in use. */
        const unsigned number = name->tile % tile.total;
        const uint64_t bit = number < 16 ? BIT(16 * name->split + number) : 0;
        if (!(datum->tiles_with_origin & bit))
            give_origin(player->f->ctx, datum, datum->latest_tile);
        datum->tiles_with_origin |= bit;
    }
    return datum;
}

struct elements promise_of(const struct datum *datum, const struct operand *operand) {
    return elements_at(datum->promised, (size_t)(operand->part.bytes - datum->elements.bytes),
                       operand->part.layout);
}

bool is_readable(const struct datum *datum, const struct operand *operand) {
    const struct elements promise = promise_of(datum, operand);
    return elements_known(&promise);
}

struct datum *player_bind_legally(struct player *player, struct operand *operand) {
    struct datum *datum = player_bind(player, operand);
    const bool readable = is_readable(datum, operand);
    if (!is_writable(datum) || !readable)
        operand->arg.kind = operand->mode = readable ? STF_ARG_IN : STF_ARG_OUT;
    return is_writable(datum) || readable ? datum : NULL;
}

void player_swap(struct player *player, unsigned slot, unsigned other) {
    player_trace(player, "swap #%u and #%u\n", slot, other);
    struct datum *datum = player->slots[slot];
    player->slots[slot] = player->slots[other];
    player->slots[other] = datum;
}

/* For a datum that the library has destroyed. */
static void drop(struct player *player, unsigned slot) {
    struct datum *datum = player->slots[slot];
    const struct wrapped *wrapped = &datum->wrapped;
    if (wrapped->memory) {
        wrapped_check(wrapped,
                      !(is_on_host(wrapped) && datum->recipe.no_write_back && datum->ever_written));
        wrapped_release(wrapped);
    }
    if (datum->recipe.kind == STF_DATA_TOKEN)
        player->cell_free_from[datum->cell] = player->endings + 1;
    player->stale = datum->handle;
    player->slots[slot] = NULL;
    datum->next = player->destroyed;
    player->destroyed = datum;
}

void player_destroy(struct player *player, unsigned slot) {
    struct datum *datum = player->slots[slot];
    const bool wraps = datum && datum->wrapped.memory;
    /* A recording may not submit, and its launches cannot have the contents of what is gone. */
    if (!datum || (player->open_recording && (wraps || datum->born_in != player->open_recording)))
        return;
    player_thaw(player, datum);
    player_trace(player, "destroy #%u\n", slot);
    player->broken_recordings |= datum->named_by & ~player->open_recording;
    stf_status expected = wraps ? player_end_epoch_for(player, datum) : STF_OK;
    wrapped_repaint(&datum->wrapped, dice_bits(player->dice));
    assert_status(player->f->ctx, stf_data_destroy(player->f->ctx, datum->handle), expected);
    if (expected != STF_OK)
        player->failure = expected; /* the next call that submits reports it too */
    drop(player, slot);
}

void player_drop_data(struct player *player) {
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++)
        if (player->slots[slot])
            drop(player, slot);
}

static void play_destroy(struct player *player, struct statement *s) {
    player_destroy(player, s->operands[0].name.slot);
}

static void play_unsplit(struct player *player, struct statement *s) {
    struct datum *datum = player->slots[s->operands[0].name.slot];
    if (!datum || stf_data_is_null(datum->latest_tile))
        return;
    player_trace(player, "unsplit #%u\n", s->operands[0].name.slot);
    assert_ok(player->f->ctx, stf_data_unsplit(player->f->ctx, datum->handle));
    player->broken_recordings |= datum->tiles_named_by & ~player->open_recording;
    datum->tiles_named_by = 0;
    datum->tiles_with_origin = 0;
    player->stale = datum->latest_tile;
}

static const struct kind destroy_kind = {"destroy", .play = play_destroy};
static const struct kind unsplit_kind = {"unsplit", .play = play_unsplit};

void add_destroy(struct author *a, unsigned slot) {
    add_operand(a, add_statement(a, &destroy_kind), (struct name){.slot = slot}, 0);
    if (!a->program->profile->careless)
        a->live &= ~BIT(slot);
}

bool draw_destroy(struct author *a) {
    uint64_t set = writable_slots(a) & ~lasting_slots(a->program);
    if (a->program->profile->careless && (!set || dice_chance(a->dice, 10)))
        set = a->live;
    if (set)
        add_destroy(a, draw_slot(a, set));
    return set != 0;
}

bool draw_unsplit(struct author *a) {
    return add_call(a, &unsplit_kind);
}
