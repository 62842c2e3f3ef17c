/* Every CUDA call and every heap allocation fails in turn. A failure that the library absorbs must
 * give right results; one that it reports must be one error and leave the data as it was. Either
 * way the next epoch works, and the fixture finds nothing leaked. */
#include "api/stream_steps.h"
#include "sweep.h"

#include "lib/passes/passes.h"

enum { OWNED = MEMORY_KINDS, ARRAYS };

/* A program with every kind of task and of memory. An epoch adds its value + 1 to each array, and
 * leaves the last array's ramp in each strided datum. */
struct program {
    struct fixture *f;
    struct error_log *log;
    uint32_t *memory[MEMORY_KINDS];
    uint32_t *strided_memory[MEMORY_KINDS];
    stf_data arrays[ARRAYS];
    stf_data strided[MEMORY_KINDS];
    uint32_t first;
    uint32_t *host_runs;
    uint32_t epochs;
    struct trial *trial;
};

/* Checks the report, for calls that end at their first failure. Returns whether they succeeded. */
static bool succeeded(struct program *p, stf_status status) {
    disarm(p->trial);
    assert_int_equal(p->log->count, status != STF_OK);
    if (status == STF_OK)
        return true;
    assert_status(p->f->ctx, status, expected_status(p->trial));
    assert_names_cause(p->trial, p->log->message);
    return false;
}

/* The context runs on another device than the caller's, so that switching can fail too. */
static void allocate(struct program *p) {
    sim_settings()->device_count = 2;
    assert_cuda(cudaSetDevice(1));
    p->first = 5;
    p->epochs = 0;
    p->host_runs = fixture_alloc(p->f, MEMORY_PAGEABLE, WORD);
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        p->memory[kind] = alloc_ramp(p->f, kind, N, p->first);
        uint32_t spaced[2 * N] = {0};
        for (size_t i = 0; i < N; i++)
            spaced[2 * i] = p->first + (uint32_t)i;
        p->strided_memory[kind] = fixture_alloc(p->f, kind, sizeof spaced);
        copy_memory(p->strided_memory[kind], spaced, sizeof spaced);
    }
    assert_cuda(cudaSetDevice(0));
}

/* After a failure it goes on from where it stopped. */
static stf_status declare(struct program *p) {
    stf_context_params params = logging_params(&p->log);
    params.use_device = true;
    params.device = 1;
    params.max_in_flight = 1;
    const stf_status status = p->f->ctx ? STF_OK : stf_context_create(&p->f->ctx, &params);
    for (size_t i = 0; status == STF_OK && i < 2 * MEMORY_KINDS; i++) {
        stf_data *data = i % 2 ? &p->strided[i / 2] : &p->arrays[i / 2];
        const stf_shape shape = {WORD, 1, {N}, {1 + i % 2}, {0}};
        if (stf_data_is_null(*data))
            *data = stf_data_wrap_shape(p->f->ctx, (i % 2 ? p->strided_memory : p->memory)[i / 2],
                                        shape);
        if (stf_data_is_null(*data))
            return stf_error_status(p->f->ctx);
    }
    return status;
}

static void start(struct program *p) {
    assert_ok(p->f->ctx, declare(p));
    p->arrays[OWNED] = create_ramp(p->f->ctx, N, p->first);
}

static int count_run(const stf_host_call *call) {
    ++*stf_host_value(call, 0, uint32_t *);
    return 0;
}

