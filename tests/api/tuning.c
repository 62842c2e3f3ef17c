/* The passes that tune a graph: lanes, overlap, fills and priorities. */
#include "steps.h"

enum { WIDTH = 400, SETTLING_EPOCHS = 60, SLOW_US = 200 };

STF_LOOP(bump, (i), (STF_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)), { *y = x[i] + 1; });

static stf_context *graph_context(void **state, unsigned passes_off) {
    stf_context *ctx =
        fixture_create_context(*state, &(stf_context_params){.backend = STF_GRAPH_BACKEND});
    assert_ok(ctx, stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = passes_off}));
#if TEST_SIM
    sim_set_kernel_cost("k_slow_copy", SLOW_US);
#endif
    return ctx;
}

struct wide {
    stf_context *ctx;
    stf_data source;
    stf_data copies[WIDTH];
};

static void begin_wide(struct wide *wide, void **state, unsigned passes_off) {
    wide->ctx = graph_context(state, passes_off);
    wide->source = create_words(wide->ctx, N);
    iota(wide->ctx, wide->source, 7);
    for (int i = 0; i < WIDTH; i++)
        wide->copies[i] = create_words(wide->ctx, N);
    submit(wide->ctx);
}

/* Even and uneven epochs have one key. Returns how many of them ran in lanes. */
static uint64_t run_wide(const struct wide *wide, bool uneven, int epochs) {
    const uint64_t before = counters_of(wide->ctx).laned_epochs;
    for (int epoch = 0; epoch < epochs; epoch++) {
        for (int i = 0; i < WIDTH; i++) {
            if (i % 16 == 0)
                assert_ok(wide->ctx, stf_kernel(wide->ctx, uneven ? k_slow_copy : k_quick_copy,
                                                stf_grid(1, 64), stf_value(uint32_t, SLOW_US),
                                                stf_value(size_t, N), stf_in(wide->source),
                                                stf_out(wide->copies[i])));
            else
                kernel_copy(wide->ctx, wide->copies[i], wide->source);
        }
        finish(wide->ctx);
    }
    return counters_of(wide->ctx).laned_epochs - before;
}

static void check_wide(const struct wide *wide) {
    assert_int_equal(counters_of(wide->ctx).misses, 2);
    for (int i = 0; i < WIDTH; i++)
        assert_ramp(wide->ctx, wide->copies[i], 7, 1);
}

static void a_wide_epoch_of_small_tasks_takes_lanes(void **state) {
    static struct wide wide;
    begin_wide(&wide, state, 0);
    assert_int_equal(run_wide(&wide, false, 8), 0);
    (void)run_wide(&wide, false, SETTLING_EPOCHS);
    assert_true(run_wide(&wide, false, 20) == 20);
#if TEST_SIM
    assert_int_equal(sim_last_graph().roots, 8);
    assert_int_equal(sim_last_graph().edges, WIDTH - 8);
    assert_int_equal(sim_usage().executables, 2); /* the wide one has gone */
#endif
    check_wide(&wide);
}

static void an_uneven_epoch_stays_wide(void **state) {
    static struct wide wide;
    begin_wide(&wide, state, 0);
    const uint64_t tried = run_wide(&wide, true, SETTLING_EPOCHS);
    assert_true(tried >= 2 && tried <= 3);
    assert_int_equal(run_wide(&wide, true, 20), 0);
    check_wide(&wide);
}

static void lanes_are_given_up_when_the_work_turns_uneven(void **state) {
    static struct wide wide;
    begin_wide(&wide, state, 0);
    assert_true(run_wide(&wide, false, SETTLING_EPOCHS) > 3);
    assert_true(run_wide(&wide, true, 20) <= 4);
    check_wide(&wide);
}

static void lanes_can_be_turned_off(void **state) {
    static struct wide wide;
    begin_wide(&wide, state, STF_PASS_LANES);
    assert_int_equal(run_wide(&wide, false, SETTLING_EPOCHS), 0);
    check_wide(&wide);
}

#if TEST_SIM
/* Returns how many of 20 epochs of four branches ran as a chain. The launches are timed on the real
 * clock, so it tries again if the process was held up. */
