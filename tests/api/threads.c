/* Several threads, in one context or with one shared cache. cmocka's assertions are for the main
 * thread, so the others count what goes wrong. */
#include "steps.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 60 };

struct worker {
    stf_context *ctx;
    stf_shared_cache *cache;
    stf_data common;
    uint32_t number;
    unsigned mistakes;
    uint64_t hits;
};

static void run_workers(struct worker *workers, int count, void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (int i = 0; i < count; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < count; i++)
        assert_int_equal(workers[i].mistakes, 0);
}

static stf_status record_add(stf_context *ctx, stf_data x, uint32_t a) {
    return stf_kernel(ctx, k_add, stf_grid(1, 32), stf_value(size_t, 1), stf_value(uint32_t, a),
                      stf_inout(x));
}

static bool holds(stf_context *ctx, stf_data x, uint32_t expected) {
    uint32_t value = 0;
    return stf_data_read(ctx, x, &value, sizeof value) == STF_OK && value == expected;
}

static void *record_rounds(void *argument) {
    struct worker *worker = argument;
    stf_context *ctx = worker->ctx;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        const stf_data own = stf_data_scalar(ctx, WORD);
        worker->mistakes += stf_label_next_task(ctx, "start") != STF_OK;
        worker->mistakes += stf_fill(ctx, own, stf_value(uint32_t, round)) != STF_OK;
        worker->mistakes += record_add(ctx, worker->common, 1) != STF_OK;
        /* Another thread's task in the body would run three times, and its submit would fail. */
        stf_repeat(ctx, 3) {
            worker->mistakes += record_add(ctx, own, worker->number) != STF_OK;
        }
        worker->mistakes +=
            stf_host(ctx, add_on_host, stf_value(uint32_t, 1), stf_inout(own)) != STF_OK;
        if (round % 2 == 0)
            worker->mistakes += !holds(ctx, own, round + 3 * worker->number + 1);
        worker->mistakes += stf_data_destroy(ctx, own) != STF_OK;
        worker->mistakes += strlen(stf_cache_miss_reason(ctx)) > 511;
    }
    return NULL;
}

static stf_context *concurrent_context(void **state) {
    return fixture_create_context(*state, &(stf_context_params){.concurrent = true});
}

static void threads_record_into_one_context(void **state) {
    stf_context *ctx = concurrent_context(state);
    const stf_data common = create_ramp(ctx, 1, 0);
    struct worker workers[THREADS];
    for (uint32_t i = 0; i < THREADS; i++)
        workers[i] = (struct worker){.ctx = ctx, .common = common, .number = i};
    run_workers(workers, THREADS, record_rounds);
    assert_int_equal(read_word(ctx, common), THREADS * ROUNDS);
}

static void *spoil_the_epoch(void *argument) {
    struct worker *worker = argument;
    worker->mistakes += record_add(worker->ctx, (stf_data){0}, 1) != STF_ERROR_INVALID_HANDLE;
    worker->mistakes += stf_submit(worker->ctx) != STF_ERROR_INVALID_HANDLE;
    worker->mistakes += stf_error_status(worker->ctx) != STF_ERROR_INVALID_HANDLE;
    return NULL;
}

static void a_thread_learns_that_its_tasks_were_dropped(void **state) {
    stf_context *ctx = concurrent_context(state);
    const stf_data x = create_ramp(ctx, 1, 5);
    add(ctx, x, 1);
    run_workers(&(struct worker){.ctx = ctx}, 1, spoil_the_epoch);
    assert_int_equal(stf_error_status(ctx), STF_OK);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_HANDLE);
    assert_message(ctx, "this thread's tasks were in an epoch that failed: task 2");
    assert_int_equal(read_word(ctx, x), 5);

    /* With no task in it, the failure is not this thread's. */
    run_workers(&(struct worker){.ctx = ctx}, 1, spoil_the_epoch);
    submit(ctx);
}

