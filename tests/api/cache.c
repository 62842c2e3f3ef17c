/* The cache's limits and controls, and the memory that a long run holds. */
#include "steps.h"

#define MIB ((size_t)1 << 20)

struct level {
    int64_t heap, device, pinned;
};

/* On a GPU only device memory can be read, and other processes move it. Nothing can on the host. */
static struct level level_now(stf_context *ctx) {
    if (ctx)
        finish(ctx);
#if TEST_SIM
    const struct sim_usage usage = sim_usage();
    return (struct level){heap_usage().bytes, (int64_t)usage.device_bytes,
                          (int64_t)usage.host_bytes};
#else
    size_t available = 0;
    size_t total = 0;
    if (world_has_cuda())
        assert_cuda(cudaMemGetInfo(&available, &total));
    return (struct level){.device = (int64_t)(total - available)};
#endif
}

static void assert_no_growth(struct level before, struct level after) {
    assert_true(after.heap <= before.heap + 4096);
    assert_true(after.pinned <= before.pinned);
    assert_true(after.device <= before.device + (TEST_SIM ? 0 : 256 * (int64_t)MIB));
}

/* A word that is zero, and valid on the device. */
static stf_data create_counter(stf_context *ctx) {
    stf_data counter = create_words(ctx, 1);
    iota(ctx, counter, 0);
    submit(ctx);
    assert_ok(ctx, stf_cache_flush(ctx));
    return counter;
}

static void configure(stf_context *ctx, stf_cache_params params) {
    assert_ok(ctx, stf_cache_configure(ctx, &params));
}

static bool shape_hits(stf_context *ctx, stf_data counter, unsigned number) {
    const uint64_t hits = counters_of(ctx).hits;
    run_shape(ctx, counter, number);
    return counters_of(ctx).hits != hits;
}

static void ten_thousand_structures_pass_through_a_small_cache(void **state) {
    enum { SHAPES = 10000, CAPACITY = 8 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_counter(ctx);
    configure(ctx, (stf_cache_params){.max_entries = CAPACITY});
    struct level early = {0};
    for (unsigned number = 0; number < SHAPES; number++) {
        run_shape(ctx, counter, number);
        if (number == 500)
            early = level_now(ctx);
    }
    assert_no_growth(early, level_now(ctx));
    assert_int_equal(read_word(ctx, counter), SHAPES);
    const stf_counters counters = counters_of(ctx);
    assert_int_equal(counters.hits, 0);
    assert_int_equal(counters.cache_entries, CAPACITY);
    assert_int_equal(counters.evictions + counters.in_order_epochs, SHAPES - CAPACITY);
}

static void a_cycle_hits_up_to_the_capacity(void **state) {
    static const unsigned capacities[] = {1, 4, 15};
    for (size_t i = 0; i < 2 * COUNT_OF(capacities); i++) {
        const unsigned cycle = capacities[i / 2] + i % 2;
        stf_context *ctx = ((struct fixture *)*state)->ctx;
        stf_data counter = create_counter(ctx);
        configure(ctx, (stf_cache_params){.max_entries = capacities[i / 2]});
        for (unsigned step = 0; step < 3 * cycle; step++)
            assert_int_equal(shape_hits(ctx, counter, step % cycle),
                             step >= cycle && step % cycle >= i % 2);
        assert_int_equal(read_word(ctx, counter), 3 * cycle);
    }
}

static void the_least_recently_used_entry_goes(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_counter(ctx);
    configure(ctx, (stf_cache_params){.max_entries = 3});
    const char *shapes = "abcadcabbd";
    const char *hits = "...+.++...";
    for (size_t i = 0; shapes[i]; i++)
        assert_int_equal(shape_hits(ctx, counter, (unsigned)shapes[i]), hits[i] == '+');
    assert_string_equal(stf_cache_miss_reason(ctx), "this structure was evicted from the cache");
}

static void the_byte_limit_evicts_all_but_the_newest(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_counter(ctx);
    run_shape(ctx, counter, 0);
    const uint64_t each = counters_of(ctx).cache_bytes;
    assert_true(each > 0);
    configure(ctx, (stf_cache_params){.max_bytes = 3 * each + each / 2});
    for (unsigned number = 1; number < 6; number++)
        run_shape(ctx, counter, number);
    assert_int_equal(counters_of(ctx).cache_entries, 3);
    assert_int_equal(counters_of(ctx).cache_bytes, 3 * each);

    configure(ctx, (stf_cache_params){.max_bytes = 1});
    assert_int_equal(counters_of(ctx).cache_entries, 1);
    assert_true(shape_hits(ctx, counter, 5));
    assert_false(shape_hits(ctx, counter, 6));
    assert_true(shape_hits(ctx, counter, 6));
    assert_int_equal(counters_of(ctx).evictions, 6);
}

static void switched_off_it_keeps_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_counter(ctx);
    run_shape(ctx, counter, 0);
    configure(ctx, (stf_cache_params){.disabled = true});
    for (int i = 0; i < 3; i++) {
        assert_int_equal(counters_of(ctx).cache_entries, 0);
        assert_int_equal(counters_of(ctx).cache_bytes, 0);
        assert_false(shape_hits(ctx, counter, 0));
        assert_string_equal(stf_cache_miss_reason(ctx), "the cache is off");
    }
    assert_ok(ctx, stf_cache_configure(ctx, NULL));
    assert_false(shape_hits(ctx, counter, 0));
    assert_true(shape_hits(ctx, counter, 0));
    assert_int_equal(read_word(ctx, counter), 6);
}

