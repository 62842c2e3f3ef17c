/* Hits: every epoch runs with its own values and addresses, and only what changed is patched. */
#include "steps.h"

static uint64_t patched_by_hit(stf_context *ctx) {
    const uint64_t before = counters_of(ctx).patched_nodes;
    assert_true(submit_hits(ctx));
    return counters_of(ctx).patched_nodes - before;
}

/* The other back ends have nothing to patch. */
static uint64_t on_graphs(uint64_t patches) {
    return world_backend() == STF_GRAPH_BACKEND ? patches : 0;
}

/* Everything that can differ between two epochs of one structure. */
enum knob { SCALAR, LAST_BYTE, LENGTH, GRID, BLOCK, SHARED, FUNCTION, FILL, UPLOAD, KNOBS };

struct outputs {
    stf_data x, blob, report, narrow, wide, uploaded;
};

/* With KNOBS nothing is turned. Each of the others changes one task. */
static void record_turned(stf_context *ctx, const struct outputs *out, enum knob knob) {
    struct blob blob = {{0}};
    blob.bytes[sizeof blob - 1] = knob == LAST_BYTE;
    stf_launch launch = stf_grid(1 + (knob == GRID), 32 + (knob == BLOCK));
    launch.shared_bytes = knob == SHARED ? 64 : 0;
    const uint32_t uploaded[2] = {0, knob == UPLOAD};

    iota(ctx, out->x, 10);
    assert_ok(ctx, stf_kernel(ctx, knob == FUNCTION ? k_multiply : k_add, stf_grid(1, 64),
                              stf_value(size_t, N - (knob == LENGTH)),
                              stf_value(uint32_t, 2 + (knob == SCALAR)), stf_inout(out->x)));
    assert_ok(ctx, stf_kernel(ctx, k_store_blob, stf_grid(1, 64), stf_value(struct blob, blob),
                              stf_out(out->blob)));
    assert_ok(ctx, stf_kernel(ctx, k_report_launch, launch, stf_out(out->report)));
    assert_ok(ctx, stf_fill(ctx, out->narrow, stf_value(uint32_t, knob == FILL)));
    assert_ok(ctx, stf_fill(ctx, out->wide, stf_value(uint64_t, (uint64_t)(knob == FILL) << 63)));
    assert_ok(ctx, stf_upload(ctx, out->uploaded, uploaded, sizeof uploaded));
}

static void check_turned(stf_context *ctx, const struct outputs *out, enum knob knob) {
    uint32_t x[N];
    struct blob blob;
    struct launch_report report;
    uint64_t wide = 0;
    assert_ok(ctx, stf_data_read(ctx, out->x, x, sizeof x));
    assert_ok(ctx, stf_data_read(ctx, out->blob, &blob, sizeof blob));
    assert_ok(ctx, stf_data_read(ctx, out->report, &report, sizeof report));
    assert_ok(ctx, stf_data_read(ctx, out->wide, &wide, sizeof wide));
    assert_int_equal(x[0], knob == FUNCTION ? 20 : 12 + (knob == SCALAR));
    assert_int_equal(x[N - 1] == 10 + N - 1, knob == LENGTH);
    assert_int_equal(blob.bytes[sizeof blob - 1], knob == LAST_BYTE);
    assert_int_equal(report.grid[0], 1 + (knob == GRID));
    assert_int_equal(report.block[0], 32 + (knob == BLOCK));
    assert_int_equal(report.shared_bytes, knob == SHARED ? 64 : 0);
    assert_int_equal(wide >> 63, knob == FILL);
    assert_ramp(ctx, out->narrow, knob == FILL, 0);
    assert_ramp(ctx, out->uploaded, 0, knob == UPLOAD);
}

