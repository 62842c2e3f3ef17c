/* Fusion from one epoch to the next: the cache, recordings and eager execution. */
#include "lines.h"
#include "support/mix.h"

enum { SHORT = 37 };

/* Fused, these two may become a fused multiply-add. */
STF_LOOP(scale, (i), (STF_EACH_IN(double, x), STF_EACH_OUT(double, y)),
         { *y = x * (1 - x) * 3.9; });
STF_LOOP(nudge, (i), (STF_EACH_IN(double, y), STF_EACH_OUT(double, x)), { *x = y + 1e-3 / 7; });

/* A context whose data are valid on the device, so that only structure can cause a miss. */
static stf_context *create_warm(struct fixture *f, stf_data *x, stf_data *y) {
    require_cuda();
    stf_context *ctx = fixture_create_context(f, NULL);
    *x = make_line(ctx, 1, 0);
    *y = make_line(ctx, 0, 0);
    RUN(ctx, add, stf_range(2), 0, *x, *y);
    assert_ok(ctx, stf_submit(ctx));
    return ctx;
}

static void new_values_and_lengths_are_hits(void **state) {
    stf_data x, y;
    stf_context *ctx = create_warm(*state, &x, &y);
    const stf_data total = make_scalar(ctx, 0), opposite = make_scalar(ctx, 0);
    const int64_t lengths[] = {100, 100, 2, 31, 32, 33, 128, 1002, 257, 3};
    stf_counters warm = {0};
    for (int epoch = 0; epoch < 10; epoch++) {
        const int64_t n = lengths[epoch];
        record_chain(ctx, stf_range(n), 2, epoch, x, y);
        stf_repeat(ctx, epoch + 1) {
            RUN(ctx, add, stf_range(n), n, y, y);
            RUN(ctx, sum, stf_range(n), y, total);
            RUN(ctx, negate, stf_range(1), total, opposite);
        }
        assert_int_equal(-read_int64(ctx, opposite),
                         n * (n - 1) / 2 + n * (2 * epoch + (epoch + 1) * n));
        if (epoch == 1)
            warm = counters_of(ctx);
    }
    assert_effects(ctx, .fused = 20, .registers = 10, .folded = 10, .resident = 10);
    assert_int_equal(counters_of(ctx).misses, warm.misses);
    assert_int_equal(counters_of(ctx).instantiations, warm.instantiations);
}

static void the_pattern_of_boxes_is_in_the_key(void **state) {
    static const struct {
        int64_t first, second;
        unsigned misses, fused, folded;
    } cases[] = {{100, 100, 1, 1, 0}, {100, 99, 1, 0, 0}, {100, 1, 1, 0, 1}, {100, 0, 1, 0, 0},
                 {50, 50, 0, 1, 0},   {70, 20, 0, 0, 0},  {30, 1, 0, 0, 1},  {40, 0, 0, 0, 0}};
    stf_data x, y;
    stf_context *ctx = create_warm(*state, &x, &y);
    for (int n = 0; n < 8; n++) {
        const stf_counters before = counters_of(ctx);
        assert_ok(ctx, stf_fill(ctx, y, stf_value(int64_t, 0)));
        RUN(ctx, add, stf_range(cases[n].first), n, x, y);
        RUN(ctx, twice, stf_range(cases[n].second), y, y);
        assert_effects(ctx, .fused = before.fused_loops + cases[n].fused,
                       .folded = before.folded_loops + cases[n].folded);
        assert_int_equal(counters_of(ctx).misses - before.misses, cases[n].misses);
        assert_part(ctx, y, 0, cases[n].second, 2, 2 * n);
        assert_part(ctx, y, cases[n].second, cases[n].first, 1, n);
        assert_part(ctx, y, cases[n].first, N, 0, 0);
    }
}

STF_LOOP(thrice, (i), (STF_EACH_IN(int64_t, x), STF_EACH_OUT(int64_t, y)), { *y = 3 * x; });

static void which_loop_runs_is_in_the_key(void **state) {
    stf_data x, y;
    stf_context *ctx = create_warm(*state, &x, &y);
    const uint64_t misses = counters_of(ctx).misses;
    for (int epoch = 0; epoch < 4; epoch++) {
        const int factor = 2 + epoch % 2;
        RUN(ctx, add, stf_range(N), 1, x, y);
        if (factor == 2)
            RUN(ctx, twice, stf_range(N), y, y);
        else
            RUN(ctx, thrice, stf_range(N), y, y);
        assert_line(ctx, y, factor, factor);
    }
    assert_effects(ctx, .fused = 4);
    assert_int_equal(counters_of(ctx).misses - misses, 2);
}

