// The system `torch`: a Python process that runs torch_programs.py.
#ifndef BENCH_SOLVERS_TORCH_PROCESS_HPP
#define BENCH_SOLVERS_TORCH_PROCESS_HPP

#include "../../applications/trial.hpp"
#include "solver.hpp"

namespace bench::solvers {

// Whether the `python3` on the PATH has PyTorch.
bool have_torch();

// `initial` and `expected` are the solver's state on the device, before and after a run.
std::unique_ptr<applications::Trial> start_torch(const Solver &solver, const double *initial,
                                                 const double *expected, const Announce &announce);

} // namespace bench::solvers

#endif
