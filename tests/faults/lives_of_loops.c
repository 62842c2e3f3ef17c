/* Whole programs of loops, which the process has already compiled. */
#include "moves.h"

LIFE(loops_as_recorded) {
    const stf_optimiser_params params = {.passes_off = STF_PASS_ALL};
    begin_context(life);
    ATTEMPT(life, stf_optimiser_configure(life->ctx, &params));
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(by_reduction, by_launch, by_host_loop), 1);
    end_context(life);
}

LIFE(fused_and_folded_loops) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_fusable_loops, by_reduction), 1);
    run_epoch(life, MOVES(by_fusable_loops, by_reduction), 2);
    assert_counted(life, fused_loops);
    assert_counted(life, register_temporaries);
    assert_counted(life, folded_loops);
    end_context(life);
}

LIFE(resident_regions) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_resident_region), 1);
    run_epoch(life, MOVES(by_resident_region), 2);
    assert_counted(life, resident_blocks);
    end_context(life);
}

static stf_status by_idle_region(struct life *life, struct operand x, uint32_t amount) {
    const struct operand never = create_condition(life, 0);
    begin_region(life, STF_BLOCK_WHILE, never, 600);
    (void)by_fusable_loops(life, x, 1);
    (void)then_destroy(end_region(life), life, never);
    return by_kernel(life, x, amount);
}

LIFE(a_region_that_never_runs) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_idle_region), 1);
    assert_counted(life, fused_loops);
    run_epoch(life, MOVES(by_idle_region), 2);
    end_context(life);
}

LIFE(loops_from_text) {
    begin_context(life);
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
        SWEEP_TEST(resident_regions),  SWEEP_TEST(a_region_that_never_runs),
        SWEEP_TEST(loops_from_text),
    };
    RUN_SUITE(argc, argv, tests);
}