static void one_changed_value_is_used_and_then_changed_back(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const struct outputs out = {
        create_words(ctx, N),
        stf_data_scalar(ctx, sizeof(struct blob)),
        stf_data_scalar(ctx, sizeof(struct launch_report)),
        create_words(ctx, N),
        stf_data_scalar(ctx, sizeof(uint64_t)),
        create_words(ctx, 2),
    };
    record_turned(ctx, &out, KNOBS);
    check_turned(ctx, &out, KNOBS);
    for (enum knob knob = 0; knob < KNOBS; knob++) {
        const enum knob sequence[] = {knob, knob, KNOBS, KNOBS};
        for (size_t i = 0; i < COUNT_OF(sequence); i++) {
            record_turned(ctx, &out, sequence[i]);
            assert_int_equal(patched_by_hit(ctx), on_graphs(i % 2 ? 0 : 1 + (knob == FILL)));
            check_turned(ctx, &out, sequence[i]);
        }
    }
    assert_int_equal(counters_of(ctx).instantiations, 1);
}

static int subtract_on_host(const stf_host_call *call) {
    *stf_host_pointer(call, 1, uint32_t) -= stf_host_value(call, 0, uint32_t);
    return 0;
}

static void a_host_task_changes_its_function_values_and_data_with_no_patch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data cells[] = {create_ramp(ctx, 1, 1000), create_ramp(ctx, 1, 1000)};
    host_add(ctx, cells[0], 0);
    submit(ctx);
    for (uint32_t i = 0; i < 8; i++) {
        assert_ok(ctx, stf_host(ctx, i & 1 ? subtract_on_host : add_on_host,
                                stf_value(uint32_t, 1U << i), stf_inout(cells[i / 2 % 2])));
        assert_int_equal(patched_by_hit(ctx), 0);
    }
    assert_int_equal(read_word(ctx, cells[0]), 1000 - 1 - 16);
    assert_int_equal(read_word(ctx, cells[1]), 1000 - 4 - 64);
}

static void a_moved_datum_patches_only_the_tasks_that_name_it(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data fixed = create_words(ctx, N);
    for (uint32_t epoch = 0; epoch < 4; epoch++) {
        stf_data moved = create_words(ctx, N);
        iota(ctx, fixed, 1);
        add(ctx, fixed, 1);
        kernel_copy(ctx, moved, fixed);
        add(ctx, moved, 1);
        add(ctx, fixed, 1);
        if (epoch > 0)
            assert_int_equal(patched_by_hit(ctx), on_graphs(2));
        assert_ramp(ctx, moved, 3, 1);
    }
}

static void a_copy_follows_its_source_and_then_its_target(void **state) {
    static const struct {
        uint32_t target, source;
    } copies[] = {{2, 0}, {2, 1}, {3, 1}, {2, 0}, {0, 2}, {1, 3}};
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        stf_data data[4];
        for (size_t i = 0; i < COUNT_OF(data); i++)
            data[i] = wrap_ramp(f, kind, N, 0);
        for (uint32_t i = 0; i < COUNT_OF(copies); i++) {
            for (uint32_t j = 0; j < COUNT_OF(data); j++)
                iota(f->ctx, data[j], 1000 * j + i);
            submit(f->ctx);
            assert_ok(f->ctx, stf_copy(f->ctx, data[copies[i].target], data[copies[i].source]));
            submit(f->ctx);
            for (uint32_t j = 0; j < COUNT_OF(data); j++)
                assert_ramp(f->ctx, data[j],
                            1000 * (j == copies[i].target ? copies[i].source : j) + i, 1);
        }
    }
}

/* Adds 2. */
static void record_every_use(stf_context *ctx, stf_data x) {
    stf_shape shape;
    assert_ok(ctx, stf_data_get_shape(ctx, x, &shape));
    stf_data temporary = stf_data_create_shape(ctx, shape);
    assert_ok(ctx, stf_copy(ctx, temporary, x));
    assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 1)));
    host_add(ctx, x, 1);
    accumulate(ctx, x, temporary);
    destroy(ctx, temporary);
}

