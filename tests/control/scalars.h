/* A block's scalars. */
#ifndef STF_TESTS_CONTROL_SCALARS_H
#define STF_TESTS_CONTROL_SCALARS_H

#include "api/steps.h"

static inline void set_word(stf_context *ctx, stf_data x, uint32_t value) {
    assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, value)));
}

static inline stf_data create_index(stf_context *ctx) {
    return stf_data_scalar(ctx, sizeof(int64_t));
}

static inline int64_t read_index(stf_context *ctx, stf_data index) {
    int64_t value = -1;
    assert_ok(ctx, stf_data_read(ctx, index, &value, sizeof value));
    return value;
}

static inline void count_down(stf_context *ctx, stf_data counter) {
    add(ctx, counter, UINT32_MAX);
}

#endif
