/* Stream tasks across a grid of devices. */
#include "whereabouts.h"

STF_LOOP(count_up, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });

struct roll {
    unsigned calls, count;
    int current;
    struct member {
        int device, ordinal;
        cudaStream_t stream;
        stf_view views[3];
    } of[STF_MAX_DEVICES];
};

/* (roll, three data) */
static int take_roll(const stf_host_call *call) {
    struct roll *roll = stf_host_value(call, 0, struct roll *);
    roll->calls++;
    roll->count = call->member_count;
    for (unsigned m = 0; m < call->member_count; m++) {
        const stf_host_call *own = call->members[m];
        if (own->arg_count != 4 || stf_host_value(own, 0, struct roll *) != roll)
            return 1;
        roll->of[m] = (struct member){
            own->device, own->ordinal, own->stream, {own->args[1], own->args[2], own->args[3]}};
    }
    return call->members[0] != call || cudaGetDevice(&roll->current);
}

static stf_place grid_of(unsigned count, const uint8_t *members) {
    stf_place grid = stf_place_blocked();
    grid.member_count = count;
    memcpy(grid.members, members, count);
    return grid;
}

static void each_member_has_its_stream_device_and_data(void **state) {
    require_cuda();
    static const uint8_t devices[] = {2, 0, 3};
    static struct roll roll;
    roll.calls = 0;
    stf_context *ctx = create_with_devices(*state, 4, false);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data table = create_ramp(ctx, 7, 0);
    stf_on(ctx, grid_of(3, devices))
        assert_ok(ctx, stf_stream_across(ctx, take_roll, stf_value(struct roll *, &roll),
                                         shared_out(stf_inout(x)), stf_inout(stf_data_token(ctx)),
                                         stf_in(table), stf_scratch(24)));
    assert_int_equal(counters_of(ctx).pending_tasks, 1);
    finish(ctx);
    assert_true(roll.calls == 1 && roll.count == 3 && roll.current == roll.of[0].ordinal);
    for (unsigned m = 0; m < 3; m++) {
        const struct member *own = &roll.of[m];
        const struct member *next = &roll.of[(m + 1) % 3];
        assert_int_equal(own->device, devices[m]);
        assert_int_equal(own->ordinal, TEST_SIM ? devices[m] : 0);
        assert_true(own->stream != next->stream && own->views[1].ptr != next->views[1].ptr &&
                    own->views[2].ptr != next->views[2].ptr);
        assert_int_equal(stf_shape_count(&own->views[0].shape), m == 0 ? 34 : 33);
        assert_int_equal(stf_shape_count(&own->views[1].shape), 7);
    }
    assert_ramp(ctx, x, 0, 1);
}

static void shares_stay_where_a_blocked_loop_has_them(void **state) {
    for (unsigned count = 1; count <= 8; count++) {
        stf_context *ctx = create_with_devices(*state, count, count % 2);
        const stf_data x = create_words(ctx, N);
        stf_on(ctx, stf_place_blocked()) {
            assert_ok(ctx, stf_run(ctx, count_up, stf_range(N), x));
            for (int epoch = 0; epoch < 3; epoch++) {
                assert_ok(ctx, add_across(ctx, 2, shared_out(stf_inout(x))));
                assert_true(submit_hits(ctx) || epoch < 2);
            }
        }
        assert_int_equal(traffic_of(ctx), 0);
        assert_ramp(ctx, x, 6, 1);
    }
}

/* (y, x): the members' shares of y get the start of x, late. */
static int copy_slowly(const stf_host_call *call) {
    for (unsigned m = 0; m < call->member_count; m++) {
        const stf_host_call *own = call->members[m];
        if (cudaSetDevice(own->ordinal) ||
            raw_slow_copy(own->stream, own->args[0].ptr, own->args[1].ptr, stf_host_count(own, 0)))
            return 1;
    }
    return 0;
}

static void all_members_are_ordered_with_other_tasks(void **state) {
    require_cuda();
    for (unsigned run = 0; run < 8; run++) {
        fixture_restart(*state, run);
        stf_context *ctx = create_with_devices(*state, 4, run % 2);
        const stf_data first = create_ramp(ctx, N / 4, 5);
        const stf_data x = create_ramp(ctx, N / 4, 0);
        const stf_data y = create_words(ctx, N);
        stf_on(ctx, stf_place_device(run % 4)) slow_copy(ctx, x, first);
        stf_on(ctx, stf_place_blocked())
            assert_ok(ctx, stf_stream_across(ctx, copy_slowly, shared_out(stf_out(y)), stf_in(x)));
        stf_on(ctx, stf_place_device(3 - run % 4)) {
            add(ctx, x, 100);
            add(ctx, y, 1);
        }
        const stf_tiles quarters = stf_data_split(ctx, y, N / 4, 0, 0, 0);
        for (size_t t = 0; t < 4; t++)
            assert_ramp(ctx, tile_at(ctx, quarters, t, 0), 6, 1);
    }
}

