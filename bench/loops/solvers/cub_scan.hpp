// CUB's inclusive sum.
#ifndef BENCH_SOLVERS_CUB_SCAN_HPP
#define BENCH_SOLVERS_CUB_SCAN_HPP

#include <cuda_runtime_api.h>

namespace bench::solvers {

void cub_scan(const unsigned *terms, unsigned *sums, int count, void *scratch, size_t scratch_bytes,
              cudaStream_t stream);

} // namespace bench::solvers

#endif
