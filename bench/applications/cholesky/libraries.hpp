// The cuBLAS and cuSOLVER calls that every system makes.
#ifndef BENCH_CHOLESKY_LIBRARIES_HPP
#define BENCH_CHOLESKY_LIBRARIES_HPP

#include "system.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

namespace bench::cholesky {

struct Operands {
    double *output;
    std::array<const double *, 2> inputs;
    int *info; // potrf's
};

Operands operands_of(const Matrix &matrix, const Task &task);

// One handle of each library, for square blocks of one size.
class Libraries {
  public:
    Libraries(size_t block_order, size_t leading_dimension);
    Libraries(const Libraries &) = delete;
    Libraries &operator=(const Libraries &) = delete;
    ~Libraries();

    // Enough for any call, and a multiple of 256.
    size_t workspace_bytes() const { return bytes; }

    // Sets the stream and the workspace of the library that has this kind of call.
    void bind(Kind kind, cudaStream_t stream, void *workspace);
    void call(Kind kind, const Operands &operands);

  private:
    int n;
    int ld;
    size_t bytes = 0;
    cublasHandle_t blas = nullptr;
    cusolverDnHandle_t solver = nullptr;
    double *potrf_workspace = nullptr;
    int potrf_elements = 0;
};

} // namespace bench::cholesky

#endif
