/* The context: its settings, its stream, and what it reports about itself. */
#include "steps.h"

#include <stdlib.h>

static bool is_idle(stf_context *ctx) {
    bool idle = false;
    assert_ok(ctx, stf_context_is_idle(ctx, &idle));
    return idle;
}

static const char *const backend_names[] = {
    [STF_GRAPH_BACKEND] = "graph", [STF_HOST_BACKEND] = "host", [STF_STREAM_BACKEND] = "stream"};

/* Creates f->ctx with the variable set for that call alone. */
static stf_status create_with(struct fixture *f, const char *variable, const char *value,
                              const stf_context_params *params) {
    assert_ok(NULL, fixture_destroy_context(f));
    assert_int_equal(setenv(variable, value, 1), 0);
    const stf_status status = stf_context_create(&f->ctx, params);
    assert_int_equal(unsetenv(variable), 0);
    if (world_backend() != STF_GRAPH_BACKEND)
        assert_int_equal(setenv("STF_BACKEND", backend_names[world_backend()], 1), 0);
    return status;
}

static void a_new_context_is_idle_and_has_nothing_to_report(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_counters counters = counters_of(ctx);
    assert_memory_equal(&counters, &(stf_counters){0}, sizeof counters);
    assert_true(is_idle(ctx));
    assert_int_equal(stf_error_status(ctx), STF_OK);
    assert_string_equal(stf_error_message(ctx), "");
    assert_string_equal(stf_cache_miss_reason(ctx), "");
    assert_contains(stf_context_description(ctx), backend_names[world_backend()]);
    assert_int_equal(stf_context_stream(ctx) != NULL, world_has_cuda());
}

static void counters_follow_tasks_and_epochs(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    for (uint64_t epoch = 0; epoch < 3; epoch++) {
        iota(ctx, x, 0);
        host_add(ctx, x, 1);
        assert_int_equal(counters_of(ctx).pending_tasks, 2);
        assert_int_equal(counters_of(ctx).tasks, 2 * epoch);
        submit(ctx);
        submit(ctx);
        const stf_counters counters = counters_of(ctx);
        assert_int_equal(counters.pending_tasks, 0);
        assert_int_equal(counters.tasks, 2 * epoch + 2);
        assert_int_equal(counters.epochs, epoch + 1);
        assert_int_equal(counters.hits, epoch);
        assert_int_equal(counters.misses, 1);
        assert_int_equal(counters.instantiations, 1);
        assert_int_equal(counters.cache_entries, 1);
    }
}

static void idle_means_nothing_pending_or_running(void **state) {
    struct fixture *f = *state;
    stf_data x = create_words(f->ctx, N);
    iota(f->ctx, x, 0);
    assert_false(is_idle(f->ctx));
    finish(f->ctx);
    assert_true(is_idle(f->ctx));

    require_cuda();
    gate_close(&f->gate, stf_context_stream(f->ctx));
    iota(f->ctx, x, 1);
    submit(f->ctx);
    assert_false(is_idle(f->ctx));
    assert_true(gate_is_holding(&f->gate));
    gate_open(&f->gate);
    finish(f->ctx);
    assert_true(is_idle(f->ctx));
}

static void destroying_submits_waits_and_writes_back(void **state) {
    struct fixture *f = *state;
    uint32_t *memory[MEMORY_KINDS] = {0};
    const enum memory_kind kinds = wrappable_kinds();
    for (enum memory_kind kind = 0; kind < kinds; kind++) {
        memory[kind] = alloc_ramp(f, kind, N, 0);
        slow_copy(f->ctx, wrap_words(f->ctx, memory[kind], N), create_ramp(f->ctx, N, 7));
    }
    assert_ok(NULL, fixture_destroy_context(f));
    for (enum memory_kind kind = 0; kind < kinds; kind++)
        assert_memory_ramp(memory[kind], N, 7, 1);
}

