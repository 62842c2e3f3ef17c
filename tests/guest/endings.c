/* A CUDA context that ends before stf's does: by a reset, by the driver API, in a child of fork, or
 * with the process. */
#include "contexts.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

STF_LOOP(total, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, sum)), { *sum += x; });

enum { LARGE = 1000 * N };

struct busy {
    stf_context *ctx;
    stf_data owned, wrapped;
};

/* It holds one of everything, has pending tasks, and has data that must be written back. */
static struct busy make_busy(struct fixture *f, stf_context_params params) {
    struct busy busy = {0};
    assert_ok(NULL, stf_context_create(&busy.ctx, &params));
    stf_context *ctx = busy.ctx;
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.times = true}));
    check_works(ctx);
    busy.owned = create_ramp(ctx, LARGE, 0);
    busy.wrapped = wrap_words(ctx, alloc_ramp(f, MEMORY_PAGEABLE, N, 0), N);
    assert_ok(ctx, stf_run(ctx, total, stf_range(N), busy.wrapped, create_words(ctx, 1)));
    stf_on(ctx, stf_place_device(params.device_count > 1)) add(ctx, busy.owned, 1);
    add(ctx, busy.wrapped, 1);
    assert_ramp(ctx, busy.owned, 1, 1);
    stf_view view;
    assert_ok(ctx, stf_data_freeze(ctx, stf_out(create_words(ctx, N)), NULL, &view));
    add(ctx, busy.wrapped, 1);
    return busy;
}

/* It asserts nothing, so that a child can call it. */
static bool gives_errors(struct busy busy, const char *cause) {
    static uint32_t words[LARGE];
    stf_context *ctx = busy.ctx;
    bool right = stf_data_read(ctx, busy.owned, words, sizeof words) == STF_ERROR_DEVICE_FAULT &&
                 strstr(stf_error_message(ctx), cause);
    right &= stf_wait(ctx) == STF_ERROR_DEVICE_FAULT;
    right &= stf_data_destroy(ctx, busy.wrapped) == STF_ERROR_DEVICE_FAULT;
    return stf_context_destroy(ctx) == STF_ERROR_DEVICE_FAULT && right;
}

static void a_reset_fails_a_context_and_the_next_one_works(void **state) {
    struct fixture *f = *state;
    static const int twice[] = {0, 0};
    for (int restarted = 0; restarted < 2; restarted++) {
        assert_cuda(cudaSetDevice(0));
        const struct busy busy =
            make_busy(f, (stf_context_params){.devices = twice, .device_count = 1 + restarted});
        assert_cuda(cudaDeviceReset());
        if (restarted)
            check_works(fixture_create_context(f, NULL));
        assert_true(gives_errors(busy, "its device reset"));
    }
    check_works(f->ctx);
}

static void a_shared_cache_hands_on_nothing_from_before_a_reset(void **state) {
    struct fixture *f = *state;
    stf_shared_cache *cache = NULL;
    assert_ok(NULL, stf_shared_cache_create(&cache));
    for (int round = 0; round < 3; round++) {
        check_works(fixture_create_context(f, &(stf_context_params){.shared_cache = cache}));
        assert_ok(NULL, fixture_destroy_context(f));
        assert_cuda(cudaDeviceReset());
    }
    assert_ok(NULL, stf_shared_cache_destroy(cache));
}

static void destroying_its_cuda_context_fails_a_context(void **state) {
    assert_cuda(cudaSetDevice(0));
    const struct made_context own = make_context();
    push_context(own.handle);
    const struct busy busy = make_busy(*state, (stf_context_params){0});
    pop_context();
    destroy_context(own);
    assert_true(gives_errors(busy, "has been destroyed"));
}

static void assert_child_succeeds(pid_t child) {
    int outcome = -1;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
}

static void a_child_gets_errors_and_its_parent_goes_on(void **state) {
    const struct busy busy = make_busy(*state, (stf_context_params){0});
    const pid_t child = fork();
    if (child == 0) {
        (void)alarm(10);
#if TEST_SIM
        const uint64_t calls = sim_calls(NULL);
        _exit(!gives_errors(busy, "after a fork") || sim_calls(NULL) != calls);
#else
        stf_context *made = NULL;
        _exit(!gives_errors(busy, "after a fork") || stf_context_create(&made, NULL) == STF_OK);
#endif
    }
    assert_child_succeeds(child);
    assert_ramp(busy.ctx, busy.wrapped, 2, 1);
    assert_ok(NULL, stf_context_destroy(busy.ctx));
}

