/* Recordings: epochs that are recorded once and launched many times. */
#include "stream_steps.h"

static void begin(stf_context *ctx) {
    assert_ok(ctx, stf_recording_begin(ctx));
}

static stf_recording end(stf_context *ctx) {
    stf_recording recording;
    assert_ok(ctx, stf_recording_end(ctx, &recording));
    return recording;
}

static void launch(stf_context *ctx, stf_recording recording) {
    assert_ok(ctx, stf_recording_launch(ctx, recording));
}

static stf_recording record_copy(stf_context *ctx, stf_data target, stf_data source) {
    begin(ctx);
    kernel_copy(ctx, target, source);
    return end(ctx);
}

static void check_end_fails(stf_context *ctx, stf_status status, const char *text) {
    stf_recording recording = {1, 1};
    assert_status(ctx, stf_recording_end(ctx, &recording), status);
    assert_message(ctx, text);
    assert_memory_equal(&recording, &(stf_recording){0}, sizeof recording);
}

static void nothing_runs_until_a_launch_which_follows_what_is_pending(void **state) {
    for (stf_execution execution = 1; execution <= STF_EXECUTE_BLOCKING; execution++) {
        stf_context *ctx = fixture_create_context(
            *state, &(stf_context_params){.backend = world_backend(), .execution = execution});
        stf_data x = create_ramp(ctx, N, 0);
        add(ctx, x, 1);
        begin(ctx);
        multiply(ctx, x, 2);
        host_add(ctx, x, 1);
        const stf_recording step = end(ctx);
        assert_int_equal(counters_of(ctx).tasks, 1);
        assert_ramp(ctx, x, 1, 1);
        add(ctx, x, 1);
        launch(ctx, step);
        launch(ctx, step);
        assert_int_equal(counters_of(ctx).epochs, 4);
        assert_ramp(ctx, x, 11, 4);
    }
}

static void a_launch_never_replays_a_stale_upload(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        stf_data x = wrap_ramp(f, kind, N, 0);
        stf_data y = create_words(ctx, N);
        const stf_recording copy = record_copy(ctx, y, x);
        uint32_t first = 0;
        for (int round = 0; round < 8; round++) {
            launch(ctx, copy);
            assert_ramp(ctx, y, first, 1);
            first += round % 4 != 3;
            if (round % 4 == 0) {
                add(ctx, x, 1);
            } else if (round % 4 == 1) {
                host_add(ctx, x, 1);
            } else if (round % 4 == 2) {
                stf_view view;
                assert_ok(ctx, stf_data_acquire(ctx, stf_inout(x), &view));
                for (size_t i = 0; i < N; i++)
                    ((uint32_t *)view.ptr)[i]++;
                assert_ok(ctx, stf_data_release(ctx, x));
            }
        }
    }
}

/* Adds 111 + the ramp from 0 to `x`, with every kind of task and of temporary. */
static void record_everything(stf_context *ctx, stf_data x) {
    uint32_t ramp[N];
    for (uint32_t i = 0; i < N; i++)
        ramp[i] = i;
    stf_data temporary = create_words(ctx, N);
    const stf_tiles tiles = stf_data_split(ctx, temporary, N / 2, 0, 0, 0);
    assert_ok(ctx, stf_upload(ctx, temporary, ramp, sizeof ramp));
    for (size_t i = 0; i < 2; i++) {
        stream_add(ctx, STF_CAPTURE_ALWAYS, tile_at(ctx, tiles, i, 0), 1);
        assert_ok(ctx,
                  stream_task(ctx, STF_CAPTURE_PURE, add_through_scratch, stf_value(uint32_t, 10),
                              stf_inout(tile_at(ctx, tiles, i, 0)), stf_scratch(N * WORD)));
    }
    stream_add(ctx, STF_CAPTURE_NEVER, temporary, 50);
    host_add(ctx, temporary, 50);
    accumulate(ctx, x, temporary);
    destroy(ctx, temporary);
}