/* Outside work writes `in` before each epoch and reads `out` after it, with no wait between. */
static void check_outside_work_is_ordered(struct fixture *f, cudaStream_t stream) {
    enum { EPOCHS = 4 };
    uint32_t *in = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    uint32_t *out = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    uint32_t *seen = fixture_alloc(f, MEMORY_PINNED, EPOCHS * N * WORD);
    stf_data source = wrap_words(f->ctx, in, N);
    stf_data target = wrap_words(f->ctx, out, N);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        assert_cuda(cudaMemsetAsync(in, epoch, N * WORD, stream));
        slow_copy(f->ctx, target, source);
        host_add(f->ctx, target, 5);
        submit(f->ctx);
        assert_cuda(cudaMemcpyAsync(seen + epoch * N, out, N * WORD, cudaMemcpyDefault, stream));
    }
    assert_cuda(cudaStreamSynchronize(stream));
    for (uint32_t epoch = 0; epoch < EPOCHS; epoch++)
        assert_memory_ramp(seen + epoch * N, N, epoch * 0x01010101U + 5, 0);
}

static void work_on_the_contexts_stream_runs_between_epochs(void **state) {
    struct fixture *f = *state;
    require_cuda();
    check_outside_work_is_ordered(f, stf_context_stream(f->ctx));
}

static void a_borrowed_stream_is_used_and_outlives_the_context(void **state) {
    struct fixture *f = *state;
    require_cuda();
    cudaStream_t streams[3] = {cudaStreamLegacy};
    assert_cuda(cudaStreamCreate(&streams[1]));
    assert_cuda(cudaStreamCreateWithFlags(&streams[2], cudaStreamNonBlocking));
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        fixture_create_context(f, &(stf_context_params){.stream = streams[i]});
        assert_ptr_equal(stf_context_stream(f->ctx), streams[i]);
        check_outside_work_is_ordered(f, streams[i]);
        assert_ok(NULL, fixture_destroy_context(f));
        assert_cuda(cudaStreamSynchronize(streams[i]));
    }
    assert_cuda(cudaStreamDestroy(streams[1]));
    assert_cuda(cudaStreamDestroy(streams[2]));
}

static void its_own_stream_does_not_wait_for_the_legacy_stream(void **state) {
    struct fixture *f = *state;
    require_cuda();
    stf_data x = create_words(f->ctx, N);
    iota(f->ctx, x, 0);
    finish(f->ctx);
    gate_close(&f->gate, cudaStreamLegacy);
    iota(f->ctx, x, 1);
    finish(f->ctx);
    assert_true(gate_is_holding(&f->gate));
}

static void check_refused_while_capturing(struct fixture *f, enum cudaStreamCaptureMode mode) {
    stf_context *ctx = f->ctx;
    cudaStream_t stream = stf_context_stream(ctx);
    uint32_t *other = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    uint32_t out[N];
    add(ctx, x, 1);

    assert_cuda(cudaStreamBeginCapture(stream, mode));
    assert_cuda(cudaMemsetAsync(other, 0, N * WORD, stream));
    add(ctx, x, 2);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_CAPTURING);
    assert_message(ctx, "being captured");
    assert_status(ctx, stf_wait(ctx), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_context_is_idle(ctx, &(bool){false}), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_data_acquire(ctx, stf_in(x), NULL), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_data_read(ctx, x, out, sizeof out), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_data_destroy(ctx, x), STF_ERROR_CAPTURING);
    assert_status(ctx, stf_cache_flush(ctx), STF_ERROR_CAPTURING);
    assert_true(stf_data_is_null(stf_data_wrap(ctx, other, N, WORD)));
    assert_status(ctx, fixture_destroy_context(f), STF_ERROR_CAPTURING);

    cudaGraph_t graph = NULL;
    size_t nodes = 0;
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_cuda(cudaGraphGetNodes(graph, NULL, &nodes));
    assert_cuda(cudaGraphDestroy(graph));
    assert_int_equal(nodes, 1);
    assert_int_equal(counters_of(ctx).pending_tasks, 2);
    assert_ramp(ctx, x, 3, 1);
}

