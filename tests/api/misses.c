/* Programs whose epochs do not simply repeat. */
#include "stream_steps.h"

enum { WASTED_GRAPHS = 16 };

/* After this, a new structure runs in order. */
static stf_data waste_graphs(stf_context *ctx) {
    require_graphs();
    const stf_data x = create_words(ctx, N);
    for (unsigned shape = 0; shape < 2 * WASTED_GRAPHS; shape++) {
        iota(ctx, x, 0);
        run_shape(ctx, x, 10000 + shape);
    }
    assert_int_equal(counters_of(ctx).instantiations, WASTED_GRAPHS);
    assert_int_equal(counters_of(ctx).in_order_epochs, WASTED_GRAPHS);
    return x;
}

static void a_structure_that_ran_in_order_gets_its_graph_when_it_comes_again(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = waste_graphs(ctx);
    for (int time = 0; time < 3; time++) {
        add(ctx, x, 1);
        assert_int_equal(submit_hits(ctx), time == 2);
        assert_int_equal(counters_of(ctx).instantiations, WASTED_GRAPHS + (time != 0));
    }
    assert_contains(stf_cache_miss_reason(ctx), "has come before");
    assert_int_equal(counters_of(ctx).cache_entries, WASTED_GRAPHS + 1);
    assert_ramp(ctx, x, 4, 1);
}

/* x = 3 (x + a) + 1 in so many steps, of every kind that can run in order. */
static void record_mixture(stf_context *ctx, stf_data x, uint32_t a) {
    const stf_data temporary = create_words(ctx, N);
    for (uint32_t i = 0; i < a; i++)
        (i == 40 ? host_add : add)(ctx, x, 1);
    assert_ok(ctx, stf_copy(ctx, temporary, x));
    multiply(ctx, x, 2);
    accumulate(ctx, x, temporary);
    assert_ok(ctx, stf_fill(ctx, temporary, stf_value(uint32_t, 1)));
    accumulate(ctx, x, temporary);
    destroy(ctx, temporary);
}

static void epochs_of_any_length_run_in_order(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = waste_graphs(ctx);
    uint32_t first = 1, step = 1;
    for (uint32_t a = 0; a < 200; a += 1 + a / 8) {
        record_mixture(ctx, x, a);
        assert_false(submit_hits(ctx));
        first = 3 * (first + a) + 1;
        step *= 3;
    }
    assert_int_equal(counters_of(ctx).instantiations, WASTED_GRAPHS);
    assert_ramp(ctx, x, first, step);
}

static void an_epoch_of_known_layers_runs_in_their_pieces(void **state) {
    enum { KINDS = 4, LAYERS = 12, EPOCHS = 40 };
    static const char *const layers[KINDS] = {"aamamaaam", "mmamaamama", "amammmaamaa",
                                              "maaammamaamm"};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = waste_graphs(ctx);
    uint32_t first = 1, step = 1, dice = 1;
    stf_counters before = {0};
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++) {
        before = epoch == EPOCHS / 2 ? counters_of(ctx) : before;
        for (int layer = 0; layer < LAYERS; layer++) {
            dice = dice * 1664525 + 1013904223;
            for (const char *kernel = layers[dice >> 30]; *kernel; kernel++) {
                (*kernel == 'a' ? add : multiply)(ctx, x, dice | 1);
                first = *kernel == 'a' ? first + (dice | 1) : first * (dice | 1);
                step *= *kernel == 'a' ? 1 : dice | 1;
            }
        }
        first++;
        run_shape(ctx, x, epoch);
    }
    const stf_counters after = counters_of(ctx);
    assert_true(10 * (after.piece_tasks - before.piece_tasks) > 9 * (after.tasks - before.tasks));
    assert_ramp(ctx, x, first, step);
}

static void a_huge_epoch_never_gets_a_graph(void **state) {
    enum { TASKS = 250001 };
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, 1);
    for (int time = 0; time < 3; time++) {
        iota(ctx, x, 1);
        for (int i = 1; i < TASKS; i++)
            assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, 1),
                                      stf_value(uint32_t, 1), stf_inout(x)));
        assert_int_equal(submit_hits(ctx), time == 2);
        assert_int_equal(read_word(ctx, x), TASKS);
    }
    assert_int_equal(counters_of(ctx).instantiations, 0);
}

static unsigned hits_in_a_cycle(stf_context *ctx, stf_data x, unsigned shapes) {
    const uint64_t before = counters_of(ctx).hits;
    for (unsigned shape = 0; shape < shapes; shape++)
        run_shape(ctx, x, shape);
    return (unsigned)(counters_of(ctx).hits - before);
}

static void a_long_cycle_hits_as_far_as_the_cache_has_room(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    submit(ctx);
    for (int round = 0; round < 2; round++)
        (void)hits_in_a_cycle(ctx, x, 200);
    assert_int_equal(hits_in_a_cycle(ctx, x, 200), 200);
    const size_t half = counters_of(ctx).cache_bytes / 2;
    const stf_cache_params limits[] = {{.max_bytes = half}, {.max_entries = 64}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        assert_ok(ctx, stf_cache_configure(ctx, &limits[i]));
        for (int round = 0; round < 2; round++)
            assert_true(hits_in_a_cycle(ctx, x, 200) >= (i == 0 ? 98 : 64));
    }
    assert_ramp(ctx, x, 7 * 200, 1);
}