static void data_made_again_at_the_same_or_another_address_leaves_the_old_alone(void **state) {
    static const size_t places[] = {0, 0, 1, 0, 2, 2};
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory[3];
        uint32_t first[3] = {0, 1000, 2000};
        for (size_t i = 0; i < COUNT_OF(memory); i++)
            memory[i] = alloc_ramp(f, kind, N, first[i]);
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            stf_data x = wrap_words(f->ctx, memory[places[i]], N);
            record_every_use(f->ctx, x);
            destroy(f->ctx, x);
            first[places[i]] += 2;
            for (size_t j = 0; j < COUNT_OF(memory); j++)
                assert_memory_ramp(memory[j], N, first[j], 1);
        }
    }
}

/* CUDA tends to hand out the address that was just freed, for memory that is not the same. */
static void memory_may_be_freed_and_allocated_again_between_epochs(void **state) {
    struct fixture *f = *state;
    require_cuda();
    for (uint32_t round = 0; round < 12; round++) {
        const bool pinned = round >= 6;
        void *memory = NULL;
        assert_cuda(pinned ? cudaMallocHost(&memory, N * WORD) : cudaMalloc(&memory, N * WORD));
        copy_memory(memory, alloc_ramp(f, MEMORY_PAGEABLE, N, round), N * WORD);
        stf_data x = wrap_words(f->ctx, memory, N);
        record_every_use(f->ctx, x);
        destroy(f->ctx, x);
        assert_memory_ramp(memory, N, round + 2, 1);
        assert_cuda(pinned ? cudaFreeHost(memory) : cudaFree(memory));
    }
}

static void a_new_length_at_the_same_address_is_patched(void **state) {
    static const size_t lengths[] = {N - 10, N, N - 20, N - 10};
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        const uint32_t *ramp = alloc_ramp(f, kind, 2 * N, 0);
        uint32_t *memory = alloc_ramp(f, kind, 2 * N, 0);
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            const size_t n = lengths[i];
            copy_memory(memory, ramp, 2 * N * WORD);
            stf_data x = wrap_words(f->ctx, memory, n);
            record_every_use(f->ctx, x);
            destroy(f->ctx, x);
            assert_memory_ramp(memory, n, 2, 1);
            assert_memory_ramp(memory + n, N, (uint32_t)n, 1);
        }
    }
}

static void run_length(stf_context *ctx, size_t n, bool with_temporary) {
    stf_data x = create_words(ctx, n);
    stf_data y = create_words(ctx, n);
    assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, (uint32_t)n)));
    iota(ctx, y, 0);
    accumulate(ctx, y, x);
    assert_ok(ctx, stf_copy(ctx, x, y));
    if (with_temporary)
        destroy(ctx, y);
    assert_ramp(ctx, x, (uint32_t)n, 1);
    destroy(ctx, x);
    if (!with_temporary)
        destroy(ctx, y);
}

static void a_sweep_of_lengths_is_one_instantiation(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t i = 0; i < 1000; i++)
        run_length(ctx, 1 + i * 389 % 1000 * 3, false);
    assert_int_equal(counters_of(ctx).instantiations, 1);
}

static void a_sweep_of_temporaries_is_logarithmically_many(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t i = 1; i <= 1000; i++)
        run_length(ctx, 16 * i, true);
    /* 64 to 64,000 bytes: ten doublings, and at most four sizes to each. */
    assert_in_range(counters_of(ctx).instantiations, 2, 40);
}

/* Returns how many nodes the last rounds patched. */
static uint64_t rotate(stf_context *ctx, uint32_t buffer_count) {
    enum { WARM = 60, STEPS = 80 };
    stf_data buffers[8];
    for (uint32_t i = 0; i < buffer_count; i++) {
        buffers[i] = create_words(ctx, N);
        iota(ctx, buffers[i], 0);
    }
    submit(ctx);
    uint64_t patched = 0;
    for (uint32_t step = 0; step < STEPS; step++) {
        stf_data next = buffers[(step + 1) % buffer_count];
        kernel_copy(ctx, next, buffers[step % buffer_count]);
        add(ctx, next, 1);
        if (step < WARM)
            submit(ctx);
        else
            patched += patched_by_hit(ctx);
    }
    for (uint32_t age = 0; age < buffer_count; age++)
        assert_ramp(ctx, buffers[(STEPS - age) % buffer_count], STEPS - age, 1);
    return patched;
}

