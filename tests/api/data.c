/* Data of every kind: where its contents are, and when they reach the caller. */
#include "steps.h"

enum step { KERNEL, HOST_TASK, ACQUIRE, READ, SUBMIT, STEPS };

/* Returns what it added. */
static uint32_t take_step(stf_context *ctx, stf_data x, enum step step, uint32_t first) {
    stf_view view;
    switch (step) {
    case KERNEL:
        add(ctx, x, 1);
        return 1;
    case HOST_TASK:
        host_add(ctx, x, 10);
        return 10;
    case ACQUIRE:
        assert_ok(ctx, stf_data_acquire(ctx, stf_inout(x), &view));
        for (size_t i = 0; i < N; i++)
            ((uint32_t *)view.ptr)[i] += 100;
        assert_ok(ctx, stf_data_release(ctx, x));
        return 100;
    case READ:
        assert_ramp(ctx, x, first, 1);
        return 0;
    default:
        submit(ctx);
        return 0;
    }
}

static uint32_t take_three_steps(stf_context *ctx, stf_data x, unsigned steps, uint32_t first) {
    for (int i = 0; i < 3; i++, steps /= STEPS)
        first += take_step(ctx, x, steps % STEPS, first);
    return first;
}

static void wrapped_memory_follows_any_order_of_uses(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        uint32_t first = 0;
        for (unsigned steps = 0; steps < STEPS * STEPS * STEPS; steps++) {
            stf_data x = wrap_words(f->ctx, memory, N);
            first = take_three_steps(f->ctx, x, steps, first);
            destroy(f->ctx, x);
            assert_memory_ramp(memory, N, first, 1);
        }
    }
}

static void owned_data_follows_any_order_of_uses(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (unsigned steps = 0; steps < STEPS * STEPS * STEPS; steps++) {
        stf_data x = create_words(ctx, N);
        iota(ctx, x, steps);
        assert_ramp(ctx, x, take_three_steps(ctx, x, steps, steps), 1);
        destroy(ctx, x);
    }
}

static void read_only_memory_is_never_written(void **state) {
    /* A write to these, even of the same bytes, would crash. */
    static const uint32_t constants[] = {5, 6, 7, 8};
    struct fixture *f = *state;
    const size_t n = COUNT_OF(constants);
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        const uint32_t *memory = kind == MEMORY_PAGEABLE ? constants : alloc_ramp(f, kind, n, 5);
        stf_data x = stf_data_wrap_const(f->ctx, memory, n, WORD);
        stf_data sum = create_words(f->ctx, n);
        host_copy(f->ctx, sum, x);
        accumulate(f->ctx, sum, x);
        assert_ramp(f->ctx, sum, 10, 2);
        assert_ramp(f->ctx, x, 5, 1);
        destroy(f->ctx, x);
        assert_memory_ramp(memory, n, 5, 1);
    }
}

static void pageable_memory_is_written_only_by_acquire_and_destroy(void **state) {
    struct fixture *f = *state;
    require_cuda();
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    stf_data x = wrap_words(f->ctx, memory, N);
    add(f->ctx, x, 1);
    host_add(f->ctx, x, 1);
    finish(f->ctx);
    assert_memory_ramp(memory, N, 0, 1);
    assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_in(x), NULL));
    assert_memory_ramp(memory, N, 2, 1);
}

static void device_and_managed_memory_are_current_after_every_epoch(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = MEMORY_DEVICE; kind <= MEMORY_MANAGED; kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        stf_data x = wrap_words(f->ctx, memory, N);
        uint32_t first = 0;
        for (enum step step = KERNEL; step <= ACQUIRE; step++) {
            first += take_step(f->ctx, x, step, first);
            finish(f->ctx);
            assert_memory_ramp(memory, N, first, 1);
        }
    }
}

static void wrapping_waits_for_work_on_the_legacy_stream(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = MEMORY_DEVICE; kind <= MEMORY_MANAGED; kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 9);
        gate_close(&f->gate, cudaStreamLegacy);
        assert_cuda(cudaMemsetAsync(memory, 0, N * WORD, cudaStreamLegacy));
        stf_data x = wrap_words(f->ctx, memory, N);
        bool idle = true;
        assert_ok(f->ctx, stf_context_is_idle(f->ctx, &idle));
        assert_false(idle);
        add(f->ctx, x, 1);
        gate_open(&f->gate);
        assert_ramp(f->ctx, x, 1, 0);
    }
}

static void a_view_is_the_wrapped_memory_wherever_the_host_can_touch_it(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        stf_data x = wrap_words(f->ctx, memory, N);
        stf_view view;
        add(f->ctx, x, 1);
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_in(x), &view));
        assert_int_equal(view.ptr == memory, kind != MEMORY_DEVICE);
        assert_int_equal(stf_shape_count(&view.shape), N);
        assert_memory_ramp(view.ptr, N, 1, 1);
    }
}

