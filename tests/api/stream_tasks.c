/* Stream tasks: when their functions are called, and what those may and may not do. */
#include "stream_steps.h"

static bool uses_graphs(void) {
    return world_backend() == STF_GRAPH_BACKEND;
}

static stf_data on_device(stf_context *ctx, size_t n) {
    stf_data x = create_words(ctx, n);
    iota(ctx, x, 0);
    submit(ctx);
    (void)take_call_count();
    return x;
}

static void each_kind_runs_in_its_place_on_each_kind_of_memory(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
            stf_data x = wrap_ramp(f, kind, N, 0);
            host_add(f->ctx, x, 1);
            multiply(f->ctx, x, 2);
            stream_add(f->ctx, capture, x, 3);
            multiply(f->ctx, x, 5);
            host_add(f->ctx, x, 7);
            assert_ramp(f->ctx, x, 32, 10);
        }
    }
}

static void only_a_pure_task_in_a_graph_is_spared_its_call_on_a_hit(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stf_data x = on_device(ctx, N);
        for (int epoch = 0; epoch < 4; epoch++) {
            stream_add(ctx, capture, x, 1);
            const bool hit = submit_hits(ctx);
            assert_true(hit || epoch == 0);
            assert_int_equal(take_call_count(),
                             !(hit && uses_graphs() && capture == STF_CAPTURE_PURE));
        }
        assert_ramp(ctx, x, 4, 1);
    }
}

static int add_twice(const stf_host_call *call) {
    const uint32_t a = stf_host_value(call, 0, uint32_t);
    (void)raw_add(call->stream, call->args[1].ptr, stf_host_count(call, 1), a);
    return add_on_stream(call);
}

static int add_double(const stf_host_call *call) {
    const uint32_t a = stf_host_value(call, 0, uint32_t);
    return (int)raw_add(call->stream, call->args[1].ptr, stf_host_count(call, 1), 2 * a);
}

static void a_pure_task_is_called_again_for_a_new_value_address_or_function(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_graphs();
    const stf_data x[] = {on_device(ctx, N), on_device(ctx, N)};
    stf_data bystander = on_device(ctx, N);
    const struct {
        unsigned datum, value, calls;
    } epochs[] = {{0, 1, 2}, {0, 1, 0}, {0, 2, 1}, {0, 2, 0}, {0, 1, 1}, {1, 1, 1}, {1, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(epochs); i++) {
        stream_add(ctx, STF_CAPTURE_PURE, x[epochs[i].datum], epochs[i].value);
        stream_add(ctx, STF_CAPTURE_PURE, bystander, 1);
        assert_int_equal(submit_hits(ctx), i != 0);
        assert_int_equal(take_call_count(), epochs[i].calls);
    }
    assert_ok(ctx, stf_stream_pure(ctx, add_double, stf_value(uint32_t, 1), stf_inout(x[1])));
    stream_add(ctx, STF_CAPTURE_PURE, bystander, 1);
    assert_true(submit_hits(ctx));
    assert_ramp(ctx, x[0], 7, 1);
    assert_ramp(ctx, x[1], 4, 1);
    assert_ramp(ctx, bystander, COUNT_OF(epochs) + 1, 1);
}

static void a_pure_task_is_called_again_for_a_new_shape_at_the_same_address(void **state) {
    struct fixture *f = *state;
    require_graphs();
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    const size_t lengths[] = {N, N, N / 2, N};
    stf_data x = wrap_words(f->ctx, memory, N);
    (void)take_call_count();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const stf_tiles tiles = stf_data_split(f->ctx, x, lengths[i], 0, 0, 0);
        stream_add(f->ctx, STF_CAPTURE_PURE, tile_at(f->ctx, tiles, 0, 0), 1);
        assert_int_equal(submit_hits(f->ctx), i != 0);
        assert_int_equal(take_call_count(), i != 1);
    }
    destroy(f->ctx, x);
    assert_memory_ramp(memory, N / 2, 4, 1);
    assert_memory_ramp(memory + N / 2, N / 2, N / 2 + 3, 1);
}

