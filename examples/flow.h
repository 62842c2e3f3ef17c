/* The solver of flow.c: finite volumes for the compressible Euler equations, in a channel of 2 x 1
 * that is periodic in x and has walls in y. The benchmarks run the same loops. */
#ifndef FLOW_H
#define FLOW_H

#include <stf/stf.h>

STF_DEFINITIONS(
    euler,
    /* A cell's variables. ENTROPY is the density times the potential temperature. */
    enum {DENSITY, MOMENTUM_X, MOMENTUM_Y, ENTROPY, VARIABLES};

    /* The flux through a face, from two cells on each side of it. `normal` is the momentum that
     * crosses the face. */
    static inline void face_flux(double cells[VARIABLES][4], int normal, double viscosity,
                                 double flux[VARIABLES]) {
        double face[VARIABLES];
        for (int v = 0; v < VARIABLES; v++) {
            const double *c = cells[v];
            face[v] = 7.0 / 12 * (c[1] + c[2]) - 1.0 / 12 * (c[0] + c[3]);
            flux[v] = viscosity * (c[3] - c[0] - 3 * (c[2] - c[1]));
        }
        double speed = face[normal] / face[DENSITY];
        for (int v = 0; v < VARIABLES; v++)
            flux[v] += speed * face[v];
        flux[normal] += pow(face[ENTROPY], 1.4) / 1.4;
    });

STF_LOOP(halo_x, (j, v), (STF_VALUE(int, nx), STF_INOUT(double, q)), {
    double first[] = {STF_AT(q, 0, j, v), STF_AT(q, 1, j, v)};
    double last[] = {STF_AT(q, nx - 1, j, v), STF_AT(q, nx - 2, j, v)};
    for (int h = 0; h < 2; h++) {
        STF_AT(q, -1 - h, j, v) = last[h];
        STF_AT(q, nx + h, j, v) = first[h];
    }
});

/* A wall is a mirror. */
STF_LOOP_USING(halo_y, (euler), (i, v), (STF_VALUE(int, ny), STF_INOUT(double, q)), {
    double sign = v == MOMENTUM_Y ? -1 : 1;
    double first[] = {STF_AT(q, i, 0, v), STF_AT(q, i, 1, v)};
    double last[] = {STF_AT(q, i, ny - 1, v), STF_AT(q, i, ny - 2, v)};
    for (int h = 0; h < 2; h++) {
        STF_AT(q, i, -1 - h, v) = sign * first[h];
        STF_AT(q, i, ny + h, v) = sign * last[h];
    }
});

STF_LOOP_USING(fluxes_x, (euler), (i, j),
               (STF_VALUE(double, viscosity), STF_NEAR(double, q, (-2, 1), 0),
                STF_POINT_OUT(double, flux)),
               {
                   double cells[VARIABLES][4], through[VARIABLES];
                   for (int v = 0; v < VARIABLES; v++)
                       for (int s = 0; s < 4; s++)
                           cells[v][s] = STF_AT(q, i + s - 2, j, v);
                   face_flux(cells, MOMENTUM_X, viscosity, through);
                   for (int v = 0; v < VARIABLES; v++)
                       STF_AT(flux, i, j, v) = through[v];
               });

STF_LOOP_USING(fluxes_y, (euler), (i, j),
               (STF_VALUE(double, viscosity), STF_NEAR(double, q, 0, (-2, 1)),
                STF_POINT_OUT(double, flux)),
               {
                   double cells[VARIABLES][4], through[VARIABLES];
                   for (int v = 0; v < VARIABLES; v++)
                       for (int s = 0; s < 4; s++)
                           cells[v][s] = STF_AT(q, i, j + s - 2, v);
                   face_flux(cells, MOMENTUM_Y, viscosity, through);
                   for (int v = 0; v < VARIABLES; v++)
                       STF_AT(flux, i, j, v) = through[v];
               });

STF_LOOP(tendencies_x, (i, j, v),
         (STF_VALUE(double, dx), STF_NEAR(double, flux, (0, 1), 0, 0),
          STF_EACH_OUT(double, tendency)),
         { *tendency = (STF_AT(flux, i, j, v) - STF_AT(flux, i + 1, j, v)) / dx; });

