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

    /* A point's next temperature. */
    static inline double heated(STF_ARRAY_PARAM(const double, u), int64_t i, int64_t j,
                                int64_t step) {
        double around =
            STF_AT(u, i - 1, j) + STF_AT(u, i + 1, j) + STF_AT(u, i, j - 1) + STF_AT(u, i, j + 1);
        return 0.2 * (STF_AT(u, i, j) + around) + torch(i, j, step);
    });

/* stf_strict keeps the rounding the same in every loop that calls heated, fused or not. */
STF_LOOP_USING(advance, (stf_strict, heating), (i, j),
               (STF_SCALAR(int64_t, lap), STF_VALUE(int, odd), STF_NEAR(double, u, 1, 1),
                STF_EACH_OUT(double, next)),
               { *next = heated(STF_ARRAY_ARG(u), i, j, 2 * lap + odd); });

/* A point of the halo copies its neighbour on the plate, so no heat leaves. These loops are strict
 * too, because only loops that agree on that can fuse. */
#define MIRROR(name, di, dj)                                                                       \
    STF_LOOP_USING(name, (stf_strict), (i, j),                                                     \
                   (STF_NEAR(double, u, (di, di), (dj, dj)), STF_EACH_OUT(double, halo)),          \
                   { *halo = STF_AT(u, i + (di), j + (dj)); })
MIRROR(mirror_left, 1, 0);
MIRROR(mirror_right, -1, 0);
MIRROR(mirror_top, 0, 1);
MIRROR(mirror_bottom, 0, -1);

/* Some rows of a cold plate, inside a halo of one point. Loops index them as on the whole plate. */
static inline stf_data create_cold(stf_context *ctx, int first_row, int rows) {
    stf_data u = stf_data_create_shape(ctx, stf_shape_2d(N + 2, rows + 2, sizeof(double)));
    stf_data_set_origin(ctx, u, -1, first_row - 1, 0, 0);
    stf_fill(ctx, u, stf_value(double, 0));
    return u;
}

static inline void insulate_sides(stf_context *ctx, stf_data u, int first_row, int rows) {
    stf_run(ctx, mirror_left, stf_box_2d(-1, 0, first_row, first_row + rows), u, u);
    stf_run(ctx, mirror_right, stf_box_2d(N, N + 1, first_row, first_row + rows), u, u);
}

static inline void insulate(stf_context *ctx, stf_data u) {
    insulate_sides(ctx, u, 0, N);
    stf_run(ctx, mirror_top, stf_box_2d(0, N, -1, 0), u, u);
    stf_run(ctx, mirror_bottom, stf_box_2d(0, N, N, N + 1), u, u);
}

/* Records the whole run, and returns the final temperature, with its halo. The submit reports any
 * error. */
static inline stf_data record_heating(stf_context *ctx) {
    stf_data u = create_cold(ctx, 0, N), v = create_cold(ctx, 0, N);
    stf_data lap = stf_data_scalar(ctx, sizeof(int64_t));
    stf_box plate = stf_range_2d(N, N);

    stf_repeat_indexed(ctx, ROUNDS, lap) {
        /* A body is recorded once, so the time comes from its index, and not from a C variable. */
        stf_run(ctx, advance, plate, lap, 0, u, v);
        insulate(ctx, v);
        stf_run(ctx, advance, plate, lap, 1, v, u);
        insulate(ctx, u);
    }
    stf_data_destroy(ctx, lap);
    stf_data_destroy(ctx, v);
    return u;
}

#endif
