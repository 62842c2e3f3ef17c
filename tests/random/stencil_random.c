/* Random programs of stencils give the reference's results, at sizes around the edges of tiles. */
#define _DEFAULT_SOURCE /* for MAP_ANONYMOUS */

#include "campaign.h"
#include "support/places.h"
#include "watchdog.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIM_PROGRAMS = 8, HOST_PROGRAMS = 30, GPU_PROGRAMS_PER_JOB = 5, MOST_GPU_JOBS = 16 };

enum { FIELDS = 5, TABLE_LENGTH = 7, MOST_DEPTH = 2 };

/* The data. */

/* The components, if there are any, are the dimension after the family's. */
static struct arrangement draw_order(struct dice *dice, unsigned rank) {
    struct arrangement arrangement = {STRIDED, .order = {0, 1, 2, 3}};
    unsigned *order = arrangement.order;
    const bool reverses = dice_chance(dice, 40);
    const unsigned first = dice_chance(dice, 40);
    order[first ? 0 : rank] = rank;
    for (unsigned d = 0; d < rank; d++)
        order[first + d] = reverses ? rank - 1 - d : d;
    if (rank == 3 && dice_chance(dice, 15)) {
        const unsigned middle = order[first + 1];
        order[first + 1] = order[first];
        order[first] = middle;
    }
    return arrangement;
}

static unsigned fastest_index(const struct program *program) {
    const unsigned *order = program->recipes[0].arrangement.order;
    return order[order[0] == program->families[MATRICES].rank];
}

static void draw_rims(struct arrangement *arrangement, struct dice *dice, unsigned rank) {
    const unsigned width = dice_below(dice, 4);
    const bool is_even = dice_chance(dice, 60);
    for (unsigned d = 0; d < rank; d++)
        for (unsigned end = 0; end < 2; end++)
            arrangement->rim[d][end] = is_even ? width : dice_below(dice, 3);
}

static void draw_memory(struct recipe *recipe, struct dice *dice) {
    static const enum memory_kind memories[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE,
                                                MEMORY_DEVICE, MEMORY_DEVICE};
    const unsigned alignment = recipe->element_size & -recipe->element_size;
    recipe->kind = dice_chance(dice, 60) ? STF_DATA_WRAPPED : STF_DATA_OWNED;
    recipe->memory = DICE_PICK(dice, memories);
    recipe->misalignment = dice_chance(dice, 30) ? alignment * dice_between(dice, 1, 3) : 0;
}

/* Each field is a variation on the first. */
static void draw_fields(struct program *program, struct dice *dice, unsigned rank) {
    const bool from_text = program->stencils.from_text;
    const bool is_plain = program->stencils.is_plain;
    struct recipe usual = {.family = MATRICES, .arrangement = draw_order(dice, rank)};
    usual.element_size = from_text ? element_size_draw(dice) : 4;
    const unsigned components = from_text && dice_chance(dice, is_plain ? 12 : 45)
                                    ? dice_between(dice, 1, is_plain ? 3 : 5)
                                    : 0;
    const unsigned percent_padded = dice_chance(dice, 40) ? 70 : 0;
    draw_rims(&usual.arrangement, dice, rank);
    for (unsigned slot = 0; slot < FIELDS; slot++) {
        struct recipe *recipe = &program->recipes[program->slot_count++];
        struct arrangement *arrangement = &recipe->arrangement;
        const bool is_twin = slot < 2;
        *recipe = usual;
        if (slot != 0 && dice_chance(dice, 4))
            memcpy(arrangement->order, draw_order(dice, rank).order, sizeof arrangement->order);
        if (dice_chance(dice, is_twin ? 10 : 30))
            draw_rims(arrangement, dice, rank);
        if (!is_twin && from_text && dice_chance(dice, 35))
            recipe->element_size = element_size_draw(dice);
        arrangement->components = is_twin || dice_chance(dice, 50) ? components : 0;
        arrangement->doubled = slot != 1 && dice_chance(dice, 12);
        for (unsigned i = 0; i <= rank && dice_chance(dice, i == 0 ? 100 : percent_padded); i++)
            if (i != 0 || dice_chance(dice, percent_padded / 10))
                arrangement->padding[arrangement->order[i]] = dice_between(dice, 1, 5);
        draw_memory(recipe, dice);
    }
}