static void a_small_epoch_is_fused_from_its_first_run(void **state) {
    require_cuda();
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_unwritten(ctx);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(int64_t, 0)));
    assert_ok(ctx, stf_submit(ctx));
    for (uint64_t epoch = 1; epoch <= 3; epoch++) {
        record_chain(ctx, stf_range(SHORT), 4, 1, x, x);
        assert_effects(ctx, .fused = 3 * epoch, .registers = 3 * epoch);
    }
    assert_int_equal(counters_of(ctx).misses, 2);
    assert_part(ctx, x, 0, SHORT, 0, 4 * 3);
}

/* Returns a digest of every result. */
static uint64_t run_chaotic_map(stf_context *ctx) {
    enum { EPOCHS = 200 };
    const stf_data x = stf_data_create(ctx, SHORT, sizeof(double));
    const stf_data y = stf_data_create(ctx, SHORT, sizeof(double));
    assert_ok(ctx, stf_fill(ctx, x, stf_value(double, 0.3)));
    uint64_t digest = 0;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        RUN(ctx, scale, stf_range(SHORT), x, y);
        RUN(ctx, nudge, stf_range(SHORT), y, x);
        uint64_t bits[SHORT];
        READ(ctx, x, bits);
        for (int i = 0; i < SHORT; i++)
            digest = mix_fold(digest, bits[i]);
    }
    assert_effects(ctx, .fused = EPOCHS);
    return digest;
}

/* The second context finds the fused kernel compiled. */
static void two_contexts_give_the_same_bits(void **state) {
    require_cuda();
    const uint64_t first = run_chaotic_map(fixture_create_context(*state, NULL));
    assert_int_equal(run_chaotic_map(fixture_create_context(*state, NULL)), first);
}

static void a_recording_is_fused_at_each_launch(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    stf_recording step;
    assert_ok(ctx, stf_recording_begin(ctx));
    record_chain(ctx, stf_range(N), 4, 1, x, x);
    assert_ok(ctx, stf_recording_end(ctx, &step));
    for (int n = 0; n < 3; n++)
        assert_ok(ctx, stf_recording_launch(ctx, step));
    assert_effects(ctx, .fused = 9, .registers = 9);

    assert_ok(ctx,
              stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = STF_PASS_ALL}));
    assert_ok(ctx, stf_recording_launch(ctx, step));
    assert_effects(ctx, .fused = 9, .registers = 9);
    assert_line(ctx, x, 1, 16);
}

static void an_eager_context_fuses_only_within_blocks(void **state) {
    stf_context *ctx = fixture_create_context(
        *state, &(stf_context_params){.backend = world_backend(), .execution = STF_EXECUTE_EAGER});
    const stf_data x = make_line(ctx, 1, 0);
    record_chain(ctx, stf_range(N), 4, 1, x, x);
    assert_effects(ctx, .fused = 0);
    stf_repeat(ctx, 3) {
        RUN(ctx, add, stf_range(N), 1, x, x);
        RUN(ctx, twice, stf_range(N), x, x);
    }
    assert_effects(ctx, .fused = 1, .resident = 1);
    assert_line(ctx, x, 8, 46);
}

#if TEST_SIM
/* The later runs include trials of launch shapes. */
static void a_steady_program_compiles_only_in_its_first_run(void **state) {
    enum { LONG = 40000 };
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line_of(ctx, LONG, 1, 0), y = make_line(ctx, 0, 0),
                   total = make_scalar(ctx, 0);
    uint64_t compiled = 0;
    for (int64_t epoch = 1; epoch <= 100; epoch++) {
        stf_repeat(ctx, 2) {
            RUN(ctx, add, stf_range(N), 1, y, y);
        }
        RUN(ctx, add, stf_range(LONG), 1, x, x);
        RUN(ctx, sum, stf_range(LONG - epoch), x, total);
        assert_int_equal(read_int64(ctx, total), (LONG - epoch) * (LONG + epoch - 1) / 2);
        if (epoch == 1)
            compiled = sim_compiled_programs() + sim_checked_programs();
    }
    assert_int_not_equal(sim_calls("cudaEventElapsedTime"), 0);
    assert_int_equal(sim_compiled_programs() + sim_checked_programs(), compiled);
}
#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(new_values_and_lengths_are_hits),
        BARE_TEST(the_pattern_of_boxes_is_in_the_key),
        BARE_TEST(which_loop_runs_is_in_the_key),
        BARE_TEST(a_small_epoch_is_fused_from_its_first_run),
        BARE_TEST(two_contexts_give_the_same_bits),
        BARE_TEST(a_recording_is_fused_at_each_launch),
        BARE_TEST(an_eager_context_fuses_only_within_blocks),
#if TEST_SIM
        BARE_TEST(a_steady_program_compiles_only_in_its_first_run),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
