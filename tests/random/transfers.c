/* Copies, fills and uploads. */
#include "player.h"
#include "support/places.h"

#include <string.h>

void transfer_bytes(unsigned char *bytes, size_t size, uint64_t salt) {
    random_bytes(bytes, size, salt);
    size_t period = salt % 8 < 4 ? (size_t)1 << salt % 8 : size;
    for (size_t i = period; i < size; i++)
        bytes[i] = bytes[i - period];
}

/* What a fill, a setting or an upload is given. Returns the size. */
static size_t given_bytes(const struct statement *s, unsigned char bytes[MAX_UPLOAD_BYTES]) {
    const struct mix_layout *layout = &s->operands[0].part.layout;
    const size_t size = s->kind == &upload_kind ? layout_bytes(layout) : layout->element_size;
    transfer_bytes(bytes, size, s->salt);
    if (s->kind == &setting_kind)
        memcpy(bytes, &s->number, sizeof s->number);
    return size;
}

static void run_copy(const struct statement *s, struct history *history) {
    const struct elements *target = &s->operands[0].part;
    const struct elements *source = &s->operands[1].part;
    layout_copy(target->bytes, &target->layout, source->bytes, &source->layout);
    reference_propagate(s, history);
}

static void run_write(const struct statement *s, struct history *history) {
    const struct elements *target = &s->operands[0].part;
    struct mix_layout given = layout_packed(target->layout);
    unsigned char bytes[MAX_UPLOAD_BYTES];
    given_bytes(s, bytes);
    if (s->kind != &upload_kind)
        memset(given.stride, 0, sizeof given.stride);
    layout_copy(target->bytes, &target->layout, bytes, &given);
    reference_propagate(s, history);
}

static stf_status record_copy(stf_context *ctx, const struct statement *s) {
    return stf_copy(ctx, s->operands[0].arg.as.data, s->operands[1].arg.as.data);
}

static stf_status record_write(stf_context *ctx, const struct statement *s) {
    static unsigned char bytes[MAX_UPLOAD_BYTES]; /* reused, as the library must allow */
    const stf_data target = s->operands[0].arg.as.data;
    const size_t size = given_bytes(s, bytes);
    return s->kind == &upload_kind ? stf_upload(ctx, target, bytes, size)
                                   : stf_fill(ctx, target, stf_value_bytes(bytes, size));
}

static bool is_alike(const struct mix_layout *a, const struct mix_layout *b) {
    return a->element_size == b->element_size && !memcmp(a->extent, b->extent, sizeof a->extent);
}

static bool is_packed(const struct datum *datum, const struct operand *operand) {
    return operand->name.split == 0 && datum->recipe.arrangement.style != STRIDED;
}

static struct tile tile_in(const struct datum *datum, struct name name) {
    return tile_of(&datum->family, &datum->recipe.arrangement, &datum->elements.layout, name.split,
                   name.tile);
}

static bool can_copy(struct player *player, const struct operand *target, struct operand *source) {
    const struct datum *to = player->slots[target->name.slot];
    const struct datum *from = player_bind(player, source);
    const struct tile a = tile_in(to, target->name);
    const struct tile b = tile_in(from, source->name);
    if ((to == from && tiles_overlap(&a, &b)) || source->is_token || !is_readable(from, source))
        return false;
    if (is_packed(to, target) && is_packed(from, source))
        return a.layout.element_size == b.layout.element_size &&
               mix_count(&a.layout) == mix_count(&b.layout);
    return is_alike(&a.layout, &b.layout);
}

/* A transfer that the data do not allow becomes a kernel. */
static void play_transfer(struct player *player, struct statement *s) {
    struct operand *target = &s->operands[0];
    if (!is_writable(player_bind(player, target)) || target->is_token ||
        (s->kind == &copy_kind && !can_copy(player, target, &s->operands[1]))) {
        s->kind = &kernel_kind;
        s->kind->play(player, s);
        return;
    }
    target->mode = STF_ARG_OUT;
    s->operands[1].mode = STF_ARG_IN;
    player_record(player, s, MAY_BE_ELSEWHERE | MAY_BE_GRID | (s->flavour ? MAY_BE_ON_HOST : 0));
}

const struct kind copy_kind = {"copy", play_transfer, record_copy, .run = run_copy};
const struct kind fill_kind = {"fill", play_transfer, record_write, .run = run_write};
const struct kind upload_kind = {"upload", play_transfer, record_write, .run = run_write};
const struct kind setting_kind = {"setting", play_transfer, record_write, .run = run_write};

static struct statement *add_transfer(struct author *a, const struct kind *kind,
                                      struct name target) {
    struct statement *s = add_statement(a, kind);
    s->placed = chance(a, ODDS_PLACED);
    add_operand(a, s, target, a->program->profile->careless ? mode_draw(a->dice) : STF_ARG_OUT);
    return s;
}

/* Most often the same tile of a datum of the same family, or another tile of the same datum. */
static struct name draw_relative(struct author *a, struct name target) {
    const struct recipe *recipes = a->program->recipes;
    uint64_t relatives = 0;
    for (unsigned slot = 0; slot < a->program->slot_count; slot++)
        if (slot != target.slot && recipes[slot].family == recipes[target.slot].family)
            relatives |= BIT(slot) & readable_slots(a);
    const bool within = target.split != 0 && dice_chance(a->dice, 30);
    if (!relatives || dice_chance(a->dice, 10))
        relatives = readable_slots(a);
    struct name source = draw_name(a, within ? BIT(target.slot) : relatives);
    if (a->program->profile->careless && dice_chance(a->dice, 85))
        source.split = target.split;
    if (a->program->profile->careless && !within && dice_chance(a->dice, 50))
        source.tile = target.tile;
    return source;
}

bool draw_copy(struct author *a) {
    const struct name target = draw_name(a, writable_slots(a));
    for (int attempt = 0; attempt < 8; attempt++) {
        const struct name source = draw_relative(a, target);
        if (!a->program->profile->careless) {
            const struct tile to = tile_named(a->program, target);
            const struct tile from = tile_named(a->program, source);
            if (source.slot == target.slot || !is_alike(&to.layout, &from.layout))
                continue;
        }
        add_operand(a, add_transfer(a, &copy_kind, target), source, STF_ARG_IN);
        return true;
    }
    return false;
}

bool draw_fill(struct author *a) {
    return add_transfer(a, &fill_kind, draw_name(a, writable_slots(a)));
}

bool draw_upload(struct author *a) {
    const struct name target = draw_name(a, writable_slots(a));
    if (!a->program->profile->careless) {
        const struct tile tile = tile_named(a->program, target);
        if (layout_bytes(&tile.layout) > SHORT_UPLOAD_BYTES && !goes_off_device(a))
            return false;
    }
    return add_transfer(a, &upload_kind, target);
}
