/* Events, and reads that arrive later. */
#include "player.h"

#include <string.h>

static bool is_done(stf_context *ctx, stf_event event) {
    bool done = false;
    assert_ok(ctx, stf_event_query(ctx, event, &done));
    return done;
}

/* A query that finds the event done must be as good as a wait. */
static void await(struct player *player, stf_event event) {
    stf_context *ctx = player->f->ctx;
    player->tally[TALLY_EVENTS]++;
    if (dice_chance(player->dice, 50) && is_done(ctx, event))
        return;
    assert_true(player->has_streams || is_done(ctx, event));
    assert_ok(ctx, stf_event_wait(ctx, event));
    assert_true(is_done(ctx, event));
}

static void check_read(struct async_read *read) {
    if (read->is_open && memcmp(read->found, read->expected, read->size) != 0)
        fail_msg("an asynchronous read did not give the value that its datum had at the time");
    read->is_open = false;
}

void player_check_reads(struct player *player) {
    for (unsigned i = 0; i < MAX_READS; i++)
        check_read(&player->reads[i]);
}

void player_read_async(struct player *player, struct operand operand) {
    stf_context *ctx = player->f->ctx;
    struct async_read *read = &player->reads[dice_below(player->dice, MAX_READS)];
    if (read->is_open)
        await(player, read->event);
    check_read(read);

    const struct datum *datum = player_bind(player, &operand);
    if (operand.is_token || !is_readable(datum, &operand))
        return;
    const stf_status expected = player_end_epoch_for(player, datum);
    player_trace(player, "start to read #%u\n", operand.name.slot);
    const struct mix_layout packed = layout_packed(operand.part.layout);
    read->size = layout_bytes(&packed);
    assert_true(read->size <= sizeof read->found);
    layout_copy(read->expected, &packed, operand.part.bytes, &operand.part.layout);
    memset(read->found, 0, read->size);
    assert_status(
        ctx, stf_data_read_async(ctx, operand.arg.as.data, read->found, read->size, &read->event),
        expected);
    read->is_open = expected == STF_OK;
    player->tally[TALLY_ASYNC_READS] += read->is_open;
}

void player_wait_by_event(struct player *player) {
    stf_context *ctx = player->f->ctx;
    const stf_status expected = player_end_epoch(player);
    player_trace(player, "wait for an event for everything\n");
    stf_event event;
    assert_status(ctx, stf_event_for_all(ctx, &event), expected);
    if (expected != STF_OK)
        return;
    await(player, event);
    player_check_all(player);
}

/* Wrapped device memory is the only kind that shows a datum's value without another call. */
static void play_event(struct player *player, struct statement *s) {
    stf_context *ctx = player->f->ctx;
    struct operand operand = {STF_ARG_IN, .name = s->operands[0].name};
    struct datum *datum = player_bind(player, &operand);
    const struct wrapped *wrapped = &datum->wrapped;
    const bool shows = wrapped->memory && wrapped->kind == MEMORY_DEVICE;
    const stf_status expected = player_end_epoch_for(player, datum);
    player_trace(player, "an event for #%u\n", operand.name.slot);
    stf_event event;
    assert_status(ctx, stf_event_for_data(ctx, operand.arg.as.data, &event), expected);
    if (expected != STF_OK)
        return;
    if (s->flavour == 0) {
        await(player, event);
        if (shows)
            wrapped_check(wrapped, true);
        return;
    }
    cudaStream_t stream = player->streams[s->stream];
    assert_ok(ctx, stf_event_precede(ctx, event, stream));
    if (shows) {
        unsigned char *memory = wrapped->memory + (operand.part.bytes - wrapped->image);
        player_work_outside(player, s->stream, &(struct loan){datum, operand, memory});
        assert_ok(ctx, stf_after_stream(ctx, stream));
    }
}

static const struct kind event_kind = {"event", play_event, .may_submit = true};

bool draw_event(struct author *a) {
    return add_call(a, &event_kind);
}
