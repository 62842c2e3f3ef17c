/* What the directed suites share: vectors whose element i is slope * i + offset, and loops that
 * keep them so. */
#ifndef STF_TESTS_OPTIMISER_LINES_H
#define STF_TESTS_OPTIMISER_LINES_H

#include "effects.h"
#include "loops/loops.h"

/* More than one block of threads, and no multiple of a warp. */
enum { N = 1003, SUM_OF_INDICES = N * (N - 1) / 2 };

STF_LOOP(add, (i), (STF_VALUE(int64_t, term), STF_EACH_IN(int64_t, x), STF_EACH_OUT(int64_t, y)),
         { *y = x + term; });
STF_LOOP(twice, (i), (STF_EACH_IN(int64_t, x), STF_EACH_OUT(int64_t, y)), { *y = 2 * x; });
STF_LOOP(shift, (i), (STF_SCALAR(int64_t, term), STF_EACH_INOUT(int64_t, x)), { *x += term; });
STF_LOOP(sum, (i), (STF_EACH_IN(int64_t, x), STF_SUM(int64_t, total)), { *total += x; });
STF_LOOP(reverse, (i), (STF_IN(int64_t, x), STF_EACH_OUT(int64_t, y)),
         { *y = x[STF_EXTENT(x, 0) - 1 - i]; });
STF_LOOP(negate, (i), (STF_SCALAR(int64_t, x), STF_EACH_OUT(int64_t, y)), { *y = -x; });

STF_LAUNCH(increment_all, (STF_INOUT(int64_t, x)), {
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, STF_EXTENT(x, 0))))
    x[i]++;
});

static inline stf_data make_unwritten(stf_context *ctx) {
    return stf_data_create(ctx, N, sizeof(int64_t));
}

/* It records no task, so it adds nothing to the counters. */
static inline stf_data make_line_of(stf_context *ctx, int64_t count, int64_t slope,
                                    int64_t offset) {
    const stf_data data = stf_data_create(ctx, (size_t)count, sizeof(int64_t));
    stf_view view;
    assert_ok(ctx, stf_data_acquire(ctx, stf_out(data), &view));
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)view.ptr)[i] = slope * i + offset;
    assert_ok(ctx, stf_data_release(ctx, data));
    return data;
}

static inline stf_data make_line(stf_context *ctx, int64_t slope, int64_t offset) {
    return make_line_of(ctx, N, slope, offset);
}

static inline stf_data make_scalar(stf_context *ctx, int64_t value) {
    return make_line_of(ctx, 1, 0, value);
}

/* Of the elements from `first` up to `end`. */
static inline void assert_part(stf_context *ctx, stf_data data, int64_t first, int64_t end,
                               int64_t slope, int64_t offset) {
    int64_t found[N];
    READ(ctx, data, found);
    for (int64_t i = first; i < end; i++)
        if (found[i] != slope * i + offset)
            fail_msg("element %lld is %lld, not %lld", (long long)i, (long long)found[i],
                     (long long)(slope * i + offset));
}

static inline void assert_line(stf_context *ctx, stf_data data, int64_t slope, int64_t offset) {
    assert_part(ctx, data, 0, N, slope, offset);
}

/* Records y = x + length * term, as that many loops through temporaries. */
static inline void record_chain(stf_context *ctx, stf_box box, int length, int64_t term, stf_data x,
                                stf_data y) {
    stf_data from = x;
    for (int n = 1; n <= length; n++) {
        const stf_data to = n == length ? y : make_unwritten(ctx);
        RUN(ctx, add, box, term, from, to);
        if (n > 1)
            assert_ok(ctx, stf_data_destroy(ctx, from));
        from = to;
    }
}

/* Submits, and compares the context's totals with designated fields of struct effects. On the host
 * back end they must all be 0. */
#define assert_effects(ctx, ...)                                                                   \
    check_effects((ctx), (struct effects){__VA_ARGS__}, __FILE__, __LINE__)

static inline void check_effects(stf_context *ctx, struct effects expected, const char *file,
                                 int line) {
    assert_ok(ctx, stf_submit(ctx));
    if (!world_has_cuda())
        expected = (struct effects){0};
    const struct effects found = effects_of(ctx);
    if (found.fused != expected.fused || found.registers != expected.registers ||
        found.folded != expected.folded || found.resident != expected.resident)
        fail_msg("%s:%d: fused, registers, folded and resident are %d, %d, %d and %d, not %d, %d, "
                 "%d and %d",
                 file, line, (int)found.fused, (int)found.registers, (int)found.folded,
                 (int)found.resident, (int)expected.fused, (int)expected.registers,
                 (int)expected.folded, (int)expected.resident);
}

#endif
