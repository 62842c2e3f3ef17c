/* Tiles: where they lie, how they are ordered against their whole, and their handles. */
#include "stream_steps.h"

static stf_tiles split(stf_context *ctx, stf_data data, size_t n0, size_t n1) {
    const stf_tiles tiles = stf_data_split(ctx, data, n0, n1, 0, 0);
    if (stf_data_is_null(tiles.whole))
        fail_msg("%s", stf_error_message(ctx));
    return tiles;
}

static void ragged_tiles_of_a_matrix_spare_its_padding(void **state) {
    enum { ROWS = 7, COLUMNS = 5, LEADING = 9, WORDS = LEADING * COLUMNS };
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, WORDS, 0);
        stf_data matrix = stf_data_wrap_shape(
            f->ctx, memory, ((stf_shape){WORD, 2, {ROWS, COLUMNS}, {1, LEADING}, {0}}));
        const stf_tiles tiles = split(f->ctx, matrix, 3, 2);
        assert_memory_equal(tiles.count, ((size_t[]){3, 3, 1, 1}), sizeof tiles.count);
        for (uint32_t t = 0; t < 9; t++) {
            stf_data tile = tile_at(f->ctx, tiles, t % 3, t / 3);
            stream_add(f->ctx, t % CAPTURE_KINDS, tile, 100 * t);
            if (t % 2)
                assert_ok(f->ctx, stf_host(f->ctx, add_to_columns, stf_value(uint32_t, 1000),
                                           stf_inout(tile)));
        }
        destroy(f->ctx, matrix);
        uint32_t words[WORDS];
        copy_memory(words, memory, sizeof words);
        for (uint32_t i = 0; i < WORDS; i++) {
            const uint32_t t = i % LEADING / 3 + i / LEADING / 2 * 3;
            assert_int_equal(words[i], i % LEADING < ROWS ? i + 100 * t + t % 2 * 1000 : i);
        }
    }
}

static void tiles_in_four_dimensions_cover_each_element_once(void **state) {
    struct fixture *f = *state;
    const stf_shape shape = stf_shape_4d(3, 4, 3, 2, WORD);
    stf_data whole = stf_data_wrap_shape(f->ctx, alloc_ramp(f, MEMORY_PAGEABLE, 72, 0), shape);
    const stf_tiles tiles = stf_data_split(f->ctx, whole, 2, 3, 2, 1);
    assert_memory_equal(tiles.count, ((size_t[]){2, 2, 2, 2}), sizeof tiles.count);
    for (size_t t = 0; t < 16; t++)
        stream_add(f->ctx, STF_CAPTURE_PURE,
                   stf_tile(f->ctx, tiles, t & 1, t >> 1 & 1, t >> 2 & 1, t >> 3), 1);
    assert_ramp(f->ctx, whole, 1, 1);

    stf_shape corner;
    assert_ok(f->ctx, stf_data_get_shape(f->ctx, stf_tile(f->ctx, tiles, 1, 1, 0, 1), &corner));
    assert_memory_equal(corner.extent, ((size_t[]){1, 1, 2, 1}), sizeof corner.extent);
    assert_memory_equal(corner.stride, ((size_t[]){1, 3, 12, 36}), sizeof corner.stride);
}

static void the_whole_and_each_split_are_ordered_against_each_other(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data source = create_ramp(ctx, N, 1);
    stf_data x = create_words(ctx, N);
    stf_data before = create_words(ctx, N / 2);
    const stf_tiles halves = split(ctx, x, N / 2, 0);
    const stf_tiles thirds = split(ctx, x, N / 3 + 1, 0);
    slow_copy(ctx, x, source);
    for (size_t i = 0; i < 2; i++)
        multiply(ctx, tile_at(ctx, halves, i, 0), 2);
    slow_copy(ctx, before, tile_at(ctx, halves, 1, 0));
    for (size_t i = 0; i < 3; i++)
        (i == 1 ? host_add : add)(ctx, tile_at(ctx, thirds, i, 0), 1);
    multiply(ctx, x, 5);
    assert_ramp(ctx, x, 15, 10);
    assert_ramp(ctx, before, 2 + N, 2);
}

