/* Contexts from the driver API, green contexts, and what a borrowed stream hands on. */
#include "contexts.h"
#include "optimiser/effects.h"

STF_LOOP(total, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, sum)), { *sum += x; });
STF_LOOP(stir, (i), (STF_SCALAR(uint32_t, sum), STF_EACH_INOUT(uint32_t, x)), { *x += sum + 1; });

static void a_context_stays_in_the_cuda_context_that_it_was_made_in(void **state) {
    struct fixture *f = *state;
    assert_cuda(cudaSetDevice(0));
    for (int round = 0; round < 2; round++) {
        const struct made_context own = make_context(), other = make_context();
        push_context(own.handle);
        stf_context *ctx = fixture_create_context(f, NULL);
        pop_context();
        CUcontext found = NULL;
        assert_driver(DRIVER(cuStreamGetCtx)(stf_context_stream(ctx), &found));
        assert_ptr_equal(found, own.handle);

        check_works(ctx);
        push_context(other.handle);
        check_works(ctx);
        pop_context();
        destroy_context(other);
        check_works(ctx);
        assert_ok(NULL, fixture_destroy_context(f));
        destroy_context(own);
    }
}

static void a_thread_with_no_cuda_context_is_left_with_none(void **state) {
    struct fixture *f = *state;
    while (current_context())
        pop_context();
    check_works(fixture_create_context(f, NULL));
    assert_ok(NULL, fixture_destroy_context(f));
    assert_null(current_context());
}

#if TEST_SIM
static void no_other_device_is_started(void **state) {
    struct fixture *f = *state;
    sim_settings()->device_count = 3;
    stf_context *ctx =
        fixture_create_context(f, &(stf_context_params){.use_device = true, .device = 2});
    check_works(ctx);
    add(ctx, wrap_ramp(f, MEMORY_PAGEABLE, N, 0), 1);
    assert_ok(ctx, stf_after_stream(ctx, NULL));
    ctx = fixture_create_context(f, &(stf_context_params){.backend = STF_HOST_BACKEND});
    add(ctx, wrap_ramp(f, MEMORY_PAGEABLE, N, 0), 1);
    assert_ok(NULL, fixture_destroy_context(f));
    assert_true(sim_is_started(2));
    assert_false(sim_is_started(0) || sim_is_started(1));
}
#endif

static void a_resident_kernel_fits_a_green_context(void **state) {
    enum { COUNT = TEST_SIM ? 10000 : 1000000, STEPS = 4 };
    struct fixture *f = *state;
    const struct made_context green = make_green_context();
    cudaStream_t stream = make_stream_in(green.handle, 0);
    for (int borrows = 0; borrows < 2; borrows++) {
        if (!borrows)
            push_context(green.handle);
        stf_context *ctx =
            fixture_create_context(f, &(stf_context_params){.stream = borrows ? stream : NULL});
        if (!borrows)
            pop_context();
        const stf_data x = create_words(ctx, COUNT), sum = create_words(ctx, 1);
        assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 1)));
        stf_repeat(ctx, STEPS) {
            assert_ok(ctx, stf_run(ctx, total, stf_range(COUNT), x, sum));
            assert_ok(ctx, stf_run(ctx, stir, stf_range(COUNT), sum, x));
        }
        uint32_t each = 1;
        for (int step = 0; step < STEPS; step++)
            each += each * COUNT + 1;
        assert_ramp(ctx, x, each, 0);
        assert_int_equal(effects_of(ctx).resident, 1);

        stf_launch launch = stf_grid(2 * green.multiprocessors + 1, 1024);
        launch.cooperative = true;
        assert_status(ctx, stf_kernel(ctx, k_nothing, launch), STF_ERROR_LAUNCH_SHAPE);
        assert_status(ctx, stf_submit(ctx), STF_ERROR_LAUNCH_SHAPE);
        check_works(ctx);
    }
    assert_ok(NULL, fixture_destroy_context(f));
    assert_cuda(cudaStreamDestroy(stream));
    destroy_context(green);
}

/* (where to note it, x) */
static int note_stream(const stf_host_call *call) {
    *stf_host_value(call, 0, cudaStream_t *) = call->stream;
    return 0;
}

