// A program of many loops that advances an array of doubles step by step, written for stf and by
// hand.
#ifndef BENCH_SOLVERS_SOLVER_HPP
#define BENCH_SOLVERS_SOLVER_HPP

#include "../launches.hpp"

#include <stf/stf.h>

#include <functional>
#include <map>

namespace bench::solvers {

// Kernels written by hand.
struct Baseline {
    std::string source;
    unsigned shapes; // of blocks, to choose from

    // The launches of one step. `state` and `scratch` are on the device.
    std::function<std::vector<loops::Launch>(double *state, double *scratch, unsigned shape)> step;
};

struct Solver {
    std::string name;
    unsigned steps_a_run = 1;
    double tolerance = 0; // of the state after a run, in relative norm

    std::function<std::vector<double>()> initial_state;

    // stf's side: making its data from the state on the device, and submitting some steps.
    std::function<std::vector<stf_data>(stf_context *, double *state)> wrap;
    std::function<void(stf_context *, const std::vector<stf_data> &, unsigned steps)> submit;

    // "graph", which is the same loops as plain kernels, and any others.
    std::map<std::string, Baseline> baselines;
    size_t scratch_size = 1; // in doubles
};

Solver flow(int cells_along_x);
Solver vcycle();
Solver many_loops();

} // namespace bench::solvers

#endif
