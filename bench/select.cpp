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

// Those of the case's further groups that are admitted add their systems.
void add_systems_of_groups(const Case &each, const Names &groups, Names &systems) {
    for (const auto &[group, wanted] : each.systems_in_group) {
        if (!admits(groups, group))
            continue;
        for (const std::string &system : wanted)
            add_once(systems, system);
    }
}

} // namespace

Vocabulary vocabulary_of(const std::vector<Case> &cases) {
    Vocabulary vocabulary;
    for (const Case &each : cases) {
        for (const std::string &group : each.groups)
            add_once(vocabulary.groups, group);
        for (const auto &further : each.systems_in_group)
            add_once(vocabulary.groups, further.first);
        add_once(vocabulary.workloads, each.workload);
        add_once(vocabulary.scenarios, each.scenario);
        for (const std::string &system : each.systems)
            add_once(vocabulary.systems, system);
        for (const std::string &system : each.extra_systems)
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
        const bool whole =
            groups.empty() ? admits(workloads, each.workload)
                           : !common(groups, each.groups).empty() || has(workloads, each.workload);
        if ((!whole && groups.empty()) || !admits(scenarios, each.scenario))
            continue;
        if (each.on_request && (!has(workloads, each.workload) || scenarios.empty()))
            continue;
        if (!whole)
            each.systems.clear();
        else if (!systems.empty())
            each.systems.insert(each.systems.end(), each.extra_systems.begin(),
                                each.extra_systems.end());
        add_systems_of_groups(each, groups, each.systems);
        if (!systems.empty())
            each.systems = common(each.systems, systems);
        if (!each.systems.empty())
            selected.push_back(std::move(each));
    }
    return selected;
}

} // namespace bench
