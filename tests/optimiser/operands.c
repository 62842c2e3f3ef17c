#include "operands.h"

static struct place any_place(struct author *author) {
    struct dice *dice = author->dice;
    struct place place = {dice_below(dice, author->program->datum_count), 0, 0};
    if (author->program->data[place.datum].layout == TILED) {
        place.split = dice_below(dice, 3);
        place.tile = place.split != 0 && dice_chance(dice, 60);
    }
    return place;
}

static bool is_same(struct place a, struct place b) {
    return a.datum == b.datum && a.split == b.split && a.tile == b.tile;
}

static bool may_overlap(struct place a, struct place b) {
    return a.datum == b.datum && (a.split != b.split || a.tile == b.tile);
}

static bool is_control(struct place place) {
    return place.datum >= FIRST_CONDITION && place.datum < LASTING_DATA;
}

static bool has_contents(const struct author *author, struct place place, unsigned rank,
                         enum area area) {
    const unsigned number = place.datum;
    if (number < LASTING_DATA)
        return true;
    const bool same_box =
        author->written[number] == area && author->program->data[number].rank == rank;
    return author->in_scope[number] && (author->written[number] == FULL || same_box);
}

static bool suits(const struct author *author, const struct step *step, const stf_param *param,
                  struct place place) {
    const struct datum *datum = &author->program->data[place.datum];
    const unsigned rank = menu[step->dish].rank;
    if (datum->element_size != param->size || (is_written(param) && is_control(place)) ||
        !has_contents(author, place, rank, is_per_element(param) ? step->area : FULL))
        return false;
    if (param->kind == STF_PARAM_SCALAR || is_reduction(param))
        return datum->rank == 0;
    if (datum->rank == rank)
        return true;
    if (!is_per_element(param) || rank != 1)
        return false;
    return datum->rank == 0 ? step->area == FIRST_POINT : datum->layout == PACKED;
}

/* Whether the parameter is read before the body, and only by the point that may write it. */
static bool is_loaded_first(const struct step *step, const stf_param *param) {
    return param->kind == STF_PARAM_EACH_IN ||
           (param->kind == STF_PARAM_SCALAR && step->area == FIRST_POINT);
}

/* Every loop of the menu has its inputs before its outputs. */
static bool races(const struct step *step, unsigned position, struct place place) {
    const stf_param *params = menu[step->dish].loop->source.params;
    for (unsigned i = 0; i < position && is_written(&params[position]); i++) {
        if (params[i].kind == STF_PARAM_VALUE || !may_overlap(step->places[i], place))
            continue;
        if (!is_same(step->places[i], place) || !is_loaded_first(step, &params[i]) ||
            !is_per_element(&params[position]))
            return true;
    }
    return false;
}

static bool can_start_temporary(const struct author *author, const struct step *step,
                                const stf_param *param) {
    if (author->program->datum_count == MAX_DATA)
        return false;
    if (is_reduction(param))
        return !param->accumulate;
    return param->kind == STF_PARAM_EACH_OUT && !menu[step->dish].returns_early &&
           step->area != EMPTY;
}

static struct place start_temporary(struct author *author, const struct step *step,
                                    const stf_param *param) {
    const unsigned number = author->program->datum_count++;
    const unsigned rank = menu[step->dish].rank;
    const bool is_scalar = is_reduction(param) || (rank == 1 && step->area == FIRST_POINT);
    author->program->data[number] = (struct datum){
        .rank = is_scalar ? 0 : rank, .element_size = (unsigned)param->size, .owned = true};
    author->written[number] = is_scalar ? FULL : step->area;
    return (struct place){number, 0, 0};
}

static struct place choose(struct author *author, const struct step *step, unsigned position) {
    const stf_param *param = &menu[step->dish].loop->source.params[position];
    if (step->dish >= DECIDE && is_written(param))
        return (struct place){FIRST_CONDITION + step->depth, 0, 0};
    if (can_start_temporary(author, step, param) && dice_chance(author->dice, 45))
        return start_temporary(author, step, param);

    const bool wants_scalar = param->kind == STF_PARAM_SCALAR || is_reduction(param) ||
                              (step->area == FIRST_POINT && dice_chance(author->dice, 70));
    struct place place = wants_scalar ? author->latest_scalar : author->latest_array;
    if (!dice_chance(author->dice, is_written(param) ? 15 : 70))
        place = any_place(author);
    else if (place.split != 0 && dice_chance(author->dice, 50))
        place.split = 3 - place.split; /* nearly the same memory, by another handle */
    while (!suits(author, step, param, place) || races(step, position, place))
        place = any_place(author);
    return place;
}

static void note_write(struct author *author, struct place place) {
    const struct datum *datum = &author->program->data[place.datum];
    author->in_scope[place.datum] = true;
    if (datum->element_size == sizeof(uint32_t))
        *(datum->rank == 0 ? &author->latest_scalar : &author->latest_array) = place;
}

void choose_loop_operands(struct author *author, struct step *step) {
    const stf_loop_source *source = &menu[step->dish].loop->source;
    for (unsigned i = 0; i < source->param_count; i++)
        if (source->params[i].kind != STF_PARAM_VALUE)
            step->places[i] = choose(author, step, i);
    for (unsigned i = 0; i < source->param_count; i++)
        if (is_written(&source->params[i]))
            note_write(author, step->places[i]);
}

/* Such places of one rank all have the same extents. */
static bool suits_a_task(const struct author *author, struct place place) {
    const struct datum *datum = &author->program->data[place.datum];
    return datum->element_size == sizeof(uint32_t) && datum->layout != HALO &&
           (datum->layout != TILED || place.split == 1) && !is_control(place) &&
           has_contents(author, place, datum->rank, FULL);
}

void choose_task_operands(struct author *author, struct step *step) {
    const struct datum *data = author->program->data;
    struct place target = dice_chance(author->dice, 30) ? author->latest_array : any_place(author);
    while (!suits_a_task(author, target))
        target = any_place(author);

    const unsigned rank = step->kind == STEP_COPY ? data[target.datum].rank : 0;
    struct place source = rank == 0 ? author->latest_scalar : author->latest_array;
    while (!suits_a_task(author, source) || data[source.datum].rank != rank ||
           source.datum == target.datum)
        source = any_place(author);
    step->places[0] = target;
    step->places[1] = source;
}