/* (const uint32_t *launches, x): adds 1 to x that many times. */
static int add_ones(const stf_host_call *call) {
    cudaError_t error = cudaSuccess;
    for (uint32_t i = *stf_host_value(call, 0, const uint32_t *); i > 0 && !error; i--)
        error = raw_add(call->stream, call->args[1].ptr, stf_host_count(call, 1), 1);
    return (int)error;
}

static void a_task_may_issue_other_work_in_each_epoch_or_none(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_cuda();
    stf_data x = on_device(ctx, N);
    const uint32_t counts[] = {0, 1, 1, 3, 0, 0, 70, 2};
    uint32_t launches = 0;
    uint32_t first = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        launches = counts[i];
        add(ctx, x, 1);
        assert_ok(ctx, stf_stream(ctx, add_ones, stf_value(uint32_t *, &launches), stf_inout(x)));
        multiply(ctx, x, 3);
        const bool hit = submit_hits(ctx);
        assert_true(hit || i == 0 || counts[i] != counts[i - 1]);
        first = (first + 1 + launches) * 3;
    }
    assert_ramp(ctx, x, first, 6561);
}

static int do_nothing(const stf_host_call *call) {
    return call->stream == NULL || call->launch != NULL;
}

static void order_passes_through_a_task_that_issues_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_cuda();
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stf_data source = on_device(ctx, N);
        stf_data copy = create_words(ctx, N);
        stf_data token = stf_data_token(ctx);
        slow_copy(ctx, copy, source);
        assert_ok(ctx, stream_task(ctx, capture, do_nothing, stf_in(copy), stf_out(token)));
        stf_view view;
        assert_ok(ctx, stf_data_freeze(ctx, stf_in(copy), stf_context_stream(ctx), &view));
        assert_ok(ctx, stf_data_unfreeze(ctx, copy, stf_context_stream(ctx)));

        /* Only the idle task orders the last kernel, which reads the copy behind stf's back. */
        stf_data result = create_words(ctx, N);
        add(ctx, source, 5);
        slow_copy(ctx, copy, source);
        assert_ok(ctx, stream_task(ctx, capture, do_nothing, stf_in(copy), stf_out(token)));
        assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, 64), stf_value(size_t, N),
                                  stf_value(void *, view.ptr), stf_out(result), stf_in(token)));
        assert_ramp(ctx, result, 5, 1);
    }
}

static void a_function_may_allocate(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const uint32_t values[] = {1, 1, 2, 2};
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stf_data x = on_device(ctx, N);
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            assert_ok(ctx, stream_task(ctx, capture, add_through_allocation,
                                       stf_value(uint32_t, values[i]), stf_inout(x)));
            const bool hit = submit_hits(ctx);
            assert_true(hit || i % 2 == 0 || capture == STF_CAPTURE_ALWAYS);
        }
        /* The same structure, whose function stops allocating and starts again. */
        stream_add(ctx, capture, x, 10);
        submit(ctx);
        assert_ok(ctx, stream_task(ctx, capture, add_through_allocation, stf_value(uint32_t, 10),
                                   stf_inout(x)));
        assert_ramp(ctx, x, 26, 1);
    }
}

struct fork {
    cudaStream_t stream;
    cudaEvent_t event;
    size_t joins;
};

/* (a, x, struct fork) */
static int add_on_a_fork(const stf_host_call *call) {
    const struct fork fork = stf_host_value(call, 2, struct fork);
    return stream_follow(fork.stream, call->stream, fork.event) ||
           raw_add(fork.stream, call->args[1].ptr, N, stf_host_value(call, 0, uint32_t)) ||
           (fork.joins && stream_follow(call->stream, fork.stream, fork.event));
}

static void a_function_may_fork_a_stream_and_join_it(void **state) {
    struct fixture *f = *state;
    const struct fork fork = {fixture_stream(f), fixture_event(f), true};
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stf_data x = create_words(f->ctx, N);
        iota(f->ctx, x, 1);
        assert_ok(f->ctx, stream_task(f->ctx, capture, add_on_a_fork, stf_value(uint32_t, 2),
                                      stf_inout(x), stf_value_bytes(&fork, sizeof fork)));
        multiply(f->ctx, x, 2);
        assert_ramp(f->ctx, x, 6, 2);
    }
}

