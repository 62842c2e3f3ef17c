/* The solver of heat.c: a torch spirals outwards over an insulated plate of N x N points.
 * heat_ranks/ splits the same plate among MPI ranks. */
#ifndef HEAT_H
#define HEAT_H

#include <stf/stf.h>

#ifndef N
#define N 256
#endif
#define ROUNDS 400 /* of two time steps */

STF_DEFINITIONS(
    heating,
    /* The heat that a point gains in one step. */
    static inline double torch(int64_t i, int64_t j, int64_t step) {
        double t = (double)step / (2 * ROUNDS), radius = N * (0.05 + 0.35 * t);
        double dx = (double)i - N / 2.0 - radius * cos(14 * t);
        double dy = (double)j - N / 2.0 - radius * sin(14 * t);
        return dx * dx + dy * dy < 36 ? 1 + 4 * t : 0;
    }

    /* A point's next temperature, from its own and the sum of its four neighbours'. */
    static inline double heated(double here, double around, int64_t i, int64_t j, int64_t step) {
        return 0.2 * (here + around) + torch(i, j, step);
    });

/* At an edge a point is its own neighbour, so no heat leaves. stf_strict keeps the rounding the
 * same in every loop that calls heated. */
STF_LOOP_USING(advance, (stf_strict, heating), (i, j),
               (STF_SCALAR(int64_t, lap), STF_VALUE(int, odd), STF_IN(double, u),
                STF_EACH_OUT(double, next)),
               {
                   double around = STF_AT(u, i - (i > 0), j) + STF_AT(u, i + (i < N - 1), j) +
                                   STF_AT(u, i, j - (j > 0)) + STF_AT(u, i, j + (j < N - 1));
                   *next = heated(STF_AT(u, i, j), around, i, j, 2 * lap + odd);
               });

/* Records the whole run, which leaves the final temperature in u. The submit reports any error. */
static inline void record_heating(stf_context *ctx, stf_data u) {
    stf_data v = stf_data_create_shape(ctx, stf_shape_2d(N, N, sizeof(double)));
    stf_data lap = stf_data_scalar(ctx, sizeof(int64_t));
    stf_box plate = stf_box_of(ctx, u);

    stf_fill(ctx, u, stf_value(double, 0));
    stf_repeat_indexed(ctx, ROUNDS, lap) {
        /* A body is recorded once, so the time comes from its index, and not from a C variable. */
        stf_run(ctx, advance, plate, lap, 0, u, v);
        stf_run(ctx, advance, plate, lap, 1, v, u);
    }
    stf_data_destroy(ctx, lap);
    stf_data_destroy(ctx, v);
}

#endif
