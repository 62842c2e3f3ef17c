/* What a library may count on when its calls are a stream task. */
#include "api/stream_steps.h"

enum { CAPTURE_STREAMS = 32, MOST_STREAMS = 2 * CAPTURE_STREAMS, TASKS = 100 };

/* A library with one workspace for each stream. */
static struct library {
    uint32_t *workspaces;
    cudaStream_t streams[MOST_STREAMS];
    size_t stream_count;
} library;

/* (a, x) */
static int add_in_workspace(const stf_host_call *call) {
    size_t slot = 0;
    while (slot < library.stream_count && library.streams[slot] != call->stream)
        slot++;
    if (slot == MOST_STREAMS)
        return 1;
    library.streams[slot] = call->stream;
    library.stream_count += slot == library.stream_count;
    uint32_t *workspace = library.workspaces + slot * N;
    void *x = call->args[1].ptr;
    return cudaMemcpyAsync(workspace, x, N * WORD, cudaMemcpyDefault, call->stream) ||
           raw_add(call->stream, workspace, N, stf_host_value(call, 0, uint32_t)) ||
           raw_slow_copy(call->stream, x, workspace, N);
}

static void start_library(struct fixture *f) {
    library =
        (struct library){.workspaces = fixture_alloc(f, MEMORY_DEVICE, MOST_STREAMS * N * WORD)};
}

static void call_library(stf_context *ctx, stf_capture capture, stf_data x, uint32_t a) {
    assert_ok(ctx,
              stream_task(ctx, capture, add_in_workspace, stf_value(uint32_t, a), stf_inout(x)));
}

static void tasks_that_share_a_stream_are_ordered(void **state) {
    struct fixture *f = *state;
    stf_data x[TASKS];
    start_library(f);
    for (uint32_t t = 0; t < TASKS; t++)
        x[t] = create_ramp(f->ctx, N, 1000 * t);
    for (int epoch = 0; epoch < 4; epoch++) {
        for (uint32_t t = 0; t < 2 * TASKS; t++)
            call_library(f->ctx, t % 3 ? STF_CAPTURE_PURE : STF_CAPTURE_ALWAYS, x[t % TASKS], 1);
        submit(f->ctx);
    }
    for (uint32_t t = 0; t < TASKS; t++)
        assert_ramp(f->ctx, x[t], 1000 * t + 8, 1);
    assert_in_range(library.stream_count, 8, CAPTURE_STREAMS);
}

static void each_chain_of_tasks_sees_one_stream(void **state) {
    struct fixture *f = *state;
    const stf_data x = create_ramp(f->ctx, N, 0), y = create_ramp(f->ctx, N, 500);
    start_library(f);
    for (int step = 0; step < 10; step++) {
        call_library(f->ctx, STF_CAPTURE_PURE, x, 1);
        call_library(f->ctx, STF_CAPTURE_PURE, y, 2);
    }
    assert_ramp(f->ctx, x, 10, 1);
    assert_ramp(f->ctx, y, 520, 1);
    if (world_backend() == STF_GRAPH_BACKEND)
        assert_int_equal(library.stream_count, 2);
}

static void later_contexts_use_the_same_streams(void **state) {
    enum { WIDTH = 6, CONTEXTS = 8 };
    struct fixture *f = *state;
    require_graphs();
    start_library(f);
    for (int round = 0; round < CONTEXTS; round++) {
        stf_context *ctx = fixture_create_context(f, NULL);
        for (int t = 0; t < WIDTH; t++)
            call_library(ctx, STF_CAPTURE_PURE, create_ramp(ctx, N, 0), 1);
        finish(ctx);
    }
    assert_int_equal(library.stream_count, WIDTH);
}

/* (attribute, out) */
static int report_launch(const stf_host_call *call) {
    cudaLaunchAttribute attribute = stf_host_value(call, 0, cudaLaunchAttribute);
    void *out = call->args[1].ptr;
    const cudaLaunchConfig_t config = {.gridDim = {4, 1, 1},
                                       .blockDim = {1, 1, 1},
                                       .stream = call->stream,
                                       .attrs = &attribute,
                                       .numAttrs = attribute.id != 0};
    cudaKernel_t kernel = NULL;
    return cudaGetKernel(&kernel, k_report_launch.kernel) ||
           cudaLaunchKernelExC(&config, kernel, (void *[]){&out});
}

static bool run_with(stf_context *ctx, stf_data out, cudaLaunchAttribute attribute) {
    struct launch_report report;
    assert_ok(ctx, stf_stream_pure(ctx, report_launch, stf_value(cudaLaunchAttribute, attribute),
                                   stf_out(out)));
    const bool hit = submit_hits(ctx);
    assert_ok(ctx, stf_data_read(ctx, out, &report, sizeof report));
    assert_int_equal(report.cluster[0], attribute.id == cudaLaunchAttributeClusterDimension
                                            ? attribute.val.clusterDim.x
                                            : 1);
    return hit;
}

static void a_capture_with_other_attributes_is_not_swapped_in(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    struct cudaDeviceProp properties;
    assert_cuda(cudaGetDeviceProperties(&properties, 0));
    if (!properties.clusterLaunch)
        skip();
    static const cudaLaunchAttribute attributes[] = {
        {.id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {2, 1, 1}},
        {.id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {4, 1, 1}},
        {.id = cudaLaunchAttributeIgnore},
        {.id = cudaLaunchAttributePriority, .val.priority = -1},
        {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1},
#if !TEST_SIM
        {.id = cudaLaunchAttributeMemSyncDomain,
         .val.memSyncDomain = cudaLaunchMemSyncDomainRemote},
        {.id = cudaLaunchAttributePreferredSharedMemoryCarveout, .val.sharedMemCarveout = 50},
#endif
        {.id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {2, 1, 1}},
    };
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_variants = 1}));
    const stf_data out[] = {stf_data_scalar(ctx, sizeof(struct launch_report)),
                            stf_data_scalar(ctx, sizeof(struct launch_report))};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const bool hit = run_with(ctx, out[0], attributes[i]);
        assert_int_equal(hit, i != 0 && world_backend() != STF_GRAPH_BACKEND);
        assert_true(run_with(ctx, out[1], attributes[i])); /* a swap, for the other address */
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(tasks_that_share_a_stream_are_ordered),
        TEST(each_chain_of_tasks_sees_one_stream),
        TEST(later_contexts_use_the_same_streams),
        TEST(a_capture_with_other_attributes_is_not_swapped_in),
    };
    RUN_SUITE(argc, argv, tests);
}
