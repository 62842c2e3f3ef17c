// Conjugate gradient as cuBLAS calls in a while on the device: the systems of cg-cublas.
#ifndef BENCH_BLAS_CG_SYSTEMS_HPP
#define BENCH_BLAS_CG_SYSTEMS_HPP

#include "../cg/system.hpp"

namespace bench::cg {

constexpr size_t cublas_workspace_bytes = size_t{4} << 20;

MakeSystem make_cublas_stf_system;   // has no settings
MakeSystem make_cublas_graph_system; // a chain, and then with the update of x beside the rest

} // namespace bench::cg

#endif
