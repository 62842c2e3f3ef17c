/* Loops as tasks: coherence, the cache, recordings and blocks. */
#include "loops.h"

STF_LOOP(set_each, (i), (STF_VALUE(int64_t, value), STF_EACH_OUT(int64_t, x)), { *x = value; });
STF_LOOP(set_odd, (i), (STF_VALUE(int64_t, value), STF_OUT(int64_t, x)), {
    if (i % 2 == 1)
        x[i] = value;
});
STF_LOOP(add, (i), (STF_SCALAR(int64_t, term), STF_EACH_INOUT(int64_t, x)), { *x += term; });
STF_LOOP(sum, (i), (STF_EACH_IN(int64_t, x), STF_SUM(int64_t, total)), { *total += x; });
STF_LOOP(is_under, (i),
         (STF_SCALAR(int64_t, x), STF_VALUE(int64_t, bound), STF_EACH_OUT(bool, holds)),
         { *holds = x < bound; });

static void a_partial_write_keeps_the_rest(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = MEMORY_PAGEABLE; kind <= MEMORY_PINNED; kind++) {
        int64_t *memory = fixture_alloc(f, kind, 6 * sizeof *memory);
        memory[0] = memory[5] = 7;
        const stf_data x = stf_data_wrap(f->ctx, memory, 6, sizeof *memory);
        RUN(f->ctx, set_each, stf_box_1d(1, 5), 1, x);
        assert_ok(f->ctx, run_on_host(f->ctx, set_each, stf_box_1d(2, 5), 2, x));
        RUN(f->ctx, set_odd, stf_box_1d(2, 5), 3, x);
        assert_ok(f->ctx, run_on_host(f->ctx, set_each, stf_range(0), 4, x));
        RUN(f->ctx, set_each, stf_range(0), 5, x);
        assert_ok(f->ctx, stf_data_destroy(f->ctx, x));
        assert_memory_equal(memory, ((int64_t[]){7, 1, 2, 3, 2, 7}), 6 * sizeof *memory);
    }
}

static void parts_may_be_the_first_writes(void **state) {
    struct fixture *f = *state;
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (int way = 0; way < 4; way++) {
        const stf_data x = stf_data_create(f->ctx, 10, sizeof(int64_t));
        const stf_data tile = stf_tile(f->ctx, stf_data_split(f->ctx, x, 5, 0, 0, 0), 0, 0, 0, 0);
        RUN(f->ctx, set_each, stf_range(4), 1, way == 3 ? tile : x);
        if (way == 1)
            assert_ok(f->ctx, stf_submit(f->ctx));
        assert_ok(f->ctx, run_on_host(f->ctx, set_each, stf_box_1d(4, 10), 100, x));
        RUN(f->ctx, sum, stf_range(10), x, total);
        if (way == 2)
            assert_ok(f->ctx, stf_data_destroy(f->ctx, x));
        assert_int_equal(read_int64(f->ctx, total), 604);
    }
}

static void new_values_and_lengths_of_one_class_are_hits(void **state) {
    struct fixture *f = *state;
    const stf_data x = stf_data_create(f->ctx, 400000, sizeof(int64_t));
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    assert_ok(f->ctx, stf_fill(f->ctx, x, stf_value(int64_t, 0)));
    assert_ok(f->ctx, stf_submit(f->ctx));
    for (int64_t n = 1; n < 400000; n *= 3) {
        RUN(f->ctx, set_each, stf_range(n), n, x);
        RUN(f->ctx, sum, stf_range(n), x, total);
        assert_int_equal(read_int64(f->ctx, total), n * n);
    }
    assert_int_equal(counters_of(f->ctx).misses, world_has_cuda() ? 1 + 3 : 2);
}

static void host_and_device_loops_take_turns(void **state) {
    struct fixture *f = *state;
    const stf_data x = stf_data_create(f->ctx, 50000, sizeof(int64_t));
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (int64_t epoch = 0; epoch < 20; epoch++) {
        RUN(f->ctx, set_each, stf_range(50000), epoch, x);
        assert_ok(f->ctx, run_on_host(f->ctx, sum, stf_range(50000), x, total));
        RUN(f->ctx, add, stf_range(50000), total, x);
        assert_ok(f->ctx, run_on_host(f->ctx, sum, stf_range(2), x, total));
        assert_ok(f->ctx, stf_submit(f->ctx));
    }
    assert_int_equal(read_int64(f->ctx, total), 2 * 19 * 50001);
}

/* Multiplies every element by 1001. */
static void grow(stf_context *ctx, stf_data x, stf_data total) {
    RUN(ctx, sum, stf_range(1000), x, total);
    RUN(ctx, add, stf_range(1000), total, x);
}

static stf_data make_ones(stf_context *ctx) {
    const stf_data x = stf_data_create(ctx, 1000, sizeof(int64_t));
    RUN(ctx, set_each, stf_range(1000), 1, x);
    return x;
}

static void a_recording_holds_loops(void **state) {
    struct fixture *f = *state;
    const stf_data x = make_ones(f->ctx);
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    stf_recording step;
    assert_ok(f->ctx, stf_recording_begin(f->ctx));
    grow(f->ctx, x, total);
    assert_ok(f->ctx, stf_recording_end(f->ctx, &step));
    for (int n = 0; n < 3; n++)
        assert_ok(f->ctx, stf_recording_launch(f->ctx, step));
    assert_int_equal(read_int64(f->ctx, total), INT64_C(1000) * 1001 * 1001);
}

static void eager_contexts_run_loops(void **state) {
    stf_context *ctx =
        fixture_create_context(*state, &(stf_context_params){.execution = STF_EXECUTE_EAGER});
    const stf_data x = make_ones(ctx);
    const stf_data total = stf_data_scalar(ctx, sizeof(int64_t));
    grow(ctx, x, total);
    grow(ctx, x, total);
    assert_int_equal(read_int64(ctx, total), 1000 * 1001);
}

static void blocks_hold_loops(void **state) {
    struct fixture *f = *state;
    const stf_data x = make_ones(f->ctx);
    const stf_data total = stf_data_scalar(f->ctx, sizeof(int64_t));
    const stf_data more = stf_data_scalar(f->ctx, sizeof(bool));
    stf_repeat(f->ctx, 2) {
        grow(f->ctx, x, total);
    }
    RUN(f->ctx, is_under, stf_range(1), total, INT64_C(1) << 40, more);
    stf_while(f->ctx, more, 100) {
        grow(f->ctx, x, total);
        RUN(f->ctx, is_under, stf_range(1), total, INT64_C(1) << 40, more);
    }
    assert_int_equal(read_int64(f->ctx, total), INT64_C(1000) * 1001 * 1001 * 1001 * 1001);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_partial_write_keeps_the_rest),
        TEST(parts_may_be_the_first_writes),
        TEST(new_values_and_lengths_of_one_class_are_hits),
        TEST(host_and_device_loops_take_turns),
        TEST(a_recording_holds_loops),
        BARE_TEST(eager_contexts_run_loops),
        TEST(blocks_hold_loops),
    };
    RUN_SUITE(argc, argv, tests);
}
