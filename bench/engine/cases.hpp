// Programs of small kernels whose epochs keep changing, or depend on what the host has just read.
#ifndef BENCH_ENGINE_CASES_HPP
#define BENCH_ENGINE_CASES_HPP

#include "../case.hpp"

namespace bench::engine {

std::vector<Case> cases();

} // namespace bench::engine

#endif
