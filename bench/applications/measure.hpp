// Timing systems on one application, and checking every run.
#ifndef BENCH_APPLICATIONS_MEASURE_HPP
#define BENCH_APPLICATIONS_MEASURE_HPP

#include "trial.hpp"

namespace bench::applications {

// The figures are per unit, such as an iteration, of which one run has `units`.
std::vector<Result> measure(const Names &systems, const MakeTrial &make, double units,
                            const Announce &announce);

} // namespace bench::applications

#endif
