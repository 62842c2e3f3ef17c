// The edges that a hand-built graph needs.
#ifndef BENCH_LAUNCH_EDGES_HPP
#define BENCH_LAUNCH_EDGES_HPP

#include "program.hpp"

namespace bench::launch {

// For each task, the earlier tasks that it waits for.
using Edges = std::vector<std::vector<std::uint32_t>>;

// The transitive reduction of the tasks' hazards: no edge can go without losing an ordering.
Edges minimal_edges(const std::vector<Task> &tasks, size_t buffer_count);

} // namespace bench::launch

#endif
