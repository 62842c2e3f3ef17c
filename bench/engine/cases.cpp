#include "cases.hpp"

#include "workloads.hpp"

namespace bench::engine {
namespace {

Case case_of(const char *workload, const char *baseline, Measure *measure) {
    Case each;
    each.workload = workload;
    each.scenario = "steady";
    each.systems = {"stf", baseline};
    each.run = measure;
    return each;
}

} // namespace

std::vector<Case> cases() {
    return {case_of("never-twice", "stream", measure_never_twice),
            case_of("requests", "stream", measure_requests),
            case_of("cycle-200", "graph", measure_cycle), case_of("token", "graph", measure_token)};
}

} // namespace bench::engine
