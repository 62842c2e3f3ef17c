/* Fusing the loops of each device. */
#include "whereabouts.h"

enum { DEVICES = 4, WORDS = 1 << 12 };

STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });
STF_LOOP(twice, (i), (STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)), { *y = 2 * x; });
STF_LOOP(total, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, sum)), { *sum += x; });
STF_LOOP(shift, (i), (STF_SCALAR(uint32_t, by), STF_EACH_INOUT(uint32_t, x)), { *x += by; });
STF_LOOP(ahead, (i), (STF_NEAR(uint32_t, x, (0, 1)), STF_EACH_OUT(uint32_t, y)),
         { *y = STF_AT(x, i + 1); });

static const uint32_t ramp_sum = (uint32_t)WORDS * (WORDS - 1) / 2;

/* Submits. The host back end fuses nothing. */
static void check_fused(stf_context *ctx, uint64_t expected) {
    const uint64_t before = counters_of(ctx).fused_loops;
    submit(ctx);
    assert_int_equal(counters_of(ctx).fused_loops - before, world_has_cuda() ? expected : 0);
}

static void each_part_is_one_kernel(void **state) {
    static const struct {
        size_t run;
        uint64_t parts;
    } cases[] = {{WORDS / DEVICES, DEVICES}, {100, 41}};
    for (unsigned run = 0; run < 2 * COUNT_OF(cases); run++) {
        stf_context *ctx = create_with_devices(*state, DEVICES, run % 2);
        const stf_data x = create_ramp(ctx, WORDS, 0);
        const stf_data y = create_words(ctx, WORDS);
        const stf_data sums[] = {create_words(ctx, 1), create_words(ctx, 1)};
        for (uint32_t epoch = 1; epoch <= 3; epoch++) {
            const uint64_t hits = counters_of(ctx).hits;
            stf_on(ctx, stf_place_cyclic(cases[run / 2].run)) {
                assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
                assert_ok(ctx, stf_run(ctx, total, stf_range(WORDS), x, sums[0]));
                assert_ok(ctx, stf_run(ctx, twice, stf_range(WORDS), x, y));
                assert_ok(ctx, stf_run(ctx, total, stf_range(WORDS), y, sums[1]));
            }
            check_fused(ctx, 3 * cases[run / 2].parts + 1); /* and the two loops that combine */
            assert_true(counters_of(ctx).hits > hits || epoch < 3);
            assert_int_equal(read_word(ctx, sums[0]), ramp_sum + epoch * WORDS);
            assert_int_equal(read_word(ctx, sums[1]), 2 * (ramp_sum + epoch * WORDS));
        }
        assert_ramp(ctx, y, 6, 2);
    }
}

static void a_loop_that_needs_other_parts_waits_for_them(void **state) {
    stf_context *ctx = create_with_devices(*state, DEVICES, true);
    const stf_data x = create_ramp(ctx, WORDS + 1, 0);
    const stf_data y = create_words(ctx, WORDS);
    const stf_data sum = create_words(ctx, 1);
    const stf_box box = stf_range(WORDS);
    stf_on(ctx, stf_place_blocked()) {
        assert_ok(ctx, stf_run(ctx, ahead, box, x, y));
        assert_ok(ctx, stf_run(ctx, total, box, y, sum));
        assert_ok(ctx, stf_run(ctx, shift, box, sum, y));
        check_fused(ctx, DEVICES);
        assert_ramp(ctx, y, ramp_sum + WORDS + 1, 1);

        assert_ok(ctx, stf_run(ctx, ahead, box, x, y));
        assert_ok(ctx, stf_run(ctx, step, box, x));
        check_fused(ctx, 0);
        assert_ramp(ctx, y, 1, 1);
    }
}

