/* Loops and launches that are split among devices. */
#include "whereabouts.h"

#include <math.h>

enum { ROWS = 13, COLUMNS = 11, CELLS = ROWS * COLUMNS, GRIDS = 7 };

STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });
STF_LOOP(count_up, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });
STF_LOOP(twice, (i), (STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)), { *y = 2 * x; });
STF_LOOP(blur, (i, j), (STF_IN(uint32_t, u), STF_EACH_OUT(uint32_t, v)), {
    *v = STF_AT(u, i - 1, j) + 3 * STF_AT(u, i + 1, j) + 5 * STF_AT(u, i, j - 1) +
         7 * STF_AT(u, i, j + 1) + (uint32_t)(i + 100 * j);
});
STF_LOOP(series, (i), (STF_SUM(double, sum)), { *sum += 1.0 / (double)(i + 1); });

STF_DEFINITIONS(
    bounds, typedef struct { uint32_t low, high; } range; static inline range no_range(void) {
        range none = {UINT32_MAX, 0};
        return none;
    } static inline range widen(range a, range b) {
        range both = {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
        return both;
    });
STF_LOOP_USING(survey, (bounds), (i),
               (STF_EACH_IN(uint32_t, x), STF_ACCUMULATE(STF_SUM(uint32_t, sum)),
                STF_MAX(uint32_t, top), STF_REDUCE(range, seen, widen, no_range())),
               {
                   range own = {x, x};
                   *sum += x;
                   *top = x > *top ? x : *top;
                   *seen = widen(*seen, own);
               });

STF_LAUNCH(total,
           (STF_VALUE(int64_t, n), STF_IN(uint32_t, x), STF_SUM(uint32_t, sum),
            STF_SUM(uint32_t, again)),
           {
               STF_FOR(i, STF_CYCLIC(STF_THREAD, STF_BLOCKED(STF_BLOCK, stf_span_of(0, n)))) *sum +=
                   x[i];
               STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, n))) *again += x[i];
           });
STF_LAUNCH(meet, (STF_SUM(uint32_t, sum)), { STF_SYNC_GRID(); });

static stf_place grid(unsigned number) {
    stf_place some = stf_place_blocked();
    some.member_count = 5;
    memcpy(some.members, (uint8_t[]){2, 1, 2, 2, 1}, 5);
    const stf_place grids[GRIDS] = {
        stf_place_blocked(),         stf_place_cyclic(0),         stf_place_cyclic(3),       some,
        stf_place_tiled(4, 3, 0, 0), stf_place_tiled(5, 0, 0, 0), stf_place_cyclic(SIZE_MAX)};
    return grids[number];
}

static uint64_t tasks_of(stf_context *ctx, stf_place place, int64_t points, stf_data x) {
    stf_on(ctx, place) assert_ok(ctx, stf_run(ctx, step, stf_range(points), x));
    const uint64_t tasks = counters_of(ctx).pending_tasks;
    submit(ctx);
    return tasks;
}

static void partitioners_make_the_parts_they_promise(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 4, true);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_int_equal(tasks_of(ctx, stf_place_blocked(), N, x), 4);
    assert_int_equal(tasks_of(ctx, stf_place_cyclic(0), N, x), 16);
    assert_int_equal(tasks_of(ctx, stf_place_cyclic(7), N, x), 15);
    assert_int_equal(tasks_of(ctx, stf_place_tiled(30, 0, 0, 0), N, x), 4);
    assert_int_equal(tasks_of(ctx, stf_place_blocked(), 0, x), 1);
    assert_ramp(ctx, x, 4, 1);
    assert_int_equal(tasks_of(ctx, stf_place_blocked(), 3, x), 3);
}

