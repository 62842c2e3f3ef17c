/* Working with the caller's streams: waiting for them, placing tasks on them, and freezing. */
#include "stream_steps.h"

static void append(stf_context *ctx, uint32_t *log, uint32_t value, stf_data token) {
    assert_ok(ctx, stf_kernel(ctx, k_append_raw, stf_grid(1, 1), stf_value(uint32_t, value),
                              stf_value(uint32_t *, log), stf_inout(token)));
}

static void raw_append(cudaStream_t stream, uint32_t *log, uint32_t value) {
    assert_cuda(launch_on(stream, k_append_raw, stf_grid(1, 1), &value, &log));
}

/* The log holds 1 to `count`, and is emptied. */
static void check_log(uint32_t *log, uint32_t count) {
    assert_int_equal(log[0], count);
    for (uint32_t i = 1; i <= count; i++)
        assert_int_equal(log[i], i);
    log[0] = 0;
}

static void the_pending_epoch_waits_for_a_stream_or_an_event(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    cudaEvent_t event = fixture_event(f);
    uint32_t *log = fixture_alloc(f, MEMORY_PINNED, N * WORD);
    stf_data token = stf_data_token(f->ctx);
    append(f->ctx, log, 1, token);
    finish(f->ctx);
    check_log(log, 1);
    for (int by_event = 0; by_event < 2; by_event++) {
        gate_close(&f->gate, stream);
        raw_append(stream, log, 1);
        assert_cuda(cudaEventRecord(event, stream));
        append(f->ctx, log, 2, token);
        assert_ok(f->ctx,
                  by_event ? stf_after_event(f->ctx, event) : stf_after_stream(f->ctx, stream));
        submit(f->ctx);
        bool idle = true;
        assert_ok(f->ctx, stf_context_is_idle(f->ctx, &idle));
        assert_false(idle);
        assert_true(gate_is_holding(&f->gate));
        gate_open(&f->gate);
        finish(f->ctx);
        check_log(log, 2);
    }
}

static void a_placed_task_takes_its_turn_on_the_callers_stream(void **state) {
    struct fixture *f = *state;
    const cudaStream_t streams[] = {fixture_stream(f), fixture_stream(f), NULL,
                                    stf_context_stream(f->ctx)};
    uint32_t *log = fixture_alloc(f, MEMORY_PINNED, N * WORD);
    uint32_t *spare = fixture_alloc(f, MEMORY_DEVICE, 2 * WORD);
    stf_data token = stf_data_token(f->ctx);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_ok(f->ctx, stf_next_task_on_stream(f->ctx, streams[i]));
        append(f->ctx, log, 2, token);
        assert_cuda(raw_slow_copy(streams[i], spare, spare + 1, 1));
        raw_append(streams[i], log, 1);
        assert_int_equal(submit_hits(f->ctx), i != 0);
        raw_append(streams[i], log, 3);
        assert_cuda(cudaStreamSynchronize(streams[i]));
        check_log(log, 3);
    }
}

/* (a, x, the stream that it must be given) */
static int add_on_this_stream(const stf_host_call *call) {
    return call->stream != stf_host_value(call, 2, cudaStream_t) || add_on_stream(call);
}

static void placed_tasks_of_each_kind_keep_their_order_among_the_rest(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    const cudaStream_t streams[] = {fixture_stream(f), fixture_stream(f)};
    stf_data source = create_ramp(ctx, N, 1);
    stf_data result = create_words(ctx, N);
    for (int epoch = 0; epoch < 4; epoch++) {
        stf_data x = create_words(ctx, N);
        slow_copy(ctx, x, source);
        assert_ok(ctx, stf_next_task_on_stream(ctx, streams[epoch % 2]));
        assert_ok(ctx, stf_stream_pure(ctx, add_on_this_stream, stf_value(uint32_t, 1),
                                       stf_inout(x), stf_value(cudaStream_t, streams[epoch % 2])));
        assert_ok(ctx, stf_next_task_on_stream(ctx, streams[1]));
        multiply(ctx, x, 2);
        assert_ok(ctx, stf_next_task_on_stream(ctx, streams[0]));
        host_add(ctx, x, 1);
        multiply(ctx, x, 3);
        assert_ok(ctx, stf_next_task_on_stream(ctx, streams[0]));
        assert_ok(ctx, stf_copy(ctx, result, x));
        destroy(ctx, x);
        assert_int_equal(submit_hits(ctx), epoch >= 2);
        assert_ramp(ctx, result, 15, 6);
    }
}