static void writing_a_tile_keeps_the_others(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        stf_data x = wrap_ramp(f, kind, N, 0);
        const stf_tiles tiles = split(f->ctx, x, N / 4, 0);
        iota(f->ctx, tile_at(f->ctx, tiles, 1, 0), 1000);
        assert_ok(f->ctx,
                  stf_copy(f->ctx, tile_at(f->ctx, tiles, 3, 0), tile_at(f->ctx, tiles, 1, 0)));
        stf_view view;
        stf_data acquired = tile_at(f->ctx, tiles, 2, 0);
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_out(acquired), &view));
        for (uint32_t i = 0; i < N / 4; i++)
            ((uint32_t *)view.ptr)[i] = 2000 + i;
        assert_status(f->ctx, stf_data_acquire(f->ctx, stf_in(x), &view), STF_ERROR_ACQUIRED);
        assert_ok(f->ctx, stf_data_release(f->ctx, acquired));
        add(f->ctx, x, 1);
        const uint32_t firsts[] = {1, 1001, 2001, 1001};
        for (size_t i = 0; i < COUNT_OF(firsts); i++)
            assert_ramp(f->ctx, tile_at(f->ctx, tiles, i, 0), firsts[i], 1);
    }
}

static void other_sizes_and_positions_are_hits(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t size = 4; size < 12; size++) {
        stf_data x = create_words(ctx, 2 * size - 1);
        const stf_tiles tiles = split(ctx, x, size, 0);
        iota(ctx, x, 0);
        for (size_t i = 0; i < 2; i++) {
            stf_data tile = tile_at(ctx, tiles, (i + size) % 2, 0);
            stream_add(ctx, STF_CAPTURE_PURE, tile, 1);
            multiply(ctx, tile, 3);
        }
        assert_int_equal(submit_hits(ctx), size != 4);
        assert_ramp(ctx, x, 3, 3);
        destroy(ctx, x);
    }
}

static void a_temporary_may_be_split(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data result = create_words(ctx, N);
    for (uint32_t epoch = 0; epoch < 3; epoch++) {
        stf_data temporary = create_words(ctx, N);
        const stf_tiles tiles = split(ctx, temporary, N / 4, 0);
        for (uint32_t i = 0; i < 4; i++)
            iota(ctx, tile_at(ctx, tiles, i, 0), epoch + i * (uint32_t)N / 4);
        slow_copy(ctx, result, temporary);
        destroy(ctx, temporary);
        assert_int_equal(submit_hits(ctx), epoch != 0);
        assert_ramp(ctx, result, epoch, 1);
    }
}

static void check_stale(stf_context *ctx, stf_tiles tiles, stf_data tile) {
    assert_true(stf_data_is_null(stf_tile(ctx, tiles, 0, 0, 0, 0)));
    assert_int_equal(stf_error_status(ctx), STF_ERROR_INVALID_HANDLE);
    assert_status(ctx, stf_data_get_shape(ctx, tile, &(stf_shape){0}), STF_ERROR_INVALID_HANDLE);
    assert_message(ctx, "destroyed or unsplit");
}

static void a_tile_lasts_until_its_datum_is_unsplit_or_destroyed(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_tiles tiles = split(ctx, x, 0, 0);
    stf_data tile = tile_at(ctx, tiles, 0, 0);
    const stf_data again = tile_at(ctx, split(ctx, x, N + 1, 1), 0, 0);
    assert_memory_equal(&again, &tile, sizeof tile);
    assert_status(ctx, stf_data_destroy(ctx, tile), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "a tile ends only when");
    assert_status(ctx, stf_data_unsplit(ctx, tile), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "the handle is a tile's");

    add(ctx, tile, 1);
    assert_ok(ctx, stf_data_unsplit(ctx, x));
    check_stale(ctx, tiles, tile);
    tiles = split(ctx, x, 0, 0);
    tile = tile_at(ctx, tiles, 0, 0);
    multiply(ctx, tile, 2);
    assert_ramp(ctx, x, 2, 2);
    destroy(ctx, x);
    check_stale(ctx, tiles, tile);
}

