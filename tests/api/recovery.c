/* What features do to each other's state: data with an earlier life, and errors that cross calls.
 */
#include "steps.h"

#include <time.h>

static int report_failure(const stf_host_call *call) {
    (void)call;
    return 1;
}

static stf_data half(stf_context *ctx, stf_data x, size_t which) {
    return stf_tile(ctx, stf_data_split(ctx, x, N / 2, 0, 0, 0), which, 0, 0, 0);
}

static void spoil(stf_context *ctx, stf_data x) {
    assert_ok(ctx, stf_stream_uncaptured(ctx, report_failure, stf_out(x)));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_STREAM_TASK);
}

/* Makes `x` a temporary that is written whole and read by a tile. */
static void copy_half_and_destroy(stf_context *ctx, stf_data y, stf_data x) {
    iota(ctx, x, 7);
    assert_ok(ctx, stf_copy(ctx, y, half(ctx, x, 1)));
    destroy(ctx, x);
}

static void a_recordings_temporary_may_have_had_memory_before(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    stf_data y = create_words(ctx, N / 2);
    iota(ctx, x, 1000);
    stf_recording recording;
    assert_ok(ctx, stf_recording_begin(ctx));
    copy_half_and_destroy(ctx, y, x);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_ok(ctx, stf_recording_launch(ctx, recording));
    assert_ramp(ctx, y, 7 + N / 2, 1);
}

static void spoilt_data_may_become_a_temporary(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    require_cuda();
    stf_data x = create_words(ctx, N);
    stf_data y = create_words(ctx, N / 2);
    spoil(ctx, x);
    copy_half_and_destroy(ctx, y, x);
    assert_ramp(ctx, y, 7 + N / 2, 1);
}

static void spoilt_wrapped_data_is_not_revived_by_writing_a_part(void **state) {
    struct fixture *f = *state;
    require_cuda();
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    stf_data x = wrap_words(f->ctx, memory, N);
    spoil(f->ctx, x);
    assert_status(f->ctx, stf_fill(f->ctx, half(f->ctx, x, 0), stf_value(uint32_t, 5)),
                  STF_ERROR_NEVER_WRITTEN);
    assert_message(f->ctx, "written only in part");
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_NEVER_WRITTEN);
    assert_status(f->ctx,
                  stf_kernel(f->ctx, k_iota, stf_grid(0, 1), stf_value(size_t, 0),
                             stf_value(uint32_t, 0), stf_out(x)),
                  STF_ERROR_NEVER_WRITTEN);
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_NEVER_WRITTEN);
    assert_status(f->ctx, stf_data_acquire(f->ctx, stf_out(half(f->ctx, x, 0)), NULL),
                  STF_ERROR_NEVER_WRITTEN);
    destroy(f->ctx, x);
    assert_memory_ramp(memory, N, 0, 1);
}

static void CUDART_CB set_late(void *word) {
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    *(uint32_t *)word = 7;
}

static void the_calling_thread_follows_an_outside_stream_too(void **state) {
    struct fixture *f = *state;
    require_cuda();
    cudaStream_t stream = fixture_stream(f);
    for (int round = 0; round < 4; round++) {
        uint32_t *word = alloc_ramp(f, round % 2 ? MEMORY_PINNED : MEMORY_PAGEABLE, 1, 0);
        stf_data x = wrap_words(f->ctx, word, 1);
        assert_cuda(cudaLaunchHostFunc(stream, set_late, word));
        assert_ok(f->ctx, stf_after_stream(f->ctx, stream));
        if (round >= 2)
            multiply(f->ctx, x, 1);
        assert_int_equal(read_word(f->ctx, x), 7);
    }
}

static void an_eager_task_in_a_capture_does_not_claim_that_nothing_was_done(void **state) {
    struct fixture *f = *state;
    require_cuda();
    stf_context *ctx =
        fixture_create_context(f, &(stf_context_params){.execution = STF_EXECUTE_EAGER});
    stf_data x = create_ramp(ctx, N, 0);
    add(ctx, x, 1);
    cudaGraph_t graph = NULL;
    assert_cuda(cudaStreamBeginCapture(stf_context_stream(ctx), cudaStreamCaptureModeRelaxed));
    assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 5)), STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, "being captured");
    assert_cuda(cudaStreamEndCapture(stf_context_stream(ctx), &graph));
    assert_cuda(cudaGraphDestroy(graph));
    assert_int_equal(fixture_destroy_context(f), STF_ERROR_INVALID_ARGUMENT);
}

static void tasks_meant_for_a_recording_never_run_by_themselves(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_recording recording;
    assert_ok(ctx, stf_host(ctx, report_failure));
    assert_ok(ctx, stf_recording_begin(ctx));
    add(ctx, x, 1);
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    assert_status(ctx, stf_wait(ctx), STF_ERROR_HOST_TASK);

    assert_status(ctx, stf_host(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_recording_begin(ctx), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 5)), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_recording_end(ctx, &recording), STF_ERROR_INVALID_ARGUMENT);
    assert_ramp(ctx, x, 0, 1);
}

static void a_destroy_does_not_hide_a_lost_epoch_from_submit(void **state) {
    struct fixture *f = *state;
    stf_data unrelated = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    assert_status(f->ctx, stf_host(f->ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(f->ctx, stf_data_destroy(f->ctx, unrelated), STF_ERROR_INVALID_ARGUMENT);
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_INVALID_ARGUMENT);
    assert_message(f->ctx, "the function is NULL");
    submit(f->ctx);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_recordings_temporary_may_have_had_memory_before),
        TEST(spoilt_data_may_become_a_temporary),
        TEST(spoilt_wrapped_data_is_not_revived_by_writing_a_part),
        TEST(the_calling_thread_follows_an_outside_stream_too),
        BARE_TEST(an_eager_task_in_a_capture_does_not_claim_that_nothing_was_done),
        TEST(tasks_meant_for_a_recording_never_run_by_themselves),
        TEST(a_destroy_does_not_hide_a_lost_epoch_from_submit),
    };
    RUN_SUITE(argc, argv, tests);
}
