// The scenario `steady`: the time of a step, once everything is compiled.
#ifndef BENCH_SOLVERS_STEADY_HPP
#define BENCH_SOLVERS_STEADY_HPP

#include "../../case.hpp"
#include "solver.hpp"

namespace bench::solvers {

std::vector<Result> measure_steady(const Solver &solver, const Names &systems,
                                   const Announce &announce);

// A workload whose systems are all in python_programs.py.
struct PythonWorkload {
    std::string program;
    Names systems;
    double tolerance; // in relative norm
};

std::vector<Result> measure_in_python(const PythonWorkload &workload, const Names &systems,
                                      const Announce &announce);

} // namespace bench::solvers

#endif
