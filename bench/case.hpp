// What a suite of benchmarks gives the driver, and what it gets back.
#ifndef BENCH_CASE_HPP
#define BENCH_CASE_HPP

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

// One system's medians in one case.
struct Result {
    std::string system;
    double wall_us = 0;
    double host_us = 0;  // 0 if the case has no such metric
    std::string note;    // for the table
    std::string problem; // if not empty, the run fails and the figures are not written
};

using Names = std::vector<std::string>;

// Called with a system's name before that system's code runs, and with "" before code that is no
// system's, so that a crash or a hang is blamed on the right one.
using Announce = std::function<void(const std::string &system)>;

// One workload in one scenario. Making a case must not call CUDA; only `run` may.
struct Case {
    Names groups;
    std::string workload;
    std::string scenario;
    bool on_request = false; // runs only if both the workload and the scenario are named

    Names systems;
    Names extra_systems; // run only if they are named, or listed below

    // Further groups that have this case, and the systems that each runs in place of `systems`.
    std::map<std::string, Names> systems_in_group;

    std::function<std::vector<Result>(const Names &systems, const Announce &)> run;

    // For a case that is made of parts. Called in the supervisor after a crash or a hang. Returns
    // true if it has marked one part as failed, so that `run` will go on with the others.
    std::function<bool()> skip_failed_part;
};

} // namespace bench

#endif
