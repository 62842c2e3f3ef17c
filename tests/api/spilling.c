/* Data that do not fit on the device: within an epoch, across epochs, and what bounds them. */
#include "stream_steps.h"
#include "support/places.h"

enum { WORDS = 1 << 15, BYTES = WORDS * sizeof(uint32_t), TILES = 16, SLACK = 4096 };

static stf_context *capped_at(void **state, size_t tiles) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_memory_cap(ctx, tiles * BYTES + SLACK));
    return ctx;
}

static void create_all(stf_context *ctx, stf_data *data) {
    for (uint32_t i = 0; i < TILES; i++)
        data[i] = create_ramp(ctx, WORDS, i * WORDS);
}

static stf_data split_all(stf_context *ctx, stf_data whole, stf_data *tiles) {
    const stf_tiles split = stf_data_split(ctx, whole, WORDS, 0, 0, 0);
    for (size_t i = 0; i < TILES; i++)
        tiles[i] = stf_tile(ctx, split, i, 0, 0, 0);
    return whole;
}

static void add_to_all(stf_context *ctx, const stf_data *data, uint32_t a) {
    for (size_t i = 0; i < TILES; i++)
        add(ctx, data[i], a);
}

static void check_all(stf_context *ctx, const stf_data *data, uint32_t added) {
    for (uint32_t i = 0; i < TILES; i++)
        assert_ramp(ctx, data[i], i * WORDS + added, 1);
}

static uint64_t tiles_loaded(stf_context *ctx, stf_counters before) {
    return (counters_of(ctx).spill_in_bytes - before.spill_in_bytes) / BYTES;
}

/* Of 12 places, four are for the tiles that pass through. */
static void a_sweep_keeps_what_it_can_and_is_a_hit(void **state) {
    stf_context *ctx = capped_at(state, 12);
    stf_data data[TILES];
    create_all(ctx, data);
    for (int epoch = 0; epoch < 5; epoch++) {
        const stf_counters before = counters_of(ctx);
        add_to_all(ctx, data, 1);
        assert_int_equal(submit_hits(ctx), epoch >= 2);
        assert_int_equal(tiles_loaded(ctx, before), 8);
        assert_int_equal(counters_of(ctx).spill_out_bytes - before.spill_out_bytes, 8 * BYTES);
    }
    check_all(ctx, data, 5);
    assert_int_equal(counters_of(ctx).spill_epochs, 5);
    assert_true(counters_of(ctx).peak_device_bytes <= 12 * BYTES + SLACK);
}

/* Evicting the least recently used would load all 64. */
static void tiles_of_one_datum_make_way_for_those_needed_sooner(void **state) {
    stf_context *ctx = capped_at(state, 12);
    stf_data tiles[TILES];
    for (enum memory_kind kind = MEMORY_PAGEABLE; kind <= MEMORY_PINNED; kind++) {
        const stf_counters before = counters_of(ctx);
        const stf_data whole =
            split_all(ctx, wrap_ramp(*state, kind, (size_t)TILES * WORDS, 0), tiles);
        for (int pass = 0; pass < 4; pass++)
            add_to_all(ctx, tiles, 1);
        assert_ramp(ctx, whole, 4, 1);
        assert_in_range(tiles_loaded(ctx, before), TILES + 3 * 4, TILES + 3 * 8);
        destroy(ctx, whole);
    }
}

static void what_is_only_read_or_only_written_goes_one_way(void **state) {
    stf_context *ctx = capped_at(state, 3);
    stf_data from[TILES], to[TILES];
    create_all(ctx, from);
    for (size_t i = 0; i < TILES; i++)
        kernel_copy(ctx, to[i] = create_words(ctx, WORDS), from[i]);
    submit(ctx);
    assert_int_equal(counters_of(ctx).spill_in_bytes, TILES * BYTES);
    assert_int_equal(counters_of(ctx).spill_out_bytes, TILES * BYTES);
    check_all(ctx, to, 0);
}

static void temporaries_spill_only_while_they_are_needed(void **state) {
    stf_context *ctx = capped_at(state, 6);
    const stf_data total = create_words(ctx, WORDS);
    for (int epoch = 0; epoch < 3; epoch++) {
        assert_ok(ctx, stf_fill(ctx, total, stf_value(uint32_t, 0)));
        for (int round = 0; round < 4; round++) {
            stf_data terms[TILES];
            for (uint32_t i = 0; i < TILES; i++)
                iota(ctx, terms[i] = create_words(ctx, WORDS), i);
            for (size_t i = TILES; i-- > 0;) {
                accumulate(ctx, total, terms[i]);
                destroy(ctx, terms[i]);
            }
        }
        assert_int_equal(submit_hits(ctx), epoch != 0);
        assert_ramp(ctx, total, 2 * TILES * (TILES - 1), 4 * TILES);
    }
    assert_true(counters_of(ctx).pinned_bytes < (TILES + 6) * BYTES);
}

