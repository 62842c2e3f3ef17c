#include "player.h"

#include "support/places.h"

#include <stdlib.h>
#include <string.h>

void player_trace(const struct player *player, const char *format, ...) {
    if (!player->tracing)
        return;
    va_list args;
    va_start(args, format);
    vprint_message(format, args);
    va_end(args);
}

void player_begin(struct player *player, struct fixture *f, const struct program *program,
                  struct dice *dice, const stf_context_params *params) {
    memset(player, 0, offsetof(struct player, pending));
    player->pending.count = 0;
    player->f = f;
    player->dice = dice;
    player->program = program;
    player->tracing = world_setting("STF_RANDOM_TRACE", 0) != 0;
    player->draws_places = draws_places();
    player->spills = world_setting("STF_TEST_SPILLS", 0) != 0;
    player->is_eager = params && (params->execution == STF_EXECUTE_EAGER ||
                                  params->execution == STF_EXECUTE_BLOCKING);
    player->is_automatic = params && params->execution == STF_EXECUTE_AUTOMATIC;
    fixture_create_context(f, params);
    player->cells = fixture_alloc(f, MEMORY_PINNED, sizeof player->expected_cells);
    player_open_streams(player);
    player_trace(player, "%s, execution %d\n", stf_context_description(f->ctx),
                 params ? (int)params->execution : 0);
}

struct cell player_cell(struct player *player, unsigned number, stf_arg_kind mode) {
    return (struct cell){&player->cells[number], &player->expected_cells[number], mode};
}

static bool is_in_background(const struct player *player, const struct statement *s) {
    return s->kind == &background_kind && player->has_streams;
}

/* All that a background task adds to its epoch is a copy of each datum that has elements. */
static bool is_copied(const struct operand *operand) {
    return mix_count(&operand->part.layout) != 0;
}

uint64_t player_pending_tasks(const struct player *player) {
    const struct statement *first = player->pending.statements;
    uint64_t count = 0;
    for (const struct statement *s = first; s < first + player->pending.count; s++) {
        count += !is_in_background(player, s);
        for (unsigned i = 0; is_in_background(player, s) && i < s->operand_count; i++)
            count += is_copied(&s->operands[i]);
    }
    return count;
}

/* This also shows that no call submitted unless it is documented to. */
static void check_counters(const struct player *player) {
    stf_counters counters = counters_of(player->f->ctx);
    assert_int_equal(counters.epochs, player->epochs);
    assert_int_equal(counters.hits + counters.misses, counters.epochs);
    if (!player->program->profile->careless)
        return; /* a loop or a predicate may count as more than one task */
    assert_int_equal(counters.tasks, player->tasks);
    if (player->failure == STF_OK)
        assert_int_equal(counters.pending_tasks, player_pending_tasks(player));
}

static void check_cells(const struct player *player) {
    for (size_t i = 0; i < CELL_COUNT; i++) {
        if (player->cells[i] == player->expected_cells[i])
            continue;
        if (i < FIRST_STREAM_CELL)
            fail_msg("statement %zu of a script saw something wrong, or ran too often or seldom",
                     i);
        if (i == BACKGROUND_CELL)
            fail_msg("background tasks saw something wrong, or did not each run once in order");
        if (i < FIRST_TOKEN_CELL)
            fail_msg("work on the caller's stream %zu saw wrong inputs or ran out of order",
                     (i - FIRST_STREAM_CELL) % OUTSIDE_STREAMS);
        fail_msg("the tasks that name the token of cell %zu ran out of order", i);
    }
}

static void note_use(struct player *player, const struct operand *operand) {
    struct datum *datum = player->slots[operand->name.slot];
    const bool is_tile = operand->name.split != 0;
    datum->used = true;
    datum->named_by |= player->open_recording;
    datum->tiles_named_by |= is_tile ? player->open_recording : 0;
    player->tally[TALLY_TILES] += is_tile;
    if (operand->mode != STF_ARG_IN) {
        const struct elements promise = promise_of(datum, operand);
        elements_mark(&promise, true);
        datum->ever_written = true;
    }
}

static void trace_statement(const struct player *player, const struct statement *s) {
    player_trace(player, "%3td %*s", s->witness.real - player->cells, 2 * (int)player->depth, "");
    if (player->tracing)
        statement_print(s);
}

void player_print(const struct player *player) {
    const struct program *program = player->program;
    for (unsigned slot = 0; slot < program->slot_count; slot++) {
        const struct mix_layout layout = tile_named(program, (struct name){.slot = slot}).layout;
        print_message("%s", slot < program->lasting_count ? "" : "temporary ");
        recipe_print(slot, &program->recipes[slot], &layout);
    }
    const unsigned count = player->pending.count ? player->pending.count : player->latest_count;
    int depth = 0;
    for (const struct statement *s = player->pending.statements;
         s < player->pending.statements + count; s++) {
        depth -= s->kind == &end_kind;
        print_message("%*s", 2 * (depth - (s->kind == &else_kind)), "");
        statement_print(s);
        depth += s->kind == &begin_kind;
    }
}

void player_follow_cut(struct player *player) {
    if (player->is_eager || counters_of(player->f->ctx).epochs == player->epochs)
        return;
    assert_int_equal(player->depth, 0);
    assert_int_equal(player_end_epoch(player), STF_OK);
    player->tally[TALLY_CUTS]++;
}

static void choose_witness(struct player *player, struct statement *s) {
    if (is_in_background(player, s))
        s->witness = player_cell(player, BACKGROUND_CELL, STF_ARG_INOUT);
    else if (player->is_automatic && s->witness.real) /* an epoch may hold a script many times */
        s->witness = player_cell(player, player->statements % MAX_STATEMENTS, STF_ARG_INOUT);
    player->statements++;
}

