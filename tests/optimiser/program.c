/* Draws programs. They are mostly runs of loops over one box, as those are what can fuse. */
#include "operands.h"

static struct datum draw_datum(struct dice *dice, unsigned number) {
    static const enum layout odd[] = {STRIDED, STRIDED, FLIPPED, HALO, HALO};
    static const enum memory_kind kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE,
                                             MEMORY_DEVICE};
    struct datum datum = {.rank = number < WIDE_SCALAR, .element_size = sizeof(uint32_t)};
    if (number == MATRIX_A || number == ODD_MATRIX || number == TILED_MATRIX)
        datum.rank = 2;
    if (number == WIDE_VECTOR || number == WIDE_SCALAR || number >= FIRST_INDEX)
        datum.element_size = sizeof(uint64_t);
    if (number == BYTE_VECTOR)
        datum.element_size = 1;
    if (number == ODD_VECTOR || number == ODD_MATRIX)
        datum.layout = DICE_PICK(dice, odd);
    if (number == TILED_VECTOR || number == TILED_MATRIX)
        datum.layout = TILED;
    datum.owned = dice_chance(dice, 50);
    datum.memory = DICE_PICK(dice, kinds);
    return datum;
}

static struct step *add_step(struct author *author, struct step step) {
    struct program *program = author->program;
    assert_true(program->step_count < MAX_STEPS);
    program->steps[program->step_count] = step;
    return &program->steps[program->step_count++];
}

static struct step *add_loop(struct author *author, enum dish dish, enum area area,
                             unsigned depth) {
    struct step *step = add_step(author, (struct step){.dish = dish, .area = area, .depth = depth});
    choose_loop_operands(author, step);
    return step;
}

static enum dish draw_dish(struct dice *dice, unsigned rank) {
    static const enum dish lines[] = {GENERATE, MAP,     MAP,   MAP, UPDATE, UPDATE, CROSS,
                                      CROSS,    SIEVE,   SIEVE, PUN, WIDEN,  NARROW, BLUR,
                                      BLUR,     SCATTER, DOT,   DOT, SURVEY, DERIVE};
    static const enum dish planes[] = {PLANE_MAP, PLANE_MAP, PLANE_UPDATE, PLANE_BLUR, PLANE_DOT};
    return rank == 1 ? DICE_PICK(dice, lines) : DICE_PICK(dice, planes);
}

static enum area draw_area(struct dice *dice) {
    static const enum area others[] = {INTERIOR, INTERIOR, INTERIOR,    FRONT,
                                       FRONT,    EMPTY,    FIRST_POINT, MIDDLE_POINT};
    return dice_chance(dice, 70) ? FULL : DICE_PICK(dice, others);
}

static struct step *add_any_loop(struct author *author) {
    const enum dish dish = draw_dish(author->dice, dice_between(author->dice, 1, 2));
    return add_loop(author, dish, draw_area(author->dice), 0);
}

/* Something in the middle of a run that is no part of it. */
static void add_intruder(struct author *author, bool only_loops) {
    static const enum step_kind tasks[] = {STEP_HOST, STEP_COPY, STEP_FILL};
    if (only_loops || dice_chance(author->dice, 50)) {
        const bool on_host = !only_loops && dice_chance(author->dice, 40);
        add_any_loop(author)->on_host = on_host;
        return;
    }
    choose_task_operands(author,
                         add_step(author, (struct step){.kind = DICE_PICK(author->dice, tasks)}));
}

/* Loops of one point, most often on the result of a reduction. */
static void add_tail(struct author *author, unsigned rank, enum area area) {
    static const enum dish dishes[] = {DERIVE, DERIVE, UPDATE, MAP, CROSS, PUN};
    struct dice *dice = author->dice;
    if (dice_chance(dice, 60))
        add_loop(author, rank == 2 ? PLANE_DOT : dice_chance(dice, 70) ? DOT : SURVEY, area, 0);
    for (unsigned left = dice_between(dice, 1, 2); left != 0; left--) {
        const enum dish dish = DICE_PICK(dice, dishes);
        add_loop(author, dish, dice_chance(dice, 70) ? FIRST_POINT : MIDDLE_POINT, 0);
    }
}

static void add_run(struct author *author, bool only_loops) {
    struct dice *dice = author->dice;
    const unsigned rank = dice_chance(dice, 70) ? 1 : 2;
    const enum area area = draw_area(dice);
    for (unsigned left = dice_between(dice, 2, 5); left != 0; left--) {
        add_loop(author, draw_dish(dice, rank), area, 0);
        if (dice_chance(dice, 18))
            add_intruder(author, only_loops);
    }
    if (dice_chance(dice, 45))
        add_tail(author, rank, area);
}

static void add_decision(struct author *author, unsigned depth) {
    if (dice_chance(author->dice, 70))
        add_loop(author, DECIDE, FIRST_POINT, depth);
    else
        add_loop(author, SPOT, FULL, depth);
}

static void end_scope(struct author *author, unsigned first_temporary) {
    for (unsigned i = first_temporary; i < MAX_DATA; i++)
        author->in_scope[i] = false;
}

static void add_block(struct author *author, unsigned depth);

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void add_body(struct author *author, const struct step *block) {
    const unsigned first_temporary = author->program->datum_count;
    add_run(author, dice_chance(author->dice, 75));
    if (block->depth + 1 < MAX_DEPTH && dice_chance(author->dice, 20))
        add_block(author, block->depth + 1);
    if (block->kind == STEP_WHILE && dice_chance(author->dice, 90))
        add_decision(author, block->depth);
    /* A body may not run, so what it alone writes is of no use after it. */
    end_scope(author, first_temporary);
}

/* NOLINTNEXTLINE(misc-no-recursion): blocks nest */
static void add_block(struct author *author, unsigned depth) {
    static const enum step_kind kinds[] = {STEP_REPEAT, STEP_REPEAT, STEP_WHILE, STEP_WHILE,
                                           STEP_IF};
    struct dice *dice = author->dice;
    const enum step_kind kind = DICE_PICK(dice, kinds);
    if (kind != STEP_REPEAT)
        add_decision(author, depth);
    struct step *block = add_step(author, (struct step){.kind = kind, .depth = depth});
    block->has_index = kind != STEP_IF && dice_chance(dice, 60);
    block->has_capped = kind == STEP_WHILE && dice_chance(dice, 60);
    add_body(author, block);
    block->middle = author->program->step_count;
    if (kind == STEP_IF && dice_chance(dice, 40))
        add_body(author, block);
    block->end = author->program->step_count;
}

static struct epoch draw_epoch(struct author *author, unsigned parts) {
    const struct program *program = author->program;
    struct epoch epoch = {.first_step = program->step_count,
                          .first_temporary = program->datum_count};
    while (parts-- != 0) {
        if (dice_chance(author->dice, 55))
            add_block(author, 0);
        else
            add_run(author, false);
    }
    end_scope(author, epoch.first_temporary);
    epoch.end_step = program->step_count;
    epoch.end_temporary = program->datum_count;
    return epoch;
}

void program_draw(struct program *program, struct dice *dice) {
    *program = (struct program){.datum_count = LASTING_DATA};
    for (unsigned i = 0; i < LASTING_DATA; i++)
        program->data[i] =
            i == VECTOR_B || i == MATRIX_B ? program->data[i - 1] : draw_datum(dice, i);
    struct author author = {
        .program = program, .dice = dice, .latest_scalar = {.datum = FIRST_SCALAR}};
    for (unsigned i = 0; i < EPOCHS; i++)
        program->epochs[i] = draw_epoch(&author, i == 0 ? 2 : 1);
}
