/* Exporting an epoch to a graph of the caller's. */
#include "stream_steps.h"

STF_LOOP(add_up, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, total)), { *total += x; });

static void launch_and_destroy(cudaGraph_t graph, cudaStream_t stream, int times) {
    cudaGraphExec_t instance = NULL;
    assert_cuda(cudaGraphInstantiate(&instance, graph, 0));
    for (int i = 0; i < times; i++)
        assert_cuda(cudaGraphLaunch(instance, stream));
    assert_cuda(cudaGraphExecDestroy(instance));
    assert_cuda(cudaGraphDestroy(graph));
}

/* x += 3 * step + 1, through a temporary, a region and a stream task. */
static void record_step(stf_context *ctx, stf_data x, stf_data step) {
    const stf_data temporary = create_words(ctx, N);
    slow_copy(ctx, temporary, step);
    stf_repeat(ctx, 3) {
        accumulate(ctx, x, temporary);
    }
    destroy(ctx, temporary);
    stream_add(ctx, STF_CAPTURE_ALWAYS, x, 1);
}

static void a_graph_runs_as_often_as_it_is_launched(void **state) {
    struct fixture *f = *state;
    require_graphs();
    stf_context *ctx = f->ctx;
    cudaStream_t stream = fixture_stream(f);
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        const stf_data x = wrap_ramp(f, kind, N, 0), step = create_ramp(ctx, N, 1);
        cudaGraph_t graph = NULL;
        stf_export exported;
        record_step(ctx, x, step);
        destroy(ctx, step);
        assert_ok(ctx, stf_submit_to_graph(ctx, &graph, &exported));
        assert_int_equal(counters_of(ctx).pending_tasks, 0);
        assert_ok(ctx, stf_memory_trim(ctx, true));
        assert_status(ctx, stf_data_destroy(ctx, x), STF_ERROR_FROZEN);
        assert_status(ctx, stf_data_unfreeze(ctx, x, stream), STF_ERROR_FROZEN);
        launch_and_destroy(graph, stream, (int)kind);
        assert_ok(ctx, stf_export_release(ctx, exported, stream));
        assert_status(ctx, stf_export_release(ctx, exported, stream), STF_ERROR_INVALID_HANDLE);
        assert_ramp(ctx, x, 4 * kind, 1 + 3 * kind);
        destroy(ctx, x);
    }
    finish(ctx);
    assert_int_equal(counters_of(ctx).device_bytes, 0);
}

/* Each shape of epoch has other first and last nodes. */
static void record_shape(stf_context *ctx, stf_data x, int shape) {
    if (shape == 1) {
        stf_repeat(ctx, 3) {
            multiply(ctx, x, 2);
        }
    } else if (shape == 2) {
        const stf_tiles tiles = stf_data_split(ctx, x, N / 20, 1, 0, 0);
        for (size_t i = 0; i < 20; i++)
            multiply(ctx, tile_at(ctx, tiles, i, 0), 8);
    } else if (shape == 3) {
        const stf_data temporary = create_words(ctx, N);
        slow_copy(ctx, temporary, x);
        multiply(ctx, temporary, 7);
        accumulate(ctx, x, temporary);
        destroy(ctx, temporary);
    }
}

static void an_epoch_lies_between_a_captures_other_work(void **state) {
    struct fixture *f = *state;
    require_graphs();
    cudaStream_t own = fixture_stream(f), other = fixture_stream(f);
    stf_context *ctx = fixture_create_context(f, &(stf_context_params){.stream = own});
    for (int run = 0; run < 8; run++) {
        cudaStream_t stream = run % 2 ? own : other;
        uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
        const stf_data x = wrap_words(ctx, memory, N);
        const uint32_t factor = run / 2 == 0 ? 1 : 8;
        cudaGraph_t graph = NULL;
        stf_export exported;
        finish(ctx);
        assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        assert_cuda(raw_add(stream, memory, N, 1));
        record_shape(ctx, x, run / 2);
        if (stream == own)
            assert_status(ctx, stf_submit(ctx), STF_ERROR_CAPTURING);
        assert_ok(ctx, stf_submit_to_capture(ctx, stream, &exported));
        assert_cuda(raw_add(stream, memory, N, 2));
        assert_cuda(cudaStreamEndCapture(stream, &graph));
        assert_memory_ramp(memory, N, 0, 1);
        launch_and_destroy(graph, stream, 1);
        assert_ok(ctx, stf_export_release(ctx, exported, stream));
        assert_ramp(ctx, x, factor + 2, factor);
    }
}

