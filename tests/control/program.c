#include "program.h"

#define BIT(datum) ((datum) < MAX_DATA ? (uint64_t)1 << (datum) : 0)

enum { MAX_DEPTH = 4, SPARE_DATA = 8, SPARE_STEPS = 120 };

struct author {
    struct program *program;
    struct dice *dice;
    uint64_t live;
    uint64_t written; /* for certain, on every path */
    uint64_t guarded; /* only read, as it steers an open block */
    unsigned host_percent, tile_percent, parallel_percent;
};

/* Where in the program a step goes. */
struct scope {
    unsigned depth;
    unsigned runs;  /* at most, in one epoch */
    unsigned first; /* a word that is set until this loop's body clears it, or NO_DATUM */
    bool device_only;
};

struct mix_layout operand_layout(const struct program *program, struct operand operand,
                                 size_t *offset) {
    static const struct datum scratch = {OWNED, 1, 100, 1};
    const struct datum *datum = operand.datum == SCRATCH ? &scratch : &program->data[operand.datum];
    const uint32_t count = datum->count / (operand.tiles ? operand.tiles : 1);
    *offset = (size_t)operand.tile * count * datum->stride * datum->element_size;
    return (struct mix_layout){datum->element_size, {count, 1, 1, 1}, {datum->stride}};
}

struct mix step_mix(const struct program *program, const struct step *step) {
    struct mix mix = {.salt = step->salt};
    for (unsigned i = 0; i < step->operand_count; i++) {
        size_t offset = 0;
        mix.modes[i] = step->operands[i].mode;
        mix.layouts[i] = operand_layout(program, step->operands[i], &offset);
    }
    return mix;
}

static struct step *add_step(struct author *a, enum step_kind kind) {
    assert_true(a->program->step_count < MAX_STEPS);
    struct step *step = &a->program->steps[a->program->step_count++];
    *step = (struct step){.kind = kind};
    return step;
}

static struct step *add_on(struct author *a, enum step_kind kind, unsigned datum, uint32_t number) {
    struct step *step = add_step(a, kind);
    step->operands[step->operand_count++] = (struct operand){datum, STF_ARG_OUT, 0, 0};
    step->number = number;
    return step;
}

static struct datum draw_array(struct dice *dice) {
    static const uint32_t counts[] = {1, 6, 6, 12, 12, MAX_WORDS};
    const uint32_t count = DICE_PICK(dice, counts);
    return (struct datum){OWNED, 4, count, count > 1 && dice_chance(dice, 25) ? 2 : 1};
}

static unsigned create(struct author *a, struct datum datum) {
    assert_true(a->program->datum_count < MAX_DATA);
    const unsigned number = a->program->datum_count++;
    a->program->data[number] = datum;
    a->live |= BIT(number);
    add_on(a, STEP_CREATE, number, 0);
    return number;
}

static unsigned create_scalar(struct author *a, uint32_t size) {
    const unsigned datum = create(a, (struct datum){OWNED, size, 1, 1});
    a->guarded |= BIT(datum);
    return datum;
}

static void destroy(struct author *a, unsigned datum) {
    add_on(a, STEP_DESTROY, datum, 0);
    a->live &= ~BIT(datum);
}

static void release_scalar(struct author *a, unsigned datum) {
    if (datum == NO_DATUM)
        return;
    a->guarded &= ~BIT(datum);
    if (dice_chance(a->dice, 70))
        destroy(a, datum);
}

/* Half the time a recent one. The set must not be empty. */
static unsigned pick(struct author *a, uint64_t set) {
    const bool recent = dice_chance(a->dice, 50);
    const unsigned count = (unsigned)__builtin_popcountll(set);
    unsigned skip = dice_below(a->dice, recent && count > 3 ? 3 : count);
    unsigned datum = MAX_DATA - 1;
    while (!(set & BIT(datum)) || skip-- != 0)
        datum--;
    return datum;
}

static struct operand draw_operand(struct author *a, unsigned datum, stf_arg_kind mode) {
    struct operand operand = {datum, a->written & BIT(datum) ? mode : STF_ARG_OUT, 0, 0};
    if (a->guarded & BIT(datum))
        operand.mode = STF_ARG_IN;
    if (a->program->data[datum].count > 1 && dice_chance(a->dice, a->tile_percent)) {
        operand.tiles = dice_between(a->dice, 2, 3);
        operand.tile = dice_below(a->dice, operand.tiles);
    }
    return operand;
}

