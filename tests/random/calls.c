/* Calls between epochs that need no stream, and tasks that must be refused. */
#include "player.h"

#include <string.h>

static void expect_elements(const struct operand *operand, const void *memory,
                            const struct mix_layout *layout) {
    const char *mismatch = elements_mismatch(&operand->part, memory, layout);
    if (mismatch)
        fail_msg("#%u: %s", operand->name.slot, mismatch);
}

void note_overwritten(struct datum *datum, const struct operand *operand) {
    const struct elements promise = promise_of(datum, operand);
    elements_mark(&promise, true);
    elements_mark(&operand->part, true);
    datum->ever_written = true;
}

static void use_view(struct datum *datum, const struct operand *operand, const stf_view *view,
                     uint64_t salt) {
    const struct mix_layout layout = layout_of(&view->shape);
    const struct wrapped *wrapped = &datum->wrapped;
    assert_true(layout_equal(&layout, &operand->part.layout));
    if (mix_count(&layout) != 0 && wrapped->memory && wrapped->kind != MEMORY_DEVICE)
        assert_ptr_equal(view->ptr, wrapped->memory + (operand->part.bytes - wrapped->image));
    if (operand->mode & STF_ARG_IN)
        expect_elements(operand, view->ptr, &layout);
    if (operand->mode & STF_ARG_OUT) {
        const struct mix_layout packed = layout_packed(layout);
        unsigned char *bytes = test_malloc(layout_bytes(&layout));
        random_bytes(bytes, layout_bytes(&layout), salt);
        layout_copy(view->ptr, &layout, bytes, &packed);
        layout_copy(operand->part.bytes, &layout, bytes, &packed);
        test_free(bytes);
        note_overwritten(datum, operand);
    }
}

void player_acquire(struct player *player, struct operand operand) {
    stf_context *ctx = player->f->ctx;
    struct datum *datum = player_bind_legally(player, &operand);
    if (!datum || operand.is_token)
        return;
    const stf_status expected = player_end_epoch_for(player, datum);
    player_trace(player, "acquire #%u in mode %d\n", operand.name.slot, (int)operand.mode);
    stf_view view = {0};
    assert_status(ctx, stf_data_acquire(ctx, operand.arg, &view), expected);
    if (expected != STF_OK)
        return;
    use_view(datum, &operand, &view, dice_bits(player->dice));
    assert_ok(ctx, stf_data_release(ctx, operand.arg.as.data));
}

void player_check(struct player *player, unsigned slot) {
    stf_context *ctx = player->f->ctx;
    struct operand operand = {STF_ARG_IN, .name.slot = slot};
    if (!player->slots[slot])
        return;
    struct datum *datum = player_bind(player, &operand);
    assert_int_equal(player_end_epoch_for(player, datum), STF_OK);
    player_trace(player, "check #%u\n", slot);
    stf_view view = {0};
    assert_ok(ctx, stf_data_acquire(ctx, operand.arg, &view));
    use_view(datum, &operand, &view, 0);
    assert_ok(ctx, stf_data_release(ctx, datum->handle));
}

typedef stf_status reader(stf_context *ctx, stf_data data, void *out, size_t size);

static void read_with(reader *read, struct player *player, struct operand operand) {
    stf_context *ctx = player->f->ctx;
    const struct datum *datum = player_bind(player, &operand);
    if (operand.is_token || !is_readable(datum, &operand))
        return;
    const stf_status expected = player_end_epoch_for(player, datum);
    player_trace(player, "read #%u\n", operand.name.slot);
    const struct mix_layout packed = layout_packed(operand.part.layout);
    unsigned char found[MAX_UPLOAD_BYTES];
    assert_true(layout_bytes(&packed) <= sizeof found);
    assert_status(ctx, read(ctx, operand.arg.as.data, found, layout_bytes(&packed)), expected);
    if (expected == STF_OK)
        expect_elements(&operand, found, &packed);
}

void player_read(struct player *player, struct operand operand) {
    read_with(stf_data_read, player, operand);
}

static void play_acquire(struct player *player, struct statement *s) {
    player_acquire(player, s->operands[0]);
}

static void play_read(struct player *player, struct statement *s) {
    if (s->flavour == 0)
        player_read_async(player, s->operands[0]);
    else
        read_with(s->salt % 2 ? stf_data_read_early : stf_data_read, player, s->operands[0]);
}

static void play_flush(struct player *player, struct statement *s) {
    player_trace(player, "%s\n", s->kind->name);
    assert_ok(player->f->ctx, stf_cache_flush(player->f->ctx));
}

static int never_runs(const stf_host_call *call) {
    (void)call;
    return 1;
}

/* A recording may read what is yet to be written. */
static bool cannot_be_read(const struct player *player, const struct datum *datum) {
    const size_t span = layout_span(&datum->promised.layout);
    return !player->open_recording && span != 0 && datum->promised.known && !datum->has_junk &&
           !memchr(datum->promised.known, true, span);
}

static void play_mistake(struct player *player, struct statement *s) {
    stf_context *ctx = player->f->ctx;
    /* Not every time, or the script would never run. */
    if (!dice_chance(player->dice, 40))
        return;
    const struct datum *datum = player_bind(player, &s->operands[0]);
    const stf_data handle = s->operands[0].arg.as.data;
    stf_status expected = STF_OK;
    stf_status status = STF_OK;
    if (!is_writable(datum)) {
        expected = datum->recipe.read_only ? STF_ERROR_READ_ONLY : STF_ERROR_FROZEN;
        status = stf_host(ctx, never_runs, stf_inout(handle));
    } else if (cannot_be_read(player, datum)) {
        expected = STF_ERROR_NEVER_WRITTEN;
        status = stf_host(ctx, never_runs, stf_in(handle));
    } else if (s->flavour == 0) {
        expected = STF_ERROR_INVALID_HANDLE;
        status = stf_host(ctx, never_runs, stf_out(handle), stf_scratch(8), stf_in(player->stale));
    } else {
        expected = STF_ERROR_LAUNCH_SHAPE;
        status = stf_kernel(ctx, k_nothing, stf_grid(1, 0));
    }
    player_trace(player, "a task that is refused: %s\n", stf_status_text(expected));
    if (player->is_automatic)
        player_follow_cut(player);
    if (player->failure == STF_OK)
        player->failure = expected;
    assert_status(ctx, status, player->failure);
}

static const struct kind acquire_kind = {"acquire", play_acquire, .may_submit = true};
static const struct kind read_kind = {"read", play_read, .may_submit = true};
static const struct kind flush_kind = {"flush", play_flush, .may_submit = true};
static const struct kind mistake_kind = {"mistake", .play = play_mistake};

bool draw_acquire(struct author *a) {
    return add_call(a, &acquire_kind);
}

bool draw_read(struct author *a) {
    return add_call(a, &read_kind);
}

bool draw_flush(struct author *a) {
    return add_call(a, &flush_kind);
}

bool draw_mistake(struct author *a) {
    return add_call(a, &mistake_kind);
}
