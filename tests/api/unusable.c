/* What a machine is told when stf cannot use its GPU. */
#include "steps.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAJOR = CUDART_VERSION / 1000, MINOR = CUDART_VERSION % 1000 / 10 };

static int setup(void **state) {
    return unsetenv("CUDA_VISIBLE_DEVICES") == 0 ? fixture_setup_bare(state) : -1;
}

static const char *refusal(stf_backend backend, stf_status expected) {
    struct error_log *log = NULL;
    stf_context_params params = logging_params(&log);
    stf_context *ctx = NULL;
    params.backend = backend;
    assert_status(NULL, stf_context_create(&ctx, &params), expected);
    return log->message;
}

/* The default context runs on the host, and one that needs a GPU is refused. Both say why. */
static const char *check_reason(struct fixture *f, const char *reason) {
    assert_contains(refusal(STF_GRAPH_BACKEND, STF_ERROR_NO_GPU), reason);
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_int_equal(stf_context_backend(ctx), STF_HOST_BACKEND);
    assert_contains(stf_context_description(ctx), reason);
    return stf_context_description(ctx);
}

static void a_missing_driver_is_not_called_old(void **state) {
    sim_settings()->no_driver = true;
    assert_null(strstr(check_reason(*state, "cannot find its libcuda.so.1"), "old"));
}

static void a_stub_is_named(void **state) {
    sim_fail_calls("cudaGetDeviceCount", cudaErrorStubLibrary);
    check_reason(*state, "stub of libcuda.so.1; take the stubs folder off");
}

static void an_old_driver_gets_both_versions(void **state) {
    char reason[200];
    (void)snprintf(reason, sizeof reason,
                   "too old: it supports CUDA 11.8, and stf was built with CUDA %d.%d; update the "
                   "driver",
                   MAJOR, MINOR);
    sim_settings()->driver_version = 11080;
    assert_null(strstr(check_reason(*state, reason), "or build"));
}

static void a_driver_for_cuda_12_needs_that_toolkit(void **state) {
    sim_settings()->driver_version = 12090;
    if (MAJOR > 12)
        check_reason(*state, "update the driver, or build stf with CUDA 12.9");
    else
        assert_int_equal(stf_context_backend(fixture_create_context(*state, NULL)),
                         STF_GRAPH_BACKEND);
}

static void a_mismatch_is_an_error_with_advice(void **state) {
    (void)state;
    const cudaError_t errors[] = {cudaErrorSystemDriverMismatch,
                                  cudaErrorCompatNotSupportedOnDevice};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        sim_fail_calls("cudaGetDeviceCount", errors[i]);
        const char *message = refusal(STF_DEFAULT_BACKEND, STF_ERROR_CUDA);
        assert_contains(message, "kernel module");
        assert_contains(message, "reboot");
    }
}

static void hidden_devices_are_told_from_none(void **state) {
    sim_fail_calls("cudaGetDeviceCount", cudaErrorNoDevice);
    assert_string_equal(check_reason(*state, "no device"), "host (no GPU: CUDA finds no device)");
    assert_int_equal(setenv("CUDA_VISIBLE_DEVICES", "", 1), 0);
    check_reason(*state, "no device; CUDA_VISIBLE_DEVICES is ''");

    assert_int_equal(setenv("CUDA_VISIBLE_DEVICES", "0,0", 1), 0);
    sim_fail_calls("cudaGetDeviceCount", cudaErrorInvalidDevice);
    assert_contains(refusal(STF_DEFAULT_BACKEND, STF_ERROR_CUDA), "CUDA_VISIBLE_DEVICES is '0,0'");
}

static void an_old_gpu_gets_both_capabilities(void **state) {
    sim_settings()->capability = 37;
    const char *description =
        check_reason(*state, "Simulated GPU is too old: it has compute capability 3.7");
    assert_contains(description, MAJOR > 12 ? "needs 7.5)" : "needs 5.0)");
    if (MAJOR > 12) {
        sim_settings()->capability = 70;
        check_reason(*state, "needs 7.5; build stf with CUDA 12.9");
    }
    sim_settings()->capability = MAJOR > 12 ? 75 : 50;
    assert_int_equal(stf_context_backend(fixture_create_context(*state, NULL)), STF_GRAPH_BACKEND);
}

static void a_gpu_without_pools_is_named(void **state) {
    sim_settings()->no_memory_pools = true;
    check_reason(*state, "Simulated GPU has no stream-ordered allocator (memory pools)");
}

#define CASE(function) cmocka_unit_test_setup_teardown(function, setup, fixture_teardown)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CASE(a_missing_driver_is_not_called_old), CASE(a_stub_is_named),
        CASE(an_old_driver_gets_both_versions),   CASE(a_driver_for_cuda_12_needs_that_toolkit),
        CASE(a_mismatch_is_an_error_with_advice), CASE(hidden_devices_are_told_from_none),
        CASE(an_old_gpu_gets_both_capabilities),  CASE(a_gpu_without_pools_is_named),
    };
    RUN_SUITE(argc, argv, tests);
}
