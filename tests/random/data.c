/* The player's steps that create, show and destroy data. */
#include "player.h"

#include <stdlib.h>

/* Two tokens do not order each other's tasks, so they may not share a cell within an epoch. */
static unsigned take_cell(struct player *player) {
    unsigned cell = FIRST_TOKEN_CELL;
    while (player->cell_states[cell] != CELL_FREE)
        cell++;
    player->cell_states[cell] = CELL_TAKEN;
    return cell;
}

static struct datum *new_datum(struct player *player, const struct recipe *recipe) {
    stf_shape shape = stf_shape_1d(0, 1);
    if (recipe->kind != STF_DATA_TOKEN)
        shape = shape_of(&player->program->families[recipe->family], &recipe->arrangement);
    struct mix_layout layout = layout_of(&shape);
    struct datum *datum = calloc(1, sizeof *datum + layout_bytes(&layout));
    if (!datum)
        abort();
    datum->older = player->newest;
    datum->recipe = *recipe;
    datum->shape = shape;
    datum->layout = layout;
    datum->readable = datum->readable_anyway = recipe->kind != STF_DATA_OWNED;
    player->newest = datum;
    return datum;
}

static void trace_creation(const struct player *player, unsigned slot, const struct datum *datum) {
    static const char *const kinds[] = {"owned", "wrapped", "token"};
    static const char *const memories[] = {" pageable", " pinned", " device", " managed"};
    const struct recipe *recipe = &datum->recipe;
    const uint32_t *extent = datum->layout.extent;
    const uint32_t *stride = datum->layout.stride;
    player_trace(player, "create #%u: %s%s%s%s, %u bytes by %u:%u %u:%u %u:%u %u:%u\n", slot,
                 kinds[recipe->kind], datum->region ? memories[recipe->memory] : "",
                 recipe->read_only ? " read-only" : "",
                 recipe->no_write_back ? " without write-back" : "", datum->layout.element_size,
                 extent[0], stride[0], extent[1], stride[1], extent[2], stride[2], extent[3],
                 stride[3]);
}

struct datum *player_datum(struct player *player, unsigned slot) {
    if (player->slots[slot])
        return player->slots[slot];
    const struct recipe *recipe = &player->program->recipes[slot];
    struct datum *datum = new_datum(player, recipe);
    stf_data_params params = {.kind = recipe->kind,
                              .shape = datum->shape,
                              .read_only = recipe->read_only,
                              .no_write_back = recipe->no_write_back,
                              .site = STF_HERE("datum")};
    if (recipe->kind == STF_DATA_TOKEN)
        datum->cell = take_cell(player);
    if (recipe->kind == STF_DATA_WRAPPED) {
        random_bytes(datum->contents, layout_bytes(&datum->layout), dice_bits(player->dice));
        datum->region = region_claim(&player->regions, player->f, player->dice, recipe,
                                     &datum->layout, datum->contents);
        params.memory = region_data(datum->region);
    }
    trace_creation(player, slot, datum);
    datum->handle = stf_data_declare(player->f->ctx, &params);
    if (stf_data_is_null(datum->handle))
        fail_msg("a datum was refused: %s", stf_error_message(player->f->ctx));
    player->slots[slot] = datum;
    return datum;
}

/* For the calls that submit only if they have to. */
static stf_status end_epoch_for(struct player *player, const struct datum *datum) {
    return datum->used || player->failure != STF_OK ? player_end_epoch(player) : STF_OK;
}

static bool wraps_host_memory(const struct datum *datum) {
    enum memory_kind memory = datum->recipe.memory;
    return datum->region && (memory == MEMORY_PAGEABLE || memory == MEMORY_PINNED);
}

static void check_write_back(const struct datum *datum) {
    bool unspecified =
        wraps_host_memory(datum) && datum->recipe.no_write_back && datum->ever_written;
    region_check(datum->region, unspecified ? NULL : datum->contents);
    region_release(datum->region);
}

void player_destroy(struct player *player, unsigned slot) {
    struct datum *datum = player->slots[slot];
    if (!datum)
        return;
    player_trace(player, "destroy #%u\n", slot);
    stf_status expected = datum->region ? end_epoch_for(player, datum) : STF_OK;
    if (wraps_host_memory(datum))
        region_repaint(datum->region, dice_bits(player->dice));
    assert_status(player->f->ctx, stf_data_destroy(player->f->ctx, datum->handle), expected);
    if (datum->region)
        check_write_back(datum);
    if (datum->recipe.kind == STF_DATA_TOKEN)
        player->cell_states[datum->cell] = CELL_FREE_AFTER_EPOCH;
    player->stale = datum->handle;
    player->slots[slot] = NULL;
}

static void use_view(struct datum *datum, const stf_view *view, stf_arg_kind mode, uint64_t salt) {
    size_t size = layout_bytes(&datum->layout);
    struct mix_layout layout = layout_of(&view->shape);
    assert_true(layout_equal(&layout, &datum->layout));
    if (size != 0 && datum->region && datum->recipe.memory != MEMORY_DEVICE)
        assert_ptr_equal(view->ptr, region_data(datum->region));
    if (mode & STF_ARG_IN) {
        unsigned char elements[MAX_DATUM_BYTES];
        layout_gather(&layout, elements, view->ptr);
        expect_bytes("an acquired datum", elements, datum->contents, size);
    }
    if (mode & STF_ARG_OUT) {
        random_bytes(datum->contents, size, salt);
        layout_scatter(&layout, view->ptr, datum->contents);
        datum->readable = datum->readable_anyway = datum->ever_written = true;
    }
}

void player_acquire(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    struct datum *datum = player_datum(player, step->operands[0].slot);
    if (datum->recipe.kind == STF_DATA_TOKEN)
        return;
    stf_status expected = end_epoch_for(player, datum);
    stf_arg_kind mode = datum->readable ? step->operands[0].mode : STF_ARG_OUT;
    if (datum->recipe.read_only)
        mode = STF_ARG_IN;
    player_trace(player, "acquire #%u in mode %d\n", step->operands[0].slot, (int)mode);
    stf_view view = {0};
    stf_arg access = {.kind = mode, .as.data = datum->handle};
    assert_status(ctx, stf_data_acquire(ctx, access, &view), expected);
    if (expected != STF_OK)
        return;
    use_view(datum, &view, mode, dice_bits(player->dice));
    assert_ok(ctx, stf_data_release(ctx, datum->handle));
}

void player_read(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    struct datum *datum = player_datum(player, step->operands[0].slot);
    bool readable = player->failure == STF_OK ? datum->readable : datum->readable_anyway;
    if (datum->recipe.kind == STF_DATA_TOKEN || !readable)
        return;
    stf_status expected = end_epoch_for(player, datum);
    player_trace(player, "read #%u\n", step->operands[0].slot);
    unsigned char elements[MAX_DATUM_BYTES];
    size_t size = layout_bytes(&datum->layout);
    assert_status(ctx, stf_data_read(ctx, datum->handle, elements, size), expected);
    if (expected == STF_OK)
        expect_bytes("a datum that was read", elements, datum->contents, size);
}

void player_drop_data(struct player *player) {
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) {
        if (player->slots[slot] && player->slots[slot]->region)
            check_write_back(player->slots[slot]);
        player->slots[slot] = NULL;
    }
    while (player->newest) {
        struct datum *datum = player->newest;
        player->newest = datum->older;
        free(datum);
    }
}
