/* Random programs of loops give the results of a serial model, with each pass on and off.
 * STF_RANDOM_SEED is the first program's seed, STF_RANDOM_COUNT the number of programs, and
 * STF_RANDOM_TRACE=1 prints each. */
#include "effects.h"
#include "round.h"

/* On a device, compiling a program's fused kernels takes seconds. */
enum { DEVICE_PROGRAMS = 4, HOST_PROGRAMS = 150 };

enum { MAX_RUNS_TO_FUSE = 50000 };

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
};

static struct {
    struct dice dice;
    struct program program;
    struct round round;
    const char *mode; /* NULL between programs */
} trial;

/* From 5 x 5 on, boxes that are named differently differ, so all such sizes share their kernels. */
static struct geometry draw_geometry(unsigned least, unsigned most, unsigned max_iterations) {
    struct geometry geometry = {.max_iterations = max_iterations};
    geometry.width = dice_between(&trial.dice, least, most);
    geometry.height = dice_between(&trial.dice, least, most);
    if (least >= 5 && dice_chance(&trial.dice, 25))
        geometry.width = (geometry.width + 31) / 32 * 32;
    geometry.salt = dice_bits(&trial.dice);
    return geometry;
}

static void play(struct fixture *f, struct geometry geometry, unsigned runs, bool checks_epochs) {
    round_begin(&trial.round, f, &trial.program, geometry);
    while (runs-- != 0)
        round_run(&trial.round, checks_epochs);
    round_end(&trial.round);
}

static struct effects play_at_once(struct fixture *f, const char *mode, unsigned passes_off) {
    fixture_restart(f, trial.dice.seed);
    trial.mode = mode;
    stf_context *ctx = create_fusing_context(f, passes_off);
    play(f, draw_geometry(5, 16, 9), 2, true);
    play(f, draw_geometry(5, world() == WORLD_GPU ? 200 : 40, 4), 3, false);
    return effects_of(ctx);
}

static void play_other_sizes(struct fixture *f) {
    for (int i = 0; i < 4; i++)
        play(f, draw_geometry(5, world() == WORLD_GPU ? 300 : 60, 9), 2, i % 2 == 0);
    if (world() == WORLD_GPU)
        play(f, draw_geometry(700, 1800, 2), 1, false);
    /* Here the interior of a matrix is its middle point. */
    if (dice_chance(&trial.dice, 20))
        play(f, draw_geometry(3, 3, 9), 2, true);
}

static void play_until_fused(struct fixture *f, bool waits_for_fusion) {
    fixture_restart(f, trial.dice.seed);
    trial.mode = "default settings";
    stf_context *ctx = fixture_create_context(f, NULL);
    round_begin(&trial.round, f, &trial.program, draw_geometry(5, 8, 3));
    for (unsigned runs = 0; waits_for_fusion && effects_of(ctx).fused == 0; runs++) {
        assert_true(runs < MAX_RUNS_TO_FUSE);
        round_run(&trial.round, false);
    }
    for (int runs = 0; runs < 4; runs++)
        round_run(&trial.round, runs >= 2);
    round_end(&trial.round);
}

static void check_silent(struct effects effects, unsigned passes_off) {
    assert_false(passes_off & STF_PASS_FUSE && effects.fused != 0);
    assert_false(passes_off & (STF_PASS_FUSE | STF_PASS_REGISTERS) && effects.registers != 0);
    assert_false(passes_off & STF_PASS_FOLD && effects.folded != 0);
    assert_false(passes_off & STF_PASS_RESIDENT && effects.resident != 0);
}

/* Returns what the passes did with all of them on. */
static struct effects run_trial(struct fixture *f, uint64_t seed) {
    trial.dice = (struct dice){seed, 0};
    program_draw(&trial.program, &trial.dice);
    if (world_setting("STF_RANDOM_TRACE", 0) != 0)
        program_print(&trial.program);

    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        check_silent(play_at_once(f, modes[i].name, modes[i].passes_off), modes[i].passes_off);
    const struct effects effects = play_at_once(f, "all on", 0);
    play_other_sizes(f);
    /* Thousands of runs are slow in the simulation. */
    play_until_fused(f, effects.fused != 0 && (world() != WORLD_SIM || seed % 4 == 1));
    trial.mode = NULL;
    return effects;
}

static void programs_match_the_model(void **state) {
    const uint64_t usual_count = world_has_cuda() ? DEVICE_PROGRAMS : HOST_PROGRAMS;
    const uint64_t first = world_setting("STF_RANDOM_SEED", 1);
    const uint64_t count = world_setting("STF_RANDOM_COUNT", usual_count);
    struct effects total = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        const struct effects effects = run_trial(*state, seed);
        total.fused += effects.fused;
        total.registers += effects.registers;
        total.folded += effects.folded;
        total.resident += effects.resident;
    }
    print_message("%llu programs: %llu fused, %llu in registers, %llu folded, %llu resident\n",
                  (unsigned long long)count, (unsigned long long)total.fused,
                  (unsigned long long)total.registers, (unsigned long long)total.folded,
                  (unsigned long long)total.resident);

    /* A few programs of other seeds may well give a pass nothing to do. */
    if (!world_has_cuda() || count < (first == 1 ? usual_count : 20))
        return;
    assert_true(total.fused > count);
    assert_true(total.registers > 0);
    assert_true(total.folded > 0);
    assert_true(total.resident > 0);
}

static void the_menu_compiles(void **state) {
    const struct fixture *f = *state;
    for (int dish = 0; dish < DISHES; dish++)
        assert_ok(f->ctx, stf_loop_check(f->ctx, menu[dish].loop));
}

static int name_failed_seed(void **state) {
    if (trial.mode)
        print_error("with %s, at %lld x %lld; to repeat: STF_RANDOM_SEED=%llu STF_RANDOM_COUNT=1\n",
                    trial.mode, (long long)trial.round.geometry.width,
                    (long long)trial.round.geometry.height, (unsigned long long)trial.dice.seed);
    return fixture_teardown(state);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(the_menu_compiles),
        cmocka_unit_test_setup_teardown(programs_match_the_model, fixture_setup_bare,
                                        name_failed_seed),
    };
    RUN_SUITE(argc, argv, tests);
}
