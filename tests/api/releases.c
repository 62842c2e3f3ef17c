/* Giving wrapped memory back without waiting, rebinding it, and wrapping it more than once. */
#include "steps.h"

struct tally {
    unsigned count;
    void *memory;
    stf_context *ctx;
};

static void note_release(void *user, void *memory) {
    struct tally *tally = user;
    tally->count++;
    tally->memory = memory;
    if (tally->ctx)
        assert_int_equal(stf_submit(tally->ctx), STF_ERROR_IN_HOST_TASK);
}

static void memory_of_any_kind_comes_back_written_and_without_a_wait(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (unsigned way = 0; way < 2 * wrappable_kinds(); way++) {
        struct tally tally = {.ctx = ctx};
        uint32_t *memory = alloc_ramp(f, way / 2, N, 0);
        const stf_data x = wrap_words(ctx, memory, N);
        for (int i = 0; i < 2; i++) {
            add(ctx, x, 1);
            (way % 2 ? host_add : add)(ctx, x, 2);
            if (i == 0)
                finish(ctx);
        }
        assert_ok(ctx, stf_data_destroy_async(ctx, x, note_release, &tally));
        assert_int_equal(counters_of(ctx).pending_tasks, 2);
        assert_int_equal(tally.count, 0);
        assert_status(ctx, stf_data_destroy(ctx, x), STF_ERROR_INVALID_HANDLE);
        finish(ctx);
        assert_int_equal(tally.count, 1);
        assert_ptr_equal(tally.memory, memory);
        assert_memory_ramp(memory, N, 6, 1);
    }
}

static void a_new_buffer_in_each_step_hits_while_the_device_is_busy(void **state) {
    enum { STEPS = 8, WARM = 4 };
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    struct tally tally = {0};
    uint32_t *buffers[STEPS];
    for (uint32_t i = 0; i < STEPS; i++)
        buffers[i] = alloc_ramp(f, MEMORY_DEVICE, N, i);
    const stf_data kept = create_words(ctx, N);
    for (unsigned i = 0; i < STEPS; i++) {
        if (i == WARM) {
            finish(ctx);
            gate_close(&f->gate, stf_context_stream(ctx));
        }
        const stf_data x = wrap_words(ctx, buffers[i], N);
        add(ctx, x, 10);
        assert_ok(ctx, stf_copy(ctx, kept, x));
        assert_ok(ctx, stf_data_destroy_async(ctx, x, note_release, &tally));
        assert_true(submit_hits(ctx) || i < WARM);
    }
    assert_true(gate_is_holding(&f->gate));
    assert_int_equal(tally.count, WARM);
    gate_open(&f->gate);
    for (bool idle = false; !idle;)
        assert_ok(ctx, stf_context_is_idle(ctx, &idle));
    finish(ctx);
    assert_int_equal(tally.count, STEPS);
    assert_ramp(ctx, kept, STEPS - 1 + 10, 1);
}

static void memory_may_be_wrapped_again_while_it_departs(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        struct tally tally = {0};
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        for (int i = 0; i < 3; i++) {
            const stf_data x = wrap_words(ctx, memory, N);
            multiply(ctx, x, 2);
            host_add(ctx, x, 1);
            assert_ok(ctx, stf_data_destroy_async(ctx, x, note_release, &tally));
        }
        finish(ctx);
        assert_int_equal(tally.count, 3);
        assert_memory_ramp(memory, N, 7, 8);
    }
}

static void a_recording_runs_on_each_buffer_that_its_datum_is_given(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        struct tally tally = {0};
        uint32_t *buffers[4];
        for (uint32_t i = 0; i < 4; i++)
            buffers[i] = alloc_ramp(f, kind, N, 100 * i);
        const stf_data x = wrap_words(ctx, buffers[0], N);
        stf_recording step;
        assert_ok(ctx, stf_recording_begin(ctx));
        add(ctx, x, 5);
        assert_status(ctx, stf_data_destroy_async(ctx, x, NULL, NULL), STF_ERROR_RECORDING);
        assert_ok(ctx, stf_recording_end(ctx, &step));
        for (unsigned i = 1; i < 4; i++) {
            assert_ok(ctx, stf_recording_launch(ctx, step));
            add(ctx, x, 1);
            assert_ok(ctx, stf_data_rebind(ctx, x, buffers[i], note_release, &tally));
        }
        assert_ramp(ctx, x, 300, 1);
        finish(ctx);
        assert_int_equal(tally.count, 3);
        for (uint32_t i = 0; i < 3; i++)
            assert_memory_ramp(buffers[i], N, 100 * i + 6, 1);
        assert_ok(ctx, stf_data_destroy_async(ctx, x, NULL, NULL));
        assert_status(ctx, stf_recording_launch(ctx, step), STF_ERROR_INVALID_HANDLE);
    }
}

static void destroying_the_context_gives_back_the_rest(void **state) {
    struct fixture *f = *state;
    struct tally tally = {0};
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    const stf_data x = wrap_words(f->ctx, memory, N);
    add(f->ctx, x, 4);
    stf_repeat(f->ctx, 2) {
        add(f->ctx, x, 1);
        assert_ok(f->ctx, stf_data_destroy_async(f->ctx, x, note_release, &tally));
        assert_true(stf_data_is_null(stf_data_wrap(f->ctx, memory, N, WORD)));
        assert_int_equal(stf_error_status(f->ctx), STF_ERROR_BLOCK);
    }
    assert_int_equal(stf_context_destroy(f->ctx), STF_OK);
    f->ctx = NULL;
    assert_int_equal(tally.count, 1);
    assert_memory_ramp(memory, N, 6, 1);
}

