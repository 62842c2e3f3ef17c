/* The player's step that records a task which must be refused. */
#include "callbacks.h"
#include "player.h"

#include <string.h>

/* A recording may read what is yet to be written. */
static bool cannot_be_read(const struct player *player, const struct datum *datum) {
    size_t size = layout_bytes(&datum->layout);
    return !player->open_recording && size != 0 && !memchr(datum->promised, true, size);
}

void player_blunder(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    /* Not every time, or the script would never run. */
    if (!dice_chance(player->dice, 40))
        return;
    struct part part = player_part(player, &step->operands[0]);
    stf_status expected = STF_OK;
    stf_status status = STF_OK;
    if (!datum_is_writable(part.datum)) {
        expected = part.datum->recipe.read_only ? STF_ERROR_READ_ONLY : STF_ERROR_FROZEN;
        status = stf_host(ctx, host_tasks[0], stf_inout(part.handle));
    } else if (cannot_be_read(player, part.datum)) {
        expected = STF_ERROR_NEVER_WRITTEN;
        status = stf_host(ctx, host_tasks[0], stf_in(part.handle));
    } else if (step->flavour == 0) {
        expected = STF_ERROR_INVALID_HANDLE;
        status = stf_host(ctx, host_tasks[0], stf_out(part.handle), stf_scratch(8),
                          stf_in(player->stale));
    } else {
        expected = STF_ERROR_LAUNCH_SHAPE;
        status = stf_kernel(ctx, k_nothing, stf_grid(1, 0));
    }
    player_trace(player, "a task that is refused: %s\n", stf_status_text(expected));
    if (player->failure == STF_OK)
        player->failure = expected;
    assert_status(ctx, status, player->failure);
}
