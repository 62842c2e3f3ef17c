/* Kernel tasks that are given a CUfunction, and the sizes of a kernel's parameters. */
#include "steps.h"
#include "support/places.h"

static stf_function from_driver(stf_function kernel) {
    require_cuda();
    cudaFunction_t function = NULL;
    assert_cuda(cudaGetFuncBySymbol(&function, kernel.kernel));
    return stf_function_from_driver(function, kernel.host);
}

/* For k_add and the like. */
static stf_status apply(stf_context *ctx, stf_function function, stf_data x, uint32_t a) {
    return stf_kernel(ctx, function, stf_grid_for(N, 64), stf_value(size_t, N),
                      stf_value(uint32_t, a), stf_inout(x));
}

static struct launch_report report_of(stf_context *ctx, stf_function function, stf_launch launch) {
    struct launch_report report;
    const stf_data out = stf_data_scalar(ctx, sizeof report);
    assert_ok(ctx, stf_kernel(ctx, function, launch, stf_out(out)));
    assert_ok(ctx, stf_data_read(ctx, out, &report, sizeof report));
    destroy(ctx, out);
    return report;
}

static struct cudaDeviceProp device_properties(void) {
    struct cudaDeviceProp properties;
    assert_cuda(cudaGetDeviceProperties(&properties, 0));
    return properties;
}

static void new_values_pointers_and_kinds_of_handle_are_hits(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_function driver = from_driver(k_add);
    const stf_function functions[] = {driver, driver, k_add, driver, k_add};
    stf_data data[COUNT_OF(functions)];
    for (uint32_t i = 0; i < COUNT_OF(functions); i++) {
        data[i] = create_words(ctx, N);
        iota(ctx, data[i], 0);
        assert_ok(ctx, apply(ctx, functions[i], data[i], i + 1));
        assert_ok(ctx, apply(ctx, functions[COUNT_OF(functions) - 1 - i], data[i], 10));
        assert_int_equal(submit_hits(ctx), i != 0);
    }
    for (uint32_t i = 0; i < COUNT_OF(functions); i++)
        assert_ramp(ctx, data[i], i + 11, 1);
    if (world_backend() == STF_GRAPH_BACKEND)
        assert_int_equal(counters_of(ctx).instantiations, 1);
}

static void a_function_runs_in_a_repeat(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_function function = from_driver(k_add);
    const stf_data x = create_words(ctx, N);
    for (uint32_t a = 1; a <= 3; a++) {
        iota(ctx, x, 0);
        stf_repeat(ctx, 50 + a) assert_ok(ctx, apply(ctx, function, x, a));
        assert_ramp(ctx, x, (50 + a) * a, 1);
    }
}

static bool admit_none(void *user, const stf_cache_candidate *candidate) {
    (void)user, (void)candidate;
    return false;
}

/* Some of the kernels go into chains, which are built and then patched, and the rest run alone. */
static void a_function_runs_in_an_epoch_without_a_graph(void **state) {
    enum { EPOCHS = 4, TASKS = 22 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_graphs();
    const stf_function functions[] = {from_driver(k_add), k_add};
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.admit = admit_none}));
    const stf_data x = create_words(ctx, N);
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++) {
        iota(ctx, x, 0);
        for (uint32_t i = 0; i < TASKS; i++)
            assert_ok(ctx, apply(ctx, functions[(i + epoch) % 3 == 0], x, epoch + 1));
        assert_ramp(ctx, x, TASKS * (epoch + 1), 1);
    }
    assert_int_equal(counters_of(ctx).in_order_epochs, EPOCHS);
}

static void a_function_gets_shared_memory_up_to_the_devices_limit(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_function function = from_driver(k_report_launch);
    const size_t most = device_properties().sharedMemPerBlockOptin;
    const size_t sizes[] = {0, 48 * 1024 + 1, most, 16};
    stf_launch launch = stf_grid(2, 32);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        launch.shared_bytes = sizes[i];
        assert_int_equal(report_of(ctx, function, launch).shared_bytes, sizes[i]);
    }
    launch.shared_bytes = most + 1;
    const stf_data out = stf_data_scalar(ctx, sizeof(struct launch_report));
    assert_status(ctx, stf_kernel(ctx, function, launch, stf_out(out)), STF_ERROR_LAUNCH_SHAPE);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_LAUNCH_SHAPE);
}

static void a_function_gets_its_shape_and_attributes(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_function function = from_driver(k_report_launch);
    stf_launch launch = stf_grid_3d(stf_xyz(2, 3, 4), stf_xyz(5, 6, 7));
    launch.priority = -1;
    if (device_properties().clusterLaunch)
        launch.cluster = stf_xyz(2, 1, 2);
    const uint32_t side = launch.cluster.x != 0 ? 2 : 1;
    const struct launch_report expected = {{2, 3, 4}, {5, 6, 7}, {side, 1, side}, 0};
    const struct launch_report report = report_of(ctx, function, launch);
    assert_memory_equal(&report, &expected, sizeof report);

    for (size_t blocks = 1; blocks <= 3; blocks++) {
        launch = stf_grid(blocks, 32);
        launch.cooperative = true;
        assert_int_equal(report_of(ctx, function, launch).grid[0], blocks);
    }
}

