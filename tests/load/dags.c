/* Large epochs of kernels, host tasks and stream tasks. */
#include "random/dice.h"
#include "workloads.h"

enum { BRAID = 8, CROSSING_EVERY = 5, TASKS_PER_CELL = 16 };

static void assert_cells(struct fixture *f, stf_tiles cells, const uint32_t *expected) {
    const size_t size = cells.count[0] * WORD;
    uint32_t *found = fixture_alloc(f, MEMORY_PAGEABLE, size);
    assert_ok(f->ctx, stf_data_read(f->ctx, cells.whole, found, size));
    assert_memory_equal(found, expected, size);
}

/* No two of these steps commute, so the result shows their order. */
static void step(stf_context *ctx, stf_data x, uint32_t *model, size_t i, uint32_t a) {
    if (i % 2 == 0) {
        add(ctx, x, a);
        *model += a;
    } else {
        multiply(ctx, x, 2 * a + 3);
        *model *= 2 * a + 3;
    }
}

static void run_chains(struct fixture *f, size_t n, size_t width) {
    stf_context *ctx = f->ctx;
    stf_data x[BRAID];
    uint32_t model[BRAID] = {0};
    for (size_t lane = 0; lane < width; lane++)
        iota(ctx, x[lane] = create_words(ctx, 1), 0);
    submit(ctx);
    const uint32_t first_hit =
        n > 32768 ? 2 : 1; /* a huge epoch is cached once it has come twice */
    for (uint32_t round = 0; round <= first_hit; round++) {
        for (size_t i = 0; i < n; i++) {
            const size_t lane = i % width;
            const size_t next = (i + 1) % width;
            if (width > 1 && i % CROSSING_EVERY == 0) {
                accumulate(ctx, x[lane], x[next]);
                model[lane] += model[next];
            } else {
                step(ctx, x[lane], &model[lane], i / width, (uint32_t)i + round);
            }
        }
        assert_int_equal(counters_of(ctx).pending_tasks, n);
        assert_int_equal(submit_hits(ctx), round == first_hit);
        for (size_t lane = 0; lane < width; lane++)
            assert_int_equal(read_word(ctx, x[lane]), model[lane]);
    }
}

void one_chain(struct fixture *f, size_t n) {
    run_chains(f, n, 1);
}

void braided_chains(struct fixture *f, size_t n) {
    run_chains(f, n, BRAID);
}

/* The last epoch differs only at its end, which the miss's reason has to find. */
void independent_tasks(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_tiles cells = create_cells(ctx, n);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < n; i++)
            add(ctx, cell(ctx, cells, i), 5);
        if (round == 1)
            add(ctx, cells.whole, 1);
        submit(ctx);
    }
    assert_contains(stf_cache_miss_reason(ctx), "used to end before it");
    assert_ramp(ctx, cells.whole, 11, 1);
}

void random_dag(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const unsigned count = (unsigned)(n / TASKS_PER_CELL) + 2;
    const stf_tiles cells = create_cells(ctx, count);
    uint32_t *model = alloc_ramp(f, MEMORY_PAGEABLE, count, 0);
    struct dice dice = {n, 0};
    for (size_t i = 0; i < n; i++) {
        const unsigned target = dice_below(&dice, count);
        const unsigned source = (target + dice_between(&dice, 1, count - 1)) % count;
        accumulate(ctx, cell(ctx, cells, target), cell(ctx, cells, source));
        model[target] += model[source];
    }
    assert_cells(f, cells, model);
}

/* Each reader must come after the first write and before the second. */
void many_readers(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_tiles cells = create_cells(ctx, n);
    const stf_data x = create_words(ctx, 1);
    for (uint32_t round = 1; round <= 2; round++) {
        iota(ctx, x, 100 * round);
        for (size_t i = 0; i < n; i++)
            accumulate(ctx, cell(ctx, cells, i), x);
        iota(ctx, x, round);
        submit(ctx);
    }
    assert_ramp(ctx, cells.whole, 300, 1);
    assert_int_equal(read_word(ctx, x), 2);
}

/* (data...): adds each scalar to the next. */
static int add_up(const stf_host_call *call) {
    for (size_t i = 1; i < call->arg_count; i++)
        *stf_host_pointer(call, i, uint32_t) += *stf_host_pointer(call, i - 1, uint32_t);
    return 0;
}

