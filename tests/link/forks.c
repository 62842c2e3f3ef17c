/* The host back end in a child of fork. cmocka's assertions are for the parent, so a child gives
 * its verdict as its exit status. */
#include "watch/reports.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { POINTS = 100000, BLOCKS = 64, WORKERS = 3, SECONDS_TO_HANG = 30 };

STF_LOOP(total, (i), (STF_SUM(int64_t, sum)), { *sum += i; });

STF_LAUNCH(count_blocks, (STF_SUM(int64_t, sum)), {
    int64_t *one = STF_BLOCK_MEMORY(int64_t);
    *one = 1;
    *sum += *one;
});

static int64_t read_sum(stf_context *ctx, stf_data sum) {
    int64_t value = -1;
    return stf_data_read(ctx, sum, &value, sizeof value) == STF_OK ? value : -1;
}

/* Two epochs. */
static bool sums_are_right(void *ctx) {
    const stf_data sum = stf_data_scalar(ctx, sizeof(int64_t));
    stf_run(ctx, total, stf_range(POINTS), sum);
    const bool right = read_sum(ctx, sum) == (int64_t)POINTS * (POINTS - 1) / 2;
    stf_run(ctx, count_blocks, ((stf_widths){BLOCKS, 1, sizeof(int64_t), {0}}), sum);
    return right && read_sum(ctx, sum) == BLOCKS && stf_data_destroy(ctx, sum) == STF_OK;
}

static bool destroys(void *ctx) {
    return stf_context_destroy(ctx) == STF_OK;
}

static bool sums_and_destroys(void *ctx) {
    return sums_are_right(ctx) && destroys(ctx);
}

static bool sums_in_a_new_context(void *params) {
    stf_context *ctx = NULL;
    return stf_context_create(&ctx, params) == STF_OK && sums_and_destroys(ctx);
}

/* The child flushes its streams, as exit does, but skips a sanitizer's search for leaks. */
static bool holds_in_child(bool (*check)(void *), void *argument) {
    const pid_t child = fflush(stdout) == 0 ? fork() : -1;
    if (child == 0) {
        alarm(SECONDS_TO_HANG);
        _exit(check(argument) && fflush(NULL) == 0 ? 0 : 1);
    }
    int outcome = -1;
    return child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0;
}

#ifdef _OPENMP
STF_LOOP(count_workers, (i), (STF_MAX(int64_t, most)), { *most = omp_get_num_threads(); });

static bool uses_all_workers(void *unused) {
    (void)unused;
    stf_context *ctx = NULL;
    int64_t most = 0;
    omp_set_num_threads(WORKERS);
    if (stf_context_create(&ctx, NULL) != STF_OK)
        return false;
    stf_run(ctx, count_workers, stf_range(POINTS), stf_data_wrap(ctx, &most, 1, sizeof most));
    return destroys(ctx) && most == WORKERS;
}

/* This one and the next come first, while stf has started no threads. */
static void a_child_of_a_single_thread_runs_in_parallel(void **state) {
    (void)state;
#if !__has_include(<sys/single_threaded.h>)
    skip(); /* this C library does not tell */
#endif
    assert_true(holds_in_child(uses_all_workers, NULL));
}

static void the_program_may_have_started_the_threads(void **state) {
    (void)state;
    int count = 0;
    omp_set_num_threads(WORKERS);
#pragma omp parallel reduction(+ : count)
    count++;
    assert_int_equal(count, WORKERS);
    assert_true(holds_in_child(sums_in_a_new_context, NULL));
    assert_true(uses_all_workers(NULL));
}

static void *check_workers(void *verdict) {
    *(bool *)verdict = uses_all_workers(NULL);
    return NULL;
}

static bool new_thread_uses_all_workers(void *unused) {
    (void)unused;
    pthread_t thread;
    bool verdict = false;
    return pthread_create(&thread, NULL, check_workers, &verdict) == 0 &&
           pthread_join(thread, NULL) == 0 && verdict;
}

static void a_new_thread_of_the_child_runs_in_parallel(void **state) {
    assert_true(sums_are_right(((struct fixture *)*state)->ctx));
    assert_true(holds_in_child(new_thread_uses_all_workers, NULL));
}
#endif

static bool sums_in_two_generations(void *ctx) {
    return sums_are_right(ctx) && holds_in_child(sums_and_destroys, ctx) &&
           holds_in_child(sums_in_a_new_context, NULL) && sums_and_destroys(ctx);
}

static void descendants_use_an_inherited_context(void **state) {
    for (int concurrent = 0; concurrent < 2; concurrent++) {
        stf_context *ctx =
            fixture_create_context(*state, &(stf_context_params){.concurrent = concurrent});
        assert_true(sums_are_right(ctx));
        assert_true(holds_in_child(sums_in_two_generations, ctx));
        assert_true(sums_are_right(ctx));
    }
}

static bool is_refused(void *ctx) {
    return stf_submit(ctx) == STF_ERROR_INVALID_ARGUMENT &&
           stf_data_is_null(stf_data_scalar(ctx, 1)) &&
           strstr(stf_error_message(ctx), "forked while a thread was using") &&
           stf_context_destroy(ctx) == STF_ERROR_INVALID_ARGUMENT && sums_in_a_new_context(NULL);
}

static void *fork_and_be_refused(void *ctx) {
    return holds_in_child(is_refused, ctx) ? ctx : NULL;
}