static void destroying_wrapped_data_reports_its_lost_tasks(void **state) {
    stf_context *ctx = concurrent_context(state);
    const stf_data x = wrap_ramp(*state, MEMORY_PAGEABLE, N, 0);
    add(ctx, x, 1);
    run_workers(&(struct worker){.ctx = ctx}, 1, spoil_the_epoch);
    assert_status(ctx, stf_data_destroy(ctx, x), STF_ERROR_INVALID_HANDLE);
}

static void *add_and_leave(void *argument) {
    struct worker *worker = argument;
    worker->mistakes += record_add(worker->ctx, worker->common, 1) != STF_OK;
    if (worker->number != 0)
        worker->mistakes += stf_wait(worker->ctx) != STF_OK;
    return NULL;
}

static void a_failure_is_owed_only_for_tasks_that_it_dropped(void **state) {
    stf_context *ctx = concurrent_context(state);
    const stf_data x = create_ramp(ctx, 1, 0);

    /* The second thread is likely to get the id of the first. */
    run_workers(&(struct worker){.ctx = ctx, .common = x}, 1, add_and_leave);
    assert_status(ctx, record_add(ctx, (stf_data){0}, 1), STF_ERROR_INVALID_HANDLE);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_HANDLE);
    run_workers(&(struct worker){.ctx = ctx, .common = x, .number = 1}, 1, add_and_leave);

    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    add(ctx, x, 10);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    run_workers(&(struct worker){.ctx = ctx}, 1, spoil_the_epoch);
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_int_equal(read_word(ctx, x), 11);
}

static int call_back_in(const stf_host_call *call) {
    return stf_submit(stf_host_value(call, 0, stf_context *)) != STF_ERROR_IN_HOST_TASK;
}

static void a_host_task_is_refused_while_another_thread_waits(void **state) {
    stf_context *ctx = concurrent_context(state);
    assert_ok(ctx, stf_host(ctx, call_back_in, stf_value(stf_context *, ctx)));
    finish(ctx);
    assert_ok(ctx, stf_label_next_task(ctx, "the context ends in the middle of this turn"));
}

static void *call_with_own_contexts(void *argument) {
    struct worker *worker = argument;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        stf_context *ctx = NULL;
        stf_counters counters = {0};
        worker->mistakes +=
            stf_context_create(&ctx, &(stf_context_params){.shared_cache = worker->cache}) !=
            STF_OK;
        const stf_data x = stf_data_scalar(ctx, WORD);
        worker->mistakes += stf_fill(ctx, x, stf_value(uint32_t, round)) != STF_OK;
        worker->mistakes += record_add(ctx, x, worker->number) != STF_OK;
        worker->mistakes += !holds(ctx, x, round + worker->number);
        worker->mistakes += stf_context_counters(ctx, &counters) != STF_OK;
        worker->hits += counters.hits;
        worker->mistakes += stf_context_destroy(ctx) != STF_OK;
    }
    return NULL;
}

static void threads_share_a_cache(void **state) {
    (void)state;
    stf_shared_cache *cache = NULL;
    assert_ok(NULL, stf_shared_cache_create(&cache));
    struct worker workers[THREADS];
    for (uint32_t i = 0; i < THREADS; i++)
        workers[i] = (struct worker){.cache = cache, .number = i};
    run_workers(workers, THREADS, call_with_own_contexts);
    uint64_t hits = 0;
    for (int i = 0; i < THREADS; i++)
        hits += workers[i].hits;
    assert_true(!world_has_cuda() || hits >= THREADS * (ROUNDS - 1));
    assert_ok(NULL, stf_shared_cache_destroy(cache));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(threads_record_into_one_context),
        BARE_TEST(a_thread_learns_that_its_tasks_were_dropped),
        BARE_TEST(a_host_task_is_refused_while_another_thread_waits),
        BARE_TEST(destroying_wrapped_data_reports_its_lost_tasks),
        BARE_TEST(a_failure_is_owed_only_for_tasks_that_it_dropped),
        BARE_TEST(threads_share_a_cache),
    };
    RUN_SUITE(argc, argv, tests);
}
