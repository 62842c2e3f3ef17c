#include "problem.hpp"

#include "../check_libraries.hpp"
#include "../random_fill.hpp"

namespace bench::cholesky {
namespace {

// One missing update of a tile would give a residual of about 0.005 / order.
constexpr double tolerance = 1e-12;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

} // namespace

Problem::Problem(size_t order)
    : n(static_cast<int>(order)), elements(order * order), info(tiles_a_side), x(order), ax(order),
      difference(order), addresses{order, elements.get(), info.get()} {
    CHECK_LIBRARY(cublasCreate(&blas));
    applications::random_fill(x.get(), order);
    restore();
    const double one = 1, zero = 0;
    CHECK_LIBRARY(
        cublasDsymv(blas, lower, n, &one, elements.get(), n, x.get(), 1, &zero, ax.get(), 1));
    CHECK_CUDA(cudaDeviceSynchronize());
}

Problem::~Problem() {
    CHECK_LIBRARY(cublasDestroy(blas));
}

// The diagonal dominates, so the symmetric matrix of the lower triangle is positive definite.
void Problem::restore() {
    const size_t order = addresses.order;
    applications::random_fill(elements.get(), order * order, order + 1, n);
    CHECK_CUDA(cudaMemset(info.get(), 0xff, tiles_a_side * sizeof(int)));
    CHECK_CUDA(cudaDeviceSynchronize());
}

std::string Problem::check(size_t potrf_calls) {
    std::vector<int> infos(potrf_calls);
    CHECK_CUDA(
        cudaMemcpy(infos.data(), info.get(), potrf_calls * sizeof(int), cudaMemcpyDeviceToHost));
    for (const int each : infos) {
        if (each != 0)
            return "potrf's info is " + std::to_string(each);
    }
    return residual() <= tolerance ? "" : "wrong result";
}

double Problem::norm(const double *vector) {
    double result = 0;
    CHECK_LIBRARY(cublasDnrm2(blas, n, vector, 1, &result));
    return result;
}

// |L L' x - A x| / |A x|
double Problem::residual() {
    const double minus_one = -1;
    CHECK_LIBRARY(cublasDcopy(blas, n, x.get(), 1, difference.get(), 1));
    for (const cublasOperation_t operation : {CUBLAS_OP_T, CUBLAS_OP_N})
        CHECK_LIBRARY(cublasDtrmv(blas, lower, operation, CUBLAS_DIAG_NON_UNIT, n, elements.get(),
                                  n, difference.get(), 1));
    CHECK_LIBRARY(cublasDaxpy(blas, n, &minus_one, ax.get(), 1, difference.get(), 1));
    return norm(difference.get()) / norm(ax.get());
}

} // namespace bench::cholesky
