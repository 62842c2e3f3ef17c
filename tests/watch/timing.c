/* Task times and the trace. */
#include "reports.h"

#include <stdlib.h>

#if TEST_SIM
#include "lib/api/context.h"
#endif

STF_LOOP(set, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });
STF_LOOP(twice, (i), (STF_EACH_INOUT(uint32_t, x)), { *x *= 2; });
STF_LOOP(count_down, (i), (STF_EACH_INOUT(uint32_t, left)), { *left -= 1; });

static double field_of(const char *trace, const char *name, const char *field) {
    return strtod(strstr(line_with(trace, name), field) + strlen(field), NULL);
}

static void every_run_of_every_task_is_traced(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .trace = path_of("a.json"));
    const stf_data x = create_words(ctx, N);
    const stf_data left = stf_data_scalar(ctx, WORD);
    for (int epoch = 0; epoch < 2; epoch++) {
        iota(ctx, x, 0);
        stf_fill(ctx, left, stf_value(uint32_t, 3));
        stf_while(ctx, left, 10) {
            stf_run(ctx, count_down, stf_range(1), left);
            stf_repeat(ctx, 35) {
                NAMED(ctx, "inner");
                add(ctx, x, 1);
            }
        }
        stf_if(ctx, left) {
            NAMED(ctx, "skipped");
            add(ctx, x, 1);
        }
        for (int capture = 0; capture < CAPTURE_KINDS; capture++)
            stream_add(ctx, capture, x, 1);
        host_add(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_ramp(ctx, x, 109, 1);
    const char *trace = finish_report(f, "a.json");
    assert_int_equal(count_in(trace, "\"count_down\""), 6);
    assert_int_equal(count_in(trace, "\"inner\""), 210);
    assert_int_equal(count_in(trace, "\"skipped\""), 0);
    assert_int_equal(count_in(trace, "\"add_on_stream\""), 6);
    assert_int_equal(count_in(trace, "\"cat\":\"copy\""), 2 * world_has_cuda());
    assert_contains(line_with(trace, "\"inner\""), "\"in\":\"while / repeat\"");
    assert_contains(line_with(trace, "\"epoch 1\""), "miss: the cache is empty");
    assert_contains(line_with(trace, "\"epoch 2\""), "\"hit\"");
}

static void times_are_in_order_and_as_long_as_the_work(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .trace = path_of("a.json"));
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data y = create_words(ctx, N);
    stf_kernel(ctx, k_slow_copy, stf_grid(1, 64), stf_value(uint32_t, 5000), stf_value(size_t, N),
               stf_in(x), stf_out(y));
    NAMED(ctx, "after");
    add(ctx, y, 1);
    const char *trace = finish_report(f, "a.json");
    const double start = field_of(trace, "\"k_slow_copy\"", "\"ts\":");
    const double length = field_of(trace, "\"k_slow_copy\"", "\"dur\":");
    assert_true(start >= field_of(trace, "\"epoch 1\"", "\"ts\":"));
    assert_true(field_of(trace, "\"after\"", "\"ts\":") >= start + length - 0.002);
    assert_true(world() != WORLD_GPU || (length > 4500 && length < 50000));
}

static void a_full_log_is_placed_at_the_start_of_its_epoch(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .trace = path_of("a.json"));
    const stf_data x = create_words(ctx, 1);
    NAMED(ctx, "first");
    iota(ctx, x, 0);
    stf_repeat(ctx, 1 << 19) {
        stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, 1), stf_value(uint32_t, 1),
                   stf_inout(x));
    }
    const char *trace = finish_report(f, "a.json");
    const double delay =
        field_of(trace, "\"first\"", "\"ts\":") - field_of(trace, "\"epoch 1\"", "\"ts\":");
    assert_in_range(delay, 0, field_of(trace, "\"epoch 1\"", "\"dur\":") / 4);
}

