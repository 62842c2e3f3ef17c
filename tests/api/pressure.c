/* A device that runs out of memory or refuses patches. */
#include "steps.h"

static void a_refused_patch_rebuilds_and_counts_as_a_miss(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    for (uint32_t epoch = 0; epoch < 4; epoch++) {
        if (epoch == 1)
            sim_fail_call("cudaGraphExecKernelNodeSetParams", 2, cudaErrorInvalidValue);
        iota(ctx, x, epoch % 2);
        multiply(ctx, x, 2 + epoch % 2);
        assert_int_equal(submit_hits(ctx), epoch > 1);
        assert_ramp(ctx, x, epoch % 2 * 3, 2 + epoch % 2);
    }
    assert_string_equal(stf_cache_miss_reason(ctx),
                        "task 2 'k_multiply': CUDA refused to patch its node");
    assert_int_equal(counters_of(ctx).instantiations, 2);
    assert_int_equal(counters_of(ctx).patched_nodes, 4);
    assert_int_equal(stf_error_status(ctx), STF_OK);
}

static void patches_refused_at_random_change_no_result(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    sim_settings()->refusal_percent = 20;
    const stf_data x[] = {create_ramp(ctx, N, 0), create_words(ctx, N)};
    stf_data addend = create_words(ctx, N);
    for (uint32_t epoch = 0; epoch < 200; epoch++) {
        assert_ok(ctx, stf_fill(ctx, addend, stf_value(uint32_t, epoch)));
        assert_ok(ctx, stf_copy(ctx, x[(epoch + 1) % 2], x[epoch % 2]));
        accumulate(ctx, x[(epoch + 1) % 2], addend);
        submit(ctx);
    }
    assert_ramp(ctx, x[0], 199 * 200 / 2, 1);
    assert_in_range(counters_of(ctx).misses, 10, 190);
}

static void a_variant_that_cannot_be_built_is_done_without(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x[] = {create_words(ctx, N), create_words(ctx, N)};
    iota(ctx, x[1], 0);
    submit(ctx);
    sim_fail_calls("cudaGraphInstantiate", cudaErrorMemoryAllocation);
    for (uint32_t epoch = 0; epoch < 30; epoch++) {
        iota(ctx, x[epoch % 2], epoch);
        assert_true(submit_hits(ctx));
        assert_ramp(ctx, x[epoch % 2], epoch, 1);
    }
    assert_non_null(sim_stop_failing());
}

static void instantiation_out_of_memory_evicts_and_tries_again(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_ramp(ctx, 1, 0);
    run_shape(ctx, counter, 0);
    sim_settings()->device_bytes = sim_usage().device_bytes + 10 * SIM_NODE_BYTES;
    for (unsigned number = 1; number < 100; number++)
        run_shape(ctx, counter, number / 2);
    assert_int_equal(read_word(ctx, counter), 100);
    assert_true(counters_of(ctx).evictions >= 40);
    assert_int_equal(stf_error_status(ctx), STF_OK);
}

static void fill_and_drop(stf_context *ctx, size_t bytes, bool temporary) {
    stf_data data = stf_data_create(ctx, bytes, 1);
    assert_ok(ctx, stf_fill(ctx, data, stf_value(char, 0)));
    if (!temporary)
        submit(ctx);
    destroy(ctx, data);
    submit(ctx);
}

static void the_pool_and_the_graphs_give_memory_back_to_each_other(void **state) {
    sim_settings()->device_bytes = 3 << 20;
    stf_context *ctx = fixture_create_context(*state, NULL);
    for (int round = 0; round < 6; round++)
        fill_and_drop(ctx, 2 << 20, round % 2);
    assert_int_equal(counters_of(ctx).epochs, 6);
    assert_int_equal(stf_error_status(ctx), STF_OK);
}

static void an_epoch_that_does_not_fit_gives_back_what_it_took(void **state) {
    sim_settings()->device_bytes = 3 << 20;
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data halves[] = {stf_data_create(ctx, 2 << 20, 1), stf_data_create(ctx, 2 << 20, 1)};
    assert_ok(ctx, stf_data_set_label(ctx, halves[1], "second"));
    assert_ok(ctx, stf_fill(ctx, halves[0], stf_value(char, 0)));
    assert_ok(ctx, stf_copy(ctx, halves[1], halves[0]));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "task 2 'copy' (");
    assert_message(ctx, "2097152 for data 'second' (");
    assert_message(ctx, "4194304 bytes of device memory");
    assert_int_equal(counters_of(ctx).device_bytes, 0);
    assert_ok(ctx, stf_fill(ctx, halves[1], stf_value(char, 0)));
    finish(ctx);
}

static void a_lack_of_pinned_memory_loses_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    iota(ctx, x, 1);
    submit(ctx);
    sim_settings()->host_bytes = 0;
    host_add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "pinned host memory");
    assert_status(ctx, stf_data_acquire(ctx, stf_in(x), &(stf_view){0}), STF_ERROR_OUT_OF_MEMORY);
    sim_settings()->host_bytes = 1 << 20;
    assert_ramp(ctx, x, 1, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_refused_patch_rebuilds_and_counts_as_a_miss),
        TEST(patches_refused_at_random_change_no_result),
        TEST(a_variant_that_cannot_be_built_is_done_without),
        TEST(instantiation_out_of_memory_evicts_and_tries_again),
        TEST(the_pool_and_the_graphs_give_memory_back_to_each_other),
        TEST(an_epoch_that_does_not_fit_gives_back_what_it_took),
        TEST(a_lack_of_pinned_memory_loses_nothing),
    };
    RUN_SUITE(argc, argv, tests);
}
