#include "program.h"

#include <string.h>

/* What the productions that have begun may still need. */
enum { SPARE_SLOTS = 8, SPARE_STATEMENTS = 120 };

bool chance(struct author *a, enum odds odds) {
    return dice_chance(a->dice, a->program->odds[odds]);
}

bool goes_off_device(struct author *a) {
    return !a->scope.device_only && chance(a, ODDS_OFF_DEVICE);
}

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

struct recipe words_draw(const struct program *program, struct dice *dice) {
    /* The first family and the last are half as likely as the others. */
    const unsigned family = dice_between(dice, 1, 2 * program->family_count - 2) / 2;
    struct recipe recipe = {.family = family, .element_size = 4};
    if (recipe.family != SCALARS && dice_chance(dice, 25))
        recipe.arrangement = (struct arrangement){STRIDED, {0, 1, 2, 3}, .padding = {1}};
    return recipe;
}

void recipe_print(unsigned slot, const struct recipe *recipe, const struct mix_layout *layout) {
    static const char *const kinds[] = {"owned", "wrapped", "token"};
    static const char *const memories[] = {" pageable", " pinned", " device", " managed"};
    const uint32_t *extent = layout->extent;
    const uint32_t *stride = layout->stride;
    print_message("#%u: %s%s%s%s, %u bytes by %u:%u %u:%u %u:%u %u:%u\n", slot, kinds[recipe->kind],
                  recipe->kind == STF_DATA_WRAPPED ? memories[recipe->memory] : "",
                  recipe->read_only ? " read-only" : "",
                  recipe->no_write_back ? " without write-back" : "", recipe->element_size,
                  extent[0], stride[0], extent[1], stride[1], extent[2], stride[2], extent[3],
                  stride[3]);
}

uint64_t lasting_slots(const struct program *program) {
    return BIT(program->lasting_count) - 1;
}

uint64_t readable_slots(const struct author *a) {
    return a->live & a->contents.written;
}

uint64_t writable_slots(const struct author *a) {
    return a->live & ~a->guarded;
}

struct tile tile_named(const struct program *program, struct name name) {
    const struct recipe *recipe = &program->recipes[name.slot];
    const struct family *family = &program->families[recipe->family];
    const stf_shape shape = shape_of(family, &recipe->arrangement, recipe->element_size);
    const struct mix_layout whole = layout_of(&shape);
    return tile_of(family, &recipe->arrangement, &whole, name.split, name.tile);
}

unsigned draw_slot(struct author *a, uint64_t set) {
    const unsigned count = (unsigned)__builtin_popcountll(set);
    unsigned skip = dice_below(a->dice, count > 3 && chance(a, ODDS_RECENT) ? 3 : count);
    unsigned slot = MAX_SLOTS - 1;
    while (!(set & BIT(slot)) || skip-- != 0)
        slot--;
    return slot;
}

struct name draw_name(struct author *a, uint64_t set) {
    struct name name = {.slot = draw_slot(a, set)};
    const struct recipe *recipe = &a->program->recipes[name.slot];
    const bool doubled = recipe->arrangement.doubled;
    if ((!doubled && a->program->families[recipe->family].pieces[0][0] == 0) ||
        !chance(a, ODDS_TILE))
        return name;
    name.split = chance(a, ODDS_OTHER_SPLIT) ? dice_between(a->dice, 2, doubled ? 2 : SPLITS) : 1;
    /* Low numbers, so that tasks meet on a tile even where there are many. */
    name.tile = dice_below(a->dice, doubled ? 2 : dice_chance(a->dice, 60) ? 3 : 1000);
    if (!a->program->profile->careless) /* so that different numbers are different tiles */
        name.tile %= tile_named(a->program, name).total;
    return name;
}

struct statement *add_statement(struct author *a, const struct kind *kind) {
    assert_true(a->script->count < MAX_STATEMENTS);
    struct statement *s = &a->script->statements[a->script->count++];
    *s = (struct statement){.kind = kind, .flavour = 1, .stream = 1};
    s->salt = dice_bits(a->dice);
    s->launch = chance(a, ODDS_ANY_LAUNCH) ? launch_draw(a->dice) : stf_grid(1, 1);
    if (a->program->profile->careless) {
        s->flavour = dice_below(a->dice, 2);
        s->stream = dice_below(a->dice, OUTSIDE_STREAMS);
    }
    return s;
}

