/* What the graph back end makes of blocks, and the simulation's own rules for conditional nodes. */
#include "scalars.h"

static void a_loop_is_one_launch_and_does_not_wait(void **state) {
    struct fixture *f = *state;
    stf_data left = wrap_ramp(f, MEMORY_DEVICE, 1, 20);
    gate_close(&f->gate, stf_context_stream(f->ctx));
    stf_while(f->ctx, left, 30) {
        count_down(f->ctx, left);
    }
    submit(f->ctx);
    assert_true(gate_is_holding(&f->gate));
    gate_open(&f->gate);
    assert_int_equal(sim_calls("cudaGraphLaunch"), 1);
    assert_int_equal(sim_last_graph().conditionals, 1);
    assert_int_equal(read_word(f->ctx, left), 0);
}

/* A copy in the body would be there once for each time that it is unrolled. */
static void copies_and_allocations_are_hoisted(void **state) {
    struct fixture *f = *state;
    assert_ok(f->ctx, stf_optimiser_configure(
                          f->ctx, &(stf_optimiser_params){.passes_off = STF_PASS_FILLS}));
    stf_data x = wrap_ramp(f, MEMORY_PINNED, N, 0);
    stf_repeat(f->ctx, 20) {
        stf_data ones = create_words(f->ctx, N);
        set_word(f->ctx, ones, 1);
        accumulate(f->ctx, x, ones);
        destroy(f->ctx, ones);
    }
    host_add(f->ctx, x, 1);
    submit(f->ctx);
    const struct sim_graph_summary graph = sim_last_graph();
    assert_int_equal(graph.conditionals, 3);
    assert_int_equal(graph.memsets, 32 + 4 + 1);
    assert_int_equal(graph.copies, 2);
    assert_int_equal(graph.allocs, 1);
    assert_ramp(f->ctx, x, 21, 1);
}

static void temporaries_of_one_iteration_share_memory(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t n = 4096;
    stf_data x = create_ramp(ctx, n, 0);
    stf_repeat(ctx, 2) {
        for (int i = 0; i < 8; i++) {
            stf_data ones = create_words(ctx, n);
            kernel_copy(ctx, ones, x);
            set_word(ctx, ones, 1);
            accumulate(ctx, x, ones);
            destroy(ctx, ones);
        }
    }
    submit(ctx);
    assert_in_range(sim_last_graph().alloc_bytes, n * WORD, 3 * n * WORD);
    assert_ramp(ctx, x, 16, 1);
}

static void a_driven_loop_keeps_its_inner_loops_on_the_device(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_repeat(ctx, 3) {
        host_add(ctx, x, 100);
        stf_repeat(ctx, 20) {
            add(ctx, x, 1);
        }
    }
    submit(ctx);
    assert_in_range(sim_calls("cudaGraphLaunch"), 3, 5);
    assert_int_equal(sim_calls("cudaGraphConditionalHandleCreate"), 3);
    assert_ramp(ctx, x, 360, 1);
}

static void a_warm_hit_allocates_and_builds_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_block_params always = {
        .kind = STF_BLOCK_WHILE, .limit = 2, .predicate = return_value};
    for (int driven = 0; driven < 2; driven++) {
        stf_data x = create_ramp(ctx, N, 0);
        uint64_t allocations = 0;
        uint64_t instantiations = 0;
        for (uint32_t epoch = 0; epoch < 20; epoch++) {
            if (epoch == 10) {
                allocations = heap_usage().allocations;
                instantiations = sim_calls("cudaGraphInstantiate");
            }
            if (driven)
                stf_block_begin(ctx, &always, (stf_arg[]){stf_value(int, 1)}, 1);
            stf_repeat(ctx, epoch) {
                add(ctx, x, 1);
            }
            if (driven)
                stf_block_end(ctx);
            finish(ctx);
        }
        assert_int_equal(heap_usage().allocations, allocations);
        assert_int_equal(sim_calls("cudaGraphInstantiate"), instantiations);
        assert_ramp(ctx, x, driven ? 380 : 190, 1);
    }
}

static void do_nothing(void *user) {
    (void)user;
}

static void assert_violation(cudaError_t error, const char *text) {
    assert_int_not_equal(error, cudaSuccess);
    assert_contains(sim_violation(), text);
    forgive_cuda_mistake();
}

#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2
#endif

static void the_simulation_enforces_the_rules_of_conditional_nodes(void **state) {
    (void)state;
    cudaGraph_t graph = NULL;
    cudaGraph_t parent = NULL;
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t first = NULL;
    cudaGraphExec_t second = NULL;
    struct cudaGraphNodeParams params = {.type = cudaGraphNodeTypeConditional};
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 2;
    assert_cuda(cudaGraphCreate(&graph, 0));
    assert_cuda(cudaGraphCreate(&parent, 0));
    assert_cuda(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 0, 0));
    assert_violation(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &params), "one body");
    params.conditional.size = 1;
    assert_cuda(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &params));
    cudaGraph_t body = params.conditional.phGraph_out[0];
    assert_violation(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &params), "serves one node");
    assert_violation(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, graph), "is no child");
    assert_violation(cudaGraphDestroy(body), "its parent's to destroy");

    assert_cuda(cudaGraphInstantiate(&first, graph, 0));
    assert_violation(cudaGraphInstantiate(&second, graph, 0), "one executable at a time");
    assert_cuda(cudaGraphExecDestroy(first));
    const struct cudaHostNodeParams host = {do_nothing, NULL};
    assert_cuda(cudaGraphAddHostNode(&node, body, NULL, 0, &host));
    assert_violation(cudaGraphInstantiate(&second, graph, 0), "holds a host or memory node");
    assert_cuda(cudaGraphDestroy(graph));
    assert_cuda(cudaGraphDestroy(parent));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_loop_is_one_launch_and_does_not_wait),
        TEST(copies_and_allocations_are_hoisted),
        TEST(temporaries_of_one_iteration_share_memory),
        TEST(a_driven_loop_keeps_its_inner_loops_on_the_device),
        TEST(a_warm_hit_allocates_and_builds_nothing),
        BARE_TEST(the_simulation_enforces_the_rules_of_conditional_nodes),
    };
    RUN_SUITE(argc, argv, tests);
}
