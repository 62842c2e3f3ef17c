/* What the suites that check loops share: running each test on the device and at the host place. */
#ifndef STF_TESTS_WATCH_CHECKING_LOOPS_H
#define STF_TESTS_WATCH_CHECKING_LOOPS_H

#include "reports.h"

#define SIDE 8
#define CELLS 64

static bool at_host_place;

static inline int host_place_setup(void **state) {
    at_host_place = true;
    return folder_setup(state);
}

static inline int host_place_teardown(void **state) {
    at_host_place = false;
    return reports_teardown(state);
}

#define AT_BOTH_PLACES(function)                                                                   \
    WATCH_TEST(function), {                                                                        \
#function "_at_the_host_place", function, host_place_setup, host_place_teardown, NULL      \
    }

#define run(ctx, ...) (at_host_place ? run_on_host(ctx, __VA_ARGS__) : stf_run(ctx, __VA_ARGS__))

#define CHECKING(state) WATCH(*(state), .check = true)

#define expect_finding(ctx, status, text, ...)                                                     \
    do {                                                                                           \
        assert_ok(ctx, run(ctx, __VA_ARGS__));                                                     \
        assert_status(ctx, stf_submit(ctx), status);                                               \
        assert_message(ctx, text);                                                                 \
    } while (0)

#define expect_silence(ctx, ...)                                                                   \
    do {                                                                                           \
        assert_ok(ctx, run(ctx, __VA_ARGS__));                                                     \
        assert_ok(ctx, stf_submit(ctx));                                                           \
    } while (0)

STF_LOOP(number, (i, j), (STF_EACH_OUT(int32_t, cell)), { *cell = (int32_t)(1 + i + SIDE * j); });

static inline stf_data create_square(stf_context *ctx) {
    const stf_data square = stf_data_create_shape(ctx, stf_shape_2d(SIDE, SIDE, sizeof(int32_t)));
    expect_silence(ctx, number, stf_box_of(ctx, square), square);
    return labelled(ctx, square, "square");
}

#endif
