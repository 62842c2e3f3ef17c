// The scenarios `first-process` and `later-process`: the time to a new process's first step.
#ifndef BENCH_SOLVERS_FIRST_STEP_HPP
#define BENCH_SOLVERS_FIRST_STEP_HPP

#include "../../case.hpp"
#include "solver.hpp"

namespace bench::solvers {

// Each sample runs `stf-bench --first-step WORKLOAD SYSTEM`, with a temporary folder for its
// caches.
std::vector<Result> measure_first_process(const Solver &solver, const Names &systems,
                                          const Announce &announce);
std::vector<Result> measure_later_process(const Solver &solver, const Names &systems,
                                          const Announce &announce);

// Runs one step in a process that has used neither CUDA nor NVRTC. Prints the microseconds that it
// took, and a checksum of its result.
void print_first_step(const Solver &solver, const std::string &system);

} // namespace bench::solvers

#endif
