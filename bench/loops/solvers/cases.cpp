#include "cases.hpp"

#include "first_step.hpp"
#include "steady.hpp"

namespace bench::solvers {
namespace {

std::vector<Solver> all_solvers() {
    return {flow(200), flow(800), flow(3200), vcycle(), many_loops()};
}

using Measure = std::vector<Result>(const Solver &, const Names &, const Announce &);

Case case_of(const Solver &solver, const char *scenario, const Names &systems, Measure *measure) {
    Case each;
    each.workload = solver.name;
    each.scenario = scenario;
    each.systems = systems;
    each.run = [=](const Names &named, const Announce &announce) {
        return measure(solver, named, announce);
    };
    return each;
}

} // namespace

std::vector<Case> cases() {
    std::vector<Case> all;
    for (const Solver &solver : all_solvers()) {
        Names systems = {"stf"};
        for (const auto &baseline : solver.baselines)
            systems.push_back(baseline.first);
        all.push_back(case_of(solver, "steady", systems, measure_steady));
        if (solver.name == "flow-800" || solver.name == "many-loops") {
            all.push_back(
                case_of(solver, "first-process", {"stf", "nvrtc"}, measure_first_process));
            all.push_back(case_of(solver, "later-process", {"stf"}, measure_later_process));
        }
    }
    return all;
}

bool run_first_step(const std::string &workload, const std::string &system) {
    for (const Solver &solver : all_solvers()) {
        if (solver.name == workload && (system == "stf" || system == "nvrtc")) {
            print_first_step(solver, system);
            return true;
        }
    }
    return false;
}

} // namespace bench::solvers
