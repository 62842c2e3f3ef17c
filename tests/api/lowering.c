/* The graphs that epochs become, and the calls that a hit makes, as the simulated runtime sees. */
#include "stream_steps.h"

#include "lib/passes/passes.h"

static struct sim_graph_summary submit_graph(stf_context *ctx) {
    submit(ctx);
    return sim_last_graph();
}

static void each_task_becomes_the_cheapest_node_that_can_do_it(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx,
              stf_optimiser_configure(ctx, &(stf_optimiser_params){.passes_off = STF_PASS_FILLS}));
    stf_data x = create_words(ctx, N);
    stf_data spaced = stf_data_create_shape(ctx, ((stf_shape){WORD, 1, {N}, {2}, {0}}));
    assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 1)));
    assert_ok(ctx, stf_fill(ctx, stf_data_create(ctx, N, 2), stf_value(uint16_t, 1)));
    assert_ok(ctx, stf_fill(ctx, stf_data_create(ctx, N, 1), stf_value(uint8_t, 1)));
    assert_ok(ctx, stf_copy(ctx, create_words(ctx, N), x));
    struct sim_graph_summary graph = submit_graph(ctx);
    assert_int_equal(graph.memsets, 3);
    assert_int_equal(graph.copies, 1);
    assert_int_equal(graph.nodes, 4);

    add(ctx, x, 1);
    assert_ok(ctx, stf_fill(ctx, stf_data_create(ctx, N, 8), stf_value(double, 1)));
    assert_ok(ctx, stf_fill(ctx, spaced, stf_value(uint32_t, 1)));
    assert_ok(ctx, stf_copy(ctx, x, spaced));
    assert_ok(ctx, stf_upload(ctx, create_words(ctx, 1), "abc", 4));
    graph = submit_graph(ctx);
    assert_int_equal(graph.kernels, 5);
    assert_int_equal(graph.nodes, 5);
}

static void a_small_copy_is_a_kernel_at_any_later_size(void **state) {
    static const size_t sizes[] = {8193, 8192, 100000};
    struct fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const stf_data x = create_words(f->ctx, sizes[i]);
        if (i == 1)
            assert_ok(f->ctx, stf_cache_flush(f->ctx));
        iota(f->ctx, x, 0);
        host_add(f->ctx, x, 1);
        add(f->ctx, x, 1);
        assert_int_equal(submit_hits(f->ctx), i == 2);
        assert_int_equal(sim_last_graph().copies, i == 0 ? 2 : 0);
        assert_ramp(f->ctx, x, 2, 1);
    }
}

static void data_is_copied_only_where_it_is_read_and_not_valid(void **state) {
    struct fixture *f = *state;
    assert_ok(f->ctx, stf_optimiser_configure(
                          f->ctx, &(stf_optimiser_params){.passes_off = STF_PASS_FILLS}));
    stf_data x = wrap_ramp(f, MEMORY_PINNED, N, 0);
    kernel_copy(f->ctx, create_words(f->ctx, N), x);
    kernel_copy(f->ctx, create_words(f->ctx, N), x);
    host_copy(f->ctx, create_words(f->ctx, N), x);
    struct sim_graph_summary graph = submit_graph(f->ctx);
    assert_int_equal(graph.copies, 1);
    assert_int_equal(graph.hosts, 1);

    add(f->ctx, x, 1);
    host_add(f->ctx, x, 1);
    iota(f->ctx, x, 0);
    assert_int_equal(submit_graph(f->ctx).copies, 1);

    stf_data managed = wrap_ramp(f, MEMORY_MANAGED, N, 0);
    add(f->ctx, managed, 1);
    host_add(f->ctx, managed, 1);
    iota(f->ctx, wrap_ramp(f, MEMORY_PAGEABLE, N, 0), 0);
    const uint64_t uploads = sim_calls("cudaMemcpyAsync");
    assert_int_equal(submit_graph(f->ctx).copies, 0);
    assert_int_equal(sim_calls("cudaMemcpyAsync"), uploads);
}

