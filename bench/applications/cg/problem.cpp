#include "problem.hpp"

#include "../distance.hpp"
#include "../random_fill.hpp"
#include "systems.hpp"

#include <cmath>
#include <vector>

namespace bench::cg {
namespace {

// Systems round differently. Until x has converged, one iteration moves it by far more than this.
constexpr double tolerance = 1e-8;

std::vector<double> download(const double *elements, size_t count) {
    std::vector<double> copy(count);
    CHECK_CUDA(cudaMemcpy(copy.data(), elements, count * sizeof(double), cudaMemcpyDeviceToHost));
    return copy;
}

// The r that the iterations have updated must still be b - A x, and they must have reduced it.
bool is_residual(size_t side, const std::vector<double> &b, const std::vector<double> &x,
                 const std::vector<double> &r) {
    double bb = 0, rr = 0, drift = 0;
    for (size_t row = 0, i = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++, i++) {
            double difference = b[i] - 4 * x[i] - r[i];
            difference += (column > 0 ? x[i - 1] : 0) + (column + 1 < side ? x[i + 1] : 0);
            difference += (row > 0 ? x[i - side] : 0) + (row + 1 < side ? x[i + side] : 0);
            drift += difference * difference;
            bb += b[i] * b[i];
            rr += r[i] * r[i];
        }
    }
    return std::sqrt(drift / bb) <= tolerance && std::sqrt(rr / bb) <= 0.1;
}

} // namespace

Problem::Problem(unsigned side, unsigned iterations)
    : x(size_t{side} * side), r(size_t{side} * side), p(size_t{side} * side),
      expected(size_t{side} * side), addresses{side, x.get(), r.get(), p.get()},
      iteration_count(iterations) {
    const size_t count = length(addresses);
    restore();
    const std::vector<double> b = download(r.get(), count);

    const std::unique_ptr<System> reference = make_graph_system(addresses, 1);
    reference->submit(iterations);
    reference->wait();
    if (!is_residual(side, b, download(x.get(), count), download(r.get(), count)))
        fail("conjugate gradient", "the expected result is wrong");
    CHECK_CUDA(
        cudaMemcpy(expected.get(), x.get(), count * sizeof(double), cudaMemcpyDeviceToDevice));
}

void Problem::restore() {
    const size_t count = length(addresses);
    CHECK_CUDA(cudaMemset(x.get(), 0, count * sizeof(double)));
    applications::random_fill(r.get(), count);
    applications::random_fill(p.get(), count);
    CHECK_CUDA(cudaDeviceSynchronize());
}

std::string Problem::check() const {
    return applications::check_distance(x.get(), expected.get(), length(addresses), tolerance);
}

} // namespace bench::cg
