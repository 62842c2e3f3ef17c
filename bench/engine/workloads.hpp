// Each of these measures one workload.
#ifndef BENCH_ENGINE_WORKLOADS_HPP
#define BENCH_ENGINE_WORKLOADS_HPP

#include "../case.hpp"

namespace bench::engine {

using Measure = std::vector<Result>(const Names &systems, const Announce &announce);

Measure measure_never_twice; // stf and stream
Measure measure_requests;    // stf and stream
Measure measure_cycle;       // stf and graph
Measure measure_token;       // stf and graph

} // namespace bench::engine

#endif
