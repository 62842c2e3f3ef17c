/* The automatic mode. */
#include "stream_steps.h"

static stf_context *create(void **state) {
    return fixture_create_context(*state,
                                  &(stf_context_params){.execution = STF_EXECUTE_AUTOMATIC});
}

/* What happens in the second half of a program's steps. */
static stf_counters run_steps(stf_context *ctx, stf_data x, uint32_t steps,
                              void (*step)(stf_context *, stf_data, uint32_t)) {
    stf_counters half = {0};
    for (uint32_t i = 0; i < steps; i++) {
        half = i == steps / 2 ? counters_of(ctx) : half;
        step(ctx, x, i);
    }
    stf_counters all = counters_of(ctx);
    all.epochs -= half.epochs;
    all.misses -= half.misses;
    all.patched_nodes -= half.patched_nodes;
    all.tasks -= half.tasks;
    assert_true(all.epochs > 0);
    return all;
}

/* Adds 3. */
static void step_with_temporary(stf_context *ctx, stf_data x, uint32_t number) {
    const stf_data temporary = create_words(ctx, N);
    assert_ok(ctx, stf_fill(ctx, temporary, stf_value(uint32_t, number)));
    add(ctx, temporary, 1 - number);
    for (int i = 0; i < 3; i++)
        accumulate(ctx, x, temporary);
    destroy(ctx, temporary);
}

static void epochs_end_between_steps(void **state) {
    stf_context *ctx = create(state);
    const stf_data x = create_ramp(ctx, N, 0), early = create_words(ctx, N);
    iota(ctx, early, 0);
    host_add(ctx, early, 1);
    const stf_counters counted = run_steps(ctx, x, 300, step_with_temporary);
    assert_int_equal(counted.misses, 0);
    assert_int_equal(counted.tasks, counted.epochs * 35);
    assert_in_range(counted.pending_tasks, 5, 35);
    assert_int_equal(counted.pending_tasks % 5, 0);
    assert_ramp(ctx, x, 900, 1);
}

static void step_with_values(stf_context *ctx, stf_data x, uint32_t number) {
    for (uint32_t i = 0; i < 100; i++)
        add(ctx, x, i == 50 ? number : i);
}

static void an_epoch_is_as_long_as_its_values_repeat(void **state) {
    stf_context *ctx = create(state);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_counters counted = run_steps(ctx, x, 20, step_with_values);
    assert_int_equal(counted.misses, 0);
    assert_int_equal(counted.tasks, counted.epochs * 100);
    assert_true(counted.patched_nodes <= counted.epochs);
    assert_ramp(ctx, x, 20 * 4900 + 190, 1);
}

/* Adds 101, or 102 in every seventh. */
static void nested_step(stf_context *ctx, stf_data x, uint32_t number) {
    for (int sweep = 0; sweep < 100; sweep++)
        add(ctx, x, 1);
    multiply(ctx, x, 1);
    stf_repeat(ctx, 1) {
        add(ctx, x, 1);
    }
    if (number % 7 == 6)
        host_add(ctx, x, 1);
}

static void nested_loops_come_to_hit(void **state) {
    stf_context *ctx = create(state);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_int_equal(run_steps(ctx, x, 140, nested_step).misses, 0);
    assert_ramp(ctx, x, 140 * 101 + 20, 1);
}

static void step_with_read(stf_context *ctx, stf_data x, uint32_t number) {
    for (int i = 0; i < 9; i++)
        step_with_temporary(ctx, x, number);
    assert_ramp(ctx, x, 27 * (number + 1), 1);
}

static void reads_in_each_step_keep_the_hits(void **state) {
    stf_context *ctx = create(state);
    assert_int_equal(run_steps(ctx, create_ramp(ctx, N, 0), 40, step_with_read).misses, 0);
}

static uint64_t run_irregular(stf_context *ctx, bool is_cached) {
    const stf_data x = create_ramp(ctx, N, 0);
    uint64_t cuts = 0;
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.disabled = !is_cached}));
    for (uint32_t i = 0, dice = 1; i < 5000; i++) {
        dice = dice * 1664525 + 1013904223;
        (dice >> 31 ? add : multiply)(ctx, x, !(dice >> 31));
        cuts = cuts * 31 + counters_of(ctx).pending_tasks;
        assert_true(counters_of(ctx).pending_tasks <= 1024);
    }
    assert_ramp(ctx, x, 0, 1);
    return cuts;
}

static void work_with_no_period_starts_too_and_is_cut_alike_in_every_run(void **state) {
    const uint64_t cuts = run_irregular(create(state), true);
    assert_int_equal(run_irregular(create(state), false), cuts);
}

static void a_failed_epoch_stops_later_tasks_until_the_next_submit(void **state) {
    require_cuda();
    stf_context *ctx = create(state);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stream_task(ctx, STF_CAPTURE_ALWAYS, return_value, stf_value(int, 1)));
    stf_status status = STF_OK;
    for (int i = 0; i < 200 && status == STF_OK; i++)
        status = stf_fill(ctx, x, stf_value(uint32_t, 1));
    assert_status(ctx, status, STF_ERROR_STREAM_TASK);
    assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 1)), STF_ERROR_STREAM_TASK);
    assert_status(ctx, stf_wait(ctx), STF_ERROR_STREAM_TASK);
    iota(ctx, x, 0);
    (void)run_steps(ctx, x, 100, step_with_temporary);
    assert_ramp(ctx, x, 300, 1);
}

static void a_recording_is_never_cut(void **state) {
    stf_context *ctx = create(state);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    for (int i = 0; i < 300; i++)
        add(ctx, x, 1);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_int_equal(counters_of(ctx).epochs, 0);
    for (uint32_t i = 0; i < 30; i++) {
        step_with_temporary(ctx, x, i);
        assert_ok(ctx, stf_recording_launch(ctx, recording));
    }
    assert_ramp(ctx, x, 30 * 303, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(epochs_end_between_steps),
        TEST(an_epoch_is_as_long_as_its_values_repeat),
        TEST(nested_loops_come_to_hit),
        TEST(reads_in_each_step_keep_the_hits),
        TEST(work_with_no_period_starts_too_and_is_cut_alike_in_every_run),
        TEST(a_failed_epoch_stops_later_tasks_until_the_next_submit),
        TEST(a_recording_is_never_cut),
    };
    RUN_SUITE(argc, argv, tests);
}
