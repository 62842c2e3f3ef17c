// The elementwise application: a chain of loops that is bound by memory unless it is fused.
#ifndef BENCH_ELEMENTWISE_CASES_HPP
#define BENCH_ELEMENTWISE_CASES_HPP

#include "../../case.hpp"

namespace bench::elementwise {

std::vector<Case> cases();

} // namespace bench::elementwise

#endif
