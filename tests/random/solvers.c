/* Drawing stencils, in the patterns that solvers have: sweeps from one field to another through
 * temporaries, updates in place, boundary conditions and sources. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

enum { TWINS = 2, MOST_DRAFTS_PER_SOLVER = 14 };

struct solver {
    struct author *a;
    unsigned rank;
    uint64_t fields;      /* the lasting ones, and the temporaries that it has written */
    uint64_t temporaries; /* its own */
    struct name twins[TWINS];
};

static const struct recipe *recipe_of(const struct solver *solver, struct name name) {
    return &solver->a->program->recipes[name.slot];
}

static unsigned components_of(const struct solver *solver, struct name name) {
    return recipe_of(solver, name)->arrangement.components;
}

static uint64_t slots_of(const struct author *a, uint64_t set, unsigned family, size_t size) {
    for (unsigned slot = 0; slot < a->program->slot_count; slot++) {
        const struct recipe *recipe = &a->program->recipes[slot];
        if (recipe->family != family || (size != 0 && recipe->element_size != size))
            set &= ~BIT(slot);
    }
    return set;
}

static struct solver solver_of(struct author *a) {
    struct solver solver = {a, a->program->families[MATRICES].rank,
                            slots_of(a, lasting_slots(a->program), MATRICES, 0),
                            .twins = {{.slot = 0}, {.slot = 1}}};
    if (a->program->recipes[0].arrangement.doubled) {
        solver.twins[0] = (struct name){0, 1, 0};
        solver.twins[1] = (struct name){0, 1, 1};
    }
    return solver;
}

static struct name draw_field(const struct solver *solver) {
    struct dice *dice = solver->a->dice;
    struct name name = {.slot = draw_slot(solver->a, solver->fields)};
    if (recipe_of(solver, name)->arrangement.doubled) {
        name.split = dice_chance(dice, 15) ? 2 : 1;
        name.tile = dice_below(dice, 2);
    }
    return name;
}

static bool may_overlap(struct name a, struct name b) {
    return a.slot == b.slot && (a.split != b.split || a.tile == b.tile);
}

/* For what makes a solver heavier, or harder to fuse. */
static bool indulges(const struct solver *solver, unsigned percent) {
    return dice_chance(solver->a->dice,
                       solver->a->program->stencils.is_plain ? percent / 4 : percent);
}

/* One loop. */

struct stage {
    enum role role;
    struct name source, target;
    bool is_first_write; /* of a temporary, which must then get all of the box */
};

static void draw_reach(struct dice *dice, int8_t reach[2], int most) {
    const int far = (int)dice_between(dice, 1, (unsigned)most);
    const int near = (int)dice_below(dice, (unsigned)far);
    const int choices[][2] = {{-far, far},  {-far, far}, {-1, 1}, {-1, 1}, {-1, 1},  {-far, near},
                              {-near, far}, {-1, 0},     {0, 1},  {0, 0},  {1, far}, {-far, -far}};
    const int *choice = DICE_PICK(dice, choices);
    reach[0] = (int8_t)choice[0];
    reach[1] = (int8_t)choice[1];
}

static void add_near(const struct solver *solver, struct draft *draft, enum role role) {
    struct dice *dice = solver->a->dice;
    stf_param *param = draft_add(draft, STF_PARAM_NEAR);
    const int most = !indulges(solver, 35) ? 1 : dice_chance(dice, 80) ? 2 : 7 - (int)solver->rank;
    int8_t r[3][2] = {{0}};
    int volume = 1;
    for (unsigned d = 0; d < solver->rank; d++) {
        int8_t *reach = r[d];
        draw_reach(dice, reach, most);
        if (role == LOW_EDGE || role == HIGH_EDGE) {
            const int step = dice_chance(dice, 80) ? 1 : 2;
            if (d == draft->form.axis)
                reach[0] = reach[1] = (int8_t)(role == LOW_EDGE ? step : -step);
            else if (dice_chance(dice, 75))
                reach[0] = reach[1] = 0;
        }
        if (draft->form.colour != NO_COLOUR && d == draft->form.axis) {
            reach[0] = -1; /* so that some offset has the other colour */
            reach[1] = 1;
        }
        volume *= reach[1] - reach[0] + 1;
    }
    param->reserved[0] = STF_REACH((r[0][0], r[0][1]), (r[1][0], r[1][1]), (r[2][0], r[2][1]));
    draft->form.is_star |= volume > 27;
}