static stf_view freeze(stf_context *ctx, stf_arg access, cudaStream_t stream) {
    stf_view view = {0};
    assert_ok(ctx, stf_data_freeze(ctx, access, stream, &view));
    return view;
}

static void the_caller_writes_frozen_data_between_tasks(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    stf_data source = create_ramp(f->ctx, N, 1);
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        uint32_t *memory = alloc_ramp(f, kind, N, 0);
        stf_data x = wrap_words(f->ctx, memory, N);
        slow_copy(f->ctx, x, source);
        host_add(f->ctx, x, 1);
        const stf_view view = freeze(f->ctx, stf_inout(x), stream);
        assert_int_equal(stf_shape_count(&view.shape), N);
        assert_int_equal(view.ptr == memory, kind >= MEMORY_DEVICE);
        assert_cuda(raw_slow_copy(stream, view.ptr, view.ptr, N));
        assert_cuda(raw_add(stream, view.ptr, N, 10));
        assert_ok(f->ctx, stf_data_unfreeze(f->ctx, x, stream));
        if (kind % 2)
            host_add(f->ctx, x, 0);
        destroy(f->ctx, x);
        assert_memory_ramp(memory, N, 12, 1);
    }
}

static void freezing_a_tile_to_write_it_keeps_the_others(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    const uint32_t *source = alloc_ramp(f, MEMORY_DEVICE, N / 2, 1000);
    const stf_tiles tiles = stf_data_split(f->ctx, create_ramp(f->ctx, N, 0), N / 2, 0, 0, 0);
    stf_data tile = tile_at(f->ctx, tiles, 1, 0);
    assert_cuda(raw_slow_copy(stream, freeze(f->ctx, stf_out(tile), stream).ptr, source, N / 2));
    assert_ok(f->ctx, stf_data_unfreeze(f->ctx, tile, stream));
    assert_ramp(f->ctx, tile, 1000, 1);
    assert_ramp(f->ctx, tile_at(f->ctx, tiles, 0, 0), 0, 1);
}

static void a_write_waits_for_every_stream_that_read_frozen_data(void **state) {
    struct fixture *f = *state;
    const cudaStream_t streams[] = {fixture_stream(f), fixture_stream(f), NULL};
    uint32_t *copies = fixture_alloc(f, MEMORY_DEVICE, COUNT_OF(streams) * N * WORD);
    stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 4);
    stf_data y = create_words(f->ctx, N);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_cuda(raw_slow_copy(streams[i], copies + i * N,
                                  freeze(f->ctx, stf_in(x), streams[i]).ptr, N));
    kernel_copy(f->ctx, y, x);
    assert_ramp(f->ctx, x, 4, 1);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_ok(f->ctx, stf_data_unfreeze(f->ctx, x, streams[i]));
    iota(f->ctx, x, 1000);
    assert_ramp(f->ctx, y, 4, 1);
    assert_ramp(f->ctx, x, 1000, 1);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_memory_ramp(copies + i * N, N, 4, 1);
}

static void freezing_and_unfreezing_do_not_wait(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    stf_data x = create_ramp(f->ctx, N, 0);
    for (int round = 0; round < 3; round++) {
        if (round == 2)
            gate_close(&f->gate, stf_context_stream(f->ctx));
        multiply(f->ctx, x, 2);
        assert_cuda(raw_add(stream, freeze(f->ctx, stf_inout(x), stream).ptr, N, 1));
        assert_ok(f->ctx, stf_data_unfreeze(f->ctx, x, stream));
    }
    assert_true(gate_is_holding(&f->gate));
    gate_open(&f->gate);
    assert_ramp(f->ctx, x, 7, 8);
}

