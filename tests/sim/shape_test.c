/* What the simulation makes of a graph's shape: its time, and its programmatic edges. */
#include "support/fixture.h"

#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif

static const cudaGraphEdgeData programmatic = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                               .type = cudaGraphDependencyTypeProgrammatic};

static cudaGraph_t new_graph(void) {
    cudaGraph_t graph = NULL;
    assert_cuda(cudaGraphCreate(&graph, 0));
    return graph;
}

static struct cudaGraphNodeParams kernel_node(stf_function function, void **args) {
    cudaKernel_t kernel = NULL;
    assert_cuda(cudaGetKernel(&kernel, function.kernel));
    struct cudaGraphNodeParams params = {.type = cudaGraphNodeTypeKernel};
    params.kernel = (struct cudaKernelNodeParamsV2){kernel, {1, 1, 1}, {1, 1, 1}, 0, args, NULL};
    return params;
}

static cudaGraphNode_t add(cudaGraph_t graph, cudaGraphNode_t after, const cudaGraphEdgeData *edge,
                           struct cudaGraphNodeParams params) {
    cudaGraphNode_t node = NULL;
    assert_cuda(cudaGraphAddNode(&node, graph, &after, edge, after != NULL, &params));
    return node;
}

static int microseconds_between(cudaEvent_t start, cudaEvent_t end) {
    float milliseconds = 0;
    assert_cuda(cudaEventSynchronize(end));
    assert_cuda(cudaEventElapsedTime(&milliseconds, start, end));
    return (int)(milliseconds * 1000 + 0.25F);
}

/* Destroys the graph, and returns the microseconds that it took. */
static int run(cudaGraph_t graph) {
    cudaGraphExec_t executable = NULL;
    cudaEvent_t start = NULL;
    cudaEvent_t end = NULL;
    assert_cuda(cudaEventCreate(&start));
    assert_cuda(cudaEventCreate(&end));
    assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
    assert_cuda(cudaEventRecord(start, NULL));
    assert_cuda(cudaGraphLaunch(executable, NULL));
    assert_cuda(cudaEventRecord(end, NULL));
    const int microseconds = microseconds_between(start, end);
    assert_cuda(cudaEventDestroy(start));
    assert_cuda(cudaEventDestroy(end));
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_cuda(cudaGraphDestroy(graph));
    return microseconds;
}

/* 1,000 kernels are dealt to the chains in turn, and one in 16 is k_add. */
static int run_chains(unsigned chains) {
    cudaGraphNode_t last[1000] = {0};
    void *args[] = {&(size_t){0}, &(uint32_t){0}, &(void *){NULL}};
    cudaGraph_t graph = new_graph();
    for (unsigned i = 0; i < 1000; i++)
        last[i % chains] =
            add(graph, last[i % chains], NULL, kernel_node(i % 16 ? k_nothing : k_add, args));
    return run(graph);
}

static void chains_help_equal_kernels_and_hurt_unequal_ones(void **state) {
    (void)state;
    assert_int_equal(run_chains(1000), (1000 - 16) / 2);
    assert_int_equal(run_chains(16), 63);
    assert_int_equal(run_chains(8), 125);
    assert_int_equal(run_chains(1), 1000);
    sim_set_kernel_cost("k_add", 200);
    assert_int_equal(run_chains(1000), (1000 - 16) / 2);
    assert_int_equal(run_chains(16), 63 * 200);
    assert_in_range(run_chains(15), 4 * 200, 6 * 200);
}

static void launch_nothing(cudaStream_t stream) {
    const dim3 one = {1, 1, 1};
    assert_cuda(
        cudaLaunchKernel(kernel_node(k_nothing, NULL).kernel.func, one, one, NULL, 0, stream));
}

static bool is_set(void *flag) {
    return *(bool *)flag;
}

