/* Large epochs on several devices. */
#include "support/places.h"
#include "workloads.h"

enum { DEVICES = 3 };

STF_LOOP(bump, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

/* Leaves each word in a piece of its own, and adds 1 to it. */
static void scatter(struct fixture *f, stf_tiles cells, enum order order, stf_place place) {
    const size_t *turns = in_order(f, cells.count[0], order, 1);
    stf_on(f->ctx, place) {
        for (size_t i = 0; i < cells.count[0]; i++)
            add(f->ctx, cell(f->ctx, cells, turns[i]), 1);
    }
    submit(f->ctx);
}

void shuffled_tiles_on_devices(struct fixture *f, size_t n) {
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    const stf_tiles cells = create_cells(ctx, n);
    scatter(f, cells, SHUFFLED, stf_place_round_robin());
    scatter(f, cells, FROM_BOTH_ENDS, stf_place_round_robin());
    assert_ramp(ctx, cells.whole, 2, 1);
}

/* Each epoch changes one piece of many, and then reads them all on another device. */
void readers_of_scattered_data(struct fixture *f, size_t n) {
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    const stf_tiles cells = create_cells(ctx, n);
    const stf_data total = create_ramp(ctx, 1, 0);
    scatter(f, cells, ASCENDING, stf_place_round_robin());
    for (size_t i = 0; i < n; i++) {
        stf_on(ctx, stf_place_device(1)) add(ctx, cell(ctx, cells, i), 1);
        stf_on(ctx, stf_place_device(2)) accumulate(ctx, total, cells.whole);
        submit(ctx);
    }
    assert_int_equal(read_word(ctx, total), 2 * n);
    assert_ramp(ctx, cells.whole, 2, 1);
}

void tasks_by_earliest_finish(struct fixture *f, size_t n) {
    stf_context *ctx = create_with_devices(f, DEVICES, false);
    const stf_tiles cells = create_cells(ctx, n);
    scatter(f, cells, DESCENDING, stf_place_earliest_finish(0));
    scatter(f, cells, ASCENDING, stf_place_earliest_finish(100));
    assert_ramp(ctx, cells.whole, 2, 1);
}

/* One task on device 1 wants each of its data on device 2, and each has to be uploaded. */
void many_placed_arguments(struct fixture *f, size_t n) {
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    const uint32_t one = 1;
    stf_arg *args = fixture_alloc(f, MEMORY_PAGEABLE, (n + 1) * sizeof *args);
    args[0] = stf_value_bytes(&one, sizeof one);
    for (uint32_t i = 1; i <= n; i++)
        args[i] = stf_placed(stf_inout(create_ramp(ctx, 1, i)), stf_place_device(2));
    const stf_stream_params params = {.function = add_on_stream, .host = add_to_columns};
    stf_on(ctx, stf_place_device(1)) assert_ok(ctx, stf_record_stream(ctx, &params, args, n + 1));
    assert_int_equal(read_word(ctx, args[1].as.data), 2);
    assert_int_equal(read_word(ctx, args[n].as.data), n);
}

void many_grids(struct fixture *f, size_t n) {
    stf_context *ctx = create_with_devices(f, DEVICES, true);
    const stf_data x = create_ramp(ctx, DEVICES, 0);
    stf_on(ctx, stf_place_blocked()) {
        for (size_t i = 0; i < n; i++)
            assert_ok(ctx, stf_run(ctx, bump, stf_range(DEVICES), x));
    }
    assert_ramp(ctx, x, (uint32_t)n, 1);
}
