/* Repeat, while and if. */
#include "player.h"
#include "support/places.h"
#include "work.h"

#include <string.h>

static bool has_predicate(const struct statement *s) {
    return s->region.kind != STF_BLOCK_REPEAT && s->operands[CONDITION].mode == 0;
}

/* The host task that a predicate runs. */
static struct statement predicate_of(const struct statement *begin) {
    struct statement task = *begin;
    task.kind = &host_kind;
    task.flavour = 0;
    task.operand_count = CONDITION;
    return task;
}

static bool witness_holds(const uint64_t *witness) {
    return *witness % 3 != 0;
}

static int mix_and_answer(const stf_host_call *call) {
    return host_tasks[0](call) != 0 ? -1
                                    : witness_holds(stf_host_value(call, 0, struct mix).witness);
}

static int answer(const stf_host_call *call) {
    return stf_host_value(call, 0, int);
}

bool region_holds(const struct statement *begin, struct history *history) {
    const struct elements *condition = &begin->operands[CONDITION].part;
    if (begin->region.kind == STF_BLOCK_REPEAT)
        return true;
    if (!has_predicate(begin))
        return memcmp(condition->bytes, &(uint64_t){0}, condition->layout.element_size) != 0;
    if (!begin->witness.real)
        return begin->number != 0;
    const struct statement task = predicate_of(begin);
    task.kind->run(&task, history);
    return witness_holds(begin->witness.expected);
}

static stf_status record_begin(stf_context *ctx, const struct statement *s) {
    stf_block_params params = {.kind = s->region.kind,
                               .limit = s->region.limit,
                               .condition = s->operands[CONDITION].arg.as.data,
                               .index = s->operands[INDEX].arg.as.data,
                               .capped = s->operands[CAPPED].arg.as.data};
    if (!has_predicate(s))
        return stf_block_begin(ctx, &params, NULL, 0);
    const struct statement task = predicate_of(s);
    const struct mix mix = mix_of(&task, true);
    stf_arg args[1 + MAX_OPERANDS] = {s->witness.real ? stf_value_bytes(&mix, sizeof mix)
                                                      : stf_value(int, (int)s->number)};
    params.predicate = s->witness.real ? mix_and_answer : answer;
    return stf_block_begin(ctx, &params, args, gather_args(&task, args));
}

static stf_status record_marker(stf_context *ctx, const struct statement *s) {
    return s->kind == &else_kind ? stf_block_else(ctx) : stf_block_end(ctx);
}

static void play_region(struct player *player, struct statement *s) {
    player_record_as_drawn(player, s, MAY_BE_ELSEWHERE | MAY_BE_ON_HOST | MAY_BE_GRID);
}

static void describe_begin(const struct statement *s) {
    static const char *const kinds[] = {"repeat", "while", "if"};
    print_message(" %s%s, limit %u", kinds[s->region.kind],
                  has_predicate(s) ? " with a predicate" : "", (unsigned)s->region.limit);
}

const struct kind begin_kind = {"begin", play_region, record_begin, .describe = describe_begin};
const struct kind else_kind = {"else", play_region, .record = record_marker};
const struct kind end_kind = {"end", play_region, .record = record_marker};

/* Drawing. A scalar that a region may lack is passed as a set of one slot, or of none. */

static struct name name_in(uint64_t scalar) {
    return (struct name){.slot = (unsigned)__builtin_ctzll(scalar)};
}

static uint64_t take_scalar(struct author *a, unsigned size) {
    const struct recipe *recipes = a->program->recipes;
    uint64_t spare = 0;
    for (unsigned slot = 0; slot < a->program->lasting_count; slot++)
        if (recipes[slot].family == SCALARS && recipes[slot].element_size == size)
            spare |= BIT(slot) & ~a->guarded;
    const unsigned slot =
        spare && chance(a, ODDS_LASTING_SCALAR)
            ? draw_slot(a, spare)
            : add_temporary(a, (struct recipe){.family = SCALARS, .element_size = size}).slot;
    a->guarded |= BIT(slot);
    return BIT(slot);
}

static void release_scalars(struct author *a, uint64_t scalars) {
    a->guarded &= ~scalars;
    for (scalars &= ~lasting_slots(a->program); scalars; scalars &= scalars - 1)
        if (dice_chance(a->dice, 70))
            add_destroy(a, name_in(scalars).slot);
}

static uint64_t take_condition(struct author *a) {
    return goes_off_device(a) && chance(a, ODDS_PREDICATE) ? 0 : take_scalar(a, 4);
}

