/* Bad lists of devices, and bad places. */
#include "whereabouts.h"

static void check_not_created(struct fixture *f, stf_context_params params, stf_status status,
                              const char *text) {
    struct error_log *log = NULL;
    const stf_context_params logging = logging_params(&log);
    params.on_error = logging.on_error;
    params.on_error_user = logging.on_error_user;
    assert_status(NULL, stf_context_create(&f->ctx, &params), status);
    assert_contains(log->message, text);
}

static void bad_lists_of_devices_are_refused(void **state) {
    static const int zeros[STF_MAX_DEVICES + 1] = {0};
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    check_not_created(*state, (stf_context_params){.device_count = 2}, invalid, "given together");
    check_not_created(*state, (stf_context_params){.devices = zeros}, invalid, "given together");
    check_not_created(*state, (stf_context_params){.devices = zeros, .device_count = 17},
                      STF_ERROR_TOO_LARGE, "the limit is 16");
    check_not_created(*state,
                      (stf_context_params){.devices = zeros, .device_count = 1, .use_device = true},
                      invalid, "both a device and a list");
    if (world_has_cuda())
        check_not_created(*state,
                          (stf_context_params){.devices = (int[]){0, 0, 99}, .device_count = 3},
                          invalid, "device is 99");
#if TEST_SIM
    stf_context_params params = {0};
    list_devices(&params, 3);
    sim_settings()->smaller_device = 2;
    check_not_created(*state, params, invalid, "must be alike");
    sim_settings()->smaller_device = 0;
#endif
    assert_int_equal(stf_context_device_count(NULL), 0);
    assert_int_equal(stf_context_device_count(fixture_create_context(*state, NULL)), 1);
    stf_context *ctx = create_with_devices(*state, STF_MAX_DEVICES, true);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_on(ctx, stf_place_device(STF_MAX_DEVICES - 1)) add(ctx, x, 1);
    assert_ramp(ctx, x, 1, 1);
}

static void check_bad_push(stf_context *ctx, const stf_place *place, stf_status status,
                           const char *text) {
    const stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    assert_status(ctx, stf_place_push(ctx, place), status);
    assert_message(ctx, text);
    assert_status(ctx, stf_submit(ctx), status);
    assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 0)), status);
    assert_status(ctx, stf_submit(ctx), status);
    assert_ok(ctx, stf_place_pop(ctx));
    assert_ramp(ctx, x, 0, 1);
}

static void a_bad_place_fails_all_under_it(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    check_bad_push(ctx, NULL, invalid, "the place is NULL");
    check_bad_push(ctx, &(stf_place){.device = 256}, invalid,
                   "device 256, but the context's are 0 to 1");
    check_bad_push(ctx, &(stf_place){.kind = 9}, invalid, "9 is no kind of place");
    check_bad_push(ctx, &(stf_place){.kind = STF_PLACE_CUSTOM}, invalid, "partitioner is NULL");
    check_bad_push(ctx, &(stf_place){.kind = STF_PLACE_MANAGED}, invalid, "a place for data");
    check_bad_push(ctx, &(stf_place){.cost_us = -1}, invalid, "cost is negative");
    check_bad_push(ctx, &(stf_place){.reserved[3] = 1}, invalid, "reserved");
    check_bad_push(ctx, &(stf_place){.kind = STF_PLACE_TILED, .member_count = 2, .members = {0, 2}},
                   invalid, "device 2");
    check_bad_push(ctx, &(stf_place){.kind = STF_PLACE_TILED, .member_count = 17},
                   STF_ERROR_TOO_LARGE, "17 members");
    for (int depth = 0; depth < 16; depth++)
        assert_ok(ctx, stf_place_push(ctx, &(stf_place){.device = 1}));
    check_bad_push(ctx, &(stf_place){0}, STF_ERROR_TOO_LARGE, "at most 16 deep");
    for (int depth = 0; depth < 16; depth++)
        assert_ok(ctx, stf_place_pop(ctx));
    assert_status(ctx, stf_place_pop(ctx), invalid);
    assert_status(NULL, stf_place_push(NULL, &(stf_place){0}), invalid);
    assert_ok(ctx, stf_submit(ctx));
}

static void check_epoch_fails(stf_context *ctx, stf_status status, const char *text) {
    assert_status(ctx, stf_submit(ctx), status);
    assert_message(ctx, text);
}