static void per_element_data_stay_partitioned(void **state) {
    for (unsigned g = 0; g < GRIDS; g++) {
        stf_context *ctx = create_with_devices(*state, 3 + g % 2 * 5, g % 3);
        const stf_data x = create_words(ctx, N);
        stf_on(ctx, grid(g)) {
            assert_ok(ctx, stf_run(ctx, count_up, stf_range(N), x));
            for (int epoch = 0; epoch < 3; epoch++) {
                assert_ok(ctx, stf_run(ctx, twice, stf_range(N), x, x));
                assert_true(submit_hits(ctx) || epoch < 2);
            }
        }
        assert_int_equal(traffic_of(ctx), 0);
        assert_ramp(ctx, x, 0, 8);
    }
}

static void blur_here(const uint32_t *u, uint32_t *v, size_t pitch) {
    for (size_t j = 1; j < COLUMNS - 1; j++)
        for (size_t i = 1, at = j * pitch + 1; i < ROWS - 1; i++, at++)
            v[at] = u[at - 1] + 3 * u[at + 1] + 5 * u[at - pitch] + 7 * u[at + pitch] +
                    (uint32_t)(i - 1 + 100 * (j - 1));
}

/* The data have a halo, and gaps that must stay as they are. */
static void a_stencil_sees_its_whole_input(void **state) {
    enum { PITCH = ROWS + 2, WORDS = PITCH * COLUMNS };
    struct fixture *f = *state;
    for (unsigned g = 0; g < 2 * GRIDS; g++) {
        stf_context *ctx = create_with_devices(f, 3, g % 2);
        stf_shape shape = stf_shape_2d(ROWS, COLUMNS, WORD);
        shape.stride[1] = PITCH;
        uint32_t *memory[2];
        uint32_t *model[2];
        stf_data data[2];
        for (unsigned k = 0; k < 2; k++) {
            memory[k] = alloc_ramp(f, (g / 2 + 2 * k) % wrappable_kinds(), WORDS, 9 * k);
            model[k] = alloc_ramp(f, MEMORY_PAGEABLE, WORDS, 9 * k);
            data[k] = stf_data_wrap_shape(ctx, memory[k], shape);
            assert_ok(ctx, stf_data_set_origin(ctx, data[k], -1, -1, 0, 0));
        }
        const stf_box inside = stf_interior(stf_box_of(ctx, data[0]), 1);
        for (int sweep = 0; sweep < 5; sweep++) {
            stf_on(ctx, grid(g / 2))
                assert_ok(ctx, stf_run(ctx, blur, inside, data[sweep % 2], data[!(sweep % 2)]));
            blur_here(model[sweep % 2], model[!(sweep % 2)], PITCH);
            if (sweep == 2)
                submit(ctx);
        }
        for (unsigned k = 0; k < 2; k++) {
            uint32_t found[WORDS];
            destroy(ctx, data[k]);
            copy_memory(found, memory[k], sizeof found);
            assert_memory_equal(found, model[k], sizeof found);
        }
    }
}

#if TEST_SIM
/* By the simulation's clock. No part may wait for another's kernel, also for its copies. */
static void parts_run_side_by_side(void **state) {
    enum { SWEEPS = 4, KERNEL_US = 1000 };
    for (int peers = 0; peers < 2; peers++) {
        stf_context *ctx = create_with_devices(*state, 4, peers);
        stf_data data[2];
        for (int k = 0; k < 2; k++) {
            data[k] = stf_data_create_shape(ctx, stf_shape_2d(ROWS, COLUMNS, WORD));
            assert_ok(ctx, stf_fill(ctx, data[k], stf_value(uint32_t, 1)));
        }
        sim_set_kernel_cost("stf_loop_blur", KERNEL_US);
        const stf_box inside = stf_interior(stf_box_of(ctx, data[0]), 1);
        for (int sweep = 0; sweep < SWEEPS; sweep++)
            stf_on(ctx, stf_place_blocked())
                assert_ok(ctx, stf_run(ctx, blur, inside, data[sweep % 2], data[!(sweep % 2)]));
        const float us = time_epoch_us(ctx);
        assert_true(us >= SWEEPS * KERNEL_US && us < (SWEEPS + 1) * KERNEL_US);
    }
}
#endif