static void add_with_number(struct author *a, const struct kind *kind, uint64_t scalar,
                            uint32_t number) {
    struct statement *s = add_statement(a, kind);
    add_operand(a, s, name_in(scalar), kind == &scaling_kind ? STF_ARG_INOUT : STF_ARG_OUT);
    s->number = number;
}

/* The factor keeps a few bits of a digest, which makes it a fair condition. */
static void decide(struct author *a, uint64_t condition, uint32_t factor) {
    if (!condition || (chance(a, ODDS_DECIDING_LOOP) && add_deciding_loop(a, name_in(condition))))
        return;
    overwrite(a, name_in(condition));
    add_with_number(a, &scaling_kind, condition, factor);
    if (goes_off_device(a)) /* so that it comes from the host */
        add_mix(a, name_in(condition), STF_ARG_IN);
}

static void set_scalar(struct statement *s, unsigned position, uint64_t scalar, stf_arg_kind mode) {
    if (scalar)
        s->operands[position] = (struct operand){mode, .name = name_in(scalar)};
}

static struct statement *add_begin(struct author *a, stf_block_kind kind, uint64_t condition) {
    struct statement *s = add_statement(a, &begin_kind);
    s->region.kind = kind;
    set_scalar(s, CONDITION, condition, STF_ARG_IN);
    for (unsigned left = has_predicate(s) ? dice_below(a->dice, CONDITION + 1) : 0; left; left--)
        add_operand(a, s, draw_name(a, readable_slots(a)), STF_ARG_IN);
    s->operand_count = REGION_OPERANDS;
    return s;
}

static bool may_nest(const struct author *a) {
    return has_room(a) && a->scope.depth < a->program->profile->most_depth;
}

static struct scope inner_scope(struct author *a) {
    return (struct scope){a->scope.depth + 1, a->scope.runs,
                          a->scope.device_only || chance(a, ODDS_DEVICE_ONLY)};
}

/* A datum that only the first iteration initialises, and that the others carry on. Each way hides
 * that differently from a planner that looks at the datum's first and last use. The first
 * split of a vector must have two tiles. */
static void add_carried(struct author *a, uint64_t first) {
    enum { IN_THE_LOOP, IN_THE_ELSE, IN_ANOTHER_REGION, IN_ONE_TILE, WAYS };
    const unsigned way = dice_below(a->dice, WAYS);
    const struct name whole =
        add_temporary(a, (struct recipe){.family = VECTORS, .element_size = 4});
    const struct contents before = a->contents;
    if (way == IN_ONE_TILE)
        add_mix(a, (struct name){whole.slot, 1, 0}, STF_ARG_OUT);
    add_begin(a, STF_BLOCK_IF, first);
    if (way == IN_ONE_TILE)
        add_mix(a, (struct name){whole.slot, 1, 1}, STF_ARG_OUT);
    else
        overwrite(a, whole);
    a->contents = before;
    a->contents.written |= BIT(whole.slot);
    const struct contents after = a->contents;
    if (way == IN_THE_ELSE) {
        add_statement(a, &else_kind);
        add_task(a, whole, STF_ARG_INOUT);
    }
    add_statement(a, &end_kind);
    add_with_number(a, &setting_kind, first, 0);

    if (way == IN_ANOTHER_REGION)
        add_begin(a, STF_BLOCK_REPEAT, 0)->region.most = 2;
    if (way != IN_THE_ELSE)
        add_task(a, whole, STF_ARG_INOUT);
    if (way == IN_ANOTHER_REGION)
        add_statement(a, &end_kind);
    a->contents = after;
    if (dice_chance(a->dice, 60))
        add_destroy(a, whole.slot);
}

/* `first` is a word that is set until the body clears it. */
static void add_body(struct author *a, unsigned most_length, uint64_t first) {
    if (a->program->profile->body_opening)
        a->program->profile->body_opening(a);
    for (unsigned left = dice_below(a->dice, most_length + 1); left != 0; left--) {
        if (first && may_nest(a) && dice_chance(a->dice, 50)) {
            add_carried(a, first);
            first = 0;
        } else {
            draw_statements(a, 1);
        }
    }
}