#if TEST_SIM

static void a_reset_of_one_device_fails_a_context_that_has_several(void **state) {
    static const int devices[] = {0, 1};
    struct fixture *f = *state;
    for (int reset = 0; reset < 2; reset++) {
        sim_settings()->device_count = 2;
        const struct busy busy =
            make_busy(f, (stf_context_params){.devices = devices, .device_count = 2});
        assert_cuda(cudaSetDevice(reset));
        assert_cuda(cudaDeviceReset());
        assert_true(gives_errors(busy, "its device reset"));
        assert_null(sim_violation());
        sim_reset(1); /* what it held on the other device stays */
    }
}

static void a_context_that_faulted_before_a_reset_is_destroyed(void **state) {
    const struct busy busy = make_busy(*state, (stf_context_params){0});
    sim_fail_calls("cudaStreamSynchronize", cudaErrorIllegalAddress);
    assert_status(busy.ctx, stf_wait(busy.ctx), STF_ERROR_DEVICE_FAULT);
    sim_stop_failing();
    assert_cuda(cudaDeviceReset());
    assert_true(gives_errors(busy, "cudaErrorIllegalAddress"));
}

static void trimming_leaves_what_other_cuda_contexts_keep(void **state) {
    struct fixture *f = *state;
    require_graphs();
    sim_settings()->device_count = 2;
    for (int device = 0; device < 2; device++) {
        stf_context *ctx =
            fixture_create_context(f, &(stf_context_params){.use_device = true, .device = device});
        const stf_data x = create_ramp(ctx, N, 0);
        stf_repeat(ctx, 32) add(ctx, x, 1);
        assert_ok(NULL, fixture_destroy_context(f));
    }
    assert_int_equal(sim_usage().executables, 2);
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_memory_trim(ctx, false));
    assert_int_equal(sim_usage().executables, 1);
}

static void after_cuda_has_shut_down_it_is_called_no_more(void **state) {
    const struct busy busy = make_busy(*state, (stf_context_params){0});
    const uint64_t calls = sim_calls(NULL);
    sim_settings()->shut_down = true;
    assert_true(gives_errors(busy, "the process is ending"));
    assert_int_equal(sim_calls(NULL), calls);
    sim_reset(1);
}

#else

static struct busy left_over;
static bool outlives_cuda;

static void destroy_left_over(void) {
    if (left_over.ctx)
        _exit(outlives_cuda ? !gives_errors(left_over, "the process is ending")
                            : stf_context_destroy(left_over.ctx) != STF_OK);
}

/* Handlers run in the opposite order to their registering, and CUDA registers one as it starts. */
static int end_at_exit(bool early) {
    static struct fixture f;
    outlives_cuda = early;
    if ((!early && cudaSetDevice(0) != cudaSuccess) || atexit(destroy_left_over) != 0)
        return 1;
    left_over = make_busy(&f, (stf_context_params){0});
    return 1;
}

static void a_context_can_be_destroyed_at_exit(void **state) {
    (void)state;
    for (int early = 0; early < 2; early++) {
        const pid_t child = fork();
        if (child == 0) {
            (void)execl("/proc/self/exe", "endings", early ? "early" : "late", (char *)NULL);
            _exit(1);
        }
        assert_child_succeeds(child);
    }
}

#endif

int main(int argc, char **argv) {
#if !TEST_SIM
    if (argc == 2 && strcmp(argv[0], "endings") == 0)
        return end_at_exit(strcmp(argv[1], "early") == 0);
#endif
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_reset_fails_a_context_and_the_next_one_works),
        BARE_TEST(a_shared_cache_hands_on_nothing_from_before_a_reset),
        BARE_TEST(destroying_its_cuda_context_fails_a_context),
        BARE_TEST(a_child_gets_errors_and_its_parent_goes_on),
#if TEST_SIM
        BARE_TEST(a_reset_of_one_device_fails_a_context_that_has_several),
        BARE_TEST(a_context_that_faulted_before_a_reset_is_destroyed),
        BARE_TEST(trimming_leaves_what_other_cuda_contexts_keep),
        BARE_TEST(after_cuda_has_shut_down_it_is_called_no_more),
#else
        BARE_TEST(a_context_can_be_destroyed_at_exit),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
