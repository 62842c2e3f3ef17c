/* The simulation's captures, child graphs and streams behave as CUDA's were measured to. */
#include "support/fixture.h"

static cudaError_t append(cudaStream_t stream, uint32_t value, void *log) {
    return launch_on(stream, k_append, stf_grid(1, 1), &value, &log);
}

static void begin(cudaStream_t stream) {
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
}

static cudaGraph_t end(cudaStream_t stream, cudaError_t expected) {
    cudaGraph_t graph = NULL;
    assert_int_equal(cudaStreamEndCapture(stream, &graph), expected);
    assert_int_equal(graph != NULL, expected == cudaSuccess);
    return graph;
}

static cudaGraph_t capture_appends(cudaStream_t stream, uint32_t first, uint32_t count, void *log) {
    begin(stream);
    for (uint32_t i = 0; i < count; i++)
        assert_cuda(append(stream, first + i, log));
    return end(stream, cudaSuccess);
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t executable = NULL;
    assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

static void destroy(cudaGraph_t graph, cudaGraphExec_t executable) {
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_cuda(cudaGraphDestroy(graph));
}

/* Waits, empties the log, and returns what it held as decimal digits. */
static unsigned take_digits(cudaStream_t stream, uint32_t *log) {
    assert_cuda(cudaStreamSynchronize(stream));
    unsigned digits = 0;
    for (uint32_t i = 1; i <= log[0]; i++)
        digits = 10 * digits + log[i];
    log[0] = 0;
    return digits;
}

static void issue_diamond(struct fixture *f, uint32_t *log) {
    assert_cuda(append(f->streams[0], 1, log));
    assert_cuda(stream_follow(f->streams[1], f->streams[0], f->events[0]));
    assert_cuda(append(f->streams[0], 2, log));
    assert_cuda(append(f->streams[1], 3, log));
    assert_cuda(stream_follow(f->streams[0], f->streams[1], f->events[0]));
    assert_cuda(append(f->streams[0], 4, log));
}

static void a_fork_runs_in_either_order_whether_captured_or_not(void **state) {
    struct fixture *f = *state;
    sim_settings()->early_percent = 0;
    uint32_t *log = fixture_alloc(f, MEMORY_PINNED, 5 * sizeof *log);
    cudaStream_t stream = fixture_stream(f);
    fixture_stream(f);
    fixture_event(f);
    begin(stream);
    issue_diamond(f, log);
    cudaGraph_t graph = end(stream, cudaSuccess);
    cudaGraphExec_t executable = instantiate(graph);
    for (int captured = 0; captured < 2; captured++) {
        unsigned swapped = 0;
        for (int i = 0; i < 100; i++) {
            if (captured)
                assert_cuda(cudaGraphLaunch(executable, stream));
            else
                issue_diamond(f, log);
            unsigned order = take_digits(stream, log);
            assert_true(order == 1234 || order == 1324);
            swapped += order == 1324;
        }
        assert_true(swapped > 10 && swapped < 90);
    }
    destroy(graph, executable);
}

static void mistakes_fail_a_capture_and_end_it(void **state) {
    struct fixture *f = *state;
    cudaStream_t stream = fixture_stream(f);
    cudaStream_t side = fixture_stream(f);
    begin(stream);
    assert_int_equal(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
    end(stream, cudaErrorStreamCaptureInvalidated);

    begin(stream);
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorStreamCaptureUnsupported);
    end(stream, cudaErrorStreamCaptureInvalidated);

    begin(stream);
    assert_cuda(stream_follow(side, stream, fixture_event(f)));
    assert_cuda(append(side, 1, NULL));
    end(stream, cudaErrorStreamCaptureUnjoined);
    assert_cuda(cudaStreamSynchronize(side));
    assert_null(sim_violation());

    begin(stream);
    assert_int_not_equal(launch_on(stream, k_nothing, stf_grid(0, 1), NULL), cudaSuccess);
    end(stream, cudaErrorStreamCaptureInvalidated);
    forgive_cuda_mistake();
}

static void a_child_takes_updates_of_its_own_topology(void **state) {
    uint32_t *log = fixture_alloc(*state, MEMORY_PINNED, 3 * sizeof *log);
    cudaStream_t stream = fixture_stream(*state);
    cudaGraph_t parent = capture_appends(stream, 0, 0, log);
    cudaGraph_t children[] = {capture_appends(stream, 1, 2, log),
                              capture_appends(stream, 3, 2, log),
                              capture_appends(stream, 5, 1, log)};
    cudaGraphNode_t node = NULL;
    assert_cuda(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, children[0]));
    cudaGraphExec_t executable = instantiate(parent);
    assert_cuda(cudaGraphLaunch(executable, stream));
    assert_cuda(cudaGraphExecChildGraphNodeSetParams(executable, node, children[1]));
    assert_int_equal(cudaGraphExecChildGraphNodeSetParams(executable, node, children[2]),
                     cudaErrorGraphExecUpdateFailure);
    for (size_t i = 0; i < 3; i++)
        assert_cuda(cudaGraphDestroy(children[i]));
    assert_int_equal(take_digits(stream, log), 12);
    assert_cuda(cudaGraphLaunch(executable, stream));
    assert_int_equal(take_digits(stream, log), 34);
    destroy(parent, executable);
}

static void a_graphs_allocation_lasts_until_it_is_freed(void **state) {
    cudaStream_t stream = fixture_stream(*state);
    cudaGraph_t parent = capture_appends(stream, 0, 0, NULL);
    void *memory = NULL;
    begin(stream);
    assert_cuda(cudaMallocAsync(&memory, 8, stream));
    cudaGraph_t graph = end(stream, cudaSuccess);
    cudaGraphNode_t node = NULL;
    assert_int_not_equal(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, graph), cudaSuccess);
    assert_cuda(cudaGraphDestroy(parent));
    forgive_cuda_mistake();

    cudaGraphExec_t executable = instantiate(graph);
    for (int i = 0; i < 2; i++) {
        assert_cuda(cudaGraphLaunch(executable, stream));
        assert_cuda(cudaMemsetAsync(memory, 0, 8, stream));
        assert_int_not_equal(cudaGraphLaunch(executable, stream), cudaSuccess);
        assert_contains(sim_violation(), "before its allocation is freed");
        forgive_cuda_mistake();
        assert_cuda(cudaFreeAsync(memory, stream));
    }
    assert_cuda(cudaStreamSynchronize(stream));
    destroy(graph, executable);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_fork_runs_in_either_order_whether_captured_or_not),
        BARE_TEST(mistakes_fail_a_capture_and_end_it),
        BARE_TEST(a_child_takes_updates_of_its_own_topology),
        BARE_TEST(a_graphs_allocation_lasts_until_it_is_freed),
    };
    RUN_SUITE(argc, argv, tests);
}