static void outline(struct program *program, struct dice *dice) {
    static const unsigned ranks[] = {1, 2, 3, 2, 3};
    static const unsigned scalar_sizes[] = {8, 8, 8, 4, 4, 4, 4, 4, 4, 4};
    const unsigned rank = ranks[dice->seed % COUNT_OF(ranks)];
    program->stencils.from_text = world_has_cuda() && dice->seed % 6 != 0;
    program->stencils.is_plain = dice_chance(dice, 55);
    program->stencils.percent_strict = dice_chance(dice, 75) ? 0 : dice_chance(dice, 90) ? 100 : 70;
    program->families[SCALARS] = (struct family){4, 1, .extent = {1, 1, 1, 1}};
    program->families[VECTORS] = (struct family){4, 1, .extent = {TABLE_LENGTH, 1, 1, 1}};
    /* Extents that are equal at this size are equal at all. */
    program->families[MATRICES] = (struct family){4, rank, .extent = {1, 1, 1, 1}};
    for (unsigned d = 0; d < rank; d++)
        program->families[MATRICES].extent[d] = 100;
    program->family_count = 3;

    draw_fields(program, dice, rank);
    program->recipes[program->slot_count++] =
        (struct recipe){.family = VECTORS, .element_size = element_size_draw(dice)};
    for (size_t i = 0; i < COUNT_OF(scalar_sizes); i++)
        program->recipes[program->slot_count++] =
            (struct recipe){.family = SCALARS, .element_size = scalar_sizes[i]};
    program->lasting_count = program->slot_count;
    program->script_count = 1;
    program->scripts[0].length = dice_chance(dice, 70) ? 1 : 2;
}

/* A body of nothing but one solver is the commonest. */
static bool draw_body(struct author *a) {
    const bool nests =
        a->scope.depth == 1 &&
        a->script->statements[a->script->count - 1].region.kind != STF_BLOCK_REPEAT &&
        dice_chance(a->dice, 60);
    return (nests && draw_repeat(a)) || draw_solver(a);
}

static const struct profile profile = {
    .outline = outline,
    .weights = {{draw_solver, 38, 4, 0},
                {draw_repeat, 42, 4, 0},
                {draw_while, 14, 2, 0},
                {draw_if, 6, 3, 0},
                {draw_bystander, 0, 7, 0},
                {NULL, 0, 80, 0}},
    .odds = {[ODDS_RECENT] = {100, 20, 20},
             [ODDS_TILE] = {100, 80, 80},
             [ODDS_OFF_DEVICE] = {100, 100, 100},
             [ODDS_DEVICE_ONLY] = {100, 75, 75},
             [ODDS_DECIDING_LOOP] = {100, 100, 100},
             [ODDS_LASTING_SCALAR] = {100, 60, 60},
             [ODDS_REGION_OUTPUT] = {100, 50, 50},
             [ODDS_LONG_REGION] = {100, 70, 70},
             [ODDS_SURVIVOR] = {100, 80, 80}},
    .most_operands = 2,
    .body_opening = draw_body,
    .body_length = 1,
    .most_depth = MOST_DEPTH,
    .usual_limit = 11,
    .long_limit = 23,
    .decider = add_convergence_test,
};

/* The sizes. Boxes fall in classes, with limits at 2^11, 2^15 and 2^19 points. */

struct size_class {
    unsigned least_points;
    double most_reads; /* in one run, as the reference takes its time */
};

static const struct size_class tiny = {1, 1e7}, small = {4500, 2e7}, medium = {52000, 8e7},
                               large = {720000, 4e8};

/* About a whole number of tiles, each of which loses some cells to its halo. */
static unsigned draw_width(struct dice *dice, unsigned least, unsigned most) {
    const unsigned tile = (32U << dice_below(dice, 3)) - dice_below(dice, 17);
    const unsigned width = dice_between(dice, least, most);
    const unsigned rounded = (width + tile - 1) / tile * tile + dice_below(dice, 7) - 2;
    return dice_chance(dice, 75) ? rounded : width;
}

static void draw_size(struct program *program, struct dice *dice, unsigned points) {
    static const int64_t origins[] = {0, 0, 1, -7, 1000, -100001};
    struct family *family = &program->families[MATRICES];
    const unsigned rank = family->rank;
    const unsigned fastest = fastest_index(program);
    const unsigned widest = rank == 2 ? points / 24 : points / 120;
    unsigned *extent = family->extent;
    if (points == tiny.least_points) {
        for (unsigned d = 0; d < rank; d++)
            extent[d] = dice_between(dice, 1, d == fastest ? 40 : 12);
    } else if (rank == 1) {
        extent[0] = draw_width(dice, points, points + points / 4);
    } else {
        extent[fastest] = draw_width(dice, 36, widest < 700 ? widest : 700);
        unsigned rest = points / extent[fastest] + 1;
        const unsigned one = (fastest + 1) % rank;
        const unsigned another = (fastest + 2) % rank;
        if (rank == 3) {
            extent[another] = dice_between(dice, 10, rest < 100 ? 12 : rest < 600 ? rest / 8 : 75);
            rest = rest / extent[another] + 1;
        }
        extent[one] = (rest < 10 ? 10 : rest) + dice_below(dice, 8);
    }
    const bool has_origin = dice_chance(dice, 35);
    for (unsigned d = 0; d < rank; d++)
        family->origin[d] = has_origin ? DICE_PICK(dice, origins) : 0;
    if (dice_chance(dice, 2))
        family->origin[dice_below(dice, rank)] = (int64_t)1 << 33;
}

