#include "fixture.h"

#include <stdlib.h>
#include <string.h>

struct fixture_buffer {
    struct fixture_buffer *next;
    enum memory_kind kind;
    void *memory;
};

#if TEST_SIM

#define allocate_uncounted heap_private_alloc
#define free_uncounted heap_private_free

/* The engine keeps each compiled program's entry and image until the process ends. */
static int64_t heap_blocks_to_free(void) {
    return heap_usage().blocks - (int64_t)(sim_compiled_programs() + sim_compiled_units() +
                                           sim_checked_programs() + sim_host_versions());
}

static void begin_watching(struct fixture *f, uint64_t seed) {
    sim_reset(seed);
    f->heap_blocks = heap_blocks_to_free();
}

static void stop_injecting(void) {
    sim_stop_failing();
    heap_stop_failing();
    sim_settings()->no_driver = false;
}

static bool has_faulted(void) {
    return sim_has_faulted();
}

static bool report_leak(const char *what, int64_t count) {
    if (count != 0)
        print_error("leaked %s: %lld\n", what, (long long)count);
    return count != 0;
}

/* Side streams and graphs with conditional nodes outlive their contexts, until one is asked for
 * memory. */
static void drop_what_lingers(void) {
    for (int device = 0; device < sim_settings()->device_count; device++) {
        const stf_context_params params = {
            .backend = STF_GRAPH_BACKEND, .use_device = true, .device = device};
        stf_context *ctx = NULL;
        if (sim_usage().executables + sim_usage().streams != 0 &&
            stf_context_create(&ctx, &params) == STF_OK)
            (void)stf_memory_trim(ctx, false); /* what a failure leaves is reported as leaked */
        (void)stf_context_destroy(ctx);
    }
}

static bool has_leaked_cuda_objects(void) {
    drop_what_lingers();
    struct sim_usage usage = sim_usage();
    bool leaked = report_leak("streams", (int64_t)usage.streams);
    leaked |= report_leak("events", (int64_t)usage.events);
    leaked |= report_leak("pools", (int64_t)usage.pools);
    leaked |= report_leak("graphs", (int64_t)usage.graphs);
    leaked |= report_leak("executables", (int64_t)usage.executables);
    leaked |= report_leak("CUDA allocations", (int64_t)usage.allocations);
    return leaked;
}

static bool was_clean(const struct fixture *f) {
    /* Work that was left queued may yet touch what has been freed. */
    bool clean = !sim_is_busy() || cudaDeviceSynchronize() == cudaSuccess || sim_has_faulted();
    if (sim_violation()) {
        print_error("the simulated runtime reports: %s\n", sim_violation());
        clean = false;
    }
    /* After a fault CUDA frees nothing. */
    if (!sim_has_faulted() && has_leaked_cuda_objects())
        clean = false;
    return !report_leak("heap blocks", heap_blocks_to_free() - f->heap_blocks) && clean;
}

#else

#define allocate_uncounted(size) calloc(1, (size))
#define free_uncounted free

static void begin_watching(struct fixture *f, uint64_t seed) {
    (void)f, (void)seed;
}

static void stop_injecting(void) {}

static bool has_faulted(void) {
    return world_has_cuda() && cudaDeviceSynchronize() != cudaSuccess;
}

static bool was_clean(const struct fixture *f) {
    (void)f;
    return true;
}

#endif

static cudaError_t free_memory(enum memory_kind kind, void *memory) {
    if (kind != MEMORY_PAGEABLE)
        return kind == MEMORY_PINNED ? cudaFreeHost(memory) : cudaFree(memory);
    free_uncounted(memory);
    return cudaSuccess;
}

static cudaError_t first_error(cudaError_t first, cudaError_t second) {
    return first != cudaSuccess ? first : second;
}

/* Frees everything, whatever fails on the way. */
static bool finish(struct fixture *f) {
    stop_injecting();
    gate_open(&f->gate);
    stf_status status = fixture_destroy_context(f);
    cudaError_t error = gate_destroy(&f->gate);
    while (f->stream_count != 0)
        error = first_error(error, cudaStreamDestroy(f->streams[--f->stream_count]));
    while (f->event_count != 0)
        error = first_error(error, cudaEventDestroy(f->events[--f->event_count]));
    while (f->buffers) {
        struct fixture_buffer *buffer = f->buffers;
        f->buffers = buffer->next;
        error = first_error(error, free_memory(buffer->kind, buffer->memory));
        free_uncounted(buffer);
    }
    bool freed_all = (status == STF_OK && error == cudaSuccess) || has_faulted();
    if (!freed_all)
        print_error("destroying the context: %s; freeing the test's memory: %s\n",
                    stf_status_text(status), cudaGetErrorName(error));
    return was_clean(f) && freed_all;
}

