/* Playing stencils. A box is cut from the largest that its loop's operands allow at the time, so a
 * program is valid at any size, and with any origins. */
#include "player.h"
#include "support/places.h"

static bool is_local(const struct statement *s, const stf_param *param) {
    return has_reach(param) || is_per_element(param) || is_shifted(s->loop.form, param);
}

/* Leaves the points at which the operand has the elements that the loop needs. */
static void clip(struct statement *s, unsigned position, const struct datum *datum) {
    const stf_param *param = &source_of(s)->params[position];
    const struct operand *operand = &s->operands[position];
    const bool reads_part = datum->first_written.rank != 0 && operand->mode & STF_ARG_IN;
    stf_box *box = &s->loop.box;
    for (unsigned d = 0; d < box->rank; d++) {
        const bool is_part = reads_part && d < datum->first_written.rank;
        int64_t lower = is_part ? datum->first_written.lower[d] : 0;
        int64_t upper = is_part ? datum->first_written.upper[d] : operand->part.layout.extent[d];
        if (is_shifted(s->loop.form, param) && d == s->loop.form->axis) {
            /* Whole data that the loop writes wrap around, from their last element but one. */
            const int64_t period = upper - lower > 2 ? upper - lower - 2 : 1;
            s->loop.extent[0] = operand->mode & STF_ARG_OUT ? period : (int64_t)(s->salt % 3);
            upper -= s->loop.extent[0];
        }
        lower += operand->origin[d] - reach_along(param, d)[0];
        upper += operand->origin[d] - reach_along(param, d)[1];
        box->lower[d] = lower > box->lower[d] ? lower : box->lower[d];
        box->upper[d] = upper < box->upper[d] ? upper : box->upper[d];
    }
}

static void cut_box(struct statement *s) {
    struct dice dice = {s->salt, 0};
    for (unsigned d = 0; d < s->loop.box.rank; d++) {
        const struct cut cut = s->loop.cuts[d];
        int64_t lower = s->loop.box.lower[d] + cut.inset[0];
        int64_t upper = s->loop.box.upper[d] - cut.inset[1];
        const int64_t spare = upper - lower - cut.thickness;
        if (cut.part == NOWHERE) {
            upper = lower;
        } else if (cut.part != ALL_THE_WAY && spare > 0) {
            if (cut.part != LOW_SIDE)
                lower += cut.part == HIGH_SIDE ? spare : dice_below(&dice, (unsigned)spare + 1);
            upper = lower + cut.thickness;
        }
        s->loop.box.lower[d] = lower;
        s->loop.box.upper[d] = upper;
    }
}

static void note_first_write(struct datum *datum, const struct operand *operand, stf_box box) {
    bool is_empty = false;
    for (unsigned d = 0; d < box.rank; d++) {
        box.lower[d] -= operand->origin[d];
        box.upper[d] -= operand->origin[d];
        is_empty |= box.upper[d] <= box.lower[d];
    }
    /* So that no neighbourhood fits in it, along any index. */
    datum->first_written = is_empty ? stf_range_4d(0, 0, 0, 0) : box;
}

static const stf_loop *make_loop(struct player *player, const struct loop_form *form) {
    for (unsigned n = 0; n < player->program->stencils.draft_count; n++) {
        const stf_loop **made = &player->made_loops[n];
        if (form != &player->program->drafts[n].form)
            continue;
        if (!*made)
            assert_ok(player->f->ctx, stf_loop_create(player->f->ctx, &form->loop->source, made));
        return *made;
    }
    return NULL;
}

static void play_stencil(struct player *player, struct statement *s) {
    s->loop.made = make_loop(player, s->loop.form);
    s->loop.box.rank = s->loop.form->rank;
    for (unsigned d = 0; d < s->loop.box.rank; d++) {
        s->loop.box.lower[d] = INT64_MIN;
        s->loop.box.upper[d] = INT64_MAX;
    }
    struct datum *data[MAX_OPERANDS] = {0};
    for (unsigned n = 0; n < s->operand_count; n++) {
        if (s->operands[n].mode == 0)
            continue;
        struct datum *datum = player_bind(player, &s->operands[n]);
        if (is_local(s, &source_of(s)->params[n]))
            clip(s, n, data[n] = datum);
    }
    cut_box(s);
    for (unsigned n = 0; n < s->operand_count; n++)
        if (data[n] && !data[n]->ever_written && data[n]->recipe.kind == STF_DATA_OWNED)
            note_first_write(data[n], &s->operands[n], s->loop.box);
    player_record(player, s, MAY_BE_ELSEWHERE | PREFERS_USUAL_GRID);
}

static void play_moving(struct player *player, struct statement *s) {
    struct dice dice = {s->number, 0};
    int64_t shift[STF_MAX_RANK] = {0};
    for (unsigned d = 0; d < STF_MAX_RANK && s->number != 0; d++)
        shift[d] = (int64_t)dice_below(&dice, 5) - 2;
    player_trace(player, "move the origin of #%u\n", s->operands[0].name.slot);
    player_move_origin(player, player_datum(player, s->operands[0].name.slot), shift);
}

const struct kind stencil_kind = {"stencil", play_stencil, loop_record, loop_run,
                                  .describe = loop_describe};
const struct kind moving_kind = {"moving", .play = play_moving};