static void events_time_finished_work_across_streams(void **state) {
    cudaStream_t first = fixture_stream(*state);
    cudaStream_t second = fixture_stream(*state);
    cudaEvent_t untimed = fixture_event(*state);
    cudaEvent_t start = NULL;
    cudaEvent_t end = NULL;
    float milliseconds = 0;
    bool released = false;
    assert_cuda(cudaEventCreate(&start));
    assert_cuda(cudaEventCreateWithFlags(&end, cudaEventDefault));
    sim_set_kernel_cost("k_nothing", 30);
    assert_cuda(cudaEventRecord(start, first));
    assert_cuda(sim_hold_stream(first, is_set, &released));
    launch_nothing(first);
    launch_nothing(second);
    assert_cuda(cudaEventRecord(untimed, first));
    assert_cuda(cudaStreamWaitEvent(second, untimed, 0));
    launch_nothing(second);
    assert_cuda(cudaEventRecord(end, second));
    assert_int_equal(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
    released = true;
    assert_int_equal(microseconds_between(start, end), 60);

    assert_int_equal(cudaEventElapsedTime(&milliseconds, start, untimed),
                     cudaErrorInvalidResourceHandle);
    assert_contains(sim_violation(), "timing");
    forgive_cuda_mistake();
    assert_cuda(cudaEventDestroy(start));
    assert_cuda(cudaEventDestroy(end));
}

static void programmatic_edges_keep_order_and_are_counted(void **state) {
    uint32_t *log = fixture_alloc(*state, MEMORY_PINNED, 5 * sizeof *log);
    uint32_t value = 0;
    void *args[] = {&value, &log};
    cudaGraphNode_t nodes[4] = {0};
    cudaGraph_t graph = new_graph();
    for (; value < 4; value++)
        nodes[value] =
            add(graph, value == 1 ? nodes[0] : NULL, &programmatic, kernel_node(k_append, args));
    const cudaGraphEdgeData edges[] = {programmatic, {0}};
    assert_cuda(cudaGraphAddDependencies(graph, nodes + 1, nodes + 2, edges, 2));
    sim_settings()->order = SIM_ORDER_LAST_ADDED;
    assert_int_equal(run(graph), 4);
    assert_memory_equal(log, ((uint32_t[]){4, 0, 1, 2, 3}), 5 * sizeof *log);
    assert_int_equal(sim_last_graph().edges, 3);
    assert_int_equal(sim_last_graph().programmatic_edges, 2);
}

static void expect_refusal(cudaError_t error, const char *text) {
    assert_int_equal(error, cudaErrorInvalidValue);
    assert_contains(sim_violation(), text);
    forgive_cuda_mistake();
}

static void programmatic_edges_join_only_kernels(void **state) {
    (void)state;
    struct cudaGraphNodeParams params = kernel_node(k_nothing, NULL);
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t kernel = add(graph, NULL, NULL, params);
    cudaGraphNode_t empty = NULL;
    cudaGraphNode_t refused = NULL;
    assert_cuda(cudaGraphAddEmptyNode(&empty, graph, NULL, 0));
    expect_refusal(cudaGraphAddNode(&refused, graph, &empty, &programmatic, 1, &params),
                   "two kernel nodes");
    expect_refusal(cudaGraphAddDependencies(graph, &kernel, &empty, &programmatic, 1),
                   "two kernel nodes");
    assert_cuda(cudaGraphAddDependencies(graph, &kernel, &empty, NULL, 1));
    expect_refusal(cudaGraphAddDependencies(graph, &kernel, &empty, NULL, 1), "duplicate");
    assert_cuda(cudaGraphDestroy(graph));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(chains_help_equal_kernels_and_hurt_unequal_ones),
        BARE_TEST(events_time_finished_work_across_streams),
        BARE_TEST(programmatic_edges_keep_order_and_are_counted),
        BARE_TEST(programmatic_edges_join_only_kernels),
    };
    RUN_SUITE(argc, argv, tests);
}
