/* Which blocks run as one kernel. */
#include "lines.h"

STF_LOOP(is_under, (i),
         (STF_SCALAR(int64_t, x), STF_VALUE(int64_t, bound), STF_EACH_OUT(int64_t, holds)),
         { *holds = x < bound; });

static void a_repeat_is_resident_at_any_count(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const int counts[] = {3, 0, 1, 40};
    const stf_data index = make_scalar(ctx, -1);
    for (int n = 0; n < 4; n++) {
        const int count = counts[n];
        const stf_data x = make_line(ctx, 1, 0);
        stf_repeat_indexed(ctx, count, index) {
            RUN(ctx, shift, stf_range(N), index, x);
            RUN(ctx, add, stf_range(N), 100, x, x);
        }
        assert_effects(ctx, .fused = n + 1, .resident = n + 1);
        assert_line(ctx, x, 1, 100 * count + count * (count - 1) / 2);
        assert_int_equal(read_int64(ctx, index), count);
    }
}

static void each_phase_sees_all_of_the_one_before(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
    stf_repeat(ctx, 5) {
        RUN(ctx, reverse, stf_range(N), x, y);
        RUN(ctx, add, stf_range(N), 1, y, x);
    }
    assert_effects(ctx, .resident = 1);
    assert_line(ctx, x, -1, N + 4);
}

static void a_while_ends_by_its_condition_or_its_limit(void **state) {
    static const struct {
        int holds, limit, iterations, capped;
    } cases[] = {{1, 100, 6, 0}, {1, 6, 6, 0}, {1, 5, 5, 1},
                 {1, 1, 1, 1},   {1, 0, 0, 1}, {0, 100, 0, 0}};
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data index = make_scalar(ctx, -1), total = make_scalar(ctx, 0);
    const stf_data capped = stf_data_scalar(ctx, sizeof(int32_t));
    for (unsigned n = 0; n < sizeof cases / sizeof *cases; n++) {
        const stf_data x = make_line(ctx, 0, 0), holds = make_scalar(ctx, cases[n].holds);
        stf_while_indexed(ctx, holds, cases[n].limit, index, capped) {
            RUN(ctx, add, stf_range(N), 1, x, x);
            RUN(ctx, sum, stf_range(N), x, total);
            RUN(ctx, is_under, stf_range(1), total, 6 * N, holds);
        }
        assert_effects(ctx, .fused = n + 1, .folded = n + 1, .resident = n + 1);
        int32_t was_capped = -1;
        READ(ctx, capped, was_capped);
        assert_int_equal(was_capped, cases[n].capped);
        assert_int_equal(read_int64(ctx, index), cases[n].iterations);
        assert_line(ctx, x, 0, cases[n].iterations);
    }
}

STF_LOOP(count_down, (i),
         (STF_EACH_INOUT(int64_t, x), STF_SUM(float, points), STF_ANY(bool, holds)), {
             *points += 1;
             *holds = --*x > 0 || *holds;
         });

static void scalars_may_be_narrow(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 0, 4);
    const stf_data points = stf_data_scalar(ctx, sizeof(float));
    const stf_data holds = stf_data_scalar(ctx, sizeof(bool));
    assert_ok(ctx, stf_fill(ctx, holds, stf_value(bool, true)));
    stf_while(ctx, holds, 100) {
        RUN(ctx, count_down, stf_range(N), x, points, holds);
    }
    assert_effects(ctx, .resident = 1);
    float found = 0;
    READ(ctx, points, found);
    assert_true(found == N);
    assert_line(ctx, x, 0, 0);
}

static void a_body_keeps_temporaries_in_registers(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    stf_repeat(ctx, 5) {
        record_chain(ctx, stf_range(N), 3, 1, x, x);
    }
    assert_effects(ctx, .fused = 2, .registers = 2, .resident = 1);
    assert_line(ctx, x, 1, 15);
}

static void only_the_innermost_block_is_resident(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    stf_repeat(ctx, 3) {
        RUN(ctx, twice, stf_range(N), x, x);
        stf_repeat(ctx, 5) {
            RUN(ctx, add, stf_range(N), 1, x, x);
        }
    }
    assert_effects(ctx, .resident = 1);
    assert_line(ctx, x, 8, 35);
}

static void an_if_fuses_and_is_not_resident(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0), holds = make_scalar(ctx, 1);
    stf_if(ctx, holds) {
        RUN(ctx, add, stf_range(N), 1, x, x);
        RUN(ctx, twice, stf_range(N), x, x);
    }
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 2, 2);
}