static stf_status copy_with(stf_context *ctx, stf_arg source, stf_arg target) {
    return stf_kernel(ctx, k_copy, stf_grid(1, 32), stf_value(size_t, N), source, target);
}

static void bad_places_for_data_are_refused(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, false);
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data y = create_ramp(ctx, N, 7);
    assert_status(ctx, copy_with(ctx, stf_placed(stf_in(x), stf_place_blocked()), stf_out(y)),
                  invalid);
    check_epoch_fails(ctx, invalid,
                      "argument 2: stf_placed takes the host, managed memory or one device");
    stf_place spoilt = stf_place_host();
    spoilt.reserved[3] = 1;
    assert_status(ctx, copy_with(ctx, stf_placed(stf_in(x), spoilt), stf_out(y)), invalid);
    check_epoch_fails(ctx, invalid, "argument 2: stf_placed takes");
    assert_status(ctx,
                  copy_with(ctx, stf_placed(stf_in(x), stf_place_device(1U << 16)), stf_out(y)),
                  invalid);
    check_epoch_fails(ctx, invalid, "the context's are 0 to 1");
    assert_status(ctx,
                  copy_with(ctx, stf_in(x), stf_placed(stf_scratch(N * WORD), stf_place_host())),
                  invalid);
    check_epoch_fails(ctx, invalid, "argument 3");
    if (!world_has_cuda())
        return;
    assert_status(
        ctx,
        stf_host(ctx, return_value, stf_value(int, 0), stf_placed(stf_in(x), stf_place_device(0))),
        invalid);
    check_epoch_fails(ctx, invalid, "only have its data on the host");
    assert_ok(ctx, copy_with(ctx, stf_placed(stf_in(x), stf_place_device(1)), stf_out(y)));
    check_epoch_fails(ctx, invalid, "on device 1, which device 0 has no peer access to");
    assert_message(ctx, "task 1 'k_copy'");
    assert_ok(ctx, copy_with(ctx, stf_in(y), stf_placed(stf_out(y), stf_place_host())));
    check_epoch_fails(ctx, invalid, "arguments 2 and 3 ask for it at different places");
    assert_ramp(ctx, y, 7, 1);
}

static void tasks_that_cannot_go_there_are_refused(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 2, true);
    stf_kernel_params kernel = {.function = k_nothing, .launch = stf_grid(1, 1)};
    kernel.function.host = NULL;
    stf_on(ctx, stf_place_host()) {
        assert_status(ctx, stf_record_kernel(ctx, &kernel, NULL, 0), STF_ERROR_NO_HOST_VERSION);
        check_epoch_fails(ctx, STF_ERROR_NO_HOST_VERSION, "its place is the host");
        assert_status(ctx, stf_stream(ctx, return_value, stf_value(int, 0)),
                      STF_ERROR_NO_HOST_VERSION);
        check_epoch_fails(ctx, STF_ERROR_NO_HOST_VERSION, "its place is the host");
    }
    assert_ok(ctx, stf_next_task_on_stream(ctx, fixture_stream(*state)));
    stf_on(ctx, stf_place_round_robin())
        assert_status(ctx, stf_record_kernel(ctx, &kernel, NULL, 0), STF_ERROR_INVALID_ARGUMENT);
    check_epoch_fails(ctx, STF_ERROR_INVALID_ARGUMENT, "must be on one device");
    assert_ok(ctx, stf_next_task_on_stream(ctx, NULL));
    stf_on(ctx, stf_place_device(1))
        assert_status(ctx, stf_record_kernel(ctx, &kernel, NULL, 0), STF_ERROR_INVALID_ARGUMENT);
    check_epoch_fails(ctx, STF_ERROR_INVALID_ARGUMENT, "needs a stream that you have created");
#if TEST_SIM
    assert_ok(ctx, stf_next_task_on_stream(ctx, fixture_stream(*state)));
    stf_on(ctx, stf_place_device(1)) assert_ok(ctx, stf_record_kernel(ctx, &kernel, NULL, 0));
    check_epoch_fails(ctx, STF_ERROR_INVALID_ARGUMENT,
                      "the stream is on CUDA's device 0, and the task's place is CUDA's device 1");
#endif
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(bad_lists_of_devices_are_refused),
        BARE_TEST(a_bad_place_fails_all_under_it),
        BARE_TEST(bad_places_for_data_are_refused),
        BARE_TEST(tasks_that_cannot_go_there_are_refused),
    };
    RUN_SUITE(argc, argv, tests);
}
