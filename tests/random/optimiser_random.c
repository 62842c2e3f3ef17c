/* Random programs of loops give the reference's results, with each pass on and off. */
#include "campaign.h"
#include "optimiser/effects.h"
#include "support/places.h"

#include <stdio.h>

/* On a device, compiling a program's fused kernels takes seconds. */
enum { DEVICE_PROGRAMS = 4, HOST_PROGRAMS = 150 };

enum { SWAPPED_SLOTS = 4 };

static const struct mode {
    const char *name;
    unsigned passes_off;
} modes[] = {
    {"all off", STF_PASS_ALL},
    {"fuse off", STF_PASS_FUSE},
    {"registers off", STF_PASS_REGISTERS},
    {"fold off", STF_PASS_FOLD},
    {"resident off", STF_PASS_RESIDENT},
    {"lanes off", STF_PASS_LANES},
    {"overlap off", STF_PASS_OVERLAP},
    {"fills off", STF_PASS_FILLS},
    {"priorities off", STF_PASS_PRIORITIES},
    {"phases off", STF_PASS_PHASES},
};

/* Each must be at least 3, so that only the area EMPTY is empty. At rank 3, a large height is
 * shared between two dimensions. */
static void set_size(struct program *program, unsigned rank, unsigned width, unsigned height) {
    const unsigned depth = rank == 2 ? 1 : height < 5 ? height : 5;
    if (height >= depth * depth)
        height = (height + depth - 1) / depth;
    program->families[SCALARS] = (struct family){4, 1, .extent = {1, 1, 1, 1}};
    program->families[VECTORS] = (struct family){4, 1, .extent = {width * height * depth, 1, 1, 1}};
    program->families[MATRICES] = (struct family){4, rank, .extent = {width, height, depth, 1}};
    program->family_count = 3;
}

/* At either rank, the first index is not the fastest. */
static struct arrangement reordered(struct dice *dice) {
    static const struct arrangement choices[] = {{STRIDED, .order = {1, 0, 2, 3}},
                                                 {STRIDED, .order = {1, 2, 0, 3}},
                                                 {STRIDED, .order = {2, 1, 0, 3}}};
    return DICE_PICK(dice, choices);
}

static struct arrangement odd_arrangement(struct dice *dice, unsigned family) {
    const struct arrangement gaps = {
        STRIDED, {0, 1, 2, 3}, .padding = {family == VECTORS ? 2 : 0, 3}};
    const struct arrangement flipped = reordered(dice);
    const struct arrangement halo = {.rim = {{1, 1}, {1, 1}, {1, 1}}};
    const struct arrangement choices[] = {gaps, gaps, flipped, halo, halo};
    return DICE_PICK(dice, choices);
}

static void outline(struct program *program, struct dice *dice) {
    static const enum memory_kind memories[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE,
                                                MEMORY_DEVICE};
    /* The first two are pairs of buffers that swap. STRIDED stands for any odd arrangement. */
    enum { DOUBLED = STRIDED + 1 };
    static const struct {
        unsigned count, family, element_size, style;
    } data[] = {{2, VECTORS, 4, PACKED},   {2, MATRICES, 4, PACKED}, {1, VECTORS, 4, STRIDED},
                {1, MATRICES, 4, STRIDED}, {1, VECTORS, 4, DOUBLED}, {1, MATRICES, 4, DOUBLED},
                {1, VECTORS, 8, PACKED},   {1, VECTORS, 1, PACKED},  {3, SCALARS, 8, PACKED},
                {8, SCALARS, 4, PACKED}};
    /* Any four seeds in a row have both ranks, each in two orders. */
    const bool is_reordered = dice->seed & 2;
    /* Extents that are equal at this size are equal at all. */
    set_size(program, 3 - dice->seed % 2, 5, 9);
    for (size_t i = 0; i < sizeof data / sizeof *data; i++) {
        for (unsigned copy = 0; copy < data[i].count; copy++) {
            struct recipe *r = &program->recipes[program->slot_count++];
            *r = (struct recipe){.family = data[i].family, .element_size = data[i].element_size};
            r->arrangement.doubled = data[i].style == DOUBLED;
            if (data[i].style == STRIDED)
                r->arrangement = odd_arrangement(dice, r->family);
            if (data[i].style == PACKED && r->family == MATRICES && is_reordered)
                r->arrangement = reordered(dice);
            r->kind = dice_chance(dice, 50) ? STF_DATA_WRAPPED : STF_DATA_OWNED;
            r->memory = DICE_PICK(dice, memories);
            if (copy == 1 && program->slot_count <= SWAPPED_SLOTS)
                *r = r[-1];
        }
    }
    program->lasting_count = program->slot_count;
    program->script_count = 2;
    program->scripts[0].length = 2;
    program->scripts[1].length = 1;
}

