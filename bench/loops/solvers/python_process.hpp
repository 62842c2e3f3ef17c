// The systems that run in a Python process: `torch` of torch_programs.py, and all those of
// python_programs.py.
#ifndef BENCH_SOLVERS_PYTHON_PROCESS_HPP
#define BENCH_SOLVERS_PYTHON_PROCESS_HPP

#include "../../applications/trial.hpp"
#include "problem.hpp"

namespace bench::solvers {

// Whether the `python3` on the PATH has PyTorch.
bool have_torch();

std::unique_ptr<applications::Trial> start_torch(const Problem &problem, const Announce &announce);

// The functions below share one process of python_programs.py, which starts on first use.

// Why the system cannot run, or "".
std::string missing_in_python(const std::string &program, const std::string &system);

// For a program that makes its own inputs and expected results.
std::unique_ptr<applications::Trial> start_in_python(const std::string &program,
                                                     const std::string &system, double tolerance);

std::unique_ptr<applications::Trial> start_stf_python(const Problem &problem);

} // namespace bench::solvers

#endif
