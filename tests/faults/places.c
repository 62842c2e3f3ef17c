/* Every CUDA call and every allocation of a program with places fails in turn. Its data then have
 * the right results, or their old contents, or are reported as unwritten; the next epoch works; and
 * the fixture finds nothing leaked. */
#include "support/places.h"
#include "places/whereabouts.h"
#include "sweep.h"

enum { ADDED = 7 };

STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x), STF_ACCUMULATE(STF_SUM(uint32_t, points))), {
    *x += 1;
    *points += 1;
});

static void disarm_on_device_0(struct trial *trial) {
    disarm(trial);
    int current = -1;
    assert_cuda(cudaGetDevice(&current));
    assert_int_equal(current, 0);
}

static stf_context_params two_pairs_of_peers(void) {
    stf_context_params params = {0};
    list_devices(&params, 4);
    sim_settings()->peer_group = 2;
    return params;
}

static void add_one(stf_context *ctx, stf_arg access) {
    (void)stf_kernel(ctx, k_add, stf_grid(1, 32), stf_value(size_t, N), stf_value(uint32_t, 1),
                     access);
}

/* Checking the submit is enough. */
static stf_status run_epoch(stf_context *ctx, stf_data x, stf_data points) {
    (void)stf_fill(ctx, points, stf_value(uint32_t, 0));
    stf_on(ctx, stf_place_blocked())(void) stf_run(ctx, step, stf_range(N), x, points);
    stf_on(ctx, stf_place_earliest_finish(0)) add_one(ctx, stf_inout(x));
    (void)stf_host(ctx, add_on_host, stf_value(uint32_t, 1), stf_inout(x));
    stf_repeat(ctx, 2) stf_on(ctx, stf_place_device(3)) add_one(ctx, stf_inout(x));
    add_one(ctx, stf_placed(stf_inout(x), stf_place_managed()));
    stf_on(ctx, stf_place_device(2)) add_one(ctx, stf_inout(x));
    return stf_submit(ctx);
}

static void check_aftermath(stf_context *ctx, stf_status status, stf_data x, stf_data points) {
    if (status == STF_OK) {
        assert_ramp(ctx, x, 1 + ADDED, 1);
    } else if (strstr(stf_error_message(ctx), "ran in part")) {
        uint32_t words[N];
        assert_status(ctx, stf_data_read(ctx, x, words, sizeof words), STF_ERROR_NEVER_WRITTEN);
    } else {
        assert_ramp(ctx, x, 1, 1);
    }
    stf_on(ctx, stf_place_device(1)) iota(ctx, x, 0);
    assert_ok(ctx, run_epoch(ctx, x, points));
    assert_ramp(ctx, x, ADDED, 1);
    assert_int_equal(read_word(ctx, points), N);
}

struct variant {
    enum memory_kind kind;
    bool measures;
};

static void fail_epoch(struct trial *trial) {
    struct fixture *f = trial->f;
    const struct variant *variant = trial->subject;
    const stf_context_params params = two_pairs_of_peers();
    stf_context *ctx = fixture_create_context(f, &params);
    const stf_data x = wrap_ramp(f, variant->kind, N, 0);
    const stf_data points = create_words(ctx, 1);
    stf_on(ctx, stf_place_device(2)) add(ctx, x, 1);
    submit(ctx);
    assert_ok(ctx, stf_costs_measure(ctx, variant->measures));
    arm(trial);
    stf_status status = run_epoch(ctx, x, points);
    disarm_on_device_0(trial);
    assert_true(trial->fired || status == STF_OK);
    if (status != STF_OK && strstr(stf_error_message(ctx), "watching epoch"))
        status = STF_OK; /* which cancels nothing */
    check_aftermath(ctx, status, x, points);
}