static void data_destroyed_in_a_recording_are_temporaries_of_each_launch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    begin(ctx);
    record_everything(ctx, x);
    const stf_recording step = end(ctx);
    stf_data bystanders[4];
    for (uint32_t i = 0; i < COUNT_OF(bystanders); i++) {
        bystanders[i] = create_ramp(ctx, N, i);
        launch(ctx, step);
    }
    record_everything(ctx, x);
    assert_true(submit_hits(ctx));
    assert_ok(ctx, stf_cache_flush(ctx));
    launch(ctx, step);
    assert_ok(ctx, stf_recording_destroy(ctx, step));
    assert_ramp(ctx, x, 6 * 111, 7);
    for (uint32_t i = 0; i < COUNT_OF(bystanders); i++)
        assert_ramp(ctx, bystanders[i], i, 1);
}

#if TEST_SIM

static void warm_hits_and_launches_allocate_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    begin(ctx);
    record_everything(ctx, x);
    const stf_recording step = end(ctx);

    /* Host tasks' arguments take a buffer for each part in flight. Running nothing early reaches
     * the most of those while warming up. */
    sim_settings()->early_percent = 0;
    for (int kept = 0; kept < 2; kept++) {
        for (int round = 0; round < 12; round++) {
            const uint64_t allocations = heap_usage().allocations;
            if (kept)
                launch(ctx, step);
            else
                record_everything(ctx, x);
            finish(ctx);
            if (round >= 3)
                assert_int_equal(heap_usage().allocations, allocations);
        }
    }
    assert_ramp(ctx, x, 24 * 111, 25);
}

#endif

static void a_launch_checks_its_data_and_may_be_tried_again(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_words(ctx, N);
    stf_data y = create_words(ctx, N);
    const stf_recording copy = record_copy(ctx, y, x);
    assert_status(ctx, stf_recording_launch(ctx, copy), STF_ERROR_NEVER_WRITTEN);
    assert_message(ctx, "task 1 'k_copy'");
    iota(ctx, x, 5);

    stf_view view;
    assert_ok(ctx, stf_data_acquire(ctx, stf_in(x), &view));
    assert_status(ctx, stf_recording_launch(ctx, copy), STF_ERROR_ACQUIRED);
    assert_ok(ctx, stf_data_release(ctx, x));
    assert_ok(ctx, stf_data_freeze(ctx, stf_in(x), NULL, &view));
    launch(ctx, copy);
    assert_ok(ctx, stf_data_freeze(ctx, stf_in(y), NULL, &view));
    assert_status(ctx, stf_recording_launch(ctx, copy), STF_ERROR_FROZEN);
    assert_ok(ctx, stf_data_unfreeze(ctx, y, NULL));
    assert_ok(ctx, stf_data_unfreeze(ctx, x, NULL));
    add(ctx, x, 1);
    launch(ctx, copy);
    assert_ramp(ctx, y, 6, 1);
}

static void a_recording_whose_data_is_gone_is_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (int unsplit = 0; unsplit < 2; unsplit++) {
        stf_data x = create_ramp(ctx, N, 0);
        stf_data y = create_ramp(ctx, N, 50);
        const stf_recording copy = record_copy(
            ctx, y, unsplit ? tile_at(ctx, stf_data_split(ctx, x, 0, 0, 0, 0), 0, 0) : x);
        assert_ok(ctx, unsplit ? stf_data_unsplit(ctx, x) : stf_data_destroy(ctx, x));
        stf_data successor = create_ramp(ctx, N, 9);
        assert_status(ctx, stf_recording_launch(ctx, copy), STF_ERROR_INVALID_HANDLE);
        assert_message(ctx, "destroyed or unsplit after it was recorded");
        assert_ok(ctx, stf_recording_destroy(ctx, copy));
        assert_ramp(ctx, y, 50, 1);
        assert_ramp(ctx, successor, 9, 1);
    }
}

static void a_recording_cannot_need_the_contents_of_data_that_it_destroys(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data y = create_ramp(ctx, N, 0);
    for (int written = 0; written < 2; written++) {
        stf_data x = written ? create_ramp(ctx, N, 0) : create_words(ctx, N);
        begin(ctx);
        accumulate(ctx, y, x);
        destroy(ctx, x);
        if (written)
            check_end_fails(ctx, STF_ERROR_INVALID_HANDLE, "every launch would need its contents");
        else
            check_end_fails(ctx, STF_ERROR_NEVER_WRITTEN, "was never written");
    }
    assert_ramp(ctx, y, 0, 1);
}

