/* Many small epochs, beside much else that the context holds. */
#include "workloads.h"

enum { SHAPE_BITS = 20, CAPPED_DATA = 2 };

/* Every other one is made again, in the slot that it left. */
void many_recordings(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data x = create_ramp(ctx, 1, 0);
    stf_recording *recordings = fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof *recordings);
    for (size_t stride = 1; stride <= 2; stride++) {
        for (size_t i = 0; i < n; i += stride) {
            assert_ok(ctx, stf_recording_destroy(ctx, recordings[i]));
            assert_ok(ctx, stf_recording_begin(ctx));
            add(ctx, x, (uint32_t)(stride * i));
            assert_ok(ctx, stf_recording_end(ctx, &recordings[i]));
        }
    }
    uint32_t model = 0;
    for (uint32_t i = 0; i < n; i++) {
        assert_ok(ctx, stf_recording_launch(ctx, recordings[i]));
        model += i % 2 == 0 ? 2 * i : i;
    }
    assert_int_equal(read_word(ctx, x), model);
}

/* An epoch that adds 1 to `x`, with a structure of its own for each number. */
static void run_numbered(stf_context *ctx, stf_data x, stf_data token, size_t number) {
    stf_arg args[SHAPE_BITS];
    for (unsigned bit = 0; bit < SHAPE_BITS; bit++)
        args[bit] = number >> bit & 1 ? stf_out(token) : stf_in(token);
    assert_ok(ctx, record_nothing(ctx, args, SHAPE_BITS));
    add(ctx, x, 1);
    submit(ctx);
}

static stf_data fill_cache(stf_context *ctx, stf_data token, size_t n) {
    const stf_cache_params boundless = {.max_entries = SIZE_MAX, .max_bytes = SIZE_MAX};
    assert_ok(ctx, stf_cache_configure(ctx, &boundless));
    const stf_data x = create_words(ctx, 1);
    iota(ctx, x, 0);
    submit(ctx);
    for (size_t i = 0; i < 2 * n; i++)
        run_numbered(ctx, x, token, i / 2);
    assert_int_equal(counters_of(ctx).cache_entries, n + 1);
    return x;
}

void many_cache_entries(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data token = stf_data_token(ctx);
    const stf_data x = fill_cache(ctx, token, n);
    for (size_t i = 0; i < n; i++)
        run_numbered(ctx, x, token, i);
    assert_int_equal(counters_of(ctx).hits, 2 * n);
    assert_int_equal(read_word(ctx, x), 3 * n);
}

/* Each destroy has to find the one graph that copies the datum. */
void wraps_beside_a_large_cache(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    fill_cache(ctx, stf_data_token(ctx), n);
    uint32_t *memory = alloc_ramp(f, MEMORY_PINNED, 1, 0);
    for (size_t i = 0; i < n; i++) {
        const stf_data wrapped = wrap_words(ctx, memory, 1);
        add(ctx, wrapped, 1);
        destroy(ctx, wrapped);
    }
    assert_int_equal(*memory, n);
}

/* Only a few of the inputs fit on the device, so it runs out again and again. */
void data_under_a_cap(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data *inputs = wrap_each_word(f, alloc_ramp(f, MEMORY_PAGEABLE, n, 0), n);
    const stf_data total = create_words(ctx, 1);
    assert_ok(ctx, stf_memory_cap(ctx, (CAPPED_DATA + 1) * WORD));
    iota(ctx, total, 0);
    for (size_t i = 0; i < n; i++) {
        accumulate(ctx, total, inputs[i]);
        submit(ctx);
    }
    assert_int_equal(read_word(ctx, total), (uint32_t)(n * (n - 1) / 2));
    assert_true(counters_of(ctx).peak_device_bytes <= (CAPPED_DATA + 1) * WORD);
}

/* All tiles of `whole` are in the window at once, for which the other datum makes way. */
static void spill_tiles(struct fixture *f, size_t n, bool in_regions) {
    enum { TILE = 64 };
    stf_context *ctx = f->ctx;
    const stf_data whole = create_ramp(ctx, n * TILE, 0), other = create_ramp(ctx, n * TILE, 0);
    const stf_tiles tiles = stf_data_split(ctx, whole, TILE, 0, 0, 0);
    assert_ok(ctx, stf_memory_cap(ctx, (n + 1) * TILE * WORD));
    add(ctx, other, 1);
    if (!in_regions)
        add(ctx, whole, 1);
    for (size_t i = 0; i < n; i++)
        add(ctx, cell(ctx, tiles, i), 1);
    for (size_t i = 0; in_regions && i < n; i++)
        stf_repeat(ctx, 1) add(ctx, cell(ctx, tiles, i), 1);
    assert_ramp(ctx, whole, 2, 1);
}

void spilling_tiles_that_came_together(struct fixture *f, size_t n) {
    spill_tiles(f, n, false);
}

void spilling_tiles_in_many_regions(struct fixture *f, size_t n) {
    spill_tiles(f, n, true);
}
