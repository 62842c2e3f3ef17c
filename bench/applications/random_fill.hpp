// Inputs that are made on the device.
#ifndef BENCH_APPLICATIONS_RANDOM_FILL_HPP
#define BENCH_APPLICATIONS_RANDOM_FILL_HPP

#include <cstddef>

namespace bench::applications {

// Queues on the legacy stream a fill with numbers in [-1, 1) that depend only on their position.
// `diagonal` is added to every element whose position is a multiple of `step`.
void random_fill(double *elements, size_t count, size_t step = 1, double diagonal = 0);

// The same numbers, rounded.
void random_fill(float *elements, size_t count);

// Queues a fill with indices under `limit`. Each is its own position plus a random number under
// `spread`, wrapped around.
void random_indices(int *elements, size_t count, size_t spread, size_t limit);

} // namespace bench::applications

#endif
