/* Calls that order the context against the caller's own streams. The reference does the work on
 * those streams at once. */
#include "player.h"
#include "support/places.h"
#include "work.h"

void player_work_outside(struct player *player, unsigned stream, const struct loan *loan) {
    struct statement s = {&kernel_kind, .salt = dice_bits(player->dice), .launch = stf_grid(1, 1)};
    s.witness = player_cell(player, FIRST_STREAM_CELL + stream, STF_ARG_INOUT);
    if (loan)
        s.operands[s.operand_count++] = loan->operand;
    else
        s.cells[0] = player_cell(player, FIRST_INBOX_CELL + stream, STF_ARG_INOUT);
    reference_run((struct statements){&s, &s + 1}, &player->history);

    const struct mix mix = mix_of(&s, true);
    unsigned char *data = loan ? loan->memory : NULL;
    if (player->has_streams)
        assert_cuda(mix_issue(&mix, 0, 1, &data, s.operand_count, player->streams[stream]));
    else
        mix_here(&mix, 0, 1, &data, s.operand_count);
}

/* Outside work fills an inbox, and the context is told to wait for it. */
static void play_send(struct player *player, struct statement *s) {
    stf_context *ctx = player->f->ctx;
    cudaStream_t stream = player->streams[s->stream];
    player_trace(player, "send from stream %u\n", s->stream);
    /* Epochs in flight may still be reading the inbox. */
    if (player->has_streams)
        assert_cuda(stream_follow(stream, stf_context_stream(ctx), player->event));
    player_work_outside(player, s->stream, NULL);
    if (s->flavour == 0) {
        assert_ok(ctx, stf_after_stream(ctx, stream));
        return;
    }
    if (player->has_streams)
        assert_cuda(cudaEventRecord(player->event, stream));
    assert_ok(ctx, stf_after_event(ctx, player->event));
}

static void unfreeze(struct player *player, unsigned stream) {
    stf_context *ctx = player->f->ctx;
    struct loan *loan = &player->loans[stream];
    if (!loan->datum)
        return;
    player_trace(player, "unfreeze on stream %u\n", stream);
    player_work_outside(player, stream, loan);
    /* The datum may have been unsplit meanwhile. */
    const stf_data handle =
        loan->operand.mode == STF_ARG_IN ? loan->datum->handle : loan->operand.arg.as.data;
    assert_ok(ctx, stf_data_unfreeze(ctx, handle, player->streams[stream]));
    loan->datum->freezes--;
    loan->datum = NULL;
}

void player_thaw(struct player *player, const struct datum *datum) {
    for (unsigned stream = 0; stream < OUTSIDE_STREAMS; stream++)
        if (!datum || player->loans[stream].datum == datum)
            unfreeze(player, stream);
}

void player_freeze(struct player *player, struct operand operand, unsigned stream, bool briefly) {
    stf_context *ctx = player->f->ctx;
    unfreeze(player, stream);
    struct datum *datum = player_bind_legally(player, &operand);
    if (!datum || operand.is_token)
        return;
    const stf_status expected = player_end_epoch_for(player, datum);
    player_trace(player, "freeze #%u in mode %d\n", operand.name.slot, (int)operand.mode);
    stf_view view = {0};
    const stf_arg access =
        draw_freezing_place(ctx, operand.arg, player->statements + stream, stream != 0);
    assert_status(ctx, stf_data_freeze(ctx, access, player->streams[stream], &view), expected);
    if (expected != STF_OK)
        return;
    const struct mix_layout layout = layout_of(&view.shape);
    assert_true(layout_equal(&layout, &operand.part.layout));
    datum->freezes++;
    player->loans[stream] = (struct loan){datum, operand, view.ptr};
    player->tally[TALLY_FREEZES]++;
    if (operand.mode != STF_ARG_IN)
        note_overwritten(datum, &operand);
    if (operand.mode != STF_ARG_IN || briefly)
        unfreeze(player, stream);
    else
        player_work_outside(player, stream, &player->loans[stream]);
}

static void play_freeze(struct player *player, struct statement *s) {
    player_freeze(player, s->operands[0], s->stream, s->flavour == 0);
}

static const struct kind send_kind = {"send", .play = play_send};
static const struct kind freeze_kind = {"freeze", play_freeze, .may_submit = true};

bool draw_send(struct author *a) {
    return add_call(a, &send_kind);
}

bool draw_freeze(struct author *a) {
    return add_call(a, &freeze_kind);
}

void player_open_streams(struct player *player) {
    player->has_streams = stf_context_backend(player->f->ctx) != STF_HOST_BACKEND;
    surroundings = (struct surroundings){0};
    if (!player->has_streams)
        return;
    for (unsigned stream = 1; stream < OUTSIDE_STREAMS; stream++)
        player->streams[stream] = fixture_stream(player->f);
    player->event = fixture_event(player->f);
    surroundings.side_stream = fixture_stream(player->f);
    surroundings.event = fixture_event(player->f);
}

void player_await_loans(const struct player *player) {
    for (unsigned stream = 0; stream < OUTSIDE_STREAMS; stream++)
        if (player->has_streams && player->loans[stream].datum)
            assert_cuda(cudaStreamSynchronize(player->streams[stream]));
}