static void misuse_is_refused_and_changes_nothing(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    struct tally tally = {0};
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, 4 * N, 0);
    const stf_data x = wrap_words(ctx, memory, N);
    const stf_data other = wrap_words(ctx, memory + N, N);
    assert_status(ctx, stf_data_destroy_async(ctx, create_words(ctx, 1), note_release, &tally),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "is not wrapped");
    assert_status(ctx, stf_data_rebind(ctx, x, NULL, note_release, &tally),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_data_rebind(ctx, x, memory + N + 1, note_release, &tally),
                  STF_ERROR_OVERLAP);
    assert_status(ctx, stf_data_rebind(ctx, x, (char *)(memory + 2 * N) + 1, note_release, &tally),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "not aligned to 4 bytes");
    if (world_has_cuda()) {
        assert_status(ctx, stf_data_rebind(ctx, x, alloc_ramp(f, MEMORY_DEVICE, N, 0), NULL, NULL),
                      STF_ERROR_INVALID_ARGUMENT);
        assert_message(ctx, "another kind");
    }
    stf_view view;
    assert_ok(ctx, stf_data_freeze(ctx, stf_in(other), NULL, &view));
    assert_status(ctx, stf_data_destroy_async(ctx, other, note_release, &tally), STF_ERROR_FROZEN);
    assert_ok(ctx, stf_data_unfreeze(ctx, other, NULL));
    finish(ctx);
    assert_int_equal(tally.count, 0);
    assert_ramp(ctx, x, 0, 1);
}

static void read_only_data_may_overlap_each_other_only(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N + 1, 0);
        const stf_data views[] = {stf_data_wrap_const(ctx, memory, N, WORD),
                                  stf_data_wrap_const(ctx, memory + 1, N, WORD),
                                  stf_data_wrap_const(ctx, memory, N, WORD)};
        const stf_data sum = create_ramp(ctx, N, 0);
        for (size_t i = 0; i < COUNT_OF(views); i++) {
            assert_true(stf_data_is_null(stf_data_wrap(ctx, memory + 5, 1, WORD)));
            assert_int_equal(stf_error_status(ctx), STF_ERROR_OVERLAP);
            accumulate(ctx, sum, views[i]);
            destroy(ctx, views[i]);
        }
        assert_ramp(ctx, sum, 1, 4);
        destroy(ctx, wrap_words(ctx, memory, N));
    }
}

STF_LOOP(add_grids, (i, j),
         (STF_EACH_IN(uint32_t, a), STF_EACH_IN(uint32_t, b), STF_EACH_OUT(uint32_t, sum)),
         { *sum = 1000 * a + b; });

static void a_broadcast_repeats_its_elements_in_reads_copies_and_loops(void **state) {
    enum { WIDE = 70, HIGH = 40 };
    static uint32_t found[HIGH][WIDE];
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    stf_shape row = stf_shape_2d(WIDE, HIGH, WORD);
    stf_shape column = row;
    row.stride[1] = column.stride[0] = STF_BROADCAST;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, WIDE, 0);
        assert_true(stf_data_is_null(stf_data_wrap_shape(ctx, memory, row)));
        assert_message(ctx, "only for memory that is wrapped as read-only");
        const stf_data across = stf_data_wrap_const_shape(ctx, memory, row);
        const stf_data down = stf_data_wrap_const_shape(ctx, memory, column);
        const stf_data full = stf_data_create_shape(ctx, stf_shape_2d(WIDE, HIGH, WORD));
        assert_true(stf_data_is_null(stf_data_split(ctx, down, 2, 2, 0, 0).whole));
        for (unsigned way = 0; way < 4; way++) {
            if (way == 3)
                assert_ok(ctx, stf_run(ctx, add_grids, stf_box_of(ctx, down), down, across, full));
            else if (way != 0)
                assert_ok(ctx, stf_copy(ctx, full, way == 1 ? down : across));
            assert_ok(ctx, stf_data_read(ctx, way == 0 ? down : full, found, sizeof found));
            for (uint32_t j = 0; j < HIGH; j++)
                for (uint32_t i = 0; i < WIDE; i++)
                    assert_int_equal(found[j][i], way < 2 ? j : i + (way - 2) * 1000 * j);
        }
    }
}

static void a_context_is_idle_after_a_wait_that_gave_memory_back(void **state) {
    struct fixture *f = *state;
    for (int round = 0; round < 20; round++) {
        const stf_data x = wrap_words(f->ctx, alloc_ramp(f, MEMORY_PAGEABLE, N, 0), N);
        add(f->ctx, x, 1);
        assert_ok(f->ctx, stf_data_destroy_async(f->ctx, x, NULL, NULL));
        assert_ok(f->ctx, stf_wait(f->ctx));
        bool idle = false;
        assert_ok(f->ctx, stf_context_is_idle(f->ctx, &idle));
        assert_true(idle);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(memory_of_any_kind_comes_back_written_and_without_a_wait),
        TEST(a_new_buffer_in_each_step_hits_while_the_device_is_busy),
        TEST(memory_may_be_wrapped_again_while_it_departs),
        TEST(a_recording_runs_on_each_buffer_that_its_datum_is_given),
        TEST(destroying_the_context_gives_back_the_rest),
        TEST(a_context_is_idle_after_a_wait_that_gave_memory_back),
        TEST(misuse_is_refused_and_changes_nothing),
        TEST(read_only_data_may_overlap_each_other_only),
        TEST(a_broadcast_repeats_its_elements_in_reads_copies_and_loops),
    };
    RUN_SUITE(argc, argv, tests);
}