static stf_param_kind draw_output_kind(struct dice *dice, bool updates, bool has_components) {
    if (has_components || dice_chance(dice, 20))
        return updates ? STF_PARAM_POINT_INOUT : STF_PARAM_POINT_OUT;
    return updates ? STF_PARAM_EACH_INOUT : STF_PARAM_EACH_OUT;
}

/* Adds the inputs besides the source. Those of fields are STF_NEAR or STF_EACH_IN. */
static void add_inputs(const struct solver *solver, struct draft *draft, enum role role) {
    struct dice *dice = solver->a->dice;
    if (role <= STEP && indulges(solver, 25))
        add_near(solver, draft, role);
    if (dice_chance(dice, role == POINTWISE ? 50 : 30))
        draft_add(draft, STF_PARAM_EACH_IN);
    if (dice_chance(dice, 40))
        draft_add(draft, STF_PARAM_VALUE);
    if (dice_chance(dice, 30))
        draft_add(draft, STF_PARAM_SCALAR)->size = dice_chance(dice, 70) ? 8 : 4;
    if (indulges(solver, 12) || (draft->form.wholes == SHIFTED && role != WRAP_AROUND))
        draft_add(draft, STF_PARAM_IN);
}

static void draw_params(const struct solver *solver, struct draft *draft, struct stage stage) {
    struct dice *dice = solver->a->dice;
    struct loop_form *form = &draft->form;
    const enum role role = stage.role;
    const bool has_components = form->rank == solver->rank && components_of(solver, stage.target);
    form->uses_indices = dice_chance(dice, 35);
    form->strict = dice_chance(dice, solver->a->program->stencils.percent_strict);
    form->is_star = solver->rank > 1 && !indulges(solver, 100 - 20 * solver->rank);
    form->axis = dice_below(dice, solver->rank);
    form->colour = role == RED_HALF ? RED : role == BLACK_HALF ? BLACK : NO_COLOUR;
    form->returns_early = !stage.is_first_write && dice_chance(dice, 12);
    if (role == WRAP_AROUND || (role <= STEP && indulges(solver, 5))) {
        form->wholes = SHIFTED;
        draft_add(draft, STF_PARAM_VALUE)->size = sizeof(int64_t);
    }
    if (role == WRAP_AROUND) {
        draft_add(draft, STF_PARAM_INOUT);
        return;
    }
    if (role != POINTWISE)
        add_near(solver, draft, role);
    add_inputs(solver, draft, role);
    if (role == RESIDUAL) {
        draft_add(draft, STF_PARAM_SUM);
        return;
    }
    const bool skips = form->colour != NO_COLOUR || form->returns_early;
    const bool updates = role == STEP || (role == POINTWISE && dice_chance(dice, 60));
    stf_param *output = draft_add(draft, draw_output_kind(dice, updates, has_components));
    if (skips && (output->kind == STF_PARAM_POINT_OUT || dice_chance(dice, 50)))
        output->kind = draw_output_kind(dice, true, has_components);
    if (role <= STEP && draft->loop.source.param_count < MAX_OPERANDS && indulges(solver, 15))
        draft_add(draft, draw_output_kind(dice, skips || dice_chance(dice, 50), false));
}

/* Whether a field suits a parameter that is neither the source nor the target. */
static bool suits(const struct solver *solver, const struct statement *s, unsigned position,
                  struct name name) {
    const stf_param *param = &source_of(s)->params[position];
    const unsigned rank = solver->rank + (components_of(solver, name) != 0);
    if (rank < s->loop.form->rank || (rank > s->loop.form->rank && is_per_element(param)))
        return false;
    for (unsigned n = 0; n < s->operand_count; n++) {
        const struct operand *other = &s->operands[n];
        const bool is_loaded_first =
            param->kind == STF_PARAM_EACH_IN && name.split == other->name.split;
        if (other->mode != 0 && (other->mode | mode_of(param)) & STF_ARG_OUT &&
            may_overlap(name, other->name) && !is_loaded_first)
            return false;
    }
    return true;
}