static void bad_settings_are_refused_and_the_old_ones_stay(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_counter(ctx);
    run_shape(ctx, counter, 0);
    const stf_cache_params many = {.disabled = true, .max_variants = 17};
    const stf_cache_params reserved = {.disabled = true, .reserved[5] = 1};
    assert_status(ctx, stf_cache_configure(ctx, &many), STF_ERROR_TOO_LARGE);
    assert_message(ctx, "max_variants is 17");
    assert_status(ctx, stf_cache_configure(ctx, &reserved), STF_ERROR_INVALID_ARGUMENT);
    assert_true(shape_hits(ctx, counter, 0));
}

static void flushing_drops_graphs_and_keeps_pending_tasks(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    for (int epoch = 0; epoch < 3; epoch++) {
        host_add(ctx, x, 1);
        add(ctx, x, 1);
        assert_ok(ctx, stf_cache_flush(ctx));
        const stf_counters counters = counters_of(ctx);
        assert_int_equal(counters.cache_entries + counters.cache_bytes + counters.evictions, 0);
        assert_int_equal(counters.pending_tasks, 2);
        assert_false(submit_hits(ctx));
        assert_string_equal(stf_cache_miss_reason(ctx), "the cache is empty");
    }
    assert_ramp(ctx, x, 6, 1);
}

/* Large enough on a GPU for a leak to stand out. */
static size_t large(void) {
    return (world() == WORLD_GPU ? 16 * MIB : 16 * 1024) / WORD;
}

static void data_kept_from_every_epoch_stays_intact_and_is_freed_at_teardown(void **state) {
    enum { EPOCHS = 100 };
    struct fixture *f = *state;
    (void)read_word(f->ctx, create_counter(f->ctx)); /* the process keeps a little pinned memory */
    assert_ok(NULL, fixture_destroy_context(f));
    const struct level baseline = level_now(NULL);

    stf_context *ctx = fixture_create_context(f, NULL);
    stf_data sum = create_words(ctx, N);
    stf_data kept[EPOCHS];
    iota(ctx, sum, 0);
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++) {
        stf_data temporary = create_words(ctx, N);
        kept[epoch] = create_words(ctx, N);
        assert_ok(ctx, stf_fill(ctx, temporary, stf_value(uint32_t, epoch)));
        accumulate(ctx, sum, temporary);
        kernel_copy(ctx, kept[epoch], sum);
        iota(ctx, create_words(ctx, large() / 2), 0);
        destroy(ctx, temporary);
        submit(ctx);
    }
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++)
        assert_ramp(ctx, kept[epoch], epoch * (epoch + 1) / 2, 1);
    assert_ok(NULL, fixture_destroy_context(f));

    /* All that stays is graphs whose end would wait for the device, until memory is asked for. */
    struct level ended = level_now(NULL);
#if TEST_SIM
    ended.device -= (int64_t)sim_usage().executable_bytes;
#endif
    assert_no_growth(baseline, ended);
    ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_memory_trim(ctx, false));
    assert_ok(NULL, fixture_destroy_context(f));
    assert_no_growth(baseline, level_now(NULL));
}

static void memory_levels_off_while_data_come_and_go(void **state) {
    enum { EPOCHS = 100 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    /* The pool repeats addresses, and a variant for them could be built at any time. */
    configure(ctx, (stf_cache_params){.max_variants = 1});
    stf_data previous = create_words(ctx, large());
    iota(ctx, previous, 0);
    struct level early = {0};
    for (unsigned epoch = 0; epoch < EPOCHS; epoch++) {
        stf_data temporary = create_words(ctx, large());
        stf_data next = create_words(ctx, large());
        stf_data on_host = create_words(ctx, N);
        kernel_copy(ctx, temporary, previous);
        add(ctx, temporary, 1);
        kernel_copy(ctx, next, temporary);
        iota(ctx, on_host, 0);
        host_add(ctx, on_host, epoch);
        destroy(ctx, on_host);
        destroy(ctx, temporary);
        destroy(ctx, previous);
        previous = next;
        finish(ctx);
        if (epoch == EPOCHS / 2)
            early = level_now(ctx);
    }
    assert_no_growth(early, level_now(ctx));
    assert_ramp(ctx, previous, EPOCHS, 1);
}

static void cached_graphs_share_their_temporaries_and_flushing_returns_them(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data counter = create_counter(ctx);
    const struct level empty = level_now(ctx);
    const size_t bytes = 4 * large() * WORD + MIB;
    for (unsigned number = 0; number < 16; number++) {
        stf_data temporary = stf_data_create(ctx, bytes, 1);
        assert_ok(ctx, stf_fill(ctx, temporary, stf_value(char, 0)));
        destroy(ctx, temporary);
        run_shape(ctx, counter, number);
    }
    assert_int_equal(counters_of(ctx).cache_entries, 16);
    assert_true(level_now(ctx).device < empty.device + 8 * (int64_t)bytes);
    assert_ok(ctx, stf_cache_flush(ctx));
    assert_no_growth(empty, level_now(ctx));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(ten_thousand_structures_pass_through_a_small_cache),
        TEST(a_cycle_hits_up_to_the_capacity),
        TEST(the_least_recently_used_entry_goes),
        TEST(the_byte_limit_evicts_all_but_the_newest),
        TEST(switched_off_it_keeps_nothing),
        TEST(bad_settings_are_refused_and_the_old_ones_stay),
        TEST(flushing_drops_graphs_and_keeps_pending_tasks),
        TEST(data_kept_from_every_epoch_stays_intact_and_is_freed_at_teardown),
        TEST(memory_levels_off_while_data_come_and_go),
        TEST(cached_graphs_share_their_temporaries_and_flushing_returns_them),
    };
    RUN_SUITE(argc, argv, tests);
}