static cudaStream_t given_stream;

static int add_and_synchronise(const stf_host_call *call) {
    given_stream = call->stream;
    return add_on_stream(call) || cudaStreamSynchronize(call->stream);
}

static int synchronise_and_hide_it(const stf_host_call *call) {
    (void)add_and_synchronise(call);
    return 0;
}

static void assert_not_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusActive;
    assert_cuda(cudaStreamIsCapturing(stream, &status));
    assert_int_equal(status, cudaStreamCaptureStatusNone);
}

static void record_culprit(stf_context *ctx, stf_data x, stf_host_function function,
                           const struct fork *fork) {
    add(ctx, x, 1);
    assert_ok(ctx, stf_label_next_task(ctx, "culprit"));
    assert_ok(ctx, stf_stream(ctx, function, stf_value(uint32_t, 1), stf_inout(x),
                              stf_value_bytes(fork, sizeof *fork)));
}

static int add_and_fail(const stf_host_call *call) {
    (void)add_on_stream(call);
    return 42;
}

static void a_failed_capture_names_its_task_and_harms_nothing(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    require_graphs();
    const struct fork fork = {fixture_stream(f), fixture_event(f), false};
    const struct {
        stf_host_function function;
        stf_status status;
        const char *text;
    } culprits[] = {
        {add_and_synchronise, STF_ERROR_NOT_CAPTURABLE, "it synchronised"},
        {synchronise_and_hide_it, STF_ERROR_NOT_CAPTURABLE, "it synchronised"},
        {add_on_a_fork, STF_ERROR_NOT_CAPTURABLE, "forked a stream and never joined it"},
        {add_and_fail, STF_ERROR_STREAM_TASK, "its function returned 42"},
    };
    for (size_t i = 0; i < COUNT_OF(culprits); i++) {
        stf_data x = on_device(ctx, N);
        assert_ok(ctx, stf_cache_flush(ctx));

        /* First while the graph is built, and then while a cached one is updated. */
        for (int round = 0; round < 2; round++) {
            record_culprit(ctx, x, culprits[i].function, &fork);
            assert_status(ctx, stf_submit(ctx), culprits[i].status);
            assert_message(ctx, "task 2 'culprit'");
            assert_message(ctx, culprits[i].text);
            assert_message(ctx, "stf_stream_uncaptured");
            assert_not_capturing(given_stream);
            assert_not_capturing(fork.stream);
            assert_not_capturing(stf_context_stream(ctx));
            (void)cudaGetLastError();
            record_culprit(ctx, x, add_twice, &fork);
            submit(ctx);
        }
        assert_ramp(ctx, x, 6, 1);
    }
}

static void an_uncaptured_task_may_synchronise_and_the_rest_stays_cached(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = on_device(ctx, N);
    for (uint32_t epoch = 0; epoch < 4; epoch++) {
        stf_data across = create_words(ctx, N);
        stf_data later = create_words(ctx, N);
        iota(ctx, across, epoch);
        stream_add(ctx, STF_CAPTURE_PURE, across, 1);
        for (int i = 0; i < 2; i++)
            assert_ok(ctx, stream_task(ctx, STF_CAPTURE_NEVER, add_and_synchronise,
                                       stf_value(uint32_t, 10), stf_inout(across)));
        kernel_copy(ctx, later, across);
        stream_add(ctx, STF_CAPTURE_PURE, later, 100);
        stream_add(ctx, STF_CAPTURE_NEVER, later, 1000);
        kernel_copy(ctx, x, later);
        destroy(ctx, across);
        destroy(ctx, later);
        assert_int_equal(submit_hits(ctx), epoch != 0);
        assert_int_equal(take_call_count(), epoch != 0 && uses_graphs() ? 3 : 5);
        assert_ramp(ctx, x, epoch + 1121, 1);
    }
}

