#include "libraries.h"

static int set_up(void **state, stf_backend backend) {
    static struct libraries libraries;
    fixture_setup_bare(state);
    libraries = (struct libraries){.f = *state};
    *state = &libraries;
    fixture_create_context(libraries.f, &(stf_context_params){.backend = backend});
    assert_int_equal(cublasCreate(&libraries.blas), CUBLAS_STATUS_SUCCESS);
    assert_int_equal(cusolverDnCreate(&libraries.solver), CUSOLVER_STATUS_SUCCESS);
    return 0;
}

static int set_up_graph(void **state) {
    return set_up(state, STF_GRAPH_BACKEND);
}

static int set_up_stream(void **state) {
    return set_up(state, STF_STREAM_BACKEND);
}

/* The handles go last, as they would in a program: cached graphs may point into them. */
static int tear_down(void **state) {
    const struct libraries *libraries = *state;
    void *fixture = libraries->f;
    bool clean = fixture_teardown(&fixture) == 0;
    clean = cusolverDnDestroy(libraries->solver) == CUSOLVER_STATUS_SUCCESS && clean;
    clean = cublasDestroy(libraries->blas) == CUBLAS_STATUS_SUCCESS && clean;
    return clean ? 0 : -1;
}

#define ON(backend, test)                                                                          \
    { #test "_on_" #backend, test, set_up_##backend, tear_down, NULL }
#define ON_BOTH(test) ON(graph, test), ON(stream, test)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON(graph, a_product_may_change_its_batch),
        ON_BOTH(gemms_with_scratch_survive_eviction),
        ON_BOTH(gemms_without_workspace_survive_eviction),
        ON_BOTH(pure_dot_keeps_memory_flat),
        ON_BOTH(recaptured_dot_keeps_memory_flat),
        ON_BOTH(declared_svd_runs_between_cached_tasks),
        ON(graph, undeclared_svd_is_refused_with_the_remedy),
        ON(stream, undeclared_svd_needs_no_capture_on_streams),
    };
    RUN_SUITE(argc, argv, tests);
}
