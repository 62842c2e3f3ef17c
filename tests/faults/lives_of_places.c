/* Whole programs on several devices. */
#include "moves.h"
#include "support/places.h"

/* Devices 0 and 1 are peers, and device 2 reaches them through the host. */
static void begin_on_three_devices(struct life *life) {
    list_devices(&life->params, 3);
    sim_settings()->peer_group = 2;
    begin_context(life);
}

static stf_status in_other_memories(struct life *life, struct operand x, uint32_t amount) {
    const stf_place places[] = {stf_place_host(), stf_place_device(1), stf_place_managed()};
    const stf_arg access = x.arg;
    stf_status status = STF_OK;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        x.arg = stf_placed(access, places[i]);
        status = by_kernel(life, x, amount);
    }
    return status;
}

AT_PLACE(copies_on_a_peer, by_copies, stf_place_device(1))
AT_PLACE(copies_far_away, by_copies, stf_place_device(2))
AT_PLACE(stream_far_away, by_captured_stream, stf_place_device(2))
AT_PLACE(while_on_a_peer, by_while, stf_place_device(1))
AT_PLACE(kernel_on_the_host, by_kernel, stf_place_host())
AT_PLACE(tiles_in_turn, by_tiles, stf_place_round_robin())
AT_PLACE(uploads_by_cost, by_small_upload, stf_place_earliest_finish(0))
AT_PLACE(blocked_loops, by_fusable_loops, stf_place_blocked())
AT_PLACE(cyclic_reduction, by_reduction, stf_place_cyclic(200))

LIFE(strided_data_between_devices) {
    begin_on_three_devices(life);
    add_array(life, MEMORY_DEVICE, 2);
    run_epoch(life, MOVES(copies_on_a_peer, copies_far_away), 1);
    assert_counted(life, peer_bytes);
    assert_counted(life, staged_bytes);
    ATTEMPT(life, stf_memory_trim(life->ctx, true));
    end_context(life);
}

LIFE(tasks_and_regions_at_places) {
    begin_on_three_devices(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(while_on_a_peer, kernel_on_the_host, by_callers_stream, stream_far_away),
              1);
    run_epoch(life, MOVES(by_kernel), 1);
    end_context(life);
}

LIFE(data_at_places_under_a_cap) {
    begin_on_three_devices(life);
    ATTEMPT(life, stf_memory_cap(life->ctx, 4096));
    struct array *x = add_array(life, OWNED, 1);
    run_epoch(life, MOVES(in_other_memories), 1);
    read_arrays(life);
    ATTEMPT(life, stf_memory_trim(life->ctx, true));
    destroy_array(life, x);
    end_context(life);
}

LIFE(automatic_places_with_measured_costs) {
    begin_on_three_devices(life);
    ATTEMPT(life, stf_costs_measure(life->ctx, true));
    add_array(life, MEMORY_PINNED, 1);
    run_epoch(life, MOVES(tiles_in_turn, uploads_by_cost), 1);
    assert_counted(life, spread_epochs);
    end_context(life);
}

LIFE(grids) {
    begin_on_three_devices(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(blocked_loops, cyclic_reduction), 1);
    assert_counted(life, spread_epochs);
    end_context(life);
}

LIFE(a_shared_cache_with_two_devices) {
    pause_failures(life);
    assert_ok(NULL, stf_shared_cache_create(&life->params.shared_cache));
    list_devices(&life->params, 2);
    for (int call = 0; call < 2; call++) {
        begin_context(life);
        add_array(life, MEMORY_DEVICE, 1);
        run_epoch(life, MOVES(copies_on_a_peer), 1);
        end_context(life);
        resume_failures(life);
    }
    check_bare_status(life, stf_shared_cache_destroy(life->params.shared_cache));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(strided_data_between_devices),
        SWEEP_TEST(tasks_and_regions_at_places),
        SWEEP_TEST(data_at_places_under_a_cap),
        SWEEP_TEST(automatic_places_with_measured_costs),
        SWEEP_TEST(grids),
        SWEEP_TEST(a_shared_cache_with_two_devices),
    };
    RUN_SUITE(argc, argv, tests);
}
