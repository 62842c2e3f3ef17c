/* The caller's streams on any device: tasks on them, and data that are frozen for them. */
#include "whereabouts.h"

enum { DEVICES = 3, WORDS = 1 << 10, BYTES = WORDS * sizeof(uint32_t) };

STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

static void step_on_grid(stf_context *ctx, stf_data x) {
    stf_on(ctx, stf_place_blocked()) assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
}

static void a_task_runs_on_a_stream_of_its_device(void **state) {
    require_cuda();
    struct fixture *f = *state;
    for (unsigned device = 0; device < DEVICES; device++) {
        stf_context *ctx = create_with_devices(f, DEVICES, device % 2);
        cudaStream_t stream = stream_on(f, device);
        const stf_data x = create_ramp(ctx, WORDS, 0);
        struct sightings sightings = {0};
        for (int epoch = 0; epoch < 2; epoch++) {
            step_on_grid(ctx, x);
            stf_on(ctx, stf_place_device(device)) {
                assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
                add_sighted(ctx, &sightings, 0, stf_inout(x));
                assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
                assert_ok(ctx, stf_run(ctx, step, stf_range(WORDS), x));
            }
            step_on_grid(ctx, x);
            submit(ctx);
        }
        assert_ptr_equal(sighting_of(&sightings, 0)->stream, stream);
        assert_int_equal(sighting_of(&sightings, 0)->ordinal, TEST_SIM ? device : 0);
        assert_ramp(ctx, x, 8, 1);
    }
}

static void such_a_task_is_ordered_with_the_streams_work(void **state) {
    require_cuda();
    struct fixture *f = *state;
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    cudaStream_t stream = stream_on(f, 2);
    uint32_t *source = alloc_ramp(f, MEMORY_PINNED, N, 7);
    uint32_t *inbox = alloc_ramp(f, MEMORY_PINNED, N, 0);
    uint32_t *outbox = alloc_ramp(f, MEMORY_PINNED, N, 0);
    select_device(2);
    assert_cuda(raw_slow_copy(stream, inbox, source, N));
    assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
    stf_on(ctx, stf_place_device(2))
        assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, 32), stf_value(size_t, N),
                                  stf_value(uint32_t *, inbox), stf_value(uint32_t *, outbox)));
    submit(ctx);
    assert_cuda(raw_add(stream, outbox, N, 1));
    assert_cuda(cudaStreamSynchronize(stream));
    select_device(0);
    assert_memory_ramp(outbox, N, 8, 1);
}

/* Devices, and then the two other places. */
static stf_place place_number(unsigned number) {
    return number < DEVICES    ? stf_place_device(number)
           : number == DEVICES ? stf_place_host()
                               : stf_place_managed();
}

static void add_while_frozen(stf_context *ctx, stf_data x, unsigned number, cudaStream_t stream) {
    stf_view view;
    assert_ok(ctx,
              stf_data_freeze(ctx, stf_placed(stf_inout(x), place_number(number)), stream, &view));
    select_device(number % DEVICES);
    assert_cuda(raw_add(stream, view.ptr, stf_shape_count(&view.shape), 1));
    select_device(0);
    assert_ok(ctx, stf_memory_trim(ctx, true));
    assert_ok(ctx, stf_data_unfreeze(ctx, x, stream));
}

static void data_freeze_at_any_place(void **state) {
    require_cuda();
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        for (unsigned first = 0; first < DEVICES + 2; first++) {
            fixture_restart(f, first);
            stf_context *ctx = create_with_devices(f, DEVICES, (kind + first) % 2);
            const stf_data x = wrap_ramp(f, kind, WORDS, 0);
            for (unsigned turn = 0; turn < DEVICES + 2; turn++) {
                const unsigned number = (first + turn) % (DEVICES + 2);
                add_while_frozen(ctx, x, number, stream_on(f, number % DEVICES));
                if (turn == 1)
                    step_on_grid(ctx, x);
                if (turn == 3)
                    add(ctx, x, 1);
            }
            assert_ramp(ctx, x, DEVICES + 4, 1);
        }
    }
}

