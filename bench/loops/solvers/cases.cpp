#include "cases.hpp"

#include "first_step.hpp"
#include "snapshots.hpp"
#include "steady.hpp"

namespace bench::solvers {
namespace {

struct Workload {
    Solver solver;
    Names groups; // of its scenario `steady`
};

std::vector<Workload> all_workloads() {
    const Names loops = {"loops"}, stencils = {"stencils"}, both = {"loops", "stencils"},
                arrays = {"arrays"};
    return {{flow(200), both},
            {flow(800), both},
            {flow(3200), both},
            {vcycle(), loops},
            {many_loops(), loops},
            {jacobi(256), stencils},
            {jacobi(2048), stencils},
            {jacobi(8192), stencils},
            {heat(384), stencils},
            {fdtd(), stencils},
            {hdiff(), stencils},
            {softmax("softmax-short", 262144, 128), arrays},
            {softmax("softmax-long", 64, 524288), arrays},
            {layernorm(), arrays},
            {atax(), arrays},
            {transpose(), arrays},
            {nbody(), arrays},
            {scan(), arrays},
            {kmeans(), arrays},
            {bfs(), arrays},
            {decode(), arrays}};
}

using Measure = std::vector<Result>(const Solver &, const Names &, const Announce &);

Case case_of(const Solver &solver, const char *scenario, const Names &systems, Measure *measure) {
    Case each;
    each.groups = {"loops"};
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
    for (const auto &[solver, groups] : all_workloads()) {
        Names systems = {"stf"};
        for (const auto &baseline : solver.baselines)
            systems.push_back(baseline.first);
        if (!solver.torch_program.empty())
            systems.emplace_back("torch");
        all.emplace_back(case_of(solver, "steady", systems, measure_steady)).groups = groups;
        if (solver.record_step)
            all.back().extra_systems = {"stf-automatic"};
        if (solver.name == "flow-200")
            all.back().systems_in_group["engine"] = {"stf", "stf-automatic"};
        if (!solver.python_program.empty()) {
            all.back().extra_systems.emplace_back("stf-python");
            all.back().systems_in_group["python"] = {"stf", "stf-python"};
        }
        if (solver.name == "flow-800" || solver.name == "many-loops") {
            all.push_back(
                case_of(solver, "first-process", {"stf", "nvrtc"}, measure_first_process));
            all.push_back(case_of(solver, "later-process", {"stf"}, measure_later_process));
        }
    }
    all.emplace_back(case_of(snapshots(), "steady", {"stf", "graph"}, measure_snapshots)).groups = {
        "engine"};
    return all;
}

std::vector<Case> python_cases() {
    const PythonWorkload workloads[] = {{"chain", {"stf-python", "torch", "torch-graph"}, 0},
                                        {"triton", {"stf-python", "triton"}, 0},
                                        {"torch", {"stf-python", "torch", "torch-graph"}, 1e-3}};
    std::vector<Case> all;
    for (const PythonWorkload &workload : workloads) {
        Case &each = all.emplace_back();
        each.workload = "python-" + workload.program;
        each.scenario = "steady";
        each.systems = workload.systems;
        each.run = [=](const Names &named, const Announce &announce) {
            return measure_in_python(workload, named, announce);
        };
    }
    return all;
}

bool run_first_step(const std::string &workload, const std::string &system) {
    for (const Workload &each : all_workloads()) {
        const Solver &solver = each.solver;
        if (solver.name == workload && solver.initial_state &&
            (system == "stf" || system == "nvrtc")) {
            print_first_step(solver, system);
            return true;
        }
    }
    return false;
}

} // namespace bench::solvers
