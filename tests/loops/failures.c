/* Every CUDA call and every heap allocation of an epoch with loops fails in turn. The data are then
 * right, as before, or said to be unwritten; the next epoch works, and nothing leaks. */
#include "loops.h"

#include <stdio.h>
#include <string.h>

enum injection { CUDA_ERROR, CUDA_OUT_OF_MEMORY, HEAP_FAILURE, INJECTIONS };

/* Two blocks, so that the reduction takes tickets. */
enum { COUNT = 600 };

STF_LOOP(set, (i), (STF_VALUE(int32_t, value), STF_EACH_OUT(int32_t, x)), { *x = value; });
STF_LOOP(sum, (i), (STF_EACH_IN(int32_t, x), STF_SUM(int32_t, total)), { *total += x; });
STF_LOOP(add, (i), (STF_SCALAR(int32_t, term), STF_EACH_INOUT(int32_t, x)), { *x += term; });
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

static void arm(enum injection injection, uint64_t nth) {
    if (injection == HEAP_FAILURE)
        heap_fail_allocation(nth);
    else
        sim_fail_call(NULL, nth,
                      injection == CUDA_ERROR ? cudaErrorUnknown : cudaErrorMemoryAllocation);
}

/* Checks the report. Returns whether anything was made to fail. */
static bool disarm(stf_context *ctx, enum injection injection, stf_status status) {
    const char *victim = sim_stop_failing();
    const bool fired = heap_stop_failing() || victim;
    if (status != STF_OK) {
        assert_true(fired);
        assert_status(ctx, status,
                      injection == CUDA_ERROR ? STF_ERROR_CUDA : STF_ERROR_OUT_OF_MEMORY);
        assert_message(ctx, victim ? victim : "out of host memory");
    }
    return fired;
}

static bool try_epoch(struct fixture *f, enum injection injection, uint64_t nth, int warm_epochs) {
    stf_context *ctx = fixture_create_context(f, NULL);
    int32_t *memory = fixture_alloc(f, MEMORY_PAGEABLE, COUNT * sizeof *memory);
    const stf_data x = stf_data_wrap(ctx, memory, COUNT, sizeof *memory);
    for (int epoch = 0; epoch < warm_epochs; epoch++) {
        record(ctx, x, 1);
        assert_ok(ctx, stf_submit(ctx));
    }
    arm(injection, nth);
    record(ctx, x, 2);
    const stf_status status = stf_submit(ctx);
    const bool fired = disarm(ctx, injection, status);

    if (status != STF_OK && strstr(stf_error_message(ctx), "ran in part")) {
        int32_t found[COUNT];
        assert_int_equal(world_backend(), STF_ON_STREAM);
        assert_status(ctx, stf_data_read(ctx, x, found, sizeof found), STF_ERROR_NEVER_WRITTEN);
    } else {
        check_all(ctx, x, warm_epochs * growth(1) + (status == STF_OK ? growth(2) : 0));
    }
    RUN(ctx, set, stf_range(COUNT), 0, x);
    record(ctx, x, 3);
    check_all(ctx, x, growth(3));
    return fired;
}

static void sweep(struct fixture *f, int warm_epochs) {
    /* A process compiles a loop once, which would shift the numbers of the later calls. */
    assert_false(try_epoch(f, CUDA_ERROR, UINT32_MAX, warm_epochs));
    for (enum injection injection = 0; injection < INJECTIONS; injection++) {
        uint64_t nth = 0;
        do
            fixture_restart(f, ++nth);
        while (try_epoch(f, injection, nth, warm_epochs));
        assert_true(nth > (warm_epochs == 0 ? 10 : injection != HEAP_FAILURE));
    }
}

static void a_miss(void **state) {
    sweep(*state, 0);
}

static void a_patched_hit(void **state) {
    sweep(*state, 2);
}

/* Each injection has a loop of its own, which no attempt before the last may finish loading. */
static stf_status try_compiling(stf_context *ctx, enum injection injection, const stf_loop **loop) {
    char body[32];
    snprintf(body, sizeof body, "*x = %d;", (int)injection);
    const stf_param param = {.kind = STF_PARAM_EACH_OUT, .type = "long", .name = "x", .size = 8};
    const stf_loop_source source = {.site = STF_HERE("fresh"),
                                    .indices = "i",
                                    .params = &param,
                                    .param_count = 1,
                                    .body = body};
    const stf_status status = stf_loop_create(ctx, &source, loop);
    return status == STF_OK ? stf_loop_check(ctx, *loop) : status;
}

static void compiling_and_loading(void **state) {
    struct fixture *f = *state;
    for (enum injection injection = 0; injection < INJECTIONS; injection++) {
        stf_loop_params params = {.box = stf_range(1)};
        uint64_t nth = 0;
        do {
            fixture_restart(f, ++nth);
            fixture_create_context(f, NULL);
            arm(injection, nth);
        } while (disarm(f->ctx, injection, try_compiling(f->ctx, injection, &params.loop)));
        assert_true(nth > 2);
        const stf_data x = stf_data_scalar(f->ctx, sizeof(int64_t));
        assert_ok(f->ctx, stf_record_loop(f->ctx, &params, (stf_arg[]){stf_out(x)}, 1));
        assert_int_equal(read_int64(f->ctx, x), injection);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(a_miss),
        BARE_TEST(a_patched_hit),
        BARE_TEST(compiling_and_loading),
    };
    RUN_SUITE(argc, argv, tests);
}