static void a_frozen_copy_is_where_it_was_asked_for(void **state) {
    require_cuda();
    struct fixture *f = *state;
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    const stf_data x = create_words(ctx, WORDS);
    const stf_data y = create_words(ctx, WORDS);
    cudaStream_t stream = stream_on(f, 1);
    stf_view views[DEVICES + 2];
    stf_on(ctx, stf_place_device(2)) iota(ctx, x, 3);
    for (unsigned number = 1; number < DEVICES + 2; number++) {
        struct cudaPointerAttributes found;
        assert_ok(ctx, stf_data_freeze(ctx, stf_placed(stf_in(x), place_number(number)), stream,
                                       &views[number]));
        assert_cuda(cudaPointerGetAttributes(&found, views[number].ptr));
        if (number < DEVICES)
            assert_true(found.type == cudaMemoryTypeDevice &&
                        found.device == (TEST_SIM ? (int)number : 0));
        else
            assert_int_equal(found.type,
                             number == DEVICES ? cudaMemoryTypeHost : cudaMemoryTypeManaged);
    }
    assert_int_equal(counters_of(ctx).device_bytes, 2 * BYTES);

    /* Tasks may read it meanwhile, and no copy gives way. */
    kernel_copy(ctx, y, x);
    assert_ramp(ctx, y, 3, 1);
    assert_ramp(ctx, x, 3, 1);
    assert_ok(ctx, stf_memory_trim(ctx, true));
    assert_cuda(cudaStreamSynchronize(stream));
    for (unsigned number = 1; number < DEVICES + 2; number++) {
        assert_memory_ramp(views[number].ptr, WORDS, 3, 1);
        assert_ok(ctx, stf_data_unfreeze(ctx, x, stream));
    }
    assert_ok(ctx, stf_memory_trim(ctx, true));
    assert_int_equal(counters_of(ctx).device_bytes, 0);
}

static void wrapped_device_memory_is_brought_up_to_date(void **state) {
    require_cuda();
    struct fixture *f = *state;
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, WORDS, 0);
    const stf_data x = wrap_words(ctx, memory, WORDS);
    cudaStream_t stream = stream_on(f, 1);
    add_while_frozen(ctx, x, 1, stream);
    finish(ctx);
    assert_memory_ramp(memory, WORDS, 1, 1);

    stf_view view;
    assert_ok(ctx, stf_data_freeze(ctx, stf_placed(stf_inout(x), place_number(1)), stream, &view));
    select_device(1);
    assert_cuda(raw_add(stream, view.ptr, WORDS, 1));
    select_device(0);
    assert_ok(NULL, fixture_destroy_context(f));
    assert_memory_ramp(memory, WORDS, 2, 1);
}

static void bad_places_freeze_nothing(void **state) {
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    stf_context *ctx = create_with_devices(*state, DEVICES, true);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_view view;
    assert_status(
        ctx, stf_data_freeze(ctx, stf_placed(stf_in(x), stf_place_device(DEVICES)), NULL, &view),
        invalid);
    assert_message(ctx, "the context's are 0 to 2");
    assert_status(ctx, stf_data_freeze(ctx, shared_out(stf_in(x)), NULL, &view), invalid);
    assert_status(ctx, stf_data_acquire(ctx, stf_placed(stf_in(x), stf_place_host()), &view),
                  invalid);
    const stf_status status =
        stf_data_freeze(ctx, stf_placed(stf_in(x), stf_place_device(1)), NULL, &view);
    assert_status(ctx, status, world_has_cuda() ? invalid : STF_OK);
    assert_status(ctx, stf_data_unfreeze(ctx, x, NULL),
                  world_has_cuda() ? STF_ERROR_FROZEN : STF_OK);
    add(ctx, x, 1);
    assert_ramp(ctx, x, 1, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_task_runs_on_a_stream_of_its_device),
        BARE_TEST(such_a_task_is_ordered_with_the_streams_work),
        BARE_TEST(data_freeze_at_any_place),
        BARE_TEST(a_frozen_copy_is_where_it_was_asked_for),
        BARE_TEST(wrapped_device_memory_is_brought_up_to_date),
        BARE_TEST(bad_places_freeze_nothing),
    };
    RUN_SUITE(argc, argv, tests);
}
