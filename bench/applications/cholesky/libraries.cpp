#include "libraries.hpp"

#include "../check_libraries.hpp"

#include <algorithm>

namespace bench::cholesky {
namespace {

// On an H200, 16 MiB makes the factorisation of order 8192 a tenth slower, and 64 MiB no faster.
constexpr size_t blas_workspace_bytes = size_t{32} << 20;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

} // namespace

Operands operands_of(const Matrix &matrix, const Task &task) {
    return {address_of(matrix, task.output),
            {address_of(matrix, task.inputs[0]), address_of(matrix, task.inputs[1])},
            matrix.info + task.output.row};
}

Libraries::Libraries(size_t block_order, size_t leading_dimension)
    : n(static_cast<int>(block_order)), ld(static_cast<int>(leading_dimension)) {
    CHECK_LIBRARY(cublasCreate(&blas));
    CHECK_LIBRARY(cusolverDnCreate(&solver));
    CHECK_LIBRARY(cusolverDnDpotrf_bufferSize(solver, lower, n, nullptr, ld, &potrf_elements));
    bytes = std::max(blas_workspace_bytes, (potrf_elements * sizeof(double) + 255) / 256 * 256);
}

Libraries::~Libraries() {
    CHECK_LIBRARY(cusolverDnDestroy(solver));
    CHECK_LIBRARY(cublasDestroy(blas));
}

void Libraries::bind(Kind kind, cudaStream_t stream, void *workspace) {
    if (kind == Kind::potrf) {
        CHECK_LIBRARY(cusolverDnSetStream(solver, stream));
        potrf_workspace = static_cast<double *>(workspace);
    } else {
        CHECK_LIBRARY(cublasSetStream(blas, stream));
        CHECK_LIBRARY(cublasSetWorkspace(blas, workspace, bytes));
    }
}

void Libraries::call(Kind kind, const Operands &operands) {
    const double one = 1, minus_one = -1;
    const auto [a, b] = operands.inputs;
    double *const c = operands.output;
    switch (kind) {
    case Kind::potrf:
        return CHECK_LIBRARY(cusolverDnDpotrf(solver, lower, n, c, ld, potrf_workspace,
                                              potrf_elements, operands.info));
    case Kind::trsm:
        return CHECK_LIBRARY(cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T,
                                         CUBLAS_DIAG_NON_UNIT, n, n, &one, a, ld, c, ld));
    case Kind::syrk:
        return CHECK_LIBRARY(
            cublasDsyrk(blas, lower, CUBLAS_OP_N, n, n, &minus_one, a, ld, &one, c, ld));
    case Kind::gemm:
        return CHECK_LIBRARY(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &minus_one, a, ld,
                                         b, ld, &one, c, ld));
    }
}

} // namespace bench::cholesky
