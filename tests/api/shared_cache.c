/* Caches that outlive contexts, and the policy that keeps an epoch out of one. */
#include "steps.h"

STF_LOOP(sum_up, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, total)), { *total += x; });

/* A function of a library, with a context of its own on each call. */
static stf_counters call(stf_context_params params, uint32_t first) {
    uint32_t words[N];
    stf_context *ctx = NULL;
    for (uint32_t i = 0; i < N; i++)
        words[i] = first + i;
    assert_ok(NULL, stf_context_create(&ctx, &params));
    assert_int_equal(stf_error_status(ctx), STF_OK);
    const stf_data x = wrap_words(ctx, words, N), copy = create_words(ctx, N);
    const stf_data total = stf_data_scalar(ctx, WORD);
    multiply(ctx, x, 2);
    host_add(ctx, x, first);
    assert_ok(ctx, stf_copy(ctx, copy, x));
    assert_ok(ctx, stf_run(ctx, sum_up, stf_range(N), copy, total));
    destroy(ctx, copy);
    assert_int_equal(read_word(ctx, total), 3 * first * N + N * (N - 1));
    const stf_counters counters = counters_of(ctx);
    assert_status(ctx, stf_data_destroy(ctx, copy), STF_ERROR_INVALID_HANDLE);
    assert_ok(NULL, stf_context_destroy(ctx));
    assert_memory_ramp(words, N, 3 * first, 2);
    assert_int_equal(counters.epochs, 1);
    return counters;
}

static stf_context_params sharing(void) {
    stf_context_params params = {0};
    assert_ok(NULL, stf_shared_cache_create(&params.shared_cache));
    return params;
}

static void a_context_per_call_hits(void **state) {
    (void)state;
    const stf_context_params params = sharing();
    for (uint32_t i = 0; i < 5; i++)
        assert_int_equal(call(params, i).hits, i != 0 && world_has_cuda());
    assert_int_equal(call((stf_context_params){0}, 9).hits, 0);
    assert_ok(NULL, stf_shared_cache_destroy(params.shared_cache));
}

static void each_call_may_borrow_a_stream_that_then_ends(void **state) {
    (void)state;
    require_cuda();
    stf_context_params params = sharing();
    for (uint32_t i = 0; i < 4; i++) {
        assert_cuda(cudaStreamCreateWithFlags(&params.stream, cudaStreamNonBlocking));
        assert_int_equal(call(params, i).hits, i != 0);
        assert_cuda(cudaStreamDestroy(params.stream));
    }
    params.stream = NULL;
    assert_int_equal(call(params, 0).hits, 0);
    assert_ok(NULL, stf_shared_cache_destroy(params.shared_cache));
}

static void handles_and_settings_are_not_handed_on(void **state) {
    struct fixture *f = *state;
    const stf_context_params params = sharing();
    stf_context *ctx = fixture_create_context(f, &params);
    const stf_data old = create_words(ctx, N);
    assert_ok(ctx, stf_memory_cap(ctx, 1));
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.disabled = true}));
    assert_ok(ctx, stf_label_next_task(ctx, "left over"));

    ctx = fixture_create_context(f, &params);
    const stf_data x = create_words(ctx, N);
    assert_status(ctx, stf_data_destroy(ctx, old), STF_ERROR_INVALID_HANDLE);
    for (int epoch = 0; epoch < 2; epoch++) {
        iota(ctx, x, 0);
        assert_int_equal(submit_hits(ctx), epoch);
    }
    assert_null(strstr(stf_cache_miss_reason(ctx), "left over"));
    assert_ok(NULL, stf_shared_cache_destroy(params.shared_cache)); /* before its context */
    assert_ramp(ctx, x, 0, 1);
}

static void contexts_that_are_alive_together_overlap(void **state) {
    struct fixture *f = *state;
    require_cuda();
    const stf_context_params params = sharing();
    stf_context *contexts[2];
    stf_data data[2];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 2; i++) {
            assert_ok(NULL, stf_context_create(&contexts[i], &params));
            data[i] = create_words(contexts[i], N);
            iota(contexts[i], data[i], 0);
            assert_int_equal(submit_hits(contexts[i]), round);
            assert_ramp(contexts[i], data[i], 0, 1);
        }
        if (round == 0)
            gate_close(&f->gate, stf_context_stream(contexts[0]));
        for (int i = 0; i < 2; i++) {
            iota(contexts[i], data[i], 7);
            submit(contexts[i]);
        }
        assert_ramp(contexts[1], data[1], 7, 1);
        if (round == 0) {
            assert_true(gate_is_holding(&f->gate));
            gate_open(&f->gate);
        }
        assert_ramp(contexts[0], data[0], 7, 1);
        for (int i = 0; i < 2; i++)
            assert_ok(NULL, stf_context_destroy(contexts[i]));
    }
    assert_ok(NULL, stf_shared_cache_destroy(params.shared_cache));
}

static bool admit_pairs(void *user, const stf_cache_candidate *candidate) {
    ++*(unsigned *)user;
    assert_true(candidate->bytes > 0 && *candidate->miss_reason != '\0');
    return candidate->tasks == 2;
}

static void a_policy_keeps_an_epoch_out_and_it_evicts_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    static unsigned asked;
    asked = 0;
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_entries = 1,
                                                                .admit = admit_pairs,
                                                                .admit_user = &asked}));
    const stf_data x = create_words(ctx, N);
    for (int round = 0; round < 3; round++) {
        iota(ctx, x, 0);
        add(ctx, x, 1);
        assert_int_equal(submit_hits(ctx), round != 0);
        multiply(ctx, x, 2);
        assert_false(submit_hits(ctx));
        assert_ramp(ctx, x, 2, 2);
    }
    assert_int_equal(asked, 4);
    assert_int_equal(counters_of(ctx).evictions, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_context_per_call_hits),
        BARE_TEST(each_call_may_borrow_a_stream_that_then_ends),
        BARE_TEST(handles_and_settings_are_not_handed_on),
        BARE_TEST(contexts_that_are_alive_together_overlap),
        TEST(a_policy_keeps_an_epoch_out_and_it_evicts_nothing),
    };
    RUN_SUITE(argc, argv, tests);
}
