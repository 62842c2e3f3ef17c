/* Other streams and other threads go on undisturbed. */
#include "api/stream_steps.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

STF_LOOP(total, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, sum)), { *sum += x; });

static int refuse(const stf_host_call *call) {
    return call != NULL;
}

/* A context from start to end, with every kind of memory and task, and an epoch that fails. */
static void live_a_life(struct fixture *f) {
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.times = true}));
    for (size_t n = N; n < 1000 * N; n += n / 2) {
        const stf_data x = create_ramp(ctx, n, 0), term = create_words(ctx, n);
        assert_ok(ctx, stf_fill(ctx, term, stf_value(uint32_t, 1)));
        accumulate(ctx, x, term);
        destroy(ctx, term);
        submit(ctx); /* as destroying a graph with both a join and a capture waits */
        stream_add(ctx, STF_CAPTURE_ALWAYS, x, 10);
        host_add(ctx, x, 100);
        assert_ramp(ctx, x, 111, 1);
        destroy(ctx, x);
    }
    const stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0), sum = create_words(ctx, 1);
    assert_ok(ctx, stf_run(ctx, total, stf_range(N), x, sum));
    assert_int_equal(read_word(ctx, sum), N * (N - 1) / 2);
    if (CUDART_VERSION >= 13000) { /* which has pools of managed memory */
        assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 64), stf_value(size_t, N),
                                  stf_value(uint32_t, 1),
                                  stf_placed(stf_inout(x), stf_place_managed())));
        assert_ramp(ctx, x, 1, 1);
    }
    stf_repeat(ctx, 2) add(ctx, sum, 1);
    assert_int_equal(read_word(ctx, sum), N * (N - 1) / 2 + 2);
    iota(ctx, sum, 0);
    assert_ok(ctx, stf_stream_uncaptured(ctx, refuse, stf_inout(sum)));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_STREAM_TASK);
    assert_ok(NULL, fixture_destroy_context(f));
}

/* Loads the kernels, and has the driver make more room for streams than one run needs. */
static void warm_up(struct fixture *f, void (*run)(struct fixture *)) {
    run(f);
    run(f);
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_memory_trim(ctx, false));
}

static void no_call_waits_for_an_unrelated_kernel(void **state) {
    struct fixture *f = *state;
    warm_up(f, live_a_life);
    gate_close(&f->gate, fixture_stream(f));
    live_a_life(f);
    assert_true(gate_is_holding(&f->gate));
}

/* Each width is another structure, which evicts the one before. */
static void fork_and_join(struct fixture *f) {
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_entries = 1}));
    for (uint32_t width = 2; width <= 8; width *= 2) {
        const stf_data x = create_ramp(ctx, N, 0);
        stf_data terms[8];
        for (uint32_t i = 0; i < width; i++)
            accumulate(ctx, terms[i] = create_ramp(ctx, N, 0), x);
        for (uint32_t i = 0; i < width; i++)
            accumulate(ctx, x, terms[i]);
        assert_ramp(ctx, x, 0, 1 + 2 * width);
    }
    assert_ok(NULL, fixture_destroy_context(f));
}

static void graphs_that_branch_end_without_waiting(void **state) {
    struct fixture *f = *state;
    warm_up(f, fork_and_join);
    gate_close(&f->gate, fixture_stream(f));
    fork_and_join(f);
    assert_true(gate_is_holding(&f->gate));
}

static void a_shared_cache_ends_without_waiting_for_the_default_stream(void **state) {
    struct fixture *f = *state;
    stf_shared_cache *cache = NULL;
    assert_ok(NULL, stf_shared_cache_create(&cache));
    stf_context *ctx = fixture_create_context(
        f, &(stf_context_params){.stream = fixture_stream(f), .shared_cache = cache});
    assert_ramp(ctx, create_ramp(ctx, N, 0), 0, 1);
    assert_ok(NULL, fixture_destroy_context(f));
    gate_close(&f->gate, cudaStreamLegacy);
    assert_ok(NULL, stf_shared_cache_destroy(cache));
    assert_true(gate_is_holding(&f->gate));
}

struct other_thread {
    pthread_t thread;
    cudaStream_t stream;
    stf_context *ctx;
    atomic_bool has_begun, may_end;
    int result;
};