/* A fan into one task, with a token and a tile from each parent, and a fan out of it. */
void many_arguments(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_tiles cells = create_cells(ctx, n);
    stf_arg *args = fixture_alloc(f, MEMORY_PAGEABLE, 2 * n * sizeof *args);
    for (size_t i = 0; i < n; i++) {
        args[2 * i] = stf_inout(stf_data_token(ctx));
        args[2 * i + 1] = stf_inout(cell(ctx, cells, i));
        assert_ok(ctx, stf_kernel(ctx, k_iota, stf_grid(1, 1), stf_value(size_t, 1),
                                  stf_value(uint32_t, 3), args[2 * i], args[2 * i + 1]));
    }
    assert_ok(ctx, stf_record_host(ctx, &(stf_host_params){.function = add_up}, args, 2 * n));
    for (size_t i = 0; i < n; i++)
        add(ctx, cell(ctx, cells, i), 1);
    assert_ramp(ctx, cells.whole, 4, 3);
}

static void add_first_word(stf_context *ctx, stf_data total, stf_data temporary) {
    accumulate(ctx, total, temporary);
    destroy(ctx, temporary);
}

/* A new temporary ends a random one of those alive, so lifetimes vary widely. Each is written
 * after the total so far is, which lets it take the memory of any that has ended. */
void many_temporaries(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const unsigned most_alive = (unsigned)(n / 8) + 1;
    stf_data *alive = alloc_handles(f, most_alive);
    uint32_t *values = fixture_alloc(f, MEMORY_PAGEABLE, most_alive * WORD);
    const stf_data total = create_ramp(ctx, 1, 1);
    uint32_t model = 1;
    struct dice dice = {n, 0};
    for (size_t i = 0; i < n + most_alive; i++) {
        const size_t slot = i < n ? dice_below(&dice, 1 + dice_below(&dice, most_alive)) : i - n;
        if (!stf_data_is_null(alive[slot])) {
            add_first_word(ctx, total, alive[slot]);
            model += values[slot];
        }
        if (i >= n)
            continue;
        alive[slot] = create_words(ctx, (size_t)1 << dice_below(&dice, 11));
        assert_ok(ctx, stf_kernel(ctx, k_copy, stf_grid(1, 1), stf_value(size_t, 1), stf_in(total),
                                  stf_out(alive[slot])));
        values[slot] = model;
    }
    assert_int_equal(read_word(ctx, total), model);
}

/* Each task needs a copy between the host and the device. */
void many_host_tasks(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data x = create_ramp(ctx, 1, 0);
    uint32_t model = 0;
    for (uint32_t i = 0; i < n; i++) {
        host_add(ctx, x, i);
        multiply(ctx, x, 3);
        model = (model + i) * 3;
    }
    assert_int_equal(read_word(ctx, x), model);
}

/* Those that are never captured cut the epoch into many graphs. */
void many_stream_tasks(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data x = create_words(ctx, 1);
    for (uint32_t round = 0; round < 2; round++) {
        uint32_t model = round;
        iota(ctx, x, model);
        for (uint32_t i = 0; i < n; i++) {
            stream_add(ctx, (stf_capture)(i % CAPTURE_KINDS), x, i + round);
            multiply(ctx, x, 3);
            model = (model + i + round) * 3;
        }
        assert_int_equal(read_word(ctx, x), model);
    }
}

static int resolve_to_add(struct CUkern_st **kernel, const void *stub) {
    (void)stub;
    return k_add.resolve(kernel, k_add.kernel);
}

/* The library tells kernels apart by their stubs, which here are any addresses. */
void many_kernels(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const uint32_t *stubs = fixture_alloc(f, MEMORY_PAGEABLE, n * WORD);
    const stf_data x = create_ramp(ctx, 1, 0);
    for (size_t i = 0; i < n; i++) {
        stf_function function = k_add;
        function.kernel = &stubs[i];
        function.resolve = resolve_to_add;
        assert_ok(ctx, stf_kernel(ctx, function, stf_grid(1, 1), stf_value(size_t, 1),
                                  stf_value(uint32_t, 1), stf_inout(x)));
    }
    assert_int_equal(read_word(ctx, x), n);
}
