/* The other suites rely on the simulation to notice mistakes. These tests make the mistakes. */
#include "support/fixture.h"

#include <stdlib.h>

#define assert_cuda_error(call, error) assert_int_equal((call), (error))

static const dim3 one = {1, 1, 1};

/* Also resets the simulation, since the test has left it in a bad state on purpose. */
static void expect_violation(const char *text) {
    assert_non_null(sim_violation());
    assert_contains(sim_violation(), text);
    sim_reset(1);
}

static void *handle_of(stf_function function) {
    cudaKernel_t kernel = NULL;
    assert_cuda(cudaGetKernel(&kernel, function.kernel));
    return kernel;
}

static cudaError_t append(uint32_t value, void *log, cudaStream_t stream) {
    return cudaLaunchKernel(handle_of(k_append), one, one, (void *[]){&value, &log}, 0, stream);
}

static cudaGraph_t new_graph(void) {
    cudaGraph_t graph = NULL;
    assert_cuda(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphNode_t add_append(cudaGraph_t graph, cudaGraphNode_t after, uint32_t value,
                                  void *log) {
    struct cudaKernelNodeParams params = {handle_of(k_append),      one, one, 0,
                                          (void *[]){&value, &log}, NULL};
    cudaGraphNode_t node = NULL;
    assert_cuda(cudaGraphAddKernelNode(&node, graph, &after, after != NULL, &params));
    return node;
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

static void nodes_run_in_every_legal_order_and_no_other(void **state) {
    uint32_t *log = fixture_alloc(*state, MEMORY_PINNED, 4 * sizeof *log);
    cudaGraph_t graph = new_graph();
    add_append(graph, add_append(graph, NULL, 1, log), 2, log);
    add_append(graph, NULL, 3, log);
    cudaGraphExec_t executable = instantiate(graph);
    bool seen[334] = {false};
    for (int i = 0; i < 100; i++) {
        log[0] = 0;
        assert_cuda(cudaGraphLaunch(executable, NULL));
        assert_cuda(cudaStreamSynchronize(NULL));
        seen[100 * log[1] + 10 * log[2] + log[3]] = true;
    }
    for (int order = 0; order < 334; order++)
        assert_int_equal(seen[order], order == 123 || order == 132 || order == 312);
    destroy(graph, executable);
}

static void work_runs_late_with_the_values_of_its_launch(void **state) {
    sim_settings()->early_percent = 0;
    uint32_t *log = fixture_alloc(*state, MEMORY_PINNED, 3 * sizeof *log);
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node = add_append(graph, NULL, 1, log);
    cudaGraphExec_t executable = instantiate(graph);
    struct cudaKernelNodeParams patch = {
        handle_of(k_append), one, one, 0, (void *[]){&(uint32_t){2}, &log}, NULL};
    assert_cuda(cudaGraphLaunch(executable, NULL));
    assert_cuda(cudaGraphExecKernelNodeSetParams(executable, node, &patch));
    assert_cuda(cudaGraphLaunch(executable, NULL));
    destroy(graph, executable);
    assert_int_equal(log[0], 0);
    assert_cuda(cudaStreamSynchronize(NULL));
    assert_memory_equal(log, ((uint32_t[]){2, 1, 2}), 3 * sizeof *log);
}

static void kernels_may_touch_only_allocated_memory(void **state) {
    (void)state;
    uint32_t pageable[2] = {0};
    assert_cuda(append(1, pageable, NULL));
    assert_int_not_equal(cudaDeviceSynchronize(), cudaSuccess);
    expect_violation("pageable");

    void *memory = NULL;
    assert_cuda(cudaMalloc(&memory, 8));
    assert_cuda(cudaFreeAsync(memory, NULL));
    assert_cuda(append(1, memory, NULL));
    assert_int_not_equal(cudaDeviceSynchronize(), cudaSuccess);
    expect_violation("freed");
}

static void graph_memory_exists_only_after_its_node(void **state) {
    (void)state;
    sim_settings()->order = SIM_ORDER_LAST_ADDED;
    struct cudaMemAllocNodeParams params = {
        .poolProps = {.allocType = cudaMemAllocationTypePinned,
                      .location = {.type = cudaMemLocationTypeDevice}},
        .bytesize = 8};
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node = NULL;
    assert_cuda(cudaGraphAddMemAllocNode(&node, graph, NULL, 0, &params));
    add_append(graph, NULL, 1, params.dptr);
    cudaGraphExec_t executable = instantiate(graph);

    cudaGraphExec_t second = NULL;
    assert_int_not_equal(cudaGraphInstantiate(&second, graph, 0), cudaSuccess);
    assert_contains(sim_violation(), "one executable");
    sim_clear_violation();

    assert_cuda(cudaGraphLaunch(executable, NULL));
    assert_int_not_equal(cudaDeviceSynchronize(), cudaSuccess);
    expect_violation("not allocated at this point");
}

static void bad_nodes_are_violations(void **state) {
    (void)state;
    cudaGraphNode_t node = NULL;
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t first = add_append(graph, NULL, 1, NULL);
    assert_cuda_error(cudaGraphAddEmptyNode(&node, graph, (cudaGraphNode_t[]){first, first}, 2),
                      cudaErrorInvalidValue);
    expect_violation("duplicate edge");

    char pageable[2] = {0};
    assert_cuda_error(cudaGraphAddMemcpyNode1D(&node, new_graph(), NULL, 0, pageable, pageable + 1,
                                               1, cudaMemcpyDefault),
                      cudaErrorInvalidValue);
    expect_violation("pageable");

    assert_cuda_error(cudaLaunchKernel(handle_of(k_nothing), (dim3){0, 1, 1}, one, NULL, 0, NULL),
                      cudaErrorInvalidValue);
    expect_violation("empty grid");

    assert_cuda_error(cudaLaunchKernel(handle_of(k_nothing), one, one, NULL, 49 * 1024, NULL),
                      cudaErrorInvalidValue);
    expect_violation("shared memory");
}

static void a_patch_keeps_its_memory_class_and_needs_its_graph(void **state) {
    (void)state;
    void *device = NULL;
    void *pinned = NULL;
    assert_cuda(cudaMalloc(&device, 8));
    assert_cuda(cudaMallocHost(&pinned, 8));
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node = NULL;
    const enum cudaMemcpyKind any = cudaMemcpyDefault;
    assert_cuda(cudaGraphAddMemcpyNode1D(&node, graph, NULL, 0, device, pinned, 8, any));
    cudaGraphExec_t executable = instantiate(graph);
    assert_cuda(cudaGraphExecMemcpyNodeSetParams1D(executable, node, device, pinned, 4, any));
    assert_cuda_error(cudaGraphExecMemcpyNodeSetParams1D(executable, node, pinned, device, 4, any),
                      cudaErrorInvalidValue);
    assert_null(sim_violation());
    assert_cuda(cudaGraphDestroy(graph));
    assert_cuda_error(cudaGraphExecMemcpyNodeSetParams1D(executable, node, device, pinned, 4, any),
                      cudaErrorInvalidValue);
    expect_violation("source graph");
}

static void call_cuda(void *result) {
    *(cudaError_t *)result = cudaStreamQuery(NULL);
}

static void host_nodes_may_not_call_cuda_and_are_skipped_after_a_fault(void **state) {
    (void)state;
    cudaError_t result = cudaSuccess;
    assert_cuda(cudaLaunchHostFunc(NULL, call_cuda, &result));
    assert_cuda(cudaDeviceSynchronize());
    assert_cuda_error(result, cudaErrorNotPermitted);
    expect_violation("a host node called cudaStreamQuery");

    sim_settings()->early_percent = 0;
    assert_cuda(cudaLaunchKernel(handle_of(k_fault), one, one, NULL, 0, NULL));
    assert_cuda(cudaLaunchHostFunc(NULL, call_cuda, &result));
    assert_cuda_error(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    assert_cuda_error(cudaStreamQuery(NULL), cudaErrorLaunchFailure);
    assert_null(sim_violation());
}

static void a_gate_holds_its_stream_and_those_that_wait_for_it(void **state) {
    struct fixture *f = *state;
    uint32_t *log = fixture_alloc(f, MEMORY_PINNED, 3 * sizeof *log);
    cudaStream_t blocking = NULL;
    cudaStream_t independent = NULL;
    assert_cuda(cudaStreamCreate(&blocking));
    assert_cuda(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
    gate_close(&f->gate, cudaStreamLegacy);
    assert_cuda(append(2, log, blocking));
    assert_cuda(append(1, log, independent));
    assert_cuda(cudaStreamSynchronize(independent));
    for (int i = 0; i < 20; i++)
        assert_cuda_error(cudaStreamQuery(blocking), cudaErrorNotReady);
    assert_true(gate_is_holding(&f->gate));
    gate_open(&f->gate);
    assert_cuda(cudaStreamSynchronize(blocking));
    assert_memory_equal(log, ((uint32_t[]){2, 1, 2}), 3 * sizeof *log);
    assert_cuda(cudaStreamDestroy(blocking));
    assert_cuda(cudaStreamDestroy(independent));
}

static void chosen_calls_and_allocations_fail(void **state) {
    (void)state;
    int device = 0;
    sim_fail_call("cudaGetDevice", 2, cudaErrorUnknown);
    assert_cuda(cudaGetDevice(&device));
    assert_cuda(cudaSetDevice(0));
    assert_cuda_error(cudaGetDevice(&device), cudaErrorUnknown);
    assert_cuda(cudaGetDevice(&device));
    assert_string_equal(sim_stop_failing(), "cudaGetDevice");
    assert_int_equal(sim_calls("cudaGetDevice"), 3);
    assert_int_equal(sim_calls(NULL), 4);

    void *(*volatile allocate)(size_t) = malloc; /* or the compiler may drop the calls */
    heap_fail_allocation(2);
    void *first = allocate(1);
    void *second = allocate(1);
    assert_true(heap_stop_failing());
    assert_true(first && !second);
    free(first);
    free(second);
}

static void memory_is_poisoned_and_limited(void **state) {
    (void)state;
    sim_settings()->device_bytes = 100;
    void *memory = NULL;
    void *more = NULL;
    unsigned char byte = 0;
    assert_cuda(cudaMalloc(&memory, 60));
    assert_cuda_error(cudaMalloc(&more, 60), cudaErrorMemoryAllocation);
    copy_memory(&byte, memory, 1);
    assert_int_equal(byte, SIM_POISON);
    assert_int_equal(sim_usage().device_bytes, 60);
    assert_cuda(cudaFree(memory));
}

static void a_freed_address_comes_back_only_from_its_own_pool(void **state) {
    (void)state;
    sim_settings()->reuse_percent = 100;
    const struct cudaMemPoolProps props = {.allocType = cudaMemAllocationTypePinned,
                                           .location = {.type = cudaMemLocationTypeDevice}};
    cudaMemPool_t pool = NULL;
    void *first = NULL;
    void *from_default = NULL;
    void *again = NULL;
    assert_cuda(cudaMemPoolCreate(&pool, &props));
    assert_cuda(cudaMallocFromPoolAsync(&first, 24, pool, NULL));
    assert_cuda(cudaFreeAsync(first, NULL));
    assert_cuda(cudaMallocAsync(&from_default, 24, NULL));
    assert_cuda(cudaMallocFromPoolAsync(&again, 24, pool, NULL));
    assert_ptr_not_equal(from_default, first);
    assert_ptr_equal(again, first);
    assert_cuda(cudaFreeAsync(from_default, NULL));
    assert_cuda(cudaFreeAsync(again, NULL));
    assert_cuda(cudaStreamSynchronize(NULL));
    assert_cuda(cudaMemPoolDestroy(pool));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(nodes_run_in_every_legal_order_and_no_other),
        BARE_TEST(work_runs_late_with_the_values_of_its_launch),
        BARE_TEST(kernels_may_touch_only_allocated_memory),
        BARE_TEST(graph_memory_exists_only_after_its_node),
        BARE_TEST(bad_nodes_are_violations),
        BARE_TEST(a_patch_keeps_its_memory_class_and_needs_its_graph),
        BARE_TEST(host_nodes_may_not_call_cuda_and_are_skipped_after_a_fault),
        BARE_TEST(a_gate_holds_its_stream_and_those_that_wait_for_it),
        BARE_TEST(chosen_calls_and_allocations_fail),
        BARE_TEST(memory_is_poisoned_and_limited),
        BARE_TEST(a_freed_address_comes_back_only_from_its_own_pool),
    };
    RUN_SUITE(argc, argv, tests);
}
