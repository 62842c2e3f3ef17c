/* A fault on the device. On a GPU it ends CUDA for the process, so one test there is all. */
#include "api/steps.h"

static int count_run(const stf_host_call *call) {
    ++*stf_host_value(call, 0, uint32_t *);
    return 0;
}

static void record_fault_and_host_task(stf_context *ctx, stf_data token, uint32_t *runs) {
    assert_ok(ctx, stf_kernel(ctx, k_fault, stf_grid(1, 1), stf_inout(token)));
    assert_ok(ctx, stf_host(ctx, count_run, stf_value(uint32_t *, runs), stf_inout(token)));
}

static void a_fault_fails_the_context_for_good_and_destroying_returns(void **state) {
    struct fixture *f = *state;
    struct error_log *log = NULL;
    stf_context_params params = logging_params(&log);
    params.max_in_flight = 1;
    stf_context *ctx = fixture_create_context(f, &params);
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    uint32_t *runs = fixture_alloc(f, MEMORY_PAGEABLE, WORD);
    stf_data wrapped = wrap_words(ctx, memory, N);
    stf_data owned = create_ramp(ctx, N, 0);
    stf_data token = stf_data_token(ctx);
    accumulate(ctx, wrapped, owned);

    /* The second submit waits for room behind a host task that will never run. */
    stf_status status = STF_OK;
    for (int epoch = 0; epoch < 2 && status == STF_OK; epoch++) {
        record_fault_and_host_task(ctx, token, runs);
        status = stf_submit(ctx);
    }
    const stf_status fault = STF_ERROR_DEVICE_FAULT;
    assert_status(ctx, status == STF_OK ? stf_wait(ctx) : status, fault);
    assert_message(ctx, "the device has faulted");

    uint32_t out[N];
    assert_status(ctx, stf_fill(ctx, owned, stf_value(uint32_t, 0)), fault);
    assert_status(ctx, stf_submit(ctx), fault);
    assert_status(ctx, stf_wait(ctx), fault);
    assert_status(ctx, stf_context_is_idle(ctx, &(bool){false}), fault);
    assert_status(ctx, stf_cache_flush(ctx), fault);
    assert_status(ctx, stf_data_read(ctx, owned, out, sizeof out), fault);
    assert_status(ctx, stf_data_acquire(ctx, stf_in(wrapped), NULL), fault);
    assert_ok(ctx, stf_data_destroy(ctx, owned));
    assert_status(ctx, stf_data_destroy(ctx, wrapped), fault);
    assert_status(NULL, fixture_destroy_context(f), fault);
    assert_int_equal(log->count, 1);
    assert_int_equal(memory[N - 1], N - 1);
    if (TEST_SIM)
        assert_int_equal(*runs, 0);
}

#if TEST_SIM

static void whichever_call_meets_the_fault_first_reports_it(void **state) {
    struct fixture *f = *state;
    for (int call = 0; call < 7; call++) {
        fixture_restart(f, (uint64_t)call);
        stf_context *ctx = fixture_create_context(f, NULL);
        stf_data x = wrap_ramp(f, MEMORY_PINNED, N, 0);
        uint32_t *spare = alloc_ramp(f, MEMORY_DEVICE, N, 0);
        host_add(ctx, x, 1);
        add(ctx, x, 1);
        submit(ctx);
        sim_fault(cudaErrorIllegalAddress);

        stf_status status = STF_OK;
        if (call == 0)
            status = stf_context_is_idle(ctx, &(bool){false});
        else if (call == 1)
            status = stf_data_acquire(ctx, stf_in(x), NULL);
        else if (call == 2)
            status = stf_data_destroy(ctx, x);
        else if (call == 3)
            status = stf_kernel(ctx, k_nothing, stf_grid(1, 1));
        else if (call == 4)
            status = stf_cache_flush(ctx);
        else if (call == 5 && stf_data_is_null(stf_data_wrap(ctx, spare, N, WORD)))
            status = stf_error_status(ctx);
        if (call < 6)
            assert_status(ctx, status, STF_ERROR_DEVICE_FAULT);
        assert_status(NULL, fixture_destroy_context(f), STF_ERROR_DEVICE_FAULT);
    }
}

#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_fault_fails_the_context_for_good_and_destroying_returns),
#if TEST_SIM
        BARE_TEST(whichever_call_meets_the_fault_first_reports_it),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