static bool choose_operand(const struct solver *solver, struct statement *s, unsigned position) {
    struct author *a = solver->a;
    const stf_param *param = &source_of(s)->params[position];
    struct name name = {0};
    if (param->kind == STF_PARAM_SCALAR) {
        const uint64_t scalars = slots_of(a, readable_slots(a), SCALARS, param->size);
        const uint64_t steering = scalars & a->guarded; /* such as an index */
        name.slot = draw_slot(a, steering && dice_chance(a->dice, 80) ? steering : scalars);
    } else if (param->kind == STF_PARAM_IN && s->loop.form->wholes == TABLES) {
        name.slot = draw_slot(a, slots_of(a, lasting_slots(a->program), VECTORS, 0));
    } else {
        name = draw_field(solver);
        for (int attempt = 0; !suits(solver, s, position, name); attempt++) {
            if (attempt == 10)
                return false;
            name = draw_field(solver);
        }
    }
    s->operands[position] = (struct operand){mode_of(param), .name = name};
    return true;
}

static bool choose_operands(const struct solver *solver, struct statement *s, struct stage stage) {
    const stf_param *params = source_of(s)->params;
    bool has_source = false;
    bool has_target = false;
    s->operand_count = (unsigned)source_of(s)->param_count;
    for (unsigned n = 0; n < s->operand_count; n++) {
        const stf_arg_kind mode = mode_of(&params[n]);
        if (params[n].kind == STF_PARAM_NEAR && !has_source)
            s->operands[n] = (struct operand){mode, .name = stage.source};
        if (mode & STF_ARG_OUT && !has_target)
            s->operands[n] = (struct operand){mode, .name = stage.target};
        has_source |= params[n].kind == STF_PARAM_NEAR;
        has_target |= mode & STF_ARG_OUT;
    }
    for (unsigned n = 0; n < s->operand_count; n++)
        if (mode_of(&params[n]) != 0 && s->operands[n].mode == 0 && !choose_operand(solver, s, n))
            return false;
    return true;
}

static void invent_loop(const struct solver *solver, struct statement *s, struct stage stage) {
    struct program *program = solver->a->program;
    struct dice *dice = solver->a->dice;
    const unsigned number = program->stencils.draft_count++;
    struct draft *draft = &program->drafts[number];
    s->loop.form = &draft->form;
    do {
        const bool spans_components = components_of(solver, stage.source) != 0 &&
                                      components_of(solver, stage.target) != 0 &&
                                      dice_chance(dice, 45);
        memset(s->operands, 0, sizeof s->operands);
        draft_begin(draft, number, solver->rank + spans_components);
        draw_params(solver, draft, stage);
    } while (!choose_operands(solver, s, stage));
    for (unsigned n = 0; n < s->operand_count; n++) {
        if (s->operands[n].mode == 0)
            continue;
        draft->params[n].size = recipe_of(solver, s->operands[n].name)->element_size;
        if (draft->form.rank == solver->rank)
            draft->components[n] = components_of(solver, s->operands[n].name);
    }
    draft_write(draft, dice, indulges(solver, 30));
}

/* An edge must be no thicker than the distance at which it reads. */
static void draw_cuts(const struct solver *solver, struct statement *s, enum role role) {
    struct dice *dice = solver->a->dice;
    const unsigned axis = s->loop.form->axis;
    const bool has_insets = dice_chance(dice, 25);
    for (unsigned d = 0; d < solver->rank && has_insets; d++)
        for (unsigned end = 0; end < 2; end++)
            s->loop.cuts[d].inset[end] = dice_below(dice, 3);
    if (role == LOW_EDGE || role == HIGH_EDGE || role == WRAP_AROUND) {
        const int distance = abs(reach_along(source_of(s)->params, axis)[0]);
        s->loop.cuts[axis] = (struct cut){role == HIGH_EDGE ? HIGH_SIDE : LOW_SIDE,
                                          .thickness = distance > 1 ? dice_between(dice, 1, 2) : 1};
    }
}