static const struct profile profile = {
    .outline = outline,
    .weights = {{draw_if, 11, 7, 0},
                {draw_repeat, 22, 14, 0},
                {draw_while, 22, 14, 0},
                {draw_run, 45, 0, 0},
                {NULL, 0, 65, 0}},
    .odds = {[ODDS_TILE] = {100, 67, 67},
             [ODDS_OTHER_SPLIT] = {100, 50, 50},
             [ODDS_OFF_DEVICE] = {100, 50, 50},
             [ODDS_NEW_OUTPUT] = {100, 45, 45},
             [ODDS_DEVICE_ONLY] = {100, 75, 75},
             [ODDS_DECIDING_LOOP] = {100, 100, 100},
             [ODDS_LASTING_SCALAR] = {100, 100, 100},
             [ODDS_REGION_OUTPUT] = {100, 60, 60},
             [ODDS_LONG_REGION] = {100, 25, 25}},
    .most_operands = 2,
    .body_opening = draw_run,
    .body_length = 1,
    .most_depth = 2,
    .usual_limit = 4,
    .long_limit = 9,
};

/* A round is a program's data at one size, and some runs on them. */
static struct {
    const char *mode;
    unsigned most_iterations;
} current;

/* From 5 x 5 on, boxes that are named differently differ, so sizes of one class share kernels. */
static void begin_round(struct campaign *c, unsigned least, unsigned most, unsigned iterations) {
    unsigned width = dice_between(&c->dice, least, most);
    const unsigned height = dice_between(&c->dice, least, most);
    if (least >= 5 && dice_chance(&c->dice, 25))
        width = (width + 31) / 32 * 32;
    set_size(&c->program, c->program.families[MATRICES].rank, width, height);
    snprintf(c->circumstances, sizeof c->circumstances, "with %s, at %u x %u; ", current.mode,
             width, height);
    current.most_iterations = iterations;
    campaign_create_data(c);
}

static void check_data(struct campaign *c) {
    for (unsigned slot = 0; slot < c->program.lasting_count; slot++)
        player_acquire(&c->player, (struct operand){STF_ARG_IN, .name.slot = slot});
}

/* Runs every script once, with new values, and swaps the buffers. Checking after each epoch waits
 * and changes where data are valid, so runs without it are needed too. */
static void run(struct campaign *c, bool checks_epochs) {
    for (unsigned i = 0; i < c->program.script_count; i++) {
        script_draw_values(&c->program.scripts[i], &c->dice, 100, current.most_iterations);
        player_run(&c->player, i);
        if (checks_epochs)
            check_data(c);
    }
    for (unsigned slot = 0; slot < SWAPPED_SLOTS; slot += 2)
        player_swap(&c->player, slot, slot + 1);
}

static void finish_round(struct campaign *c, unsigned runs, bool checks_epochs) {
    while (runs-- != 0)
        run(c, checks_epochs);
    check_data(c);
    for (unsigned slot = 0; slot < c->program.lasting_count; slot++)
        player_destroy(&c->player, slot);
}

static void begin_context(struct campaign *c, const char *mode) {
    fixture_restart(c->f, c->dice.seed);
    current.mode = mode;
    stf_context_params params = {0};
    draw_devices(&params, c->dice.seed);
    player_begin(&c->player, c->f, &c->program, &c->dice, &params);
}