static void a_body_with_another_task_only_fuses(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    for (int way = 0; way < 3; way++) {
        const stf_data x = make_line(ctx, 1, 0), y = make_unwritten(ctx);
        stf_repeat(ctx, 3) {
            RUN(ctx, add, stf_range(N), 1, x, x);
            RUN(ctx, twice, stf_range(N), x, y);
            if (way == 0)
                assert_ok(ctx, stf_copy(ctx, x, y));
            else if (way == 1)
                RUN(ctx, increment_all, stf_widths_of(2, 32, 0), y);
            else
                assert_ok(ctx, run_on_host(ctx, add, stf_range(N), 1, y, y));
        }
        assert_effects(ctx, .fused = way + 1);
        assert_line(ctx, y, way == 0 ? 8 : 2, way == 0 ? 14 : 7);
    }
}

static int starts_under_four(const stf_host_call *call) {
    return stf_host_value(call, 0, int64_t) < 4;
}

static void a_while_with_a_predicate_only_fuses(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data x = make_line(ctx, 1, 0);
    const stf_block_params params = {
        .kind = STF_BLOCK_WHILE, .limit = 100, .predicate = starts_under_four};
    const stf_arg arg = stf_in(x);
    assert_ok(ctx, stf_block_begin(ctx, &params, &arg, 1));
    RUN(ctx, add, stf_range(N), 1, x, x);
    RUN(ctx, twice, stf_range(N), x, x);
    assert_ok(ctx, stf_block_end(ctx));
    assert_effects(ctx, .fused = 1);
    assert_line(ctx, x, 4, 6);
}

/* Each would take the whole device, and waits for all its own blocks. */
static void independent_blocks_do_not_deadlock(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const int64_t count = world() == WORLD_GPU ? 2000000 : 20000;
    stf_data totals[3];
    for (int i = 0; i < 3; i++) {
        const stf_data x = make_line_of(ctx, count, 0, i);
        totals[i] = make_scalar(ctx, 0);
        stf_repeat(ctx, 20) {
            RUN(ctx, add, stf_range(count), 1, x, x);
            RUN(ctx, sum, stf_range(count), x, totals[i]);
        }
    }
    assert_effects(ctx, .fused = 3, .resident = 3);
    for (int i = 0; i < 3; i++)
        assert_int_equal(read_int64(ctx, totals[i]), count * (20 + i));
}

STF_LOOP(tick, (i), (STF_VALUE(uint32_t *, counter), STF_EACH_INOUT(int64_t, steps)), {
    *steps += 1;
    stf_atomic_add_u32(counter, 1);
});

static void a_scalar_loop_has_its_side_effects_once(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    uint32_t *counter = fixture_alloc(*state, MEMORY_PINNED, sizeof *counter);
    const stf_data x = make_line_of(ctx, 20000, 0, 0), steps = make_scalar(ctx, 0);
    stf_repeat(ctx, 3) {
        RUN(ctx, add, stf_range(20000), 1, x, x);
        RUN(ctx, tick, stf_range(1), counter, steps);
    }
    assert_effects(ctx, .resident = 1);
    assert_int_equal(read_int64(ctx, steps), 3);
    assert_int_equal(*counter, 3);
}

STF_LOOP(count, (i), (STF_SUM(int64_t, total)), { *total += 1; });

static void a_vast_body_is_not_resident(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const stf_data total = make_scalar(ctx, 0);
    for (int64_t more = 0; more < 2; more++) {
        stf_repeat(ctx, 1) {
            RUN(ctx, count, stf_range((1 << 23) + more), total);
        }
        assert_effects(ctx, .resident = 1);
        assert_int_equal(read_int64(ctx, total), (1 << 23) + more);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(independent_blocks_do_not_deadlock),
        BARE_TEST(a_scalar_loop_has_its_side_effects_once),
        BARE_TEST(a_vast_body_is_not_resident),
        BARE_TEST(a_repeat_is_resident_at_any_count),
        BARE_TEST(each_phase_sees_all_of_the_one_before),
        BARE_TEST(a_while_ends_by_its_condition_or_its_limit),
        BARE_TEST(scalars_may_be_narrow),
        BARE_TEST(a_body_keeps_temporaries_in_registers),
        BARE_TEST(only_the_innermost_block_is_resident),
        BARE_TEST(an_if_fuses_and_is_not_resident),
        BARE_TEST(a_body_with_another_task_only_fuses),
        BARE_TEST(a_while_with_a_predicate_only_fuses),
    };
    RUN_SUITE(argc, argv, tests);
}
