/* Every CUDA call and every heap allocation fails in turn, in a program with stream tasks, scratch,
 * tiles, placed tasks, freezing and recordings. A failure is one error, and leaves the outputs
 * either as they were or, if its message says so, all unwritten. The next epoch works. */
#include "api/stream_steps.h"
#include "sweep.h"

enum { OUTPUTS = 3 };

struct program {
    struct fixture *f;
    struct error_log *log;
    cudaStream_t stream;
    stf_data input;
    stf_data outputs[OUTPUTS];
    uint32_t first; /* of each output's ramp */
    bool splits;    /* whether the epoch has tasks that cannot be in a graph */
    void (*attempt)(struct program *);
    struct trial *trial;
};

static void start(struct program *p) {
    stf_context_params params = logging_params(&p->log);
    stf_context *ctx = fixture_create_context(p->f, &params);
    p->stream = fixture_stream(p->f);
    p->input = wrap_ramp(p->f, MEMORY_PAGEABLE, N, 0);
    p->outputs[0] = wrap_ramp(p->f, MEMORY_PINNED, N, 0);
    p->outputs[1] = wrap_ramp(p->f, MEMORY_DEVICE, N, 0);
    p->outputs[2] = create_ramp(ctx, N, 0);
}

/* Adds value + 3 to each output. Checks no status: whatever submits must report a failure here. */
static void record(const struct program *p, uint32_t value) {
    stf_context *ctx = p->f->ctx;
    const stf_arg one = stf_value(uint32_t, 1);
    stf_data temporary = stf_data_create(ctx, N, WORD);
    stf_after_stream(ctx, p->stream);
    stf_copy(ctx, temporary, p->input);
    stream_task(ctx, STF_CAPTURE_PURE, add_through_allocation, one, stf_inout(temporary));
    for (size_t i = 0; i < OUTPUTS; i++) {
        const stf_tiles tiles = stf_data_split(ctx, p->outputs[i], N / 2, 0, 0, 0);
        for (size_t t = 0; t < 2; t++)
            stream_task(ctx, t ? STF_CAPTURE_PURE : STF_CAPTURE_ALWAYS, add_through_scratch,
                        stf_value(uint32_t, value), stf_inout(stf_tile(ctx, tiles, t, 0, 0, 0)),
                        stf_scratch(N * WORD));
        stf_host(ctx, add_on_host, one, stf_inout(p->outputs[i]));
        stream_task(ctx, p->splits && i == 0 ? STF_CAPTURE_NEVER : STF_CAPTURE_PURE, add_on_stream,
                    one, stf_inout(p->outputs[i]), stf_in(temporary));
        if (p->splits && i == 1)
            stf_next_task_on_stream(ctx, p->stream);
        stf_kernel(ctx, k_add, stf_grid(1, 64), stf_value(size_t, N), one,
                   stf_inout(p->outputs[i]));
    }
    destroy(ctx, temporary);
}

static void run(struct program *p, uint32_t value) {
    record(p, value);
    submit(p->f->ctx);
    p->first += value + 3;
}

/* Checks the report, and returns whether the calls succeeded. */
static bool succeeded(struct program *p, stf_status status) {
    disarm(p->trial);
    if (status == STF_OK) {
        assert_int_equal(p->log->count, 0);
        return true;
    }
    assert_true(p->trial->fired);
    if (status == STF_ERROR_STREAM_TASK) { /* the victim was one of the function's own calls */
        assert_int_not_equal(cudaGetLastError(), cudaSuccess);
    } else if (status != STF_ERROR_INVALID_HANDLE) {
        assert_status(p->f->ctx, status, expected_status(p->trial));
    }
    /* A null handle is an error of its own, whose message repeats the cause. */
    if (status != STF_ERROR_INVALID_HANDLE)
        assert_int_equal(p->log->count, 1);
    if (status != STF_ERROR_STREAM_TASK)
        assert_names_cause(p->trial, stf_error_message(p->f->ctx));
    return false;
}

static void check_data(const struct program *p) {
    assert_ramp(p->f->ctx, p->input, 0, 1);
    for (size_t i = 0; i < OUTPUTS; i++)
        assert_ramp(p->f->ctx, p->outputs[i], p->first, 1);
}

