/* What the driver or a kernel cannot do is done another way. */
#include "api/steps.h"
#include "optimiser/effects.h"

STF_LOOP(bump, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

static void a_wait_that_was_compiled_out_is_not_trusted(void **state) {
    require_graphs();
    for (int version = 80; version <= 90; version += 10) {
        sim_settings()->ptx_version = version;
        stf_context *ctx = fixture_create_context(*state, NULL);
        const stf_data x = create_words(ctx, N), y = create_words(ctx, N);
        stf_launch launch = stf_grid(2, 64);
        launch.awaits = true;
        iota(ctx, x, 5);
        assert_ok(ctx, stf_kernel(ctx, k_awaiting_copy, launch, stf_value(size_t, N), stf_in(x),
                                  stf_out(y)));
        assert_ramp(ctx, y, 5, 1);
        assert_int_equal(sim_last_graph().programmatic_edges, version == 90);
    }
}

static void the_host_drives_a_block_with_dynamic_parallelism(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    sim_settings()->dynamic_kernel = "k_multiply";
    const stf_data x = create_words(ctx, N);
    for (int epoch = 0; epoch < 4; epoch++) {
        iota(ctx, x, 0);
        stf_repeat(ctx, 3 + epoch) {
            if (epoch == 0) /* the same key, so that the next epoch tries a patch first */
                add(ctx, x, 1);
            else
                multiply(ctx, x, 2);
        }
        const bool hit = submit_hits(ctx);
        assert_int_equal(hit, epoch > (world_backend() == STF_GRAPH_BACKEND));
        assert_int_equal(sim_last_graph().conditionals != 0,
                         epoch == 0 && world_backend() == STF_GRAPH_BACKEND);
        assert_ramp(ctx, x, epoch == 0 ? 3 : 0, epoch == 0 ? 1 : 8U << epoch);
    }
}

static void separate_kernels_stand_in_for_a_resident_one(void **state) {
    for (int cause = 0; cause < 4; cause++) {
        sim_settings()->refuses_cooperative_grids = cause == 1;
        sim_settings()->has_watchdog = cause == 2;
        sim_settings()->no_cooperative_launch = cause == 3;
        stf_context *ctx = fixture_create_context(*state, NULL);
        const stf_data x = create_ramp(ctx, N, 0);
        stf_repeat(ctx, 5) {
            assert_ok(ctx, stf_run(ctx, bump, stf_range(N), x));
            assert_ok(ctx, stf_run(ctx, bump, stf_range(N), x));
        }
        assert_ramp(ctx, x, 10, 1);
        assert_int_equal(effects_of(ctx).fused, 1);
        assert_int_equal(effects_of(ctx).resident, cause == 0);
    }
}

static void without_host_pools_memory_is_pinned_the_plain_way(void **state) {
    sim_settings()->no_host_pools = true;
    stf_context *ctx = fixture_create_context(*state, NULL);
    for (size_t n = N; n < 1000 * N; n *= 3) {
        const stf_data x = create_ramp(ctx, n, 0);
        add(ctx, x, 1);
        host_add(ctx, x, 2);
        assert_ramp(ctx, x, 3, 1);
        destroy(ctx, x);
    }
    assert_int_not_equal(sim_calls("cudaHostAlloc"), 0);
}

static void the_errors_of_mps_fail_a_context_for_good(void **state) {
    struct fixture *f = *state;
    static const cudaError_t errors[] = {cudaErrorMpsClientTerminated, cudaErrorMpsRpcFailure,
                                         cudaErrorMpsServerNotReady};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        stf_context *ctx = fixture_create_context(f, NULL);
        add(ctx, create_ramp(ctx, N, 0), 1);
        sim_fault(errors[i]);
        assert_status(ctx, stf_wait(ctx), STF_ERROR_DEVICE_FAULT);
        assert_status(ctx, stf_wait(ctx), STF_ERROR_DEVICE_FAULT);
        fixture_restart(f, i);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_wait_that_was_compiled_out_is_not_trusted),
        BARE_TEST(the_host_drives_a_block_with_dynamic_parallelism),
        BARE_TEST(separate_kernels_stand_in_for_a_resident_one),
        BARE_TEST(without_host_pools_memory_is_pinned_the_plain_way),
        BARE_TEST(the_errors_of_mps_fail_a_context_for_good),
    };
    RUN_SUITE(argc, argv, tests);
}
