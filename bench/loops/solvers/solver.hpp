// A program of many loops that advances an array of doubles step by step, written for stf and by
// hand.
#ifndef BENCH_SOLVERS_SOLVER_HPP
#define BENCH_SOLVERS_SOLVER_HPP

#include "../../case.hpp"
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

enum class Elements { doubles, floats, ints }; // two of the last kinds take the place of a double

struct Solver {
    std::string name;
    unsigned steps_a_run = 1;
    unsigned iterations_a_step = 1; // if a step is a whole time loop; figures are per iteration
    double tolerance = 0;           // of the state after a run, in relative norm

    // The state is made on the host by initial_state, or on the device by fill_state, which queues
    // its work on the legacy stream. Only the first kind has the scenarios of first_step.hpp.
    size_t state_size = 0; // in doubles
    std::function<std::vector<double>()> initial_state;
    std::function<void(double *state)> fill_state;
    Elements elements = Elements::doubles;
    size_t inputs_size = 0; // in doubles: the start of the state, which the check leaves out

    // stf's side: making its data from the state on the device, and submitting some steps.
    std::function<std::vector<stf_data>(stf_context *, double *state)> wrap;
    std::function<void(stf_context *, const std::vector<stf_data> &, unsigned steps)> submit;

    // One step with no stf_submit, if the solver has the system stf-automatic.
    std::function<void(stf_context *, const std::vector<stf_data> &)> record_step;

    // "graph", which is the same loops as plain kernels, and any others; or else just one.
    std::map<std::string, Baseline> baselines;
    size_t scratch_size = 1; // in doubles

    Names torch_program;  // the arguments of torch_programs.py, if that has this solver
    Names python_program; // its name and sizes in python_programs.py, likewise

    unsigned iterations_a_run() const { return steps_a_run * iterations_a_step; }
};

// The blocks of 256 threads that the stencils' plain kernels choose from. The last two are for
// stencils that reach along three indices.
constexpr dim3 stencil_blocks[] = {{256, 1}, {128, 2}, {64, 4}, {32, 8}, {64, 2, 2}, {32, 4, 2}};

constexpr unsigned stencil_block_count(unsigned rank) {
    return std::size(stencil_blocks) - (rank == 3 ? 0 : 2);
}

Solver flow(int cells_along_x);
Solver vcycle();
Solver many_loops();
Solver jacobi(int n);
Solver heat(int n);
Solver fdtd();
Solver hdiff();
Solver softmax(const char *name, int rows, int length);
Solver layernorm();
Solver atax();
Solver transpose();
Solver nbody();
Solver scan();
Solver kmeans();
Solver bfs();
Solver decode();

} // namespace bench::solvers

#endif
