/* Whole programs whose epochs do not end in a cached graph at a submit: they run in order, are
 * found automatically, or are discarded or exported. */
#include "moves.h"

static bool admit_none(void *user, const stf_cache_candidate *candidate) {
    (void)user, (void)candidate;
    return false;
}

static void begin_without_graphs(struct life *life) {
    require_graphs();
    life->is_all_or_nothing = true;
    begin_context(life);
    ATTEMPT(life, stf_cache_configure(life->ctx, &(stf_cache_params){.admit = admit_none}));
}

LIFE(every_kind_of_task_in_order) {
    begin_without_graphs(life);
    add_array(life, MEMORY_DEVICE, 1);
    add_array(life, MEMORY_PAGEABLE, 2);
    for (uint32_t amount = 1; amount <= 2; amount++)
        run_epoch(life,
                  MOVES(by_chain, by_copies, by_host_task, by_copies, by_fill, by_copies,
                        by_special_kernel),
                  amount);
    assert_counted(life, in_order_epochs);
    read_arrays(life);
    end_context(life);
}

LIFE(uploads_loops_and_polled_tasks_in_order) {
    begin_without_graphs(life);
    ATTEMPT(life, stf_host_configure(life->ctx, &(stf_host_settings){.polled = true}));
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_kernel, by_small_upload, by_large_upload, by_loop), 1);
    assert_counted(life, in_order_epochs);
    end_context(life);
}

/* Each amount gives another structure. */
static stf_status after_idle_kernels(struct life *life, struct operand x, uint32_t amount) {
    for (uint32_t i = 0; i < amount; i++)
        (void)stf_kernel(life->ctx, k_nothing, stf_grid(1, 1));
    return by_kernel(life, x, amount);
}

LIFE(known_pieces_after_wasted_graphs) {
    enum { WASTED = 17, IN_ORDER = 4 };
    require_graphs();
    life->is_all_or_nothing = true;
    pause_failures(life);
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    for (uint32_t amount = 0; amount < WASTED; amount++)
        run_epoch(life, MOVES(after_idle_kernels), amount);
    resume_failures(life);
    for (uint32_t amount = 0; amount < IN_ORDER; amount++)
        run_epoch(life, MOVES(by_chain, by_chain, by_chain, after_idle_kernels), amount);
    assert_counted(life, piece_tasks);
    end_context(life);
}

static stf_status by_shrinking_temporary(struct life *life, struct operand x, uint32_t amount) {
    const struct operand temporary = create_temporary(life, N >> amount);
    struct statement s = {
        &kernel_kind, {in_mode(temporary, STF_ARG_OUT), x}, 2, .launch = stf_grid(1, 1)};
    (void)perform(life, &s);
    s.operands[0] = in_mode(temporary, STF_ARG_IN);
    return then_destroy(perform(life, &s), life, temporary);
}

LIFE(temporaries_that_shrink_and_grow) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_shrinking_temporary), 4);
    run_epoch(life, MOVES(by_shrinking_temporary), 0);
    run_epoch(life, MOVES(by_shrinking_temporary), 2);
    assert_counted(life, hits);
    end_context(life);
}

static stf_status by_many_steps(struct life *life, struct operand x, uint32_t amount) {
    for (int i = 0; i < 12; i++)
        (void)by_copies(life, x, amount);
    return by_repeat(life, x, amount);
}

LIFE(automatic_execution) {
    life->params.execution = STF_EXECUTE_AUTOMATIC;
    life->is_all_or_nothing = true;
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_many_steps, by_host_task), 1);
    assert_true(life->trial->fired || counters_of(life->ctx).epochs > 2);
    end_context(life);
}

LIFE(discarded_epochs) {
    begin_context(life);
    add_array(life, OWNED, 1);
    discard_epoch(life, MOVES(by_fill, by_large_upload, by_while, by_tiles), 1);
    run_epoch(life, MOVES(by_fill), 1);
    discard_epoch(life, MOVES(by_copies), 1);
    read_arrays(life);
    end_context(life);
}

static stf_status by_captures_in_a_region(struct life *life, struct operand x, uint32_t amount) {
    begin_repeat(life, amount);
    (void)by_captured_stream(life, x, amount);
    return end_region(life);
}

static stf_status by_allocations_in_a_region(struct life *life, struct operand x, uint32_t amount) {
    begin_repeat(life, amount);
    (void)by_allocating_stream(life, x, amount);
    return end_region(life);
}

LIFE(stream_tasks_in_regions) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_captures_in_a_region), 2);
    run_epoch(life, MOVES(by_captures_in_a_region), 3);
    run_epoch(life, MOVES(by_allocations_in_a_region), 2);
    end_context(life);
}

static void export_between_epochs(struct life *life, cudaStream_t captured) {
    require_graphs();
    pause_failures(life);
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    add_array(life, OWNED, 1);
    run_epoch(life, MOVES(by_host_task), 1);
    ATTEMPT(life, stf_wait(life->ctx));
    resume_failures(life);
    export_epoch(life, MOVES(by_fill, captured ? by_copies : by_reduction, by_captures_in_a_region),
                 captured);
    run_epoch(life, MOVES(by_kernel), 1);
    read_arrays(life);
    end_context(life);
}

LIFE(an_export_to_a_graph) {
    export_between_epochs(life, NULL);
}

LIFE(an_export_to_a_capture) {
    export_between_epochs(life, life->stream);
}

LIFE(an_export_to_a_capture_of_the_contexts_stream) {
    life->params.stream = life->stream;
    export_between_epochs(life, life->stream);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(every_kind_of_task_in_order),
        SWEEP_TEST(uploads_loops_and_polled_tasks_in_order),
        SWEEP_TEST(known_pieces_after_wasted_graphs),
        SWEEP_TEST(temporaries_that_shrink_and_grow),
        SWEEP_TEST(automatic_execution),
        SWEEP_TEST(discarded_epochs),
        SWEEP_TEST(stream_tasks_in_regions),
        SWEEP_TEST(an_export_to_a_graph),
        SWEEP_TEST(an_export_to_a_capture),
        SWEEP_TEST(an_export_to_a_capture_of_the_contexts_stream),
    };
    RUN_SUITE(argc, argv, tests);
}