static void add_inputs(struct author *a, struct step *step) {
    for (unsigned count = dice_below(a->dice, 3); count-- > 0;)
        step->operands[step->operand_count++] =
            draw_operand(a, pick(a, a->live & a->written), STF_ARG_IN);
}

static bool goes_to_host(struct author *a, struct scope scope) {
    return !scope.device_only && dice_chance(a->dice, a->host_percent);
}

static void add_mix(struct author *a, struct scope scope, struct operand first) {
    static const enum step_kind others[] = {STEP_HOST, STEP_HOST,   STEP_HOST,
                                            STEP_HOST, STEP_STREAM, STEP_KERNEL};
    const bool special = goes_to_host(a, scope);
    struct step *step = add_step(a, special ? DICE_PICK(a->dice, others) : STEP_KERNEL);
    step->placed = special && step->kind == STEP_KERNEL;
    step->number = dice_below(a->dice, 3);
    step->operands[step->operand_count++] = first;
    add_inputs(a, step);
    if (dice_chance(a->dice, 20)) {
        step->operands[step->operand_count++] = (struct operand){SCRATCH, STF_ARG_OUT, 0, 0};
    } else if (dice_chance(a->dice, 30)) {
        const unsigned datum = pick(a, a->live & a->written);
        step->operands[step->operand_count++] = draw_operand(a, datum, dice_between(a->dice, 1, 3));
    }
    if (first.tiles == 0)
        a->written |= BIT(first.datum);
}

static unsigned count_of(const struct author *a, struct operand operand) {
    size_t offset = 0;
    return operand_layout(a->program, operand, &offset).extent[0];
}

/* The readable data that have at most `most` elements, each a word. */
static uint64_t words(const struct author *a, unsigned most) {
    uint64_t set = 0;
    for (unsigned i = 0; i < a->program->datum_count; i++)
        if (a->program->data[i].element_size == 4 && a->program->data[i].count <= most)
            set |= BIT(i);
    return set & a->live & a->written;
}

/* A target of mode STF_ARG_OUT is written completely, and not read. */
static void add_parallel(struct author *a, struct scope scope, struct operand target) {
    const bool fills = target.mode == STF_ARG_OUT;
    const unsigned count = count_of(a, target);
    const uint64_t scalars = words(a, 1) & ~BIT(target.datum);
    enum parallel_kind kind = dice_below(a->dice, 1 + (fills ? PARALLEL_MAP : PARALLEL_GATHER));
    if (count == 1 && dice_chance(a->dice, 80))
        kind = fills || dice_chance(a->dice, 25) ? PARALLEL_SUM : PARALLEL_ACCUMULATE;
    if (kind == PARALLEL_SIEVE && !scalars)
        kind = PARALLEL_GATHER;
    const uint64_t sources =
        kind == PARALLEL_SIEVE ? scalars : words(a, MAX_WORDS) & ~BIT(target.datum);
    const struct operand source = draw_operand(a, pick(a, sources), STF_ARG_IN);
    const bool reduces = kind >= PARALLEL_SUM;
    const bool is_short = kind == PARALLEL_MAP && count_of(a, source) < count;

    struct step *step = add_step(a, STEP_PARALLEL);
    step->parallel = is_short && fills ? PARALLEL_SCATTER : kind;
    step->operands[step->operand_count++] = target;
    if (step->parallel != PARALLEL_SCATTER)
        step->operands[step->operand_count++] = source;
    step->points = reduces || (is_short && !fills) ? count_of(a, source) : count;
    step->covers = (fills && !reduces) || dice_chance(a->dice, 40);
    step->on_host = goes_to_host(a, scope);
    step->placed = goes_to_host(a, scope) && dice_chance(a->dice, 30);
    if (target.tiles == 0)
        a->written |= BIT(target.datum);
}

static void add_task(struct author *a, struct scope scope, struct operand first) {
    const bool suits = first.mode != STF_ARG_IN && a->program->data[first.datum].element_size == 4;
    if (suits && dice_chance(a->dice, a->parallel_percent)) {
        add_parallel(a, scope, first);
    } else {
        add_mix(a, scope, first);
    }
}

