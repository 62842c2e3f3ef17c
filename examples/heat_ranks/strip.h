/* One rank's share of the heat solver: a strip of the plate's rows. */
#ifndef STRIP_H
#define STRIP_H

#include "halo.h"

struct strip {
    int first, rows;
};

/* Strips differ by at most one row. */
struct strip strip_of(int rank, int ranks);

/* Copies a strip, or the whole plate, to `result` without its halo. */
void strip_read(stf_context *ctx, stf_data u, double *result);

/* Collective. Leaves the strip's final temperature in `result`, which holds its rows. */
void strip_solve(stf_context *ctx, struct strip strip, struct neighbours neighbours,
                 double *result);

#endif
