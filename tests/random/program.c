#include "program.h"

stf_arg_kind mode_draw(struct dice *dice) {
    static const stf_arg_kind modes[] = {STF_ARG_IN, STF_ARG_IN, STF_ARG_IN, STF_ARG_OUT,
                                         STF_ARG_INOUT};
    return DICE_PICK(dice, modes);
}

stf_launch launch_draw(struct dice *dice) {
    unsigned blocks = dice_chance(dice, 6) ? 0 : dice_between(dice, 1, 4);
    stf_launch launch = stf_grid(blocks, dice_between(dice, 1, 64));
    if (dice_chance(dice, 10))
        launch.shared_bytes = dice_between(dice, 1, 60) * 1024;
    if (dice_chance(dice, 3))
        launch.priority = -1;
    launch.cooperative = dice_chance(dice, 2);
    return launch;
}

struct recipe recipe_draw(const struct program *program, struct dice *dice, bool lasting) {
    struct recipe recipe = {.kind = STF_DATA_OWNED};
    recipe.family = dice_below(dice, program->family_count);
    recipe.arrangement = arrangement_draw(dice);
    if (dice_chance(dice, lasting ? 15 : 5)) {
        recipe.kind = STF_DATA_TOKEN;
    } else if (dice_chance(dice, lasting ? 60 : 2)) {
        recipe.kind = STF_DATA_WRAPPED;
        do
            recipe.memory = (enum memory_kind)dice_below(dice, MEMORY_KINDS);
        while (!program->uses_memory[recipe.memory]);
        recipe.misalignment = dice_chance(dice, 25) ? dice_below(dice, 16) : 0;
        recipe.read_only = dice_chance(dice, 15);
        recipe.no_write_back = dice_chance(dice, 10);
    }
    return recipe;
}

static enum step_kind kind_draw(const struct program *program, struct dice *dice) {
    unsigned total = 0;
    for (unsigned kind = 0; kind < STEP_KINDS; kind++)
        total += program->weights[kind];
    unsigned kind = 0;
    for (unsigned left = dice_below(dice, total); left >= program->weights[kind]; kind++)
        left -= program->weights[kind];
    return (enum step_kind)kind;
}

static unsigned relative_draw(const struct program *program, struct dice *dice, unsigned slot) {
    unsigned other = slot;
    for (unsigned tries = 0; tries < 8; tries++) {
        other = dice_below(dice, program->slot_count);
        if (other != slot && program->recipes[other].family == program->recipes[slot].family)
            break;
    }
    return other;
}

struct operand operand_draw(const struct program *program, struct dice *dice) {
    struct operand operand = {.slot = dice_below(dice, program->slot_count)};
    operand.mode = mode_draw(dice);
    if (dice_chance(dice, program->percent.tiles))
        operand.split =
            dice_chance(dice, program->percent.other_splits) ? dice_between(dice, 2, SPLITS) : 1;
    /* Low numbers, so that tasks meet on a tile even where there are many. */
    operand.tile = dice_below(dice, dice_chance(dice, 60) ? 3 : 1000);
    return operand;
}

static void draw_manner(struct step *step, const struct program *program, struct dice *dice) {
    step->launch = launch_draw(dice);
    step->scratch_count =
        dice_chance(dice, program->percent.scratch) ? 1 + dice_chance(dice, 20) : 0;
    step->scratch_bytes = dice_below(dice, dice_chance(dice, 80) ? 40 : MAX_SCRATCH_BYTES);
    step->stream = dice_below(dice, OUTSIDE_STREAMS);
    step->placed = dice_chance(dice, program->percent.placed);
    step->capture = dice_chance(dice, 50) ? STF_CAPTURE_PURE : STF_CAPTURE_ALWAYS;
    if (dice_chance(dice, program->percent.uncaptured))
        step->capture = STF_CAPTURE_NEVER;
    step->style = dice_below(dice, dice_chance(dice, program->percent.any_style) ? WORK_STYLES
                                                                                 : WORK_ALLOCATES);
    step->restless = dice_chance(dice, program->percent.restless);
}

static void draw_source(struct step *step, const struct program *program, struct dice *dice) {
    const struct operand *target = &step->operands[0];
    struct operand *source = &step->operands[1];
    bool within = target->split != 0 && dice_chance(dice, 30);
    source->slot = within ? target->slot : relative_draw(program, dice, target->slot);
    if (dice_chance(dice, 85))
        source->split = target->split;
    if (!within && dice_chance(dice, 50))
        source->tile = target->tile;
}

