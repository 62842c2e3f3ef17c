#include "strip.h"

#include "../heat.h"
#include "check.h"

#include <string.h>

/* Unlike advance, this always finds a row on either side, if only a halo. */
STF_LOOP_USING(advance_strip, (stf_strict, heating), (i, j),
               (STF_VALUE(int64_t, step), STF_IN(double, u), STF_EACH_OUT(double, next)), {
                   double around = STF_AT(u, i - (i > 0), j) + STF_AT(u, i + (i < N - 1), j) +
                                   STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1);
                   *next = heated(STF_AT(u, i, j), around, i, j, step);
               });

struct strip strip_of(int rank, int ranks) {
    int first = (int)((int64_t)N * rank / ranks), end = (int)((int64_t)N * (rank + 1) / ranks);
    return (struct strip){first, end - first};
}

/* A cold strip between two halos, split into rows. Loops index it as they would the whole plate. */
static stf_tiles create_rows(stf_context *ctx, struct strip strip) {
    stf_data u = stf_data_create_shape(ctx, stf_shape_2d(N, strip.rows + 2, sizeof(double)));
    CHECK_STF(stf_data_set_origin(ctx, u, 0, strip.first - 1, 0, 0));
    stf_fill(ctx, u, stf_value(double, 0));
    return stf_data_split(ctx, u, 0, 1, 0, 0);
}

static uint64_t count_misses(stf_context *ctx) {
    stf_counters counters;
    CHECK_STF(stf_context_counters(ctx, &counters));
    return counters.misses;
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
        halo_record_exchange(ctx, neighbours, v, true);
        stf_run(ctx, advance_strip, box, 2 * round + 1, v.whole, u.whole);
        halo_record_exchange(ctx, neighbours, u, true);
        CHECK_STF(stf_submit(ctx));
        if (round == 0)
            misses = count_misses(ctx);
    }
    if (count_misses(ctx) != misses)
        fail("the time loop missed the cache", stf_cache_miss_reason(ctx));

    stf_view view;
    CHECK_STF(stf_data_acquire(ctx, stf_in(u.whole), &view));
    memcpy(result, (const double *)view.ptr + N, sizeof(double) * N * strip.rows);
    CHECK_STF(stf_data_destroy(ctx, u.whole));
    CHECK_STF(stf_data_destroy(ctx, v.whole));
}
