/* Every CUDA call and every heap allocation of a watched context fails in turn. Each failure that
 * costs something is reported, a result that can be read is right, and nothing leaks. */
#include "sweep.h"
#include "watch/reports.h"

static stf_status first_of(stf_status first, stf_status second) {
    return first != STF_OK ? first : second;
}

/* Adds 4 to x. */
static stf_status run_epoch(stf_context *ctx, stf_data x) {
    const stf_arg one = stf_value(uint32_t, 1);
    const stf_data temporary = stf_data_create_shape(ctx, stf_shape_2d(4, 4, WORD));
    const stf_data tile = stf_tile(ctx, stf_data_split(ctx, temporary, 2, 2, 0, 0), 0, 0, 0, 0);
    stf_status status = stf_section_push(ctx, "section");
    const bool pushed = status == STF_OK;
    stf_fill(ctx, tile, one);
    stf_host(ctx, add_on_host, one, stf_inout(x), stf_in(tile));
    if (pushed)
        status = stf_section_pop(ctx);
    stf_repeat(ctx, 3) {
        stf_kernel(ctx, k_add, stf_grid(1, 4), stf_value(size_t, N), one, stf_inout(x));
    }
    stf_data_destroy(ctx, temporary);
    return first_of(stf_submit(ctx), status);
}

static void try_watching(struct trial *trial) {
    struct fixture *f = trial->f;
    const bool checks = *(const bool *)trial->subject;
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_watch_params params = {.dot = "/dev/null",
                                     .trace = "/dev/null",
                                     .summary = "/dev/null",
                                     .outputs = checks ? "/dev/null" : NULL};
    arm(trial);
    stf_status status = stf_watch_configure(ctx, &params);
    status = first_of(status, run_epoch(ctx, x));
    const bool spoilt = strstr(stf_error_message(ctx), "ran in part") != NULL;
    status = first_of(status, stf_watch_configure(ctx, NULL));
    disarm(trial);

    assert_true(status == STF_OK || trial->fired);
    assert_true(status == STF_OK || trial->failure == HEAP_FAILURE || status == STF_ERROR_CUDA);
    if (spoilt)
        iota(ctx, x, 0);
    const uint32_t ran = spoilt ? 0 : (uint32_t)counters_of(ctx).epochs;
    assert_true(status != STF_OK || ran == 1);
    assert_ok(ctx, stf_watch_configure(ctx, &params));
    assert_ok(ctx, run_epoch(ctx, x));
    assert_ramp(ctx, x, 4 * (ran + 1), 1);
}

static void sweep_watching(struct fixture *f, bool checks) {
    const unsigned failures = 1 << CUDA_ERROR | 1 << HEAP_FAILURE;
    const struct points points = sweep(f, failures, try_watching, &checks);
    assert_true(points.of[CUDA_ERROR] >= 20 && points.of[HEAP_FAILURE] >= 20);
}

static void while_timing(void **state) {
    sweep_watching(*state, false);
}

static void while_checking(void **state) {
    sweep_watching(*state, true);
}

STF_LOOP(increment, (i), (STF_INOUT(uint32_t, x)), { STF_AT(x, i) = x[i] + 1; });

static void try_checking_a_loop(struct trial *trial) {
    stf_context *ctx = WATCH(trial->f, .check = true);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, run_on_host(ctx, increment, stf_range(N), x));
    arm(trial);
    const stf_status status = stf_submit(ctx);
    disarm(trial);
    if (status == STF_OK)
        assert_ramp(ctx, x, 1, 1);
    else
        assert_true(trial->fired && status == STF_ERROR_OUT_OF_MEMORY);
}

static void while_checking_a_loop(void **state) {
    assert_true(sweep(*state, 1 << HEAP_FAILURE, try_checking_a_loop, NULL).of[HEAP_FAILURE] >= 5);
}

STF_LOOP(increment_at, (i), (STF_VALUE(uint32_t, by), STF_INOUT(uint32_t, x)),
         { STF_AT(x, i) += by; });

/* Its last point is out of range, so the host's results are copied to the device. */
static void try_a_dry_run(struct trial *trial) {
    stf_context *ctx = WATCH(trial->f, .check = true);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_run(ctx, increment_at, stf_range(N + 1), 1, x));
    arm(trial);
    const stf_status status = stf_submit(ctx);
    disarm(trial);
    if (status == STF_ERROR_OUT_OF_RANGE)
        assert_ramp(ctx, x, 1, 1);
    else
        assert_true(trial->fired && status != STF_OK);
}

static void during_a_dry_run(void **state) {
    const unsigned kinds = 1 << HEAP_FAILURE | 1 << CUDA_ERROR;
    assert_true(sweep(*state, kinds, try_a_dry_run, NULL).of[HEAP_FAILURE] >= 5);
}

static void a_fault_is_blamed_on_its_task_and_the_files_are_finished(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .check = true, .trace = path_of("a.json"));
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 0);
    stf_kernel(ctx, k_fault, stf_grid(1, 1));
    add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_DEVICE_FAULT);
    assert_message(ctx, "task 2 'k_fault'");
    assert_status(NULL, fixture_destroy_context(f), STF_ERROR_DEVICE_FAULT);
    assert_contains(read_report(f, "a.json"), "}]\n");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(while_timing),
        SWEEP_TEST(while_checking),
        SWEEP_TEST(while_checking_a_loop),
        SWEEP_TEST(during_a_dry_run),
        WATCH_TEST(a_fault_is_blamed_on_its_task_and_the_files_are_finished),
    };
    RUN_SUITE(argc, argv, tests);
}
