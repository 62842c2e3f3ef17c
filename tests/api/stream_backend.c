/* The calls that the stream back end makes, as the simulated runtime sees. */
#include "stream_steps.h"

enum { STREAMS = 8 };

static stf_context *create(void **state) {
    return fixture_create_context(*state, &(stf_context_params){.backend = STF_STREAM_BACKEND});
}

static void a_chain_needs_no_event_and_no_graph(void **state) {
    stf_context *ctx = create(state);
    stf_data x = create_words(ctx, N);
    for (int epoch = 0; epoch < 2; epoch++) {
        stf_data temporary = create_words(ctx, N);
        iota(ctx, temporary, 0);
        for (int i = 0; i < 30; i++)
            stream_add(ctx, i % CAPTURE_KINDS, temporary, 1);
        kernel_copy(ctx, x, temporary);
        destroy(ctx, temporary);
        submit(ctx);
    }
    assert_int_equal(sim_calls("cudaEventRecord"), 0);
    assert_int_equal(sim_calls("cudaStreamWaitEvent"), 0);
    assert_int_equal(sim_calls("cudaStreamBeginCapture"), 0);
    assert_int_equal(sim_calls("cudaGraphCreate"), 0);
    assert_int_equal(sim_usage().streams, 1);
    assert_ramp(ctx, x, 30, 1);
}

static void independent_chains_cost_one_fork_and_one_join_each(void **state) {
    stf_context *ctx = create(state);
    stf_data x[STREAMS];
    for (uint32_t i = 0; i < STREAMS; i++)
        iota(ctx, x[i] = create_words(ctx, N), i);
    for (uint32_t i = 0; i < 20 * STREAMS; i++)
        add(ctx, x[i % STREAMS], 1);
    submit(ctx);
    assert_int_equal(sim_usage().streams, STREAMS);
    assert_int_equal(sim_calls("cudaEventRecord"), STREAMS);
    assert_int_equal(sim_calls("cudaStreamWaitEvent"), 2 * (STREAMS - 1));
    for (uint32_t i = 0; i < STREAMS; i++)
        assert_ramp(ctx, x[i], i + 20, 1);
}

/* Holds its stream until another task has run, or it has been asked too often. */
struct hold {
    uint32_t *log;
    unsigned polls;
    bool gave_up;
};

static bool is_released(void *user) {
    struct hold *hold = user;
    hold->gave_up |= hold->log[0] == 0 && ++hold->polls > 2000;
    return hold->log[0] != 0 || hold->gave_up;
}

static int hold_stream(const stf_host_call *call) {
    return (int)sim_hold_stream(call->stream, is_released, stf_host_value(call, 0, struct hold *));
}

static void a_task_runs_while_an_earlier_unordered_one_is_held(void **state) {
    stf_context *ctx = create(state);
    struct hold hold = {.log = fixture_alloc(*state, MEMORY_PINNED, 2 * WORD)};
    assert_ok(ctx, stf_stream(ctx, hold_stream, stf_value(struct hold *, &hold)));
    assert_ok(ctx, stf_kernel(ctx, k_append_raw, stf_grid(1, 1), stf_value(uint32_t, 1),
                              stf_value(uint32_t *, hold.log)));
    finish(ctx);
    assert_false(hold.gave_up);
    assert_int_equal(hold.log[0], 1);
}

static void a_held_stream_of_the_callers_holds_no_unordered_task(void **state) {
    stf_context *ctx = create(state);
    struct hold hold = {.log = fixture_alloc(*state, MEMORY_PINNED, 2 * WORD)};
    cudaStream_t stream = fixture_stream(*state);
    stf_data x[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        x[i] = create_ramp(ctx, N, 0);
    finish(ctx);

    assert_cuda(sim_hold_stream(stream, is_released, &hold));
    assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
    for (int i = 0; i < STREAMS; i++)
        add(ctx, x[i], 1);
    assert_ok(ctx, stf_kernel(ctx, k_append_raw, stf_grid(1, 1), stf_value(uint32_t, 1),
                              stf_value(uint32_t *, hold.log)));
    finish(ctx);
    assert_false(hold.gave_up);
    assert_ramp(ctx, x[0], 1, 1);
}

static void a_wide_epoch_needs_few_streams_and_events(void **state) {
    stf_context *ctx = create(state);
    stf_data hub = create_words(ctx, N);
    stf_data total = create_words(ctx, N);
    iota(ctx, hub, 0);
    iota(ctx, total, 0);
    for (int i = 0; i < 300; i++) {
        stf_data part = create_words(ctx, N);
        kernel_copy(ctx, part, hub);
        accumulate(ctx, total, part);
        destroy(ctx, part);
    }
    submit(ctx);
    assert_in_range(sim_usage().streams, 2, STREAMS);
    assert_in_range(sim_usage().events, 2, 2 * STREAMS);
    assert_ramp(ctx, total, 0, 301);
}

static void a_stream_of_another_device_is_refused(void **state) {
    sim_settings()->device_count = 2;
    assert_cuda(cudaSetDevice(1));
    cudaStream_t foreign = fixture_stream(*state);
    assert_cuda(cudaSetDevice(0));
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    stf_context *ctx = create(state);
    stf_data x = create_ramp(ctx, N, 0);
    assert_status(ctx, stf_data_freeze(ctx, stf_in(x), foreign, &(stf_view){0}), invalid);
    assert_status(ctx, stf_after_stream(ctx, foreign), invalid);
    assert_status(ctx, stf_submit(ctx), invalid);
    add(ctx, x, 1);
    assert_ok(ctx, stf_next_task_on_stream(ctx, foreign));
    add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), invalid);
    assert_message(ctx, "task 2 'k_add'");
    assert_message(ctx, "the stream is on device 1, and the context runs on device 0");
    assert_ramp(ctx, x, 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_chain_needs_no_event_and_no_graph),
        BARE_TEST(independent_chains_cost_one_fork_and_one_join_each),
        BARE_TEST(a_task_runs_while_an_earlier_unordered_one_is_held),
        BARE_TEST(a_held_stream_of_the_callers_holds_no_unordered_task),
        BARE_TEST(a_wide_epoch_needs_few_streams_and_events),
        BARE_TEST(a_stream_of_another_device_is_refused),
    };
    RUN_SUITE(argc, argv, tests);
}