static void rewrite_unwritten_outputs(const struct program *p) {
    stf_context *ctx = p->f->ctx;
    assert_true(p->splits || world_backend() == STF_STREAM_BACKEND);
    for (size_t i = 0; i < OUTPUTS; i++) {
        uint32_t words[N];
        assert_status(ctx, stf_data_read(ctx, p->outputs[i], words, sizeof words),
                      STF_ERROR_NEVER_WRITTEN);
        iota(ctx, p->outputs[i], p->first);
    }
    submit(ctx);
}

/* After an epoch of value 2 that ended with this status. */
static void settle(struct program *p, stf_status status) {
    if (succeeded(p, status))
        p->first += 5;
    else if (strstr(stf_error_message(p->f->ctx), "ran in part"))
        rewrite_unwritten_outputs(p);

    /* Reading changes where the data is valid, so half the runs go on without it. */
    if (p->trial->nth % 2)
        check_data(p);
}

static void run_trial(struct trial *trial) {
    struct program p = *(const struct program *)trial->subject;
    p.trial = trial;
    start(&p);
    p.attempt(&p);
    run(&p, 3);
    check_data(&p);
}

static void sweep_program(struct fixture *f, bool splits, void (*attempt)(struct program *)) {
    const struct program program = {.f = f, .splits = splits, .attempt = attempt};
    assert_true(sweep(f, SINGLE_FAILURES, run_trial, &program).all > 10);
}

static void try_miss(struct program *p) {
    arm(p->trial);
    record(p, 2);
    settle(p, stf_submit(p->f->ctx));
}

static void try_hit(struct program *p) {
    run(p, 0);
    run(p, 0);
    try_miss(p);
}

static void try_recording(struct program *p) {
    stf_context *ctx = p->f->ctx;
    stf_recording recording = {0};
    assert_ok(ctx, stf_recording_begin(ctx));
    arm(p->trial);
    record(p, 2);
    const stf_status ended = stf_recording_end(ctx, &recording);
    settle(p, ended == STF_OK ? stf_recording_launch(ctx, recording) : ended);
    if (ended == STF_OK) {
        assert_ok(ctx, stf_recording_launch(ctx, recording));
        p->first += 5;
    }
}

/* A failed freeze freezes nothing, and a failed unfreeze can be repeated. */
static void try_freezing(struct program *p) {
    stf_context *ctx = p->f->ctx;
    const stf_data data[] = {p->input, p->outputs[0], p->outputs[1], p->outputs[2]};
    stf_status status = STF_OK;
    arm(p->trial);
    for (size_t i = 0; i < COUNT_OF(data) && status == STF_OK; i++) {
        status = stf_data_freeze(ctx, stf_inout(data[i]), p->stream, &(stf_view){0});
        if (status != STF_OK)
            break;
        status = stf_data_unfreeze(ctx, data[i], p->stream);
        if (status != STF_OK)
            assert_ok(ctx, stf_data_unfreeze(ctx, data[i], p->stream));
    }
    (void)succeeded(p, status);
}

static void a_miss(void **state) {
    sweep_program(*state, false, try_miss);
}

static void a_hit(void **state) {
    sweep_program(*state, false, try_hit);
}

static void a_miss_of_a_split_epoch(void **state) {
    sweep_program(*state, true, try_miss);
}

static void a_hit_of_a_split_epoch(void **state) {
    sweep_program(*state, true, try_hit);
}

static void keeping_and_launching_a_recording(void **state) {
    sweep_program(*state, true, try_recording);
}

static void freezing_and_unfreezing(void **state) {
    sweep_program(*state, false, try_freezing);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(a_miss),
        SWEEP_TEST(a_hit),
        SWEEP_TEST(a_miss_of_a_split_epoch),
        SWEEP_TEST(a_hit_of_a_split_epoch),
        SWEEP_TEST(keeping_and_launching_a_recording),
        SWEEP_TEST(freezing_and_unfreezing),
    };
    RUN_SUITE(argc, argv, tests);
}
