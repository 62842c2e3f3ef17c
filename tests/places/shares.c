/* Data that are distributed over devices, each of which has memory for only its share. */
#include "random/dice.h"
#include "whereabouts.h"

enum {
    DEVICES = 4,
    WIDTH = 256,
    HEIGHT = 256,
    CELLS = WIDTH * HEIGHT,
    ROW_BYTES = WIDTH * sizeof(uint32_t),
    BYTES = HEIGHT * ROW_BYTES,
    COUNTER_BYTES = 32 << 10 /* which device 0 has for all loops */
};

STF_LOOP(count_up, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });
STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });
STF_LOOP(mean, (i, j), (STF_NEAR(uint32_t, u, 0, 1), STF_EACH_OUT(uint32_t, v)),
         { *v = (STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1)) / 2; });
STF_LOOP(pull, (i, j), (STF_NEAR(uint32_t, u, 0, (-3, 2)), STF_EACH_INOUT(uint32_t, v)),
         { *v = 3 * *v + STF_AT(u, i, j - 3) + 5 * STF_AT(u, i, j + 2); });

static stf_data create_plate(stf_context *ctx) {
    return stf_data_create_shape(ctx, stf_shape_2d(WIDTH, HEIGHT, WORD));
}

static void step_all(stf_context *ctx, stf_data x) {
    assert_ok(ctx, stf_run(ctx, step, stf_range(CELLS), x));
}

static void a_device_holds_its_share_and_its_halo(void **state) {
    require_cuda();
    for (unsigned parts = DEVICES; parts <= 4 * DEVICES; parts *= 4) {
        stf_context *ctx = create_with_devices(*state, DEVICES, true);
        const stf_data u = create_plate(ctx);
        const stf_data v = stf_data_create_shape(ctx, stf_shape_2d(WIDTH, HEIGHT - 2, WORD));
        const stf_data warm_up = create_words(ctx, DEVICES);
        stf_on(ctx, stf_place_blocked())
            assert_ok(ctx, stf_run(ctx, count_up, stf_range(DEVICES), warm_up));
        submit(ctx);
        const size_t before = counters_of(ctx).device_bytes;
        stf_on(ctx, stf_place_cyclic(CELLS / parts))
            assert_ok(ctx, stf_run(ctx, count_up, stf_range(CELLS), u));
        submit(ctx);
        assert_int_equal(counters_of(ctx).device_bytes - before, BYTES);

        /* Its parts lie one row further on, so each reads two rows of the next. */
        assert_ok(ctx, stf_data_set_origin(ctx, v, 0, 1, 0, 0));
        stf_on(ctx, stf_place_cyclic(HEIGHT / parts))
            assert_ok(ctx, stf_run(ctx, mean, stf_box_of(ctx, v), u, v));
        assert_ramp(ctx, v, WIDTH, 1);
        assert_ramp(ctx, u, 0, 1);
        assert_int_equal(counters_of(ctx).device_bytes - before,
                         2 * BYTES - 2 * ROW_BYTES + (parts - 1) * 2 * ROW_BYTES);
    }
}

static void a_datum_need_fit_no_one_device(void **state) {
    require_cuda();
    struct fixture *f = *state;
    for (unsigned run = 0; run < 6; run++) {
        stf_context *ctx = create_with_devices(f, DEVICES, run % 2);
        assert_ok(ctx, stf_memory_cap(ctx, BYTES / DEVICES + COUNTER_BYTES));
        uint32_t *memory = alloc_ramp(f, run < 4 ? MEMORY_PAGEABLE : MEMORY_PINNED, CELLS, 0);
        const stf_data x = run < 2 ? create_words(ctx, CELLS) : wrap_words(ctx, memory, CELLS);
        stf_on(ctx, stf_place_blocked()) {
            if (run < 2)
                assert_ok(ctx, stf_run(ctx, count_up, stf_range(CELLS), x));
            step_all(ctx, x);
            host_add(ctx, x, 1);
            assert_ok(ctx, add_across(ctx, 1, shared_out(stf_inout(x))));
            assert_ramp(ctx, x, 3, 1);
            step_all(ctx, x);
        }
        uint32_t *copy = fixture_alloc(f, MEMORY_PAGEABLE, BYTES);
        assert_ok(ctx, stf_data_read_async(ctx, x, copy, BYTES, &(stf_event){0}));
        finish(ctx);
        assert_memory_ramp(copy, CELLS, 4, 1);

        add(ctx, x, 1);
        assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
        stf_on(ctx, stf_place_blocked()) step_all(ctx, x);
        if (run < 2)
            assert_ramp(ctx, x, 5, 1);
        destroy(ctx, x);
        assert_memory_ramp(memory, CELLS, run < 2 ? 0 : 5, 1);
    }
}

