// The axpy and dot applications: one loop, bound by the bandwidth of memory.
#ifndef BENCH_BLAS_CASES_HPP
#define BENCH_BLAS_CASES_HPP

#include "../../case.hpp"

namespace bench::blas {

std::vector<Case> cases();

} // namespace bench::blas

#endif