struct step step_draw(const struct program *program, struct dice *dice) {
    static const unsigned operand_counts[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, MAX_OPERANDS};
    struct step step = {.kind = kind_draw(program, dice)};
    step.operand_count = DICE_PICK(dice, operand_counts);
    step.salt = dice_bits(dice);
    step.flavour = dice_below(dice, 2);
    draw_manner(&step, program, dice);
    for (unsigned i = 0; i < MAX_OPERANDS; i++) {
        step.operands[i] = operand_draw(program, dice);
        if (i != 0 && dice_chance(dice, step.operands[i].split ? 25 : 8))
            step.operands[i].slot = step.operands[i - 1].slot;
    }
    if (step.kind == STEP_COPY)
        draw_source(&step, program, dice);
    if (step.kind == STEP_DESTROY && program->slot_count > program->lasting_count &&
        dice_chance(dice, 90))
        step.operands[0].slot = dice_between(dice, program->lasting_count, program->slot_count - 1);
    return step;
}

/* Programs leave out whole kinds of step. With all of them in each, epochs would rarely get long,
 * wide or repeated. */
static void draw_weights(unsigned *weights, struct dice *dice, bool is_long) {
    static const struct {
        unsigned weight, percent_of_programs;
    } kinds[STEP_KINDS] = {
        [STEP_KERNEL] = {100, 100}, [STEP_HOST] = {45, 60},   [STEP_COPY] = {30, 70},
        [STEP_FILL] = {25, 70},     [STEP_UPLOAD] = {15, 60}, [STEP_DESTROY] = {30, 70},
        [STEP_ACQUIRE] = {8, 35},   [STEP_READ] = {8, 35},    [STEP_FLUSH] = {2, 10},
        [STEP_MISTAKE] = {4, 15},   [STEP_STREAM] = {70, 55}, [STEP_UNSPLIT] = {5, 25},
        [STEP_SEND] = {10, 25},     [STEP_FREEZE] = {12, 30},
    };
    for (unsigned kind = 0; kind < STEP_KINDS; kind++) {
        bool splits_epochs = kind >= STEP_FREEZE;
        bool used = dice_chance(dice, kinds[kind].percent_of_programs);
        weights[kind] = used && !(is_long && splits_epochs) ? kinds[kind].weight : 0;
    }
}

static void draw_slots(struct program *program, struct dice *dice, bool is_long) {
    /* Tiles go wrong where many tasks meet on one datum. */
    bool crowded = program->percent.tiles != 0 && dice_chance(dice, 60);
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

static unsigned sometimes(struct dice *dice, unsigned percent_of_programs, unsigned most) {
    return dice_chance(dice, percent_of_programs) ? dice_between(dice, 1, most) : 0;
}

static void draw_settings(struct program *program, struct dice *dice) {
    program->backend = dice_chance(dice, 40) ? STF_STREAM_BACKEND : STF_GRAPH_BACKEND;
    if (dice_chance(dice, 4) || !world_has_cuda())
        program->backend = STF_HOST_BACKEND;
    program->execution = dice_chance(dice, 30) ? STF_EXECUTE_BLOCKING : STF_EXECUTE_EAGER;
    if (dice_chance(dice, 90))
        program->execution = STF_EXECUTE_DEFERRED;
    program->percent.tiles = dice_chance(dice, 60) ? dice_between(dice, 40, 100) : 0;
    program->percent.other_splits = sometimes(dice, 70, 50);
    program->percent.scratch = sometimes(dice, 40, 70);
    program->percent.placed = sometimes(dice, 25, 40);
    program->percent.uncaptured = sometimes(dice, 35, 50);
    program->percent.any_style = sometimes(dice, 50, 100);
    program->percent.restless = sometimes(dice, 30, 40);
}

void program_draw(struct program *program, struct dice *dice, const bool has_memory[MEMORY_KINDS]) {
    static const unsigned byte_limits[] = {16, 64, 64, 300, 300, MAX_DATUM_BYTES};
    draw_settings(program, dice);
    bool is_long = dice_chance(dice, 3) && program->execution == STF_EXECUTE_DEFERRED;
    program->max_bytes = is_long ? 32 : DICE_PICK(dice, byte_limits);
    for (unsigned kind = 0; kind < MEMORY_KINDS; kind++) {
        bool usable =
            has_memory[kind] && (program->backend != STF_HOST_BACKEND || kind == MEMORY_PINNED);
        program->uses_memory[kind] = (dice_chance(dice, 70) && usable) || kind == MEMORY_PAGEABLE;
    }
    program->family_count = dice_between(dice, 1, MAX_FAMILIES);
    for (unsigned i = 0; i < program->family_count; i++)
        program->families[i] = family_draw(dice, program->max_bytes);
    draw_slots(program, dice, is_long);
    draw_weights(program->weights, dice, is_long);

    program->script_count = dice_between(dice, 1, MAX_SCRIPTS);
    for (unsigned i = 0; i < program->script_count; i++) {
        struct script *script = &program->scripts[i];
        if (is_long && i == 0)
            script->step_count = dice_between(dice, MAX_STEPS / 2, MAX_STEPS);
        else
            script->step_count = dice_between(dice, 1, dice_chance(dice, 50) ? 6 : 30);
        for (unsigned k = 0; k < script->step_count; k++)
            script->steps[k] = step_draw(program, dice);
    }
}
