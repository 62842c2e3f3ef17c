/* Random programs of many epochs give the reference's results. They are played again and again with
 * small changes, under varied cache limits, back ends and kinds of execution. STF_TEST_PLACES=1
 * runs the same programs on several devices. */
#include "campaign.h"
#include "support/places.h"
#include "watchdog.h"
#include "work.h"

/* With fewer programs, some path through the cache may not come up. */
enum { PROGRAMS_FOR_COVERAGE = 100 };

/* The position in the profile from which on productions end epochs. */
enum { FIRST_TO_SUBMIT = 10 };

/* Drawn with each program, apart from has_memory. */
static struct {
    bool has_memory[MEMORY_KINDS], uses_memory[MEMORY_KINDS];
    stf_backend backend;
    stf_execution execution;
    unsigned max_bytes; /* of a datum */
} settings;

static struct recipe recipe_draw(const struct program *program, struct dice *dice, bool lasting) {
    struct recipe recipe = {.family = dice_below(dice, program->family_count)};
    recipe.element_size = program->families[recipe.family].element_size;
    recipe.arrangement = arrangement_draw(dice);
    if (dice_chance(dice, lasting ? 15 : 5)) {
        recipe.kind = STF_DATA_TOKEN;
    } else if (dice_chance(dice, lasting ? 60 : 2)) {
        recipe.kind = STF_DATA_WRAPPED;
        do
            recipe.memory = (enum memory_kind)dice_below(dice, MEMORY_KINDS);
        while (!settings.uses_memory[recipe.memory]);
        recipe.misalignment = dice_chance(dice, 25) ? dice_below(dice, 16) : 0;
        recipe.read_only = dice_chance(dice, 15);
        recipe.no_write_back = dice_chance(dice, 10);
    }
    return recipe;
}

/* Slots 2i and 2i + 1 are often twins, so that swapping their data keeps an epoch's structure. */
static void draw_slots(struct program *program, struct dice *dice, bool is_long) {
    /* Tiles go wrong where many tasks meet on one datum. */
    bool crowded = program->odds[ODDS_TILE] != 0 && dice_chance(dice, 60);
    program->lasting_count = crowded ? 2 : 2 * dice_between(dice, 1, 6);
    unsigned temporaries = dice_chance(dice, 30) ? 0 : dice_between(dice, 1, is_long ? 20 : 8);
    program->slot_count = program->lasting_count + (crowded ? temporaries % 3 : temporaries);
    for (unsigned slot = 0; slot < program->slot_count; slot++) {
        bool lasting = slot < program->lasting_count;
        bool twin = lasting && slot % 2 == 1 && dice_chance(dice, 60);
        program->recipes[slot] =
            twin ? program->recipes[slot - 1] : recipe_draw(program, dice, lasting);
    }
}

static void draw_settings(struct dice *dice) {
    settings.backend = dice_chance(dice, 40) ? STF_STREAM_BACKEND : STF_GRAPH_BACKEND;
    if (dice_chance(dice, 4) || !world_has_cuda())
        settings.backend = STF_HOST_BACKEND;
    settings.execution = dice_chance(dice, 30) ? STF_EXECUTE_BLOCKING : STF_EXECUTE_EAGER;
    if (dice_chance(dice, 90))
        settings.execution = dice_chance(dice, 15) ? STF_EXECUTE_AUTOMATIC : STF_EXECUTE_DEFERRED;
    for (unsigned kind = 0; kind < MEMORY_KINDS; kind++) {
        bool usable = settings.has_memory[kind] &&
                      (settings.backend != STF_HOST_BACKEND || kind == MEMORY_PINNED);
        settings.uses_memory[kind] = (dice_chance(dice, 70) && usable) || kind == MEMORY_PAGEABLE;
    }
}

static void outline(struct program *program, struct dice *dice) {
    static const unsigned byte_limits[] = {16, 64, 64, 300, 300, MAX_UPLOAD_BYTES};
    draw_settings(dice);
    bool is_long = dice_chance(dice, 3) && settings.execution == STF_EXECUTE_DEFERRED;
    settings.max_bytes = is_long ? 32 : DICE_PICK(dice, byte_limits);
    program->family_count = dice_between(dice, 1, 3);
    for (unsigned i = 0; i < program->family_count; i++)
        program->families[i] = family_draw(dice, settings.max_bytes);
    draw_slots(program, dice, is_long);

    program->script_count = dice_between(dice, 1, MAX_SCRIPTS);
    for (unsigned i = 0; i < program->script_count; i++)
        program->scripts[i].length = dice_between(dice, 1, dice_chance(dice, 50) ? 6 : 30);
    if (is_long)
        program->scripts[0].length = dice_between(dice, MAX_STATEMENTS / 2, MAX_STATEMENTS);
    for (unsigned i = FIRST_TO_SUBMIT; is_long && i < MAX_PRODUCTIONS; i++)
        program->uses[i] = false;
}