static void a_repeat_keeps_its_residents_for_any_count(void **state) {
    stf_context *ctx = capped_at(state, 12);
    stf_data tiles[TILES];
    const stf_data whole = split_all(ctx, create_ramp(ctx, (size_t)TILES * WORDS, 0), tiles);
    static const uint32_t counts[] = {3, 0, 1, 40};
    for (uint32_t i = 0, added = 0; i < COUNT_OF(counts); i++) {
        const stf_counters before = counters_of(ctx);
        stf_repeat(ctx, counts[i]) add_to_all(ctx, tiles, 1);
        assert_int_equal(submit_hits(ctx), i != 0);
        assert_int_equal(tiles_loaded(ctx, before), 8 + 8 * counts[i]);
        assert_ramp(ctx, whole, added += counts[i], 1);
    }
}

/* Both temporaries go to the host, and `brief` is dead before `lasting` first does. */
static void a_temporary_keeps_its_staging_from_one_iteration_to_the_next(void **state) {
    stf_context *ctx = capped_at(state, 2);
    const stf_data total = create_ramp(ctx, WORDS, 0), other = create_ramp(ctx, 2 * WORDS, 0);
    const stf_data lasting = create_words(ctx, WORDS), brief = create_words(ctx, WORDS);
    const stf_data is_first = create_ramp(ctx, 1, 1);
    stf_repeat(ctx, 2) {
        iota(ctx, brief, 1000);
        add(ctx, other, 1);
        accumulate(ctx, total, brief);
        stf_if(ctx, is_first) iota(ctx, lasting, 7);
        multiply(ctx, is_first, 0);
        accumulate(ctx, total, lasting);
    }
    destroy(ctx, brief);
    destroy(ctx, lasting);
    assert_ramp(ctx, total, 2 * 1007, 5);
}

static void host_tasks_see_and_change_tiles_that_spill(void **state) {
    stf_context *ctx = capped_at(state, 4);
    stf_data tiles[TILES];
    const stf_data whole = split_all(ctx, create_ramp(ctx, (size_t)TILES * WORDS, 0), tiles);
    stf_repeat(ctx, 2) {
        for (size_t i = 0; i < TILES; i++) {
            add(ctx, tiles[i], 1);
            host_add(ctx, tiles[i], 10);
        }
        host_add(ctx, whole, 100);
        add_to_all(ctx, tiles, 1000);
    }
    assert_ramp(ctx, whole, 2222, 1);
}

static void a_kernel_can_step_into_a_neighbour_that_it_names(void **state) {
    stf_context *ctx = capped_at(state, 5);
    stf_data tiles[TILES];
    const stf_data whole = split_all(ctx, create_ramp(ctx, (size_t)TILES * WORDS, 0), tiles);
    for (size_t i = TILES; i-- > 0;)
        add(ctx, tiles[i], 1);
    for (size_t i = 0; i < TILES; i += 2)
        assert_ok(ctx, stf_kernel(ctx, k_add_across, stf_grid_for(WORDS, 64),
                                  stf_value(size_t, 2 * (size_t)WORDS), stf_value(uint32_t, 5),
                                  stf_inout(tiles[i]), stf_inout(tiles[i + 1])));
    assert_ramp(ctx, whole, 6, 1);
}

static void tiles_with_gaps_spill_with_their_band(void **state) {
    enum { SIDE = 512, PIECE = 64, BAND = SIDE * PIECE * WORD };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_memory_cap(ctx, 2 * BAND));
    uint32_t *memory = alloc_ramp(*state, MEMORY_PINNED, (size_t)SIDE * SIDE, 0);
    const stf_data whole = stf_data_wrap_shape(ctx, memory, stf_shape_2d(SIDE, SIDE, WORD));
    const stf_tiles tiles = stf_data_split(ctx, whole, PIECE, PIECE, 0, 0);
    const stf_data rows = stf_tile(ctx, stf_data_split(ctx, whole, PIECE, 0, 0, 0), 0, 0, 0, 0);
    assert_ok(ctx, stf_fill(ctx, rows, stf_value(uint32_t, 1)));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "split only the slowest index");
    for (size_t k = 0; k < SIDE / PIECE; k++)
        assert_ok(ctx, stf_fill(ctx, stf_tile(ctx, tiles, k, k, 0, 0), stf_value(uint32_t, 7)));
    destroy(ctx, whole);
    for (uint32_t i = 0; i < SIDE * SIDE; i++)
        assert_int_equal(memory[i], i % SIDE / PIECE == i / SIDE / PIECE ? 7 : i);
    assert_int_equal(counters_of(ctx).spill_in_bytes, SIDE * SIDE * WORD);
}