static bool add_iteration(struct author *a, stf_block_kind kind) {
    const struct profile *profile = a->program->profile;
    const struct scope outer = a->scope;
    const bool tests = kind == STF_BLOCK_WHILE;
    if (!may_nest(a))
        return false;
    const uint64_t condition = tests ? take_condition(a) : 0;
    const uint64_t index = chance(a, ODDS_REGION_OUTPUT) ? take_scalar(a, 8) : 0;
    const uint64_t capped = tests && chance(a, ODDS_REGION_OUTPUT) ? take_scalar(a, 4) : 0;
    const uint64_t first = chance(a, ODDS_PATH_DEPENDENT) ? take_scalar(a, 4) : 0;
    if (first)
        add_with_number(a, &setting_kind, first, 1);
    decide(a, condition, 1U << 29);

    struct statement *s = add_begin(a, kind, condition);
    set_scalar(s, INDEX, index, STF_ARG_OUT);
    set_scalar(s, CAPPED, capped, STF_ARG_OUT);
    s->region.least = !tests && dice_chance(a->dice, 50);
    s->region.most = outer.runs > 30 ? 1 : profile->usual_limit;
    if (outer.runs == 1 && chance(a, ODDS_LONG_REGION))
        s->region.most = profile->long_limit;
    const uint64_t guarded = a->guarded;
    for (unsigned i = 0; i < CONDITION; i++) /* the predicate's must stay alive */
        if (s->operands[i].mode != 0)
            a->guarded |= BIT(s->operands[i].name.slot) & ~lasting_slots(a->program);
    a->contents.written |= index;
    const struct contents before = a->contents;

    a->scope = inner_scope(a);
    a->scope.runs *= s->region.most;
    add_body(a, profile->body_length, first);
    if (dice_chance(a->dice, 90))
        decide(a, condition, 1U << 30);
    add_statement(a, &end_kind);
    a->scope = outer;

    a->guarded = guarded;
    if (s->region.least == 0)
        a->contents = before;
    a->contents.written |= capped;
    release_scalars(a, condition | index | capped | first);
    return true;
}

bool draw_repeat(struct author *a) {
    return add_iteration(a, STF_BLOCK_REPEAT);
}

bool draw_while(struct author *a) {
    return add_iteration(a, STF_BLOCK_WHILE);
}

/* Each branch overwrites `datum`, if there is one. */
static void add_branches(struct author *a, uint64_t condition, uint64_t datum) {
    const bool has_else = dice_chance(a->dice, 50);
    const struct scope outer = a->scope;
    const struct contents before = a->contents;
    uint64_t written = has_else ? UINT64_MAX : before.written;
    add_begin(a, STF_BLOCK_IF, condition);
    a->scope = inner_scope(a);
    for (int branch = 0; branch <= has_else; branch++) {
        if (a->live & datum)
            overwrite(a, name_in(datum));
        add_body(a, (a->program->profile->body_length + 1) / 2, 0);
        add_statement(a, branch == has_else ? &end_kind : &else_kind);
        written &= a->contents.written;
        a->contents = before;
    }
    a->contents.written = written;
    a->scope = outer;
}

bool draw_if(struct author *a) {
    if (!may_nest(a))
        return false;
    const uint64_t datum = chance(a, ODDS_PATH_DEPENDENT)
                               ? BIT(add_temporary(a, words_draw(a->program, a->dice)).slot)
                               : 0;
    const uint64_t condition = take_condition(a);
    decide(a, condition, 1U << 31);
    add_branches(a, condition, datum);

    /* What one if has written, a later one on the same condition may read. */
    if (datum && condition && dice_chance(a->dice, 50)) {
        const struct scope outer = a->scope;
        a->scope = inner_scope(a);
        draw_statements(a, 2);
        a->scope = outer;
        const struct contents before = a->contents;
        add_begin(a, STF_BLOCK_IF, condition);
        if (a->live & datum)
            add_mix(a, name_in(datum), STF_ARG_INOUT);
        add_statement(a, &end_kind);
        a->contents = before;
    }
    release_scalars(a, condition);
    return true;
}

static void add_pass(struct author *a, struct name to, stf_arg_kind mode, struct name from) {
    struct statement *s = add_statement(a, &kernel_kind);
    add_operand(a, s, to, mode);
    add_operand(a, s, from, STF_ARG_IN);
}

/* A long repeat whose body is a chain through two temporaries of one size. They can share memory,
 * and then nothing else keeps an iteration's start behind the end of the one before. */
bool draw_relay(struct author *a) {
    if (!may_nest(a) || a->scope.runs != 1)
        return false;
    const unsigned count = a->program->lasting_count;
    const struct recipe recipe = words_draw(a->program, a->dice);
    const unsigned start = dice_below(a->dice, count);
    add_begin(a, STF_BLOCK_REPEAT, 0)->region.most = 35;
    for (unsigned leg = 0; leg < 2; leg++) {
        const struct name baton = add_temporary(a, recipe);
        add_pass(a, baton, STF_ARG_OUT, (struct name){.slot = (start + leg) % count});
        add_pass(a, (struct name){.slot = (start + leg + 1) % count}, STF_ARG_INOUT, baton);
        add_destroy(a, baton.slot);
    }
    add_statement(a, &end_kind);
    return true;
}
