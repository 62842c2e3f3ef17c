#include "cases.hpp"

#include "../cudastf_module.hpp"
#include "measure.hpp"
#include "systems.hpp"
#include "workloads.hpp"

#include <algorithm>

namespace bench::launch {
namespace {

enum Scenario : std::uint8_t { steady = 1, one_value = 2, all_values = 4, swap = 8, cold = 16 };

constexpr struct {
    const char *name;
    Scenario scenario;
} scenarios[] = {
    {"steady", steady}, {"one-value", one_value}, {"all-values", all_values},
    {"swap", swap},     {"cold", cold},
};

constexpr unsigned every_scenario = steady | one_value | all_values | swap | cold;
constexpr unsigned tasks = 1024;

constexpr struct Workload {
    const char *name;
    Program (*make)();
    unsigned default_scenarios;
    bool huge = false;
} workloads[] = {
    {"chain", [] { return lanes(1, tasks); }, every_scenario},
    {"lanes-8", [] { return lanes(8, tasks); }, steady},
    {"stencil-8", [] { return stencil(8, tasks); }, every_scenario},
    {"stencil-32", [] { return stencil(32, tasks); }, steady},
    {"fft-8", [] { return butterflies(3, tasks); }, steady},
    {"tree", [] { return tree(tasks); }, steady},
    {"random-8", [] { return random_rows(8, tasks); }, steady | cold},
    {"independent", [] { return lanes(tasks, tasks); }, steady},
    {"uneven", [] { return uneven(tasks); }, steady},
    {"temporaries", [] { return temporaries(tasks); }, steady},
    {"mixed", [] { return mixed(64); }, steady},
    {"chain-10", [] { return lanes(1, 10); }, steady},
    {"stencil-8-100k", [] { return stencil(8, 100 * tasks); }, steady | cold, true},
};

template <const char *symbol>
std::unique_ptr<System> make_from_module(const Program &program, const Addresses &addresses) {
    return (*static_cast<MakeSystem **>(cudastf_symbol(symbol)))(program, addresses);
}

constexpr char cudastf_stream[] = "launch_cudastf_stream";
constexpr char cudastf_graph[] = "launch_cudastf_graph";

// Where a system runs without being named.
enum class Runs { always, unless_huge, never };

constexpr struct {
    const char *name;
    MakeSystem *make;
    Runs runs;
    bool built = true;
} systems[] = {
    {"stf", make_stf_system, Runs::always},
    {"graph", make_graph_system, Runs::always},
    {"stf-automatic", make_stf_automatic_system, Runs::never},
    {"stf-polled", make_stf_polled_system, Runs::never},
    {"stf-stream", make_stf_stream_system, Runs::unless_huge},
    {"stream", make_stream_system, Runs::unless_huge},
    {"cudastf-graph", make_from_module<cudastf_graph>, Runs::unless_huge, have_cudastf},
    {"cudastf-stream", make_from_module<cudastf_stream>, Runs::unless_huge, have_cudastf},
};

// The systems that the group `engine` runs. Most cases have none.
Names engine_systems(const std::string &workload, Scenario scenario) {
    if (workload == "stencil-8" && scenario == steady)
        return {"stf", "stf-automatic"};
    if (workload == "stencil-8-100k" && scenario == cold)
        return {"stf", "stream"};
    if (workload != "mixed" || scenario != steady)
        return {};
    Names names = {"stf", "graph", "stf-polled"};
    if (have_cudastf)
        names.emplace_back("cudastf-graph");
    return names;
}

Program make_program(const Workload &workload, Scenario scenario) {
    Program program = workload.make();
    add_primer(program);
    if (scenario == one_value) {
        program.first_changing = program.tasks.size() / 2;
        while (program.tasks[program.first_changing].kind == Kind::host)
            program.first_changing++;
        program.changing_count = 1;
    } else if (scenario == all_values) {
        program.changing_count = program.tasks.size();
    } else if (scenario == swap) {
        program.sets = 2;
    }
    return program;
}

std::vector<Result> run(const Workload &workload, Scenario scenario, const Names &names,
                        const Announce &announce) {
    std::vector<Entrant> entrants;
    for (const auto &system : systems) {
        if (std::find(names.begin(), names.end(), system.name) != names.end())
            entrants.push_back({system.name, system.make});
    }
    const Program program = make_program(workload, scenario);
    return (scenario == cold ? measure_cold : measure_warm)(program, entrants, announce);
}

} // namespace

std::vector<Case> cases() {
    std::vector<Case> all;
    for (const Workload &workload : workloads) {
        for (const auto &[name, scenario] : scenarios) {
            Case each;
            each.workload = workload.name;
            each.scenario = name;
            each.on_request = (workload.default_scenarios & scenario) == 0;
            for (const auto &system : systems) {
                const bool usual = system.runs == Runs::always ||
                                   (system.runs == Runs::unless_huge && !workload.huge);
                if (system.built)
                    (usual ? each.systems : each.extra_systems).emplace_back(system.name);
            }
            each.systems_in_group["engine"] = engine_systems(workload.name, scenario);
            each.run = [&workload, which = scenario](const Names &names, const Announce &announce) {
                return run(workload, which, names, announce);
            };
            all.push_back(std::move(each));
        }
    }
    return all;
}

} // namespace bench::launch