static void one_index_runs_through_a_matrix_and_its_tiles(void **state) {
    for (unsigned g = 0; g < GRIDS; g++) {
        stf_context *ctx = create_with_devices(*state, 3, g % 2);
        const stf_data x = stf_data_create_shape(ctx, stf_shape_2d(ROWS, COLUMNS, WORD));
        const stf_tiles halves = stf_data_split(ctx, x, 0, 6, 0, 0);
        stf_on(ctx, grid(g)) assert_ok(ctx, stf_run(ctx, count_up, stf_range(CELLS), x));
        stf_on(ctx, grid((g + 1) % GRIDS)) {
            for (int64_t t = 0; t < 2; t++)
                assert_ok(ctx, stf_run(ctx, step, stf_range((6 - t) * ROWS),
                                       stf_tile(ctx, halves, 0, t, 0, 0)));
        }
        assert_ramp(ctx, x, 1, 1);
    }
}

static void reductions_combine_their_parts(void **state) {
    for (unsigned g = 0; g < GRIDS; g++) {
        stf_context *ctx = create_with_devices(*state, 3, g % 2);
        const stf_data x = create_ramp(ctx, N, 10);
        const stf_data sum = create_ramp(ctx, 1, 1000);
        const stf_data top = create_words(ctx, 1);
        const stf_data seen = stf_data_scalar(ctx, sizeof(range));
        range found = {0};
        stf_on(ctx, grid(g)) {
            assert_ok(ctx, stf_run(ctx, survey, stf_range(0), x, sum, top, seen));
            assert_int_equal(read_word(ctx, top), 0);
            for (int i = 0; i < 2; i++)
                assert_ok(ctx, stf_run(ctx, survey, stf_range(N), x, sum, top, seen));
        }
        assert_int_equal(read_word(ctx, sum), 1000 + N * (N - 1) + 20 * N);
        assert_int_equal(read_word(ctx, top), N + 9);
        assert_ok(ctx, stf_data_read(ctx, seen, &found, sizeof found));
        assert_true(found.low == 10 && found.high == N + 9);
    }
}

static void a_reduction_has_the_same_bits_on_any_members(void **state) {
    enum { TERMS = 20000 };
    double sums[6];
    for (unsigned run = 0; run < COUNT_OF(sums); run++) {
        stf_context *ctx = create_with_devices(*state, 2 + run, run % 2);
        const stf_data sum = stf_data_scalar(ctx, sizeof(double));
        stf_on(ctx, stf_place_cyclic(3000))
            assert_ok(ctx, stf_run(ctx, series, stf_range(TERMS), sum));
        assert_ok(ctx, stf_data_read(ctx, sum, &sums[run], sizeof *sums));
        assert_memory_equal(&sums[run], &sums[0], sizeof *sums);
    }
    assert_true(fabs(sums[0] - log(TERMS) - 0.5772156649) < 1e-4);
}

static void a_launch_counts_the_blocks_of_all_parts(void **state) {
    for (unsigned g = 0; g < GRIDS; g++) {
        stf_context *ctx = create_with_devices(*state, 3, true);
        const stf_data x = create_ramp(ctx, N, 0);
        const stf_data sums[] = {create_words(ctx, 1), create_words(ctx, 1)};
        const stf_widths widths = stf_widths_of(g < 2 ? 0 : 10, 3, 0);
        stf_on(ctx, grid(g)) assert_ok(ctx, stf_run(ctx, total, widths, N, x, sums[0], sums[1]));
        if (world_has_cuda() && g == 0)
            assert_int_equal(counters_of(ctx).pending_tasks, 3 + 2);
        assert_int_equal(read_word(ctx, sums[0]), N * (N - 1) / 2);
        assert_int_equal(read_word(ctx, sums[1]), N * (N - 1) / 2);
    }
}

