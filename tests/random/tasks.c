/* Kernel, host, background and stream tasks. */
#include "player.h"
#include "support/places.h"
#include "work.h"

#include <stdalign.h>
#include <string.h>

static bool is_memory(const struct operand *operand) {
    return operand->mode != 0 && !operand->is_token;
}

struct mix mix_of(const struct statement *s, bool is_real) {
    static uint64_t unread[2];
    struct mix mix = {.salt = s->salt, .witness = &unread[is_real]};
    if (s->witness.real)
        mix.witness = is_real ? s->witness.real : s->witness.expected;
    for (size_t i = 0; i < MIX_MAX_CELLS; i++) {
        mix.cells[i] = is_real ? s->cells[i].real : s->cells[i].expected;
        mix.cell_modes[i] = s->cells[i].mode;
    }
    for (size_t i = 0, count = 0; i < s->operand_count; i++) {
        if (is_memory(&s->operands[i])) {
            mix.modes[count] = s->operands[i].mode;
            mix.layouts[count++] = s->operands[i].part.layout;
        }
    }
    return mix;
}

static struct work work_of(const struct statement *s, bool is_real) {
    struct work work = {mix_of(s, is_real), s->work.capture, s->work.style, s->work.restless, true};
    for (size_t i = 0; i < MIX_MAX_OPERANDS; i++)
        work.may_idle &= work.mix.modes[i] != STF_ARG_OUT;
    return work;
}

/* The reference. */

/* Returns how many there are. */
static size_t gather_data(const struct statement *s, unsigned char *data[MIX_MAX_OPERANDS]) {
    static alignas(256) unsigned char scratch[MIX_MAX_OPERANDS][MAX_SCRATCH_BYTES];
    size_t count = 0;
    for (const struct operand *o = s->operands; o < s->operands + s->operand_count; o++) {
        if (is_memory(o)) {
            data[count] = o->mode == STF_ARG_SCRATCH ? scratch[count] : o->part.bytes;
            count++;
        }
    }
    return count;
}

static void run_mix(const struct statement *s, uint64_t identity, struct history *history) {
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    const size_t count = gather_data(s, data);
    const struct mix mix = mix_of(s, false);
    mix_run(&mix, identity, data, count);
    reference_propagate(s, history);
}

static void run_kernel(const struct statement *s, struct history *history) {
    const stf_launch *l = &s->launch;
    if (l->grid.x != 0 && l->grid.y != 0 && l->grid.z != 0)
        run_mix(s, mix_identity(s->flavour, l->grid.x, l->block.x, l->shared_bytes), history);
}

static void run_host(const struct statement *s, struct history *history) {
    run_mix(s, HOST_IDENTITY(s->flavour), history);
}

static void run_stream(const struct statement *s, struct history *history) {
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    const size_t count = gather_data(s, data);
    const struct work work = work_of(s, false);
    work_here(&work, s->flavour, data, count);
    reference_propagate(s, history);
}

static void run_scaling(const struct statement *s, struct history *history) {
    const struct elements *words = &s->operands[0].part;
    for (size_t at = 0; at < layout_bytes(&words->layout); at += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, words->bytes + at, sizeof word);
        word *= s->number;
        memcpy(words->bytes + at, &word, sizeof word);
    }
    reference_propagate(s, history);
}

/* Recording. */

size_t gather_args(const struct statement *s, stf_arg args[1 + MAX_OPERANDS]) {
    size_t count = 1;
    for (unsigned i = 0; i < s->operand_count; i++)
        if (s->operands[i].mode != 0)
            args[count++] = s->operands[i].arg;
    return count;
}

static stf_status record_kernel(stf_context *ctx, const struct statement *s) {
    unsigned char *data[MIX_MAX_OPERANDS];
    const struct mix mix = mix_of(s, true);
    stf_arg args[1 + MAX_OPERANDS] = {stf_value_bytes(&mix, sizeof mix)};
    const stf_kernel_params params = {.function = mix_kernel(s->flavour, gather_data(s, data)),
                                      .launch = s->launch,
                                      .site = STF_HERE("mix")};
    return stf_record_kernel(ctx, &params, args, gather_args(s, args));
}