/* A change that is most often a cache hit. */
static void nudge_size(struct program *program, struct dice *dice) {
    struct family *family = &program->families[MATRICES];
    for (unsigned d = 0; d < family->rank; d++) {
        family->extent[d] += dice_below(dice, family->extent[d] > 200 ? 33 : 4);
        family->origin[d] += family->origin[d] != 0 ? dice_below(dice, 3) : 0;
    }
}

/* The runs. */

/* An estimate, as if every box were full. A while rarely goes on for long. */
static double reads_of(const struct program *program) {
    const struct script *script = &program->scripts[0];
    double points[MOST_DEPTH + 1] = {0};
    const unsigned *extent = program->families[MATRICES].extent;
    const unsigned components = program->recipes[0].arrangement.components;
    points[0] = (double)extent[0] * extent[1] * extent[2] * (components != 0 ? components : 1);
    double reads = 0;
    unsigned depth = 0;
    for (const struct statement *s = script->statements; s < script->statements + script->count;
         s++) {
        if (s->kind == &begin_kind) {
            const bool is_repeat = s->region.kind == STF_BLOCK_REPEAT;
            const uint64_t runs = is_repeat || s->region.limit < 4 ? s->region.limit : 4;
            points[depth + 1] = points[depth] * (double)(s->region.kind == STF_BLOCK_IF ? 1 : runs);
        }
        depth += (s->kind == &begin_kind) - (s->kind == &end_kind);
        struct offset offsets[MAX_OFFSETS];
        for (unsigned n = 0; s->kind == &stencil_kind && n < s->operand_count; n++)
            reads += points[depth] * offsets_of(s->loop.form, &source_of(s)->params[n], offsets);
    }
    return reads;
}

static void limit_iterations(struct script *script, unsigned most) {
    for (struct statement *s = script->statements; s < script->statements + script->count; s++)
        if (s->region.limit > most)
            s->region.limit = most > s->region.least ? most : s->region.least;
}

/* A brief run has counts of 0 and 1. */
static void draw_values(struct campaign *c, struct size_class class, bool is_brief) {
    struct script *script = &c->program.scripts[0];
    unsigned most = is_brief ? dice_below(&c->dice, 2) : profile.long_limit;
    script_draw_values(script, &c->dice, 100, UINT_MAX);
    do
        limit_iterations(script, most);
    while (most-- > 2 && reads_of(&c->program) > class.most_reads);
}

static void check_data(struct campaign *c) {
    for (unsigned slot = 0; slot < c->program.slot_count; slot++)
        player_check(&c->player, slot);
    for (unsigned slot = c->program.lasting_count; slot < c->program.slot_count; slot++)
        player_destroy(&c->player, slot);
}

/* Runs the script on new data, each time with new values and counts. The first run finds the data
 * on the host, so the third is the first that can be a hit within the round. */
static void play_round(struct campaign *c, struct size_class class, unsigned runs) {
    const struct script *script = &c->program.scripts[0];
    const unsigned *extent = c->program.families[MATRICES].extent;
    campaign_create_data(c);
    for (unsigned run = 1; run <= runs; run++) {
        watchdog_start(c->dice.seed);
        snprintf(c->circumstances, sizeof c->circumstances, "in run %u at %u x %u x %u; ", run,
                 extent[0], extent[1], extent[2]);
        draw_values(c, class, run > 1 && dice_chance(&c->dice, 25));
        if (run == 2 && dice_chance(&c->dice, 10)) {
            player_replay(&c->player, 0);
            player_replay(&c->player, 0);
            player_forget(&c->player, 0);
        } else {
            player_run(&c->player, 0);
        }
        /* Checking waits, and changes where data are valid, so some runs go without it. */
        if (run == runs || script->survivors || dice_chance(&c->dice, 70))
            check_data(c);
    }
    for (unsigned slot = 0; slot < c->program.lasting_count; slot++)
        player_destroy(&c->player, slot);
}

