/* Loops and launches on a grid that write whole data. */
#include "whereabouts.h"

STF_LOOP(reverse, (i), (STF_EACH_IN(uint32_t, x), STF_OUT(uint32_t, y)),
         { y[STF_EXTENT(y, 0) - 1 - i] = x; });
STF_LOOP(axpy, (i), (STF_IN(uint32_t, x), STF_INOUT(uint32_t, y)), { STF_AT(y, i) += 2 * x[i]; });
STF_LOOP(tally, (i), (STF_INOUT(uint32_t, counts)),
         { stf_atomic_add_u32(&counts[i % 4], (uint32_t)(i % 4)); });
STF_LOOP(raw_point, (i), (STF_POINT_OUT(uint32_t, y)), { y[i] = (uint32_t)i; });
STF_LAUNCH(bump, (STF_VALUE(int64_t, n), STF_INOUT(uint32_t, x)), {
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, n))) x[i] += 1;
});

static stf_place grid(unsigned number) {
    return number % 2 ? stf_place_cyclic(7) : stf_place_blocked();
}

static void parts_write_one_array(void **state) {
    for (unsigned run = 0; run < 4 * wrappable_kinds(); run++) {
        fixture_restart(*state, run);
        stf_context *ctx = create_with_devices(*state, 3, run / 2 % 2);
        const stf_data x = create_ramp(ctx, N, 0);
        const stf_data y = wrap_ramp(*state, run / 4, N, 1000);
        const stf_data z = create_words(ctx, N);
        stf_on(ctx, grid(run)) {
            assert_ok(ctx, stf_run(ctx, axpy, stf_range(N), x, y));
            assert_ok(ctx, stf_run(ctx, bump, stf_widths_of(9, 4, 0), N, y));
            assert_ok(ctx, stf_run(ctx, axpy, stf_range(N), y, y));
            assert_ok(ctx, stf_run(ctx, reverse, stf_range(N), y, z));
            assert_ok(ctx, stf_run(ctx, reverse, stf_range(N), z, z));
        }
        assert_ramp(ctx, y, 3003, 9);
        assert_ramp(ctx, z, 3003, 9);
    }
}

static void elements_that_no_part_writes_keep_their_contents(void **state) {
    for (unsigned run = 0; run < 4; run++) {
        stf_context *ctx = create_with_devices(*state, 3, run / 2);
        assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = run == 3}));
        const stf_data x = create_ramp(ctx, N / 2, 0);
        const stf_data y = create_words(ctx, N);
        const stf_tiles halves = stf_data_split(ctx, y, N / 2, 0, 0, 0);
        stf_on(ctx, stf_place_device(2)) iota(ctx, y, 0);
        stf_on(ctx, grid(run)) {
            assert_ok(ctx, stf_run(ctx, reverse, stf_range(N / 2), x, y));
            assert_ok(ctx, stf_run(ctx, axpy, stf_range(N / 2), x, tile_at(ctx, halves, 1, 0)));
        }
        assert_ramp(ctx, tile_at(ctx, halves, 0, 0), 0, 1);
        assert_ramp(ctx, tile_at(ctx, halves, 1, 0), N / 2 - 1, 1);
    }
}

/* The copy is queued for the first part, and the others must wait for it too. */
static void all_parts_wait_for_the_array_to_arrive(void **state) {
    for (unsigned run = 0; run < 20; run++) {
        fixture_restart(*state, run);
        stf_context *ctx = create_with_devices(*state, 4, true);
        const stf_data x = create_words(ctx, N);
        stf_on(ctx, stf_place_device(3)) iota(ctx, x, 0);
        stf_on(ctx, stf_place_blocked())
            assert_ok(ctx, stf_run(ctx, bump, stf_widths_of(8, 4, 0), N, x));
        assert_ramp(ctx, x, 1, 1);
    }
}

static void atomics_and_raw_subscripts_see_all_of_it(void **state) {
    for (unsigned run = 0; run < 4; run++) {
        stf_context *ctx = create_with_devices(*state, 4, run / 2);
        const stf_data counts = create_ramp(ctx, 4, 5);
        const stf_data y = create_words(ctx, N);
        stf_on(ctx, grid(run)) {
            assert_ok(ctx, stf_run(ctx, tally, stf_range(4000), counts));
            assert_ok(ctx, stf_run(ctx, raw_point, stf_range(N), y));
        }
        assert_ramp(ctx, counts, 5, 1001);
        assert_ramp(ctx, y, 0, 1);
    }
}

#if TEST_SIM
enum { KERNEL_US = 1000 };

static int kernels_in_a_row(stf_context *ctx) {
    return (int)(time_epoch_us(ctx) / KERNEL_US);
}

/* By the simulation's clock. */
static void parts_take_turns_only_where_they_must(void **state) {
    for (int peers = 0; peers < 2; peers++) {
        stf_context *ctx = create_with_devices(*state, 4, peers);
        const stf_data x = create_ramp(ctx, N, 0);
        const stf_data y = create_ramp(ctx, N, 0);
        const stf_loop_params call = {.loop = &axpy, .box = stf_range(N)};
        const stf_arg args[] = {stf_in(x), stf_placed(stf_inout(y), stf_place_host())};
        sim_set_kernel_cost("stf_loop_axpy", KERNEL_US);
        sim_set_kernel_cost("stf_loop_tally", KERNEL_US);
        stf_on(ctx, stf_place_blocked()) {
            assert_ok(ctx, stf_run(ctx, axpy, stf_range(N), x, y));
            assert_int_equal(kernels_in_a_row(ctx), peers ? 1 : 4);
            assert_ok(ctx, stf_record_loop(ctx, &call, args, 2));
            assert_int_equal(kernels_in_a_row(ctx), 1);
            assert_ok(ctx, stf_run(ctx, tally, stf_range(N), x));
            assert_int_equal(kernels_in_a_row(ctx), 4);
        }
        assert_ramp(ctx, y, 0, 5);
    }
}
#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(parts_write_one_array),
        BARE_TEST(elements_that_no_part_writes_keep_their_contents),
        BARE_TEST(all_parts_wait_for_the_array_to_arrive),
        BARE_TEST(atomics_and_raw_subscripts_see_all_of_it),
#if TEST_SIM
        BARE_TEST(parts_take_turns_only_where_they_must),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
