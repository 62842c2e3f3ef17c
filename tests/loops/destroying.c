/* stf_loop_destroy. */
#include "loops.h"
#include "support/folder.h"
#include "text_loops.h"

#include <stdio.h>

static const stf_param element = WORD(EACH_INOUT, x);

static const stf_loop *adder(stf_context *ctx, int amount) {
    char body[32];
    snprintf(body, sizeof body, "*x += %d;", amount);
    return create_text(ctx, text_source("i", body, &element, 1));
}

static stf_data zero(stf_context *ctx) {
    const stf_data x = stf_data_scalar(ctx, sizeof(int64_t));
    assert_ok(ctx, stf_fill(ctx, x, stf_value(int64_t, 0)));
    return x;
}

static void apply(stf_context *ctx, const stf_loop *loop, stf_data x) {
    assert_ok(ctx, record_text(ctx, loop, stf_range(1), (stf_arg[]){stf_inout(x)}));
}

STF_LOOP(twice, (i), (STF_EACH_INOUT(int64_t, x)), { *x *= 2; });

static void its_tasks_still_run(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = zero(ctx);
    const stf_loop *loop = adder(ctx, 1);
    apply(ctx, loop, x);
    assert_ok(ctx, stf_submit(ctx));
    apply(ctx, loop, x);
    enter_host(ctx);
    apply(ctx, loop, x);
    assert_ok(ctx, leave_host(ctx, STF_OK));
    assert_ok(ctx, stf_loop_destroy(ctx, loop));
    assert_int_equal(counters_of(ctx).pending_tasks, 0);
    assert_int_equal(read_int64(ctx, x), 3);
}

static void other_tasks_stay_pending(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = zero(ctx);
    const stf_loop *loop = adder(ctx, 1);
    apply(ctx, loop, x);
    assert_ok(ctx, stf_submit(ctx));
    assert_ok(ctx, stf_run(ctx, twice, stf_range(1), x));
    const uint64_t pending = counters_of(ctx).pending_tasks;
    assert_ok(ctx, stf_loop_destroy(ctx, loop));
    assert_int_equal(counters_of(ctx).pending_tasks, pending);
    assert_int_equal(read_int64(ctx, x), 2);
}

/* The allocator gives each loop the addresses of the one before. */
static void a_new_loop_is_not_taken_for_an_old_one(void **state) {
    const stf_execution modes[] = {STF_EXECUTE_DEFERRED, STF_EXECUTE_AUTOMATIC};
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        stf_context *ctx =
            fixture_create_context(*state, &(stf_context_params){.execution = modes[m]});
        const stf_data x = zero(ctx);
        int64_t expected = 0;
        for (int round = 0; round < 6; round++) {
            const stf_loop *loop = adder(ctx, 1 + round % 2);
            for (int epoch = 0; epoch < 3; epoch++) {
                apply(ctx, loop, x);
                assert_ok(ctx, stf_run(ctx, twice, stf_range(1), x));
                assert_ok(ctx, stf_submit(ctx));
                expected = 2 * (expected + 1 + round % 2);
            }
            assert_ok(ctx, stf_loop_destroy(ctx, loop));
            assert_int_equal(read_int64(ctx, x), expected);
        }
    }
}

static void unused_loops_go_at_once(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = zero(ctx);
    const stf_loop *loops[200];
    for (size_t n = 0; n < COUNT_OF(loops); n++)
        loops[n] = adder(ctx, 1);
    apply(ctx, loops[0], x);
    assert_ok(ctx, stf_submit(ctx));
    const stf_counters before = counters_of(ctx);
    assert_ok(ctx, stf_recording_begin(ctx));
    for (size_t n = 1; n < COUNT_OF(loops); n++)
        assert_ok(ctx, stf_loop_destroy(ctx, loops[n * 7 % COUNT_OF(loops)]));
    stf_recording recording;
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_int_equal(counters_of(ctx).cache_entries, before.cache_entries);
    apply(ctx, loops[0], x);
    assert_int_equal(read_int64(ctx, x), 2);
}

static void a_recording_keeps_its_loops(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = zero(ctx);
    const stf_loop *kept = adder(ctx, 1);
    const stf_loop *other = adder(ctx, 2);
    stf_recording recording;
    apply(ctx, other, x);
    assert_ok(ctx, stf_recording_begin(ctx));
    apply(ctx, kept, x);
    assert_status(ctx, stf_loop_destroy(ctx, other), STF_ERROR_RECORDING);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_status(ctx, stf_loop_destroy(ctx, kept), STF_ERROR_RECORDING);
    assert_message(ctx, "a recording uses loop 'text'");
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ok(ctx, stf_loop_destroy(ctx, other));
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ok(ctx, stf_recording_destroy(ctx, recording));
    assert_ok(ctx, stf_loop_destroy(ctx, kept));
    assert_int_equal(read_int64(ctx, x), 4);
}

static void a_failed_submit_leaves_the_loop(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_loop *loop = adder(ctx, 1);
    apply(ctx, loop, zero(ctx));
    assert_status(ctx, stf_record_loop(ctx, &(stf_loop_params){.loop = loop}, NULL, 0),
                  STF_ERROR_SIGNATURE);
    assert_status(ctx, stf_loop_destroy(ctx, loop), STF_ERROR_SIGNATURE);
    assert_ok(ctx, stf_loop_destroy(ctx, loop));
}

static void only_the_contexts_own_loops_are_taken(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_loop_destroy(ctx, NULL));
    assert_int_equal(stf_loop_destroy(NULL, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_loop_destroy(ctx, &twice), STF_ERROR_INVALID_HANDLE);
    assert_ok(ctx, stf_run(ctx, twice, stf_range(1), zero(ctx)));
    assert_status(ctx, stf_loop_destroy(ctx, &twice), STF_ERROR_INVALID_HANDLE);
    const stf_loop *loop = adder(ctx, 1);
    assert_ok(ctx, stf_loop_destroy(ctx, loop));
    assert_status(ctx, stf_loop_destroy(ctx, loop), STF_ERROR_INVALID_HANDLE);
}

static void a_report_outlasts_the_loop(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.trace = path_of("trace"),
                                                                .summary = path_of("summary")}));
    const stf_loop *loop = adder(ctx, 1);
    apply(ctx, loop, zero(ctx));
    assert_ok(ctx, stf_loop_destroy(ctx, loop));
    assert_ok(NULL, fixture_destroy_context(*state));
    assert_contains(read_report(*state, "trace"), "text");
}

static void each_new_loop_is_explained(void **state) {
    require_cuda();
    stf_context *ctx = create_explained_context(*state, 0);
    const stf_data x = zero(ctx);
    for (int round = 0; round < 4; round++) {
        const stf_loop *loop = adder(ctx, 1 + round % 2);
        apply(ctx, loop, x);
        assert_contains(explanation_of(*state), "source: ");
        assert_ok(ctx, stf_loop_destroy(ctx, loop));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(its_tasks_still_run),
        TEST(other_tasks_stay_pending),
        BARE_TEST(a_new_loop_is_not_taken_for_an_old_one),
        TEST(unused_loops_go_at_once),
        TEST(a_recording_keeps_its_loops),
        TEST(a_failed_submit_leaves_the_loop),
        TEST(only_the_contexts_own_loops_are_taken),
        FOLDER_TEST(each_new_loop_is_explained),
        FOLDER_TEST(a_report_outlasts_the_loop),
    };
    RUN_SUITE(argc, argv, tests);
}