STF_LOOP(add_into, (i), (STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)), { *y += x; });

static void loops_run_unfused_if_their_kernel_would_not_fit(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data data[TILES];
    create_all(ctx, data);
    const stf_data total = create_ramp(ctx, WORDS, 0);
    assert_ok(ctx, stf_run(ctx, add_into, stf_range(WORDS), data[0], total));
    submit(ctx);
    assert_ok(ctx, stf_memory_cap(ctx, counters_of(ctx).device_bytes + SLACK));
    for (size_t i = 1; i < TILES; i++)
        assert_ok(ctx, stf_run(ctx, add_into, stf_range(WORDS), data[i], total));
    assert_ramp(ctx, total, TILES * (TILES - 1) / 2 * WORDS, TILES + 1);
    assert_int_equal(counters_of(ctx).fused_loops, 0);
}

/* Once their period is known, those that are needed last go, so about half stay. */
static void data_that_epochs_use_in_turn_make_way(void **state) {
    stf_context *ctx = capped_at(state, TILES / 2);
    stf_data data[TILES];
    create_all(ctx, data);
    uint64_t before = 0;
    for (int round = 0; round < 6; round++) {
        before = counters_of(ctx).spill_out_bytes;
        for (size_t i = 0; i < TILES; i++) {
            add(ctx, data[i], 1);
            submit(ctx);
        }
    }
    assert_in_range((counters_of(ctx).spill_out_bytes - before) / BYTES, TILES / 2, TILES / 2 + 2);
    assert_int_equal(counters_of(ctx).spill_epochs, 0);
    assert_int_equal(counters_of(ctx).evictions, 0);
    check_all(ctx, data, 6);
}

static void frozen_data_stay_and_a_freeze_makes_room(void **state) {
    stf_context *ctx = capped_at(state, 2);
    stf_data data[TILES];
    stf_view first, second;
    create_all(ctx, data);
    assert_ok(ctx, stf_data_freeze(ctx, stf_in(data[0]), NULL, &first));
    for (size_t i = 1; i < TILES; i++)
        accumulate(ctx, data[i], data[0]);
    submit(ctx);
    add(ctx, data[2], 1);
    submit(ctx);
    assert_ok(ctx, stf_data_freeze(ctx, stf_in(data[1]), NULL, &second));
    assert_memory_ramp(first.ptr, WORDS, 0, 1);
    assert_memory_ramp(second.ptr, WORDS, WORDS, 2);
    add(ctx, data[3], 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "its data need 131072 bytes of device memory at once, and 4096 can be had");
    assert_ok(ctx, stf_data_unfreeze(ctx, data[0], NULL));
    assert_ok(ctx, stf_data_unfreeze(ctx, data[1], NULL));
    assert_ramp(ctx, data[2], 2 * WORDS + 1, 2);
}

static void pinned_memory_is_bounded_and_nothing_is_lost(void **state) {
    stf_context *ctx = capped_at(state, 4);
    assert_ok(ctx, stf_memory_spill_cap(ctx, 6 * BYTES));
    stf_data data[TILES];
    uint32_t made = 0;
    for (stf_status status = STF_OK; status == STF_OK; made += status == STF_OK) {
        iota(ctx, data[made] = create_words(ctx, WORDS), made * WORDS);
        status = stf_submit(ctx);
    }
    assert_int_equal(made, 10);
    assert_message(ctx, "stf_memory_spill_cap allows 786432");
    assert_int_equal(counters_of(ctx).pinned_bytes, 6 * BYTES);

    assert_ok(ctx, stf_memory_spill_cap(ctx, 0));
    for (; made < TILES; made++)
        iota(ctx, data[made] = create_words(ctx, WORDS), made * WORDS);
    check_all(ctx, data, 0);
}