static uint64_t run_behind_a_slow_host(void **state, double kernel_us) {
    enum { BRANCHES = 4, TASKS = 64, EPOCHS = 20, TRIES = 200 };
    uint64_t chained = 0;
    for (uint64_t try = 0; try < TRIES && chained == 0; try++) {
        fixture_restart(*state, try);
        stf_context *ctx = graph_context(state, 0);
        sim_settings()->branched_launch_us = 3 * TASKS;
        sim_settings()->early_percent = 0;
        sim_set_kernel_cost("k_add", kernel_us);
        stf_data x[BRANCHES];
        for (int i = 0; i < BRANCHES; i++)
            iota(ctx, x[i] = create_words(ctx, 1), 0);
        for (int task = 0; task < EPOCHS * TASKS; task++) {
            if (task % TASKS == 0)
                finish(ctx);
            add(ctx, x[task % BRANCHES], 1);
        }
        for (int i = 0; i < BRANCHES; i++)
            assert_int_equal(read_word(ctx, x[i]), EPOCHS * TASKS / BRANCHES);
        assert_int_equal(counters_of(ctx).misses, 2);
        chained = counters_of(ctx).laned_epochs;
    }
    return chained;
}

static void an_epoch_that_waits_for_its_launch_becomes_one_chain(void **state) {
    assert_int_equal(run_behind_a_slow_host(state, 1), 17);
    assert_int_equal(sim_last_graph().roots, 1);
    assert_int_equal(run_behind_a_slow_host(state, 10), 2);
    assert_int_equal(sim_last_graph().roots, 4);
}

/* Returns how many of 20 epochs ran in lanes, after a trial in which the wide graph was unsteady.
 */
static uint64_t run_after_an_unsteady_trial(void **state, bool work_varies) {
    static struct wide wide;
    fixture_restart(*state, 1);
    begin_wide(&wide, state, 0);
    for (unsigned epoch = 0; epoch < SETTLING_EPOCHS; epoch++) {
        sim_settings()->crowding_ns = 1000 << epoch % 3;
        sim_set_kernel_cost("k_copy", work_varies ? 1 + epoch % 4 : 1);
        (void)run_wide(&wide, false, 1);
    }
    const uint64_t laned = run_wide(&wide, false, 20);
    check_wide(&wide);
    return laned;
}

static void steady_lanes_beat_an_unsteady_wide_graph(void **state) {
    assert_int_equal(run_after_an_unsteady_trial(state, false), 20);
    assert_int_equal(run_after_an_unsteady_trial(state, true), 0);
}

static void a_failure_to_time_costs_only_the_lanes(void **state) {
    static const char *const calls[] = {"cudaEventCreateWithFlags", "cudaEventRecord",
                                        "cudaEventQuery", "cudaEventElapsedTime"};
    static struct wide wide;
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        fixture_restart(*state, i);
        begin_wide(&wide, state, 0);
        assert_int_equal(run_wide(&wide, false, 2), 0); /* the first marks its start */
        sim_fail_call(calls[i / 2], 1 + i % 2, cudaErrorUnknown);
        assert_true(run_wide(&wide, false, 30) <= 2); /* those of the trial */
        assert_non_null(sim_stop_failing());
        assert_int_equal(run_wide(&wide, false, 30), 0);
        check_wide(&wide);
    }
}
#endif

static bool device_overlaps(void) {

    struct cudaDeviceProp properties = {0};
    assert_cuda(cudaGetDeviceProperties(&properties, 0));
    return properties.major >= 9;
}

static void loops_overlap_the_one_kernel_before_them(void **state) {
    for (int off = 0; off < 2; off++) {
        stf_context *ctx = graph_context(state, STF_PASS_PHASES | (off ? STF_PASS_OVERLAP : 0));
        const stf_data x = create_words(ctx, N), y = create_words(ctx, N);
        for (uint32_t epoch = 0; epoch < 3; epoch++) {
            iota(ctx, x, epoch);
            for (int i = 0; i < 10; i++)
                assert_ok(ctx, stf_run(ctx, bump, stf_range(N), i % 2 ? y : x, i % 2 ? x : y));
            add(ctx, x, 100); /* it does not wait by itself */
            submit(ctx);
            assert_ramp(ctx, x, epoch + 110, 1);
        }
        const uint64_t expected = off || !device_overlaps() ? 0 : 10;
        assert_int_equal(counters_of(ctx).overlapped_kernels, 3 * expected);
#if TEST_SIM
        assert_int_equal(sim_last_graph().programmatic_edges, expected);
#endif
    }
}