static stf_status record_host(stf_context *ctx, const struct statement *s) {
    const struct mix mix = mix_of(s, true);
    stf_arg args[1 + MAX_OPERANDS] = {stf_value_bytes(&mix, sizeof mix)};
    const stf_host_params params = {.function = host_tasks[s->flavour],
                                    .site = STF_HERE("mix on the host")};
    return stf_record_host(ctx, &params, args, gather_args(s, args));
}

static stf_status record_background(stf_context *ctx, const struct statement *s) {
    const struct mix mix = mix_of(s, true);
    stf_arg args[1 + MAX_OPERANDS] = {stf_value_bytes(&mix, sizeof mix)};
    const stf_host_params params = {.function = background_task,
                                    .site = STF_HERE("mix in the background")};
    return stf_record_background(ctx, &params, args, gather_args(s, args));
}

/* One member does all the work, so what it writes must be one copy for all. */
static stf_status record_across(stf_context *ctx, const struct statement *s,
                                const stf_stream_params *params, stf_arg *args) {
    const size_t count = gather_args(s, args);
    bool writes = false;
    for (size_t i = 1; i < count; i++)
        writes |= args[i].kind == STF_ARG_OUT || args[i].kind == STF_ARG_INOUT;
    for (size_t i = 1; i < count; i++)
        if (writes && args[i].kind <= STF_ARG_INOUT && args[i].place == 0)
            args[i] = stf_placed(args[i], stf_place_host());
    return stf_record_stream_across(ctx, params, args, count);
}

static stf_status record_stream(stf_context *ctx, const struct statement *s) {
    struct work work = work_of(s, true);
    memset(work.mix.layouts, 0, sizeof work.mix.layouts);
    stf_arg args[1 + MAX_OPERANDS] = {stf_value_bytes(&work, sizeof work)};
    const stf_stream_params params = {.function = stream_tasks[s->flavour],
                                      .capture = s->work.capture,
                                      .host = stream_tasks_on_host[s->flavour],
                                      .site = STF_HERE("mix on a stream")};
    if (draws_places() && !s->placed && s->salt % 4 == 0)
        return record_across(ctx, s, &params, args);
    return stf_record_stream(ctx, &params, args, gather_args(s, args));
}

static stf_status record_scaling(stf_context *ctx, const struct statement *s) {
    const struct operand *words = &s->operands[0];
    return stf_kernel(ctx, k_multiply, s->launch, stf_value(size_t, mix_count(&words->part.layout)),
                      stf_value(uint32_t, s->number), words->arg);
}

/* Playing. */

/* Drops the operands that are not legal, or that the mix has no room for. Returns whether all the
 * others can be read. */
static bool bind_operands(struct player *player, struct statement *s) {
    unsigned cells = 0;
    unsigned memories = 0;
    unsigned kept = 0;
    bool all_readable = true;
    if (s->placed)
        s->cells[cells++] = player_cell(player, FIRST_STREAM_CELL + s->stream, STF_ARG_INOUT);
    for (struct operand *o = s->operands; o < s->operands + s->operand_count; o++) {
        const bool is_scratch = o->mode == STF_ARG_SCRATCH;
        const struct datum *datum = is_scratch ? NULL : player_bind_legally(player, o);
        if ((!datum && !is_scratch) ||
            (o->is_token ? cells == MIX_MAX_CELLS : memories == MIX_MAX_OPERANDS))
            continue;
        if (is_scratch)
            o->arg = stf_scratch(o->part.layout.extent[0]);
        else if (o->is_token)
            s->cells[cells++] = player_cell(player, datum->cell, o->mode);
        memories += !o->is_token;
        player->tally[TALLY_SCRATCH] += is_scratch;
        all_readable &= is_scratch || is_readable(datum, o);
        s->operands[kept++] = *o;
    }
    s->operand_count = kept;
    if (cells < MIX_MAX_CELLS)
        s->cells[cells] = player_cell(
            player, FIRST_INBOX_CELL + (s->stream + s->placed) % OUTSIDE_STREAMS, STF_ARG_IN);
    return all_readable;
}

