/* Whole programs of tasks, on each back end and with each kind of execution. */
#include "moves.h"

/* A miss, another as the data are now elsewhere, and a hit with other values. */
static void run_thrice(struct life *life, move *const *moves) {
    run_epoch(life, moves, 1);
    run_epoch(life, moves, 1);
    run_epoch(life, moves, 3);
    assert_counted(life, hits);
}

LIFE(every_kind_of_memory_on_another_device) {
    sim_settings()->device_count = 2;
    life->params.use_device = true;
    life->params.device = 1;
    life->params.max_in_flight = 1;
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 2);
    add_array(life, MEMORY_PINNED, 2);
    add_array(life, MEMORY_MANAGED, 1);
    run_epoch(life, MOVES(by_copies, by_copies, by_host_task), 1);
    run_epoch(life, MOVES(by_copies, by_copies, by_host_task), 1);
    ATTEMPT(life, stf_context_is_idle(life->ctx, &(bool){false}));
    destroy_array(life, &life->arrays[1]);
    end_context(life);
}

LIFE(transfers_and_special_launches) {
    begin_context(life);
    ATTEMPT(life, stf_optimiser_configure(life->ctx,
                                          &(stf_optimiser_params){.passes_off = STF_PASS_FILLS}));
    add_array(life, MEMORY_DEVICE, 1);
    ATTEMPT(life, stf_data_set_label(life->ctx, life->arrays[0].data, "x"));
    ATTEMPT(life, stf_label_next_task(life->ctx, "first"));
    run_thrice(life, MOVES(by_fill, by_small_upload, by_large_upload, by_special_kernel));
    end_context(life);
}

static stf_status copy_and_submit(struct life *life, stf_data x) {
    (void)stf_copy(life->ctx, stf_data_create(life->ctx, N, WORD), x);
    return stf_submit(life->ctx);
}

LIFE(a_first_epoch_without_values) {
    begin_context(life);
    const struct array *x = add_array(life, MEMORY_DEVICE, 1);
    ATTEMPT(life, copy_and_submit(life, x->data));
    end_context(life);
}

LIFE(stream_tasks_and_tiles) {
    begin_context(life);
    struct array *x = add_array(life, MEMORY_PINNED, 1);
    run_thrice(life, MOVES(by_captured_stream, by_tiles));
    ATTEMPT(life, stf_data_unsplit(life->ctx, x->data));
    end_context(life);
}

LIFE(split_epochs_on_a_borrowed_stream) {
    pause_failures(life);
    life->params.stream = fixture_stream(life->trial->f);
    resume_failures(life);
    begin_context(life);
    add_array(life, OWNED, 1);
    run_thrice(life, MOVES(by_fill, by_uncaptured_stream, by_callers_stream));
    run_epoch(life, MOVES(by_allocating_stream), 1);
    run_epoch(life, MOVES(by_allocating_stream), 2);
    read_arrays(life);
    end_context(life);
}

LIFE(conditional_regions) {
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_while, by_if), 1);
    run_epoch(life, MOVES(by_while, by_if), 2);
    assert_counted(life, hits);
    end_context(life);
}

/* The copies of this unrolled body are joined by empty nodes. */
static stf_status by_repeat_over_tiles(struct life *life, struct operand x, uint32_t amount) {
    begin_repeat(life, amount);
    for (size_t i = 0; i < 5; i++)
        (void)by_kernel(life, tile_in(life, x, N / 5, i), 1);
    return end_region(life);
}

/* Enough to get an idle kernel in front. */
static stf_status beside_many_roots(struct life *life, struct operand x, uint32_t amount) {
    for (int i = 0; i < 10; i++)
        (void)stf_kernel(life->ctx, k_nothing, stf_grid(1, 1));
    return by_fill(life, x, amount);
}