static void calls_during_a_capture_are_refused_and_lose_nothing(void **state) {
    require_cuda();
    check_refused_while_capturing(*state, cudaStreamCaptureModeGlobal);
    check_refused_while_capturing(*state, cudaStreamCaptureModeThreadLocal);
    check_refused_while_capturing(*state, cudaStreamCaptureModeRelaxed);
}

static void contexts_are_independent(void **state) {
    struct fixture *f = *state;
    stf_context *other = NULL;
    assert_ok(NULL, stf_context_create(&other, NULL));
    stf_data x = create_ramp(f->ctx, N, 0);
    stf_data y = create_ramp(other, N, 0);
    add(f->ctx, x, 1);
    add(other, y, 2);
    assert_status(other, stf_copy(other, y, x), STF_ERROR_INVALID_HANDLE);
    assert_status(NULL, stf_context_destroy(other), STF_ERROR_INVALID_HANDLE);
    assert_ramp(f->ctx, x, 1, 1);
    assert_int_equal(stf_error_status(f->ctx), STF_OK);
}

static void the_environment_chooses_only_the_default_back_end(void **state) {
    struct fixture *f = *state;
    assert_ok(NULL, create_with(f, "STF_BACKEND", "host", NULL));
    assert_int_equal(stf_context_backend(f->ctx), STF_HOST_BACKEND);
    assert_string_equal(stf_context_description(f->ctx), "host");
    assert_null(stf_context_stream(f->ctx));
    const stf_context_params on_host = {.backend = STF_HOST_BACKEND};
    assert_ok(NULL, create_with(f, "STF_BACKEND", "graph", &on_host));
    assert_int_equal(stf_context_backend(f->ctx), STF_HOST_BACKEND);

    require_cuda();
    const stf_context_params on_graph[] = {
        {.backend = STF_GRAPH_BACKEND}, {.use_device = true}, {.stream = cudaStreamLegacy}};
    for (size_t i = 0; i < COUNT_OF(on_graph); i++) {
        assert_ok(NULL, create_with(f, "STF_BACKEND", "host", &on_graph[i]));
        assert_int_equal(stf_context_backend(f->ctx), STF_GRAPH_BACKEND);
    }
}

static void the_environment_names_each_cuda_back_end(void **state) {
    struct fixture *f = *state;
    require_cuda();
    const stf_backend backends[] = {STF_GRAPH_BACKEND, STF_STREAM_BACKEND};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        const char *name = backend_names[backends[i]];
        assert_ok(NULL, create_with(f, "STF_BACKEND", name, NULL));
        assert_int_equal(stf_context_backend(f->ctx), backends[i]);
        assert_contains(stf_context_description(f->ctx), name);
        const stf_context_params other = {.backend = backends[1 - i]};
        assert_ok(NULL, create_with(f, "STF_BACKEND", name, &other));
        assert_int_equal(stf_context_backend(f->ctx), other.backend);
    }
}

static void the_environment_chooses_only_the_default_execution(void **state) {
    static const char *const names[] = {"", "deferred", "eager", "blocking"};
    struct fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const bool at_once = i >= STF_EXECUTE_EAGER;
        assert_ok(NULL, create_with(f, "STF_EXECUTION", names[i], NULL));
        assert_int_equal(stf_context_backend(f->ctx),
                         at_once && world_has_cuda() ? STF_STREAM_BACKEND : world_backend());
        iota(f->ctx, create_words(f->ctx, N), 0);
        assert_int_equal(counters_of(f->ctx).epochs, at_once);
        if (i == STF_EXECUTE_BLOCKING)
            assert_true(is_idle(f->ctx));

        const stf_context_params deferred = {.execution = STF_EXECUTE_DEFERRED};
        assert_ok(NULL, create_with(f, "STF_EXECUTION", names[i], &deferred));
        iota(f->ctx, create_words(f->ctx, N), 0);
        assert_int_equal(counters_of(f->ctx).pending_tasks, 1);
    }
}