static void play_task(struct player *player, struct statement *s) {
    /* An empty grid would leave a new datum's contents unknown. */
    if (!bind_operands(player, s) && s->launch.grid.x == 0)
        s->launch.grid.x = 1;
    player_record(player, s, MAY_BE_ELSEWHERE | MAY_BE_GRID | (s->flavour ? MAY_BE_ON_HOST : 0));
}

/* It keeps only the memory that it can read. It uses no cells, as it is not ordered with other
 * tasks. */
static void play_background(struct player *player, struct statement *s) {
    unsigned kept = 0;
    for (struct operand *o = s->operands; o < s->operands + s->operand_count; o++) {
        if (o->mode == STF_ARG_SCRATCH || kept == MIX_MAX_OPERANDS)
            continue;
        o->mode = STF_ARG_IN;
        if (is_readable(player_bind(player, o), o) && !o->is_token)
            s->operands[kept++] = *o;
    }
    s->operand_count = kept;
    s->flavour = 0;
    s->placed = false;
    /* The call may submit to make room, and no counter would show that for an epoch of no tasks. */
    if (player->pending.count != 0 && player_pending_tasks(player) == 0)
        player_submit(player);
    player->tally[TALLY_BACKGROUND_TASKS]++;
    player_record(player, s, 0);
}

static void play_stream(struct player *player, struct statement *s) {
    /* Work that may turn out to be none cannot promise to overwrite. */
    for (unsigned i = 0; i < s->operand_count; i++)
        if (s->operands[i].mode == STF_ARG_OUT && (s->work.style == WORK_IDLES || s->work.restless))
            s->operands[i].mode = STF_ARG_INOUT;
    bind_operands(player, s);
    player->tally[TALLY_STREAM_TASKS]++;

    /* The stream that it may fork is device 0's. A host version would read the tide when it runs,
     * and not when it is submitted. Only careless programs have a tide. */
    const bool may_fork = s->work.restless || s->work.style == WORK_FORKS;
    const bool reads_tide =
        s->work.capture != STF_CAPTURE_PURE && player->program->profile->careless;
    const unsigned on_host = s->flavour && !reads_tide ? MAY_BE_ON_HOST : 0;
    player_record(player, s, may_fork ? 0 : MAY_BE_ELSEWHERE | MAY_BE_GRID | on_host);
}

static void describe_kernel(const struct statement *s) {
    print_message(" of %zu blocks", s->launch.grid.x);
}

static void describe_stream(const struct statement *s) {
    print_message(", capture %d, style %u%s", (int)s->work.capture, s->work.style,
                  s->work.restless ? " or any" : "");
}

const struct kind kernel_kind = {"kernel", play_task, record_kernel, run_kernel,
                                 .describe = describe_kernel};
const struct kind host_kind = {"host task", play_task, record_host, .run = run_host};
const struct kind background_kind = {"background task", play_background, record_background,
                                     run_host, .may_submit = true};
const struct kind stream_kind = {"stream task", play_stream, record_stream, run_stream,
                                 .describe = describe_stream};
const struct kind scaling_kind = {"scaling", play_task, record_scaling, .run = run_scaling};

/* Drawing. */

static void draw_work(struct author *a, struct statement *s) {
    s->work.capture = dice_chance(a->dice, 50) ? STF_CAPTURE_PURE : STF_CAPTURE_ALWAYS;
    if (chance(a, ODDS_UNCAPTURED))
        s->work.capture = STF_CAPTURE_NEVER;
    if (chance(a, ODDS_CHAINED))
        s->work.style =
            dice_below(a->dice, chance(a, ODDS_ANY_STYLE) ? WORK_STYLES : WORK_ALLOCATES);
    s->work.restless = chance(a, ODDS_RESTLESS);
}

