/* Parallel loops, of the scheme that menu.h describes. */
#include "player.h"
#include "support/places.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NEW_OUTPUTS = 12 };

/* Recording and playing. */

stf_status loop_record(stf_context *ctx, const struct statement *s) {
    const stf_loop_source *source = source_of(s);
    const uint32_t value = (uint32_t)s->salt;
    stf_arg args[MAX_OPERANDS];
    for (unsigned n = 0; n < source->param_count; n++) {
        if (is_extent(&source->params[n])) /* those are a loop's first parameters */
            args[n] = stf_value_bytes(&s->loop.extent[n], sizeof(int64_t));
        else if (source->params[n].kind == STF_PARAM_VALUE)
            args[n] = stf_value_bytes(&value, sizeof value);
        else
            args[n] = stf_in(s->operands[n].arg.as.data); /* the parameter decides the access */
    }
    stf_loop_params params = {.loop = s->loop.made ? s->loop.made : s->loop.form->loop,
                              .widths = s->loop.widths};
    if (source->indices)
        params.box = s->loop.box;
    if (s->loop.on_host)
        enter_host(ctx);
    const stf_status status = stf_record_loop(ctx, &params, args, source->param_count);
    return s->loop.on_host ? leave_host(ctx, status) : status;
}

static int64_t extent_of(const struct program *program, struct space space, unsigned d) {
    const struct family *family = &program->families[space.family];
    return family->extent[d] /
           (space.split != 0 && d == 0 ? family->pieces[space.split - 1][0] : 1);
}

static stf_box box_of(const struct statement *s) {
    const unsigned rank = s->loop.form->rank;
    struct dice dice = {s->salt, 0};
    stf_box box = stf_range(1);
    box.rank = rank;
    for (unsigned d = 0; d < rank; d++) {
        const int64_t n = s->loop.extent[d];
        const unsigned lower = dice_below(&dice, (unsigned)n);
        const int64_t upper = dice_chance(&dice, 15) ? (int64_t)lower - dice_below(&dice, 2)
                                                     : dice_between(&dice, lower + 1, (unsigned)n);
        const int64_t bounds[][2] = {
            [FULL] = {0, n},
            [INTERIOR] = {1, n - 1},
            [FRONT] = {0, d + 1 == rank ? n / 2 : n},
            [EMPTY] = {0, d + 1 == rank ? 0 : n},
            [FIRST_POINT] = {0, 1},
            [MIDDLE_POINT] = {n / 2, n / 2 + 1},
            [BY_SALT] = {lower, upper},
        };
        box.lower[d] = bounds[s->loop.space.area][0];
        box.upper[d] = bounds[s->loop.space.area][1];
    }
    return box;
}

static void play_loop(struct player *player, struct statement *s) {
    for (unsigned d = 0; d < MAX_LOOP_RANK; d++)
        s->loop.extent[d] = extent_of(player->program, s->loop.space, d);
    s->loop.box = box_of(s);
    const bool is_small =
        s->loop.extent[0] * s->loop.extent[1] * s->loop.extent[2] <= STF_MAX_PARTS;
    player_record_as_drawn(player, s,
                           MAY_BE_ELSEWHERE | MAY_BE_ON_HOST | PREFERS_USUAL_GRID |
                               (is_small ? MAY_BE_GRID : 0));
}

void loop_describe(const struct statement *s) {
    print_message(" %s%s over", source_of(s)->site.name, s->loop.on_host ? " on the host" : "");
    for (unsigned d = 0; d < s->loop.form->rank; d++)
        print_message(" [%" PRId64 ", %" PRId64 ")", s->loop.box.lower[d], s->loop.box.upper[d]);
}

const struct kind loop_kind = {"loop", play_loop, loop_record, loop_run, .describe = loop_describe};

/* Drawing. Operands must have no race and read nothing unwritten. The choice leans towards what the
 * loops before wrote, and towards temporaries. */

