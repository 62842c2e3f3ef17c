/* Nobody waits for more of the compiler's work than they need. */
#include "loops.h"

#include <pthread.h>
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

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_loops_compile_meanwhile_and_the_same_one_once),
        TEST(the_loops_of_a_file_are_checked_together)};
    RUN_SUITE(argc, argv, tests);
}