/* `first` may be NULL. */
static struct statement *add_mix_of(struct author *a, const struct kind *kind,
                                    const struct operand *first) {
    static const unsigned counts[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 6};
    const uint64_t readable = readable_slots(a);
    const uint64_t usable = readable | writable_slots(a);
    const unsigned count = DICE_PICK(a->dice, counts);
    struct statement *s = add_statement(a, kind);
    s->placed = chance(a, ODDS_PLACED);
    if (kind == &stream_kind)
        draw_work(a, s);
    if (first)
        add_operand(a, s, first->name, first->mode);
    for (unsigned i = s->operand_count; i < count && i < a->program->profile->most_operands; i++) {
        struct name name = draw_name(a, usable);
        if (i != 0 && dice_chance(a->dice, name.split ? 25 : 8) &&
            usable & BIT(s->operands[i - 1].name.slot))
            name = draw_name(a, BIT(s->operands[i - 1].name.slot));
        const stf_arg_kind mode = readable & BIT(name.slot) ? mode_draw(a->dice) : STF_ARG_OUT;
        add_operand(a, s, name, a->guarded & BIT(name.slot) ? STF_ARG_IN : mode);
    }
    const unsigned bytes = dice_below(a->dice, dice_chance(a->dice, 80) ? 40 : MAX_SCRATCH_BYTES);
    const unsigned scratches = chance(a, ODDS_SCRATCH) ? 1 + dice_chance(a->dice, 20) : 0;
    for (unsigned i = 0; i < scratches; i++)
        s->operands[s->operand_count++] =
            (struct operand){STF_ARG_SCRATCH, .part.layout = mix_bytes_layout(bytes >> i)};
    return s;
}

bool draw_kernel(struct author *a) {
    return add_mix_of(a, &kernel_kind, NULL);
}

bool draw_host_task(struct author *a) {
    return add_mix_of(a, &host_kind, NULL);
}

bool draw_background_task(struct author *a) {
    return add_mix_of(a, &background_kind, NULL);
}

bool draw_stream_task(struct author *a) {
    return add_mix_of(a, &stream_kind, NULL);
}

void add_mix(struct author *a, struct name name, stf_arg_kind mode) {
    static const struct kind *const kinds[] = {&host_kind, &host_kind,   &host_kind,
                                               &host_kind, &stream_kind, &kernel_kind};
    const bool off_device = goes_off_device(a);
    const struct kind *kind = off_device ? DICE_PICK(a->dice, kinds) : &kernel_kind;
    add_mix_of(a, kind, &(struct operand){mode, .name = name})->placed |=
        off_device && kind == &kernel_kind;
}

void add_task(struct author *a, struct name name, stf_arg_kind mode) {
    if (mode == STF_ARG_IN || !chance(a, ODDS_LOOP) || !add_loop_on(a, name, mode))
        add_mix(a, name, mode);
}

bool draw_task(struct author *a) {
    const struct name name = draw_name(a, writable_slots(a));
    const stf_arg_kind mode = chance(a, ODDS_LOOP) ? STF_ARG_INOUT : dice_between(a->dice, 1, 3);
    add_task(a, name, readable_slots(a) & BIT(name.slot) ? mode : STF_ARG_OUT);
    return true;
}

void overwrite(struct author *a, struct name whole) {
    struct name name = {whole.slot, draw_name(a, BIT(whole.slot)).split != 0, 0};
    for (; name.tile < tile_named(a->program, name).total; name.tile++)
        add_task(a, name, STF_ARG_OUT);
    a->contents.written |= BIT(whole.slot);
}

bool draw_temporary(struct author *a) {
    if (!has_room(a))
        return false;
    overwrite(a, add_temporary(a, words_draw(a->program, a->dice)));
    return true;
}
