/* Conjugate gradient for A x = b, where A is the 5-point Laplacian of a square grid with zeros
 * around it. */
#ifndef POISSON_H
#define POISSON_H

#include <stf/stf.h>

#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reading the residual makes the host wait for the device, so it is not done every iteration. */
enum { CHECK_EVERY = 50 };

struct problem {
    size_t side;
    const double *b;    /* side * side values */
    double target;      /* stop once the residual's squared norm is no more than this */
    int max_iterations; /* a multiple of CHECK_EVERY */
};

struct solution {
    double *x; /* side * side values, the caller's */
    int iterations;
    double seconds; /* of the iterations alone */
};

/* Both start from x = 0, and return false after an error. */
bool solve_with_stf(stf_context *ctx, const struct problem *problem, struct solution *solution);
bool solve_on_plain_stream(const struct problem *problem, struct solution *solution);

static inline double seconds_now(void) {
    struct timespec now = {0, 0};
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#ifdef __cplusplus
}
#endif

#endif
