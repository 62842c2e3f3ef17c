/* Every CUDA call and every heap allocation of an epoch with loops fails in turn. The data are then
 * right, as before, or said to be unwritten; the next epoch works, and nothing leaks. */
#include "loops/loops.h"
#include "sweep.h"

#include <stdio.h>
#include <string.h>

/* Two blocks, so that the reduction takes counters. */
enum { COUNT = 600 };

STF_LOOP(set, (i), (STF_VALUE(int32_t, value), STF_EACH_OUT(int32_t, x)), { *x = value; });
STF_LOOP(sum, (i), (STF_EACH_IN(int32_t, x), STF_SUM(int32_t, total)), { *total += x; });
STF_LOOP(add, (i), (STF_SCALAR(int32_t, term), STF_EACH_INOUT(int32_t, x)), { *x += term; });
STF_LOOP(copy, (i), (STF_EACH_IN(int32_t, x), STF_OUT(int32_t, y)), { y[i] = x; });
STF_LAUNCH(count_up, (STF_INOUT(int32_t, x)), {
    STF_SYNC_GRID();
    STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(0, STF_EXTENT(x, 0)))) {
        x[i] += 1;
    }
});

static int32_t growth(int32_t value) {
    return COUNT * value + 1;
}

/* Adds growth(value) to x. Checks no status: the submit must report a failure here. */
static void record(stf_context *ctx, stf_data x, int32_t value) {
    const stf_data terms = stf_data_create(ctx, COUNT, sizeof(int32_t));
    const stf_data total = stf_data_scalar(ctx, sizeof(int32_t));
    stf_run(ctx, set, stf_range(COUNT), value, terms);
    stf_run(ctx, copy, stf_range(COUNT), terms, terms); /* which takes a snapshot */
    stf_run(ctx, sum, stf_range(COUNT), terms, total);
    stf_run(ctx, add, stf_range(COUNT), total, x);
    stf_run(ctx, count_up, stf_widths_of(2, 32, 60000), x);
    stf_data_destroy(ctx, terms);
    stf_data_destroy(ctx, total);
}

static void check_all(stf_context *ctx, stf_data x, int32_t expected) {
    int32_t found[COUNT];
    READ(ctx, x, found);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(found[i], expected);
}

static void check_report(struct trial *trial, stf_status status) {
    disarm(trial);
    if (status == STF_OK)
        return;
    assert_status(trial->f->ctx, status, expected_status(trial));
    assert_names_cause(trial, stf_error_message(trial->f->ctx));
}

static void try_epoch(struct trial *trial) {
    struct fixture *f = trial->f;
    const int warm_epochs = *(const int *)trial->subject;
    stf_context *ctx = fixture_create_context(f, NULL);
    int32_t *memory = fixture_alloc(f, MEMORY_PAGEABLE, COUNT * sizeof *memory);
    const stf_data x = stf_data_wrap(ctx, memory, COUNT, sizeof *memory);
    for (int epoch = 0; epoch < warm_epochs; epoch++) {
        record(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    arm(trial);
    record(ctx, x, 2);
    const stf_status status = stf_submit(ctx);
    check_report(trial, status);

    if (status != STF_OK && strstr(stf_error_message(ctx), "ran in part")) {
        int32_t found[COUNT];
        assert_int_equal(world_backend(), STF_STREAM_BACKEND);
        assert_status(ctx, stf_data_read(ctx, x, found, sizeof found), STF_ERROR_NEVER_WRITTEN);
    } else {
        check_all(ctx, x, warm_epochs * growth(1) + (status == STF_OK ? growth(2) : 0));
    }
    RUN(ctx, set, stf_range(COUNT), 0, x);
    record(ctx, x, 3);
    check_all(ctx, x, growth(3));
}

static void sweep_epoch(struct fixture *f, int warm_epochs) {
    const struct points points = sweep_rehearsed(f, SINGLE_FAILURES, try_epoch, &warm_epochs);
    for (enum failure failure = CUDA_ERROR; failure <= HEAP_FAILURE; failure++)
        assert_true(points.of[failure] >= (warm_epochs == 0 ? 10 : failure != HEAP_FAILURE));
}

static void a_miss(void **state) {
    sweep_epoch(*state, 0);
}

static void a_patched_hit(void **state) {
    sweep_epoch(*state, 2);
}

/* Each kind of failure has a loop of its own, which no attempt before the last may finish loading.
 */
static stf_status try_compiling(stf_context *ctx, enum failure failure, const stf_loop **loop) {
    char body[32];
    snprintf(body, sizeof body, "*x = %d;", (int)failure);
    const stf_param param = {.kind = STF_PARAM_EACH_OUT, .type = "long", .name = "x", .size = 8};
    const stf_loop_source source = {.site = STF_HERE("fresh"),
                                    .indices = "i",
                                    .params = &param,
                                    .param_count = 1,
                                    .body = body};
    const stf_status status = stf_loop_create(ctx, &source, loop);
    return status == STF_OK ? stf_loop_check(ctx, *loop) : status;
}

static void try_fresh_loop(struct trial *trial) {
    stf_context *ctx = fixture_create_context(trial->f, NULL);
    stf_loop_params params = {.box = stf_range(1)};
    const stf_data x = stf_data_scalar(ctx, sizeof(int64_t));
    arm(trial);
    stf_status status = try_compiling(ctx, trial->failure, &params.loop);
    if (status == STF_OK) {
        stf_record_loop(ctx, &params, (stf_arg[]){stf_out(x)}, 1);
        status = stf_submit(ctx);
    }
    check_report(trial, status);
    if (status == STF_OK)
        assert_int_equal(read_int64(ctx, x), trial->failure);
}

static void compiling_and_loading(void **state) {
    const struct points points = sweep(*state, SINGLE_FAILURES, try_fresh_loop, NULL);
    for (enum failure failure = CUDA_ERROR; failure <= HEAP_FAILURE; failure++)
        assert_true(points.of[failure] >= 2);
}

static void try_bad_loop(struct trial *trial) {
    const stf_param param = {.kind = STF_PARAM_EACH_OUT, .type = "long", .name = "x", .size = 8};
    const stf_loop_source source = {.site = STF_HERE("bad"),
                                    .indices = "i",
                                    .params = &param,
                                    .param_count = 1,
                                    .body = "*x = undeclared;"};
    stf_context *ctx = fixture_create_context(trial->f, NULL);
    const stf_loop *loop = NULL;
    assert_ok(ctx, stf_loop_create(ctx, &source, &loop));
    arm(trial);
    const stf_status status = stf_loop_check(ctx, loop);
    disarm(trial);
    if (status == STF_ERROR_OUT_OF_MEMORY) {
        assert_names_cause(trial, stf_error_message(ctx));
        return;
    }
    assert_status(ctx, status, STF_ERROR_COMPILE);
    const bool has_log = strstr(stf_error_message(ctx), "undeclared") != NULL;
    if (!has_log)
        assert_message(ctx, "nvrtcCompileProgram failed");
    assert_true(has_log || trial->fired);
}

static void a_bad_loop_is_refused_even_with_no_memory_for_the_log(void **state) {
    assert_true(sweep(*state, 1 << HEAP_FAILURE, try_bad_loop, NULL).all > 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(a_miss),
        SWEEP_TEST(a_patched_hit),
        SWEEP_TEST(compiling_and_loading),
        SWEEP_TEST(a_bad_loop_is_refused_even_with_no_memory_for_the_log),
    };
    RUN_SUITE(argc, argv, tests);
}