static bool is_scalar(const struct author *a, struct name name) {
    return a->program->recipes[name.slot].family == SCALARS;
}

static bool is_plain(const struct arrangement *arrangement) {
    return arrangement->style == PACKED && !arrangement->doubled && arrangement->rim[0][0] == 0;
}

static bool fits(const struct author *a, const struct statement *s, const stf_param *param,
                 struct name name) {
    const struct recipe *recipe = &a->program->recipes[name.slot];
    const struct mix_layout layout = tile_named(a->program, name).layout;
    const struct space space = s->loop.space;
    if (recipe->element_size != param->size)
        return false;
    if (param->kind == STF_PARAM_SCALAR || is_reduction(param))
        return is_scalar(a, name);
    const bool is_one_point = is_per_element(param) && space.area == FIRST_POINT;
    const bool takes_any = param->kind == STF_PARAM_IN && !is_extent(source_of(s)->params);
    const int64_t width = is_one_point || takes_any ? 1 : extent_of(a->program, space, 0);
    if (a->program->families[recipe->family].rank == s->loop.form->rank)
        return layout.extent[0] >= width;
    return s->loop.form->rank == 1 && is_per_element(param) && name.split == 0 &&
           is_plain(&recipe->arrangement) && mix_count(&layout) >= width;
}

static bool has_contents(const struct author *a, const struct statement *s, const stf_param *param,
                         unsigned slot) {
    const struct space *written = &a->written_space[slot];
    return a->contents.written & BIT(slot) ||
           (a->contents.partly & BIT(slot) && is_per_element(param) &&
            !memcmp(written, &s->loop.space, sizeof *written));
}

/* Every loop of the menu has its inputs before its outputs. */
static bool races(const struct statement *s, unsigned earlier, unsigned later) {
    const stf_param *params = source_of(s)->params;
    const struct name a = s->operands[earlier].name;
    const struct name b = s->operands[later].name;
    if (s->operands[earlier].mode == 0 || !(s->operands[later].mode & STF_ARG_OUT) ||
        a.slot != b.slot || (a.split == b.split && a.tile != b.tile))
        return false;
    /* It is read before the body, and only by the point that may write it. */
    const bool loaded_first =
        params[earlier].kind == STF_PARAM_EACH_IN ||
        (params[earlier].kind == STF_PARAM_SCALAR && s->loop.space.area == FIRST_POINT);
    return a.split != b.split || !loaded_first || !is_per_element(&params[later]);
}

static bool suits(const struct author *a, const struct statement *s, unsigned position) {
    const stf_param *param = &source_of(s)->params[position];
    const struct name name = s->operands[position].name;
    if (!(a->live & BIT(name.slot)) || !fits(a, s, param, name) ||
        !has_contents(a, s, param, name.slot) ||
        (mode_of(param) & STF_ARG_OUT && a->guarded & BIT(name.slot)))
        return false;
    for (unsigned i = 0; i < s->operand_count; i++)
        if (i != position && races(s, i < position ? i : position, i < position ? position : i))
            return false;
    return true;
}

/* Whether the loop gives the output a value at every point of its box. */
static bool always_writes(const struct statement *s, const stf_param *param) {
    return mode_of(param) == STF_ARG_OUT && (is_reduction(param) || !s->loop.form->returns_early);
}