static void any_place_and_any_shape_will_do(void **state) {
    const stf_place places[] = {stf_place_device(0),       stf_place_device(2),
                                stf_place_host(),          stf_place_round_robin(),
                                stf_place_cyclic(1),       grid_of(3, (uint8_t[]){1, 1, 0}),
                                grid_of(1, (uint8_t[]){3})};
    for (int checks = 0; checks < 2; checks++) {
        stf_context *ctx = create_with_devices(*state, 5, checks);
        assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = checks}));
        const stf_data data[] = {create_ramp(ctx, 3, 0), create_ramp(ctx, 0, 0),
                                 stf_data_create_shape(ctx, stf_shape_2d(5, 7, WORD)),
                                 wrap_ramp(*state, wrappable_kinds() - 1, N, 0)};
        assert_ok(ctx, stf_run(ctx, count_up, stf_range(35), data[2]));
        for (size_t d = 0; d < COUNT_OF(data); d++) {
            for (size_t p = 0; p < COUNT_OF(places); p++)
                stf_on(ctx, places[p])
                    assert_ok(ctx, add_across(ctx, 1, shared_out(stf_inout(data[d]))));
            assert_ok(ctx, add_across(ctx, 1, shared_out(stf_inout(data[d]))));
            assert_ramp(ctx, data[d], COUNT_OF(places) + 1, 1);
        }
    }
}

/* (x): member m adds m + 1 to word m. */
static int add_own_number(const stf_host_call *call) {
    for (unsigned m = 0; m < call->member_count; m++) {
        const stf_host_call *own = call->members[m];
        if (cudaSetDevice(own->ordinal) ||
            raw_add(own->stream, stf_host_pointer(own, 0, uint32_t) + m, 1, m + 1))
            return 1;
    }
    return 0;
}

static void members_can_write_one_copy(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_ramp(ctx, 3, 0);
    const stf_place homes[] = {stf_place_host(), stf_place_device(1)};
    stf_on(ctx, stf_place_blocked()) for (size_t h = 0; h < COUNT_OF(homes); h++)
        assert_ok(ctx, stf_stream_across(ctx, add_own_number, stf_placed(stf_inout(x), homes[h])));
    assert_ramp(ctx, x, 2, 3);
}

static void bad_arguments_are_refused(void **state) {
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data unwritten = create_words(ctx, N);
    const stf_stream_params params = {.function = add_on_members, .host = add_to_columns};
    stf_on(ctx, stf_place_blocked()) {
        check_refused(ctx, add_across(ctx, 1, stf_inout(x)), invalid, "argument 2: data");
        assert_message(ctx, "cannot each have a copy");
        check_refused(ctx, add_across(ctx, 1, shared_out(stf_inout(unwritten))),
                      STF_ERROR_NEVER_WRITTEN, "argument 2");
        check_refused(ctx, add_across(ctx, 1, shared_out(stf_inout((stf_data){0}))),
                      STF_ERROR_INVALID_HANDLE, "argument 2");
        check_refused(ctx, add_across(ctx, 1, stf_placed(stf_inout(x), stf_place_cyclic(2))),
                      invalid, "stf_placed takes");
        check_refused(ctx, stf_record_stream_across(ctx, &params, NULL, 1), invalid, "are NULL");
        check_refused(ctx, stf_record_stream_across(ctx, NULL, NULL, 0), invalid, "are NULL");
        check_refused(ctx, stf_record_stream_across(ctx, &params, &(stf_arg){0}, SIZE_MAX),
                      STF_ERROR_TOO_LARGE, "2^24");
    }
    assert_ramp(ctx, x, 0, 1);
}

static void a_failure_fails_the_epoch(void **state) {
    require_cuda();
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_on(ctx, stf_place_blocked()) assert_ok(
        ctx, stf_stream_across(ctx, return_value, stf_value(int, 7), shared_out(stf_in(x))));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_STREAM_TASK);
    assert_ramp(ctx, x, 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(each_member_has_its_stream_device_and_data),
        BARE_TEST(shares_stay_where_a_blocked_loop_has_them),
        BARE_TEST(all_members_are_ordered_with_other_tasks),
        BARE_TEST(any_place_and_any_shape_will_do),
        BARE_TEST(members_can_write_one_copy),
        BARE_TEST(bad_arguments_are_refused),
        BARE_TEST(a_failure_fails_the_epoch),
    };
    RUN_SUITE(argc, argv, tests);
}
