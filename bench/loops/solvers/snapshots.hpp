// The workload `snapshots`: flow-800, with a host task that reads the state every few steps.
#ifndef BENCH_SOLVERS_SNAPSHOTS_HPP
#define BENCH_SOLVERS_SNAPSHOTS_HPP

#include "../../case.hpp"
#include "solver.hpp"

namespace bench::solvers {

// One of this solver's runs is the steps from one snapshot to the next.
Solver snapshots();

std::vector<Result> measure_snapshots(const Solver &solver, const Names &systems,
                                      const Announce &announce);

} // namespace bench::solvers

#endif