static void streams_inherit_a_borrowed_streams_partition_and_priority(void **state) {
    enum { WIDTH = 4 };
    struct fixture *f = *state;
    const struct made_context green = make_green_context();
    CUcontext contexts[] = {green.handle, green.handle, NULL};
    const int priorities[] = {-1, -2, -2};
    stf_shared_cache *cache = NULL;
    assert_cuda(cudaSetDevice(0));
    contexts[2] = current_context();
    assert_ok(NULL, stf_shared_cache_create(&cache));
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        cudaStream_t stream = make_stream_in(contexts[i], priorities[i]);
        cudaStream_t seen[WIDTH] = {0};
        stf_context *ctx = fixture_create_context(
            f, &(stf_context_params){.stream = stream, .shared_cache = cache});
        for (int t = 0; t < WIDTH; t++)
            assert_ok(ctx, stf_stream(ctx, note_stream, stf_value(cudaStream_t *, &seen[t]),
                                      stf_out(create_words(ctx, 1))));
        finish(ctx);
        for (int t = 0; t < WIDTH; t++) {
            int priority = 0;
            CUcontext found = NULL;
            assert_true(t == 0 || seen[t] != seen[0]);
            assert_cuda(cudaStreamGetPriority(seen[t], &priority));
            assert_driver(DRIVER(cuStreamGetCtx)(seen[t], &found));
            assert_int_equal(priority, priorities[i]);
            assert_ptr_equal(found, contexts[i]);
        }
        assert_ok(NULL, fixture_destroy_context(f));
        assert_cuda(cudaStreamDestroy(stream));
    }
    assert_ok(NULL, stf_shared_cache_destroy(cache));
    destroy_context(green);
}

/* In each way in turn, the caller's slow work on the stream comes before a task, and other work of
 * the caller's after it. */
static void check_orders_against(struct fixture *f, cudaStream_t stream, bool can_place) {
    stf_context *ctx = f->ctx;
    uint32_t *source = alloc_ramp(f, MEMORY_PINNED, N, 7);
    uint32_t *result = alloc_ramp(f, MEMORY_PINNED, N, 0);
    const stf_data x = create_words(ctx, N);
    stf_view view;
    assert_ok(ctx, stf_data_freeze(ctx, stf_out(x), stream, &view));
    assert_cuda(raw_slow_copy(stream, view.ptr, source, N));
    assert_ok(ctx, stf_data_unfreeze(ctx, x, stream));
    add(ctx, x, 1);
    assert_ramp(ctx, x, 8, 1);

    assert_cuda(raw_slow_copy(stream, result, source, N));
    assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
    assert_ok(ctx, stf_kernel(ctx, k_slow_copy, stf_grid(1, 64), stf_value(uint32_t, 100),
                              stf_value(size_t, N), stf_value(uint32_t *, result), stf_out(x)));
    assert_status(ctx, stf_submit(ctx), can_place ? STF_OK : STF_ERROR_INVALID_ARGUMENT);
    assert_cuda(raw_add(stream, result, N, 100));
    assert_ramp(ctx, x, can_place ? 7 : 8, 1);
    assert_cuda(cudaStreamSynchronize(stream));
}

static void the_callers_streams_may_be_in_another_context(void **state) {
    struct fixture *f = *state;
    assert_cuda(cudaSetDevice(0));
    for (int is_green = 0; is_green < 2; is_green++) {
        const struct made_context own = is_green ? make_green_context() : make_context();
        push_context(own.handle);
        fixture_create_context(f, NULL);
        pop_context();
        check_orders_against(f, NULL, true);
        check_orders_against(f, cudaStreamPerThread, true);
        check_orders_against(f, fixture_stream(f), is_green);
        assert_ok(NULL, fixture_destroy_context(f));
        destroy_context(own);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_thread_with_no_cuda_context_is_left_with_none),
        BARE_TEST(a_context_stays_in_the_cuda_context_that_it_was_made_in),
#if TEST_SIM
        BARE_TEST(no_other_device_is_started),
#endif
        BARE_TEST(a_resident_kernel_fits_a_green_context),
        BARE_TEST(streams_inherit_a_borrowed_streams_partition_and_priority),
        BARE_TEST(the_callers_streams_may_be_in_another_context),
    };
    RUN_SUITE(argc, argv, tests);
}
