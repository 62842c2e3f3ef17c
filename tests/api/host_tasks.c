/* Host tasks: their arguments, their failures, and many of them in flight. */
#include "steps.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

/* Returns the number of the first thing that is wrong. */
static int inspect_views(const stf_host_call *call) {
    static const size_t sizes[] = {1, 64, 2, 16, 3, 8};
    if (call->launch || call->arg_count != COUNT_OF(sizes) + 1)
        return 1;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const stf_view *view = &call->args[i];
        if (view->shape.element_size != sizes[i] || stf_shape_count(&view->shape) != 1)
            return 2;
        if ((uintptr_t)view->ptr % (sizes[i] & (0 - sizes[i])) != 0)
            return 3;
        if (((const unsigned char *)view->ptr)[sizes[i] - 1] != sizes[i])
            return 4;
    }
    const stf_shape *shape = &call->args[COUNT_OF(sizes)].shape;
    if (shape->rank != 2 || shape->extent[1] != 3 || shape->stride[1] != 4 || shape->extent[3] != 1)
        return 5;
    for (size_t i = 0; i < 6; i++)
        stf_host_pointer(call, COUNT_OF(sizes), uint32_t)[i / 2 * 4 + i % 2] = (uint32_t)i;
    return 0;
}

static void arguments_arrive_as_aligned_views_without_the_tokens(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    unsigned char bytes[64];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i + 1);
    stf_data token = stf_data_token(ctx);
    stf_data x = stf_data_create_shape(ctx, ((stf_shape){WORD, 2, {2, 3}, {1, 4}, {0}}));
    assert_ok(ctx, stf_host(ctx, inspect_views, stf_in(token), stf_value_bytes(bytes, 1),
                            stf_value_bytes(bytes, 64), stf_value_bytes(bytes, 2),
                            stf_value_bytes(bytes, 16), stf_out(token), stf_value_bytes(bytes, 3),
                            stf_value_bytes(bytes, 8), stf_out(x)));
    memset(bytes, 0, sizeof bytes);
    assert_ramp(ctx, x, 0, 1);
}

enum { QUEUED = 100 };

/* Each epoch logs its number three ways: as a kernel's scalar, an upload and a host argument. */
static void queue_numbered_epochs(stf_context *ctx, const stf_data logs[3], stf_data cell,
                                  uint32_t first, uint32_t end, bool vary) {
    for (uint32_t epoch = first; epoch < end; epoch++) {
        uint32_t number = epoch;
        const stf_arg value = stf_value_bytes(&number, sizeof number);
        assert_ok(ctx, stf_kernel(ctx, k_append, stf_grid(1, 1), value, stf_inout(logs[0])));
        assert_ok(ctx, stf_host(ctx, append_on_host, value, stf_inout(logs[1])));
        assert_ok(ctx, stf_upload(ctx, cell, &number, sizeof number));
        multiply(ctx, logs[2], 3);
        accumulate(ctx, logs[2], cell);
        for (uint32_t i = 0; vary && i < epoch / 2 % 3; i++)
            assert_ok(ctx, stf_host(ctx, return_value, stf_value(int, 0)));
        number = UINT32_MAX;
        submit(ctx);
    }
}

static void check_queued_epochs(struct fixture *f, bool evict) {
    stf_context *ctx = f->ctx;
    const stf_data logs[] = {create_ramp(ctx, QUEUED + 1, 0), create_ramp(ctx, QUEUED + 1, 0),
                             create_ramp(ctx, 1, 0)};
    stf_data cell = stf_data_scalar(ctx, WORD);
    assert_ok(ctx, stf_cache_configure(ctx, &(stf_cache_params){.max_entries = evict ? 1 : 0}));
    queue_numbered_epochs(ctx, logs, cell, 0, 2, false);

    /* A real driver's queue holds about 28 launches with host nodes, so there the gate proves only
     * that the first few do not block. It may also wait when it builds or destroys a graph. */
    const uint32_t gated_until =
        world() == WORLD_SIM ? QUEUED : (world() == WORLD_GPU && !evict ? 16 : 2);
    if (gated_until > 2) {
        gate_close(&f->gate, stf_context_stream(ctx));
        queue_numbered_epochs(ctx, logs, cell, 2, gated_until, evict);
        assert_true(gate_is_holding(&f->gate));
        gate_open(&f->gate);
    }
    assert_ok(ctx, stf_kernel(ctx, k_slow_copy, stf_grid(1, 1), stf_value(uint32_t, 100000),
                              stf_value(size_t, 0), stf_in(logs[0]), stf_inout(logs[1])));
    queue_numbered_epochs(ctx, logs, cell, gated_until, QUEUED, evict);
    assert_int_equal(counters_of(ctx).evictions >= QUEUED / 2 - 1, evict);

    uint32_t digest = 0;
    for (uint32_t epoch = 0; epoch < QUEUED; epoch++)
        digest = 3 * digest + epoch;
    assert_int_equal(read_word(ctx, logs[2]), digest);
    for (int i = 0; i < 2; i++) {
        uint32_t log[QUEUED + 1];
        assert_ok(ctx, stf_data_read(ctx, logs[i], log, sizeof log));
        assert_int_equal(log[0], QUEUED);
        assert_memory_ramp(log + 1, QUEUED, 0, 1);
    }
}

