/* Background tasks. */
#include "stream_steps.h"

#include <sched.h>
#include <stdatomic.h>

static struct journal {
    atomic_bool is_held;
    atomic_uint count;
    uint32_t firsts[200];
    bool is_wrong;
} journal;

/* (number, packed ramp) */
static int note_ramp(const stf_host_call *call) {
    const uint32_t *words = stf_host_pointer(call, 1, uint32_t);
    while (journal.is_held)
        (void)sched_yield();
    for (size_t i = 0; i < stf_host_count(call, 1); i++)
        journal.is_wrong |= words[i] != words[0] + i;
    journal.is_wrong |= stf_host_value(call, 0, uint32_t) != journal.count;
    journal.firsts[journal.count] = words[0];
    journal.count++;
    return 0;
}

static void note(stf_context *ctx, uint32_t number, stf_data x) {
    if (number == 0) {
        journal.count = 0;
        journal.is_wrong = false;
    }
    assert_ok(ctx, stf_background(ctx, note_ramp, stf_value(uint32_t, number), stf_in(x)));
}

static void check_journal(uint32_t count) {
    assert_int_equal(journal.count, count);
    assert_false(journal.is_wrong);
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(journal.firsts[i], i);
}

static void each_sees_its_place_in_the_program_in_any_mode_and_memory(void **state) {
    struct fixture *f = *state;
    for (stf_execution mode = STF_EXECUTE_DEFERRED; mode <= STF_EXECUTE_AUTOMATIC; mode++) {
        stf_context *ctx = fixture_create_context(
            f, &(stf_context_params){.backend = world_backend(), .execution = mode});
        for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
            const stf_data x = wrap_ramp(f, kind, N, 0);
            for (uint32_t i = 0; i < 60; i++) {
                note(ctx, i, x);
                (i % 7 == 3 ? host_add : add)(ctx, x, 1);
                if (i % 5 == 0 && mode == STF_EXECUTE_DEFERRED)
                    submit(ctx);
            }
            destroy(ctx, x);
            finish(ctx);
            check_journal(60);
        }
    }
}

static void later_epochs_run_while_one_is_busy(void **state) {
    require_cuda();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    stf_event event;
    bool done = true;
    journal.is_held = true;
    for (uint32_t i = 0; i < 3; i++) {
        note(ctx, i, x);
        add(ctx, x, 1);
        host_add(ctx, x, 0);
        submit(ctx);
    }
    assert_ramp(ctx, x, 3, 1);
    assert_ok(ctx, stf_event_for_all(ctx, &event));
    assert_ok(ctx, stf_event_query(ctx, event, &done));
    assert_false(done);
    assert_ok(ctx, stf_context_is_idle(ctx, &done));
    assert_false(done);
    journal.is_held = false;
    assert_ok(ctx, stf_event_wait(ctx, event));
    check_journal(3);
}

static void their_copies_stay_within_the_bound(void **state) {
    enum { WORDS = 1 << 15, BYTES = WORDS * WORD };
    require_cuda();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_host_configure(
                       ctx, &(stf_host_settings){.max_background_bytes = (size_t)3 * BYTES}));
    const stf_data x = create_ramp(ctx, WORDS, 0);
    for (uint32_t i = 0; i < 40; i++) {
        note(ctx, i, x);
        add(ctx, x, 1);
        assert_true(i + 1 - journal.count <= 3);
    }
    finish(ctx);
    check_journal(40);
    assert_true(counters_of(ctx).peak_device_bytes <= (size_t)(1 + 3) * BYTES);
}

static int check_arguments(const stf_host_call *call) {
    const stf_view tile = call->args[0];
    const uint32_t *words = tile.ptr;
    return call->arg_count != 3 || words[0] != 12 || words[tile.shape.stride[1] + 1] != 23 ||
           stf_host_count(call, 1) != 0 || stf_host_value(call, 2, struct blob).bytes[1000] != 9;
}

static void tiles_empty_data_and_large_values_are_arguments(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = stf_data_create_shape(ctx, stf_shape_2d(10, 10, WORD));
    const struct blob blob = {.bytes[1000] = 9};
    iota(ctx, x, 10);
    assert_ok(ctx,
              stf_background(ctx, check_arguments,
                             stf_in(tile_at(ctx, stf_data_split(ctx, x, 2, 2, 0, 0), 1, 0)),
                             stf_in(create_words(ctx, 0)), stf_value_bytes(&blob, sizeof blob)));
    finish(ctx);
}

static void a_failure_is_reported_once_and_a_failed_epoch_runs_none(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_label_next_task(ctx, "writer"));
    assert_ok(ctx, stf_background(ctx, return_value, stf_value(int, 4)));
    assert_status(ctx, stf_wait(ctx), STF_ERROR_HOST_TASK);
    assert_message(ctx, "'writer'");
    assert_message(ctx, "returned 4");

    assert_status(ctx, stf_background(ctx, note_ramp, stf_in(stf_data_token(ctx))),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "cannot make later tasks wait for a background task");
    assert_status(ctx, stf_wait(ctx), STF_ERROR_INVALID_ARGUMENT);

    note(ctx, 0, x);
    assert_status(ctx, stf_background(ctx, note_ramp, stf_inout(x)), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "argument 1: a background task only reads");
    assert_status(ctx, stf_wait(ctx), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_background(ctx, note_ramp, stf_in(create_words(ctx, 1))),
                  STF_ERROR_NEVER_WRITTEN);
    assert_ok(ctx, stf_discard(ctx));
    stf_repeat(ctx, 2) {
        assert_status(ctx, stf_background(ctx, note_ramp, stf_in(x)), STF_ERROR_BLOCK);
    }
    assert_status(ctx, stf_wait(ctx), STF_ERROR_BLOCK);
    check_journal(0);
}

static void destroying_the_context_runs_those_that_are_left(void **state) {
    struct fixture *f = *state;
    const stf_data x = create_ramp(f->ctx, N, 0);
    for (uint32_t i = 0; i < 5; i++) {
        note(f->ctx, i, x);
        add(f->ctx, x, 1);
    }
    assert_ok(NULL, fixture_destroy_context(f));
    check_journal(5);
}

static void a_device_fault_drops_those_that_are_queued(void **state) {
#if TEST_SIM
    struct fixture *f = *state;
    const stf_data x = create_ramp(f->ctx, N, 0);
    sim_settings()->early_percent = 0;
    note(f->ctx, 0, x);
    submit(f->ctx);
    sim_fault(cudaErrorIllegalAddress);
    assert_status(f->ctx, stf_wait(f->ctx), STF_ERROR_DEVICE_FAULT);
    assert_status(NULL, fixture_destroy_context(f), STF_ERROR_DEVICE_FAULT);
    check_journal(0);
#else
    (void)state;
    skip();
#endif
}

static void the_context_is_idle_after_a_wait(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    for (int round = 0; round < 20; round++) {
        bool idle = false;
        note(ctx, 0, x);
        finish(ctx);
        assert_ok(ctx, stf_context_is_idle(ctx, &idle));
        assert_true(idle);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(each_sees_its_place_in_the_program_in_any_mode_and_memory),
        TEST(later_epochs_run_while_one_is_busy),
        TEST(the_context_is_idle_after_a_wait),
        TEST(their_copies_stay_within_the_bound),
        TEST(tiles_empty_data_and_large_values_are_arguments),
        TEST(a_failure_is_reported_once_and_a_failed_epoch_runs_none),
        TEST(destroying_the_context_runs_those_that_are_left),
        TEST(a_device_fault_drops_those_that_are_queued),
    };
    RUN_SUITE(argc, argv, tests);
}