/* Checks no status: whatever submits the epoch must report a failure here. */
static void record(const struct program *p, uint32_t value) {
    stf_context *ctx = p->f->ctx;
    const stf_launch special = {{2, 1, 1}, {32, 1, 1}, 60000, {2, 1, 1}, -1, true, false, {0}};
    const stf_arg n = stf_value(size_t, N);
    const uint32_t zeros[N] = {0};
    stf_data addend = stf_data_create(ctx, N, WORD);
    stf_data scratch = stf_data_create(ctx, N, WORD);
    stf_data scalar = stf_data_scalar(ctx, sizeof(double));
    stf_data token = stf_data_token(ctx);

    stf_fill(ctx, scratch, stf_value(uint32_t, value));
    stf_upload(ctx, addend, zeros, sizeof zeros);
    stf_kernel(ctx, k_axpy, special, n, stf_value(uint32_t, 1), stf_in(scratch), stf_inout(addend));
    stf_fill(ctx, scalar, stf_value(double, value));
    stf_upload(ctx, scalar, &(double){value}, sizeof(double));
    stf_kernel(ctx, k_nothing, stf_grid(0, 1), stf_out(token));
    stf_host(ctx, count_run, stf_value(uint32_t *, p->host_runs), stf_in(token));
    for (int i = 0; i < ARRAYS; i++) {
        stf_kernel(ctx, k_axpy, stf_grid(1 + value, 32), n, stf_value(uint32_t, 1), stf_in(addend),
                   stf_inout(p->arrays[i]));
        stf_host(ctx, add_on_host, stf_value(uint32_t, 1), stf_inout(p->arrays[i]));
    }
    stf_copy(ctx, scratch, p->arrays[value % 2 ? OWNED : MEMORY_PAGEABLE]);
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        stf_copy(ctx, p->strided[kind], scratch);
        stf_host(ctx, return_value, stf_value(int, 0), stf_inout(p->strided[kind]));
    }
    const stf_data temporaries[] = {addend, scratch, scalar, token};
    for (size_t i = 0; i < COUNT_OF(temporaries); i++)
        destroy(ctx, temporaries[i]);
}

static void note_epoch(struct program *p, uint32_t value) {
    p->first += value + 1;
    p->epochs++;
}

static void run(struct program *p, uint32_t value) {
    record(p, value);
    submit(p->f->ctx);
    note_epoch(p, value);
}

static void check_data(const struct program *p) {
    for (int i = 0; i < ARRAYS; i++)
        assert_ramp(p->f->ctx, p->arrays[i], p->first, 1);
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        assert_ramp(p->f->ctx, p->strided[kind], p->first, 1);
    finish(p->f->ctx);
    assert_int_equal(*p->host_runs, p->epochs);
    assert_int_equal(counters_of(p->f->ctx).epochs, p->epochs);
}

/* The first word of each wrapped datum, once it is certain that the rest follow from it. */
static uint32_t first_in_memory(const struct program *p, size_t i) {
    const size_t stride = 1 + i % 2;
    uint32_t words[2 * N];
    copy_memory(words, (i % 2 ? p->strided_memory : p->memory)[i / 2], stride * N * WORD);
    for (size_t j = 0; j < stride * N; j++)
        assert_int_equal(words[j], j % stride ? 0 : words[0] + j / stride);
    return words[0];
}

static void check_recovery(struct program *p) {
    /* Reading changes where the data is valid, so half the runs go on without it. */
    if (p->trial->nth % 2)
        check_data(p);
    run(p, 3);
    check_data(p);
    assert_ok(NULL, fixture_destroy_context(p->f));
    for (size_t i = 0; i < 2 * MEMORY_KINDS; i++)
        assert_int_equal(first_in_memory(p, i), p->first);
}

struct attempt {
    void (*run)(struct program *);
};

static void run_trial(struct trial *trial) {
    struct program p = {.f = trial->f, .trial = trial};
    allocate(&p);
    ((const struct attempt *)trial->subject)->run(&p);
    int device = -1;
    assert_cuda(cudaGetDevice(&device));
    assert_int_equal(device, 0);
}

static void sweep_program(struct fixture *f, void (*attempt)(struct program *)) {
    assert_true(sweep(f, SINGLE_FAILURES, run_trial, &(struct attempt){attempt}).all > 10);
}

static void try_setup(struct program *p) {
    arm(p->trial);
    succeeded(p, declare(p));
    start(p);
    check_recovery(p);
}

static void try_epoch(struct program *p, stf_status (*end)(stf_context *)) {
    arm(p->trial);
    record(p, 2);
    if (succeeded(p, end(p->f->ctx)))
        note_epoch(p, 2);
    check_recovery(p);
}

static void try_miss(struct program *p) {
    start(p);
    try_epoch(p, stf_submit);
}

static void try_hit(struct program *p) {
    start(p);
    run(p, 0);
    run(p, 0);
    run(p, 4);
    try_epoch(p, stf_wait);
}

