// The hand-written kernels. Each thread handles pairs of elements, a grid apart.
#ifndef BENCH_CG_KERNELS_HPP
#define BENCH_CG_KERNELS_HPP

#include <cuda_runtime_api.h>

namespace bench::cg {

// Device memory. Every kernel's first parameter.
struct State {
    unsigned side;
    double2 *x, *r, *p, *ap;

    double *rr; // two: one iteration's, and the next one's
    double *pap;
    double *rr_parts; // one for each block
    double *pap_parts;
    unsigned *arrivals; // 0 between kernels
};

// A step's second parameter says which rr is this iteration's.
using Step = void(State, unsigned current);

// The textbook's seven steps. The two dot products finish in the block that arrives last.
extern Step *const multiply;
extern Step *const dot_p_ap;
extern Step *const update_x;
extern Step *const update_r;
extern Step *const dot_r_r; // into the other rr
extern Step *const update_p;
extern Step *const keep_rr; // one thread

// Three steps. Each block adds up the step before's parts of a dot product for itself.
extern Step *const multiply_and_dot;
extern Step *const update_x_r_and_dot;
extern Step *const update_p_and_keep_rr;

// A whole run, for a cooperative launch.
extern void (*const resident)(State, unsigned iterations);

} // namespace bench::cg

#endif
