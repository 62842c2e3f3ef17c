/* Events, asynchronous reads, and discarding an epoch. */
#include "stream_steps.h"
#include "support/places.h"

static void check_words(const uint32_t *words, size_t n, uint32_t first) {
    for (size_t i = 0; i < n; i++)
        assert_int_equal(words[i], first + i);
}

static bool is_done(stf_context *ctx, stf_event event) {
    bool done = false;
    assert_ok(ctx, stf_event_query(ctx, event, &done));
    return done;
}

static void a_read_sees_the_value_as_of_its_call_in_any_memory(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        static uint32_t found[4][N];
        stf_event events[4];
        const stf_data x = wrap_ramp(f, kind, N, 0);
        for (uint32_t i = 0; i < 4; i++) {
            assert_ok(ctx, stf_data_read_async(ctx, x, found[i], sizeof found[i], &events[i]));
            (i == 1 ? host_add : add)(ctx, x, 10);
        }
        destroy(ctx, x);
        for (uint32_t i = 4; i-- > 0;) {
            assert_ok(ctx, stf_event_wait(ctx, events[i]));
            check_words(found[i], N, 10 * i);
            assert_true(is_done(ctx, events[i]));
        }
    }
}

static void a_wait_delivers_large_reads_and_tiles(void **state) {
    enum { SIDE = 200 };
    static uint32_t all[SIDE * SIDE], corner[3 * 2];
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = stf_data_create_shape(ctx, stf_shape_2d(SIDE, SIDE, WORD));
    stf_event event;
    iota(ctx, x, 5);
    assert_ok(ctx, stf_data_read_async(ctx, x, all, sizeof all, &event));
    const stf_data tile = tile_at(ctx, stf_data_split(ctx, x, 3, 2, 0, 0), 1, 1);
    assert_ok(ctx, stf_data_read_async(ctx, tile, corner, sizeof corner, &event));
    add(ctx, x, 1);
    finish(ctx);
    check_words(all, COUNT_OF(all), 5);
    check_words(corner, 3, 5 + 2 * SIDE + 3);
    check_words(corner + 3, 3, 5 + 3 * SIDE + 3);
}

static void a_target_keeps_the_newest_value_that_it_was_given(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = stf_data_create(ctx, 4, WORD);
    const stf_data idle = stf_data_create(ctx, 4, WORD);
    uint32_t found[6];
    stf_event event;
    iota(ctx, idle, 500);
    for (unsigned way = 0; way < 4; way++) {
        iota(ctx, x, 0);
        assert_ok(ctx, stf_data_read(ctx, idle, found, 4 * WORD));
        for (unsigned i = 0; i < 3; i++) {
            add(ctx, x, 10);
            assert_ok(ctx, stf_data_read_async(ctx, x, found, 4 * WORD, &event));
        }
        add(ctx, x, 10);
        uint32_t *target = way == 3 ? found + 2 : found;
        if (way == 0)
            assert_ok(ctx, stf_data_read_early(ctx, x, target, 4 * WORD));
        else if (way == 1)
            assert_ok(ctx, stf_data_read(ctx, idle, target, 4 * WORD));
        else
            assert_ok(ctx, stf_data_read_async(ctx, x, target, 4 * WORD, &event));
        if (way > 1)
            assert_ok(ctx, stf_event_wait(ctx, event));
        finish(ctx);
        check_words(target, 4, way == 1 ? 500 : 40);
    }
    check_words(found, 2, 30);
}

/* The second epoch reads x, and is held up at a gate. */
static void run_two_epochs(struct fixture *f, stf_data x, stf_data y, cudaStream_t held) {
    add(f->ctx, x, 1);
    submit(f->ctx);
    gate_close(&f->gate, held);
    assert_ok(f->ctx, stf_next_task_on_stream(f->ctx, held));
    kernel_copy(f->ctx, y, x);
    submit(f->ctx);
}

static void a_datum_is_ready_before_later_epochs_that_only_read_it(void **state) {
    struct fixture *f = *state;
    require_cuda();
    stf_context *ctx = f->ctx;
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    uint32_t *seen = fixture_alloc(f, MEMORY_PINNED, N * WORD);
    const stf_data x = wrap_words(ctx, memory, N), y = create_words(ctx, N);
    cudaStream_t held = fixture_stream(f), follower = fixture_stream(f);
    for (uint32_t round = 0; round < 3; round++) { /* the first loads kernels and pins memory */
        stf_event of_x, of_y, of_all;
        uint32_t found[N];
        run_two_epochs(f, x, y, held);
        if (round == 0)
            gate_open(&f->gate);
        assert_ok(ctx, stf_data_read_early(ctx, x, found, sizeof found));
        check_words(found, N, round + 1);
        assert_ok(ctx, stf_event_for_data(ctx, x, &of_x));
        assert_ok(ctx, stf_event_for_data(ctx, y, &of_y));
        assert_ok(ctx, stf_event_for_all(ctx, &of_all));
        assert_ok(ctx, stf_event_precede(ctx, of_x, follower));
        assert_cuda(cudaMemcpyAsync(seen, memory, N * WORD, cudaMemcpyDefault, follower));
        assert_cuda(cudaStreamSynchronize(follower));
        check_words(seen, N, round + 1);
        assert_ok(ctx, stf_event_wait(ctx, of_x));
        assert_true(round == 0 ||
                    (!is_done(ctx, of_y) && !is_done(ctx, of_all) && gate_is_holding(&f->gate)));
        gate_open(&f->gate);
        while (!is_done(ctx, of_all)) {
        }
        assert_true(is_done(ctx, of_y));
        finish(ctx);
    }
}