static void try_acquires(struct program *p) {
    start(p);
    run(p, 0);
    for (int i = 0; i < ARRAYS; i++)
        add(p->f->ctx, p->arrays[i], 0);
    submit(p->f->ctx);
    ++*p->host_runs;
    p->epochs++;

    arm(p->trial);
    stf_status status = STF_OK;
    for (int i = 0; i < ARRAYS + MEMORY_KINDS && status == STF_OK; i++) {
        const stf_data data = i < ARRAYS ? p->arrays[i] : p->strided[i - ARRAYS];
        stf_view view;
        status = stf_data_acquire(p->f->ctx, stf_inout(data), &view);
        if (status != STF_OK)
            break;
        assert_int_equal(*(uint32_t *)view.ptr, p->first);
        status = stf_data_release(p->f->ctx, data);
        if (status != STF_OK)
            assert_ok(p->f->ctx, stf_data_release(p->f->ctx, data));
    }
    succeeded(p, status == STF_OK ? stf_cache_flush(p->f->ctx) : status);
    check_recovery(p);
}

/* A reported failure may cost the pending epoch, or one datum its write-back, and no more. */
static void try_teardown(struct program *p, bool data_first) {
    start(p);
    const uint32_t initial = p->first;
    run(p, 0);
    record(p, 2);
    arm(p->trial);
    stf_status status = STF_OK;
    for (int i = 0; data_first && i < ARRAYS; i++) {
        const stf_status destroyed = stf_data_destroy(p->f->ctx, p->arrays[i]);
        status = status == STF_OK ? destroyed : status;
    }
    const stf_status destroyed = fixture_destroy_context(p->f);
    const bool ok = succeeded(p, status == STF_OK ? destroyed : status);

    assert_in_range(*p->host_runs, ok ? 2 : 1, 2);
    const uint32_t expected = p->first + (*p->host_runs == 2 ? 3 : 0);
    unsigned behind = 0;
    for (size_t i = 0; i < 2 * MEMORY_KINDS; i++) {
        const uint32_t first = first_in_memory(p, i);
        behind += first != expected;
        assert_true(first == expected || first == p->first || first == initial);
    }
    assert_true(behind <= !ok);
}

static void try_context_teardown(struct program *p) {
    try_teardown(p, false);
}

static void try_data_teardown(struct program *p) {
    try_teardown(p, true);
}

static void try_wide_epoch(struct trial *trial) {
    enum { READERS = STFI_MAX_WIDTH + 2 };
    stf_context *ctx = fixture_create_context(trial->f, NULL);
    const stf_data x = create_words(ctx, 1);
    const stf_data sums = create_ramp(ctx, READERS, 0);
    const stf_tiles cells = stf_data_split(ctx, sums, 1, 0, 0, 0);
    iota(ctx, x, 7);
    for (size_t i = 0; i < READERS; i++)
        accumulate(ctx, tile_at(ctx, cells, i, 0), x);

    arm(trial);
    const stf_status status = stf_submit(ctx);
    disarm(trial);
    if (status != STF_OK) {
        assert_status(ctx, status, expected_status(trial));
        assert_names_cause(trial, stf_error_message(ctx));
    }
    assert_ramp(ctx, sums, status == STF_OK ? 7 : 0, 1);
}

static void creating_and_wrapping(void **state) {
    sweep_program(*state, try_setup);
}

static void a_miss(void **state) {
    sweep_program(*state, try_miss);
}

static void a_miss_that_is_wide_enough_to_be_chained(void **state) {
    assert_true(sweep(*state, 1 << HEAP_FAILURE, try_wide_epoch, NULL).all > 10);
}

static void a_patched_hit(void **state) {
    sweep_program(*state, try_hit);
}

static void acquiring_releasing_and_flushing(void **state) {
    sweep_program(*state, try_acquires);
}

static void destroying_the_context(void **state) {
    sweep_program(*state, try_context_teardown);
}

static void destroying_wrapped_data(void **state) {
    sweep_program(*state, try_data_teardown);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(creating_and_wrapping),
        SWEEP_TEST(a_miss),
        SWEEP_TEST(a_miss_that_is_wide_enough_to_be_chained),
        SWEEP_TEST(a_patched_hit),
        SWEEP_TEST(acquiring_releasing_and_flushing),
        SWEEP_TEST(destroying_the_context),
        SWEEP_TEST(destroying_wrapped_data),
    };
    RUN_SUITE(argc, argv, tests);
}
