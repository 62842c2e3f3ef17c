/* Polled host tasks. */
#define _GNU_SOURCE /* sched_setaffinity */

#include "stream_steps.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5 };

static stf_context *polling(stf_context *ctx) {
    assert_ok(ctx, stf_host_configure(ctx, &(stf_host_settings){.polled = true}));
    return ctx;
}

static void take_turns(stf_context *ctx, stf_data x, int count) {
    for (int i = 0; i < count; i++) {
        add(ctx, x, 1);
        host_add(ctx, x, 2);
    }
}

static void the_setting_may_change_between_epochs(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    for (int epoch = 0; epoch < 12; epoch++) {
        const bool polled = epoch / 3 % 2 == 0;
        assert_ok(ctx, stf_host_configure(ctx, &(stf_host_settings){.polled = polled}));
        take_turns(ctx, x, 4);
        submit(ctx);
#if TEST_SIM
        assert_true(world_backend() != STF_GRAPH_BACKEND ||
                    sim_last_graph().hosts == (polled ? 0 : 4));
#endif
    }
    assert_ramp(ctx, x, 12 * 4 * 3, 1);
}

static void several_contexts_share_one_core(void **state) {
    struct fixture *f = *state;
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    stf_context *other = NULL;
    assert_ok(NULL, stf_context_create(&other, NULL));
    const stf_data x = create_ramp(polling(f->ctx), N, 0), y = create_ramp(polling(other), N, 1);
    for (int epoch = 0; epoch < 5; epoch++) {
        take_turns(f->ctx, x, 3);
        take_turns(other, y, 3);
        submit(f->ctx);
        submit(other);
    }
    assert_ramp(f->ctx, x, 45, 1);
    assert_ramp(other, y, 46, 1);
    assert_ok(NULL, stf_context_destroy(other));
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

static void more_tasks_than_bells_all_run(void **state) {
    enum { COUNT = 16500 };
    stf_context *ctx = polling(((struct fixture *)*state)->ctx);
    const stf_data x = create_ramp(ctx, 1, 0);
    for (int i = 0; i < COUNT; i++)
        host_add(ctx, x, 1);
    assert_int_equal(read_word(ctx, x), COUNT);
}

static int outlast_patience(const stf_host_call *call) {
    (void)call;
    return (int)sleep(PATIENCE_SECONDS + 1);
}

static void a_long_task_is_no_failure(void **state) {
    if (world() != WORLD_GPU || world_backend() != STF_GRAPH_BACKEND)
        skip();
    stf_context *ctx = polling(((struct fixture *)*state)->ctx);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_host(ctx, outlast_patience, stf_inout(x)));
    take_turns(ctx, x, 1);
    assert_ramp(ctx, x, 3, 1);
}

/* A child lets the process go on. */
static int stand_still(const stf_host_call *call) {
    (void)call;
    const pid_t child = fork();
    if (child == 0) {
        (void)kill(getppid(), SIGSTOP);
        (void)sleep(PATIENCE_SECONDS + 2);
        _exit(kill(getppid(), SIGCONT));
    }
    return child < 0 || waitpid(child, NULL, 0) != child;
}

static void what_ran_while_the_process_stood_still_is_unwritten(void **state) {
    struct fixture *f = *state;
    if (!TEST_SIM)
        require_graphs();
    stf_context *ctx = polling(f->ctx);
    const stf_data x = create_ramp(ctx, N, 0), input = wrap_ramp(f, MEMORY_PAGEABLE, N, 5);
    const stf_data other = create_words(ctx, N);
    uint32_t found[N] = {0};
    stf_event read;
#if TEST_SIM
    sim_settings()->host_stands_still = true;
#endif
    accumulate(ctx, x, input);
    assert_ok(ctx, stf_host(ctx, stand_still, stf_inout(x)));
    take_turns(ctx, x, 2);
    assert_ok(ctx, stf_data_read_async(ctx, x, found, sizeof found, &read));
    kernel_copy(ctx, other, x);
    assert_status(ctx, stf_event_wait(ctx, read), STF_ERROR_HOST_TASK);
    assert_message(ctx, "gave up waiting for a polled host task");
    assert_status(ctx, stf_event_wait(ctx, read), STF_ERROR_HOST_TASK);
    assert_int_equal(found[1], 0);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_data_read(ctx, x, found, sizeof found), STF_ERROR_NEVER_WRITTEN);
#if TEST_SIM
    sim_settings()->host_stands_still = false;
#endif
    kernel_copy(ctx, x, input);
    take_turns(ctx, x, 2);
    assert_ramp(ctx, x, 11, 1);
}

static void an_epoch_that_reads_what_became_unwritten_is_not_exported(void **state) {
    require_graphs();
    stf_context *ctx = polling(((struct fixture *)*state)->ctx);
    const stf_data x = create_ramp(ctx, N, 0);
    cudaGraph_t graph = NULL;
    stf_export exported;
    stf_event event;
#if TEST_SIM
    sim_settings()->host_stands_still = true;
#endif
    assert_ok(ctx, stf_host(ctx, stand_still, stf_inout(x)));
    assert_ok(ctx, stf_event_for_all(ctx, &event));
    add(ctx, x, 1);
    assert_status(ctx, stf_event_wait(ctx, event), STF_ERROR_HOST_TASK);
    assert_status(ctx, stf_submit_to_graph(ctx, &graph, &exported), STF_ERROR_NEVER_WRITTEN);
}

static void a_device_fault_ends_the_polling(void **state) {
#if TEST_SIM
    struct fixture *f = *state;
    sim_settings()->early_percent = 0;
    take_turns(polling(f->ctx), create_ramp(f->ctx, N, 0), 3);
    submit(f->ctx);
    sim_fault(cudaErrorIllegalAddress);
    assert_status(f->ctx, stf_wait(f->ctx), STF_ERROR_DEVICE_FAULT);
    assert_status(NULL, fixture_destroy_context(f), STF_ERROR_DEVICE_FAULT);
#else
    (void)state;
    skip();
#endif
}

static void a_display_keeps_its_host_nodes(void **state) {
#if TEST_SIM
    require_graphs();
    sim_settings()->has_watchdog = true;
    stf_context *ctx = polling(fixture_create_context(*state, NULL));
    take_turns(ctx, create_ramp(ctx, N, 0), 2);
    submit(ctx);
    assert_int_equal(sim_last_graph().hosts, 2);
#else
    (void)state;
    skip();
#endif
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(the_setting_may_change_between_epochs),
        TEST(several_contexts_share_one_core),
        TEST(more_tasks_than_bells_all_run),
        TEST(a_long_task_is_no_failure),
        TEST(what_ran_while_the_process_stood_still_is_unwritten),
        TEST(an_epoch_that_reads_what_became_unwritten_is_not_exported),
        TEST(a_device_fault_ends_the_polling),
        TEST(a_display_keeps_its_host_nodes),
    };
    RUN_SUITE(argc, argv, tests);
}