STF_LOOP(tendencies_y, (i, j, v),
         (STF_VALUE(double, dy), STF_NEAR(double, flux, 0, (0, 1), 0),
          STF_EACH_OUT(double, tendency)),
         { *tendency = (STF_AT(flux, i, j, v) - STF_AT(flux, i, j + 1, v)) / dy; });

STF_LOOP(update, (i, j, v),
         (STF_VALUE(double, dt), STF_EACH_IN(double, q), STF_EACH_IN(double, tendency),
          STF_EACH_OUT(double, next)),
         { *next = q + dt * tendency; });

/* The speed of sound is 1. */
#define WIND 0.25
#define LOUDNESS 1e-3

typedef struct channel {
    int nx, ny;
    double dx, dt, viscosity; /* cells are square */
} channel;

static inline channel channel_of(int nx) {
    double dx = 2.0 / nx, dt = 0.8 * dx / (1 + WIND);
    channel c = {nx, nx / 2, dx, dt, 0.25 * dx / (16 * dt)};
    return c;
}

/* The state has a halo of two cells, so its origin is (-2, -2, 0). */
static inline stf_shape state_shape(channel c) {
    return stf_shape_3d(c.nx + 4, c.ny + 4, VARIABLES, sizeof(double));
}

/* The density in a faint standing sound wave that the wind carries along. */
static inline double exact_density(channel c, int i, int j, double t) {
    double pi = acos(-1), x = (i + 0.5) * c.dx - WIND * t, y = (j + 0.5) * c.dx;
    return 1 + LOUDNESS * cos(pi * x) * cos(pi * y) * cos(sqrt(2) * pi * t);
}

/* Fills an array of state_shape with that wave at time 0. */
static inline void start_wave(channel c, double *q) {
    const double per_mass[VARIABLES] = {1, WIND, 0, 1};
    size_t plane = (size_t)(c.nx + 4) * (c.ny + 4);
    for (int j = -2; j < c.ny + 2; j++)
        for (int i = -2; i < c.nx + 2; i++, q++) {
            double density = exact_density(c, i, j, 0);
            for (int v = 0; v < VARIABLES; v++)
                q[v * plane] = density * per_mass[v];
        }
}

/* Records one time step: three Runge-Kutta stages along x, and then three along y. The submit
 * reports any error. */
static inline void record_step(stf_context *ctx, channel c, stf_data q) {
    stf_shape faces = stf_shape_3d(c.nx + 1, c.ny + 1, VARIABLES, sizeof(double));
    stf_data flux = stf_data_create_shape(ctx, faces);
    stf_data tendency =
        stf_data_create_shape(ctx, stf_shape_3d(c.nx, c.ny, VARIABLES, sizeof(double)));
    stf_data guess = stf_data_create_shape(ctx, state_shape(c));
    stf_data_set_origin(ctx, guess, -2, -2, 0, 0);
    stf_box cells = stf_box_of(ctx, tendency);

    for (int along_y = 0; along_y < 2; along_y++) {
        for (int stage = 0; stage < 3; stage++) {
            stf_data from = stage == 0 ? q : guess, to = stage == 2 ? q : guess;
            if (along_y) {
                stf_run(ctx, halo_y, stf_range_2d(c.nx, VARIABLES), c.ny, from);
                stf_run(ctx, fluxes_y, stf_range_2d(c.nx, c.ny + 1), c.viscosity, from, flux);
                stf_run(ctx, tendencies_y, cells, c.dx, flux, tendency);
            } else {
                stf_run(ctx, halo_x, stf_range_2d(c.ny, VARIABLES), c.nx, from);
                stf_run(ctx, fluxes_x, stf_range_2d(c.nx + 1, c.ny), c.viscosity, from, flux);
                stf_run(ctx, tendencies_x, cells, c.dx, flux, tendency);
            }
            stf_run(ctx, update, cells, c.dt / (3 - stage), q, tendency, to);
        }
    }
    stf_data_destroy(ctx, guess);
    stf_data_destroy(ctx, tendency);
    stf_data_destroy(ctx, flux);
}

#endif