static void a_kernel_can_opt_in_to_overlap(void **state) {
    stf_context *ctx = graph_context(state, 0);
    const stf_data x = create_words(ctx, N), y = create_words(ctx, N), z = create_words(ctx, N);
    stf_launch launch = stf_grid(2, 64);
    launch.awaits = true;
    iota(ctx, x, 5);
    slow_copy(ctx, y, x);
    assert_ok(
        ctx, stf_kernel(ctx, k_awaiting_copy, launch, stf_value(size_t, N), stf_in(y), stf_out(z)));
    assert_ramp(ctx, z, 5, 1);
    assert_int_equal(counters_of(ctx).overlapped_kernels, device_overlaps());
}

static void fills_are_kernels_at_every_length_and_alignment(void **state) {
    enum { ROOM = 96 };
    struct fixture *f = *state;
    stf_context *ctx = graph_context(state, 0);
    unsigned char *memory = fixture_alloc(f, MEMORY_DEVICE, ROOM);
    uint64_t fills = 0;
    for (size_t size = 1; size <= 4; size *= 2) {
        for (size_t shift = 0; shift <= 16; shift += size) {
            for (size_t count = 1; count * size <= 48; count += 1 + count / 4, fills++) {
                unsigned char bytes[ROOM] = {0};
                const unsigned char element[] = {1, 2, 3, 4};
                copy_memory(memory, bytes, ROOM);
                const stf_data x = stf_data_wrap(ctx, memory + shift, count, size);
                assert_ok(ctx, stf_fill(ctx, x, stf_value_bytes(element, size)));
                destroy(ctx, x);
                copy_memory(bytes, memory, ROOM);
                for (size_t i = 0; i < ROOM; i++)
                    assert_int_equal(bytes[i],
                                     i - shift < count * size ? element[(i - shift) % size] : 0);
            }
        }
    }
    assert_int_equal(counters_of(ctx).kernel_fills, fills);
#if TEST_SIM
    assert_int_equal(sim_last_graph().memsets, 0);
#endif
}

/* A chain of 3, beside 4 tasks that depend on nothing. */
static uint64_t count_urgent(stf_context *ctx, int own_priority) {
    const stf_data x = create_words(ctx, N);
    stf_launch launch = stf_grid(1, 64);
    launch.priority = own_priority;
    iota(ctx, x, 0);
    for (int i = 0; i < 4; i++)
        assert_ok(ctx, stf_kernel(ctx, k_iota, launch, stf_value(size_t, N), stf_value(uint32_t, 0),
                                  stf_out(create_words(ctx, N))));
    add(ctx, x, 1);
    multiply(ctx, x, 3);
    assert_ramp(ctx, x, 3, 3);
    return counters_of(ctx).urgent_tasks;
}

static void the_longest_path_goes_first(void **state) {
    struct fixture *f = *state;
    assert_int_equal(count_urgent(graph_context(state, 0), 0), 3);
#if TEST_SIM
    assert_int_equal(sim_last_graph().lowest_priority, -1);
#endif
    assert_int_equal(count_urgent(graph_context(state, STF_PASS_PRIORITIES), 0), 0);
    assert_int_equal(count_urgent(graph_context(state, 0), -2), 0);
    const stf_context_params borrowing = {.backend = STF_GRAPH_BACKEND,
                                          .stream = fixture_stream(f)};
    assert_int_equal(count_urgent(fixture_create_context(f, &borrowing), 0), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_wide_epoch_of_small_tasks_takes_lanes),
        BARE_TEST(an_uneven_epoch_stays_wide),
        BARE_TEST(lanes_are_given_up_when_the_work_turns_uneven),
        BARE_TEST(lanes_can_be_turned_off),
#if TEST_SIM
        BARE_TEST(an_epoch_that_waits_for_its_launch_becomes_one_chain),
        BARE_TEST(steady_lanes_beat_an_unsteady_wide_graph),
        BARE_TEST(a_failure_to_time_costs_only_the_lanes),
#endif
        BARE_TEST(loops_overlap_the_one_kernel_before_them),
        BARE_TEST(a_kernel_can_opt_in_to_overlap),
        BARE_TEST(fills_are_kernels_at_every_length_and_alignment),
        BARE_TEST(the_longest_path_goes_first),
    };
    RUN_SUITE(argc, argv, tests);
}
