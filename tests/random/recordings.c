/* Scripts that are recorded once and launched many times. */
#include "player.h"

#include <string.h>

static void copy_script(struct bound_script *to, const struct bound_script *from) {
    to->count = from->count;
    memcpy(to->statements, from->statements, from->count * sizeof *from->statements);
}

void player_forget(struct player *player, unsigned number) {
    stf_context *ctx = player->f->ctx;
    unsigned others = ~(1U << number);
    assert_ok(ctx, stf_recording_destroy(ctx, player->recordings[number]));
    player->recordings[number] = (stf_recording){0};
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
    stf_recording *recording = &player->recordings[number];
    player_forget(player, number);
    stf_status expected = player_end_epoch(player);
    player_trace(player, "begin recording %u\n", number);
    assert_status(ctx, stf_recording_begin(ctx), expected);
    if (expected != STF_OK) { /* it is open all the same */
        assert_status(ctx, stf_recording_end(ctx, recording), expected);
        return false;
    }

    player->open_recording = 1U << number;
    player_play(player, &player->program->scripts[number]);
    copy_script(&player->recorded[number], &player->pending);
    player->pending.count = 0;
    expected = player_end_epoch(player);
    player->open_recording = 0;
    player_trace(player, "end recording %u\n", number);
    assert_status(ctx, stf_recording_end(ctx, recording), expected);
    return expected == STF_OK;
}

void player_replay(struct player *player, unsigned number) {
    stf_context *ctx = player->f->ctx;
    player_thaw(player, NULL);
    if (player->recordings[number].context_ == 0 && !keep(player, number))
        return;

    stf_status expected = player_end_epoch(player);
    if (expected == STF_OK && (player->broken_recordings >> number & 1))
        expected = STF_ERROR_INVALID_HANDLE;
    player_trace(player, "launch recording %u\n", number);
    if (expected == STF_OK) {
        copy_script(&player->pending, &player->recorded[number]);
        player_end_epoch(player);
        player->tally[TALLY_REPLAYS]++;
    }
    assert_status(ctx, stf_recording_launch(ctx, player->recordings[number]), expected);
    if (player->broken_recordings >> number & 1)
        player_forget(player, number);
}