static void fail_gathering(struct trial *trial) {
    struct fixture *f = trial->f;
    const stf_context_params params = two_pairs_of_peers();
    stf_context *ctx = fixture_create_context(f, &params);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data points = create_ramp(ctx, 1, 0);
    uint32_t words[N];
    stf_place others = stf_place_cyclic(30);
    others.member_count = 3;
    memcpy(others.members, (uint8_t[]){1, 2, 3}, 3);
    stf_on(ctx, others) assert_ok(ctx, stf_run(ctx, step, stf_range(N), x, points));
    submit(ctx);
    arm(trial);
    const stf_status status = stf_data_read(ctx, x, words, sizeof words);
    (void)stf_kernel(ctx, k_sum, stf_grid(1, 1), stf_value(size_t, N), stf_in(x),
                     stf_scratch(WORD));
    (void)stf_submit(ctx);
    (void)stf_memory_trim(ctx, true);
    disarm_on_device_0(trial);
    if (status == STF_OK)
        assert_memory_ramp(words, N, 1, 1);
    assert_ramp(ctx, x, 1, 1);
    assert_int_equal(read_word(ctx, points), N);
}

/* Data that are large enough to be distributed. */

enum { WORDS = 1 << 10 };

STF_LOOP(count_up, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });
STF_LOOP(ahead, (i), (STF_NEAR(uint32_t, x, (0, 70)), STF_EACH_OUT(uint32_t, y)),
         { *y = STF_AT(x, i + 70); });
STF_LOOP(bump, (i), (STF_INOUT(uint32_t, y)), { y[i] += 1; });

static size_t cut_backwards(void *user, const stf_box *box, unsigned count, stf_part *parts) {
    (void)user;
    for (unsigned m = 0; m < count; m++)
        parts[m] = (stf_part){
            stf_box_1d(box->upper[0] * m / count, box->upper[0] * (m + 1) / count), count - 1 - m};
    return count;
}

static stf_data create_distributed(stf_context *ctx) {
    const stf_data x = create_words(ctx, WORDS);
    stf_on(ctx, stf_place_blocked()) assert_ok(ctx, stf_run(ctx, count_up, stf_range(WORDS), x));
    submit(ctx);
    return x;
}

/* It only reads x, whose shares must grow. */
static stf_status run_grid_epoch(stf_context *ctx, stf_data x, stf_data y, stf_data points,
                                 cudaStream_t stream) {
    const stf_box box = stf_range(WORDS - 70);
    (void)stf_fill(ctx, points, stf_value(uint32_t, 0));
    stf_on(ctx, stf_place_blocked()) {
        (void)stf_run(ctx, ahead, box, x, y);
        (void)stf_run(ctx, step, box, y, points);
        (void)add_across(ctx, 1, shared_out(stf_inout(y)), stf_in(points));
    }
    stf_place peers = stf_place_custom(cut_backwards, NULL);
    peers.member_count = 2;
    memcpy(peers.members, (uint8_t[]){2, 3}, 2);
    stf_on(ctx, peers)(void) stf_run(ctx, bump, box, y);
    (void)stf_next_task_on_stream(ctx, stream);
    stf_on(ctx, stf_place_device(1)) add_one(ctx, stf_inout(y));
    return stf_submit(ctx);
}

static void check_grid_results(stf_context *ctx, stf_data y, stf_data points) {
    uint32_t words[WORDS - 70];
    assert_ok(ctx, stf_data_read(ctx, y, words, sizeof words));
    assert_memory_ramp(words, N, 70 + 4, 1);
    assert_memory_ramp(words + N, COUNT_OF(words) - N, 70 + 3 + N, 1);
    assert_int_equal(read_word(ctx, points), COUNT_OF(words));
}

static void fail_grid_epoch(struct trial *trial) {
    struct fixture *f = trial->f;
    const stf_context_params params = two_pairs_of_peers();
    stf_context *ctx = fixture_create_context(f, &params);
    cudaStream_t stream = stream_on(f, 1);
    const stf_data x = create_distributed(ctx);
    const stf_data y = create_words(ctx, WORDS - 70);
    const stf_data points = create_words(ctx, 1);
    arm(trial);
    const stf_status status = run_grid_epoch(ctx, x, y, points, stream);
    disarm_on_device_0(trial);
    assert_true(trial->fired || status == STF_OK);
    if (status == STF_OK)
        check_grid_results(ctx, y, points);
    assert_ramp(ctx, x, 0, 1);
    assert_ok(ctx, run_grid_epoch(ctx, x, y, points, stream));
    check_grid_results(ctx, y, points);
}