/* With every production in each program, epochs would rarely get long, wide or repeated. */
static const struct profile profile = {
    .outline = outline,
    .careless = true,
    .weights = {{draw_kernel, 100, 0, 0},
                {draw_host_task, 45, 0, 40},
                {draw_stream_task, 70, 0, 45},
                {draw_copy, 30, 0, 30},
                {draw_fill, 25, 0, 30},
                {draw_upload, 15, 0, 40},
                {draw_destroy, 30, 0, 30},
                {draw_unsplit, 5, 0, 75},
                {draw_send, 10, 0, 75},
                {draw_background_task, 25, 0, 70},
                [FIRST_TO_SUBMIT] = {draw_freeze, 12, 0, 70},
                {draw_event, 12, 0, 75},
                {draw_acquire, 8, 0, 65},
                {draw_read, 14, 0, 60},
                {draw_flush, 2, 0, 90},
                {draw_mistake, 4, 0, 85}},
    .odds = {[ODDS_TILE] = {60, 40, 100},
             [ODDS_OTHER_SPLIT] = {70, 1, 50},
             [ODDS_SCRATCH] = {40, 1, 70},
             [ODDS_ANY_LAUNCH] = {100, 100, 100},
             [ODDS_PLACED] = {25, 1, 40},
             [ODDS_UNCAPTURED] = {35, 1, 50},
             [ODDS_CHAINED] = {100, 100, 100},
             [ODDS_ANY_STYLE] = {50, 1, 100},
             [ODDS_RESTLESS] = {30, 1, 40}},
    .most_operands = MIX_MAX_OPERANDS + MIX_MAX_CELLS,
};

static void vary_simulation(struct dice *dice) {
    unsigned early = dice_chance(dice, 50) ? 0 : dice_below(dice, 100);
    unsigned refusals = dice_chance(dice, 10) ? 10 : 0;
    unsigned reuse = 50 * dice_below(dice, 3);
#if TEST_SIM
    sim_settings()->early_percent = early;
    sim_settings()->refusal_percent = refusals;
    sim_settings()->reuse_percent = reuse;
#else
    /* Drawn all the same, so that a seed means the same program on a GPU. */
    (void)early, (void)refusals, (void)reuse;
#endif
}

/* An epoch that is refused runs in order if it can. */
static bool admit_none(void *user, const stf_cache_candidate *candidate) {
    (void)user, (void)candidate;
    return false;
}

static bool admit_odd(void *user, const stf_cache_candidate *candidate) {
    (void)user;
    return candidate->tasks % 2 != 0;
}

static void configure_cache(stf_context *ctx, struct dice *dice) {
    stf_cache_params params = {.disabled = dice_chance(dice, 8)};
    if (dice_chance(dice, 30))
        params.max_entries = dice_between(dice, 1, 3);
    if (dice_chance(dice, 10))
        params.max_bytes = (size_t)1 << dice_below(dice, 20);
    if (dice_chance(dice, 30))
        params.max_variants = dice_between(dice, 1, 3);
    if (dice_chance(dice, 25))
        params.admit = dice_chance(dice, 70) ? admit_none : admit_odd;
    assert_ok(ctx, stf_cache_configure(ctx, &params));
}

static void configure_host(stf_context *ctx, struct dice *dice) {
    stf_host_settings host = {.polled = dice_chance(dice, 12)};
    if (dice_chance(dice, 40)) /* room for one to three small tasks */
        host.max_background_bytes = dice_between(dice, 1, 200000);
    assert_ok(ctx, stf_host_configure(ctx, &host));
}

static void begin(struct campaign *c) {
    struct dice *dice = &c->dice;
    stf_context_params params = {.backend = settings.backend, .execution = settings.execution};
    if (dice_chance(dice, 30))
        params.max_in_flight = dice_between(dice, 1, 3);
    if (dice_chance(dice, 5) && settings.backend != STF_HOST_BACKEND)
        params.stream = cudaStreamLegacy;
    vary_simulation(dice);
    draw_devices(&params, dice->seed);
    player_begin(&c->player, c->f, &c->program, dice, &params);
    configure_cache(c->f->ctx, dice);
    configure_host(c->f->ctx, dice);
}

/* For drawing parts of a program anew. */
static struct author reviser(struct program *program, struct dice *dice) {
    static struct script draft;
    return author_of(program, &draft, dice);
}

static void resize_family(struct player *player, struct program *program, struct dice *dice) {
    unsigned family = dice_below(dice, program->family_count);
    family_resize(&program->families[family], dice, settings.max_bytes);
    for (unsigned slot = 0; slot < program->lasting_count; slot++)
        if (program->recipes[slot].family == family && dice_chance(dice, 90))
            player_destroy(player, slot);
}