/* An epoch of host tasks alone is not multi-device. */
static void host_tasks_gather_on_no_device(void **state) {
    require_cuda();
    struct fixture *f = *state;
    for (unsigned run = 0; run < 4; run++) {
        stf_context *ctx = create_with_devices(f, DEVICES, run % 2);
        assert_ok(ctx, stf_memory_cap(ctx, BYTES / DEVICES + COUNTER_BYTES + N * WORD));
        const stf_data x = wrap_ramp(f, run < 2 ? MEMORY_PAGEABLE : MEMORY_PINNED, CELLS, 0);
        const stf_data y = create_ramp(ctx, N, 0);
        for (uint32_t round = 1; round <= 3; round++) {
            stf_on(ctx, stf_place_blocked()) step_all(ctx, x);
            submit(ctx);
            if (round == 2)
                assert_ramp(ctx, x, 3, 1);
            if (round == 3)
                add(ctx, y, 1);
            host_add(ctx, x, 1);
            submit(ctx);
        }
        assert_ramp(ctx, x, 6, 1);
    }
}

STF_LOOP(clear_odd, (i), (STF_EACH_OUT(uint32_t, x)), {
    if (i % 2 == 0)
        return;
    *x = 0;
});

STF_LOOP(clear_first, (i), (STF_UPPER_BOUND(i, uint32_t, end), STF_EACH_OUT(uint32_t, x)),
         { *x = 0; });

static void a_point_that_is_skipped_keeps_its_element(void **state) {
    static uint32_t found[CELLS];
    for (unsigned run = 0; run < 4; run++) {
        const bool returns = run < 2;
        stf_context *ctx = create_with_devices(*state, DEVICES, true);
        const stf_data x = create_ramp(ctx, CELLS, 1 - run % 2);
        const stf_data end = create_ramp(ctx, 1, CELLS / 3);
        if (run % 2)
            stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
        submit(ctx);
        stf_on(ctx, stf_place_blocked())
            assert_ok(ctx, returns ? stf_run(ctx, clear_odd, stf_range(CELLS), x)
                                   : stf_run(ctx, clear_first, stf_range(CELLS), end, x));
        assert_ok(ctx, stf_data_read(ctx, x, found, sizeof found));
        for (uint32_t i = 0; i < CELLS; i++)
            assert_int_equal(found[i], (returns ? i % 2 : i < CELLS / 3) ? 0 : i + 1);
    }
}

static void a_share_grows_without_room_for_both_sizes(void **state) {
    require_cuda();
    for (unsigned run = 0; run < 6; run++) {
        stf_context *ctx = create_with_devices(*state, 2, run % 2);
        const stf_data x = create_words(ctx, CELLS);
        assert_ok(ctx, stf_memory_cap(ctx, BYTES + COUNTER_BYTES));
        stf_on(ctx, stf_place_blocked())
            assert_ok(ctx, stf_run(ctx, count_up, stf_range(CELLS), x));
        submit(ctx);
        if (run < 4)
            stf_on(ctx, stf_place_device(run / 2)) add(ctx, x, 1);
        else
            iota(ctx, x, 1);
        assert_ramp(ctx, x, 1, 1);
    }
}

#if TEST_SIM
/* Bit 0 of `run` gives the device that needs all of the datum, and the others how. Returns whether
 * the nth call was reached. */
static bool grow_with_failure(struct fixture *f, unsigned run, uint64_t nth) {
    fixture_restart(f, nth);
    stf_context *ctx = create_with_devices(f, 2, run & 2);
    const stf_data x = create_words(ctx, CELLS);
    assert_ok(ctx, stf_memory_cap(ctx, run & 4 ? BYTES + COUNTER_BYTES : 0));
    stf_on(ctx, stf_place_cyclic(CELLS / 4))
        assert_ok(ctx, stf_run(ctx, count_up, stf_range(CELLS), x));
    submit(ctx);
    stf_on(ctx, stf_place_device(run & 1)) add(ctx, x, 1);
    if (run & 8)
        heap_fail_allocation(nth);
    else
        sim_fail_call(NULL, nth, run & 16 ? cudaErrorMemoryAllocation : cudaErrorUnknown);
    const stf_status status = stf_submit(ctx);
    const bool has_failed = run & 8 ? heap_stop_failing() : sim_stop_failing() != NULL;
    if (status != STF_OK && strstr(stf_error_message(ctx), "ran in part"))
        return true;
    const bool is_pending = counters_of(ctx).pending_tasks != 0;
    const bool has_run = counters_of(ctx).epochs == 2;
    assert_ok(ctx, stf_memory_trim(ctx, true));
    stf_on(ctx, stf_place_blocked()) step_all(ctx, x);
    assert_ramp(ctx, x, 1 + (has_run || is_pending), 1);
    return has_failed;
}

