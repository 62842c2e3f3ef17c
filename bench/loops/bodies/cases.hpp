// bodies-mean and bodies-worst: random loops that nobody has tuned stf for.
#ifndef BENCH_BODIES_CASES_HPP
#define BENCH_BODIES_CASES_HPP

#include "../../case.hpp"

#include <cstdint>

namespace bench::bodies {

constexpr unsigned body_count = 40;

std::vector<Case> cases(std::uint64_t seed);

// Prints one loop, and its baseline's source. Needs no GPU.
void show(std::uint64_t seed, size_t number);

} // namespace bench::bodies

#endif