static void destroying_the_context_waits_for_work_on_frozen_data(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    const uint32_t *source = alloc_ramp(f, MEMORY_DEVICE, N, 9);
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    const stf_view view = freeze(f->ctx, stf_out(wrap_words(f->ctx, memory, N)), stream);
    assert_cuda(raw_slow_copy(stream, view.ptr, source, N));
    assert_ok(NULL, fixture_destroy_context(f));
    assert_memory_ramp(memory, N, 9, 1);
}

static void frozen_data_refuses_what_would_race(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status frozen = STF_ERROR_FROZEN;
    stf_data x = create_ramp(ctx, N, 0);
    stf_data tile = tile_at(ctx, stf_data_split(ctx, x, 10, 0, 0, 0), 1, 0);
    stf_view view;
    for (int writable = 0; writable < 2; writable++) {
        (void)freeze(ctx, writable ? stf_inout(x) : stf_in(x), NULL);
        const stf_arg uses[] = {stf_out(x), stf_inout(tile), stf_in(x), stf_in(tile)};
        for (size_t i = 0; i < (writable ? 4U : 2U); i++) {
            assert_status(ctx, stf_data_freeze(ctx, uses[i], NULL, &view), frozen);
            assert_status(ctx, stf_data_acquire(ctx, uses[i], &view), frozen);
            assert_status(ctx, stf_host(ctx, return_value, stf_value(int, 0), uses[i]), frozen);
            assert_status(ctx, stf_submit(ctx), frozen);
            assert_message(ctx, writable ? "is frozen for writing" : "is frozen for reading");
        }
        assert_status(ctx, stf_data_destroy(ctx, x), frozen);
        assert_message(ctx, "is destroyed but is frozen");
        assert_ok(ctx, stf_data_unfreeze(ctx, x, NULL));
        assert_status(ctx, stf_data_unfreeze(ctx, x, NULL), frozen);
        assert_message(ctx, "is not frozen");
    }
    add(ctx, x, 1);
    assert_ramp(ctx, x, 1, 1);
}

static void data_that_cannot_be_frozen_stays_unfrozen(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    stf_data x = create_words(ctx, N);
    stf_data constant = stf_data_wrap_const(ctx, alloc_ramp(f, MEMORY_PAGEABLE, N, 0), N, WORD);
    stf_view view;
    assert_status(ctx, stf_data_freeze(ctx, stf_in(x), NULL, &view), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_data_freeze(ctx, stf_out(constant), NULL, &view), STF_ERROR_READ_ONLY);
    assert_status(ctx, stf_data_freeze(ctx, stf_out(x), NULL, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "view is NULL");
    assert_status(ctx, stf_data_freeze(ctx, stf_scratch(1), NULL, &view),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "was not made by stf_in");
    assert_ok(ctx, stf_data_acquire(ctx, stf_out(x), &view));
    assert_status(ctx, stf_data_freeze(ctx, stf_in(x), NULL, &view), STF_ERROR_ACQUIRED);
    destroy(ctx, x);
    assert_status(ctx, stf_data_freeze(ctx, stf_in(x), NULL, &view), STF_ERROR_INVALID_HANDLE);
    assert_status(ctx, stf_data_unfreeze(ctx, x, NULL), STF_ERROR_INVALID_HANDLE);

    for (int i = 0; i < UINT16_MAX && !world_has_cuda(); i++)
        (void)freeze(ctx, stf_in(constant), NULL);
    if (!world_has_cuda()) {
        assert_status(ctx, stf_data_freeze(ctx, stf_in(constant), NULL, &view),
                      STF_ERROR_TOO_LARGE);
        assert_message(ctx, "already frozen 65535 times");
    }
}

static void a_stream_that_is_being_captured_is_refused_and_its_capture_survives(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    cudaStream_t stream = fixture_stream(f);
    stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    (void)freeze(ctx, stf_in(x), stream);
    stf_view view;
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    assert_status(ctx, stf_data_freeze(ctx, stf_in(x), stream, &view), invalid);
    assert_status(ctx, stf_data_unfreeze(ctx, x, stream), invalid);
    assert_status(ctx, stf_after_stream(ctx, stream), invalid);
    assert_message(ctx, "the caller's stream is being captured");
    assert_status(ctx, stf_submit(ctx), invalid);
    assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
    assert_ok(ctx, stf_kernel(ctx, k_nothing, stf_grid(1, 1)));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "the caller's stream is being captured");

    cudaGraph_t graph = NULL;
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_cuda(cudaGraphDestroy(graph));
    assert_ok(ctx, stf_data_unfreeze(ctx, x, stream));
    add(ctx, x, 1);
    assert_ramp(ctx, x, 1, 1);
}

