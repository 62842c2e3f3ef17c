#include "player.h"

#include <string.h>

void player_trace(const struct player *player, const char *format, ...) {
    if (!player->tracing)
        return;
    va_list args;
    va_start(args, format);
    vprint_message(format, args);
    va_end(args);
}

void player_trace_part(const struct player *player, const char *verb, const struct operand *operand,
                       const struct part *part, stf_arg_kind mode) {
    static const char *const modes[] = {"", "in", "out", "inout"};
    const uint32_t *at = part->origin;
    const uint32_t *extent = part->layout.extent;
    player_trace(player, "%s %s #%u", verb, modes[mode], operand->slot);
    if (part->is_tile)
        player_trace(player, ", of split %u the tile %u+%u %u+%u %u+%u %u+%u", operand->split,
                     at[0], extent[0], at[1], extent[1], at[2], extent[2], at[3], extent[3]);
    player_trace(player, "\n");
}

void player_begin(struct player *player, struct fixture *f, const struct program *program,
                  struct dice *dice) {
    memset(player, 0, sizeof *player);
    player->f = f;
    player->dice = dice;
    player->program = program;
    player->tracing = world_setting("STF_RANDOM_TRACE", 0) != 0;
    player->cells = fixture_alloc(f, MEMORY_PINNED, sizeof player->model.cells);
    player_open_streams(player);
}

/* This also shows that no call submitted unless it is documented to. */
static void check_counters(const struct player *player) {
    stf_counters counters = counters_of(player->f->ctx);
    assert_int_equal(counters.tasks, player->model.tasks);
    assert_int_equal(counters.epochs, player->model.epochs);
    assert_int_equal(counters.hits + counters.misses, counters.epochs);
    if (player->failure == STF_OK)
        assert_int_equal(counters.pending_tasks, player->model.pending_count);
}

static void check_cells(const struct player *player) {
    for (size_t i = 0; i < CELL_COUNT; i++) {
        if (player->cells[i] == player->model.cells[i])
            continue;
        if (i < FIRST_STREAM_CELL)
            fail_msg("a task at step %zu of its script saw wrong inputs or arguments", i);
        if (i < FIRST_TOKEN_CELL)
            fail_msg("work on the caller's stream %zu saw wrong inputs or ran out of order",
                     (i - FIRST_STREAM_CELL) % OUTSIDE_STREAMS);
        fail_msg("the tasks that name the token of cell %zu ran out of order", i);
    }
}

static void play_step(struct player *player, const struct step *step, unsigned index) {
    stf_context *ctx = player->f->ctx;
    if (player->open_recording && step->kind >= STEP_FREEZE && step->kind != STEP_MISTAKE)
        return; /* it might submit */
    switch (step->kind) {
    case STEP_UNSPLIT:
        player_unsplit(player, step->operands[0].slot);
        break;
    case STEP_SEND:
        player_send(player, step);
        break;
    case STEP_FREEZE:
        player_freeze(player, step);
        break;
    case STEP_DESTROY:
        player_destroy(player, step->operands[0].slot);
        break;
    case STEP_ACQUIRE:
        player_acquire(player, step);
        break;
    case STEP_READ:
        player_read(player, step);
        break;
    case STEP_FLUSH:
        player_trace(player, "flush\n");
        assert_ok(ctx, stf_cache_flush(ctx));
        break;
    case STEP_MISTAKE:
        player_blunder(player, step);
        break;
    default:
        player_record(player, step, index);
    }
}

void player_play(struct player *player, const struct script *script) {
    const struct program *program = player->program;
    for (unsigned i = 0; i < script->step_count; i++)
        play_step(player, &script->steps[i], i);
    for (unsigned slot = program->lasting_count; slot < program->slot_count; slot++)
        player_destroy(player, slot);
    check_counters(player);
}

stf_status player_end_epoch(struct player *player) {
    stf_status status = player->failure;
    bool failed = status != STF_OK;
    player_trace(player, "-- the epoch %s\n", failed ? "fails" : "ends");
    model_submit(&player->model, failed);
    player->failure = STF_OK;
    player->tally[TALLY_FAILED_EPOCHS] += failed;
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) {
        struct datum *datum = player->slots[slot];
        if (datum) {
            memcpy(datum->promised, datum->specified, layout_bytes(&datum->layout));
            datum->used = false;
        }
    }
    for (size_t i = FIRST_TOKEN_CELL; i < CELL_COUNT; i++)
        if (player->cell_states[i] == CELL_FREE_AFTER_EPOCH)
            player->cell_states[i] = CELL_FREE;
    return status;
}

void player_submit(struct player *player) {
    stf_status expected = player_end_epoch(player);
    assert_status(player->f->ctx, stf_submit(player->f->ctx), expected);
    check_counters(player);
}

void player_wait(struct player *player) {
    stf_status expected = player_end_epoch(player);
    player_trace(player, "wait\n");
    assert_status(player->f->ctx, stf_wait(player->f->ctx), expected);
    check_counters(player);
    if (expected != STF_OK)
        return;
    player_await_loans(player);
    check_cells(player);
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) {
        const struct datum *datum = player->slots[slot];
        if (!datum || !datum->region)
            continue;
        enum memory_kind memory = datum->recipe.memory;
        bool in_place = memory == MEMORY_DEVICE || memory == MEMORY_MANAGED;
        region_check(datum->region, in_place || !datum->ever_written ? datum->contents : NULL);
    }
}

void player_end(struct player *player) {
    stf_status expected = player_end_epoch(player);
    player_trace(player, "destroy the context\n");
    assert_status(NULL, fixture_destroy_context(player->f), expected);
    check_cells(player);
    player_drop_data(player);
    regions_check_released(&player->regions);
}