static void the_environment_forces_the_cache_off(void **state) {
    struct fixture *f = *state;
    assert_ok(NULL, create_with(f, "STF_CACHE", "off", NULL));
    assert_ok(f->ctx, stf_cache_configure(f->ctx, NULL));
    stf_data x = create_words(f->ctx, N);
    for (uint32_t i = 0; i < 3; i++) {
        iota(f->ctx, x, i);
        assert_false(submit_hits(f->ctx));
    }
    assert_ramp(f->ctx, x, 2, 1);
}

static void a_misspelt_variable_is_refused_by_name(void **state) {
    static const char *const variables[] = {"STF_BACKEND", "STF_CACHE", "STF_EXECUTION"};
    struct fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        struct error_log *log = NULL;
        const stf_context_params params = logging_params(&log);
        assert_status(NULL, create_with(f, variables[i], "of", &params),
                      STF_ERROR_INVALID_ARGUMENT);
        assert_null(f->ctx);
        assert_contains(log->message, variables[i]);
        assert_contains(log->message, "'of'");
    }
}

static void check_params_refused(stf_context_params params, stf_status status, const char *text) {
    struct error_log log = {0};
    params.on_error = log_error;
    params.on_error_user = &log;
    stf_context *ctx = (stf_context *)&log;
    assert_status(NULL, stf_context_create(&ctx, &params), status);
    assert_null(ctx);
    assert_int_equal(log.count, 1);
    assert_int_equal(log.status, status);
    assert_contains(log.message, text);
}

static void bad_params_are_refused_through_the_callback(void **state) {
    (void)state;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    check_params_refused((stf_context_params){.execution = 5}, invalid,
                         "5 is no kind of execution");
    check_params_refused((stf_context_params){.backend = 9}, invalid, "9 is no back end");
    check_params_refused((stf_context_params){.device = 1}, invalid, "use_device");
    check_params_refused((stf_context_params){.reserved[10] = 1}, invalid, "reserved");
    check_params_refused((stf_context_params){.backend = STF_HOST_BACKEND, .use_device = true},
                         invalid, "neither a stream nor a device");
    check_params_refused((stf_context_params){.max_in_flight = 65537}, STF_ERROR_TOO_LARGE,
                         "max_in_flight");
    require_cuda();
    check_params_refused((stf_context_params){.use_device = true, .device = -1}, invalid,
                         "device is -1");
    check_params_refused((stf_context_params){.use_device = true, .device = 999}, invalid,
                         "device is 999");
    check_params_refused((stf_context_params){.stream = cudaStreamPerThread}, invalid,
                         "cudaStreamPerThread");
}

static void the_callback_hears_each_error_once(void **state) {
    struct error_log *log = NULL;
    const stf_context_params params = logging_params(&log);
    stf_context *ctx = fixture_create_context(*state, &params);
    stf_data x = create_words(ctx, N);
    for (unsigned round = 1; round <= 2; round++) {
        assert_status(ctx, stf_copy(ctx, x, x), STF_ERROR_NEVER_WRITTEN);
        assert_int_equal(log->count, round);
        assert_int_equal(log->status, STF_ERROR_NEVER_WRITTEN);
        assert_string_equal(log->message, stf_error_message(ctx));
        assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 0)), STF_ERROR_NEVER_WRITTEN);
        assert_status(ctx, stf_submit(ctx), STF_ERROR_NEVER_WRITTEN);
        assert_int_equal(log->count, round);
    }

    iota(ctx, x, 0);
    finish(ctx);
    assert_int_equal(log->count, 2);
    assert_int_equal(stf_error_status(ctx), STF_ERROR_NEVER_WRITTEN);
    assert_string_equal(log->message, stf_error_message(ctx));
}

static stf_status status_in_callback;