static void capturing_the_contexts_stream_refuses_calls_and_loses_nothing(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    cudaStream_t other = fixture_stream(f);
    stf_data x = create_ramp(ctx, N, 0);
    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    multiply(ctx, x, 2);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    stream_add(ctx, STF_CAPTURE_ALWAYS, x, 1);

    assert_cuda(cudaStreamBeginCapture(stf_context_stream(ctx), cudaStreamCaptureModeGlobal));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_CAPTURING);
    assert_message(ctx, "the context's stream is being captured");
    assert_status(ctx, stf_recording_begin(ctx), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_recording_launch(ctx, recording), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_after_stream(ctx, other), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_data_freeze(ctx, stf_in(x), other, &(stf_view){0}), STF_ERROR_CAPTURING);
    cudaGraph_t graph = NULL;
    assert_cuda(cudaStreamEndCapture(stf_context_stream(ctx), &graph));
    assert_cuda(cudaGraphDestroy(graph));

    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ramp(ctx, x, 2, 2);
}

static void an_order_that_cannot_be_given_fails_the_epoch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    if (world_has_cuda()) {
        assert_status(ctx, stf_after_event(ctx, NULL), invalid);
    } else {
        assert_ok(ctx, stf_after_stream(ctx, NULL));
        assert_ok(ctx, stf_after_event(ctx, NULL));
        assert_ok(ctx, stf_next_task_on_stream(ctx, NULL));
        assert_status(ctx, stf_after_stream(ctx, cudaStreamPerThread), invalid);
        assert_status(ctx, stf_next_task_on_stream(ctx, cudaStreamPerThread), invalid);
    }
    assert_status(ctx, stf_submit(ctx), invalid);
    assert_message(ctx, world_has_cuda() ? "the event is NULL" : "host back end");
    assert_ramp(ctx, x, 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(the_pending_epoch_waits_for_a_stream_or_an_event),
        TEST(a_placed_task_takes_its_turn_on_the_callers_stream),
        TEST(placed_tasks_of_each_kind_keep_their_order_among_the_rest),
        TEST(the_caller_writes_frozen_data_between_tasks),
        TEST(freezing_a_tile_to_write_it_keeps_the_others),
        TEST(a_write_waits_for_every_stream_that_read_frozen_data),
        TEST(freezing_and_unfreezing_do_not_wait),
        TEST(destroying_the_context_waits_for_work_on_frozen_data),
        TEST(frozen_data_refuses_what_would_race),
        TEST(data_that_cannot_be_frozen_stays_unfrozen),
        TEST(a_stream_that_is_being_captured_is_refused_and_its_capture_survives),
        TEST(capturing_the_contexts_stream_refuses_calls_and_loses_nothing),
        TEST(an_order_that_cannot_be_given_fails_the_epoch),
    };
    RUN_SUITE(argc, argv, tests);
}