static void a_chain_has_one_edge_a_task_however_much_they_share(void **state) {
    enum { LENGTH = 500 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data constant = create_words(ctx, N);
    stf_data x[] = {create_words(ctx, N), create_words(ctx, N)};
    iota(ctx, constant, 0);
    kernel_copy(ctx, x[0], constant);
    for (int i = 0; i < LENGTH / 2 - 1; i++) {
        kernel_copy(ctx, x[(i + 1) % 2], x[i % 2]);
        accumulate(ctx, x[(i + 1) % 2], constant);
    }
    const struct sim_graph_summary graph = submit_graph(ctx);
    assert_int_equal(graph.nodes, LENGTH);
    assert_int_equal(graph.edges, LENGTH - 1);
}

static void readers_do_not_wait_for_each_other(void **state) {
    enum { READERS = 8 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    submit(ctx);
    for (int i = 0; i < READERS; i++)
        kernel_copy(ctx, create_words(ctx, N), x);
    add(ctx, x, 1);
    const struct sim_graph_summary graph = submit_graph(ctx);
    assert_int_equal(graph.roots, READERS);
    assert_int_equal(graph.edges, READERS);
}

static void record_chain_of_temporaries(stf_context *ctx, int length) {
    stf_data previous = create_words(ctx, 1024);
    iota(ctx, previous, 0);
    for (int i = 1; i < length; i++) {
        stf_data next = create_words(ctx, 1024);
        kernel_copy(ctx, next, previous);
        destroy(ctx, previous);
        previous = next;
    }
    destroy(ctx, previous);
}

static void temporaries_are_packed_into_one_allocation(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t chains = 1; chains <= 3; chains++) {
        for (size_t i = 0; i < chains; i++)
            record_chain_of_temporaries(ctx, 20);
        const struct sim_graph_summary graph = submit_graph(ctx);
        assert_int_equal(graph.allocs, 1);
        assert_int_equal(graph.frees, 1);
        assert_int_equal(graph.alloc_bytes, chains * 2 * 4096);
        assert_int_equal(graph.edges, chains * 21);
    }
    assert_int_equal(sim_calls("cudaMallocFromPoolAsync"), 0);
}

static void priorities_take_effect(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    int least = 0;
    int greatest = 0;
    assert_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    const int asked[] = {-2, INT32_MIN, INT32_MAX};
    const int given[] = {-2, greatest, least};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        stf_launch launch = stf_grid(1, 1);
        launch.priority = asked[i];
        assert_ok(ctx, stf_kernel(ctx, k_nothing, launch));
        assert_int_equal(submit_graph(ctx).lowest_priority, given[i]);
    }
}

static void record_everything(stf_context *ctx, const stf_data wrapped[MEMORY_KINDS],
                              uint32_t value) {
    const uint32_t table[N] = {value};
    stf_data temporary = create_words(ctx, N);
    stf_data scalar = stf_data_scalar(ctx, WORD);
    const stf_launch special = {{2, 1, 1}, {1, 1, 1}, 60000, {2, 1, 1}, -1, true, false, {0}};
    assert_ok(ctx, stf_data_set_label(ctx, temporary, "scratch"));
    assert_ok(ctx, stf_label_next_task(ctx, "first"));
    assert_ok(ctx, stf_upload(ctx, temporary, table, sizeof table));
    assert_ok(ctx, stf_upload(ctx, scalar, table, WORD));
    assert_ok(ctx, stf_fill(ctx, scalar, stf_value(uint32_t, value)));
    assert_ok(ctx, stf_kernel(ctx, k_nothing, special));
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        assert_ok(ctx, stf_copy(ctx, wrapped[kind], temporary));
        host_add(ctx, wrapped[kind], value);
        add(ctx, wrapped[kind], value);
    }
    destroy(ctx, scalar);
    destroy(ctx, temporary);
}

static void check_warm_hits(struct fixture *f, const stf_data data[MEMORY_KINDS], uint32_t step) {
    for (uint32_t epoch = 0; epoch < 20; epoch++) {
        const uint64_t allocations = heap_usage().allocations;
        const uint64_t calls = sim_calls(NULL);
        record_everything(f->ctx, data, epoch * step);
        const uint64_t recording_calls = sim_calls(NULL) - calls;
        const uint64_t patched = counters_of(f->ctx).patched_nodes;
        finish(f->ctx);
        if (epoch < 3)
            continue;
        assert_int_equal(recording_calls, 0);
        assert_int_equal(heap_usage().allocations, allocations);

        /* The device, the capture state, the launch, its event, the wait; and each patch. */
        assert_true(sim_calls(NULL) - calls <= 5 + counters_of(f->ctx).patched_nodes - patched);
        assert_int_equal(
            counters_of(f->ctx).patched_nodes - patched,
            stf_context_backend(f->ctx) == STF_GRAPH_BACKEND ? step * (2 + MEMORY_KINDS) : 0);
    }
}

static void a_warm_hit_allocates_nothing_and_recording_calls_no_cuda(void **state) {
    struct fixture *f = *state;
    stf_data data[MEMORY_KINDS];
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
        data[kind] = wrap_ramp(f, kind, N, 0);
    check_warm_hits(f, data, 0);
    check_warm_hits(f, data, 1);

    fixture_create_context(f, &(stf_context_params){.backend = STF_HOST_BACKEND});
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
        data[kind] = create_words(f->ctx, N);
    check_warm_hits(f, data, 1);
}

