#include "strip.h"

#include "../heat.h"
#include "check.h"

#include <string.h>

/* Unlike advance, this takes the step as a value, because the time loop runs on the host. */
STF_LOOP_USING(advance_strip, (stf_strict, heating), (i, j),
               (STF_VALUE(int64_t, step), STF_NEAR(double, u, 1, 1), STF_EACH_OUT(double, next)),
               { *next = heated(STF_ARRAY_ARG(u), i, j, step); });

struct strip strip_of(int rank, int ranks) {
    int first = (int)((int64_t)N * rank / ranks), end = (int)((int64_t)N * (rank + 1) / ranks);
    return (struct strip){first, end - first};
}

static stf_tiles create_rows(stf_context *ctx, struct strip strip) {
    return stf_data_split(ctx, create_cold(ctx, strip.first, strip.rows), 0, 1, 0, 0);
}

/* Loops index it as that row of the plate. */
static stf_data create_row(stf_context *ctx, int row) {
    stf_data data = stf_data_create_shape(ctx, stf_shape_2d(N + 2, 1, sizeof(double)));
    stf_data_set_origin(ctx, data, -1, row, 0, 0);
    stf_fill(ctx, data, stf_value(double, 0));
    return data;
}

static struct exchange create_exchange(stf_context *ctx, struct strip strip) {
    int last = strip.first + strip.rows - 1;
    return (struct exchange){{create_row(ctx, strip.first), create_row(ctx, last)},
                             {create_row(ctx, strip.first - 1), create_row(ctx, last + 1)}};
}

/* The two outer rows are computed first, for the neighbours, and then again with all the others
 * while they travel. */
static void record_step(stf_context *ctx, struct strip strip, struct neighbours neighbours,
                        struct exchange rows, int64_t step, stf_tiles u, stf_tiles next) {
    int end = strip.first + strip.rows;
    stf_run(ctx, advance_strip, stf_box_2d(0, N, strip.first, strip.first + 1), step, u.whole,
            rows.edges[0]);
    stf_run(ctx, advance_strip, stf_box_2d(0, N, end - 1, end), step, u.whole, rows.edges[1]);
    halo_record_start(ctx, neighbours, rows, true);
    stf_run(ctx, advance_strip, stf_box_2d(0, N, strip.first, end), step, u.whole, next.whole);
    insulate_sides(ctx, next.whole, strip.first, strip.rows);
    halo_record_finish(ctx, neighbours, rows);
    stf_copy(ctx, stf_tile(ctx, next, 0, 0, 0, 0), rows.halos[0]);
    stf_copy(ctx, stf_tile(ctx, next, 0, strip.rows + 1, 0, 0), rows.halos[1]);
}

static uint64_t count_misses(stf_context *ctx) {
    stf_counters counters;
    CHECK_STF(stf_context_counters(ctx, &counters));
    return counters.misses;
}

void strip_read(stf_context *ctx, stf_data u, double *result) {
    stf_view view;
    CHECK_STF(stf_data_acquire(ctx, stf_in(u), &view));
    const double(*rows)[N + 2] = view.ptr;
    for (size_t j = 1; j + 1 < view.shape.extent[1]; j++, result += N)
        memcpy(result, &rows[j][1], N * sizeof *result);
    CHECK_STF(stf_data_release(ctx, u));
}

void strip_solve(stf_context *ctx, struct strip strip, struct neighbours neighbours,
                 double *result) {
    stf_tiles u = create_rows(ctx, strip), v = create_rows(ctx, strip);
    struct exchange rows = create_exchange(ctx, strip);

    /* NCCL connects two ranks at their first exchange, so keep that one out of any capture. */
    halo_record_start(ctx, neighbours, rows, false);
    halo_record_finish(ctx, neighbours, rows);
    CHECK_STF(stf_wait(ctx));

    /* With two steps in an epoch, every task keeps its addresses, and none is captured again. */
    uint64_t misses = 0;
    for (int64_t round = 0; round < ROUNDS; round++) {
        record_step(ctx, strip, neighbours, rows, 2 * round, u, v);
        record_step(ctx, strip, neighbours, rows, 2 * round + 1, v, u);
        CHECK_STF(stf_submit(ctx));
        if (round == 0)
            misses = count_misses(ctx);
    }
    if (count_misses(ctx) != misses)
        fail("the time loop missed the cache", stf_cache_miss_reason(ctx));

    strip_read(ctx, u.whole, result);
    CHECK_STF(stf_data_destroy(ctx, u.whole));
    CHECK_STF(stf_data_destroy(ctx, v.whole));
}
