/* Random programs of nested regions, with tasks and loops in them, give the reference's results.
 * STF_TEST_PLACES=1 runs the same programs on several devices. */
#include "campaign.h"
#include "support/places.h"
#include "watchdog.h"

#include <limits.h>

enum { EPOCHS = 5, LASTING_DATA = 6 };

/* Those that a task of any kind may be. */
static const enum loop_name loops[] = {SPRAY, MAP, SIFT, GATHER, TOTAL, ACCUMULATE};

static void outline(struct program *program, struct dice *dice) {
    /* An upload of the longest goes through a host task. */
    static const unsigned lengths[] = {6, 12, 72};
    program->families[program->family_count++] = (struct family){4, 1, .extent = {1, 1, 1, 1}};
    for (unsigned i = 0; i < 3; i++)
        program->families[program->family_count++] =
            (struct family){4, 1, .extent = {lengths[i], 1, 1, 1}, .pieces = {{2}, {3}, {3}}};
    program->lasting_count = program->slot_count = LASTING_DATA;
    for (struct recipe *r = program->recipes; r < program->recipes + LASTING_DATA; r++) {
        *r = words_draw(program, dice);
        r->kind = dice_chance(dice, 80) ? STF_DATA_WRAPPED : STF_DATA_OWNED;
        r->memory = dice_below(dice, MEMORY_KINDS);
    }
    program->script_count = 1;
    program->scripts[0].length = dice_between(dice, 2, 9);
}

static const struct profile profile = {
    .outline = outline,
    .weights = {{draw_repeat, 12, 6, 0},
                {draw_while, 12, 6, 0},
                {draw_if, 15, 7, 0},
                {draw_relay, 2, 2, 0},
                {draw_temporary, 5, 25, 0},
                {draw_destroy, 10, 10, 0},
                {draw_copy, 10, 10, 0},
                {draw_fill, 5, 5, 0},
                {draw_upload, 4, 4, 0},
                {draw_task, 35, 35, 0}},
    .odds = {[ODDS_RECENT] = {100, 50, 50},
             [ODDS_TILE] = {67, 10, 65},
             [ODDS_OTHER_SPLIT] = {100, 50, 50},
             [ODDS_SCRATCH] = {100, 20, 20},
             [ODDS_UNCAPTURED] = {100, 33, 33},
             [ODDS_OFF_DEVICE] = {75, 3, 60},
             [ODDS_LOOP] = {50, 25, 70},
             [ODDS_DEVICE_ONLY] = {100, 30, 30},
             [ODDS_PREDICATE] = {100, 100, 100},
             [ODDS_REGION_OUTPUT] = {100, 40, 40},
             [ODDS_LONG_REGION] = {100, 13, 13},
             [ODDS_PATH_DEPENDENT] = {100, 45, 45},
             [ODDS_SURVIVOR] = {100, 20, 20}},
    .most_operands = MIX_MAX_OPERANDS,
    .body_length = 6,
    .most_depth = 4,
    .usual_limit = 3,
    .long_limit = 67,
};

static void play_epoch(struct campaign *c, bool is_first) {
    struct player *player = &c->player;
    struct script *script = &c->program.scripts[0];
    script_draw_values(script, &c->dice, is_first || dice_chance(&c->dice, 50) ? 100 : 20,
                       UINT_MAX);
    if (dice_chance(&c->dice, 10) || player->spills) {
        player_replay(player, 0);
        player_replay(player, 0);
        player_forget(player, 0);
    } else {
        player_play(player, script);
        (dice_chance(&c->dice, 10) ? player_export : player_submit)(player);
    }

    /* Reading waits, and changes where data are valid, so most epochs go on without it. */
    const unsigned percent = dice_chance(&c->dice, 30) ? 60 : 0;
    for (unsigned slot = 0; slot < c->program.slot_count; slot++) {
        if (player->slots[slot] && script->written & BIT(slot) && dice_chance(&c->dice, percent))
            player_read(player, (struct operand){.name.slot = slot});
        if (slot >= LASTING_DATA)
            player_destroy(player, slot);
    }
}

static void play(struct campaign *c) {
    watchdog_start(c->dice.seed);
    stf_context_params params = {.backend = world_backend()};
    params.execution = dice_chance(&c->dice, 8) ? STF_EXECUTE_EAGER : STF_EXECUTE_DEFERRED;
    if (dice_chance(&c->dice, 8))
        params.execution = STF_EXECUTE_AUTOMATIC;
    params.max_in_flight = dice_chance(&c->dice, 20);
    draw_devices(&params, c->dice.seed);
    player_begin(&c->player, c->f, &c->program, &c->dice, &params);
    const stf_host_settings host = {.polled = dice_chance(&c->dice, 5)};
    assert_ok(c->f->ctx, stf_host_configure(c->f->ctx, &host));
#if TEST_SIM
    sim_settings()->refusal_percent = c->dice.seed % 8 == 0 ? 2 : 0;
#endif
    campaign_create_data(c);
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        play_epoch(c, epoch == 0);
    player_wait(&c->player);
    for (unsigned slot = 0; slot < LASTING_DATA; slot++) {
        if (c->program.recipes[slot].kind == STF_DATA_OWNED)
            player_read(&c->player, (struct operand){.name.slot = slot});
        else
            player_destroy(&c->player, slot);
    }
    campaign_add_up(c);
    player_end(&c->player);
}

static void programs_match_the_reference(void **state) {
    watchdog_install();
    const struct campaign *c =
        campaign_run(*state, &profile, world() == WORLD_GPU ? 100 : 2000, play);
    watchdog_stop();
    if (c->count < 20)
        return;
    assert_true((c->player.spills ? c->counters.spill_epochs : c->counters.hits) > c->count);
    assert_true(c->history.iterations > 5 * c->count);
    assert_true(!draws_places() || !world_has_cuda() || c->counters.spread_epochs > c->count);
    if (c->count < 100)
        return;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (c->history.loop_runs[loops[i]] <= c->count / 20)
            fail_msg("the loop %s ran too seldom", menu[loops[i]].loop->source.site.name);
    assert_true(c->history.empty_boxes > c->count / 20);
}

static void the_loops_compile(void **state) {
    const struct fixture *f = *state;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        assert_ok(f->ctx, stf_loop_check(f->ctx, menu[loops[i]].loop));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(the_loops_compile),
                                       CAMPAIGN_TEST(programs_match_the_reference)};
    RUN_SUITE(argc, argv, tests);
}