static void a_stream_waits_for_an_events_epochs(void **state) {
    struct fixture *f = *state;
    require_cuda();
    uint32_t *memory = alloc_ramp(f, MEMORY_DEVICE, N, 0);
    const stf_data x = wrap_words(f->ctx, memory, N);
    cudaStream_t stream = fixture_stream(f);
    stf_event event;
    slow_copy(f->ctx, x, create_ramp(f->ctx, N, 7));
    assert_ok(f->ctx, stf_event_for_data(f->ctx, x, &event));
    assert_ok(f->ctx, stf_event_precede(f->ctx, event, stream));
    assert_cuda(raw_add(stream, memory, N, 1));
    assert_cuda(cudaStreamSynchronize(stream));
    assert_memory_ramp(memory, N, 8, 1);
}

static void reads_that_are_never_followed_by_a_wait_reuse_their_memory(void **state) {
    enum { WORDS = 30000 };
    static uint32_t found[WORDS];
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, WORDS, 0);
    for (uint32_t i = 1; i <= 100; i++) {
        add(ctx, x, 1);
        assert_ok(ctx, stf_data_read_early(ctx, x, found, sizeof found));
        assert_int_equal(found[WORDS - 1], WORDS - 1 + i);
    }
#if TEST_SIM
    assert_true(sim_usage().host_bytes < 1 << 20);
    assert_true(sim_usage().events < 40);
#endif
}

static void misuse_is_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_words(ctx, 1);
    stf_event event = {0};
    uint32_t word = 0;
    assert_status(ctx, stf_event_wait(ctx, event), STF_ERROR_INVALID_HANDLE);
    assert_message(ctx, "the event is null");
    assert_status(ctx, stf_data_read_async(ctx, x, &word, WORD, &event), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_data_read_early(ctx, x, &word, 1), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_data_read_async(ctx, x, &word, WORD, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_status(ctx, stf_event_for_data(ctx, (stf_data){0}, &event), STF_ERROR_INVALID_HANDLE);

    stf_context *other = NULL;
    assert_ok(NULL, stf_context_create(&other, NULL));
    assert_ok(other, stf_event_for_all(other, &event));
    assert_status(other, stf_event_query(other, event, NULL), STF_ERROR_INVALID_ARGUMENT);
    assert_ok(NULL, stf_context_destroy(other));
    assert_status(ctx, stf_event_wait(ctx, event), STF_ERROR_INVALID_HANDLE);
    assert_message(ctx, "belongs to another context");
}

static void an_event_reports_a_host_tasks_failure_once(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_event event;
    assert_ok(ctx, stf_host(ctx, return_value, stf_value(int, 3)));
    assert_ok(ctx, stf_event_for_all(ctx, &event));
    assert_status(ctx, stf_event_wait(ctx, event), STF_ERROR_HOST_TASK);
    assert_ok(ctx, stf_event_wait(ctx, event));
}

static void a_discarded_epoch_changes_nothing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0), y = create_words(ctx, N);
    add(ctx, x, 1);
    iota(ctx, y, 0);
    assert_ok(ctx, stf_background(ctx, return_value, stf_value(int, 1), stf_in(y)));
    assert_ok(ctx, stf_discard(ctx));
    assert_int_equal(counters_of(ctx).pending_tasks, 0);
    assert_status(ctx, stf_copy(ctx, x, y), STF_ERROR_NEVER_WRITTEN);
    assert_ok(ctx, stf_discard(ctx));
    stf_repeat(ctx, 2) {
        add(ctx, x, 5);
        assert_status(ctx, stf_discard(ctx), STF_ERROR_BLOCK);
    }
    finish(ctx);
    assert_ramp(ctx, x, 10, 1);
}

/* The second epoch only reads x, but it is what brings x to device 0. */
static void a_read_waits_for_the_epoch_that_fetched_its_datum(void **state) {
    if (!world_has_cuda())
        skip();
    stf_context *ctx = create_with_devices(*state, 2, true);
#if TEST_SIM
    sim_settings()->early_percent = 0;
#endif
    const stf_data x = create_ramp(ctx, N, 0), y = create_words(ctx, N), z = create_ramp(ctx, N, 0);
    for (uint32_t round = 1; round <= 20; round++) {
        uint32_t found[N];
        stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
        finish(ctx);
        kernel_copy(ctx, y, x);
        stf_on(ctx, stf_place_device(1)) add(ctx, z, 1);
        submit(ctx);
        assert_ok(ctx, stf_data_read_early(ctx, x, found, sizeof found));
        check_words(found, N, round);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_read_sees_the_value_as_of_its_call_in_any_memory),
        TEST(a_target_keeps_the_newest_value_that_it_was_given),
        TEST(a_wait_delivers_large_reads_and_tiles),
        TEST(a_datum_is_ready_before_later_epochs_that_only_read_it),
        TEST(a_stream_waits_for_an_events_epochs),
        TEST(reads_that_are_never_followed_by_a_wait_reuse_their_memory),
        BARE_TEST(a_read_waits_for_the_epoch_that_fetched_its_datum),
        TEST(misuse_is_refused),
        TEST(an_event_reports_a_host_tasks_failure_once),
        TEST(a_discarded_epoch_changes_nothing),
    };
    RUN_SUITE(argc, argv, tests);
}