static bool choose_operand(struct author *a, struct statement *s, unsigned position) {
    const stf_param *param = &source_of(s)->params[position];
    const struct space space = s->loop.space;
    const bool is_one_point = space.area == FIRST_POINT;
    struct operand *operand = &s->operands[position];
    operand->mode = mode_of(param);
    if (always_writes(s, param) &&
        (is_reduction(param) || (is_per_element(param) && space.area != EMPTY)) &&
        a->program->slot_count < a->program->lasting_count + MOST_NEW_OUTPUTS &&
        chance(a, ODDS_NEW_OUTPUT)) {
        const bool scalar = is_reduction(param) || (is_one_point && s->loop.form->rank == 1);
        operand->name = add_temporary(a, (struct recipe){.family = scalar ? SCALARS : space.family,
                                                         .element_size = (unsigned)param->size});
        return true;
    }

    const bool wants_scalar = param->kind == STF_PARAM_SCALAR || is_reduction(param) ||
                              (is_one_point && dice_chance(a->dice, 70));
    operand->name = wants_scalar ? a->latest_scalar : a->latest_array;
    if (!dice_chance(a->dice, operand->mode & STF_ARG_OUT ? 15 : 70))
        operand->name = draw_name(a, a->live);
    else if (operand->name.split != 0 && dice_chance(a->dice, 50)) /* nearly the same memory */
        operand->name = (struct name){operand->name.slot, operand->name.split == 1 ? 2 : 1,
                                      operand->name.tile % 2};
    for (int attempt = 0; attempt < 100; attempt++) {
        if (suits(a, s, position))
            return true;
        operand->name = draw_name(a, a->live);
    }
    return false;
}

static void note_write(struct author *a, const struct statement *s, unsigned position) {
    const stf_param *param = &source_of(s)->params[position];
    const struct name name = s->operands[position].name;
    const struct recipe *recipe = &a->program->recipes[name.slot];
    const struct space space = s->loop.space;
    if (param->size == sizeof(uint32_t))
        *(is_scalar(a, name) ? &a->latest_scalar : &a->latest_array) = name;
    if (!always_writes(s, param) || name.split != 0 || space.area == BY_SALT)
        return;
    if (is_scalar(a, name) ||
        (space.area == FULL && space.split == 0 && space.family == recipe->family)) {
        a->contents.written |= BIT(name.slot);
    } else if (!(a->contents.partly & BIT(name.slot)) && is_per_element(param)) {
        a->contents.partly |= BIT(name.slot);
        a->written_space[name.slot] = space;
    }
}

/* `target` is for the last parameter, or NULL. Returns NULL if no operands suit. */
static struct statement *add_loop(struct author *a, enum loop_name name, struct space space,
                                  const struct name *target) {
    struct statement *s = add_statement(a, &loop_kind);
    s->loop.form = &menu[name];
    s->loop.name = name;
    s->loop.space = space;
    s->operand_count = (unsigned)source_of(s)->param_count;
    const stf_param *params = source_of(s)->params;
    const unsigned last = s->operand_count - 1;
    if (target)
        s->operands[last] = (struct operand){mode_of(&params[last]), .name = *target};
    bool suited = !target || fits(a, s, &params[last], *target);
    for (unsigned i = 0; i < s->operand_count && suited; i++)
        if (mode_of(&params[i]) != 0 && s->operands[i].mode == 0)
            suited = choose_operand(a, s, i);
    for (unsigned i = 0; i < s->operand_count && suited; i++)
        if (s->operands[i].mode & STF_ARG_OUT)
            note_write(a, s, i);
    a->script->count -= !suited;
    return suited ? s : NULL;
}

bool add_loop_on(struct author *a, struct name target, stf_arg_kind mode) {
    static const enum loop_name names[] = {SPRAY, MAP, SIFT, GATHER};
    const bool overwrites = mode == STF_ARG_OUT;
    const bool reduces = is_scalar(a, target) && dice_chance(a->dice, 80);
    enum loop_name name = names[dice_below(a->dice, overwrites ? 2 : 4)];
    if (reduces)
        name = overwrites || dice_chance(a->dice, 25) ? TOTAL : ACCUMULATE;

    /* The box is that of the target, or of what may become the source. */
    const bool by_source = reduces || (name == MAP && !overwrites && dice_chance(a->dice, 30));
    const struct name sample = by_source ? draw_name(a, readable_slots(a)) : target;
    const bool covers = (overwrites && !reduces) || dice_chance(a->dice, 40);
    const struct space space = {a->program->recipes[sample.slot].family, sample.split,
                                covers ? FULL : BY_SALT};
    struct statement *s = add_loop(a, name, space, &target);
    if (!s)
        return false;
    if (overwrites && target.split == 0)
        a->contents.written |= BIT(target.slot);
    s->loop.on_host = goes_off_device(a);
    s->placed = goes_off_device(a) && dice_chance(a->dice, 30);
    return true;
}