int fixture_setup_bare(void **state) {
    static struct fixture fixture;
    fixture = (struct fixture){0};
    begin_watching(&fixture, world_setting("STF_TEST_SEED", 1));
    *state = &fixture;
    return 0;
}

int fixture_setup(void **state) {
    fixture_setup_bare(state);
    const stf_context *ctx = fixture_create_context(*state, NULL);
    assert_int_equal(stf_context_backend(ctx), world_backend());
    return 0;
}

int fixture_teardown(void **state) {
    return finish(*state) ? 0 : -1;
}

void fixture_restart(struct fixture *f, uint64_t seed) {
    assert_true(finish(f));
    begin_watching(f, seed);
}

stf_context *fixture_create_context(struct fixture *f, const stf_context_params *params) {
    assert_ok(NULL, fixture_destroy_context(f));
    assert_ok(NULL, stf_context_create(&f->ctx, params));
    return f->ctx;
}

stf_status fixture_destroy_context(struct fixture *f) {
    stf_status status = stf_context_destroy(f->ctx);
    if (status != STF_ERROR_CAPTURING && status != STF_ERROR_IN_HOST_TASK)
        f->ctx = NULL;
    return status;
}

static void *allocate_zeroed(enum memory_kind kind, size_t size) {
    void *memory = NULL;
    if (kind == MEMORY_PAGEABLE)
        return allocate_uncounted(size);
    if (kind == MEMORY_DEVICE) {
        assert_cuda(cudaMalloc(&memory, size));
        assert_cuda(cudaMemset(memory, 0, size));
        assert_cuda(cudaStreamSynchronize(cudaStreamLegacy));
        return memory;
    }
    if (kind == MEMORY_PINNED)
        assert_cuda(cudaHostAlloc(&memory, size, cudaHostAllocDefault));
    else
        assert_cuda(cudaMallocManaged(&memory, size, cudaMemAttachGlobal));
    return memory ? memset(memory, 0, size) : NULL;
}

void *fixture_alloc(struct fixture *f, enum memory_kind kind, size_t size) {
    if (kind == MEMORY_PINNED && !world_has_cuda())
        kind = MEMORY_PAGEABLE;
    if (kind != MEMORY_PAGEABLE)
        require_cuda();
    void *memory = allocate_zeroed(kind, size ? size : 1);
    struct fixture_buffer *buffer = allocate_uncounted(sizeof *buffer);
    if (!memory || !buffer)
        abort(); /* a test cannot go on, and callers need not check */
    *buffer = (struct fixture_buffer){f->buffers, kind, memory};
    f->buffers = buffer;
    return memory;
}

cudaStream_t fixture_stream(struct fixture *f) {
    require_cuda();
    assert_true(f->stream_count < FIXTURE_MAX_OBJECTS);
    assert_cuda(cudaStreamCreateWithFlags(&f->streams[f->stream_count], cudaStreamNonBlocking));
    return f->streams[f->stream_count++];
}

cudaEvent_t fixture_event(struct fixture *f) {
    require_cuda();
    assert_true(f->event_count < FIXTURE_MAX_OBJECTS);
    assert_cuda(cudaEventCreateWithFlags(&f->events[f->event_count], cudaEventDisableTiming));
    return f->events[f->event_count++];
}

void forgive_cuda_mistake(void) {
    if (world_has_cuda())
        (void)cudaGetLastError();
#if TEST_SIM
    sim_clear_violation();
#endif
}

void copy_memory(void *target, const void *source, size_t size) {
    if (!world_has_cuda()) {
        memcpy(target, source, size);
        return;
    }
    assert_cuda(cudaMemcpy(target, source, size, cudaMemcpyDefault));
    assert_cuda(cudaStreamSynchronize(cudaStreamLegacy));
}

void enter_host(stf_context *ctx) {
    const stf_place host = stf_place_host();
    (void)stf_place_push(ctx, &host); /* a failure is the task's too */
}

stf_status leave_host(stf_context *ctx, stf_status status) {
    (void)stf_place_pop(ctx);
    return status;
}

stf_counters counters_of(stf_context *ctx) {
    stf_counters counters = {0};
    assert_ok(ctx, stf_context_counters(ctx, &counters));
    return counters;
}