static void unchanged_epochs_in_flight_allocate_nothing(void **state) {
    struct fixture *f = *state;
    stf_data x = create_ramp(f->ctx, N, 0);
    uint64_t allocations = 0;
    gate_close(&f->gate, stf_context_stream(f->ctx));
    for (int epoch = 0; epoch < 100; epoch++) {
        if (epoch == 3)
            allocations = heap_usage().allocations;
        host_add(f->ctx, x, 1);
        add(f->ctx, x, 1);
        submit(f->ctx);
    }
    assert_int_equal(heap_usage().allocations, allocations);
    gate_open(&f->gate);
    assert_ramp(f->ctx, x, 200, 1);
}

static void more_than_eight_roots_get_one_idle_kernel_in_front(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t temporary = 0; temporary < 2; temporary++) {
        for (size_t roots = 8; roots <= 10; roots++) {
            stf_data x[10];
            for (uint32_t i = 0; i < roots; i++) {
                x[i] = create_words(ctx, N);
                iota(ctx, x[i], i);
                if (temporary)
                    destroy(ctx, x[i]);
            }
            const struct sim_graph_summary graph = submit_graph(ctx);
            const size_t front = roots > 8;
            assert_int_equal(graph.kernels, roots + front);
            assert_int_equal(graph.nodes, roots + front + 2 * temporary);
            assert_int_equal(graph.roots, front || temporary ? 1 : roots);
            assert_int_equal(graph.edges, temporary ? 2 * roots + front : front * roots);
            for (uint32_t i = 0; i < roots && !temporary; i++)
                assert_ramp(ctx, x[i], i, 1);
        }
    }
}

static void a_very_wide_fork_and_join_becomes_chains(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    enum { READERS = 3 * STFI_MAX_WIDTH };
    const stf_data sums = create_words(ctx, READERS);
    const stf_data x = create_words(ctx, 1);
    iota(ctx, sums, 0);
    submit(ctx);
    const stf_tiles cells = stf_data_split(ctx, sums, 1, 0, 0, 0);
    iota(ctx, x, 7);
    for (size_t i = 0; i < READERS; i++)
        accumulate(ctx, tile_at(ctx, cells, i, 0), x);
    iota(ctx, x, 0);
    assert_int_equal(submit_graph(ctx).edges, READERS + STFI_MAX_WIDTH);
    assert_ramp(ctx, sums, 7, 1);
}

static void host_tasks_and_hurried_kernels_are_not_chained_to_the_rest(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data token = stf_data_token(ctx);
    stf_launch hurried = stf_grid(1, 1);
    hurried.priority = -1;
    stf_kernel(ctx, k_nothing, stf_grid(1, 1), stf_out(token));
    stf_host(ctx, return_value, stf_value(int, 0), stf_in(token));
    for (size_t i = 0; i < STFI_MAX_WIDTH; i++)
        stf_kernel(ctx, k_nothing, stf_grid(1, 1), stf_in(token));
    stf_kernel(ctx, k_nothing, hurried, stf_in(token));
    stf_kernel(ctx, k_nothing, stf_grid(1, 1), stf_out(token));
    assert_int_equal(submit_graph(ctx).edges, 2 * (STFI_MAX_WIDTH + 2));
}

/* A memcpy node must not outlive its memory, which the caller may free after the destroy. */
static void graphs_that_copy_wrapped_memory_go_with_its_datum(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = MEMORY_PINNED; kind <= MEMORY_DEVICE; kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        for (uint32_t round = 0; round < 3; round++) {
            stf_data x = wrap_words(f->ctx, memory, N);
            for (int epoch = 0; epoch < 3; epoch++) {
                add(f->ctx, x, 1);
                host_add(f->ctx, x, 1);
                const bool hit = submit_hits(f->ctx);
                assert_true(epoch == 1 ||
                            hit == (epoch == 2)); /* the first changes where x is valid */
            }
            if (round != 0)
                assert_contains(stf_cache_miss_reason(f->ctx), "held on to wrapped memory");
            assert_int_not_equal(sim_usage().executables, 0);
            destroy(f->ctx, x);
            assert_int_equal(sim_usage().graphs + sim_usage().executables, 0);
        }
        assert_memory_ramp(memory, N, 18, 1);
    }
}