static void acquiring_to_write_waits_for_readers(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        stf_data x = wrap_ramp(f, kind, N, 3);
        stf_data before = create_words(f->ctx, N);
        stf_view view;
        slow_copy(f->ctx, before, x);
        submit(f->ctx);
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_out(x), &view));
        memset(view.ptr, 0, N * WORD);
        assert_ok(f->ctx, stf_data_release(f->ctx, x));
        add(f->ctx, x, 1);
        assert_ramp(f->ctx, before, 3, 1);
        assert_ramp(f->ctx, x, 1, 0);
    }
}

static void destroying_acquired_data_keeps_what_was_written(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        stf_data x = wrap_words(f->ctx, memory, N);
        stf_view view;
        add(f->ctx, x, 1);
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_inout(x), &view));
        memset(view.ptr, 0, N * WORD);
        destroy(f->ctx, x);
        assert_memory_ramp(memory, N, 0, 0);
    }
}

static void data_that_the_epoch_does_not_use_leaves_it_pending(void **state) {
    struct fixture *f = *state;
    stf_data bystander = wrap_ramp(f, MEMORY_PAGEABLE, N, 4);
    stf_data x = create_words(f->ctx, N);
    iota(f->ctx, x, 0);
    assert_ramp(f->ctx, bystander, 4, 1);
    destroy(f->ctx, bystander);
    assert_int_equal(counters_of(f->ctx).pending_tasks, 1);
    assert_ramp(f->ctx, x, 0, 1);
    assert_int_equal(counters_of(f->ctx).epochs, 1);
}

static void a_scalar_is_read_in_mid_run(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    stf_data total = stf_data_scalar(ctx, WORD);
    for (uint32_t i = 0; i < 5; i++) {
        iota(ctx, x, i);
        assert_ok(ctx, stf_kernel(ctx, k_sum, stf_grid(1, 1), stf_value(size_t, N), stf_in(x),
                                  stf_out(total)));
        assert_int_equal(read_word(ctx, total), N * (N - 1) / 2 + i * N);
    }
    assert_int_equal(counters_of(ctx).misses, 1);
}

static void write_back_off_skips_the_final_copy_but_not_an_acquire(void **state) {
    struct fixture *f = *state;
    require_cuda();
    for (enum memory_kind kind = MEMORY_PAGEABLE; kind <= MEMORY_PINNED; kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        const stf_data_params params = {
            .kind = STF_DATA_WRAPPED, .shape = stf_shape_1d(N, WORD), .memory = memory};
        stf_data x = stf_data_declare(f->ctx, &params);
        assert_ok(f->ctx, stf_data_set_write_back(f->ctx, x, false));
        add(f->ctx, x, 1);
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_in(x), NULL));
        assert_ok(f->ctx, stf_data_release(f->ctx, x));
        add(f->ctx, x, 1);
        destroy(f->ctx, x);
        assert_memory_ramp(memory, N, 1, 1);

        for (uint32_t write_back = 0; write_back < 2; write_back++) {
            x = stf_data_declare(f->ctx, &params);
            assert_ok(f->ctx, stf_data_set_write_back(f->ctx, x, !write_back));
            add(f->ctx, x, 1);
            assert_ok(f->ctx, stf_data_set_write_back(f->ctx, x, write_back));
            destroy(f->ctx, x);
            assert_memory_ramp(memory, N, 1 + write_back, 1);
        }
    }
}

static void wrapped_memory_may_be_reused_as_soon_as_it_is_destroyed(void **state) {
    static const uint32_t zeros[N];
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        for (int submitted = 0; submitted < 2; submitted++) {
            uint32_t *memory = alloc_ramp(f, kind, N, 3);
            stf_data x = wrap_words(f->ctx, memory, N);
            stf_data y = create_words(f->ctx, N);
            assert_ok(f->ctx, stf_data_set_write_back(f->ctx, x, false));
            slow_copy(f->ctx, y, x);
            if (submitted)
                submit(f->ctx);
            destroy(f->ctx, x);
            copy_memory(memory, zeros, sizeof zeros);
            assert_ramp(f->ctx, y, 3, 1);
        }
    }
}

