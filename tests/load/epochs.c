/* A million epochs of many kinds in one context, which must not grow. */
#include "footprint.h"
#include "load.h"

#include <inttypes.h>

enum { WORDS = 16, CHECK_EVERY = 1000, DISTINCT_SHAPES = 1 << 14 };

STF_LOOP(shift, (i), (STF_VALUE(uint32_t, a), STF_EACH_INOUT(uint32_t, x)), { *x += a; });

/* Word i of x is first + i * step. Every factor is odd, so no mistake is ever multiplied away. */
struct run {
    stf_context *ctx;
    stf_data x;
    uint32_t first, step;
    uint32_t epoch;
    uint32_t shapes;
    uint32_t *wrappable[2];
    stf_recording tripling;
};

static void model(struct run *run, uint32_t factor, uint32_t addend) {
    run->first = run->first * factor + addend;
    run->step *= factor;
}

static void multiply_and_add(struct run *run, uint32_t addend) {
    multiply(run->ctx, run->x, 5);
    add(run->ctx, run->x, addend);
    submit(run->ctx);
    model(run, 5, addend);
}

static void unchanged(struct run *run) {
    multiply_and_add(run, 1);
}

static void patched(struct run *run) {
    multiply_and_add(run, run->epoch);
}

static void record_tripling(stf_context *ctx, stf_data x, size_t temporary_words) {
    const stf_data temporary = create_words(ctx, temporary_words);
    assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, WORDS), stf_value(size_t, WORDS), stf_in(x),
                              stf_out(temporary)));
    accumulate(ctx, x, temporary);
    accumulate(ctx, x, temporary);
    destroy(ctx, temporary);
}

static void with_temporary(struct run *run) {
    record_tripling(run->ctx, run->x, (size_t)WORDS << run->epoch % 3 * 4);
    submit(run->ctx);
    model(run, 3, 0);
}

static void with_host_task(struct run *run) {
    host_add(run->ctx, run->x, run->epoch);
    model(run, 1, run->epoch);
    unchanged(run);
}

static void with_stream_task(struct run *run) {
    stream_add(run->ctx, (stf_capture)(run->epoch % CAPTURE_KINDS), run->x, run->epoch);
    model(run, 1, run->epoch);
    unchanged(run);
}

static void with_new_data(struct run *run) {
    const stf_data old = run->x;
    run->x = create_words(run->ctx, WORDS);
    assert_ok(run->ctx, stf_data_set_label(run->ctx, run->x, "x"));
    kernel_copy(run->ctx, run->x, old);
    destroy(run->ctx, old);
    submit(run->ctx);
}

static void with_wrapped_data(struct run *run) {
    uint32_t *memory = run->wrappable[run->epoch % 2];
    const stf_data wrapped = wrap_words(run->ctx, memory, WORDS);
    kernel_copy(run->ctx, wrapped, run->x);
    destroy(run->ctx, wrapped);
    assert_int_equal(memory[WORDS - 1], run->first + (WORDS - 1) * run->step);
}

static void with_tiles(struct run *run) {
    const stf_tiles halves = stf_data_split(run->ctx, run->x, WORDS / 2 + run->epoch % 4, 0, 0, 0);
    for (size_t i = 0; i < 2; i++)
        add(run->ctx, cell(run->ctx, halves, i), 9);
    assert_ok(run->ctx, stf_data_unsplit(run->ctx, run->x));
    submit(run->ctx);
    model(run, 1, 9);
}

static void with_loops(struct run *run) {
    assert_ok(run->ctx, stf_run(run->ctx, shift, stf_range(WORDS), 2, run->x));
    assert_ok(run->ctx, stf_run(run->ctx, shift, stf_range(WORDS), run->epoch, run->x));
    submit(run->ctx);
    model(run, 1, 2 + run->epoch);
}

static void with_block(struct run *run) {
    stf_repeat(run->ctx, run->epoch % 3) {
        add(run->ctx, run->x, 7);
    }
    submit(run->ctx);
    model(run, 1, run->epoch % 3 * 7);
}

static void from_recording(struct run *run) {
    assert_ok(run->ctx, stf_recording_destroy(run->ctx, run->tripling));
    assert_ok(run->ctx, stf_recording_begin(run->ctx));
    record_tripling(run->ctx, run->x, WORDS);
    assert_ok(run->ctx, stf_recording_end(run->ctx, &run->tripling));
    assert_ok(run->ctx, stf_recording_launch(run->ctx, run->tripling));
    model(run, 3, 0);
}

static void of_new_structure(struct run *run) {
    run_shape(run->ctx, run->x, run->shapes++ % DISTINCT_SHAPES);
    model(run, 1, 1);
}

/* One round, of 100 epochs. */
static const struct {
    void (*run)(struct run *);
    unsigned count;
} round_of_epochs[] = {
    {unchanged, 35},    {with_temporary, 10},   {of_new_structure, 2}, {with_host_task, 5},
    {with_new_data, 5}, {with_wrapped_data, 2}, {patched, 30},         {with_stream_task, 3},
    {with_tiles, 3},    {with_loops, 1},        {with_block, 2},       {from_recording, 2},
};

/* Returns the most that any check on the way found. */
static struct footprint run_until(struct run *run, size_t epochs) {
    struct footprint most = {0};
    while (run->epoch < epochs) {
        for (size_t kind = 0; kind < COUNT_OF(round_of_epochs); kind++)
            for (unsigned i = 0; i < round_of_epochs[kind].count; i++, run->epoch++)
                round_of_epochs[kind].run(run);
        if (run->epoch % CHECK_EVERY != 0)
            continue;
        assert_ramp(run->ctx, run->x, run->first, run->step);
        keep_most(&most, take_footprint(run->ctx));
    }
    return most;
}

static void memory_is_flat_over_a_million_epochs(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    const size_t epochs = load_size(30000, 1000000);
    /* Otherwise the compiler's memory would come at some later epoch. */
    struct run run = {
        .ctx = ctx,
        .x = create_ramp(ctx, WORDS, 0),
        .step = 1,
        .wrappable = {alloc_ramp(f, MEMORY_PAGEABLE, WORDS, 0),
                      alloc_ramp(f, MEMORY_PINNED, WORDS, 0)},
    };
    const struct footprint early = run_until(&run, load_size(10000, 50000));
    assert_flat(early, run_until(&run, epochs));

    const stf_counters counters = counters_of(ctx);
    print_message("%" PRIu64 " epochs, %" PRIu64 " hits, %" PRIu64 " patched nodes, %" PRIu64
                  " evictions\n",
                  counters.epochs, counters.hits, counters.patched_nodes, counters.evictions);
    assert_int_equal(counters.epochs, epochs);
    assert_true(counters.hits > epochs * 9 / 10);
    assert_true(counters.evictions + counters.in_order_epochs > epochs / 100);
    assert_true(world_backend() != STF_GRAPH_BACKEND || counters.patched_nodes > epochs / 4);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(memory_is_flat_over_a_million_epochs)};
    RUN_SUITE(argc, argv, tests);
}
