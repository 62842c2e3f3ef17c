// The Cholesky application: a dense factorisation by tiles, with a library call for each task.
#ifndef BENCH_CHOLESKY_CASES_HPP
#define BENCH_CHOLESKY_CASES_HPP

#include "../../case.hpp"

namespace bench::cholesky {

std::vector<Case> cases();

} // namespace bench::cholesky

#endif
