/* Nobody waits for more of the compiler's work than they need. */
#include "loops.h"

#include "lib/ir/program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

STF_LOOP(old, (i), (STF_EACH_OUT(int32_t, x)), { *x = 1; });
STF_LOOP(slow, (i), (STF_EACH_OUT(int32_t, x)), { *x = 2; });
STF_LOOP(other, (i), (STF_EACH_OUT(int32_t, x)), { *x = 3; });

/* Returns the loop if it compiles. */
static void *check(void *loop) {
    stf_context *ctx = NULL;
    const bool ok =
        stf_context_create(&ctx, &(stf_context_params){.backend = STF_HOST_BACKEND}) == STF_OK &&
        stf_loop_check(ctx, loop) == STF_OK;
    return stf_context_destroy(ctx) == STF_OK && ok ? loop : NULL;
}

static pthread_t start(const stf_loop *loop) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, check, (void *)loop), 0);
    return thread;
}

static void expect_compiled(pthread_t thread) {
    void *result = NULL;
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_non_null(result);
}

static void use_other_threads(void *same) {
    *(pthread_t *)same = start(&slow);
    expect_compiled(start(&old));
    expect_compiled(start(&other));
}

static void other_loops_compile_meanwhile_and_the_same_one_once(void **state) {
    (void)state;
    alarm(60); /* a failure is a deadlock */
    assert_non_null(check((void *)&old));
    const uint64_t before = sim_compiled_programs();
    pthread_t same = pthread_self();
    sim_during_next_compile(use_other_threads, &same);
    assert_non_null(check((void *)&slow));
    expect_compiled(same);
    assert_int_equal(sim_compiled_programs(), before + 2);
    alarm(0);
}

static void the_loops_of_a_file_are_checked_together(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = stf_data_scalar(ctx, sizeof(int32_t));
    const uint64_t compiled = sim_compiled_programs();
    assert_ok(ctx, stf_run(ctx, slow, stf_range(1), x));
    assert_int_equal(sim_checked_programs(), 3);
    assert_ok(ctx, stf_run(ctx, old, stf_range(1), x));
    assert_ok(ctx, stf_run(ctx, other, stf_range(1), x));
    assert_int_equal(sim_checked_programs(), 3);
    assert_int_equal(sim_compiled_programs(), compiled);
    int32_t value = 0;
    READ(ctx, x, value);
    assert_int_equal(value, 3);
}

static atomic_uint threads_started;

int eight_cores(pid_t process, size_t size, void *cores) __asm__("__wrap_sched_getaffinity");
int real_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                void *user) __asm__("__real_pthread_create");
int counted_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *user) __asm__("__wrap_pthread_create");

int eight_cores(pid_t process, size_t size, void *cores) {
    (void)process;
    memset(cores, 0, size);
    memset(cores, 0xff, 1);
    return 0;
}

int counted_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *user) {
    threads_started++;
    return real_create(thread, attributes, function, user);
}

/* For new kernels that are like `model`. The caller's thread counts. */
static unsigned threads_for(size_t count, struct stfi_program model) {
    enum { MOST = 9 };
    static unsigned serial;
    char texts[MOST][160];
    struct stfi_program programs[MOST];
    struct stfi_program *list[MOST];
    for (size_t i = 0; i < count; i++) {
        programs[i] = model;
        snprintf(programs[i].kernel, sizeof model.kernel, "stf_empty_%u", serial++);
        snprintf(texts[i], sizeof texts[i], "extern \"C\" __global__ void %s() {}\n",
                 programs[i].kernel);
        programs[i].text = texts[i];
        list[i] = &programs[i];
    }
    struct stfi_error error = {0};
    threads_started = 1;
    assert_int_equal(stfi_cuda_compile(list, count, STFI_TYPICAL_CAPABILITY, &error), STF_OK);
    return threads_started;
}

static void kernels_get_threads_by_their_work(void **state) {
    (void)state;
    assert_int_equal(threads_for(4, (struct stfi_program){0}), 2);
    assert_int_equal(threads_for(4, (struct stfi_program){.is_long = true}), 4);
    assert_int_equal(threads_for(4, (struct stfi_program){.calls_subroutine = true}), 4);
    assert_int_equal(threads_for(9, (struct stfi_program){.alone = true}), 8);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_loops_compile_meanwhile_and_the_same_one_once),
        TEST(the_loops_of_a_file_are_checked_together),
        cmocka_unit_test(kernels_get_threads_by_their_work)};
    RUN_SUITE(argc, argv, tests);
}
