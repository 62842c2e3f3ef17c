#include "select.hpp"

#include <algorithm>
#include <iterator>

namespace bench {
namespace {

bool has(const Names &names, const std::string &name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

bool admits(const Names &named, const std::string &name) {
    return named.empty() || has(named, name);
}

void add_once(Names &names, const std::string &name) {
    if (!has(names, name))
        names.push_back(name);
}

Names common(const Names &names, const Names &allowed) {
    Names both;
    std::copy_if(names.begin(), names.end(), std::back_inserter(both),
                 [&](const std::string &name) { return has(allowed, name); });
    return both;
}

} // namespace

Vocabulary vocabulary_of(const std::vector<Case> &cases) {
    Vocabulary vocabulary;
    for (const Case &each : cases) {
        for (const std::string &group : each.groups)
            add_once(vocabulary.groups, group);
        add_once(vocabulary.workloads, each.workload);
        add_once(vocabulary.scenarios, each.scenario);
        for (const std::string &system : each.systems)
            add_once(vocabulary.systems, system);
        for (const std::string &system : each.slow_systems)
            add_once(vocabulary.systems, system);
    }
    return vocabulary;
}

bool knows(const Vocabulary &vocabulary, const std::string &name) {
    return has(vocabulary.groups, name) || has(vocabulary.workloads, name) ||
           has(vocabulary.scenarios, name) || has(vocabulary.systems, name);
}

std::vector<Case> select_cases(const std::vector<Case> &cases, const Names &names) {
    const Vocabulary all = vocabulary_of(cases);
    const Names groups = common(all.groups, names);
    const Names workloads = common(all.workloads, names);
    const Names scenarios = common(all.scenarios, names);
    const Names systems = common(all.systems, names);

    std::vector<Case> selected;
    for (Case each : cases) {
        const bool wanted =
            groups.empty() ? admits(workloads, each.workload)
                           : !common(groups, each.groups).empty() || has(workloads, each.workload);
        if (!wanted || !admits(scenarios, each.scenario))
            continue;
        if (each.on_request && (!has(workloads, each.workload) || scenarios.empty()))
            continue;
        if (!systems.empty()) {
            each.systems.insert(each.systems.end(), each.slow_systems.begin(),
                                each.slow_systems.end());
            each.systems = common(each.systems, systems);
        }
        if (!each.systems.empty())
            selected.push_back(std::move(each));
    }
    return selected;
}

} // namespace bench