bool add_deciding_loop(struct author *a, struct name condition) {
    if (a->program->profile->decider)
        return a->program->profile->decider(a, condition);
    const bool spots = dice_chance(a->dice, 30);
    return add_loop(a, spots ? SPOT : DECIDE,
                    (struct space){VECTORS, 0, spots ? FULL : FIRST_POINT}, &condition);
}

static struct statement *add_loop_over(struct author *a, struct space space) {
    static const enum loop_name lines[] = {GENERATE, MAP,     MAP,   MAP, UPDATE, UPDATE, CROSS,
                                           CROSS,    SIEVE,   SIEVE, PUN, WIDEN,  NARROW, BLUR,
                                           BLUR,     SCATTER, DOT,   DOT, SURVEY, DERIVE};
    static const enum loop_name planes[] = {PLANE_MAP, PLANE_MAP, PLANE_UPDATE, PLANE_BLUR,
                                            PLANE_DOT};
    static const enum loop_name cubes[] = {CUBE_MAP, CUBE_MAP, CUBE_UPDATE, CUBE_BLUR, CUBE_DOT};
    const unsigned rank = a->program->families[space.family].rank;
    if (rank == 1)
        return add_loop(a, DICE_PICK(a->dice, lines), space, NULL);
    return add_loop(a, rank == 2 ? DICE_PICK(a->dice, planes) : DICE_PICK(a->dice, cubes), space,
                    NULL);
}

static struct space draw_space(struct dice *dice, unsigned percent_of_vectors) {
    static const enum area others[] = {INTERIOR, INTERIOR, INTERIOR,    FRONT,
                                       FRONT,    EMPTY,    FIRST_POINT, MIDDLE_POINT};
    struct space space = {.family = dice_chance(dice, percent_of_vectors) ? VECTORS : MATRICES};
    space.area = dice_chance(dice, 70) ? FULL : DICE_PICK(dice, others);
    return space;
}

/* Something in the middle of a run that is no part of it. */
static void add_intruder(struct author *a) {
    static production *const tasks[] = {draw_host_task, draw_copy, draw_fill};
    if (goes_off_device(a) && DICE_PICK(a->dice, tasks)(a))
        return;
    struct statement *s = add_loop_over(a, draw_space(a->dice, 50));
    if (s)
        s->loop.on_host = goes_off_device(a);
}

/* Loops of one point, most often on the result of a reduction. */
static void add_tail(struct author *a, struct space space) {
    static const enum loop_name names[] = {DERIVE, DERIVE, UPDATE, MAP, CROSS, PUN};
    const enum loop_name reduction = dice_chance(a->dice, 70) ? DOT : SURVEY;
    const enum loop_name by_rank[] = {reduction, PLANE_DOT, CUBE_DOT};
    if (dice_chance(a->dice, 60))
        add_loop(a, by_rank[a->program->families[space.family].rank - 1], space, NULL);
    for (unsigned left = dice_between(a->dice, 1, 2); left != 0; left--) {
        const enum area area = dice_chance(a->dice, 70) ? FIRST_POINT : MIDDLE_POINT;
        add_loop(a, DICE_PICK(a->dice, names), (struct space){VECTORS, 0, area}, NULL);
    }
}

bool draw_run(struct author *a) {
    const struct space space = draw_space(a->dice, 60);
    for (unsigned left = dice_between(a->dice, 2, 5); left != 0; left--) {
        add_loop_over(a, space);
        if (dice_chance(a->dice, 18))
            add_intruder(a);
    }
    if (dice_chance(a->dice, 45))
        add_tail(a, space);
    return true;
}
