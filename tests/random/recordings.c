/* Scripts that are recorded once and launched many times. */
#include "player.h"

#include <string.h>

static void forget(struct player *player, unsigned number) {
    stf_context *ctx = player->f->ctx;
    unsigned others = ~(1U << number);
    assert_ok(ctx, stf_recording_destroy(ctx, player->recordings[number].handle));
    player->recordings[number].handle = (stf_recording){0};
    player->broken_recordings &= others;
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++) {
        struct datum *datum = player->slots[slot];
        if (datum) {
            datum->named_by &= others;
            datum->tiles_named_by &= others;
            datum->born_in = 0;
        }
    }
}

/* Returns false if that fails, as it must after a mistake. */
static bool keep(struct player *player, unsigned number) {
    stf_context *ctx = player->f->ctx;
    struct recording *recording = &player->recordings[number];
    forget(player, number);
    stf_status expected = player_end_epoch(player);
    player_trace(player, "begin recording %u\n", number);
    assert_status(ctx, stf_recording_begin(ctx), expected);
    if (expected != STF_OK) { /* it is open all the same */
        assert_status(ctx, stf_recording_end(ctx, &recording->handle), expected);
        return false;
    }

    player->open_recording = 1U << number;
    player_play(player, &player->program->scripts[number]);
    player->open_recording = 0;
    recording->task_count = player->model.pending_count;
    memcpy(recording->tasks, player->model.pending,
           recording->task_count * sizeof *recording->tasks);
    player->model.pending_count = 0;
    expected = player_end_epoch(player);
    player_trace(player, "end recording %u\n", number);
    assert_status(ctx, stf_recording_end(ctx, &recording->handle), expected);
    return expected == STF_OK;
}

void player_replay(struct player *player, unsigned number) {
    stf_context *ctx = player->f->ctx;
    const struct recording *recording = &player->recordings[number];
    player_thaw(player, NULL);
    if ((recording->handle.context_ == 0 || dice_chance(player->dice, 5)) && !keep(player, number))
        return;

    stf_status expected = player_end_epoch(player);
    if (expected == STF_OK && (player->broken_recordings >> number & 1))
        expected = STF_ERROR_INVALID_HANDLE;
    player_trace(player, "launch recording %u\n", number);
    if (expected == STF_OK) {
        for (size_t i = 0; i < recording->task_count; i++)
            model_record(&player->model, &recording->tasks[i]);
        player_end_epoch(player);
        player->tally[TALLY_REPLAYS]++;
    }
    assert_status(ctx, stf_recording_launch(ctx, recording->handle), expected);
    if (player->broken_recordings >> number & 1)
        forget(player, number);
}