/* All of the datum, at once or tile by tile. */
static void overwrite(struct author *a, struct scope scope, unsigned datum) {
    const bool by_tiles =
        a->program->data[datum].count > 1 && dice_chance(a->dice, a->tile_percent);
    for (unsigned tile = 0; tile <= by_tiles; tile++)
        add_task(a, scope, (struct operand){datum, STF_ARG_OUT, by_tiles ? 2 : 0, tile});
    a->written |= BIT(datum);
}

static void add_transfer(struct author *a, struct scope scope) {
    const struct operand target = draw_operand(a, pick(a, a->live & ~a->guarded), STF_ARG_OUT);
    size_t offset = 0;
    const struct mix_layout to = operand_layout(a->program, target, &offset);
    const bool may_upload = to.extent[0] < MAX_WORDS || goes_to_host(a, scope);
    struct step *step =
        add_step(a, may_upload && dice_chance(a->dice, 40) ? STEP_UPLOAD : STEP_FILL);
    step->operands[step->operand_count++] = target;
    for (int attempt = 0; attempt < 4 && step->kind != STEP_COPY; attempt++) {
        const struct operand source = draw_operand(a, pick(a, a->live & a->written), STF_ARG_IN);
        const struct mix_layout from = operand_layout(a->program, source, &offset);
        if (source.datum != target.datum && from.extent[0] == to.extent[0] &&
            from.element_size == to.element_size) {
            step->kind = STEP_COPY;
            step->operands[step->operand_count++] = source;
        }
    }
    if (target.tiles == 0)
        a->written |= BIT(target.datum);
}

static void decide(struct author *a, struct scope scope, unsigned condition, uint32_t factor) {
    overwrite(a, scope, condition);
    add_on(a, STEP_SCALE, condition, factor);
    if (goes_to_host(a, scope)) /* so that it comes from the host */
        add_mix(a, scope, (struct operand){condition, STF_ARG_IN, 0, 0});
}

static struct step *begin(struct author *a, stf_block_kind kind, unsigned condition) {
    struct step *step = add_step(a, STEP_BEGIN);
    step->block = kind;
    step->condition = condition;
    step->index = step->capped = NO_DATUM;
    if (kind != STF_BLOCK_REPEAT && condition == NO_DATUM)
        add_inputs(a, step);
    return step;
}

static void mark(struct author *a, struct step *block, enum step_kind kind) {
    block->end = a->program->step_count;
    if (block->middle == 0)
        block->middle = block->end;
    add_step(a, kind);
}

static struct scope enter(struct author *a, struct scope scope) {
    return (struct scope){scope.depth + 1, scope.runs, NO_DATUM,
                          scope.device_only || dice_chance(a->dice, 30)};
}

// NOLINTBEGIN(misc-no-recursion): blocks nest

static void add_steps(struct author *a, struct scope scope, unsigned count);

static void add_loop(struct author *a, struct scope scope) {
    const stf_block_kind kind = dice_chance(a->dice, 50) ? STF_BLOCK_REPEAT : STF_BLOCK_WHILE;
    const bool tests = kind == STF_BLOCK_WHILE && !goes_to_host(a, scope);
    const unsigned condition = tests ? create_scalar(a, 4) : NO_DATUM;
    const unsigned index = dice_chance(a->dice, 40) ? create_scalar(a, 8) : NO_DATUM;
    const unsigned capped =
        kind == STF_BLOCK_WHILE && dice_chance(a->dice, 40) ? create_scalar(a, 4) : NO_DATUM;
    struct scope body = enter(a, scope);
    if (dice_chance(a->dice, 40)) {
        body.first = create_scalar(a, 4);
        add_on(a, STEP_SET, body.first, 1);
    }
    if (tests)
        decide(a, scope, condition, 1U << 29);

    struct step *block = begin(a, kind, condition);
    block->index = index;
    block->capped = capped;
    block->least = kind == STF_BLOCK_REPEAT && dice_chance(a->dice, 50);
    block->most = scope.runs == 1 && dice_chance(a->dice, 15) ? 67 : scope.runs > 30 ? 1 : 3;
    body.runs *= block->most;
    const uint64_t guarded = a->guarded;
    for (unsigned i = 0; i < block->operand_count; i++) /* the predicate's must stay alive */
        a->guarded |= block->operands[i].datum < LASTING_DATA ? 0 : BIT(block->operands[i].datum);
    a->written |= BIT(index);
    const uint64_t before = a->written;
    add_steps(a, body, dice_below(a->dice, 7));
    if (tests && dice_chance(a->dice, 90))
        decide(a, body, condition, 1U << 30);
    mark(a, block, STEP_END);

    a->guarded = guarded;
    a->written = (block->least ? a->written : before) | BIT(capped);
    const unsigned scalars[] = {condition, index, capped, body.first};
    for (size_t i = 0; i < 4; i++)
        release_scalar(a, scalars[i]);
}

