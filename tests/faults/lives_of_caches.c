/* Whole programs about what a context holds on to: cached graphs and device memory. */
#include "moves.h"

enum { WIDTH = 66, TRIAL_START = 8, TRIAL_EPOCHS = 9 };

LIFE(variants_and_eviction) {
    begin_context(life);
    ATTEMPT(life, stf_cache_configure(life->ctx, &(stf_cache_params){.max_entries = 1}));
    add_array(life, MEMORY_DEVICE, 1);
    add_array(life, MEMORY_DEVICE, 1);
    for (life->first_target = 0; life->first_target < 9; life->first_target++)
        run_epoch(life, MOVES(by_kernel), 1);
    if (!life->trial->fired && world_backend() == STF_GRAPH_BACKEND)
        assert_true(counters_of(life->ctx).instantiations > counters_of(life->ctx).misses);
    run_epoch(life, MOVES(by_host_task), 1);
    run_epoch(life, MOVES(by_copies), 1);
    assert_counted(life, evictions);
    destroy_array(life, &life->arrays[1]);
    ATTEMPT(life, stf_cache_flush(life->ctx));
    end_context(life);
}

LIFE(refused_patches_and_no_cache) {
    sim_settings()->refusal_percent = 100;
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_pure_stream, by_kernel), 1);
    run_epoch(life, MOVES(by_pure_stream, by_kernel), 2);
    ATTEMPT(life, stf_cache_configure(life->ctx, &(stf_cache_params){.disabled = true}));
    run_epoch(life, MOVES(by_host_task), 1);
    run_epoch(life, MOVES(by_host_task), 1);
    end_context(life);
}

static stf_status by_wide_epoch(struct life *life, struct operand x, uint32_t amount) {
    for (int i = 0; i < WIDTH; i++)
        (void)stf_kernel(life->ctx, k_nothing, stf_grid(1, 1));
    return by_kernel(life, x, amount);
}

static void run_wide(struct life *life, int epochs) {
    for (int epoch = 0; epoch < epochs; epoch++) {
        run_epoch(life, MOVES(by_wide_epoch), 1);
        ATTEMPT(life, stf_wait(life->ctx));
    }
}

LIFE(a_trial_of_lanes) {
    require_graphs();
    pause_failures(life);
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_wide(life, TRIAL_START);
    resume_failures(life);
    run_wide(life, TRIAL_EPOCHS);
    assert_counted(life, laned_epochs);
    end_context(life);
}

/* There is room for two arrays, so each epoch must drop the copy of one that has been read. */
LIFE(a_cap_and_trimming) {
    begin_context(life);
    ATTEMPT(life, stf_memory_cap(life->ctx, 2 * N * WORD + 300));
    add_array(life, MEMORY_PAGEABLE, 1);
    add_array(life, MEMORY_PINNED, 1);
    add_array(life, OWNED, 1);
    for (life->first_target = 0; life->first_target < 3; life->first_target++) {
        run_epoch(life, MOVES(by_fill), 1);
        read_arrays(life);
    }
    assert_true(life->trial->fired ||
                counters_of(life->ctx).peak_device_bytes <= 2 * N * WORD + 300);
    ATTEMPT(life, stf_memory_trim(life->ctx, true));
    ATTEMPT(life, stf_memory_cap(life->ctx, 0));
    run_epoch(life, MOVES(by_fill, by_host_task), 1);
    ATTEMPT(life, stf_memory_trim(life->ctx, false));
    end_context(life);
}

/* There is room for a move's array and its temporaries, and not for all the arrays. */
LIFE(spilling) {
    begin_context(life);
    ATTEMPT(life, stf_memory_cap(life->ctx, 1600));
    for (int i = 0; i < MAX_ARRAYS; i++)
        add_array(life, i % 3 == 2 ? OWNED : i % 3 == 1 ? MEMORY_PINNED : MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(by_kernel, by_fill), 1);
    for (uint32_t amount = 1; amount <= 2; amount++)
        run_epoch(life, MOVES(by_tiles, by_repeat, by_kernel, by_copies, by_fill, by_if), amount);
    assert_counted(life, spill_epochs);
    for (life->first_target = 0; life->first_target < MAX_ARRAYS; life->first_target++)
        run_epoch(life, MOVES(by_kernel), 1);
    read_arrays(life);
    end_context(life);
}

struct ledger {
    struct life *life;
    size_t held;
};

static void *allocate(void *user, size_t size, int device, struct CUstream_st *stream) {
    struct ledger *ledger = user;
    void *memory = NULL;
    (void)device;
    if (cudaMallocAsync(&memory, size, stream) == cudaSuccess) {
        ledger->held += size;
        return memory;
    }
    (void)cudaGetLastError();
    ledger->life->allocator_refused = true;
    return NULL;
}

static void release(void *user, void *memory, size_t size, int device, struct CUstream_st *stream) {
    (void)device;
    ((struct ledger *)user)->held -= size;
    if (cudaFreeAsync(memory, stream) != cudaSuccess) /* which frees all the same */
        (void)cudaGetLastError();
}

LIFE(the_callers_allocator) {
    struct ledger ledger = {.life = life};
    life->params.allocator =
        &(stf_allocator){.allocate = allocate, .release = release, .user = &ledger};
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    struct array *owned = add_array(life, OWNED, 1);
    run_epoch(life, MOVES(by_fill, by_captured_stream), 1);
    run_epoch(life, MOVES(by_reduction, by_kernel), 1);
    destroy_array(life, owned);
    ATTEMPT(life, stf_memory_trim(life->ctx, true));
    end_context(life);
    assert_int_equal(ledger.held, 0);
}

LIFE(a_shared_cache_is_handed_on) {
    const stf_status made = stf_shared_cache_create(&life->params.shared_cache);
    check_bare_status(life, made);
    assert_int_equal(made == STF_OK, life->params.shared_cache != NULL);
    for (uint32_t call = 1; call <= 2; call++) {
        begin_context(life);
        add_array(life, MEMORY_PAGEABLE, 1);
        run_epoch(life, MOVES(by_fill, by_host_task), call);
        if (call == 2)
            assert_counted(life, hits);
        end_context(life);
    }
    check_bare_status(life, stf_shared_cache_destroy(life->params.shared_cache));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(variants_and_eviction),
        SWEEP_TEST(refused_patches_and_no_cache),
        SWEEP_TEST(a_trial_of_lanes),
        SWEEP_TEST(a_cap_and_trimming),
        SWEEP_TEST(spilling),
        SWEEP_TEST(the_callers_allocator),
        SWEEP_TEST(a_shared_cache_is_handed_on),
    };
    RUN_SUITE(argc, argv, tests);
}