static void an_epoch_that_needs_too_much_pinned_memory_moves_nothing(void **state) {
    stf_context *ctx = capped_at(state, 4);
    assert_ok(ctx, stf_memory_spill_cap(ctx, 6 * BYTES));
    const stf_data kept = create_words(ctx, WORDS);
    iota(ctx, kept, 3);
    submit(ctx);
    for (size_t i = 0; i < TILES; i++)
        kernel_copy(ctx, create_words(ctx, WORDS), kept);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
    assert_message(ctx, "bytes of pinned host memory");
    assert_int_equal(counters_of(ctx).pinned_bytes, 0);
    assert_ramp(ctx, kept, 3, 1);
}

static void a_task_that_can_never_fit_leaves_other_data_on_the_device(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data kept = create_words(ctx, WORDS);
    iota(ctx, kept, 3);
    submit(ctx);
    size_t free_bytes = 0, total_bytes = 0;
    assert_cuda(cudaMemGetInfo(&free_bytes, &total_bytes));
    const stf_data huge = stf_data_create(ctx, 2 * total_bytes, 1);
    for (size_t cap = 0; cap <= 4 * BYTES; cap += 4 * BYTES) {
        assert_ok(ctx, stf_memory_cap(ctx, cap));
        assert_ok(ctx, stf_fill(ctx, huge, stf_value(char, 0)));
        assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
        assert_message(ctx, "bytes of device memory at once");
        assert_int_equal(counters_of(ctx).spill_out_bytes, 0);
        assert_status(ctx, stf_data_freeze(ctx, stf_out(huge), NULL, &(stf_view){0}),
                      STF_ERROR_OUT_OF_MEMORY);
        assert_int_equal(counters_of(ctx).spill_out_bytes, 0);
    }
    assert_ramp(ctx, kept, 3, 1);
}

static void checking_passes_over_a_task_with_no_threads(void **state) {
    stf_context *ctx = capped_at(state, 2);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    stf_data tiles[TILES];
    const stf_data whole = split_all(ctx, create_ramp(ctx, (size_t)TILES * WORDS, 0), tiles);
    add_to_all(ctx, tiles, 1);
    assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid_for(0, 64), stf_value(size_t, 0),
                              stf_in(tiles[TILES - 1]), stf_out(tiles[0])));
    assert_ramp(ctx, whole, 1, 1);
}

static void checking_starts_data_that_spill_as_zeros(void **state) {
    stf_context *ctx = capped_at(state, 2);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = true}));
    stf_data data[TILES];
    create_all(ctx, data);
    const stf_data lasting = create_words(ctx, WORDS), temporary = create_words(ctx, WORDS);
    const stf_data fresh[] = {lasting, temporary};
    for (size_t i = 0; i < COUNT_OF(fresh); i++) {
        add_to_all(ctx, data, 1);
        assert_ok(ctx, stf_kernel(ctx, k_iota, stf_grid(1, 64), stf_value(size_t, 1),
                                  stf_value(uint32_t, 0), stf_out(fresh[i])));
    }
    accumulate(ctx, data[0], temporary);
    destroy(ctx, temporary);
    assert_ramp(ctx, lasting, 0, 0);
    check_all(ctx, data, 2);
}

static struct { size_t held, room; } ledger;

static void *allocate(void *user, size_t size, int device, struct CUstream_st *stream) {
    (void)user, (void)device;
    void *memory = NULL;
    if (ledger.held + size > ledger.room)
        return NULL;
    assert_cuda(cudaMallocAsync(&memory, size, stream));
    ledger.held += size;
    return memory;
}

static void release(void *user, void *memory, size_t size, int device, struct CUstream_st *stream) {
    (void)user, (void)device;
    ledger.held -= size;
    assert_cuda(cudaFreeAsync(memory, stream));
}

static void sweep_until_it_hits(stf_context *ctx, size_t words, size_t least_peak) {
    stf_data data[TILES];
    for (uint32_t i = 0; i < TILES; i++)
        iota(ctx, data[i] = create_words(ctx, words), i);
    for (int epoch = 0; epoch < 5; epoch++) {
        add_to_all(ctx, data, 1);
        assert_true(submit_hits(ctx) || epoch < 3);
    }
    for (uint32_t i = 0; i < TILES; i++)
        assert_ramp(ctx, data[i], i + 5, 1);
    assert_true(counters_of(ctx).device_bytes >= least_peak);
    assert_int_equal(counters_of(ctx).spill_epochs, 5);
    assert_int_equal(stf_error_status(ctx), STF_OK);
}