static void queued_epochs_keep_their_own_values(void **state) {
    check_queued_epochs(*state, false);
}

static void queued_epochs_survive_eviction(void **state) {
    check_queued_epochs(*state, true);
}

static void *open_gate_soon(void *gate) {
    (void)nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    gate_open(gate);
    return NULL;
}

static void submit_blocks_only_at_the_bound_on_epochs_with_host_tasks(void **state) {
    enum { BOUND = 3 };
    struct fixture *f = *state;
    require_cuda();
    stf_context *ctx = fixture_create_context(f, &(stf_context_params){.max_in_flight = BOUND});
    stf_data x = create_ramp(ctx, N, 0);
    stf_data y = create_words(ctx, N);
    host_add(ctx, x, 0);
    submit(ctx);
    iota(ctx, y, 0);
    finish(ctx);

    gate_close(&f->gate, stf_context_stream(ctx));
    for (uint32_t i = 0; i < BOUND; i++) {
        host_add(ctx, x, 1U << i);
        submit(ctx);
        iota(ctx, y, i);
        submit(ctx);
    }
    assert_true(gate_is_holding(&f->gate));

    pthread_t opener;
    host_add(ctx, x, 1U << BOUND);
    assert_int_equal(pthread_create(&opener, NULL, open_gate_soon, &f->gate), 0);
    const stf_status status = stf_submit(ctx);
    const bool held = gate_is_holding(&f->gate);
    assert_int_equal(pthread_join(opener, NULL), 0);
    assert_ok(ctx, status);
    assert_false(held);
    assert_ramp(ctx, x, (2U << BOUND) - 1, 1);
}

static void check_alternation(stf_context *ctx, int pairs, int pairs_per_epoch) {
    stf_data x = create_ramp(ctx, 1, 0);
    uint32_t expected = 0;
    for (int i = 1; i <= pairs; i++) {
        host_add(ctx, x, (uint32_t)i);
        multiply(ctx, x, 3);
        expected = 3 * (expected + (uint32_t)i);
        if (i % pairs_per_epoch == 0)
            submit(ctx);
    }
    assert_int_equal(read_word(ctx, x), expected);
}

static void host_and_device_tasks_alternate_ten_thousand_times(void **state) {
    struct fixture *f = *state;
    check_alternation(f->ctx, 9000, 1);
    check_alternation(f->ctx, 1000, 500);
    check_alternation(fixture_create_context(f, &(stf_context_params){.max_in_flight = 1}), 100, 2);
}

static int count_run(const stf_host_call *call) {
    ++*stf_host_value(call, 0, uint32_t *);
    return 0;
}

static void destroying_the_context_runs_the_queued_host_tasks(void **state) {
    struct fixture *f = *state;
    uint32_t *runs = fixture_alloc(f, MEMORY_PAGEABLE, WORD);
    stf_data x = create_words(f->ctx, N);
    slow_copy(f->ctx, x, create_ramp(f->ctx, N, 0));
    for (int i = 0; i < 50; i++) {
        submit(f->ctx);
        assert_ok(f->ctx, stf_host(f->ctx, count_run, stf_value(uint32_t *, runs), stf_inout(x)));
    }
    assert_ok(NULL, fixture_destroy_context(f));
    assert_int_equal(*runs, 50);
}

/* Counts the calls that were not refused. */
static int call_the_library(const stf_host_call *call) {
    stf_context *ctx = stf_host_value(call, 0, stf_context *);
    const stf_data x = stf_host_value(call, 1, stf_data);
    stf_context *made = NULL;
    uint32_t word = 0;
    const stf_status statuses[] = {
        stf_submit(ctx),
        stf_wait(ctx),
        stf_context_is_idle(ctx, &(bool){false}),
        stf_context_counters(ctx, &(stf_counters){0}),
        stf_label_next_task(ctx, "label"),
        stf_cache_configure(ctx, NULL),
        stf_cache_flush(ctx),
        stf_kernel(ctx, k_nothing, stf_grid(1, 1)),
        stf_host(ctx, return_value, stf_value(int, 1)),
        stf_copy(ctx, x, x),
        stf_fill(ctx, x, stf_value(uint32_t, 0)),
        stf_upload(ctx, x, &word, WORD),
        stf_data_acquire(ctx, stf_in(x), &(stf_view){0}),
        stf_data_release(ctx, x),
        stf_data_read(ctx, x, &word, WORD),
        stf_data_set_label(ctx, x, "label"),
        stf_data_set_write_back(ctx, x, false),
        stf_data_get_shape(ctx, x, &(stf_shape){0}),
        stf_data_destroy(ctx, x),
        stf_error_status(ctx),
        stf_context_create(&made, NULL),
        stf_context_destroy(ctx),
    };
    uint32_t *admitted = stf_host_pointer(call, 2, uint32_t);
    *admitted = !stf_data_is_null(stf_data_token(ctx));
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        *admitted += statuses[i] != STF_ERROR_IN_HOST_TASK;
    return 0;
}