static void destroying_owned_data_never_blocks_and_its_tasks_still_run(void **state) {
    struct fixture *f = *state;
    stf_data queued = create_ramp(f->ctx, N, 1);
    stf_data pending = create_ramp(f->ctx, N, 2);
    stf_data sum = create_ramp(f->ctx, N, 0);
    accumulate(f->ctx, sum, pending);
    accumulate(f->ctx, sum, queued);
    finish(f->ctx);

    gate_close(&f->gate, stf_context_stream(f->ctx));
    accumulate(f->ctx, sum, queued);
    submit(f->ctx);
    accumulate(f->ctx, sum, pending);
    destroy(f->ctx, queued);
    destroy(f->ctx, pending);
    destroy(f->ctx, stf_data_token(f->ctx));
    destroy(f->ctx, (stf_data){0});
    assert_int_equal(counters_of(f->ctx).pending_tasks, 1);
    assert_int_equal(gate_is_holding(&f->gate), world_has_cuda());
    gate_open(&f->gate);
    iota(f->ctx, create_words(f->ctx, N), 99);
    assert_ramp(f->ctx, sum, 6, 5);
}

static void empty_data_needs_no_memory_and_no_writer(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data wrapped = wrap_words(ctx, NULL, 0);
    stf_data owned = stf_data_create_shape(ctx, stf_shape_3d(4, 0, 4, WORD));
    stf_data total = stf_data_scalar(ctx, WORD);
    stf_view view;
    assert_ok(ctx, stf_kernel(ctx, k_sum, stf_grid(1, 1), stf_value(size_t, 0), stf_in(owned),
                              stf_out(total)));
    host_copy(ctx, wrapped, owned);
    assert_ok(ctx, stf_data_acquire(ctx, stf_inout(owned), &view));
    assert_int_equal(stf_shape_count(&view.shape), 0);
    assert_ok(ctx, stf_data_read(ctx, wrapped, NULL, 0));
    assert_int_equal(read_word(ctx, total), 0);
}

static void a_shape_comes_back_filled_in(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_shape given = {8, 3, {3, 5, 2, 77}, {0, 4, 0, 77}, {0}};
    const stf_shape expected = {8, 3, {3, 5, 2, 1}, {1, 4, 20, 40}, {0}};
    stf_shape shape;
    assert_ok(ctx, stf_data_get_shape(ctx, stf_data_create_shape(ctx, given), &shape));
    assert_int_equal(shape.element_size, expected.element_size);
    assert_int_equal(shape.rank, expected.rank);
    assert_memory_equal(shape.extent, expected.extent, sizeof shape.extent);
    assert_memory_equal(shape.stride, expected.stride, sizeof shape.stride);
}

static void thousands_of_data_keep_their_handles(void **state) {
    enum { COUNT = 2000 };
    struct fixture *f = *state;
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, COUNT, 0);
    stf_data *cells = fixture_alloc(f, MEMORY_PAGEABLE, COUNT * sizeof *cells);
    stf_data sum = create_ramp(f->ctx, 1, 0);
    for (size_t i = 0; i < COUNT; i++) {
        cells[i] = wrap_words(f->ctx, memory + i * 7 % COUNT, 1);
        if (i % 50 == 0)
            accumulate(f->ctx, sum, cells[i]);
    }
    uint32_t expected = 0;
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(read_word(f->ctx, cells[i]), i * 7 % COUNT);
        assert_true(stf_data_is_null(stf_data_wrap(f->ctx, memory + i * 7 % COUNT, 1, WORD)));
        destroy(f->ctx, cells[i]);
        expected += i % 50 == 0 ? (uint32_t)(i * 7 % COUNT) : 0;
    }
    assert_int_equal(read_word(f->ctx, sum), expected);
    assert_ramp(f->ctx, wrap_words(f->ctx, memory, COUNT), 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(wrapped_memory_follows_any_order_of_uses),
        TEST(owned_data_follows_any_order_of_uses),
        TEST(read_only_memory_is_never_written),
        TEST(pageable_memory_is_written_only_by_acquire_and_destroy),
        TEST(device_and_managed_memory_are_current_after_every_epoch),
        TEST(wrapping_waits_for_work_on_the_legacy_stream),
        TEST(a_view_is_the_wrapped_memory_wherever_the_host_can_touch_it),
        TEST(acquiring_to_write_waits_for_readers),
        TEST(destroying_acquired_data_keeps_what_was_written),
        TEST(data_that_the_epoch_does_not_use_leaves_it_pending),
        TEST(a_scalar_is_read_in_mid_run),
        TEST(write_back_off_skips_the_final_copy_but_not_an_acquire),
        TEST(wrapped_memory_may_be_reused_as_soon_as_it_is_destroyed),
        TEST(destroying_owned_data_never_blocks_and_its_tasks_still_run),
        TEST(empty_data_needs_no_memory_and_no_writer),
        TEST(a_shape_comes_back_filled_in),
        TEST(thousands_of_data_keep_their_handles),
    };
    RUN_SUITE(argc, argv, tests);
}