static void a_full_log_is_owned_up_to(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .trace = path_of("a.json"));
    const stf_data x = create_words(ctx, 1);
    iota(ctx, x, 0);
    stf_repeat(ctx, (1 << 17) + 9) {
        stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, 1), stf_value(uint32_t, 1),
                   stf_inout(x));
    }
    assert_ramp(ctx, x, (1 << 17) + 9, 1);
    assert_contains(line_with(finish_report(f, "a.json"), "\"epoch 1\""), "\"untimed\":10,");
}

static void timing_changes_neither_fusion_nor_the_key(void **state) {
    require_cuda();
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = create_words(ctx, N);
    for (int epoch = 0; epoch < 30; epoch++) {
        assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.times = epoch / 7 % 2}));
        stf_repeat(ctx, 20) {
            stf_run(ctx, set, stf_range(N), x);
            stf_run(ctx, twice, stf_range(N), x);
        }
        assert_ok(ctx, stf_submit(ctx));
        assert_int_equal(counters_of(ctx).fused_loops, epoch + 1);
    }
    assert_ramp(ctx, x, 0, 2);
    assert_true(counters_of(ctx).misses <= 2);
}

static void a_cached_graph_is_timed_once_asked(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_data x = create_words(ctx, N);
    for (int epoch = 0; epoch < 6; epoch++) {
        const stf_watch_params params = {.trace = epoch / 2 == 1 ? path_of("a.json") : NULL};
        assert_ok(ctx, stf_watch_configure(ctx, &params));
        NAMED(ctx, "mine");
        iota(ctx, x, (uint32_t)epoch);
        assert_ramp(ctx, x, (uint32_t)epoch, 1);
    }
    assert_int_equal(count_in(read_report(f, "a.json"), "\"mine\""), 2);
#if TEST_SIM
    assert_true(world_backend() != STF_GRAPH_BACKEND || sim_last_graph().kernels == 1);
#endif
}

#if TEST_SIM

static void hear(void *user, const struct stfi_cost *cost) {
    unsigned *runs = user;
    runs[cost->task]++;
    assert_int_equal(cost->call != NULL, cost->task != 0);
    if (cost->task == 2)
        assert_true(strcmp(cost->site.name, "body") == 0 && cost->call &&
                    cost->call->function.kernel && !cost->fused && cost->ns > 0);
}

static void the_engine_can_listen_for_costs(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    static unsigned runs[4];
    assert_ok(ctx,
              stfi_watch_listen(&ctx->watch, (struct stfi_cost_listener){hear, runs}, &ctx->error));
    const stf_data x = create_words(ctx, N);
    stf_fill(ctx, x, stf_value(uint32_t, 0));
    stf_repeat(ctx, 3) {
        NAMED(ctx, "body");
        add(ctx, x, 1);
    }
    assert_ok(ctx, stf_submit(ctx));
    assert_memory_equal(runs, ((unsigned[]){1, 0, 3, 0}), sizeof runs);
}

static void unwatched_sections_allocate_nothing_once_warm(void **state) {
    stf_context *ctx = WATCH(*state, .times = true);
    assert_ok(ctx, stf_watch_configure(ctx, NULL));
    assert_null(ctx->watch);
    const stf_data x = create_words(ctx, N);
    uint64_t allocations = 0;
    for (int epoch = 0; epoch < 6; epoch++) {
        allocations = epoch == 3 ? heap_usage().allocations : allocations;
        assert_ok(ctx, stf_section_push(ctx, "step"));
        iota(ctx, x, 0);
        assert_ok(ctx, stf_section_pop(ctx));
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_int_equal(heap_usage().allocations, allocations);
}

#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        WATCH_TEST(every_run_of_every_task_is_traced),
        WATCH_TEST(times_are_in_order_and_as_long_as_the_work),
        WATCH_TEST(a_full_log_is_placed_at_the_start_of_its_epoch),
        WATCH_TEST(a_full_log_is_owned_up_to),
        WATCH_TEST(timing_changes_neither_fusion_nor_the_key),
        WATCH_TEST(a_cached_graph_is_timed_once_asked),
#if TEST_SIM
        WATCH_TEST(the_engine_can_listen_for_costs),
        WATCH_TEST(unwatched_sections_allocate_nothing_once_warm),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
