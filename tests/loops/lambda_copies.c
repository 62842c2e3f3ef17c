/* How long a context keeps its copies of lambdas that run on the host. A struct stands in for
 * nvcc's object, so that this runs in the simulation too. */
#include "loops.h"

#include <stf/lambda_task.h>

#include <stdatomic.h>

enum { MOST_COPIES = 3000, FEW = 400 };

/* The bytes of a copy work only while that copy lives. */
struct body {
    atomic_bool *is_alive;
};

static struct {
    struct body bodies[MOST_COPIES];
    atomic_bool is_alive[MOST_COPIES];
    int made, destroyed;
    bool is_out_of_memory;
} copies;

static void *copy_body(const void *body) {
    (void)body;
    if (copies.is_out_of_memory)
        return NULL;
    assert_true(copies.made < MOST_COPIES);
    copies.is_alive[copies.made] = true;
    copies.bodies[copies.made].is_alive = &copies.is_alive[copies.made];
    return &copies.bodies[copies.made++];
}

static void destroy_body(void *copy) {
    assert_true(atomic_exchange(((struct body *)copy)->is_alive, false));
    copies.destroyed++;
}

static int count_if_alive(const stf_host_call *call) {
    *stf_host_pointer(call, 2, int64_t) += *stf_host_value(call, 1, struct body).is_alive;
    return 0;
}

static stf_status record(stf_context *ctx, stf_data runs) {
    const stf_box box = stf_range(1);
    const struct body original = {NULL};
    const stf_kernel_params params = {.function.host = count_if_alive, .launch = stf_grid(1, 1)};
    const stf_lambda_ lambda = {&box, .copy = copy_body, .destroy = destroy_body};
    stf_arg args[] = {stf_value(int, 0), stf_value_bytes(&original, sizeof original),
                      stf_inout(runs)};
    enter_host(ctx);
    return leave_host(ctx, stf_record_lambda_(ctx, &params, &lambda, args, COUNT_OF(args)));
}

static stf_data start(stf_context *ctx) {
    copies.made = copies.destroyed = 0;
    copies.is_out_of_memory = false;
    const stf_data runs = stf_data_scalar(ctx, sizeof(int64_t));
    assert_ok(ctx, stf_fill(ctx, runs, stf_value(int64_t, 0)));
    return runs;
}

static void run_epochs(stf_context *ctx, stf_data runs, int epochs, int tasks) {
    for (int epoch = 0; epoch < epochs; epoch++) {
        for (int task = 0; task < tasks; task++)
            assert_ok(ctx, record(ctx, runs));
        assert_ok(ctx, stf_submit(ctx));
    }
}

static void copies_outlive_their_tasks_and_do_not_pile_up(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, &(stf_context_params){.max_in_flight = 8});
    const stf_data runs = start(ctx);
    run_epochs(ctx, runs, 1, 200);
    run_epochs(ctx, runs, 2000, 1);
    assert_true(copies.made - copies.destroyed < FEW);
    assert_int_equal(read_int64(ctx, runs), 2200);
    assert_ok(ctx, record(ctx, runs));
    assert_ok(NULL, fixture_destroy_context(f));
    assert_int_equal(copies.destroyed, 2201);
}

static void a_queued_task_keeps_its_copy(void **state) {
    struct fixture *f = *state;
    const stf_data runs = start(f->ctx);
    run_epochs(f->ctx, runs, 3, 50);
    assert_ok(f->ctx, stf_wait(f->ctx));
    gate_close(&f->gate, stf_context_stream(f->ctx));
    run_epochs(f->ctx, runs, 5, 50);
    gate_open(&f->gate);
    assert_int_equal(read_int64(f->ctx, runs), 400);
}

static void a_recording_keeps_its_copies_until_it_is_destroyed(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data runs = start(ctx);
    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    for (int task = 0; task < 100; task++)
        assert_ok(ctx, record(ctx, runs));
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    run_epochs(ctx, runs, 50, 10);
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ok(ctx, stf_recording_destroy(ctx, recording));
    for (int round = 0; round < 20; round++) {
        run_epochs(ctx, runs, 10, 10);
        assert_int_equal(read_int64(ctx, runs), 700 + 100 * round);
    }
    assert_false(copies.is_alive[0]);
}

static void a_copy_that_cannot_be_made_fails_the_epoch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data runs = start(ctx);
    run_epochs(ctx, runs, 1, 1);
    assert_ok(ctx, record(ctx, runs));
    copies.is_out_of_memory = true;
    assert_status(ctx, record(ctx, runs), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "the lambda's captures");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_int_equal(read_int64(ctx, runs), 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(copies_outlive_their_tasks_and_do_not_pile_up),
        TEST(a_queued_task_keeps_its_copy),
        TEST(a_recording_keeps_its_copies_until_it_is_destroyed),
        TEST(a_copy_that_cannot_be_made_fails_the_epoch),
    };
    RUN_SUITE(argc, argv, tests);
}
