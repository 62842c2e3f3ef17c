/* Eager and blocking execution. */
#include "stream_steps.h"

static stf_context *create(struct fixture *f, stf_execution execution) {
    return fixture_create_context(
        f, &(stf_context_params){.backend = world_backend(), .execution = execution});
}

static void each_task_is_an_epoch_and_temporaries_still_work(void **state) {
    for (stf_execution execution = STF_EXECUTE_EAGER; execution <= STF_EXECUTE_BLOCKING;
         execution++) {
        stf_context *ctx = create(*state, execution);
        stf_data x = wrap_ramp(*state, MEMORY_PAGEABLE, N, 0);
        stf_data temporary = create_words(ctx, N);
        slow_copy(ctx, temporary, x);
        host_add(ctx, temporary, 1);
        assert_ok(ctx,
                  stream_task(ctx, STF_CAPTURE_PURE, add_through_scratch, stf_value(uint32_t, 2),
                              stf_inout(temporary), stf_scratch(N * WORD)));
        accumulate(ctx, x, temporary);
        destroy(ctx, temporary);
        assert_int_equal(counters_of(ctx).epochs, 4);
        assert_int_equal(counters_of(ctx).pending_tasks, 0);
        assert_ramp(ctx, x, 3, 2);
    }
}

static void an_eager_task_is_not_waited_for(void **state) {
    struct fixture *f = *state;
    require_cuda();
    stf_context *ctx = create(f, STF_EXECUTE_EAGER);
    stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    add(ctx, x, 1);
    gate_close(&f->gate, stf_context_stream(ctx));
    add(ctx, x, 1);
    assert_int_equal(counters_of(ctx).tasks, 3);
    assert_true(gate_is_holding(&f->gate));
    gate_open(&f->gate);
    assert_ramp(ctx, x, 2, 1);
}

static void a_blocking_task_has_run_when_it_is_recorded(void **state) {
    stf_context *ctx = create(*state, STF_EXECUTE_BLOCKING);
    uint32_t *log = fixture_alloc(*state, MEMORY_PINNED, N * WORD);
    for (uint32_t i = 1; i < 20; i++) {
        assert_ok(ctx, stf_kernel(ctx, k_append_raw, stf_grid(1, 1), stf_value(uint32_t, i),
                                  stf_value(uint32_t *, log)));
        assert_int_equal(log[0], i);
    }
}

static void check_failure_stops_later_tasks(stf_context *ctx, stf_data x, stf_status status) {
    assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 0)), status);
    assert_status(ctx, stf_submit(ctx), status);
    assert_message(ctx, "'culprit'");
    add(ctx, x, 1);
}

static void a_failed_task_stops_those_after_it_until_the_next_submit(void **state) {
    stf_context *ctx = create(*state, STF_EXECUTE_EAGER);
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    assert_ok(ctx, stf_label_next_task(ctx, "culprit"));
    assert_status(ctx, stf_host(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    check_failure_stops_later_tasks(ctx, x, STF_ERROR_INVALID_ARGUMENT);
    assert_ramp(ctx, x, 2, 1);
    if (!world_has_cuda())
        return;
    assert_ok(ctx, stf_label_next_task(ctx, "culprit"));
    assert_status(ctx, stf_stream(ctx, return_value, stf_value(int, 3)), STF_ERROR_STREAM_TASK);
    check_failure_stops_later_tasks(ctx, x, STF_ERROR_STREAM_TASK);
    assert_ramp(ctx, x, 3, 1);
}

static void a_failed_host_task_cancels_nothing(void **state) {
    stf_context *ctx = create(*state, STF_EXECUTE_BLOCKING);
    stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_host(ctx, return_value, stf_value(int, 3)));
    add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_HOST_TASK);
    assert_ramp(ctx, x, 1, 1);
}

/* On a GPU this ends CUDA for the process, so it is the last test. */
static void blocking_blames_a_fault_on_its_task(void **state) {
    require_cuda();
    stf_context *ctx = create(*state, STF_EXECUTE_BLOCKING);
    stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    assert_status(ctx, stf_kernel(ctx, k_fault, stf_grid(1, 1)), STF_ERROR_DEVICE_FAULT);
    assert_message_is_about_here(ctx);
    assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 0)), STF_ERROR_DEVICE_FAULT);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_DEVICE_FAULT);
    assert_message(ctx, "'k_fault'");
    assert_status(NULL, fixture_destroy_context(*state), STF_ERROR_DEVICE_FAULT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(each_task_is_an_epoch_and_temporaries_still_work),
        BARE_TEST(an_eager_task_is_not_waited_for),
        BARE_TEST(a_blocking_task_has_run_when_it_is_recorded),
        BARE_TEST(a_failed_task_stops_those_after_it_until_the_next_submit),
        BARE_TEST(a_failed_host_task_cancels_nothing),
        BARE_TEST(blocking_blames_a_fault_on_its_task),
    };
    RUN_SUITE(argc, argv, tests);
}
