#include "cub_scan.hpp"

#include "../../check.hpp"

#include <cub/device/device_scan.cuh>

namespace bench::solvers {

void cub_scan(const unsigned *terms, unsigned *sums, int count, void *scratch, size_t scratch_bytes,
              cudaStream_t stream) {
    CHECK_CUDA(cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, terms, sums, count, stream));
}

} // namespace bench::solvers
