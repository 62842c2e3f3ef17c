// The matrix A, and the check of its factor L. Both stay on the device.
#ifndef BENCH_CHOLESKY_PROBLEM_HPP
#define BENCH_CHOLESKY_PROBLEM_HPP

#include "../device_array.hpp"
#include "system.hpp"

#include <cublas_v2.h>

namespace bench::cholesky {

class Problem {
  public:
    explicit Problem(size_t order);
    Problem(const Problem &) = delete;
    Problem &operator=(const Problem &) = delete;
    ~Problem();

    const Matrix &matrix() const { return addresses; }

    // Puts A back, spoils the infos, and waits.
    void restore();

    // What is wrong with the factor or with that many infos, or "".
    std::string check(size_t potrf_calls);

  private:
    double norm(const double *vector);
    double residual();

    int n;
    applications::DeviceArray<double> elements;
    applications::DeviceArray<int> info;
    applications::DeviceArray<double> x;
    applications::DeviceArray<double> ax;
    applications::DeviceArray<double> difference;
    Matrix addresses;
    cublasHandle_t blas = nullptr;
};

} // namespace bench::cholesky

#endif