static void a_new_allocation_at_an_old_address_has_its_copies_patched(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const char *const patch = "cudaGraphExecMemcpyNodeSetParams1D";
    sim_settings()->reuse_percent = 100;
    stf_data copy = create_words(ctx, N);

    for (uint32_t round = 0; round < 4; round++) {
        stf_data x = create_words(ctx, N);
        for (int epoch = 0; epoch < 2; epoch++) {
            const uint64_t patches = sim_calls(patch);
            iota(ctx, x, 5);
            assert_ok(ctx, stf_copy(ctx, copy, x));
            assert_int_equal(submit_hits(ctx), round != 0 || epoch != 0);
            assert_int_equal(sim_calls(patch) - patches, round != 0 && epoch == 0);
        }
        destroy(ctx, x);
        finish(ctx);
    }
    assert_ramp(ctx, copy, 5, 1);
    assert_int_equal(sim_calls("cudaGraphExecKernelNodeSetParams"),
                     0); /* so no address accounts for those patches */
}

static void graphs_of_kernels_outlive_a_wrap(void **state) {
    struct fixture *f = *state;
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    for (uint32_t round = 0; round < 3; round++) {
        stf_data x = wrap_words(f->ctx, memory, N);
        add(f->ctx, x, 1);
        assert_int_equal(submit_hits(f->ctx), round != 0);
        destroy(f->ctx, x);
    }
    assert_memory_ramp(memory, N, 3, 1);
}

static void tiles_run_side_by_side_between_tasks_on_their_whole(void **state) {
    enum { TILES = 4 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    const stf_tiles tiles = stf_data_split(ctx, x, N / TILES, 0, 0, 0);
    iota(ctx, x, 0);
    submit(ctx);
    for (size_t i = 0; i < 2 * TILES; i++)
        add(ctx, tile_at(ctx, tiles, i % TILES, 0), 1);
    struct sim_graph_summary graph = submit_graph(ctx);
    assert_int_equal(graph.roots, TILES);
    assert_int_equal(graph.edges, TILES);

    for (size_t i = 0; i < TILES; i++)
        add(ctx, tile_at(ctx, tiles, i, 0), 1);
    add(ctx, x, 1);
    graph = submit_graph(ctx);
    assert_int_equal(graph.roots, TILES);
    assert_int_equal(graph.edges, graph.nodes - 1);

    kernel_copy(ctx, create_words(ctx, N), x);
    for (size_t i = 0; i < TILES; i++)
        kernel_copy(ctx, create_words(ctx, N / TILES), tile_at(ctx, tiles, i, 0));
    assert_int_equal(submit_graph(ctx).edges, 0);
    assert_ramp(ctx, x, 4, 1);
}

static void an_uncaptured_task_splits_the_epoch_into_graphs_that_stay_cached(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    for (uint32_t epoch = 1; epoch <= 3; epoch++) {
        iota(ctx, x, epoch);
        stream_add(ctx, STF_CAPTURE_NEVER, x, 1);
        stream_add(ctx, STF_CAPTURE_PURE, x, 1);
        multiply(ctx, x, epoch);
        assert_int_equal(submit_graph(ctx).children, 1);
        assert_int_equal(sim_calls("cudaGraphLaunch"), 2 * epoch);
        assert_int_equal(sim_calls("cudaGraphInstantiate"), 2);
        assert_int_equal(sim_calls("cudaStreamBeginCapture"), 1);
        assert_ramp(ctx, x, (epoch + 2) * epoch, epoch);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(each_task_becomes_the_cheapest_node_that_can_do_it),
        TEST(a_small_copy_is_a_kernel_at_any_later_size),
        TEST(data_is_copied_only_where_it_is_read_and_not_valid),
        TEST(a_chain_has_one_edge_a_task_however_much_they_share),
        TEST(readers_do_not_wait_for_each_other),
        TEST(temporaries_are_packed_into_one_allocation),
        TEST(priorities_take_effect),
        TEST(a_warm_hit_allocates_nothing_and_recording_calls_no_cuda),
        TEST(unchanged_epochs_in_flight_allocate_nothing),
        TEST(more_than_eight_roots_get_one_idle_kernel_in_front),
        TEST(a_very_wide_fork_and_join_becomes_chains),
        TEST(host_tasks_and_hurried_kernels_are_not_chained_to_the_rest),
        TEST(graphs_that_copy_wrapped_memory_go_with_its_datum),
        TEST(a_new_allocation_at_an_old_address_has_its_copies_patched),
        TEST(graphs_of_kernels_outlive_a_wrap),
        TEST(tiles_run_side_by_side_between_tasks_on_their_whole),
        TEST(an_uncaptured_task_splits_the_epoch_into_graphs_that_stay_cached),
    };
    RUN_SUITE(argc, argv, tests);
}