/* Leaves the context open. */
static struct effects play_without(struct campaign *c, const char *mode, unsigned passes_off) {
    const stf_optimiser_params params = {.passes_off = passes_off};
    begin_context(c, mode);
    assert_ok(c->f->ctx, stf_optimiser_configure(c->f->ctx, &params));
    begin_round(c, 5, 16, 9);
    finish_round(c, 2, true);
    begin_round(c, 5, world() == WORLD_GPU ? 200 : 40, 4);
    finish_round(c, 3, false);
    return effects_of(c->f->ctx);
}

/* Boxes fall in classes, with limits at 2^11, 2^15 and 2^19 points, and each has its own schedule.
 * Only a GPU has the time to take every program through all. */
static void play_other_sizes(struct campaign *c) {
    const bool is_gpu = world() == WORLD_GPU;
    const uint64_t rarity = is_gpu ? 1 : world() == WORLD_SIM ? 3 : 49;
    begin_round(c, 5, 40, 9);
    finish_round(c, 2, true);
    if (world_has_cuda() || c->dice.seed % 5 == 0) {
        begin_round(c, 68, 120, 9);
        finish_round(c, 2, false);
    }
    if (world_has_cuda() || c->dice.seed % 15 == 0) {
        begin_round(c, 260, is_gpu ? 500 : 280, 3);
        finish_round(c, 2, true);
    }
    if (c->dice.seed % rarity == 2 % rarity) {
        begin_round(c, 730, is_gpu ? 1800 : 760, 2);
        finish_round(c, 1, false);
    }
    /* Here the interior of a matrix is its middle point. */
    if (dice_chance(&c->dice, 20)) {
        begin_round(c, 3, 3, 9);
        finish_round(c, 2, true);
    }
}

static void check_silent(struct effects effects, unsigned passes_off) {
    assert_false(passes_off & STF_PASS_FUSE && effects.fused != 0);
    assert_false(passes_off & (STF_PASS_FUSE | STF_PASS_REGISTERS) && effects.registers != 0);
    assert_false(passes_off & STF_PASS_FOLD && effects.folded != 0);
    assert_false(passes_off & STF_PASS_RESIDENT && effects.resident != 0);
}

static void play(struct campaign *c) {
    for (size_t i = 0; !draws_places() && i < sizeof modes / sizeof *modes; i++) {
        check_silent(play_without(c, modes[i].name, modes[i].passes_off), modes[i].passes_off);
        player_end(&c->player);
    }
    (void)play_without(c, "all on", 0);
    campaign_add_up(c);
    play_other_sizes(c);
    player_end(&c->player);
}

static void programs_match_the_reference(void **state) {
    const uint64_t usual_count = world_has_cuda() ? DEVICE_PROGRAMS : HOST_PROGRAMS;
    const struct campaign *c = campaign_run(*state, &profile, usual_count, play);

    /* A few programs of other seeds may well give a pass nothing to do. */
    if (!world_has_cuda() || c->count < (c->first_seed == 1 ? usual_count : 20))
        return;
    if (c->player.spills) { /* which takes most kernels apart */
        assert_true(c->counters.spill_epochs > c->count);
        return;
    }
    assert_true(c->counters.fused_loops > c->count);
    if (draws_places())
        return;
    assert_true(c->counters.register_temporaries > 0);
    assert_true(c->counters.folded_loops > 0);
    assert_true(c->counters.resident_blocks > 0);
}

/* control_random compiles the loops that only it uses. */
static void the_menu_compiles(void **state) {
    const struct fixture *f = *state;
    for (int name = 0; name < MENU_SIZE; name++)
        if (name < SPRAY || name > ACCUMULATE)
            assert_ok(f->ctx, stf_loop_check(f->ctx, menu[name].loop));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(the_menu_compiles),
                                       CAMPAIGN_TEST(programs_match_the_reference)};
    RUN_SUITE(argc, argv, tests);
}
