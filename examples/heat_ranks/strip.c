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
    stf_box box = stf_box_2d(0, N, strip.first, strip.first + strip.rows);

    /* NCCL connects two ranks at their first exchange, so keep that one out of any capture. */
    halo_record_exchange(ctx, neighbours, u, false);
    CHECK_STF(stf_wait(ctx));

    /* With two steps in an epoch, each exchange keeps its addresses and is not captured again. */
    uint64_t misses = 0;
    for (int64_t round = 0; round < ROUNDS; round++) {
        stf_run(ctx, advance_strip, box, 2 * round, u.whole, v.whole);
        insulate_sides(ctx, v.whole, strip.first, strip.rows);
        halo_record_exchange(ctx, neighbours, v, true);
        stf_run(ctx, advance_strip, box, 2 * round + 1, v.whole, u.whole);
        insulate_sides(ctx, u.whole, strip.first, strip.rows);
        halo_record_exchange(ctx, neighbours, u, true);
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
