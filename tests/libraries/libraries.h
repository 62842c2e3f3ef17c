/* The tests of cuBLAS and cuSOLVER calls. They share one executable, as the libraries are slow to
 * load. */
#ifndef STF_TESTS_LIBRARIES_H
#define STF_TESTS_LIBRARIES_H

#include "support/fixture.h"

#include <cublas_v2.h>
#include <cusolverDn.h>

/* Each test's state. */
struct libraries {
    struct fixture *f;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
};

static inline bool on_graph(const stf_context *ctx) {
    return stf_context_backend(ctx) == STF_GRAPH_BACKEND;
}

void a_product_may_change_its_batch(void **state);

void gemms_with_scratch_survive_eviction(void **state);
void gemms_without_workspace_survive_eviction(void **state);

void pure_dot_keeps_memory_flat(void **state);
void recaptured_dot_keeps_memory_flat(void **state);

void declared_svd_runs_between_cached_tasks(void **state);
void undeclared_svd_is_refused_with_the_remedy(void **state);
void undeclared_svd_needs_no_capture_on_streams(void **state);

#endif