/* As a program does that works through a datum tile by tile. */
static void advance_tiles(struct script *script) {
    for (struct statement *s = script->statements; s < script->statements + script->count; s++)
        for (unsigned i = 0; i < s->operand_count; i++)
            s->operands[i].name.tile++;
}

/* Changes one thing about a script or its data. The first few keep an epoch's structure. */
static void change(struct player *player, struct program *program, struct script *script) {
    struct dice *dice = player->dice;
    struct author author = reviser(program, dice);
    struct statement *s = &script->statements[dice_below(dice, script->count)];
    struct operand *operand = &s->operands[dice_below(dice, 2)];
    unsigned slot = dice_below(dice, program->lasting_count);
    switch (dice_below(dice, 17)) {
    case 0:
        script_draw_values(script, dice, 100, 0);
        break;
    case 1:
        s->flavour ^= 1;
        break;
    case 2:
        s->launch = launch_draw(dice);
        break;
    case 3:
        player_swap(player, slot, slot ^ 1);
        break;
    case 4:
        player_destroy(player, slot);
        break;
    case 5:
        resize_family(player, program, dice);
        break;
    case 6:
        slot = dice_below(dice, program->slot_count);
        program->recipes[slot].arrangement = arrangement_draw(dice);
        player_destroy(player, slot);
        break;
    case 7:
        program->recipes[slot] = recipe_draw(program, dice, true);
        player_destroy(player, slot);
        break;
    case 8:
        operand->mode = mode_draw(dice);
        break;
    case 9:
        operand->name.slot = dice_below(dice, program->slot_count);
        break;
    case 10:
        draw_statements(&author, 1);
        *s = author.script->statements[0];
        break;
    case 11:
        operand->name = draw_name(&author, author.live);
        operand->mode = mode_draw(dice);
        break;
    case 12:
        operand->name.tile++;
        break;
    case 13:
        s->stream = dice_below(dice, OUTSIDE_STREAMS);
        for (unsigned i = 0; i < s->operand_count; i++) /* only scratch has a layout yet */
            s->operands[i].part.layout = mix_bytes_layout(dice_below(dice, MAX_SCRATCH_BYTES));
        break;
    default:
        s->salt = dice_bits(dice);
    }
}

/* A recording must notice what has happened to its data since its last launch. */
static void disturb(struct player *player, struct program *program, struct dice *dice) {
    struct author author = reviser(program, dice);
    struct operand operand = {.name = draw_name(&author, lasting_slots(program))};
    operand.mode = mode_draw(dice);
    const unsigned stream = dice_below(dice, OUTSIDE_STREAMS);
    const unsigned roll = dice_below(dice, 6);
    if (roll == 0)
        player_acquire(player, operand);
    else if (roll == 1)
        player_freeze(player, operand, stream, dice_chance(dice, 50));
    else if (roll == 2)
        player_play(player, &program->scripts[dice_below(dice, program->script_count)]);
}

static void end_epoch(struct player *player, unsigned wait_percent, unsigned export_percent) {
    struct dice *dice = player->dice;
    if (dice_chance(dice, 2))
        player_discard(player);
    else if (dice_chance(dice, export_percent))
        player_export(player);
    else if (dice_chance(dice, wait_percent))
        (dice_chance(dice, 30) ? player_wait_by_event : player_wait)(player);
    else
        player_submit(player);
}

/* Epochs that are each a stretch of one script, and so rarely repeat. Their graphs go unused, and
 * the later ones run in order, partly in pieces that are known from the earlier ones. */
static void play_novelties(struct player *player, struct program *program, struct dice *dice) {
    enum { LENGTH = 60 };
    static struct script stretch;
    struct author author = reviser(program, dice);
    while (author.script->count < LENGTH)
        (void)(dice_chance(dice, 90) ? draw_kernel(&author) : draw_host_task(&author));
    for (unsigned rounds = dice_between(dice, 20, 30); rounds != 0; rounds--) {
        const struct statement *from = &author.script->statements[dice_below(dice, LENGTH / 4)];
        stretch.count = dice_between(dice, 1, LENGTH - LENGTH / 4);
        for (unsigned i = 0; i < stretch.count; i++) {
            stretch.statements[i] = from[i];
            stretch.statements[i].placed = false;
        }
        script_draw_values(&stretch, dice, 50, 0);
        player_play(player, &stretch);
        end_epoch(player, 5, 0);
    }
}

/* Whether the player has room for any script after those that are pending. */
static bool can_go_on(const struct player *player) {
    return player->failure == STF_OK && player->pending.count < MAX_STATEMENTS / 2;
}

/* A stretch of epochs like a real program's loop: one script or several in turn, perhaps with
 * buffers that swap or tiles that advance after each. */
