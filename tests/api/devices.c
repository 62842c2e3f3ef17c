/* Machines with several GPUs, with none, and with GPUs that lack a feature. */
#include "steps.h"

static int current_device(void) {
    int device = -1;
    assert_cuda(cudaGetDevice(&device));
    return device;
}

static void check_runs(stf_context *ctx) {
    stf_data x = create_words(ctx, N);
    iota(ctx, x, 1);
    host_add(ctx, x, 2);
    assert_ramp(ctx, x, 3, 1);
}

static void the_default_device_is_the_callers(void **state) {
    sim_settings()->device_count = 3;
    assert_cuda(cudaSetDevice(2));
    stf_context *ctx = fixture_create_context(*state, NULL);
    assert_string_equal(stf_context_description(ctx), "graph on Simulated GPU (device 2)");
    assert_cuda(cudaSetDevice(0));
    check_runs(ctx);
}

static void a_borrowed_stream_decides_the_device(void **state) {
    struct fixture *f = *state;
    sim_settings()->device_count = 2;
    cudaStream_t stream = NULL;
    assert_cuda(cudaSetDevice(1));
    assert_cuda(cudaStreamCreate(&stream));
    assert_cuda(cudaSetDevice(0));
    fixture_create_context(f, &(stf_context_params){.stream = stream});
    assert_contains(stf_context_description(f->ctx), "(device 1)");
    check_runs(f->ctx);
    assert_ok(NULL, fixture_destroy_context(f));

    struct error_log *log = NULL;
    stf_context_params params = logging_params(&log);
    params.stream = stream;
    params.use_device = true;
    assert_status(NULL, stf_context_create(&f->ctx, &params), STF_ERROR_INVALID_ARGUMENT);
    assert_contains(log->message, "the stream is on device 1");
    assert_cuda(cudaStreamDestroy(stream));
}

#define keeps_device(call) ((void)(call), assert_int_equal(current_device(), 2))

static void no_call_changes_the_current_device(void **state) {
    struct fixture *f = *state;
    sim_settings()->device_count = 3;
    assert_cuda(cudaSetDevice(1));
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    assert_cuda(cudaSetDevice(2));

    keeps_device(fixture_create_context(f, &(stf_context_params){.use_device = true, .device = 1}));
    stf_context *ctx = f->ctx;
    stf_data x;
    stf_view view;
    stf_launch roomy = stf_grid(1, 1);
    roomy.shared_bytes = 100000;
    keeps_device(x = wrap_words(ctx, memory, N));
    keeps_device(add(ctx, x, 1));
    keeps_device(host_add(ctx, x, 1));
    keeps_device(assert_ok(ctx, stf_kernel(ctx, k_nothing, roomy)));
    keeps_device(submit(ctx));
    keeps_device(assert_ok(ctx, stf_context_is_idle(ctx, &(bool){false})));
    keeps_device(assert_ok(ctx, stf_data_acquire(ctx, stf_inout(x), &view)));
    keeps_device(assert_ok(ctx, stf_data_release(ctx, x)));
    keeps_device(assert_ok(ctx, stf_cache_configure(ctx, NULL)));
    keeps_device(assert_ok(ctx, stf_cache_flush(ctx)));
    keeps_device(check_runs(ctx));
    keeps_device(assert_status(ctx, stf_host(ctx, NULL), STF_ERROR_INVALID_ARGUMENT));
    keeps_device(assert_status(ctx, stf_wait(ctx), STF_ERROR_INVALID_ARGUMENT));
    keeps_device(destroy(ctx, x));
    keeps_device(assert_ok(NULL, fixture_destroy_context(f)));
    assert_memory_ramp(memory, N, 2, 1);
}

static void memory_on_another_device_is_refused(void **state) {
    struct fixture *f = *state;
    sim_settings()->device_count = 2;
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    fixture_create_context(f, &(stf_context_params){.use_device = true, .device = 1});
    assert_true(stf_data_is_null(stf_data_wrap(f->ctx, memory, N, WORD)));
    assert_message(f->ctx, "is on device 0, and the context runs on device 1");
}

static void check_no_gpu(struct fixture *f, const char *reason) {
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_int_equal(stf_context_backend(ctx), STF_HOST_BACKEND);
    assert_contains(stf_context_description(ctx), "host (no GPU: ");
    assert_contains(stf_context_description(ctx), reason);
    assert_int_equal(stf_error_status(ctx), STF_OK);
    check_runs(ctx);
    assert_ok(NULL, fixture_destroy_context(f));

    for (int by_device = 0; by_device < 2; by_device++) {
        struct error_log *log = NULL;
        stf_context_params params = logging_params(&log);
        params.backend = by_device ? STF_DEFAULT_BACKEND : STF_GRAPH_BACKEND;
        params.use_device = by_device;
        assert_status(NULL, stf_context_create(&f->ctx, &params), STF_ERROR_NO_GPU);
        assert_contains(log->message, "needs a GPU");
        assert_contains(log->message, reason);
    }
}

static void with_no_device_only_the_default_falls_back(void **state) {
    sim_settings()->device_count = 0;
    check_no_gpu(*state, "no device");
}

static void with_no_driver_only_the_default_falls_back(void **state) {
    sim_settings()->no_driver = true;
    check_no_gpu(*state, "no driver");
}

static void with_no_memory_pools_only_the_default_falls_back(void **state) {
    sim_settings()->no_memory_pools = true;
    check_no_gpu(*state, "no stream-ordered allocator");
}

static void a_broken_gpu_is_not_hidden_by_the_host(void **state) {
    struct fixture *f = *state;
    sim_fail_calls("cudaGetDeviceCount", cudaErrorSystemDriverMismatch);
    assert_status(NULL, stf_context_create(&f->ctx, NULL), STF_ERROR_CUDA);
}

static void missing_features_are_refused_by_name(void **state) {
    struct fixture *f = *state;
    uint32_t *managed = alloc_ramp(f, MEMORY_MANAGED, N, 0);
    sim_settings()->no_clusters = true;
    sim_settings()->no_cooperative_launch = true;
    sim_settings()->no_concurrent_managed_access = true;
    stf_context *ctx = fixture_create_context(f, NULL);

    stf_launch launch = stf_grid(2, 1);
    launch.cooperative = true;
    assert_status(ctx, stf_kernel(ctx, k_nothing, launch), STF_ERROR_LAUNCH_SHAPE);
    assert_message(ctx, "no cooperative launches");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_LAUNCH_SHAPE);

    launch.cooperative = false;
    launch.cluster = stf_xyz(2, 1, 1);
    assert_status(ctx, stf_kernel(ctx, k_nothing, launch), STF_ERROR_LAUNCH_SHAPE);
    assert_message(ctx, "no cluster launches");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_LAUNCH_SHAPE);

    assert_true(stf_data_is_null(stf_data_wrap(ctx, managed, N, WORD)));
    assert_message(ctx, "managed");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(the_default_device_is_the_callers),
        BARE_TEST(a_borrowed_stream_decides_the_device),
        BARE_TEST(no_call_changes_the_current_device),
        BARE_TEST(memory_on_another_device_is_refused),
        BARE_TEST(with_no_device_only_the_default_falls_back),
        BARE_TEST(with_no_driver_only_the_default_falls_back),
        BARE_TEST(with_no_memory_pools_only_the_default_falls_back),
        BARE_TEST(a_broken_gpu_is_not_hidden_by_the_host),
        BARE_TEST(missing_features_are_refused_by_name),
    };
    RUN_SUITE(argc, argv, tests);
}