void add_operand(struct author *a, struct statement *s, struct name name, stf_arg_kind mode) {
    s->operands[s->operand_count++] = (struct operand){.mode = mode, .name = name};
    if (mode & STF_ARG_OUT && name.split == 0)
        a->contents.written |= BIT(name.slot);
}

bool add_call(struct author *a, const struct kind *kind) {
    struct statement *s = add_statement(a, kind);
    const struct name name = draw_name(a, a->live);
    add_operand(a, s, name, mode_draw(a->dice));
    return true;
}

bool has_room(const struct author *a) {
    return a->program->slot_count < MAX_SLOTS - SPARE_SLOTS;
}

struct name add_temporary(struct author *a, struct recipe recipe) {
    assert_true(a->program->slot_count < MAX_SLOTS);
    const unsigned slot = a->program->slot_count++;
    a->program->recipes[slot] = recipe;
    a->live |= BIT(slot);
    return (struct name){.slot = slot};
}

static production *draw_production(struct author *a) {
    const struct weight *weights = a->program->profile->weights;
    unsigned ends[MAX_PRODUCTIONS];
    unsigned total = 0;
    for (unsigned i = 0; i < MAX_PRODUCTIONS; i++) {
        if (a->program->uses[i])
            total += a->scope.depth == 0 ? weights[i].outermost : weights[i].nested;
        ends[i] = total;
    }
    const unsigned roll = dice_below(a->dice, total);
    unsigned i = 0;
    while (i + 1 < MAX_PRODUCTIONS && roll >= ends[i])
        i++;
    return weights[i].draw;
}

void draw_statements(struct author *a, unsigned count) {
    const unsigned spare = a->program->profile->careless ? 0 : SPARE_STATEMENTS;
    while (count != 0 && a->script->count < MAX_STATEMENTS - spare) {
        production *draw = draw_production(a);
        count -= !draw || draw(a);
    }
}

struct author author_of(struct program *program, struct script *script, struct dice *dice) {
    const uint64_t live =
        program->profile->careless ? BIT(program->slot_count) - 1 : lasting_slots(program);
    script->count = 0;
    return (struct author){
        program, script, dice, live, .contents.written = live, .scope = {.runs = 1}};
}

static void draw_script(struct program *program, struct script *script, struct dice *dice) {
    struct author a = author_of(program, script, dice);
    draw_statements(&a, script->length);
    script->written = readable_slots(&a);
    script->survivors = 0;
    for (unsigned slot = program->lasting_count; slot < program->slot_count; slot++)
        if (a.live & BIT(slot) && chance(&a, ODDS_SURVIVOR))
            script->survivors |= BIT(slot);
}

void program_draw(struct program *program, const struct profile *profile, struct dice *dice) {
    memset(program, 0, offsetof(struct program, scripts));
    program->profile = profile;
    for (unsigned i = 0; i < ODDS; i++)
        if (dice_chance(dice, profile->odds[i].percent_of_programs))
            program->odds[i] = dice_between(dice, profile->odds[i].least, profile->odds[i].most);
    for (unsigned i = 0; i < MAX_PRODUCTIONS; i++)
        program->uses[i] = !dice_chance(dice, profile->weights[i].percent_without);
    profile->outline(program, dice);
    for (unsigned i = 0; i < program->script_count; i++)
        draw_script(program, &program->scripts[i], dice);
}

void script_draw_values(struct script *script, struct dice *dice, unsigned percent,
                        unsigned most_iterations) {
    for (struct statement *s = script->statements; s < script->statements + script->count; s++) {
        if (!dice_chance(dice, percent))
            continue;
        s->salt = dice_bits(dice);
        const unsigned limit = dice_between(dice, s->region.least, s->region.most);
        s->region.limit = limit < most_iterations ? limit : most_iterations;
    }
}
