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

/* A recording that is refused can be launched again. So this starts from a cap that may be too low,
 * and raises it until each task fits. Other calls get no such second try, and have room. */
static stf_status launch_under_cap(struct player *player, stf_recording recording) {
    stf_context *ctx = player->f->ctx;
    size_t cap = (player->cap / 8 + 64) * dice_between(player->dice, 1, 10);
    stf_status status = STF_OK;
    for (bool is_refused = true; is_refused; cap += is_refused ? cap / 4 + 1 : 0) {
        player_trace(player, "with a cap of %zu\n", cap);
        assert_ok(ctx, stf_memory_cap(ctx, cap));
        status = stf_recording_launch(ctx, recording);
        is_refused = status == STF_ERROR_OUT_OF_MEMORY;
        if (is_refused)
            assert_message(ctx, "bytes of device memory at once");
    }
    player->cap = cap;
    assert_ok(ctx, stf_memory_cap(ctx, SIZE_MAX));
    return status;
}

void player_replay(struct player *player, unsigned number) {
    stf_context *ctx = player->f->ctx;
    player_thaw(player, NULL);
    if (player->recordings[number].context_ == 0 && !keep(player, number))
        return;

    if (player->spills)
        player_submit(player);
    stf_status expected = player_end_epoch(player);
    if (expected == STF_OK && (player->broken_recordings >> number & 1))
        expected = STF_ERROR_INVALID_HANDLE;
    player_trace(player, "launch recording %u\n", number);
    if (expected == STF_OK) {
        copy_script(&player->pending, &player->recorded[number]);
        player_end_epoch(player);
        player->tally[TALLY_REPLAYS]++;
    }
    const stf_recording recording = player->recordings[number];
    assert_status(ctx,
                  player->spills ? launch_under_cap(player, recording)
                                 : stf_recording_launch(ctx, recording),
                  expected);
    if (player->broken_recordings >> number & 1)
        player_forget(player, number);
}

void player_run(struct player *player, unsigned number) {
    if (player->spills) {
        player_replay(player, number);
        player_forget(player, number);
    } else {
        player_play(player, &player->program->scripts[number]);
        player_submit(player);
    }
}
