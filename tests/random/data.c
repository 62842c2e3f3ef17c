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

static struct datum *datum_in(struct player *player, unsigned slot) {
    if (player->slots[slot])
        return player->slots[slot];
    const struct recipe *recipe = &player->program->recipes[slot];
    struct datum *datum = datum_new(recipe, &player->program->families[recipe->family]);
    datum->born_in = player->open_recording;
    datum->older = player->newest;
    player->newest = datum;
    stf_data_params params = {.kind = recipe->kind,
                              .shape = datum->shape,
                              .read_only = recipe->read_only,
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
    if (recipe->no_write_back)
        assert_ok(player->f->ctx, stf_data_set_write_back(player->f->ctx, datum->handle, false));
    player->slots[slot] = datum;
    return datum;
}

struct part player_part(struct player *player, const struct operand *operand) {
    return part_of(player->f->ctx, datum_in(player, operand->slot), operand);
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
    /* A recording may not submit, and its launches cannot have the contents of what is gone. */
    if (!datum ||
        (player->open_recording && (datum->region || datum->born_in != player->open_recording)))
        return;
    player_thaw(player, datum);
    player_trace(player, "destroy #%u\n", slot);
    player->broken_recordings |= datum->named_by & ~player->open_recording;
    stf_status expected = datum->region ? end_epoch_for(player, datum) : STF_OK;
    if (wraps_host_memory(datum))
        region_repaint(datum->region, dice_bits(player->dice));
    assert_status(player->f->ctx, stf_data_destroy(player->f->ctx, datum->handle), expected);
    if (expected != STF_OK)
        player->failure = expected; /* the next call that submits reports it too */
    if (datum->region)
        check_write_back(datum);
    if (datum->recipe.kind == STF_DATA_TOKEN)
        player->cell_states[datum->cell] = CELL_FREE_AFTER_EPOCH;
    player->stale = datum->handle;
    player->slots[slot] = NULL;
}

void player_unsplit(struct player *player, unsigned slot) {
    struct datum *datum = player->slots[slot];
    if (!datum || stf_data_is_null(datum->latest_tile))
        return;
    player_trace(player, "unsplit #%u\n", slot);
    assert_ok(player->f->ctx, stf_data_unsplit(player->f->ctx, datum->handle));
    player->broken_recordings |= datum->tiles_named_by & ~player->open_recording;
    datum->tiles_named_by = 0;
    player->stale = datum->latest_tile;
}

bool player_prepare_loan(struct player *player, const char *verb, const struct operand *operand,
                         struct loan *loan, stf_status *expected) {
    *loan = (struct loan){.part = player_part(player, operand)};
    const struct datum *datum = loan->part.datum;
    loan->mode = part_legal_mode(&loan->part, operand->mode);
    if (datum->recipe.kind == STF_DATA_TOKEN || loan->mode == 0)
        return false;
    *expected = end_epoch_for(player, datum);
    player_trace_part(player, verb, operand, &loan->part, loan->mode);
    return true;
}

static void expect_elements(const char *what, const struct part *part,
                            const unsigned char *packed) {
    unsigned char expected[MAX_DATUM_BYTES];
    layout_gather(&part->model_layout, expected, part_contents(part));
    expect_bytes(what, packed, expected, layout_bytes(&part->layout));
}

static void use_view(const struct part *part, const stf_view *view, stf_arg_kind mode,
                     uint64_t salt) {
    const struct datum *datum = part->datum;
    size_t size = layout_bytes(&part->layout);
    struct mix_layout layout = layout_of(&view->shape);
    unsigned char elements[MAX_DATUM_BYTES];
    assert_true(layout_equal(&layout, &part->layout));
    if (size != 0 && datum->region && datum->recipe.memory != MEMORY_DEVICE)
        assert_ptr_equal(view->ptr, (unsigned char *)region_data(datum->region) + part->offset);
    if (mode & STF_ARG_IN) {
        layout_gather(&layout, elements, view->ptr);
        expect_elements("an acquired datum", part, elements);
    }
    if (mode & STF_ARG_OUT) {
        random_bytes(elements, size, salt);
        layout_scatter(&layout, view->ptr, elements);
        layout_scatter(&part->model_layout, part_contents(part), elements);
        part_overwritten(part);
    }
}

void player_acquire(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    struct loan loan;
    stf_status expected = STF_OK;
    if (!player_prepare_loan(player, "acquire", &step->operands[0], &loan, &expected))
        return;
    stf_view view = {0};
    stf_arg access = {.kind = loan.mode, .as.data = loan.part.handle};
    assert_status(ctx, stf_data_acquire(ctx, access, &view), expected);
    if (expected != STF_OK)
        return;
    use_view(&loan.part, &view, loan.mode, dice_bits(player->dice));
    assert_ok(ctx, stf_data_release(ctx, loan.part.handle));
}

void player_read(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    struct part part = player_part(player, &step->operands[0]);
    if (part.datum->recipe.kind == STF_DATA_TOKEN || !part_is(&part, part.datum->promised))
        return;
    stf_status expected = end_epoch_for(player, part.datum);
    player_trace_part(player, "read", &step->operands[0], &part, STF_ARG_IN);
    unsigned char elements[MAX_DATUM_BYTES];
    assert_status(ctx, stf_data_read(ctx, part.handle, elements, layout_bytes(&part.layout)),
                  expected);
    if (expected == STF_OK)
        expect_elements("a datum that was read", &part, elements);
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