/* The pattern of equal devices is in the key, and the devices are not. */
static void only_loops_on_one_device_fuse(void **state) {
    static const unsigned pairs[][2] = {{0, 1}, {1, 1}, {2, 1}, {2, 2}, {0, 0}, {3, 3}, {3, 0}};
    stf_context *ctx = create_with_devices(*state, DEVICES, true);
    const stf_data x = create_words(ctx, WORDS);
    iota(ctx, x, 0);
    submit(ctx);
    const uint64_t misses = counters_of(ctx).misses;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        for (int k = 0; k < 2; k++)
            stf_on(ctx, stf_place_device(pairs[i][k]))
                assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
        check_fused(ctx, pairs[i][0] == pairs[i][1]);
    }
    assert_true(counters_of(ctx).misses - misses <= 3);

    stf_place backwards = stf_place_blocked();
    backwards.member_count = DEVICES;
    memcpy(backwards.members, (uint8_t[]){3, 1, 2, 0}, DEVICES);
    stf_on(ctx, stf_place_blocked()) assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
    stf_on(ctx, backwards) assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
    check_fused(ctx, 2);

    stf_on(ctx, stf_place_round_robin()) for (int k = 0; k < 2; k++)
        assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
    check_fused(ctx, 0);

    const stf_loop_params call = {.loop = &step, .box = stf_range(WORDS)};
    const stf_arg on_host = stf_placed(stf_inout(x), stf_place_host());
    assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
    assert_ok(ctx, stf_record_loop(ctx, &call, &on_host, 1));
    check_fused(ctx, 0);
    assert_ramp(ctx, x, 2 * COUNT_OF(pairs) + 6, 1);
}

static void regions_and_the_switch_hold(void **state) {
    stf_context *ctx = create_with_devices(*state, DEVICES, false);
    const stf_data x = create_ramp(ctx, WORDS, 0);
    for (unsigned off = 0; off <= STF_PASS_FUSE; off += STF_PASS_FUSE) {
        assert_ok(ctx, stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = off}));
        stf_on(ctx, stf_place_blocked()) {
            assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
            stf_repeat(ctx, 3) for (int k = 0; k < 2; k++)
                assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
            assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
        }
        check_fused(ctx, off ? 0 : DEVICES);
    }
    assert_ramp(ctx, x, 16, 1);
}

/* Runs some epochs on two devices. Returns false if they do not fit under the cap. */
static bool sums_fit(struct fixture *f, unsigned passes_off, size_t cap) {
    stf_context *ctx = create_with_devices(f, 2, true);
    assert_ok(ctx, stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = passes_off}));
    assert_ok(ctx, stf_memory_cap(ctx, cap));
    const stf_data x = create_ramp(ctx, WORDS, 0);
    const stf_data sums[] = {create_words(ctx, 1), create_words(ctx, 1)};
    for (uint32_t epoch = 1; epoch <= 5; epoch++) {
        const uint64_t hits = counters_of(ctx).hits;
        stf_on(ctx, stf_place_blocked()) {
            assert_ok(ctx, stf_run(ctx, total, stf_range(WORDS), x, sums[0]));
            assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
            assert_ok(ctx, stf_run(ctx, total, stf_range(WORDS), x, sums[1]));
        }
        const stf_status status = stf_submit(ctx);
        if (status == STF_ERROR_OUT_OF_MEMORY)
            return false;
        assert_ok(ctx, status);
        assert_true(counters_of(ctx).hits > hits || epoch < 4);
        assert_int_equal(read_word(ctx, sums[0]), ramp_sum + (epoch - 1) * WORDS);
        assert_int_equal(read_word(ctx, sums[1]), ramp_sum + epoch * WORDS);
    }
    return true;
}

static void loops_stay_apart_if_their_scratch_does_not_fit(void **state) {
    require_cuda();
    size_t too_small = 1;
    size_t enough = (size_t)4 << 20;
    while (enough - too_small > 1) {
        const size_t cap = (too_small + enough) / 2;
        *(sums_fit(*state, STF_PASS_FUSE, cap) ? &enough : &too_small) = cap;
    }
    assert_true(sums_fit(*state, 0, enough));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(each_part_is_one_kernel),
        BARE_TEST(a_loop_that_needs_other_parts_waits_for_them),
        BARE_TEST(only_loops_on_one_device_fuse),
        BARE_TEST(regions_and_the_switch_hold),
        BARE_TEST(loops_stay_apart_if_their_scratch_does_not_fit),
    };
    RUN_SUITE(argc, argv, tests);
}