static void swapped_buffers_get_variants_and_stop_being_patched(void **state) {
    require_graphs();
    for (uint32_t buffers = 2; buffers <= 4; buffers++) {
        stf_context *ctx = fixture_create_context(*state, NULL);
        assert_int_equal(rotate(ctx, buffers), 0);
        const stf_counters counters = counters_of(ctx);
        assert_int_equal(counters.misses, 2);
        assert_int_equal(counters.instantiations, 1 + buffers);
    }
}

static void variants_are_bounded(void **state) {
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_variants = 1}));
    assert_int_equal(rotate(ctx, 2), 2 * 20);
    assert_int_equal(counters_of(ctx).instantiations, 2);

    ctx = fixture_create_context(*state, NULL);
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_variants = 8}));
    assert_int_equal(rotate(ctx, 5), 0);
    const uint64_t bytes = counters_of(ctx).cache_bytes;
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_variants = 2}));
    assert_true(counters_of(ctx).cache_bytes < bytes);
    assert_true(rotate(ctx, 5) > 0);
}

static void each_variant_takes_the_current_values(void **state) {
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data buffers[] = {create_words(ctx, N), create_words(ctx, N)};
    for (uint32_t step = 0; step < 60; step++) {
        iota(ctx, buffers[step % 2], step / 3 % 2);
        assert_ramp(ctx, buffers[step % 2], step / 3 % 2, 1);
    }
    assert_int_equal(counters_of(ctx).instantiations, 2);
}

static void every_value_reaches_a_kernel_with_attributes(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, N);
    const stf_data report = stf_data_scalar(ctx, sizeof(struct launch_report));
    for (int attribute = 0; attribute < 3; attribute++) {
        for (uint32_t turn = 0; turn < 8; turn++) {
            stf_launch launch = stf_grid(2 + 2 * (turn / 2 % 2), 32 + turn / 3);
            launch.shared_bytes = 64 * (size_t)(turn / 4);
            launch.cooperative = attribute == 0;
            launch.priority = -(attribute == 1);
            launch.cluster = attribute == 2 ? stf_xyz(2, 1, 1) : launch.cluster;
            const bool adds = turn % 2 == 0;
            iota(ctx, x, 1);
            assert_ok(ctx, stf_kernel(ctx, adds ? k_add : k_multiply, launch, stf_value(size_t, N),
                                      stf_value(uint32_t, 3), stf_inout(x)));
            assert_ramp(ctx, x, adds ? 4 : 3, adds ? 1 : 3);

            struct launch_report seen;
            assert_ok(ctx, stf_kernel(ctx, k_report_launch, launch, stf_out(report)));
            assert_ok(ctx, stf_data_read(ctx, report, &seen, sizeof seen));
            assert_int_equal(seen.grid[0], launch.grid.x);
            assert_int_equal(seen.block[0], launch.block.x);
            assert_int_equal(seen.shared_bytes, launch.shared_bytes);
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(one_changed_value_is_used_and_then_changed_back),
        TEST(a_host_task_changes_its_function_values_and_data_with_no_patch),
        TEST(a_moved_datum_patches_only_the_tasks_that_name_it),
        TEST(a_copy_follows_its_source_and_then_its_target),
        TEST(data_made_again_at_the_same_or_another_address_leaves_the_old_alone),
        TEST(memory_may_be_freed_and_allocated_again_between_epochs),
        TEST(a_new_length_at_the_same_address_is_patched),
        TEST(a_sweep_of_lengths_is_one_instantiation),
        TEST(a_sweep_of_temporaries_is_logarithmically_many),
        TEST(swapped_buffers_get_variants_and_stop_being_patched),
        TEST(variants_are_bounded),
        TEST(each_variant_takes_the_current_values),
        TEST(every_value_reaches_a_kernel_with_attributes),
    };
    RUN_SUITE(argc, argv, tests);
}