/* Each further round is at a slightly larger size. */
static void play_class(struct campaign *c, struct size_class class, unsigned rounds,
                       unsigned runs) {
    draw_size(&c->program, &c->dice, class.least_points);
    for (unsigned round = 0; round < rounds; round++) {
        if (round != 0)
            nudge_size(&c->program, &c->dice);
        play_round(c, class, round == 0 ? runs : 2);
    }
}

static void print_program(const struct campaign *c) {
    for (unsigned n = 0; n < c->program.stencils.draft_count; n++)
        draft_print(&c->program.drafts[n]);
    player_print(&c->player);
    (void)fflush(stdout);
}

/* The reference is the same with the pass and without, so strict loops give the same bits. */
static void play_unfused(struct campaign *c) {
    const stf_optimiser_params params = {.passes_off = STF_PASS_STENCILS};
    fixture_restart(c->f, c->dice.seed);
    player_begin(&c->player, c->f, &c->program, &c->dice, NULL);
    assert_ok(c->f->ctx, stf_optimiser_configure(c->f->ctx, &params));
    play_class(c, small, 1, 1);
    assert_int_equal(counters_of(c->f->ctx).stencil_loops, 0);
    player_end(&c->player);
}

/* In memory that all jobs share. */
static struct totals { _Atomic uint64_t programs, fused_programs, hits; } * totals;

/* Only a GPU has the time to take many programs through the larger classes. A program has the same
 * sizes everywhere, as far as it gets. */
static void play(struct campaign *c) {
    const bool is_gpu = world() == WORLD_GPU;
    const uint64_t seed = c->dice.seed;
    const uint64_t usual = is_gpu ? 2 + seed % 2 : seed % 24 == 1 ? 3 : 1U + (seed % 4 == 2);
    const uint64_t classes = world_setting("STF_RANDOM_CLASSES", usual);
    stf_context_params params = {0};
    draw_devices(&params, seed);
    c->print_program = print_program;
    player_begin(&c->player, c->f, &c->program, &c->dice, &params);
    for (unsigned n = 0; c->player.tracing && n < c->program.stencils.draft_count; n++)
        draft_print(&c->program.drafts[n]);
    play_class(c, small, 3, 4);
    if (dice_chance(&c->dice, 15))
        play_class(c, tiny, 2, 1);
    if (classes >= 2)
        play_class(c, medium, 2, 2);
    if (classes >= 3)
        play_class(c, large, 1, 2);
    totals->fused_programs += counters_of(c->f->ctx).stencil_loops != 0;
    assert_int_equal(counters_of(c->f->ctx).unfusable_epochs, 0);
    campaign_add_up(c);
    player_end(&c->player);
    if (c->program.stencils.percent_strict != 0 && world_has_cuda() && !draws_places())
        play_unfused(c);
}

static unsigned gpu_jobs(void) {
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : cores < MOST_GPU_JOBS ? (unsigned)cores : MOST_GPU_JOBS;
}

static void programs_match_the_reference(void **state) {
    const uint64_t counts[] = {[WORLD_SIM] = SIM_PROGRAMS,
                               [WORLD_HOST] = HOST_PROGRAMS,
                               [WORLD_GPU] = GPU_PROGRAMS_PER_JOB * gpu_jobs()};
    watchdog_install();
    const struct campaign *c = campaign_run(*state, &profile, counts[world()], play);
    watchdog_stop();
    totals->hits += c->counters.hits;
    const uint64_t count = atomic_fetch_add(&totals->programs, c->count) + c->count;

    /* The last job to finish judges. A few programs may well give the pass nothing to do. */
    if (count != world_setting("STF_RANDOM_COUNT", counts[world()]) ||
        count < (world_setting("STF_RANDOM_SEED", 1) == 1 ? SIM_PROGRAMS : 30))
        return;
    if (c->player.spills) { /* which takes most stencil kernels apart */
        assert_true(c->counters.spill_epochs > 0);
        return;
    }
    if (draws_places()) /* several devices have no stencil kernels */
        return;
    assert_true(totals->hits > count);
    if (!world_has_cuda())
        return;
    print_message("%" PRIu64 " of %" PRIu64 " programs had stencil kernels\n",
                  (uint64_t)totals->fused_programs, count);
    assert_true(5 * totals->fused_programs >= 2 * count);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CAMPAIGN_TEST(programs_match_the_reference)};
    totals = mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (totals == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    campaign_fork(argc > 1 && strcmp(argv[1], "gpu") == 0 ? gpu_jobs() : 1);
    RUN_SUITE(argc, argv, tests);
}