static void failing_part_way_leaves_outputs_unwritten_and_inputs_whole(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    require_cuda();
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 7);
    stf_data wrapped = wrap_words(ctx, memory, N);
    stf_data input = create_ramp(ctx, N, 3);
    stf_data outputs[] = {on_device(ctx, N), on_device(ctx, N), on_device(ctx, N)};
    stf_data temporary = create_words(ctx, N);
    kernel_copy(ctx, temporary, input);
    accumulate(ctx, wrapped, temporary);
    host_add(ctx, outputs[0], 1);
    assert_ok(ctx, stf_stream_uncaptured(ctx, add_and_fail, stf_value(uint32_t, 1),
                                         stf_inout(outputs[1])));
    accumulate(ctx, outputs[2], temporary);
    destroy(ctx, temporary);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_STREAM_TASK);
    assert_message(ctx, "task 4 'add_and_fail'");
    assert_message(ctx, "ran in part");

    assert_ramp(ctx, input, 3, 1);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        uint32_t words[N];
        assert_status(ctx, stf_data_read(ctx, outputs[i], words, sizeof words),
                      STF_ERROR_NEVER_WRITTEN);
        assert_message(ctx, "failed part way");
        host_copy(ctx, outputs[i], input);
        assert_ramp(ctx, outputs[i], 3, 1);
    }
    destroy(ctx, wrapped);
    assert_memory_ramp(memory, N, 7, 1);
}

/* (ctx, stf_status *) */
static int call_the_library(const stf_host_call *call) {
    *stf_host_value(call, 1, stf_status *) = stf_submit(stf_host_value(call, 0, stf_context *));
    return 0;
}

static void a_function_cannot_call_the_library(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_cuda();
    for (int capture = 0; capture < CAPTURE_KINDS; capture++) {
        stf_status status = STF_OK;
        assert_ok(ctx, stream_task(ctx, capture, call_the_library, stf_value(stf_context *, ctx),
                                   stf_value(stf_status *, &status)));
        finish(ctx);
        assert_int_equal(status, STF_ERROR_IN_HOST_TASK);
    }
}

static void check_refused(stf_context *ctx, const stf_stream_params *params, stf_status status,
                          const char *text) {
    assert_status(ctx, stf_record_stream(ctx, params, NULL, 0), status);
    assert_message(ctx, text);
    assert_status(ctx, stf_submit(ctx), status);
}

static void malformed_params_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    check_refused(ctx, NULL, invalid, "params are NULL");
    check_refused(ctx, &(stf_stream_params){.reserved[3] = 1}, invalid, "reserved");
    check_refused(ctx, &(stf_stream_params){.function = do_nothing, .capture = 3}, invalid,
                  "3 is no kind of capture");
    if (world_has_cuda())
        check_refused(ctx, &(stf_stream_params){.host = do_nothing}, invalid, "function is NULL");
    else
        check_refused(ctx, &(stf_stream_params){.function = do_nothing}, STF_ERROR_NO_HOST_VERSION,
                      "the stream task has no host version");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(each_kind_runs_in_its_place_on_each_kind_of_memory),
        TEST(only_a_pure_task_in_a_graph_is_spared_its_call_on_a_hit),
        TEST(a_pure_task_is_called_again_for_a_new_value_address_or_function),
        TEST(a_pure_task_is_called_again_for_a_new_shape_at_the_same_address),
        TEST(a_task_may_issue_other_work_in_each_epoch_or_none),
        TEST(order_passes_through_a_task_that_issues_nothing),
        TEST(a_function_may_allocate),
        TEST(a_function_may_fork_a_stream_and_join_it),
        TEST(a_failed_capture_names_its_task_and_harms_nothing),
        TEST(an_uncaptured_task_may_synchronise_and_the_rest_stays_cached),
        TEST(failing_part_way_leaves_outputs_unwritten_and_inputs_whole),
        TEST(a_function_cannot_call_the_library),
        TEST(malformed_params_are_refused),
    };
    RUN_SUITE(argc, argv, tests);
}