static void a_share_that_fails_to_grow_loses_nothing(void **state) {
    for (unsigned run = 0; run < 24; run++)
        for (uint64_t nth = 1; grow_with_failure(*state, run, nth); nth++)
            continue;
}
#endif

/* Random steps on two plates, beside a model. Their rows are padded, and no multiple of 256 bytes.
 * The other random tests have data too small to be distributed. */

enum { COLUMNS = 37, PITCH = 41, ROWS = 60, STEPS = 40 };

struct game {
    struct fixture *f;
    struct dice dice;
    stf_data data[2];
    cudaStream_t streams[DEVICES];
    uint32_t model[2][ROWS][COLUMNS];
};

STF_LOOP(set, (i, j), (STF_VALUE(uint32_t, salt), STF_EACH_OUT(uint32_t, x)),
         { *x = salt + (uint32_t)(i + 100 * j); });

static stf_place draw_grid(struct dice *dice) {
    const stf_place grids[] = {stf_place_blocked(), stf_place_cyclic(dice_between(dice, 2, 20)),
                               stf_place_tiled(20, dice_between(dice, 5, 30), 0, 0)};
    stf_place grid = DICE_PICK(dice, grids);
    grid.member_count = dice_chance(dice, 60) ? 0 : dice_between(dice, 1, 3);
    for (unsigned m = 0; m < grid.member_count; m++)
        grid.members[m] = (uint8_t)dice_below(dice, DEVICES);
    return grid;
}

static void play_loop(struct game *g, unsigned k) {
    stf_context *ctx = g->f->ctx;
    const bool sets = dice_chance(&g->dice, 30);
    const bool covers = sets && dice_chance(&g->dice, 50);
    const unsigned first = covers ? 0 : dice_between(&g->dice, 3, 30);
    const unsigned end = covers ? ROWS : dice_between(&g->dice, first, ROWS - 2);
    const uint32_t salt = dice_below(&g->dice, 1000);
    const stf_box box = stf_box_2d(0, COLUMNS, first, end);
    stf_on(ctx, draw_grid(&g->dice))
        assert_ok(ctx, sets ? stf_run(ctx, set, box, salt, g->data[k])
                            : stf_run(ctx, pull, box, g->data[!k], g->data[k]));
    for (unsigned j = first; j < end; j++)
        for (unsigned i = 0; i < COLUMNS; i++)
            g->model[k][j][i] =
                sets ? salt + i + 100 * j
                     : 3 * g->model[k][j][i] + g->model[!k][j - 3][i] + 5 * g->model[!k][j + 2][i];
}

static void play_add(struct game *g, unsigned k) {
    stf_context *ctx = g->f->ctx;
    const unsigned rows = dice_chance(&g->dice, 30) ? ROWS : dice_between(&g->dice, 1, 20);
    const unsigned first = dice_below(&g->dice, ROWS / rows) * rows;
    const stf_data part =
        rows == ROWS
            ? g->data[k]
            : tile_at(ctx, stf_data_split(ctx, g->data[k], 0, rows, 0, 0), 0, first / rows);
    const stf_place places[] = {stf_place_host(), stf_place_device(0), stf_place_round_robin(),
                                draw_grid(&g->dice), draw_grid(&g->dice)};
    stf_on(ctx, DICE_PICK(&g->dice, places))
        assert_ok(ctx, add_across(ctx, 1, shared_out(stf_inout(part))));
    for (unsigned j = first; j < first + rows; j++)
        for (unsigned i = 0; i < COLUMNS; i++)
            g->model[k][j][i]++;
}

static void play_region(struct game *g, unsigned k) {
    stf_repeat(g->f->ctx, 1) {
        play_loop(g, k);
        play_loop(g, !k);
    }
}

static void play_recording(struct game *g, unsigned k) {
    stf_context *ctx = g->f->ctx;
    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    play_loop(g, k);
    play_loop(g, !k);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ok(ctx, stf_recording_destroy(ctx, recording));
}