static void submit_from_callback(void *user, stf_status status, const char *message) {
    (void)status, (void)message;
    status_in_callback = stf_submit(((struct fixture *)user)->ctx);
}

static void the_callback_cannot_call_the_library(void **state) {
    const stf_context_params params = {.on_error = submit_from_callback, .on_error_user = *state};
    stf_context *ctx = fixture_create_context(*state, &params);
    assert_status(ctx, stf_context_counters(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_int_equal(status_in_callback, STF_ERROR_IN_HOST_TASK);
    submit(ctx);
}

static void a_null_context_is_an_error_everywhere(void **state) {
    (void)state;
    const stf_data null = {0};
    const stf_status statuses[] = {
        stf_context_create(NULL, NULL),
        stf_submit(NULL),
        stf_wait(NULL),
        stf_context_is_idle(NULL, &(bool){false}),
        stf_context_counters(NULL, &(stf_counters){0}),
        stf_label_next_task(NULL, "label"),
        stf_error_status(NULL),
        stf_cache_configure(NULL, NULL),
        stf_cache_flush(NULL),
        stf_data_destroy(NULL, null),
        stf_data_acquire(NULL, stf_in(null), NULL),
        stf_data_release(NULL, null),
        stf_data_read(NULL, null, NULL, 0),
        stf_data_set_write_back(NULL, null, true),
        stf_data_set_label(NULL, null, "label"),
        stf_data_get_shape(NULL, null, &(stf_shape){0}),
        stf_kernel(NULL, k_nothing, stf_grid(1, 1)),
        stf_host(NULL, return_value),
        stf_copy(NULL, null, null),
        stf_fill(NULL, null, stf_value(int, 0)),
        stf_upload(NULL, null, "", 1),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        assert_int_equal(statuses[i], STF_ERROR_INVALID_ARGUMENT);
    assert_true(stf_data_is_null(stf_data_token(NULL)));
    assert_ok(NULL, stf_context_destroy(NULL));
    assert_int_equal(stf_context_backend(NULL), STF_DEFAULT_BACKEND);
    assert_null(stf_context_stream(NULL));
    assert_string_equal(stf_context_description(NULL), "");
    assert_string_equal(stf_cache_miss_reason(NULL), "");
    assert_contains(stf_error_message(NULL), "NULL");
}

static void every_status_has_a_text_of_its_own(void **state) {
    (void)state;
    for (stf_status a = STF_OK; a <= STF_ERROR_DATA_RACE + 1; a++)
        for (stf_status b = STF_OK; b < a; b++)
            assert_string_not_equal(stf_status_text(a), stf_status_text(b));
    assert_string_equal(stf_status_text((stf_status)-1), "unknown status");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_new_context_is_idle_and_has_nothing_to_report),
        TEST(counters_follow_tasks_and_epochs),
        TEST(idle_means_nothing_pending_or_running),
        TEST(destroying_submits_waits_and_writes_back),
        TEST(work_on_the_contexts_stream_runs_between_epochs),
        TEST(a_borrowed_stream_is_used_and_outlives_the_context),
        TEST(its_own_stream_does_not_wait_for_the_legacy_stream),
        TEST(calls_during_a_capture_are_refused_and_lose_nothing),
        TEST(contexts_are_independent),
        TEST(the_environment_chooses_only_the_default_back_end),
        BARE_TEST(the_environment_names_each_cuda_back_end),
        BARE_TEST(the_environment_chooses_only_the_default_execution),
        TEST(the_environment_forces_the_cache_off),
        TEST(a_misspelt_variable_is_refused_by_name),
        TEST(bad_params_are_refused_through_the_callback),
        TEST(the_callback_hears_each_error_once),
        TEST(the_callback_cannot_call_the_library),
        TEST(a_null_context_is_an_error_everywhere),
        TEST(every_status_has_a_text_of_its_own),
    };
    RUN_SUITE(argc, argv, tests);
}
