/* Whole programs that combine the features which the others take one at a time. */
#include "moves.h"
#include "support/places.h"

static stf_status in_a_nest(struct life *life, struct operand x, uint32_t amount) {
    begin_repeat(life, 1);
    (void)by_resident_region(life, x, amount);
    (void)by_host_loop(life, x, 0);
    return end_region(life);
}

LIFE(a_recording_of_fused_loops_in_a_shared_and_watched_context) {
    move *const *moves = MOVES(by_fusable_loops, by_pure_stream, in_a_nest);
    check_bare_status(life, stf_shared_cache_create(&life->params.shared_cache));
    life->params.concurrent = true;
    begin_context(life);
    ATTEMPT(life, stf_watch_configure(life->ctx, &(stf_watch_params){.trace = "/dev/null"}));
    ATTEMPT(life, stf_memory_cap(life->ctx, 1 << 20));
    add_array(life, MEMORY_PINNED, 1);
    launch_recording(life, record_recording(life, moves));
    assert_counted(life, fused_loops);
    check_bare_status(life, stf_shared_cache_destroy(life->params.shared_cache));
    end_context(life);
}

AT_PLACE(blocked_loop, by_loop, stf_place_blocked())
AT_PLACE(reduction_elsewhere, by_reduction, stf_place_device(1))

LIFE(a_recording_on_two_devices) {
    move *const *moves = MOVES(blocked_loop, reduction_elsewhere);
    list_devices(&life->params, 2);
    begin_context(life);
    add_array(life, MEMORY_MANAGED, 1);
    add_array(life, OWNED, 1);
    launch_recording(life, record_recording(life, moves));
    read_arrays(life);
    end_context(life);
}

LIFE(eager_loops_on_two_devices) {
    list_devices(&life->params, 2);
    life->params.execution = STF_EXECUTE_EAGER;
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(blocked_loop, reduction_elsewhere, by_launch), 1);
    end_context(life);
}

LIFE(checking_with_places_and_gaps) {
    list_devices(&life->params, 2);
    begin_context(life);
    add_array(life, OWNED, 1);
    add_array(life, MEMORY_DEVICE, 2);
    run_epoch(life, MOVES(blocked_loop), 1);
    ATTEMPT(life, stf_watch_configure(life->ctx, &(stf_watch_params){.outputs = "/dev/null"}));
    run_epoch(life, MOVES(blocked_loop, by_copies, by_callers_stream), 1);
    read_arrays(life);
    end_context(life);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(a_recording_of_fused_loops_in_a_shared_and_watched_context),
        SWEEP_TEST(a_recording_on_two_devices),
        SWEEP_TEST(eager_loops_on_two_devices),
        SWEEP_TEST(checking_with_places_and_gaps),
    };
    RUN_SUITE(argc, argv, tests);
}