static void play_freeze(struct game *g, unsigned k) {
    stf_context *ctx = g->f->ctx;
    const unsigned device = dice_below(&g->dice, DEVICES);
    const unsigned row = dice_below(&g->dice, ROWS);
    const stf_place places[] = {stf_place_device(device), stf_place_host(), stf_place_managed()};
    const stf_arg access = stf_placed(stf_inout(g->data[k]), DICE_PICK(&g->dice, places));
    stf_view view;
    assert_ok(ctx, stf_data_freeze(ctx, access, g->streams[device], &view));
    select_device(device);
    assert_cuda(
        raw_add(g->streams[device], (uint32_t *)view.ptr + row * view.shape.stride[1], COLUMNS, 1));
    select_device(0);
    assert_ok(ctx, stf_data_unfreeze(ctx, g->data[k], g->streams[device]));
    for (unsigned i = 0; i < COLUMNS; i++)
        g->model[k][row][i]++;
}

static void check_plate(struct game *g, unsigned k, bool is_asynchronous) {
    static uint32_t found[ROWS][COLUMNS];
    stf_context *ctx = g->f->ctx;
    assert_ok(ctx, is_asynchronous
                       ? stf_data_read_async(ctx, g->data[k], found, sizeof found, &(stf_event){0})
                       : stf_data_read(ctx, g->data[k], found, sizeof found));
    finish(ctx);
    if (memcmp(found, g->model[k], sizeof found) != 0)
        fail_msg("with seed %u, plate %u is wrong", (unsigned)g->dice.seed, k);
}

static void play(struct game *g) {
    stf_context *ctx = create_with_devices(g->f, DEVICES, dice_chance(&g->dice, 50));
    stf_shape shape = stf_shape_2d(COLUMNS, ROWS, WORD);
    shape.stride[1] = PITCH;
    if (dice_chance(&g->dice, 50)) /* which holds both plates, and nothing while one grows */
        assert_ok(ctx, stf_memory_cap(ctx, WORD * 2 * PITCH * ROWS + COUNTER_BYTES));
    for (unsigned k = 0; k < 2; k++) {
        const enum memory_kind kind = dice_below(&g->dice, wrappable_kinds());
        g->data[k] = stf_data_wrap_shape(ctx, alloc_ramp(g->f, kind, PITCH * ROWS, 0), shape);
        for (unsigned cell = 0; cell < ROWS * COLUMNS; cell++)
            g->model[k][cell / COLUMNS][cell % COLUMNS] = cell / COLUMNS * PITCH + cell % COLUMNS;
    }
    for (unsigned device = 0; world_has_cuda() && device < DEVICES; device++)
        g->streams[device] = stream_on(g->f, device);
    for (unsigned turn = 0; turn < STEPS; turn++) {
        const unsigned k = dice_below(&g->dice, 2);
        (dice_chance(&g->dice, 65) ? play_loop : play_add)(g, k);
        if (dice_chance(&g->dice, 15))
            (dice_chance(&g->dice, 50) ? play_region : play_recording)(g, k);
        if (dice_chance(&g->dice, 5) && world_has_cuda())
            play_freeze(g, k);
        if (dice_chance(&g->dice, 50))
            submit(ctx);
        if (dice_chance(&g->dice, 15))
            check_plate(g, k, dice_chance(&g->dice, 30));
        if (dice_chance(&g->dice, 15))
            assert_ok(ctx, stf_memory_trim(ctx, true));
    }
    for (unsigned k = 0; k < 2; k++)
        check_plate(g, k, false);
}

static void random_steps_match_a_model(void **state) {
    static struct game game;
    const uint64_t first = world_setting("STF_RANDOM_SEED", 1);
    const uint64_t count = world_setting("STF_RANDOM_COUNT", TEST_SIM ? 150 : 30);
    for (uint64_t seed = first; seed < first + count; seed++) {
        fixture_restart(*state, seed);
        game.f = *state;
        game.dice = (struct dice){seed, 0};
        play(&game);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_device_holds_its_share_and_its_halo),
        BARE_TEST(a_datum_need_fit_no_one_device),
        BARE_TEST(host_tasks_gather_on_no_device),
        BARE_TEST(a_point_that_is_skipped_keeps_its_element),
        BARE_TEST(a_share_grows_without_room_for_both_sizes),
#if TEST_SIM
        BARE_TEST(a_share_that_fails_to_grow_loses_nothing),
#endif
        BARE_TEST(random_steps_match_a_model),
    };
    RUN_SUITE(argc, argv, tests);
}