static bool is_datum(const struct operand *operand) {
    return operand->mode != 0 && operand->mode != STF_ARG_SCRATCH;
}

void player_record(struct player *player, struct statement *s, unsigned allowed_places) {
    stf_context *ctx = player->f->ctx;
    if (s->placed) /* the caller's streams are the first GPU's, and its first is a default one */
        allowed_places = s->stream != 0 ? MAY_SHARE_FIRST_GPU : 0;
    const bool may_be_on_host =
        s->kind == &host_kind || s->kind == &background_kind || allowed_places & MAY_BE_ON_HOST;
    choose_witness(player, s);
    trace_statement(player, s);
    for (struct operand *o = s->operands; o < s->operands + s->operand_count; o++)
        if (player->draws_places && is_datum(o) && !may_be_on_host)
            draw_data_places(&o->arg, 1, s->salt);
    if (s->placed)
        assert_ok(ctx, stf_next_task_on_stream(ctx, player->streams[s->stream]));
    player->tally[TALLY_PLACED] += s->placed;

    if (player->draws_places)
        push_drawn_place(ctx, s->salt, allowed_places);
    assert_status(ctx, s->kind->record(ctx, s), player->failure);
    if (player->draws_places)
        pop_drawn_place(ctx);
    if (player->is_automatic || s->kind == &background_kind)
        player_follow_cut(player);
    for (const struct operand *o = s->operands; o < s->operands + s->operand_count; o++)
        if (is_datum(o) && (!is_in_background(player, s) || is_copied(o)))
            note_use(player, o);
    player->pending.statements[player->pending.count++] = *s;
    player->depth += (s->kind == &begin_kind) - (s->kind == &end_kind);
    if (player->is_eager && player->depth == 0 && !player->open_recording &&
        player->failure == STF_OK)
        player_end_epoch(player);
}

void player_record_as_drawn(struct player *player, struct statement *s, unsigned allowed_places) {
    for (unsigned i = 0; i < s->operand_count; i++)
        if (s->operands[i].mode != 0)
            player_bind(player, &s->operands[i]);
    player_record(player, s, allowed_places);
}

void player_play(struct player *player, const struct script *script) {
    const struct program *program = player->program;
    for (unsigned i = 0; i < script->count; i++) {
        struct statement s = script->statements[i];
        s.witness = player_cell(player, i, STF_ARG_INOUT);
        if (!player->open_recording || !s.kind->may_submit)
            s.kind->play(player, &s);
    }
    for (unsigned slot = program->lasting_count; slot < program->slot_count; slot++)
        if (!(script->survivors & BIT(slot)))
            player_destroy(player, slot);
    check_counters(player);
}

static void free_destroyed(struct player *player) {
    while (player->destroyed) {
        struct datum *datum = player->destroyed;
        player->destroyed = datum->next;
        free(datum);
    }
}

static void settle_data(struct player *player) {
    for (unsigned slot = 0; slot < player->program->slot_count; slot++) {
        struct datum *datum = player->slots[slot];
        if (!datum)
            continue;
        datum->used = false;
        if (elements_known(&datum->elements)) /* for good, so the flags need no more upkeep */
            datum->elements.known = datum->promised.known = NULL;
        else
            memcpy(datum->promised.known, datum->elements.known,
                   layout_span(&datum->elements.layout));
    }
    bool has_recordings = player->open_recording != 0;
    for (unsigned i = 0; i < MAX_SCRIPTS; i++)
        has_recordings |= player->recordings[i].context_ != 0;
    if (!has_recordings)
        free_destroyed(player);
}

void player_clear_epoch(struct player *player) {
    if (player->history.unknown_reads != 0)
        fail_msg("the generator is wrong: its program reads what was never written");
    if (player->pending.count != 0)
        player->latest_count = player->pending.count;
    player->pending.count = 0;
    player->failure = STF_OK;
    player->endings++;
    settle_data(player);
}

stf_status player_end_epoch(struct player *player) {
    const stf_status status = player->failure;
    const struct statement *first = player->pending.statements;
    player_trace(player, "-- the epoch %s\n", status != STF_OK ? "fails" : "ends");
    if (status == STF_OK && player->pending.count != 0) {
        reference_run((struct statements){first, first + player->pending.count}, &player->history);
        const uint64_t tasks = player_pending_tasks(player);
        player->tasks += tasks;
        player->epochs += tasks != 0;
    }
    player->tally[TALLY_FAILED_EPOCHS] += status != STF_OK;
    player_clear_epoch(player);
    return status;
}

stf_status player_end_epoch_for(struct player *player, const struct datum *datum) {
    return datum->used || player->failure != STF_OK ? player_end_epoch(player) : STF_OK;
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
    if (expected == STF_OK)
        player_check_all(player);
}

void player_discard(struct player *player) {
    player_trace(player, "discard\n");
    assert_ok(player->f->ctx, stf_discard(player->f->ctx));
    player->tally[TALLY_DISCARDS]++;
    player_clear_epoch(player);
    check_counters(player);
}

void player_check_all(struct player *player) {
    player_check_reads(player);
    player_await_loans(player);
    check_cells(player);
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) {
        const struct datum *datum = player->slots[slot];
        if (datum && datum->wrapped.memory)
            wrapped_check(&datum->wrapped, !is_on_host(&datum->wrapped) || !datum->ever_written);
    }
}

void player_end(struct player *player) {
    stf_status expected = player_end_epoch(player);
    player_trace(player, "destroy the context\n");
    assert_status(NULL, fixture_destroy_context(player->f), expected);
    check_cells(player);
    player_drop_data(player);
    free_destroyed(player);
    buffers_check(&player->buffers);
}