static void hold(struct other_thread *other, unsigned most_milliseconds) {
    other->has_begun = true;
    for (unsigned waited = 0; !other->may_end && waited < most_milliseconds; waited++)
        (void)nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void start(struct other_thread *other, void *(*run)(void *)) {
    assert_int_equal(pthread_create(&other->thread, NULL, run, other), 0);
    while (!other->has_begun)
        (void)nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static int join(struct other_thread *other) {
    other->may_end = true;
    assert_int_equal(pthread_join(other->thread, NULL), 0);
    return other->result;
}

static void *capture_globally(void *user) {
    struct other_thread *other = user;
    cudaGraph_t graph = NULL;
    other->result = cudaStreamBeginCapture(other->stream, cudaStreamCaptureModeGlobal);
    hold(other, 60000);
    other->result =
        other->result || cudaStreamEndCapture(other->stream, &graph) || cudaGraphDestroy(graph);
    return NULL;
}

static void another_threads_capture_stays_valid(void **state) {
    struct fixture *f = *state;
    static struct other_thread other;
    other = (struct other_thread){.stream = fixture_stream(f)};
    start(&other, capture_globally);
    live_a_life(f);
    assert_int_equal(join(&other), 0);
}

/* (the thread) */
static int dawdle(const stf_host_call *call) {
    hold(stf_host_value(call, 0, struct other_thread *), 200);
    return 0;
}

static void *submit_slowly(void *user) {
    struct other_thread *other = user;
    other->result = stf_stream(other->ctx, dawdle, stf_value(struct other_thread *, other)) ||
                    stf_wait(other->ctx);
    other->has_begun = true;
    return NULL;
}

static void destroying_frozen_data_breaks_no_other_contexts_capture(void **state) {
    struct fixture *f = *state;
    static struct other_thread other;
    other = (struct other_thread){.ctx = fixture_create_context(f, NULL)};
    stf_context *frozen = NULL;
    stf_view view;
    assert_ok(NULL, stf_context_create(&frozen, NULL));
    assert_ok(frozen, stf_data_freeze(frozen, stf_out(create_words(frozen, N)), NULL, &view));
    start(&other, submit_slowly);
    assert_ok(NULL, stf_context_destroy(frozen));
    assert_int_equal(join(&other), 0);
}

static void *submit_only(void *user) {
    struct other_thread *other = user;
    other->result = stf_submit(other->ctx);
    other->has_begun = true;
    return NULL;
}

static void a_per_thread_stream_is_that_of_the_thread_that_named_it(void **state) {
    struct fixture *f = *state;
    static struct other_thread other;
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_data x = create_words(ctx, N);
    uint32_t *between = fixture_alloc(f, MEMORY_DEVICE, N * WORD);
    for (uint32_t round = 0; round < 4; round++) {
        const uint32_t *source = alloc_ramp(f, MEMORY_PINNED, N, round);
        gate_close(&f->gate, cudaStreamPerThread);
        assert_cuda(raw_slow_copy(cudaStreamPerThread, between, source, N));
        assert_ok(ctx, stf_next_task_on_stream(ctx, cudaStreamPerThread));
        assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, 64), stf_value(size_t, N),
                                  stf_value(uint32_t *, between), stf_out(x)));
        other = (struct other_thread){.ctx = ctx};
        if (round % 2 == 0) {
            submit(ctx);
        } else {
            start(&other, submit_only);
            assert_int_equal(join(&other), 0);
        }
        gate_open(&f->gate);
        assert_ramp(ctx, x, round, 1);
    }
}

#if !TEST_SIM /* whose one runtime stands in for both the program's and the library's */
static void the_callers_pending_error_survives(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_int_equal(cudaSetDevice(-1), cudaErrorInvalidDevice);
    stf_function bare = k_add;
    bare.signature_ = NULL; /* so that a failing call counts its parameters */
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_kernel(ctx, bare, stf_grid(1, 64), stf_value(size_t, N),
                              stf_value(uint32_t, 1), stf_inout(x)));
    assert_ramp(ctx, x, 1, 1);
    live_a_life(f);
    assert_int_equal(cudaGetLastError(), cudaErrorInvalidDevice);
}
#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(no_call_waits_for_an_unrelated_kernel),
        BARE_TEST(graphs_that_branch_end_without_waiting),
        BARE_TEST(a_shared_cache_ends_without_waiting_for_the_default_stream),
        BARE_TEST(another_threads_capture_stays_valid),
        BARE_TEST(destroying_frozen_data_breaks_no_other_contexts_capture),
        BARE_TEST(a_per_thread_stream_is_that_of_the_thread_that_named_it),
#if !TEST_SIM
        BARE_TEST(the_callers_pending_error_survives),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
