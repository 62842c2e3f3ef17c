/* The player's steps that work on the caller's own streams. The model does such work at once. */
#include "player.h"

/* A mix on the stream, of the part if there is one, and of the cell unless that is 0. */
static void work_outside(struct player *player, unsigned stream, const struct loan *loan,
                         unsigned cell) {
    struct mix real = {.salt = dice_bits(player->dice), .cell_modes = {cell ? STF_ARG_INOUT : 0}};
    real.modes[0] = loan ? loan->mode : 0;
    struct mix model = real;
    real.witness = &player->cells[FIRST_STREAM_CELL + stream];
    real.cells[0] = &player->cells[cell];
    model.witness = &player->model.cells[FIRST_STREAM_CELL + stream];
    model.cells[0] = &player->model.cells[cell];
    unsigned char *real_data = NULL;
    unsigned char *model_data = NULL;
    size_t count = loan != NULL;
    if (loan) {
        real.layouts[0] = loan->part.layout;
        real_data = loan->memory;
        model.layouts[0] = loan->part.model_layout;
        model_data = part_contents(&loan->part);
    }
    mix_here(&model, 0, 1, &model_data, count);
    if (player->has_streams)
        assert_cuda(mix_issue(&real, 0, 1, &real_data, count, player->streams[stream]));
    else
        mix_here(&real, 0, 1, &real_data, count);
}

void player_send(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    cudaStream_t stream = player->streams[step->stream];
    player_trace(player, "send from stream %u\n", step->stream);
    /* Epochs in flight may still be reading the inbox. */
    if (player->has_streams)
        assert_cuda(stream_follow(stream, stf_context_stream(ctx), player->event));
    work_outside(player, step->stream, NULL, FIRST_INBOX_CELL + step->stream);
    if (step->flavour == 0) {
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
    if (!loan->part.datum)
        return;
    player_trace(player, "unfreeze on stream %u\n", stream);
    work_outside(player, stream, loan, 0);
    /* The datum may have been unsplit meanwhile. */
    stf_data handle = loan->mode == STF_ARG_IN ? loan->part.datum->handle : loan->part.handle;
    assert_ok(ctx, stf_data_unfreeze(ctx, handle, player->streams[stream]));
    loan->part.datum->freezes--;
    loan->part.datum = NULL;
}

void player_thaw(struct player *player, const struct datum *datum) {
    for (unsigned stream = 0; stream < OUTSIDE_STREAMS; stream++)
        if (!datum || player->loans[stream].part.datum == datum)
            unfreeze(player, stream);
}

void player_freeze(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    unfreeze(player, step->stream);
    struct loan loan;
    stf_status expected = STF_OK;
    if (!player_prepare_loan(player, "freeze", &step->operands[0], &loan, &expected))
        return;
    stf_view view = {0};
    stf_arg access = {.kind = loan.mode, .as.data = loan.part.handle};
    assert_status(ctx, stf_data_freeze(ctx, access, player->streams[step->stream], &view),
                  expected);
    if (expected != STF_OK)
        return;
    struct mix_layout layout = layout_of(&view.shape);
    assert_true(layout_equal(&layout, &loan.part.layout));
    loan.memory = view.ptr;
    loan.part.datum->freezes++;
    player->loans[step->stream] = loan;
    player->tally[TALLY_FREEZES]++;
    if (loan.mode != STF_ARG_IN)
        part_overwritten(&loan.part);
    if (loan.mode != STF_ARG_IN || step->flavour == 0)
        unfreeze(player, step->stream);
    else
        work_outside(player, step->stream, &loan, 0);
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
        if (player->has_streams && player->loans[stream].part.datum)
            assert_cuda(cudaStreamSynchronize(player->streams[stream]));
}
