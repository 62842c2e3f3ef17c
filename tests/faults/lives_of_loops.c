/* Whole programs of loops, which the process has already compiled. */
#include "moves.h"

LIFE(loops_as_recorded) {
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(by_reduction, by_launch, by_host_loop), 1);
    end_context(life);
}

LIFE(fused_and_folded_loops) {
    begin_fusing(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_fusable_loops, by_reduction), 1);
    run_epoch(life, MOVES(by_fusable_loops, by_reduction), 2);
    assert_counted(life, fused_loops);
    assert_counted(life, register_temporaries);
    assert_counted(life, folded_loops);
    end_context(life);
}

LIFE(resident_regions) {
    begin_fusing(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_resident_region), 1);
    run_epoch(life, MOVES(by_resident_region), 2);
    assert_counted(life, resident_blocks);
    end_context(life);
}

/* The region never runs, but what it might save makes its epoch worth fusing after a few runs. */
static stf_status by_loops_worth_fusing(struct life *life, struct operand x, uint32_t amount) {
    const struct operand never = create_condition(life, 0);
    begin_region(life, STF_BLOCK_WHILE, never, 600);
    (void)by_fusable_loops(life, x, 1);
    (void)then_destroy(end_region(life), life, never);
    return by_kernel(life, x, amount);
}

LIFE(fusing_a_cached_epoch) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_loops_worth_fusing), 1);
    assert_true(life->trial->fired || counters_of(life->ctx).fused_loops == 0);
    run_epoch(life, MOVES(by_loops_worth_fusing), 2);
    run_epoch(life, MOVES(by_loops_worth_fusing), 3);
    assert_counted(life, fused_loops);
    end_context(life);
}

LIFE(loops_from_text) {
    begin_fusing(life);
    add_array(life, MEMORY_DEVICE, 1);
    ATTEMPT(life, create_text_loop(life));
    ATTEMPT(life, stf_loop_check(life->ctx, life->text_loop));
    run_epoch(life, MOVES(by_text_loop, by_text_loop), 1);
    assert_counted(life, fused_loops);
    end_context(life);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(loops_as_recorded), SWEEP_TEST(fused_and_folded_loops),
        SWEEP_TEST(resident_regions),  SWEEP_TEST(fusing_a_cached_epoch),
        SWEEP_TEST(loops_from_text),
    };
    RUN_SUITE(argc, argv, tests);
}
