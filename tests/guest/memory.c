/* A context holds about the memory that it needs. */
#include "api/stream_steps.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

/* What a pool takes at a time. */
#define GRANULE (32 * MIB)
#define LARGEST (TEST_SIM ? 4 * MIB : 256 * MIB)

#if TEST_SIM

static size_t device_bytes(void) {
    return sim_usage().device_bytes;
}

static size_t pinned_bytes(void) {
    return sim_usage().host_bytes;
}

static size_t heap_bytes(void) {
    return (size_t)heap_usage().bytes;
}

#else

static size_t device_bytes(void) {
    size_t available = 0;
    size_t all = 0;
    assert_cuda(cudaMemGetInfo(&available, &all));
    return all - available;
}

/* All that is resident. */
static size_t pinned_bytes(void) {
    size_t pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_int_equal(fscanf(file, "%*u %zu", &pages),
                     1); // NOLINT(cert-err34-c): the kernel wrote it
    assert_int_equal(fclose(file), 0);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

static size_t heap_bytes(void) {
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

#endif

/* (x) */
static int do_nothing(const stf_host_call *call) {
    return call == NULL;
}

/* It stays cached while the arena grows, and must be given the arena's new address. */
static void add_through_scratch_once(stf_context *ctx, stf_data x) {
    assert_ok(ctx, stream_task(ctx, STF_CAPTURE_PURE, add_through_scratch, stf_value(uint32_t, 1),
                               stf_inout(x), stf_scratch(N * WORD)));
    submit(ctx);
}

static void growing_temporaries_hold_their_largest_size(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, N);
    uint32_t epochs = 1;
    iota(ctx, x, 0);
    submit(ctx);
    add_through_scratch_once(ctx, x);
    for (size_t size = LARGEST / 32; size <= LARGEST; size += size / 8, epochs++) {
        const stf_data grown = create_words(ctx, size / WORD);
        assert_ok(ctx, stf_fill(ctx, grown, stf_value(uint32_t, 1)));
        assert_ok(ctx, stf_stream_pure(ctx, do_nothing, stf_in(grown)));
        destroy(ctx, grown);
        submit(ctx);
        const uint64_t misses = counters_of(ctx).misses;
        add_through_scratch_once(ctx, x);
        assert_int_equal(counters_of(ctx).misses, misses);
    }
    assert_ramp(ctx, x, epochs, 1);
    assert_true(counters_of(ctx).device_bytes <= LARGEST + LARGEST / 4);
}

/* (x): checks its last word. */
static int ends_in_seven(const stf_host_call *call) {
    return stf_host_pointer(call, 0, uint32_t)[stf_host_count(call, 0) - 1] != 7;
}

static void read_on_host(stf_context *ctx, size_t size) {
    const stf_data x = create_words(ctx, size / WORD);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 7)));
    assert_ok(ctx, stf_host(ctx, ends_in_seven, stf_in(x)));
    destroy(ctx, x);
    submit(ctx);
}

static void host_copies_that_grow_and_shrink_hold_about_their_largest_size(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    read_on_host(ctx, WORD);
    const size_t before = pinned_bytes();
    size_t size = LARGEST / 32;
    for (; size <= LARGEST; size += size / 8)
        read_on_host(ctx, size);
    finish(ctx);
#if TEST_SIM
    assert_int_equal(sim_usage().allocations, 2); /* a slab, and one block */
#else
    assert_true(pinned_bytes() <= before + 2 * LARGEST);
#endif
    while ((size -= size / 8) > LARGEST / 32)
        read_on_host(ctx, size);
    finish(ctx);
    assert_true(pinned_bytes() <= before + 3 * LARGEST + GRANULE);
    assert_ok(ctx, stf_memory_trim(ctx, false));
    assert_true(pinned_bytes() <= before + (TEST_SIM ? 0 : GRANULE));
}