static void an_allocator_that_runs_out_makes_the_epoch_spill(void **state) {
    const stf_allocator allocator = {.allocate = allocate, .release = release};
    ledger.held = 0;
    ledger.room = 10 * BYTES;
    sweep_until_it_hits(
        fixture_create_context(*state, &(stf_context_params){.allocator = &allocator}), WORDS,
        8 * BYTES);
    assert_ok(NULL, fixture_destroy_context(*state));
    assert_int_equal(ledger.held, 0);
}

static void a_full_device_makes_the_epoch_spill(void **state) {
    const size_t bytes = (size_t)(TEST_SIM ? 1 : 64) << 20;
    size_t free_bytes = 0, total_bytes = 0;
    void *ballast = NULL;
#if TEST_SIM
    sim_settings()->device_bytes = 32 << 20;
#endif
    stf_context *ctx = fixture_create_context(*state, NULL);
    assert_cuda(cudaMemGetInfo(&free_bytes, &total_bytes));
    assert_cuda(cudaMalloc(&ballast, free_bytes - 12 * bytes));
    sweep_until_it_hits(ctx, bytes / WORD, 6 * bytes);

    assert_cuda(cudaFree(ballast));
    for (size_t i = 0; i < TILES; i++)
        iota(ctx, create_words(ctx, bytes / WORD), 0);
    submit(ctx);
    assert_int_equal(counters_of(ctx).spill_epochs, 5);
}

/* A failure has left it unwritten, and with memory on another device. */
static void a_temporary_that_was_on_several_devices_spills(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_data spoilt = create_words(ctx, WORDS);
    stf_on(ctx, stf_place_device(1)) {
        iota(ctx, spoilt, 0);
        assert_ok(ctx, stream_task(ctx, STF_CAPTURE_NEVER, return_value, stf_value(int, 1),
                                   stf_inout(spoilt)));
    }
    assert_status(ctx, stf_submit(ctx), STF_ERROR_STREAM_TASK);

    stf_data tiles[TILES];
    const stf_data whole = split_all(ctx, create_ramp(ctx, (size_t)TILES * WORDS, 0), tiles);
    capped_at(state, 4);
    assert_ok(ctx, stf_fill(ctx, spoilt, stf_value(uint32_t, 3)));
    for (size_t i = 0; i < TILES; i++) {
        stf_repeat(ctx, 1) accumulate(ctx, tiles[i], spoilt);
    }
    destroy(ctx, spoilt);
    assert_ramp(ctx, whole, 3, 1);
}

static void a_trim_gives_the_window_back(void **state) {
    stf_context *ctx = capped_at(state, 3);
    stf_data data[TILES];
    create_all(ctx, data);
    for (int epoch = 0; epoch < 3; epoch++) {
        add_to_all(ctx, data, 1);
        assert_int_equal(submit_hits(ctx), epoch != 0);
        assert_int_equal(counters_of(ctx).device_bytes, 3 * BYTES);
        assert_ok(ctx, stf_memory_trim(ctx, false));
        assert_int_equal(counters_of(ctx).device_bytes, 0);
    }
    check_all(ctx, data, 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_sweep_keeps_what_it_can_and_is_a_hit),
        TEST(tiles_of_one_datum_make_way_for_those_needed_sooner),
        TEST(what_is_only_read_or_only_written_goes_one_way),
        TEST(temporaries_spill_only_while_they_are_needed),
        TEST(a_repeat_keeps_its_residents_for_any_count),
        TEST(a_temporary_keeps_its_staging_from_one_iteration_to_the_next),
        TEST(host_tasks_see_and_change_tiles_that_spill),
        TEST(a_kernel_can_step_into_a_neighbour_that_it_names),
        TEST(tiles_with_gaps_spill_with_their_band),
        TEST(loops_run_unfused_if_their_kernel_would_not_fit),
        TEST(data_that_epochs_use_in_turn_make_way),
        TEST(frozen_data_stay_and_a_freeze_makes_room),
        TEST(pinned_memory_is_bounded_and_nothing_is_lost),
        TEST(an_epoch_that_needs_too_much_pinned_memory_moves_nothing),
        TEST(a_task_that_can_never_fit_leaves_other_data_on_the_device),
        TEST(checking_passes_over_a_task_with_no_threads),
        TEST(checking_starts_data_that_spill_as_zeros),
        BARE_TEST(an_allocator_that_runs_out_makes_the_epoch_spill),
        BARE_TEST(a_full_device_makes_the_epoch_spill),
        BARE_TEST(a_temporary_that_was_on_several_devices_spills),
        TEST(a_trim_gives_the_window_back),
    };
    RUN_SUITE(argc, argv, tests);
}