static void check_unsplittable(stf_context *ctx, stf_data data, size_t n1, stf_status status,
                               const char *text) {
    const stf_tiles tiles = stf_data_split(ctx, data, 1, n1, 0, 0);
    assert_true(stf_data_is_null(tiles.whole));
    assert_int_equal(stf_error_status(ctx), status);
    assert_message(ctx, text);
    submit(ctx);

    /* A task that is given the null tile says what went wrong first. */
    const stf_data tile = stf_tile(ctx, tiles, 0, 0, 0, 0);
    assert_status(ctx, stf_fill(ctx, tile, stf_value(uint32_t, 0)), STF_ERROR_INVALID_HANDLE);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_HANDLE);
    assert_message(ctx, text);
}

static void bad_splits_and_positions_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    const stf_tiles tiles = split(ctx, x, N / 4, 0);
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    check_unsplittable(ctx, stf_data_token(ctx), 0, invalid, "cannot be split");
    check_unsplittable(ctx, x, 2, invalid, "n1 is 2, but its rank is 1");
    check_unsplittable(ctx, tile_at(ctx, tiles, 0, 0), 0, invalid, "cannot be split");
    check_unsplittable(ctx, create_words(ctx, (1 << 24) + 1), 0, STF_ERROR_TOO_LARGE,
                       "the limit is 2^24");

    assert_true(stf_data_is_null(stf_tile(ctx, tiles, 4, 0, 0, 0)));
    assert_int_equal(stf_error_status(ctx), invalid);
    assert_message(ctx, "dimension 0 is 4, but there are 4 tiles");
    assert_true(stf_data_is_null(stf_tile(ctx, tiles, 0, 0, 0, 1)));
    assert_message(ctx, "dimension 3 is 1");
    assert_int_equal(split(ctx, create_words(ctx, 0), 4, 0).count[0], 0);

    destroy(ctx, x);
    check_unsplittable(ctx, x, 0, STF_ERROR_INVALID_HANDLE, "is stale");
}

static void a_tile_obeys_its_datums_rules(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    stf_data unwritten = tile_at(ctx, split(ctx, create_words(ctx, N), 10, 0), 1, 0);
    stf_data table = stf_data_wrap_const(ctx, alloc_ramp(f, MEMORY_PAGEABLE, N, 0), N, WORD);
    stf_data constant = tile_at(ctx, split(ctx, table, 10, 0), 1, 0);
    assert_status(ctx, stf_copy(ctx, create_words(ctx, 10), unwritten), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_fill(ctx, constant, stf_value(uint32_t, 0)), STF_ERROR_READ_ONLY);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_READ_ONLY);
    assert_ok(ctx, stf_copy(ctx, unwritten, constant));
    assert_ramp(ctx, unwritten, 10, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(ragged_tiles_of_a_matrix_spare_its_padding),
        TEST(tiles_in_four_dimensions_cover_each_element_once),
        TEST(the_whole_and_each_split_are_ordered_against_each_other),
        TEST(writing_a_tile_keeps_the_others),
        TEST(other_sizes_and_positions_are_hits),
        TEST(a_temporary_may_be_split),
        TEST(a_tile_lasts_until_its_datum_is_unsplit_or_destroyed),
        TEST(bad_splits_and_positions_are_refused),
        TEST(a_tile_obeys_its_datums_rules),
    };
    RUN_SUITE(argc, argv, tests);
}