/* Under the cap, device 1 cannot hold its share and the whole at once. */
static void fail_freezing(struct trial *trial) {
    struct fixture *f = trial->f;
    const stf_context_params params = two_pairs_of_peers();
    stf_context *ctx = fixture_create_context(f, &params);
    cudaStream_t stream = stream_on(f, 1);
    const stf_data x = create_distributed(ctx);
    const stf_data y = create_distributed(ctx);
    uint32_t *words = fixture_alloc(f, MEMORY_PAGEABLE, WORDS * WORD);
    stf_view view;
    assert_ok(ctx, stf_memory_cap(ctx, WORDS * WORD * 5 / 4 + 64));
    arm(trial);
    const stf_status frozen =
        stf_data_freeze(ctx, stf_placed(stf_inout(x), stf_place_device(1)), stream, &view);
    const stf_status unfrozen = frozen == STF_OK ? stf_data_unfreeze(ctx, x, stream) : STF_OK;
    const stf_status read = stf_data_read_async(ctx, y, words, WORDS * WORD, &(stf_event){0});
    disarm_on_device_0(trial);
    assert_true(trial->fired || (frozen == STF_OK && read == STF_OK));
    if (unfrozen != STF_OK)
        assert_ok(ctx, stf_data_unfreeze(ctx, x, stream));
    finish(ctx);
    if (read == STF_OK)
        assert_memory_ramp(words, WORDS, 0, 1);
    assert_ramp(ctx, x, 0, 1);
    assert_ramp(ctx, y, 0, 1);
}

static void fail_creating_and_destroying(struct trial *trial) {
    struct fixture *f = trial->f;
    const stf_context_params params = two_pairs_of_peers();
    arm(trial);
    const stf_status status = stf_context_create(&f->ctx, &params);
    assert_int_equal(status == STF_OK, f->ctx != NULL);
    if (f->ctx) {
        const stf_data x = stf_data_create(f->ctx, N, WORD);
        for (unsigned device = 1; device < 3; device++)
            stf_on(f->ctx, stf_place_device(device))(void)
                stf_fill(f->ctx, x, stf_value(uint32_t, 1));
        (void)fixture_destroy_context(f);
    }
    disarm_on_device_0(trial);
}

static void sweep_case(struct fixture *f, trial_function *run, const struct variant *variant) {
    const struct points points = sweep(f, SINGLE_FAILURES, run, variant);
    assert_true(points.of[CUDA_ERROR] > 20 && points.of[CUDA_OUT_OF_MEMORY] > 20);
    assert_true(points.of[HEAP_FAILURE] > 0);
}

static void an_epoch_fails_cleanly(void **state) {
    for (int measures = 0; measures < 2; measures++) {
        sweep_case(*state, fail_epoch, &(struct variant){MEMORY_PAGEABLE, measures});
        sweep_case(*state, fail_epoch, &(struct variant){MEMORY_DEVICE, measures});
    }
}

static void a_failed_gather_loses_nothing(void **state) {
    sweep_case(*state, fail_gathering, NULL);
}

static void a_failure_on_a_grid_loses_no_input(void **state) {
    sweep_case(*state, fail_grid_epoch, NULL);
}

static void a_failed_freeze_loses_nothing(void **state) {
    sweep_case(*state, fail_freezing, NULL);
}

static void creating_and_destroying_leak_nothing(void **state) {
    sweep_case(*state, fail_creating_and_destroying, NULL);
}

static void a_fault_on_another_device_ends_the_context(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_data x = create_ramp(ctx, N, 0);
    stf_on(ctx, stf_place_device(1)) {
        add(ctx, x, 1);
        assert_ok(ctx, stf_kernel(ctx, k_fault, stf_grid(1, 1)));
    }
    assert_status(ctx, stf_wait(ctx), STF_ERROR_DEVICE_FAULT);
    assert_status(NULL, fixture_destroy_context(*state), STF_ERROR_DEVICE_FAULT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(an_epoch_fails_cleanly),
        SWEEP_TEST(a_failed_gather_loses_nothing),
        SWEEP_TEST(a_failure_on_a_grid_loses_no_input),
        SWEEP_TEST(a_failed_freeze_loses_nothing),
        SWEEP_TEST(creating_and_destroying_leak_nothing),
        SWEEP_TEST(a_fault_on_another_device_ends_the_context),
    };
    RUN_SUITE(argc, argv, tests);
}
