/* Whole programs in which several threads use one context. They take turns, so that the calls are
 * the same in every run. */
#include "moves.h"

#include <pthread.h>

/* The program's own threads are not made to fail. */
DECLARE_DIVERSION(int, pthread_create,
                  (pthread_t *, const pthread_attr_t *, void *(*)(void *), void *));

struct errand {
    struct life *life;
    stf_status (*run)(struct errand *errand);
    struct operand x;
    uint32_t amount;
    stf_status status;
};

static void *run_errand(void *user) {
    struct errand *errand = user;
    errand->status = errand->run(errand);
    return NULL;
}

static stf_status on_new_thread(struct errand errand) {
    pthread_t thread;
    assert_int_equal(real_pthread_create(&thread, NULL, run_errand, &errand), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    return errand.status;
}

/* It works only at its place. On a device it fails. */
static stf_status mix_at_a_place(struct errand *errand) {
    const struct statement s =
        stream_statement(errand->x, errand->amount, STF_CAPTURE_ALWAYS, WORK_FAILS);
    stf_status status = STF_OK;
    stf_on(errand->life->ctx, stf_place_host()) status = perform(errand->life, &s);
    return status;
}

static stf_status by_new_thread(struct life *life, struct operand x, uint32_t amount) {
    return on_new_thread((struct errand){life, mix_at_a_place, x, amount, STF_OK});
}

LIFE(threads_with_places_of_their_own) {
    life->params.concurrent = true;
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(by_kernel, by_new_thread, by_fill), 1);
    end_context(life);
}

static stf_status fail_the_epoch(struct errand *errand) {
    (void)stf_fill(errand->life->ctx, (stf_data){0}, stf_value(int, 0));
    return stf_submit(errand->life->ctx);
}

static void try_owed_failure(struct trial *trial) {
    struct life life = {
        .ctx = fixture_create_context(trial->f, &(stf_context_params){.concurrent = true})};
    arm(trial);
    const stf_status recorded = stf_kernel(life.ctx, k_nothing, stf_grid(1, 1));
    disarm(trial);
    const stf_status cause = recorded != STF_OK ? recorded : STF_ERROR_INVALID_HANDLE;
    assert_status(NULL, on_new_thread((struct errand){.life = &life, .run = fail_the_epoch}),
                  cause);
    assert_status(life.ctx, stf_submit(life.ctx), cause);
    submit(life.ctx);
}

static void a_thread_that_began_without_memory_hears_that_its_epoch_failed(void **state) {
    const unsigned failures = 1 << HEAP_FAILURE | 1 << HEAP_SHORTAGE;
    assert_int_not_equal(sweep(*state, failures, try_owed_failure, NULL).all, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(threads_with_places_of_their_own),
        SWEEP_TEST(a_thread_that_began_without_memory_hears_that_its_epoch_failed),
    };
    RUN_SUITE(argc, argv, tests);
}