static struct statement *add_stage(struct solver *solver, struct stage stage) {
    struct author *a = solver->a;
    struct statement *s = add_statement(a, &stencil_kind);
    if (a->program->stencils.from_text) {
        invent_loop(solver, s, stage);
    } else {
        s->loop.form = &stencil_menu[solver->rank - 1][stage.role];
        s->loop.on_host = goes_off_device(a) && dice_chance(a->dice, 10);
        while (!choose_operands(solver, s, stage))
            memset(s->operands, 0, sizeof s->operands);
    }
    draw_cuts(solver, s, stage.role);
    return s;
}

static struct statement *add_in_place(struct solver *solver, enum role role, struct name field) {
    return add_stage(solver, (struct stage){role, field, field, false});
}

/* One time step. */

static void add_residual(struct solver *solver, struct name field, struct name sum) {
    add_stage(solver, (struct stage){RESIDUAL, field, sum, false});
}

static struct name draw_sum(struct author *a) {
    const uint64_t lasting = lasting_slots(a->program) & writable_slots(a);
    return (struct name){.slot = draw_slot(a, slots_of(a, lasting, SCALARS, sizeof(uint32_t)))};
}

/* A thin box, a source of one point or a few, or an empty box. */
static void add_patch(struct solver *solver, struct name field) {
    struct dice *dice = solver->a->dice;
    struct cut *cuts = add_in_place(solver, POINTWISE, field)->loop.cuts;
    const unsigned roll = dice_below(dice, 100);
    const unsigned axis = dice_below(dice, solver->rank);
    const unsigned thickness = dice_chance(dice, 75) ? 1 : dice_between(dice, 2, 40);
    for (unsigned d = 0; d < solver->rank; d++) {
        cuts[d].thickness = thickness;
        if (roll < 45)
            cuts[d].part = SOMEWHERE;
        else if (d == axis)
            cuts[d].part = roll < 65 ? LOW_SIDE : roll < 85 ? HIGH_SIDE : NOWHERE;
    }
}

/* A task that no stencil fuses with. */
static void add_intruder(struct solver *solver, struct name field) {
    struct author *a = solver->a;
    const unsigned roll = dice_below(a->dice, 100);
    if (roll < 25)
        add_residual(solver, field, draw_sum(a));
    else if (roll < 50)
        add_in_place(solver, WRAP_AROUND, field);
    else if (roll < 65 && goes_off_device(a))
        draw_host_task(a);
    else if (roll < 80 || !draw_copy(a))
        draw_fill(a);
}

static void add_moving(struct author *a, unsigned slot, uint32_t number) {
    struct statement *s = add_statement(a, &moving_kind);
    add_operand(a, s, (struct name){.slot = slot}, 0);
    s->number = number;
}

/* What may come after a loop that has written the field. */
static void add_sequel(struct solver *solver, struct name field) {
    struct dice *dice = solver->a->dice;
    const unsigned roll = dice_below(dice, 100);
    if (roll < 20) {
        if (roll < 15)
            add_in_place(solver, LOW_EDGE, field);
        if (roll >= 7)
            add_in_place(solver, HIGH_EDGE, field);
    } else if (roll < 38) {
        add_patch(solver, field);
    } else if (roll < 44) {
        add_in_place(solver, POINTWISE, field);
    } else if (indulges(solver, 14)) {
        add_intruder(solver, field);
    } else if (indulges(solver, 8)) {
        add_moving(solver->a, draw_field(solver).slot, dice_between(dice, 1, 1000));
    }
}

/* A temporary like one of the fields, which a sweep writes. */
static struct name add_intermediate(struct solver *solver, struct name source) {
    struct author *a = solver->a;
    struct recipe recipe =
        *recipe_of(solver, dice_chance(a->dice, 70) ? source : draw_field(solver));
    recipe.kind = STF_DATA_OWNED;
    recipe.arrangement.doubled = false;
    const struct name name = add_temporary(a, recipe);
    add_stage(solver, (struct stage){SWEEP, source, name, true});
    solver->fields |= BIT(name.slot);
    solver->temporaries |= BIT(name.slot);
    return name;
}

static void add_chain(struct solver *solver, enum role role, struct name from, struct name to,
                      unsigned most_links) {
    struct dice *dice = solver->a->dice;
    for (; most_links != 0 && indulges(solver, 40); most_links--) {
        from = add_intermediate(solver, from);
        if (dice_chance(dice, 15))
            add_sequel(solver, from);
    }
    add_stage(solver, (struct stage){role, from, to, false});
    add_sequel(solver, to);
}

