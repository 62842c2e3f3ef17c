/* The caller's allocator, the cap, and what gives way under pressure. */
#include "steps.h"

enum { WORDS = 1 << 14, BYTES = WORDS * sizeof(uint32_t) };

static struct ledger {
    stf_context *ctx;
    size_t held, allocations, trims, room, skew;
    stf_status reentry;
} ledger;

static void *allocate(void *user, size_t size, int device, struct CUstream_st *stream) {
    struct ledger *book = user;
    void *memory = NULL;
    assert_int_equal(device, 0);
    book->reentry = stf_submit(book->ctx);
    if (book->held + size > book->room)
        return NULL;
    assert_cuda(cudaMallocAsync(&memory, size + book->skew, stream));
    book->held += size;
    book->allocations++;
    return (char *)memory + book->skew;
}

static void release(void *user, void *memory, size_t size, int device, struct CUstream_st *stream) {
    struct ledger *book = user;
    assert_int_equal(device, 0);
    assert_true(book->held >= size);
    book->held -= size;
    assert_cuda(cudaFreeAsync((char *)memory - book->skew, stream));
}

static void trim(void *user, int device) {
    assert_int_equal(device, 0);
    ((struct ledger *)user)->trims++;
}

static stf_context *with_allocator(struct fixture *f, size_t room) {
    const stf_allocator allocator = {allocate, release, trim, &ledger, {0}};
    assert_ok(NULL, fixture_destroy_context(f));
    ledger = (struct ledger){.room = room};
    return ledger.ctx = fixture_create_context(f, &(stf_context_params){.allocator = &allocator});
}

static void add_through_temporary(stf_context *ctx, stf_data x) {
    const stf_data ones = create_words(ctx, WORDS);
    assert_ok(ctx, stf_fill(ctx, ones, stf_value(uint32_t, 1)));
    accumulate(ctx, x, ones);
    destroy(ctx, ones);
}

static void an_allocator_provides_data_and_temporaries(void **state) {
    stf_context *ctx = with_allocator(*state, SIZE_MAX / 2);
    const stf_data x = create_ramp(ctx, WORDS, 0);
    for (int epoch = 0; epoch < 5; epoch++) {
        add_through_temporary(ctx, x);
        submit(ctx);
    }
    assert_ramp(ctx, x, 5, 1);
    assert_int_equal(ledger.reentry, STF_ERROR_IN_HOST_TASK);
    assert_true(ledger.allocations >= 2);
    assert_int_equal(counters_of(ctx).device_bytes, ledger.held);
    assert_int_equal(counters_of(ctx).peak_device_bytes, 2 * BYTES);
#if TEST_SIM
    assert_int_equal(sim_calls("cudaGraphAddMemAllocNode"), 0);
    assert_int_equal(sim_calls("cudaMallocFromPoolAsync"), 1); /* a slab of pinned memory */
#endif
    assert_ok(ctx, stf_memory_trim(ctx, false));
    assert_int_equal(ledger.trims, 1);
    assert_ok(NULL, fixture_destroy_context(*state));
    assert_int_equal(ledger.held, 0);
}

static void a_bad_allocator_is_refused(void **state) {
    struct fixture *f = *state;
    struct error_log *log = NULL;
    stf_context_params params = logging_params(&log);
    params.allocator = &(stf_allocator){.allocate = allocate};
    stf_context *none = NULL;
    assert_status(NULL, stf_context_create(&none, &params), STF_ERROR_INVALID_ARGUMENT);
    assert_contains(log->message, "both allocate and release");

    stf_context *ctx = with_allocator(f, SIZE_MAX / 2);
    const stf_data x = create_ramp(ctx, N, 3);
    ledger.skew = 8;
    add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "not aligned to 256 bytes");
    assert_int_equal(ledger.held, 0);
    assert_ramp(ctx, x, 3, 1);
}

/* Each input is only read, so the host keeps a valid copy. */
static void sum_more_than_fits(struct fixture *f, stf_context *ctx) {
    stf_data inputs[9];
    const stf_data total = create_words(ctx, WORDS);
    assert_ok(ctx, stf_fill(ctx, total, stf_value(uint32_t, 0)));
    for (uint32_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = i % 3 == 2 ? create_ramp(ctx, WORDS, i)
                               : wrap_ramp(f, i % 3 ? MEMORY_PINNED : MEMORY_PAGEABLE, WORDS, i);
    for (size_t epoch = 0; epoch < 2 * COUNT_OF(inputs); epoch++) {
        accumulate(ctx, total, inputs[epoch % COUNT_OF(inputs)]);
        submit(ctx);
    }
    assert_ramp(ctx, total, 72, 18);
    assert_int_equal(counters_of(ctx).peak_device_bytes, 3 * BYTES);
    assert_int_equal(stf_error_status(ctx), STF_OK);
}

static void copies_give_way_at_the_cap(void **state) {
    struct fixture *f = *state;
    assert_ok(f->ctx, stf_memory_cap(f->ctx, 3 * BYTES));
    sum_more_than_fits(f, f->ctx);
}

static void copies_give_way_when_the_allocator_runs_out(void **state) {
    sum_more_than_fits(*state, with_allocator(*state, 3 * BYTES));
    assert_true(ledger.trims > 0);
}

/* The device has room for two of these besides what is taken here. */
static void copies_give_way_when_the_device_is_full(void **state) {
    struct fixture *f = *state;
    const size_t words = (size_t)(TEST_SIM ? 1 : 64) << 20;
    size_t free_bytes = 0;
    void *ballast = NULL;
#if TEST_SIM
    free_bytes = sim_settings()->device_bytes = 16 << 20;
#else
    size_t total_bytes = 0;
    assert_cuda(cudaMemGetInfo(&free_bytes, &total_bytes));
#endif
    assert_cuda(cudaMalloc(&ballast, free_bytes - words * WORD * 11 / 4));
    const stf_data first = stf_data_scalar(f->ctx, WORD);
    for (uint32_t i = 0; i < 5; i++) {
        const stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, words, i);
        assert_ok(f->ctx, stf_kernel(f->ctx, k_sum, stf_grid(1, 1), stf_value(size_t, 1), stf_in(x),
                                     stf_out(first)));
        assert_int_equal(read_word(f->ctx, first), i);
    }
    assert_true(counters_of(f->ctx).peak_device_bytes < 3 * words * WORD);
    assert_cuda(cudaFree(ballast));
}

