/* Kernel tasks: their arguments and launch shapes reach the kernel. */
#include "steps.h"

static struct launch_report launch_and_report(stf_context *ctx, stf_launch launch) {
    struct launch_report report;
    stf_data out = stf_data_scalar(ctx, sizeof report);
    assert_ok(ctx, stf_kernel(ctx, k_report_launch, launch, stf_out(out)));
    assert_ok(ctx, stf_data_read(ctx, out, &report, sizeof report));
    destroy(ctx, out);
    return report;
}

static void assert_dim(const uint32_t found[3], stf_dim3 expected) {
    assert_int_equal(found[0], expected.x);
    assert_int_equal(found[1], expected.y);
    assert_int_equal(found[2], expected.z);
}

static struct cudaDeviceProp device_properties(void) {
    struct cudaDeviceProp properties;
    require_cuda();
    assert_cuda(cudaGetDeviceProperties(&properties, 0));
    return properties;
}

static void a_kernel_gets_its_grid_and_block(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_launch launches[] = {
        stf_grid_3d(stf_xyz(2, 3, 4), stf_xyz(5, 6, 7)),
        stf_grid_3d(stf_xyz(70000, 1, 1), stf_xyz(1, 1, 64)),
        stf_grid_3d(stf_xyz(1, 65535, 1), stf_xyz(1, 1, 1)),
        stf_grid_for(1025, 1024),
    };
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        const struct launch_report report = launch_and_report(ctx, launches[i]);
        assert_dim(report.grid, launches[i].grid);
        assert_dim(report.block, launches[i].block);
    }
    assert_int_equal(launches[3].grid.x, 2);
    assert_int_equal(counters_of(ctx).misses, 1);
}

static void shared_memory_up_to_the_devices_limit_needs_no_other_step(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t most = world_has_cuda() ? device_properties().sharedMemPerBlockOptin : 200000;
    const size_t sizes[] = {0, 48 * 1024, 48 * 1024 + 1, most, 16, most};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        stf_launch launch = stf_grid(2, 32);
        launch.shared_bytes = sizes[i];
        assert_int_equal(launch_and_report(ctx, launch).shared_bytes, sizes[i]);
    }
}

static void a_cluster_reaches_the_kernel_and_survives_patching(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    if (!device_properties().clusterLaunch)
        skip();
    const stf_dim3 clusters[] = {{2, 1, 1}, {2, 2, 2}, {1, 1, 1}, {2, 1, 1}};
    for (size_t i = 0; i < 2 * COUNT_OF(clusters); i++) {
        stf_launch launch = stf_grid_3d(stf_xyz(2 + 2 * i, 2, 2), stf_xyz(32, 1, 1));
        launch.cluster = clusters[i / 2];
        const struct launch_report report = launch_and_report(ctx, launch);
        assert_dim(report.cluster, launch.cluster);
        assert_dim(report.grid, launch.grid);
    }
    assert_dim(launch_and_report(ctx, stf_grid(3, 32)).cluster, stf_xyz(1, 1, 1));
}

static void a_cooperative_kernel_runs_with_any_grid_that_fits(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t blocks = 1; blocks <= 4; blocks++) {
        stf_launch launch = stf_grid(blocks, 32 * blocks);
        launch.cooperative = true;
        assert_dim(launch_and_report(ctx, launch).grid, launch.grid);
    }
}

static void priorities_are_clamped_and_never_break_order(void **state) {
    static const int priorities[] = {INT32_MAX, 0, -1, -2, INT32_MIN};
    struct fixture *f = *state;
    stf_data log = create_ramp(f->ctx, COUNT_OF(priorities) + 1, 0);
    for (uint32_t i = 0; i < COUNT_OF(priorities); i++) {
        stf_launch launch = stf_grid(1, 1);
        launch.priority = priorities[i];
        assert_ok(f->ctx,
                  stf_kernel(f->ctx, k_append, launch, stf_value(uint32_t, 4 - i), stf_inout(log)));
    }
    assert_ramp(f->ctx, log, 5, (uint32_t)-1);
}

