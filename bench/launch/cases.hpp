// The launch-overhead suite: what a task costs when its kernel does next to nothing.
#ifndef BENCH_LAUNCH_CASES_HPP
#define BENCH_LAUNCH_CASES_HPP

#include "../case.hpp"

namespace bench::launch {

std::vector<Case> cases();

} // namespace bench::launch

#endif