static void every_call_from_a_host_task_is_refused_and_does_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, 1, 5);
    assert_ok(ctx, stf_host(ctx, call_the_library, stf_value(stf_context *, ctx),
                            stf_value(stf_data, x), stf_out(x)));
    assert_int_equal(read_word(ctx, x), 0);
    assert_int_equal(counters_of(ctx).tasks, 1);
    assert_int_equal(stf_error_status(ctx), STF_OK);
}

enum reporter { BY_SUBMIT, BY_WAIT, BY_ACQUIRE, BY_READ, BY_DESTROY, BY_TEARDOWN };

static stf_status call_reporter(struct fixture *f, stf_data x, enum reporter reporter) {
    uint32_t out[N];
    stf_status status = STF_OK;
    switch (reporter) {
    case BY_SUBMIT:
        status = stf_submit(f->ctx);
        if (status != STF_OK || !world_has_cuda())
            return status;
        assert_cuda(cudaStreamSynchronize(stf_context_stream(f->ctx)));
        return stf_submit(f->ctx);
    case BY_WAIT:
        return stf_wait(f->ctx);
    case BY_ACQUIRE:
        return stf_data_acquire(f->ctx, stf_in(x), NULL);
    case BY_READ:
        return stf_data_read(f->ctx, x, out, sizeof out);
    case BY_DESTROY:
        return stf_data_destroy(f->ctx, x);
    default:
        return fixture_destroy_context(f);
    }
}

static void a_failure_cancels_nothing_and_is_reported_once(void **state) {
    struct fixture *f = *state;
    struct error_log *log = NULL;
    const stf_context_params params = logging_params(&log);
    stf_context *ctx = fixture_create_context(f, &params);
    for (enum reporter reporter = BY_SUBMIT; reporter <= BY_TEARDOWN; reporter++) {
        uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
        stf_data x = wrap_words(ctx, memory, N);
        add(ctx, x, 1);
        const int line = __LINE__ + 1;
        assert_ok(ctx, stf_host(ctx, return_value, stf_value(int, -7), stf_inout(x)));
        add(ctx, x, 1);
        assert_status(NULL, call_reporter(f, x, reporter), STF_ERROR_HOST_TASK);

        char expected[256];
        (void)snprintf(expected, sizeof expected,
                       "task 2 'return_value' (%s:%d): its host function returned -7", __FILE__,
                       line);
        assert_string_equal(log->message, expected);
        if (reporter < BY_DESTROY) {
            assert_ramp(ctx, x, 2, 1);
            destroy(ctx, x);
        }
        assert_memory_ramp(memory, N, 2, 1);
        assert_int_equal(log->count, reporter + 1);
    }
}

static void several_failures_are_one_report_under_the_first_ones_label(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data token = stf_data_token(ctx);
    for (int round = 0; round < 2; round++) {
        for (int code = 1; code <= 3; code++) {
            char label[32];
            (void)snprintf(label, sizeof label, "check %d.%d", round, code);
            assert_ok(ctx, stf_label_next_task(ctx, label));
            memset(label, 0, sizeof label);
            assert_ok(ctx, stf_host(ctx, return_value, stf_value(int, code), stf_inout(token)));
        }
        assert_status(ctx, stf_wait(ctx), STF_ERROR_HOST_TASK);
        assert_message(ctx, round == 0 ? "task 1 'check 0.1'" : "task 1 'check 1.1'");
        assert_message(ctx, "returned 1, and 2 more failed");
        finish(ctx);
    }
    assert_int_equal(counters_of(ctx).hits, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(arguments_arrive_as_aligned_views_without_the_tokens),
        TEST(queued_epochs_keep_their_own_values),
        TEST(queued_epochs_survive_eviction),
        TEST(submit_blocks_only_at_the_bound_on_epochs_with_host_tasks),
        TEST(host_and_device_tasks_alternate_ten_thousand_times),
        TEST(destroying_the_context_runs_the_queued_host_tasks),
        TEST(every_call_from_a_host_task_is_refused_and_does_nothing),
        TEST(a_failure_cancels_nothing_and_is_reported_once),
        TEST(several_failures_are_one_report_under_the_first_ones_label),
    };
    RUN_SUITE(argc, argv, tests);
}