static void a_loop_from_text_is_split_and_takes_data_at_a_place(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, false);
    const stf_param params[] = {
        {.kind = STF_PARAM_EACH_INOUT, .type = "uint32_t", .name = "x", .size = WORD},
        {.kind = STF_PARAM_MIN, .type = "uint32_t", .name = "low", .size = WORD}};
    const stf_loop_source source = {.indices = "i",
                                    .params = params,
                                    .param_count = 2,
                                    .body = "*x += 2; if (*x < *low) *low = *x;"};
    stf_loop_params call = {.box = stf_range(N)};
    assert_ok(ctx, stf_loop_create(ctx, &source, &call.loop));
    const stf_data x = create_ramp(ctx, N, 5);
    const stf_data low = create_words(ctx, 1);
    const stf_arg args[] = {stf_placed(stf_inout(x), stf_place_host()), stf_out(low)};
    stf_on(ctx, stf_place_blocked()) assert_ok(ctx, stf_record_loop(ctx, &call, args, 2));
    submit(ctx);
    assert_int_equal(traffic_of(ctx), 2 * WORD); /* the results of two parts */
    assert_ok(ctx, stf_loop_destroy(ctx, call.loop));
    assert_int_equal(read_word(ctx, low), 7);
    assert_ramp(ctx, x, 7, 1);
}

static void what_cannot_be_split_is_refused_by_name(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_data x = create_ramp(ctx, 2000, 0);
    const stf_data unwritten = create_words(ctx, N);
    const stf_data sum = create_words(ctx, 1);
    stf_on(ctx, stf_place_cyclic(1)) {
        check_refused(ctx, stf_run(ctx, meet, stf_widths_of(2, 1, 0), sum),
                      STF_ERROR_INVALID_ARGUMENT, "synchronises its grid");
        assert_message(ctx, "task 1 'meet'");
        check_refused(ctx, stf_run(ctx, step, stf_range(2000), x), STF_ERROR_TOO_LARGE,
                      "2000 parts");
        check_refused(ctx, stf_run(ctx, twice, stf_range(N + 1), x, unwritten), STF_ERROR_SIGNATURE,
                      "smaller than the box");
        check_refused(ctx, stf_run(ctx, twice, stf_range(N), unwritten, x), STF_ERROR_NEVER_WRITTEN,
                      "never written");
    }
    assert_ramp(ctx, x, 0, 1);
}

static int refuse_to_run(const stf_host_call *call) {
    (void)call;
    return 1;
}

static void a_grid_that_covers_a_datum_needs_no_contents(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = wrap_ramp(*state, MEMORY_PINNED, N, 7);
    stf_on(ctx, stf_place_device(1)) {
        add(ctx, x, 1);
        assert_ok(ctx, stf_stream(ctx, refuse_to_run, stf_inout(x)));
    }
    assert_int_not_equal(stf_submit(ctx), STF_OK);
    stf_on(ctx, stf_place_blocked()) {
        check_refused(ctx, stf_run(ctx, count_up, stf_range(N - 1), x), STF_ERROR_NEVER_WRITTEN,
                      "only in part");
        assert_ok(ctx, stf_run(ctx, count_up, stf_range(N), x));
    }
    assert_ramp(ctx, x, 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(partitioners_make_the_parts_they_promise),
        BARE_TEST(per_element_data_stay_partitioned),
        BARE_TEST(a_stencil_sees_its_whole_input),
#if TEST_SIM
        BARE_TEST(parts_run_side_by_side),
#endif
        BARE_TEST(one_index_runs_through_a_matrix_and_its_tiles),
        BARE_TEST(reductions_combine_their_parts),
        BARE_TEST(a_reduction_has_the_same_bits_on_any_members),
        BARE_TEST(a_launch_counts_the_blocks_of_all_parts),
        BARE_TEST(a_loop_from_text_is_split_and_takes_data_at_a_place),
        BARE_TEST(what_cannot_be_split_is_refused_by_name),
        BARE_TEST(a_grid_that_covers_a_datum_needs_no_contents),
    };
    RUN_SUITE(argc, argv, tests);
}