static void wrong_arguments_and_a_null_function_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_function function = from_driver(k_add);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_status(ctx, stf_kernel(ctx, function, stf_grid(1, 32), stf_value(size_t, N)),
                  STF_ERROR_SIGNATURE);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_SIGNATURE);
    assert_status(ctx,
                  stf_kernel(ctx, function, stf_grid(1, 32), stf_value(size_t, N),
                             stf_value(uint64_t, 1), stf_inout(x)),
                  STF_ERROR_SIGNATURE);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_SIGNATURE);
    assert_status(ctx, apply(ctx, stf_function_from_driver(NULL, NULL), x, 1),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "the kernel is NULL");
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
}

static void a_function_runs_on_device_0_or_the_host_and_nowhere_else(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_function function = from_driver(k_add);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    stf_on(ctx, stf_place_device(0)) assert_ok(ctx, apply(ctx, function, x, 2));
    stf_on(ctx, stf_place_host()) assert_ok(ctx, apply(ctx, function, x, 4));
    assert_ramp(ctx, x, 7, 1);

    stf_launch large = stf_grid(1, 32);
    large.shared_bytes = 48 * 1024 + 1;
    assert_int_equal(report_of(ctx, from_driver(k_report_launch), large).shared_bytes,
                     large.shared_bytes);

    const stf_place elsewhere[] = {stf_place_device(1), {.kind = STF_PLACE_ROUND_ROBIN}};
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++) {
        stf_on(ctx, elsewhere[i])
            assert_status(ctx, apply(ctx, function, x, 1), STF_ERROR_INVALID_ARGUMENT);
        assert_message(ctx, "a CUfunction belongs to one CUDA context");
        assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
    }
}

static void every_kind_of_handle_gives_its_parameter_sizes(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_function driver = from_driver(k_add);
    cudaKernel_t handle = NULL;
    assert_cuda(cudaGetKernel(&handle, k_add.kernel));
    const stf_function functions[] = {driver, k_add, stf_function_from_kernel(handle, NULL)};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const size_t expected[] = {sizeof(size_t), WORD, sizeof(void *), 0};
        size_t count = 0;
        assert_ok(ctx, stf_kernel_param_sizes(ctx, &functions[i], NULL, 0, &count));
        assert_int_equal(count, 3);
        for (size_t capacity = 1; capacity <= COUNT_OF(expected); capacity++) {
            size_t sizes[COUNT_OF(expected) + 1] = {0};
            assert_ok(ctx, stf_kernel_param_sizes(ctx, &functions[i], sizes, capacity, &count));
            assert_int_equal(count, 3);
            assert_memory_equal(sizes, expected, capacity * sizeof *sizes);
            assert_int_equal(sizes[capacity], 0);
        }
    }
    const stf_function bare = from_driver(k_fault);
    size_t count = 1;
    assert_ok(ctx, stf_kernel_param_sizes(ctx, &bare, NULL, 0, &count));
    assert_int_equal(count, 0);
}

static void a_failed_query_leaves_the_epoch_alone(void **state) {
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    size_t count = 1;
    assert_status(NULL, stf_kernel_param_sizes(NULL, &k_add, NULL, 0, &count), invalid);
    assert_int_equal(count, 0);
    assert_status(ctx, stf_kernel_param_sizes(ctx, NULL, NULL, 0, &count), invalid);
    assert_status(ctx, stf_kernel_param_sizes(ctx, &k_add, NULL, 1, &count), invalid);
    assert_status(ctx, stf_kernel_param_sizes(ctx, &k_add, NULL, 0, NULL), invalid);
    assert_status(ctx, stf_kernel_param_sizes(ctx, &(stf_function){0}, NULL, 0, &count),
                  world_has_cuda() ? invalid : STF_ERROR_NO_GPU);
#if TEST_SIM
    const stf_function function = from_driver(k_add);
    const char *const calls[] = {"cuFuncGetAttribute", "cuFuncGetParamInfo"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        sim_fail_call(calls[i], 2, cudaErrorUnknown);
        assert_status(ctx, stf_kernel_param_sizes(ctx, &function, NULL, 0, &count), STF_ERROR_CUDA);
        assert_message(ctx, calls[i]);
    }
#endif
    assert_ramp(ctx, x, 1, 1);
}

static void the_host_back_end_runs_the_host_version_and_knows_no_sizes(void **state) {
    stf_context *ctx =
        fixture_create_context(*state, &(stf_context_params){.backend = STF_HOST_BACKEND});
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, apply(ctx, stf_function_from_driver(NULL, k_add.host), x, 1));
    size_t count = 0;
    assert_status(ctx, stf_kernel_param_sizes(ctx, &k_add, NULL, 0, &count), STF_ERROR_NO_GPU);
    assert_message(ctx, "stf_kernel_param_sizes: only CUDA knows");
    assert_ramp(ctx, x, 1, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(new_values_pointers_and_kinds_of_handle_are_hits),
        TEST(a_function_runs_in_a_repeat),
        TEST(a_function_runs_in_an_epoch_without_a_graph),
        TEST(a_function_gets_shared_memory_up_to_the_devices_limit),
        TEST(a_function_gets_its_shape_and_attributes),
        TEST(wrong_arguments_and_a_null_function_are_refused),
        TEST(a_function_runs_on_device_0_or_the_host_and_nowhere_else),
        TEST(every_kind_of_handle_gives_its_parameter_sizes),
        TEST(a_failed_query_leaves_the_epoch_alone),
        TEST(the_host_back_end_runs_the_host_version_and_knows_no_sizes),
    };
    RUN_SUITE(argc, argv, tests);
}