static void a_reduction_may_run_beside_the_contexts_own(void **state) {
    enum { WORDS = 100000 };
    struct fixture *f = *state;
    require_graphs();
    stf_context *ctx = f->ctx;
    cudaStream_t stream = fixture_stream(f);
    const stf_data x = create_ramp(ctx, WORDS, 0), theirs = create_words(ctx, 1),
                   ours = create_words(ctx, 1);
    const uint32_t expected = (uint32_t)((uint64_t)WORDS * (WORDS - 1) / 2);
    cudaGraph_t graph = NULL;
    stf_export exported;
    assert_ok(ctx, stf_run(ctx, add_up, stf_range(WORDS), x, theirs));
    assert_ok(ctx, stf_submit_to_graph(ctx, &graph, &exported));
    launch_and_destroy(graph, stream, TEST_SIM ? 2 : 500);
    for (int i = 0; i < (TEST_SIM ? 2 : 100); i++) {
        assert_ok(ctx, stf_run(ctx, add_up, stf_range(WORDS), x, ours));
        assert_int_equal(read_word(ctx, ours), expected);
    }
    assert_ok(ctx, stf_export_release(ctx, exported, stream));
    assert_int_equal(read_word(ctx, theirs), expected);
}

static void a_refusal_leaves_the_epoch_pending(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    const bool can = world_backend() == STF_GRAPH_BACKEND;
    cudaGraph_t graph = NULL;
    stf_export exported;
    add(ctx, x, 1);
    assert_status(ctx, stf_submit_to_graph(ctx, NULL, &exported), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_submit_to_graph(ctx, &graph, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_submit_to_capture(ctx, stf_context_stream(ctx), &exported),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, can ? "is not being captured" : "needs the graph back end");
    host_add(ctx, x, 1);
    assert_status(ctx, stf_submit_to_graph(ctx, &graph, &exported),
                  can ? STF_ERROR_NOT_CAPTURABLE : STF_ERROR_INVALID_ARGUMENT);
    assert_null(graph);
    assert_ok(ctx, stf_export_release(ctx, exported, NULL));
    assert_ramp(ctx, x, 2, 1);
}

static void a_failed_epoch_reports_its_own_error_whatever_it_holds(void **state) {
    require_graphs();
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    cudaGraph_t graph = NULL;
    stf_export exported;
    finish(ctx);
    host_add(ctx, x, 1);
    assert_ok(ctx, stf_background(ctx, return_value, stf_value(int, 0), stf_in(x)));
    assert_status(ctx, stf_background(ctx, return_value, stf_value(int, 0), stf_inout(x)),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_submit_to_graph(ctx, &graph, &exported), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "a background task only reads");
    assert_null(graph);
    assert_ramp(ctx, x, 0, 1);
}

static void a_failure_invalidates_the_capture_and_changes_no_data(void **state) {
    struct fixture *f = *state;
    require_graphs();
    stf_context *ctx = f->ctx;
    cudaStream_t stream = fixture_stream(f);
    const stf_data x = create_ramp(ctx, N, 0);
    cudaGraph_t graph = NULL;
    stf_export exported;
    add(ctx, x, 1);
    assert_ok(ctx,
              stream_task(ctx, STF_CAPTURE_ALWAYS, return_value, stf_value(int, 1), stf_inout(x)));
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    assert_status(ctx, stf_submit_to_capture(ctx, stream, &exported), STF_ERROR_STREAM_TASK);
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    forgive_cuda_mistake();
    assert_ramp(ctx, x, 0, 1);
}

static void destroying_the_context_ends_its_exports(void **state) {
    struct fixture *f = *state;
    require_graphs();
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    cudaGraph_t graph = NULL;
    stf_export exported;
    record_step(f->ctx, wrap_words(f->ctx, memory, N), create_ramp(f->ctx, N, 1));
    assert_ok(f->ctx, stf_submit_to_graph(f->ctx, &graph, &exported));
    launch_and_destroy(graph, fixture_stream(f), 2);
    assert_ok(NULL, fixture_destroy_context(f));
    assert_memory_ramp(memory, N, 8, 7);
}

#if TEST_SIM
static void an_empty_export_survives_running_out_of_memory(void **state) {
    require_graphs();
    bool has_failed = true;
    for (uint64_t nth = 1; has_failed; nth++) {
        stf_context *ctx = fixture_create_context(*state, NULL);
        cudaGraph_t graph = NULL;
        stf_export exported;
        heap_fail_allocation(nth);
        const stf_status status = stf_submit_to_graph(ctx, &graph, &exported);
        has_failed = heap_stop_failing();
        if (status == STF_OK)
            assert_cuda(cudaGraphDestroy(graph));
        else
            assert_status(ctx, status, STF_ERROR_OUT_OF_MEMORY);
    }
}
#endif

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_graph_runs_as_often_as_it_is_launched),
        TEST(an_epoch_lies_between_a_captures_other_work),
        TEST(a_reduction_may_run_beside_the_contexts_own),
        TEST(a_refusal_leaves_the_epoch_pending),
        TEST(a_failed_epoch_reports_its_own_error_whatever_it_holds),
        TEST(a_failure_invalidates_the_capture_and_changes_no_data),
        TEST(destroying_the_context_ends_its_exports),
#if TEST_SIM
        BARE_TEST(an_empty_export_survives_running_out_of_memory),
#endif
    };
    RUN_SUITE(argc, argv, tests);
}
