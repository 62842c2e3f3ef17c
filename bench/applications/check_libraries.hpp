// As check.hpp, for cuBLAS and cuSOLVER.
#ifndef BENCH_APPLICATIONS_CHECK_LIBRARIES_HPP
#define BENCH_APPLICATIONS_CHECK_LIBRARIES_HPP

#include "../check.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <string>

namespace bench {

inline void check_library(cublasStatus_t status, const char *call) {
    if (status != CUBLAS_STATUS_SUCCESS)
        fail(call, cublasGetStatusString(status));
}

inline void check_library(cusolverStatus_t status, const char *call) {
    if (status != CUSOLVER_STATUS_SUCCESS)
        fail(call, ("cuSOLVER status " + std::to_string(status)).c_str());
}

} // namespace bench

#define CHECK_LIBRARY(call) bench::check_library((call), #call)

#endif