static void small_contexts_share_a_granule(void **state) {
    enum { CONTEXTS = 24 };
    stf_context *contexts[CONTEXTS];
#if TEST_SIM
    sim_settings()->pool_granule = GRANULE;
#endif
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    iota(ctx, create_words(ctx, N), 0);
    finish(ctx);
    const size_t before = device_bytes();
    for (int i = 0; i < CONTEXTS; i++) {
        assert_ok(NULL, stf_context_create(&contexts[i], NULL));
        const stf_data x = create_words(contexts[i], N);
        iota(contexts[i], x, 0);
        assert_ramp(contexts[i], x, 0, 1);
    }
    assert_true(device_bytes() <= before + CONTEXTS * 4 * MIB);
    for (int i = 0; i < CONTEXTS; i++)
        assert_ok(NULL, stf_context_destroy(contexts[i]));
}

static void graphs_with_conditional_nodes_do_not_pile_up(void **state) {
    struct fixture *f = *state;
    require_graphs();
    size_t early = 0;
    for (int round = 0; round < 300; round++) {
        stf_context *ctx = fixture_create_context(f, NULL);
        const stf_data x = create_ramp(ctx, N, 0);
        stf_repeat(ctx, 2) for (int task = 0; task < 8; task++) add(ctx, x, 1);
        assert_ramp(ctx, x, 16, 1);
        if (round < 100)
            early = device_bytes() > early ? device_bytes() : early;
        assert_true(device_bytes() <= early + (TEST_SIM ? 0 : GRANULE));
#if TEST_SIM
        assert_true(sim_usage().executables <= 40);
#endif
    }
}

static void wide_graphs_do_not_pile_up(void **state) {
    enum { WIDTH = 32 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_graphs();
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.disabled = true}));
    const stf_data x = create_ramp(ctx, N, 0);
    stf_data sums[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        sums[i] = create_ramp(ctx, N, 0);
    assert_ramp(ctx, x, 0, 1);
    const size_t before = device_bytes();
    for (uint32_t round = 0; round < 100; round++) {
        iota(ctx, x, 0);
        for (int i = 0; i < WIDTH; i++)
            accumulate(ctx, sums[i], x);
        assert_ramp(ctx, sums[0], 0, round + 2);
        assert_true(device_bytes() <= before + 4 * GRANULE);
#if TEST_SIM
        assert_true(sim_usage().executables <= 5);
#endif
    }
}

/* Its tasks are empty, and so cheap to run. Returns the bytes that it took to record. */
static size_t run_huge_epoch(stf_context *ctx, stf_data out) {
    static const struct blob blob;
    const size_t before = heap_bytes();
    for (int task = 0; task < 8000; task++)
        assert_ok(ctx, stf_kernel(ctx, k_store_blob, stf_grid(0, 1), stf_value(struct blob, blob),
                                  stf_inout(out)));
    const size_t taken = heap_bytes() > before ? heap_bytes() - before : 0;
    submit(ctx);
    return taken;
}

static void a_huge_epochs_buffers_are_given_back_unless_it_recurs(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, sizeof(struct blob), 0);
    assert_true(run_huge_epoch(ctx, x) > 4 * MIB);
    add(ctx, x, 1);
    submit(ctx);
    assert_true(run_huge_epoch(ctx, x) > 4 * MIB);
    add(ctx, x, 1);
    submit(ctx);
    assert_true(run_huge_epoch(ctx, x) < MIB);
    assert_ok(ctx, stf_memory_trim(ctx, false));
    assert_true(run_huge_epoch(ctx, x) > 4 * MIB);
    assert_ramp(ctx, x, 2, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(growing_temporaries_hold_their_largest_size),
        TEST(host_copies_that_grow_and_shrink_hold_about_their_largest_size),
        TEST(small_contexts_share_a_granule),
        TEST(graphs_with_conditional_nodes_do_not_pile_up),
        TEST(wide_graphs_do_not_pile_up),
        TEST(a_huge_epochs_buffers_are_given_back_unless_it_recurs),
    };
    RUN_SUITE(argc, argv, tests);
}