/* Returns whether the next step should have the twins the other way round. */
static bool add_step(struct solver *solver) {
    struct dice *dice = solver->a->dice;
    const struct name first = solver->twins[0];
    struct name other = draw_field(solver);
    if (may_overlap(first, other))
        other = solver->twins[1];
    const unsigned roll = dice_below(dice, 100);
    if (roll < 55) { /* Jacobi or leapfrog */
        add_chain(solver, roll < 40 ? SWEEP : STEP, first, solver->twins[1], 3);
        return true;
    }
    if (roll < 88) { /* two fields that drive each other, as in FDTD */
        add_chain(solver, roll < 75 ? STEP : SWEEP, first, other, 1);
        add_chain(solver, roll < 82 ? STEP : SWEEP, other, first, 1);
        return false;
    }
    add_in_place(solver, RED_HALF, other);
    add_in_place(solver, BLACK_HALF, other);
    add_sequel(solver, other);
    return false;
}

static struct name swapped(const struct solver *solver, struct name name) {
    const bool are_tiles = solver->twins[0].split != 0;
    if (are_tiles && name.slot == 0 && name.split == 1 && name.tile < TWINS)
        name.tile ^= 1;
    else if (!are_tiles && name.slot < TWINS)
        name.slot ^= 1;
    return name;
}

/* Writes the same loops out again, with other values. Other tasks stay as they are, and some are
 * left out. */
static void add_again(const struct solver *solver, struct statements step, bool swaps) {
    for (const struct statement *original = step.first; original < step.end; original++) {
        if (original->kind != &stencil_kind && dice_chance(solver->a->dice, 50))
            continue;
        struct statement *s = add_statement(solver->a, original->kind);
        const uint64_t salt = s->salt;
        *s = *original;
        s->salt = salt;
        for (unsigned n = 0; n < s->operand_count && swaps && s->kind == &stencil_kind; n++)
            s->operands[n].name = swapped(solver, s->operands[n].name);
    }
}

static bool has_drafts(const struct author *a) {
    return a->program->stencils.draft_count + MOST_DRAFTS_PER_SOLVER <= MAX_DRAFTS;
}

bool draw_solver(struct author *a) {
    if (!has_room(a) || !has_drafts(a))
        return true;
    struct solver solver = solver_of(a);
    struct statements step = {.first = a->script->statements + a->script->count};
    const bool swaps = add_step(&solver);
    step.end = a->script->statements + a->script->count;

    const unsigned most = step.end - step.first > 4 ? 2 : a->scope.depth == 0 ? 9 : 3;
    unsigned count = dice_between(a->dice, 1, most);
    if (a->scope.depth != 0 && dice_chance(a->dice, 75))
        count = 1 + swaps;
    for (unsigned n = 1; n < count; n++)
        add_again(&solver, step, swaps && n % 2 != 0);

    for (const struct statement *s = step.first; s < step.end; s++)
        if (s->kind == &moving_kind)
            add_moving(a, s->operands[0].name.slot, 0);
    for (unsigned slot = 0; slot < MAX_SLOTS; slot++)
        if (solver.temporaries & BIT(slot) && dice_chance(a->dice, 75))
            add_destroy(a, slot);
    return true;
}

bool draw_bystander(struct author *a) {
    struct solver solver = solver_of(a);
    if (has_drafts(a))
        add_intruder(&solver, draw_field(&solver));
    return true;
}

bool add_convergence_test(struct author *a, struct name condition) {
    struct solver solver = solver_of(a);
    const struct name sum = draw_sum(a);
    if (has_drafts(a) && a->scope.depth != 0)
        add_residual(&solver, solver.twins[0], sum);
    struct statement *s = add_statement(a, &loop_kind);
    s->loop.form = &menu[DECIDE];
    s->loop.name = DECIDE;
    s->loop.space = (struct space){SCALARS, 0, FULL};
    s->operand_count = 1; /* the value */
    add_operand(a, s, sum, STF_ARG_IN);
    add_operand(a, s, condition, STF_ARG_OUT);
    return true;
}
