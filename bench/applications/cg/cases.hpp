// The conjugate-gradient application: a thousand iterations of short loops and reductions.
#ifndef BENCH_CG_CASES_HPP
#define BENCH_CG_CASES_HPP

#include "../../case.hpp"

namespace bench::cg {

std::vector<Case> cases();

// The same problem, solved by cuBLAS calls in a while. Only in a build with cuBLAS.
Case cublas_case();

} // namespace bench::cg

#endif
