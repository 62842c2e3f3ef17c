// The plain kernels that a CUDA programmer would put around a body's text.
#ifndef BENCH_BODIES_BASELINE_HPP
#define BENCH_BODIES_BASELINE_HPP

#include "../launches.hpp"
#include "body.hpp"

namespace bench::bodies {

std::string baseline_source(const Body &body);

// A flattened grid, and for a rank over 1 each of loops::block_shapes. `addresses` has one for each
// of the body's arrays.
std::vector<loops::Launch> baseline_launches(const Body &body,
                                             const std::vector<void *> &addresses);

} // namespace bench::bodies

#endif