static void cached_graphs_give_up_their_temporaries(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_memory_cap(ctx, 2 * BYTES));
    const stf_data x = create_ramp(ctx, WORDS, 0), y = create_words(ctx, WORDS);
    add_through_temporary(ctx, x);
    submit(ctx);
    kernel_copy(ctx, y, x);
    assert_ramp(ctx, y, 1, 1);
    assert_int_equal(counters_of(ctx).peak_device_bytes, 2 * BYTES);
}

static void a_task_that_cannot_fit_names_the_largest_and_loses_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_memory_cap(ctx, 4 * BYTES));
    const stf_data kept = create_words(ctx, 2 * WORDS), big = create_ramp(ctx, 3 * WORDS, 9);
    assert_ok(ctx, stf_data_set_label(ctx, kept, "kept"));
    assert_ok(ctx, stf_data_set_label(ctx, big, "big"));
    iota(ctx, kept, 5);
    submit(ctx);
    add(ctx, kept, 100);
    assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, 64), stf_value(size_t, WORDS), stf_in(kept),
                              stf_inout(big)));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "task 2 'k_copy' (");
    assert_message(ctx, "its data need 327680 bytes of device memory at once, and 262144 can be "
                        "had under the cap. That includes 131072 for data 'kept'");
    assert_message(ctx, "196608 for data 'big'");
    assert_message(ctx, "Divide the task");
    assert_message(ctx, "The context holds 131072 bytes on the device");
    assert_ramp(ctx, big, 9, 1);

    assert_ok(ctx, stf_memory_cap(ctx, 0));
    add(ctx, kept, 1);
    add(ctx, big, 1);
    assert_ramp(ctx, kept, 6, 1);
    assert_ramp(ctx, big, 10, 1);
}

static void trimming_spares_what_only_the_device_has(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    const stf_data input = wrap_ramp(f, MEMORY_PAGEABLE, WORDS, 4),
                   frozen = create_ramp(ctx, WORDS, 2);
    const stf_data output = create_words(ctx, WORDS);
    stf_view view;
    kernel_copy(ctx, output, input);
    submit(ctx);
    assert_ok(ctx, stf_data_freeze(ctx, stf_in(frozen), NULL, &view));
    assert_ok(ctx, stf_memory_trim(ctx, false));
    assert_int_equal(counters_of(ctx).device_bytes, 3 * BYTES);
    assert_ok(ctx, stf_memory_trim(ctx, true));
    assert_int_equal(counters_of(ctx).device_bytes, 2 * BYTES);
    assert_memory_ramp(view.ptr, WORDS, 2, 1);
    assert_ok(ctx, stf_data_unfreeze(ctx, frozen, NULL));
    accumulate(ctx, output, input);
    assert_ramp(ctx, output, 8, 2);
}

STF_LOOP(increment, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

static void the_first_loop_makes_room_for_its_counters(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data spare = create_ramp(ctx, WORDS, 0), x = create_words(ctx, N);
    kernel_copy(ctx, x, spare);
    submit(ctx);
    assert_ok(ctx, stf_memory_cap(ctx, counters_of(ctx).device_bytes));
    assert_ok(ctx, stf_run(ctx, increment, stf_range(N), x));
    assert_ramp(ctx, x, 1, 1);
}

/* A copy node holds on to its allocation, though the next may have the same address. */
static void copies_of_temporaries_are_patched_after_a_trim(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t words = 4 * (size_t)WORDS;
    const stf_data x = create_words(ctx, words);
    for (uint32_t round = 0; round < 4; round++) {
        const stf_counters before = counters_of(ctx);
        const stf_data temporary = create_words(ctx, words);
        iota(ctx, temporary, 0);
        host_add(ctx, temporary, round);
        kernel_copy(ctx, x, temporary);
        destroy(ctx, temporary);
        assert_ramp(ctx, x, round, 1);
        const stf_counters after = counters_of(ctx);
        assert_true(world_backend() != STF_GRAPH_BACKEND || after.misses > before.misses ||
                    after.patched_nodes == before.patched_nodes + 2);
        assert_ok(ctx, stf_memory_trim(ctx, false));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(an_allocator_provides_data_and_temporaries),
        BARE_TEST(a_bad_allocator_is_refused),
        TEST(copies_give_way_at_the_cap),
        BARE_TEST(copies_give_way_when_the_allocator_runs_out),
        TEST(copies_give_way_when_the_device_is_full),
        TEST(cached_graphs_give_up_their_temporaries),
        TEST(a_task_that_cannot_fit_names_the_largest_and_loses_nothing),
        TEST(the_first_loop_makes_room_for_its_counters),
        TEST(copies_of_temporaries_are_patched_after_a_trim),
        TEST(trimming_spares_what_only_the_device_has),
    };
    RUN_SUITE(argc, argv, tests);
}