static void a_kernel_takes_many_arguments_among_tokens(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data out = create_words(ctx, MANY_VALUES);
    stf_data token = stf_data_token(ctx);
    const stf_kernel_params params = {.function = k_store_many, .launch = stf_grid(1, 1)};
    for (uint32_t first = 0; first < 3; first++) {
        uint32_t values[MANY_VALUES];
        stf_arg args[2 * MANY_VALUES + 1];
        for (size_t i = 0; i < MANY_VALUES; i++) {
            values[i] = first + (uint32_t)i;
            args[2 * i] = stf_in(token);
            args[2 * i + 1] = stf_value_bytes(&values[i], WORD);
        }
        args[COUNT_OF(args) - 1] = stf_out(out);
        assert_ok(ctx, stf_record_kernel(ctx, &params, args, COUNT_OF(args)));
        memset(values, 0, sizeof values);
        assert_ramp(ctx, out, first, 1);
    }
}

static void a_value_is_converted_to_its_type(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    const short n = N;
    assert_ok(ctx, stf_kernel(ctx, k_iota, stf_grid(1, 32), stf_value(size_t, n),
                              stf_value(uint32_t, 7.0), stf_out(x)));
    assert_ramp(ctx, x, 7, 1);
}

static void a_kernel_is_named_by_its_stub_or_its_handle(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_cuda();
    cudaKernel_t handle = NULL;
    assert_int_equal(k_add.resolve(&handle, k_add.kernel), 0);
    const stf_function functions[] = {stf_function_from_stub(k_add.kernel, NULL),
                                      stf_function_from_kernel(handle, NULL)};
    stf_data x = create_ramp(ctx, N, 0);
    for (uint32_t i = 0; i < COUNT_OF(functions); i++) {
        assert_ok(ctx, stf_kernel(ctx, functions[i], stf_grid(1, 32), stf_value(size_t, N),
                                  stf_value(uint32_t, 1), stf_inout(x)));
        assert_ramp(ctx, x, i + 1, 1);
        assert_status(ctx, stf_kernel(ctx, functions[i], stf_grid(1, 32), stf_value(size_t, N)),
                      STF_ERROR_SIGNATURE);
        assert_status(ctx, stf_submit(ctx), STF_ERROR_SIGNATURE);
    }
#if !TEST_SIM /* whose one runtime stands in for both the program's and the library's */
    assert_cuda(cudaGetLastError());
#endif
}

static int count_call(const stf_host_call *call) {
    stf_host_pointer(call, 0, uint32_t)[0] += (uint32_t)call->launch->grid.x;
    return call->launch->grid.x == 13;
}

static void a_host_version_runs_once_for_a_grid_and_may_fail(void **state) {
    stf_context *ctx =
        fixture_create_context(*state, &(stf_context_params){.backend = STF_HOST_BACKEND});
    const stf_function function = {.host = count_call};
    stf_data blocks = create_ramp(ctx, 1, 0);
    assert_ok(ctx, stf_kernel(ctx, function, stf_grid(5, 32), stf_inout(blocks)));
    assert_ok(ctx, stf_kernel(ctx, function, stf_grid_3d(stf_xyz(7, 0, 1), stf_xyz(1, 1, 1)),
                              stf_inout(blocks)));
    assert_int_equal(read_word(ctx, blocks), 5);
    assert_ok(ctx, stf_kernel(ctx, function, stf_grid(13, 32), stf_inout(blocks)));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_HOST_TASK);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_kernel_gets_its_grid_and_block),
        TEST(shared_memory_up_to_the_devices_limit_needs_no_other_step),
        TEST(a_cluster_reaches_the_kernel_and_survives_patching),
        TEST(a_cooperative_kernel_runs_with_any_grid_that_fits),
        TEST(priorities_are_clamped_and_never_break_order),
        TEST(a_kernel_takes_many_arguments_among_tokens),
        TEST(a_value_is_converted_to_its_type),
        TEST(a_kernel_is_named_by_its_stub_or_its_handle),
        TEST(a_host_version_runs_once_for_a_grid_and_may_fail),
    };
    RUN_SUITE(argc, argv, tests);
}
