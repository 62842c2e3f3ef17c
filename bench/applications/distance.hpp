// Comparing results on the device.
#ifndef BENCH_APPLICATIONS_DISTANCE_HPP
#define BENCH_APPLICATIONS_DISTANCE_HPP

#include <cstddef>
#include <string>

namespace bench::applications {

// "" if |actual - expected| / |expected| is within the tolerance, and otherwise a complaint. Runs
// on the legacy stream, and waits.
std::string check_distance(const double *actual, const double *expected, size_t count,
                           double tolerance);
std::string check_distance(const float *actual, const float *expected, size_t count,
                           double tolerance);
std::string check_distance(const int *actual, const int *expected, size_t count, double tolerance);

// The same, for a distance that is already known.
std::string check_distance(double distance, double tolerance);

} // namespace bench::applications

#endif