static void a_concurrent_context_in_use_is_refused(void **state) {
    stf_context *ctx = fixture_create_context(*state, &(stf_context_params){.concurrent = true});
    pthread_t other;
    void *verdict = NULL;
    NAMED(ctx, "this keeps the turn");
    assert_int_equal(pthread_create(&other, NULL, fork_and_be_refused, ctx), 0);
    assert_int_equal(pthread_join(other, &verdict), 0);
    assert_non_null(verdict);
    assert_true(holds_in_child(is_refused, ctx));
    assert_true(sums_are_right(ctx));
}

static atomic_bool stop;

/* With text that no process has put in the test's disk cache. */
static bool compiles_or_says_why_not(stf_context *ctx, const char *who, unsigned number) {
    char body[64];
    (void)snprintf(body, sizeof body, "/* %s */ *y = %u;", who, number);
    const stf_param param = {.kind = STF_PARAM_EACH_OUT, .type = "int", .name = "y", .size = 4};
    const stf_loop_source source = {
        .indices = "i", .params = &param, .param_count = 1, .body = body};
    const stf_loop *loop = NULL;
    return stf_loop_create(ctx, &source, &loop) == STF_OK &&
           (stf_loop_check(ctx, loop) == STF_OK || strstr(stf_error_message(ctx), "was forked"));
}

static void *keep_compiling(void *ctx) {
    bool ok = true;
    for (unsigned number = 0; ok && !stop; number++)
        ok = compiles_or_says_why_not(ctx, "parent", number);
    return ok ? ctx : NULL;
}

static void *keep_creating(void *params) {
    bool ok = true;
    for (stf_context *ctx = NULL; ok && !stop;)
        ok = stf_context_create(&ctx, params) == STF_OK && destroys(ctx);
    return ok ? params : NULL;
}

static bool takes_every_lock(void *argument) {
    const stf_context_params *params = argument;
    stf_context *ctx = NULL;
    return stf_context_create(&ctx, params) == STF_OK &&
           compiles_or_says_why_not(ctx, "child", (unsigned)getpid()) && sums_and_destroys(ctx) &&
           stf_shared_cache_destroy(params->shared_cache) == STF_OK;
}

static void other_threads_may_hold_locks(void **state) {
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its allocator's own locks are lost in a fork */
#endif
    stf_context *ctx = fixture_create_context(*state, NULL);
    stf_context_params params = {0};
    pthread_t threads[2];
    use_own_disk_cache(); /* an empty one, so that NVRTC has to work */
    assert_ok(ctx, stf_loop_check(ctx, &total));
    assert_ok(NULL, stf_shared_cache_create(&params.shared_cache));
    assert_int_equal(setenv("STF_SUMMARY", path_of("busy"), 1), 0);
    assert_int_equal(pthread_create(&threads[0], NULL, keep_compiling, ctx), 0);
    assert_int_equal(pthread_create(&threads[1], NULL, keep_creating, &params), 0);
    bool ok = true;
    for (int round = 0; ok && round < 30; round++)
        ok = holds_in_child(takes_every_lock, &params);
    stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *verdict = NULL;
        ok = pthread_join(threads[i], &verdict) == 0 && verdict && ok;
    }
    assert_ok(NULL, stf_shared_cache_destroy(params.shared_cache));
    assert_true(ok);
    assert_int_equal(access(path_of("cache"), F_OK), 0);
}

static stf_context *watch_all(struct fixture *f) {
    return WATCH(f, .dot = path_of("dot"), .trace = path_of("trace"), .summary = path_of("summary"),
                 .outputs = path_of("outputs"));
}

static void check_reports(struct fixture *f, const char *number, size_t epochs) {
    const struct {
        const char *name, *part;
        size_t count;
    } expected[] = {{"dot", "digraph", 1},         {"trace", "process_name", 1},
                    {"trace", "]\n", 1},           {"trace", "\"cache\"", epochs},
                    {"summary", "stf summary", 1}, {"outputs", " epoch ", epochs}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%s%s", expected[i].name, number);
        assert_int_equal(count_in(read_report(f, name), expected[i].part), expected[i].count);
    }
}

static bool does_nothing(void *unused) {
    (void)unused;
    return true;
}

static void an_idle_child_writes_no_report(void **state) {
    stf_context *ctx = watch_all(*state);
    assert_true(holds_in_child(does_nothing, NULL)); /* the trace's start is still in its buffer */
    assert_true(sums_are_right(ctx));
    assert_true(holds_in_child(destroys, ctx));
    assert_ok(NULL, fixture_destroy_context(*state));
    check_reports(*state, "", 2);
    assert_int_not_equal(access(path_of("dot.2"), F_OK), 0);
}

static void a_working_child_writes_its_own_reports(void **state) {
    stf_context *ctx = watch_all(*state);
    assert_true(sums_are_right(ctx));
    assert_true(holds_in_child(sums_and_destroys, ctx));
    assert_true(sums_are_right(ctx));
    assert_ok(NULL, fixture_destroy_context(*state));
    check_reports(*state, "", 4);
    check_reports(*state, ".2", 2);
    assert_contains(read_report(*state, "summary.2"), "epochs: 2,");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
#ifdef _OPENMP
        BARE_TEST(a_child_of_a_single_thread_runs_in_parallel),
        BARE_TEST(the_program_may_have_started_the_threads),
        TEST(a_new_thread_of_the_child_runs_in_parallel),
#endif
        BARE_TEST(descendants_use_an_inherited_context),
        BARE_TEST(a_concurrent_context_in_use_is_refused),
        WATCH_TEST(other_threads_may_hold_locks),
        WATCH_TEST(an_idle_child_writes_no_report),
        WATCH_TEST(a_working_child_writes_its_own_reports),
    };
    RUN_SUITE(argc, argv, tests);
}
