/* What the suites of this folder share. */
#ifndef STF_TESTS_LOOPS_LOOPS_H
#define STF_TESTS_LOOPS_LOOPS_H

#include "support/fixture.h"

/* Records a loop, after compiling it for a device even where there is none. */
#define RUN(ctx, loop, ...)                                                                        \
    do {                                                                                           \
        assert_ok(ctx, stf_loop_check(ctx, &loop));                                                \
        assert_ok(ctx, stf_run(ctx, loop, __VA_ARGS__));                                           \
    } while (0)

#define assert_run_refused(ctx, status, text, ...)                                                 \
    do {                                                                                           \
        assert_status(ctx, stf_run(ctx, __VA_ARGS__), status);                                     \
        assert_message(ctx, text);                                                                 \
        assert_status(ctx, stf_submit(ctx), status);                                               \
    } while (0)

#define READ(ctx, data, object) assert_ok(ctx, stf_data_read(ctx, data, &(object), sizeof(object)))

static inline double read_double(stf_context *ctx, stf_data data) {
    double value = 0;
    READ(ctx, data, value);
    return value;
}

static inline int64_t read_int64(stf_context *ctx, stf_data data) {
    int64_t value = 0;
    READ(ctx, data, value);
    return value;
}

#endif