/* Writes `datum` in the first branch, and in the second if there is one. */
static void add_if(struct author *a, struct scope scope, unsigned condition, unsigned datum) {
    const bool has_else = dice_chance(a->dice, 50);
    struct step *block = begin(a, STF_BLOCK_IF, condition);
    const struct scope body = enter(a, scope);
    const uint64_t before = a->written;
    uint64_t after = has_else ? UINT64_MAX : before;
    for (int branch = 0; branch <= has_else; branch++) {
        a->written = before;
        if (datum != NO_DATUM && (a->live & BIT(datum)))
            overwrite(a, body, datum);
        add_steps(a, body, dice_below(a->dice, 4));
        mark(a, block, branch == has_else ? STEP_END : STEP_ELSE);
        after &= a->written;
    }
    a->written = after;
}

static void add_branch(struct author *a, struct scope scope) {
    const unsigned datum = dice_chance(a->dice, 50) ? create(a, draw_array(a->dice)) : NO_DATUM;
    const unsigned condition = goes_to_host(a, scope) ? NO_DATUM : create_scalar(a, 4);
    if (condition != NO_DATUM)
        decide(a, scope, condition, 1U << 31);
    add_if(a, scope, condition, datum);

    /* What one if has written, a later one on the same condition may read. */
    if (datum != NO_DATUM && condition != NO_DATUM && dice_chance(a->dice, 50)) {
        add_steps(a, enter(a, scope), 2);
        const uint64_t before = a->written;
        struct step *block = begin(a, STF_BLOCK_IF, condition);
        if (a->live & BIT(datum))
            add_mix(a, scope, (struct operand){datum, STF_ARG_INOUT, 0, 0});
        mark(a, block, STEP_END);
        a->written = before;
    }
    release_scalar(a, condition);
}

/* A datum that only the first iteration initialises, and that the others carry on. Each way hides
 * that differently from a planner that looks at the datum's first and last use. */
static void add_carried(struct author *a, struct scope scope) {
    enum { IN_THE_LOOP, IN_THE_ELSE, IN_ANOTHER_BLOCK, IN_ONE_TILE, WAYS };
    const unsigned way = dice_below(a->dice, WAYS);
    const unsigned datum = create(a, (struct datum){OWNED, 4, 12, 1});
    const struct operand whole = {datum, STF_ARG_INOUT, 0, 0};
    if (way == IN_ONE_TILE)
        add_mix(a, scope, (struct operand){datum, STF_ARG_OUT, 2, 0});
    struct step *block = begin(a, STF_BLOCK_IF, scope.first);
    if (way == IN_ONE_TILE)
        add_mix(a, scope, (struct operand){datum, STF_ARG_OUT, 2, 1});
    else
        overwrite(a, scope, datum);
    if (way == IN_THE_ELSE) {
        mark(a, block, STEP_ELSE);
        add_task(a, scope, whole);
    }
    mark(a, block, STEP_END);
    add_on(a, STEP_SET, scope.first, 0);
    a->written |= BIT(datum);

    if (way == IN_ANOTHER_BLOCK) {
        block = begin(a, STF_BLOCK_REPEAT, NO_DATUM);
        block->most = 2;
        add_task(a, scope, whole);
        mark(a, block, STEP_END);
    } else if (way != IN_THE_ELSE) {
        add_task(a, scope, whole);
    }
    if (dice_chance(a->dice, 60))
        destroy(a, datum);
}