LIFE(wide_graphs_and_long_captures) {
    require_graphs();
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(beside_many_roots, by_long_stream), 1);
    assert_counted(life, urgent_tasks);
    run_epoch(life, MOVES(by_repeat_over_tiles), 1);
    end_context(life);
}

LIFE(driven_regions) {
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    run_epoch(life, MOVES(by_driven_region, by_repeat), 2);
    end_context(life);
}

LIFE(recordings) {
    move *const *moves = MOVES(by_fill, by_tiles, by_repeat);
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    const struct recording step = record_recording(life, moves);
    (void)record_recording(life, MOVES(by_kernel)); /* which ends with the context */
    launch_recording(life, step);
    launch_recording(life, step);
    ATTEMPT(life, stf_recording_destroy(life->ctx, step.handle));
    end_context(life);
}

static stf_status freeze_and_mix(struct life *life, struct array *array) {
    stf_view view;
    const stf_status status =
        stf_data_freeze(life->ctx, stf_inout(array->data), life->stream, &view);
    const struct statement s = {&kernel_kind, {operand_of(array)}, 1, .launch = stf_grid(1, 1)};
    const struct mix mix = mix_of(&s, true);
    pause_failures(life);
    if (status == STF_OK &&
        mix_issue(&mix, 0, 1, &(unsigned char *){view.ptr}, 1, life->stream) == cudaSuccess)
        expect(life, (struct statements){&s, &s + 1});
    resume_failures(life);
    return status;
}

LIFE(freezing_to_the_end) {
    begin_context(life);
    struct array *x = add_array(life, MEMORY_PAGEABLE, 1);
    struct array *y = add_array(life, MEMORY_PINNED, 1);
    ATTEMPT(life, freeze_and_mix(life, x));
    x->frozen = true;
    ATTEMPT(life, stf_data_unfreeze(life->ctx, x->data, life->stream));
    x->frozen = false;
    run_epoch(life, MOVES(by_kernel, by_host_task), 1);
    ATTEMPT(life, freeze_and_mix(life, y));
    y->frozen = true;
    end_context(life);
}

static void run_one_by_one(struct life *life, stf_execution execution) {
    life->params.backend = world_backend();
    life->params.execution = execution;
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 1);
    add_array(life, OWNED, 1);
    run_epoch(life, MOVES(by_fill, by_host_task, by_captured_stream, by_while), 1);
    read_arrays(life);
    end_context(life);
}

LIFE(eager_execution) {
    run_one_by_one(life, STF_EXECUTE_EAGER);
}

LIFE(blocking_execution) {
    run_one_by_one(life, STF_EXECUTE_BLOCKING);
}

LIFE(the_host_back_end) {
    life->params.backend = STF_HOST_BACKEND;
    begin_context(life);
    add_array(life, MEMORY_PAGEABLE, 2);
    add_array(life, OWNED, 1);
    run_thrice(life, MOVES(by_copies, by_tiles, by_copies, by_if, by_copies, by_driven_region));
    life->first_target = 1;
    run_thrice(life,
               MOVES(by_captured_stream, by_copies, by_large_upload, by_copies, by_reduction));
    run_epoch(life, MOVES(by_launch), 1);
    read_arrays(life);
    end_context(life);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(every_kind_of_memory_on_another_device),
        SWEEP_TEST(transfers_and_special_launches),
        SWEEP_TEST(a_first_epoch_without_values),
        SWEEP_TEST(stream_tasks_and_tiles),
        SWEEP_TEST(split_epochs_on_a_borrowed_stream),
        SWEEP_TEST(conditional_regions),
        SWEEP_TEST(wide_graphs_and_long_captures),
        SWEEP_TEST(driven_regions),
        SWEEP_TEST(recordings),
        SWEEP_TEST(freezing_to_the_end),
        SWEEP_TEST(eager_execution),
        SWEEP_TEST(blocking_execution),
        SWEEP_TEST(the_host_back_end),
    };
    RUN_SUITE(argc, argv, tests);
}