static stf_status need_to_submit(stf_context *ctx, int way, stf_data x, stf_recording other) {
    stf_view view;
    switch (way) {
    case 0:
        return stf_submit(ctx);
    case 1:
        return stf_wait(ctx);
    case 2:
        return stf_recording_begin(ctx);
    case 3:
        return stf_recording_launch(ctx, other);
    case 4:
        return stf_data_acquire(ctx, stf_in(x), &view);
    default:
        return stf_data_freeze(ctx, stf_in(x), NULL, &view);
    }
}

static void a_call_that_must_submit_fails_an_open_recording(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, N, 0);
    stf_data x = wrap_words(ctx, memory, N);
    begin(ctx);
    const stf_recording empty = end(ctx);
    for (int way = 0; way < 6; way++) {
        begin(ctx);
        add(ctx, x, 1);
        assert_status(ctx, need_to_submit(ctx, way, x, empty), STF_ERROR_RECORDING);
        assert_status(ctx, stf_fill(ctx, x, stf_value(uint32_t, 0)), STF_ERROR_RECORDING);
        check_end_fails(ctx, STF_ERROR_RECORDING, "while a recording was open");
        launch(ctx, empty);
    }
    add(ctx, x, 3);
    begin(ctx);
    add(ctx, x, 1);
    assert_status(NULL, fixture_destroy_context(f), STF_ERROR_RECORDING);
    assert_memory_ramp(memory, N, 3, 1);
}

static void a_refused_task_fails_its_recording_and_no_more(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    begin(ctx);
    add(ctx, x, 1);
    assert_status(ctx, stf_host(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    check_end_fails(ctx, STF_ERROR_INVALID_ARGUMENT, "the function is NULL");
    check_end_fails(ctx, STF_ERROR_RECORDING, "no recording is open");
    assert_status(ctx, stf_recording_end(ctx, NULL), STF_ERROR_INVALID_ARGUMENT);
    add(ctx, x, 2);
    assert_ramp(ctx, x, 2, 1);
}

static void null_stale_and_foreign_handles_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    stf_data y = create_words(ctx, N);
    const stf_recording stale = record_copy(ctx, y, x);
    assert_ok(ctx, stf_recording_destroy(ctx, stale));
    const stf_recording live = record_copy(ctx, y, x);
    stf_context *other = NULL;
    assert_ok(NULL, stf_context_create(&other, NULL));
    begin(other);
    const stf_recording foreign = end(other);
    assert_ok(NULL, stf_context_destroy(other));

    const stf_status invalid = STF_ERROR_INVALID_HANDLE;
    assert_status(ctx, stf_recording_launch(ctx, (stf_recording){0}), invalid);
    assert_message(ctx, "the recording is null");
    assert_status(ctx, stf_recording_launch(ctx, stale), invalid);
    assert_message(ctx, "the recording has been destroyed");
    assert_status(ctx, stf_recording_launch(ctx, foreign), invalid);
    assert_message(ctx, "belongs to another context");
    assert_status(ctx, stf_recording_destroy(ctx, stale), invalid);
    assert_status(ctx, stf_recording_destroy(ctx, foreign), invalid);
    assert_ok(ctx, stf_recording_destroy(ctx, (stf_recording){0}));
    launch(ctx, live);
    assert_ramp(ctx, y, 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(nothing_runs_until_a_launch_which_follows_what_is_pending),
        TEST(a_launch_never_replays_a_stale_upload),
        TEST(data_destroyed_in_a_recording_are_temporaries_of_each_launch),
#if TEST_SIM
        TEST(warm_hits_and_launches_allocate_nothing),
#endif
        TEST(a_launch_checks_its_data_and_may_be_tried_again),
        TEST(a_recording_whose_data_is_gone_is_refused),
        TEST(a_recording_cannot_need_the_contents_of_data_that_it_destroys),
        TEST(a_call_that_must_submit_fails_an_open_recording),
        TEST(a_refused_task_fails_its_recording_and_no_more),
        TEST(null_stale_and_foreign_handles_are_refused),
    };
    RUN_SUITE(argc, argv, tests);
}