static void structures_that_never_return_do_not_fill_the_cache(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    for (unsigned shape = 0; shape < 200; shape++) {
        stream_add(ctx, STF_CAPTURE_PURE, x, 1);
        run_shape(ctx, x, shape);
    }
    assert_int_equal(counters_of(ctx).cache_entries, 64);
    assert_ramp(ctx, x, 400, 1);
}

static bool refuse(void *user, const stf_cache_candidate *candidate) {
    *(size_t *)user = candidate->bytes;
    return false;
}

static void no_graph_is_built_for_a_refused_epoch(void **state) {
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, N);
    size_t bytes = 0;
    for (int admits = 0; admits < 2; admits++) {
        assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.admit = admits ? NULL : refuse,
                                                                    .admit_user = &bytes}));
        iota(ctx, x, 0);
        record_mixture(ctx, x, 50);
        assert_ramp(ctx, x, 151, 3);
        assert_int_equal(counters_of(ctx).instantiations, admits);
        assert_int_equal(counters_of(ctx).cache_bytes, admits ? bytes : 0);
    }
}

static void temporaries_that_fit_are_a_hit(void **state) {
    static const struct {
        size_t words[2];
        bool hits;
    } epochs[] = {{{5000, 100}, false}, {{300, 90}, true}, {{100, 9000}, false},
                  {{5000, 9000}, true}, {{1, 1}, true},    {{7000, 1}, false},
                  {{6000, 8000}, true}};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data sums[] = {create_words(ctx, 1), create_words(ctx, 1)};
    for (size_t e = 0; e < COUNT_OF(epochs); e++) {
        const stf_data temporaries[] = {create_words(ctx, epochs[e].words[0]),
                                        create_words(ctx, epochs[e].words[1])};
        iota(ctx, temporaries[0], 1);
        iota(ctx, temporaries[1], 1);
        for (int i = 0; i < 2; i++) {
            assert_ok(ctx,
                      stf_kernel(ctx, k_sum, stf_grid(1, 1), stf_value(size_t, epochs[e].words[i]),
                                 stf_in(temporaries[i]), stf_out(sums[i])));
            destroy(ctx, temporaries[i]);
        }
        assert_int_equal(submit_hits(ctx), epochs[e].hits);
        for (int i = 0; i < 2; i++)
            assert_int_equal(read_word(ctx, sums[i]),
                             epochs[e].words[i] * (epochs[e].words[i] + 1) / 2);
    }
    assert_int_equal(counters_of(ctx).cache_entries, 1);
}

static void a_refusal_of_chains_fails_no_epoch(void **state) {
#if TEST_SIM
    static const char *const calls[] = {"cudaGraphInstantiate", "cudaGraphLaunch",
                                        "cudaGraphExecKernelNodeSetParams"};
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = waste_graphs(ctx);
    for (uint32_t i = 0; i < COUNT_OF(calls); i++) {
        sim_fail_calls(calls[i], cudaErrorUnknown);
        iota(ctx, x, 0);
        record_mixture(ctx, x, 200 + i);
        submit(ctx);
        assert_non_null(sim_stop_failing());
        assert_ramp(ctx, x, 3 * (200 + i) + 1, 3);
    }
#else
    (void)state;
    skip();
#endif
}

static void a_shortage_evicts_only_some_graphs(void **state) {
#if TEST_SIM
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    for (int round = 0; round < 3; round++)
        (void)hits_in_a_cycle(ctx, x, 100);
    const size_t entries = counters_of(ctx).cache_entries;
    sim_settings()->device_bytes = sim_usage().device_bytes;
    iota(ctx, create_words(ctx, (size_t)10 * SIM_NODE_BYTES / WORD), 0);
    submit(ctx);
    assert_in_range(counters_of(ctx).evictions, 5, 16);
    assert_true(counters_of(ctx).cache_entries > entries - 16);
#else
    (void)state;
    skip();
#endif
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_structure_that_ran_in_order_gets_its_graph_when_it_comes_again),
        TEST(epochs_of_any_length_run_in_order),
        TEST(an_epoch_of_known_layers_runs_in_their_pieces),
        TEST(a_huge_epoch_never_gets_a_graph),
        TEST(a_long_cycle_hits_as_far_as_the_cache_has_room),
        TEST(structures_that_never_return_do_not_fill_the_cache),
        TEST(no_graph_is_built_for_a_refused_epoch),
        TEST(temporaries_that_fit_are_a_hit),
        TEST(a_refusal_of_chains_fails_no_epoch),
        TEST(a_shortage_evicts_only_some_graphs),
    };
    RUN_SUITE(argc, argv, tests);
}
