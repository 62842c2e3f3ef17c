// Whole programs, as a textbook would write them: the stencils, the array programs, flow, vcycle,
// many-loops and snapshots.
#ifndef BENCH_SOLVERS_CASES_HPP
#define BENCH_SOLVERS_CASES_HPP

#include "../../case.hpp"

namespace bench::solvers {

// These know their groups.
std::vector<Case> cases();

// The workloads that exist only in Python.
std::vector<Case> python_cases();

// What a process of first-process or later-process does: see first_step.hpp. Returns false if
// there is no such workload or system.
bool run_first_step(const std::string &workload, const std::string &system);

} // namespace bench::solvers

#endif