static void play_loop(struct player *player, struct program *program, struct dice *dice) {
    static const unsigned change_percents[] = {0, 30, 100};
    unsigned change_percent = DICE_PICK(dice, change_percents);
    unsigned wait_percent = dice_chance(dice, 30) ? 40 : 0;
    unsigned next = dice_below(dice, program->script_count);
    bool replays = dice_chance(dice, player->spills ? 80 : 20);
    unsigned tide_percent = 50 * dice_below(dice, 3);
    bool advances = dice_chance(dice, 15);
    bool in_turn = dice_chance(dice, 30);
    uint64_t swapped_pairs = dice_chance(dice, 35) ? dice_bits(dice) | 1 : 0;
    /* Only a swap that goes on for a while earns a variant. */
    bool is_long = swapped_pairs && program->scripts[0].count < 50 && dice_chance(dice, 50);
    unsigned export_percent = dice_chance(dice, 20) ? 40 : 0;
    bool leaves_ends = player->is_automatic && !replays && dice_chance(dice, 80);
    is_long |= leaves_ends;
    for (unsigned rounds = dice_between(dice, 2, is_long ? 40 : 10); rounds != 0; rounds--) {
        struct script *script = &program->scripts[next];
        surroundings.tide += dice_chance(dice, tide_percent) && player->pending.count == 0;
        if (replays) {
            disturb(player, program, dice);
            if (dice_chance(dice, 5))
                player_forget(player, next);
            player_replay(player, next);
        } else {
            player_play(player, script);
        }
        if (!leaves_ends || rounds == 1 || !can_go_on(player))
            end_epoch(player, wait_percent, export_percent);
        for (unsigned slot = 0; slot < program->lasting_count; slot += 2)
            if (swapped_pairs >> slot & 1)
                player_swap(player, slot, slot + 1);
        if (advances)
            advance_tiles(script);
        if (dice_chance(dice, change_percent))
            change(player, program, script);
        next = (next + in_turn) % program->script_count;
    }
}

static void play(struct campaign *c) {
    struct player *player = &c->player;
    struct dice *dice = &c->dice;
    watchdog_start(dice->seed);
    begin(c);
    if (dice_chance(dice, 4))
        play_novelties(player, &c->program, dice);
    for (unsigned loops = dice_between(dice, 1, 5); loops != 0; loops--) {
        play_loop(player, &c->program, dice);
        if (dice_chance(dice, 10))
            configure_cache(c->f->ctx, dice);
        if (dice_chance(dice, 5))
            configure_host(c->f->ctx, dice);
    }
    for (unsigned slot = 0; slot < c->program.lasting_count; slot++)
        if (dice_chance(dice, 50))
            player_read(player, (struct operand){.name.slot = slot});
    if (dice_chance(dice, 50))
        player_play(player, &c->program.scripts[0]);
    campaign_add_up(c);
    player_end(player);
}

/* The test touches managed memory while the device is busy, which not every device allows. */
static bool can_share_managed_memory(void) {
    struct cudaDeviceProp properties = {0};
    if (world_has_cuda())
        assert_cuda(cudaGetDeviceProperties(&properties, 0));
    return properties.concurrentManagedAccess != 0;
}

static void check_coverage(const struct campaign *c) {
    const bool exports = world_has_cuda() && !draws_places();
    for (unsigned i = 0; i < (exports ? TALLIES : TALLY_EXPORTS); i++)
        assert_true(c->tally[i] > 0);
    assert_true(c->counters.hits > c->counters.epochs / 4);
    if (world_has_cuda()) {
        assert_true(c->counters.patched_nodes > 0);
        assert_true(c->variants > 0);
    }
    if (world_has_cuda() && !draws_places()) {
        assert_true(c->counters.in_order_epochs > c->counters.epochs / 100);
        assert_true(c->counters.piece_tasks > 0);
    }
    assert_true(c->counters.evictions > 0);
    if (world_has_cuda() && draws_places()) {
        assert_true(c->counters.spread_epochs > c->counters.epochs / 10);
        assert_true(c->counters.peer_bytes > 0 && c->counters.staged_bytes > 0);
    }
}

static void programs_match_the_reference(void **state) {
    static const uint64_t default_counts[] = {
        [WORLD_SIM] = 4000, [WORLD_HOST] = 1000, [WORLD_GPU] = 150};
    settings.has_memory[MEMORY_PINNED] = true;
    settings.has_memory[MEMORY_DEVICE] = world_has_cuda();
    settings.has_memory[MEMORY_MANAGED] = can_share_managed_memory();
    watchdog_install();
    const struct campaign *c = campaign_run(*state, &profile, default_counts[world()], play);
    watchdog_stop();
    if (c->count >= PROGRAMS_FOR_COVERAGE)
        check_coverage(c);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CAMPAIGN_TEST(programs_match_the_reference)};
    RUN_SUITE(argc, argv, tests);
}
