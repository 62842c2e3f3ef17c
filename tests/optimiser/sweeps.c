/* How a long loop is launched: from either end of its box, and without its graph. */
#include "lines.h"

#define WIDTH 1021

enum { LEAST_ROWS = 520, LONG_US = 100000000, WINDOW = 8, MOST_BURSTS = 40 };

STF_LOOP(mark, (i, j), (STF_VALUE(int64_t, term), STF_EACH_INOUT(int64_t, x)),
         { *x += term * (i + 1 + WIDTH * j); });

static struct cudaDeviceProp device_properties(void) {
    struct cudaDeviceProp properties = {0};
    assert_cuda(cudaGetDeviceProperties(&properties, 0));
    return properties;
}

struct plane {
    stf_context *ctx;
    stf_data x;
    int64_t rows;
    int64_t terms; /* their sum so far */
};

/* A large box, of more bytes than the L2 cache has. */
static struct plane make_plane(struct fixture *f, unsigned passes_off) {
    require_graphs();
    struct plane plane = {.ctx = fixture_create_context(f, NULL)};
    const stf_optimiser_params params = {.passes_off = STF_PASS_SHAPES | passes_off};
    assert_ok(plane.ctx, stf_optimiser_configure(plane.ctx, &params));
    plane.rows = LEAST_ROWS + device_properties().l2CacheSize / (WIDTH * (int64_t)sizeof(int64_t));
    plane.x =
        stf_data_create_shape(plane.ctx, stf_shape_2d(WIDTH, (size_t)plane.rows, sizeof(int64_t)));
    assert_ok(plane.ctx, stf_fill(plane.ctx, plane.x, stf_value(int64_t, 0)));
    assert_ok(plane.ctx, stf_wait(plane.ctx));
    return plane;
}

/* Returns how many nodes the epoch has patched. The last row is outside the box. */
static uint64_t run_epoch(struct plane *plane, int64_t term) {
    const uint64_t before = counters_of(plane->ctx).patched_nodes;
    RUN(plane->ctx, mark, stf_range_2d(WIDTH, plane->rows - 1), term, plane->x);
    assert_ok(plane->ctx, stf_submit(plane->ctx));
    plane->terms += term;
    return counters_of(plane->ctx).patched_nodes - before;
}

static void check_plane(const struct plane *plane) {
    stf_view view;
    assert_ok(plane->ctx, stf_data_acquire(plane->ctx, stf_in(plane->x), &view));
    int64_t wrong = 0;
    for (int64_t n = 0; n < WIDTH * plane->rows; n++)
        wrong += ((const int64_t *)view.ptr)[n] !=
                 (n / WIDTH < plane->rows - 1 ? plane->terms * (n + 1) : 0);
    assert_ok(plane->ctx, stf_data_release(plane->ctx, plane->x));
    assert_int_equal(wrong, 0);
}

static void a_loop_that_overflows_the_cache_turns_at_each_launch(void **state) {
    for (int off = 0; off < 2; off++) {
        struct plane plane = make_plane(*state, STF_PASS_OVERLAP | (off ? STF_PASS_REVERSE : 0));
        (void)run_epoch(&plane, 1);
        for (int epoch = 0; epoch < 2; epoch++)
            assert_int_equal(run_epoch(&plane, 1), !off);
        check_plane(&plane);
    }
}

/* Runs bursts of epochs until one has done without its graph, which alone needs a patch for a new
 * value. The host runs ahead within a burst. */
static bool comes_to_skip_graph(struct plane *plane, int most_bursts) {
    bool skips = false;
    (void)run_epoch(plane, 0);
    for (int burst = 0; burst < most_bursts && !skips; burst++) {
        for (int epoch = 1; epoch <= WINDOW + 2; epoch++)
            skips |= run_epoch(plane, epoch) == 0;
        assert_ok(plane->ctx, stf_wait(plane->ctx));
    }
    return skips;
}

static void a_long_lone_loop_is_launched_without_its_graph(void **state) {
    for (int off = 0; off < 2; off++) {
        struct plane plane = make_plane(*state, off ? STF_PASS_OVERLAP : 0);
#if TEST_SIM
        sim_set_kernel_cost("stf_loop_mark",
                            LONG_US); /* beside the time that it takes to simulate */
#endif
        const bool can_skip = !off && device_properties().major >= 9;
        assert_int_equal(comes_to_skip_graph(&plane, can_skip ? MOST_BURSTS : 4), can_skip);
        check_plane(&plane);
        assert_int_equal(counters_of(plane.ctx).misses, 2);
    }
}

#if TEST_SIM
static void a_short_one_keeps_its_graph(void **state) {
    struct plane plane = make_plane(*state, 0);
    assert_false(comes_to_skip_graph(&plane, 4));
    check_plane(&plane);
}

static void a_launch_that_fails_without_its_graph_runs_nothing(void **state) {
    struct plane plane = make_plane(*state, 0);
    sim_set_kernel_cost("stf_loop_mark", LONG_US);
    assert_true(comes_to_skip_graph(&plane, MOST_BURSTS));
    sim_fail_call("cudaLaunchKernelExC", 1, cudaErrorUnknown);
    RUN(plane.ctx, mark, stf_range_2d(WIDTH, plane.rows - 1), 100, plane.x);
    assert_status(plane.ctx, stf_submit(plane.ctx), STF_ERROR_CUDA);
    assert_non_null(sim_stop_failing());
    (void)run_epoch(&plane, 1);
    check_plane(&plane);
}
#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_loop_that_overflows_the_cache_turns_at_each_launch),
        BARE_TEST(a_long_lone_loop_is_launched_without_its_graph),
#if TEST_SIM
        BARE_TEST(a_short_one_keeps_its_graph),
        BARE_TEST(a_launch_that_fails_without_its_graph_runs_nothing),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