static void add_pass(struct author *a, unsigned to, stf_arg_kind mode, unsigned from) {
    struct step *step = add_step(a, STEP_KERNEL);
    step->operands[step->operand_count++] = (struct operand){to, mode, 0, 0};
    step->operands[step->operand_count++] = (struct operand){from, STF_ARG_IN, 0, 0};
}

/* A long repeat whose body is a chain through two temporaries of one size. They can share memory,
 * and then nothing else keeps an iteration's start behind the end of the one before. */
static void add_relay(struct author *a) {
    const struct datum shape = draw_array(a->dice);
    const unsigned start = dice_below(a->dice, LASTING_DATA);
    struct step *block = begin(a, STF_BLOCK_REPEAT, NO_DATUM);
    block->most = 35;
    for (unsigned leg = 0; leg < 2; leg++) {
        const unsigned baton = create(a, shape);
        add_pass(a, baton, STF_ARG_OUT, (start + leg) % LASTING_DATA);
        add_pass(a, (start + leg + 1) % LASTING_DATA, STF_ARG_INOUT, baton);
        destroy(a, baton);
    }
    mark(a, block, STEP_END);
}

static void add_steps(struct author *a, struct scope scope, unsigned count) {
    while (count-- > 0 && a->program->step_count < MAX_STEPS - SPARE_STEPS) {
        const bool has_room = a->program->datum_count < MAX_DATA - SPARE_DATA;
        const bool may_nest = has_room && scope.depth < MAX_DEPTH;
        const uint64_t spare = a->live & ~a->guarded & ~(BIT(LASTING_DATA) - 1);
        const unsigned roll = dice_below(a->dice, 100);
        if (may_nest && scope.first != NO_DATUM && dice_chance(a->dice, 50)) {
            add_carried(a, scope);
            scope.first = NO_DATUM;
        } else if (may_nest && scope.runs == 1 && roll < 2) {
            add_relay(a);
        } else if (may_nest && roll < (scope.depth == 0 ? 40 : 20)) {
            (roll % 5 < 3 ? add_loop : add_branch)(a, scope);
        } else if (has_room && roll < 45) {
            overwrite(a, scope, create(a, draw_array(a->dice)));
        } else if (spare && roll < 55) {
            destroy(a, pick(a, spare));
        } else if (roll < 70) {
            add_transfer(a, scope);
        } else {
            const unsigned datum = pick(a, a->live & ~a->guarded);
            const stf_arg_kind mode = dice_chance(a->dice, a->parallel_percent)
                                          ? STF_ARG_INOUT
                                          : dice_between(a->dice, 1, 3);
            add_task(a, scope, draw_operand(a, datum, mode));
        }
    }
}

// NOLINTEND(misc-no-recursion)

void program_draw(struct program *program, struct dice *dice) {
    static const unsigned host_percents[] = {0, 10, 25, 60};
    static const unsigned tile_percents[] = {0, 15, 60};
    static const unsigned parallel_percents[] = {0, 0, 25, 70};
    struct author a = {program, dice, BIT(LASTING_DATA) - 1, BIT(LASTING_DATA) - 1, 0, 0, 0, 0};
    a.host_percent = DICE_PICK(dice, host_percents);
    a.tile_percent = DICE_PICK(dice, tile_percents);
    a.parallel_percent = DICE_PICK(dice, parallel_percents);
    program->step_count = 0;
    program->datum_count = LASTING_DATA;
    for (unsigned i = 0; i < LASTING_DATA; i++) {
        program->data[i] = draw_array(dice);
        program->data[i].memory = dice_below(dice, OWNED + 1);
    }
    add_steps(&a, (struct scope){0, 1, NO_DATUM, false}, dice_between(dice, 2, 9));
    for (unsigned i = LASTING_DATA; i < program->datum_count; i++)
        if ((a.live & BIT(i)) && dice_chance(dice, 80))
            destroy(&a, i);
    program->live = a.live;
    program->written = a.written;
}

void program_draw_values(struct program *program, struct dice *dice) {
    const unsigned percent = program->steps[0].salt == 0 || dice_chance(dice, 50) ? 100 : 20;
    for (struct step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (dice_chance(dice, percent)) {
            step->salt = dice_bits(dice) | 1;
            step->limit = dice_between(dice, step->least, step->most);
        }
    }
}
