/* Many data, tiles and splits. */
#include "workloads.h"

/* A quarter of the data is destroyed in each order, and the rest must keep their contents. */
void owned_data(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const size_t share = n / ORDERS;
    stf_data *data = alloc_handles(f, n);
    for (size_t i = 0; i < n; i++)
        iota(ctx, data[i] = create_words(ctx, 1), (uint32_t)i);
    submit(ctx);
    for (enum order order = 0; order < ORDERS; order++) {
        const size_t first = order * share;
        for (size_t i = first; i < n; i++)
            add(ctx, data[i], 1);
        const size_t count = order + 1 < ORDERS ? share : n - first;
        const size_t *turns = in_order(f, count, order, 1);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(read_word(ctx, data[first + turns[i]]), first + turns[i] + order + 1);
            destroy(ctx, data[first + turns[i]]);
        }
    }
    finish(ctx);
    assert_int_equal(counters_of(ctx).device_bytes, 0);
}

/* Datum i has this shape and starts at word i. Together they must cover the memory. */
struct wrapping {
    enum memory_kind kind;
    stf_shape shape;
    enum order wrapped, destroyed;
};

static void wrap_all(struct fixture *f, size_t n, struct wrapping how) {
    stf_context *ctx = f->ctx;
    const size_t words = n * stf_shape_count(&how.shape);
    const enum memory_kind kind = how.kind < wrappable_kinds() ? how.kind : MEMORY_PAGEABLE;
    uint32_t *memory = alloc_ramp(f, kind, words, 0);
    stf_data *data = alloc_handles(f, n);
    const size_t *wraps = in_order(f, n, how.wrapped, 1);
    for (size_t i = 0; i < n; i++)
        data[wraps[i]] = stf_data_wrap_shape(ctx, memory + wraps[i], how.shape);
    for (size_t i = 0; i < n; i += n / 10 + 1) {
        assert_true(stf_data_is_null(stf_data_wrap(ctx, memory + words - 1 - i, 1, WORD)));
        assert_int_equal(stf_error_status(ctx), STF_ERROR_OVERLAP);
    }
    for (size_t i = 0; i < n; i++) {
        if (words == n)
            add(ctx, data[i], 7);
        else
            assert_ok(ctx, stf_fill(ctx, data[i], stf_value(uint32_t, 7)));
    }
    const size_t *ends = in_order(f, n, how.destroyed, 2);
    for (size_t i = 0; i < n; i++)
        destroy(ctx, data[ends[i]]);
    assert_memory_ramp(memory, words, 7, words == n);
    wrap_words(ctx, memory, words); /* which overlaps any that was left behind */
}

void wrapped_ascending(struct fixture *f, size_t n) {
    wrap_all(f, n, (struct wrapping){MEMORY_PAGEABLE, stf_shape_1d(1, WORD), ASCENDING, SHUFFLED});
}

void wrapped_descending(struct fixture *f, size_t n) {
    wrap_all(f, n, (struct wrapping){MEMORY_DEVICE, stf_shape_1d(1, WORD), DESCENDING, ASCENDING});
}

void wrapped_shuffled(struct fixture *f, size_t n) {
    wrap_all(f, n, (struct wrapping){MEMORY_PINNED, stf_shape_1d(1, WORD), SHUFFLED, DESCENDING});
}

/* The rows of a matrix: each spans the starts of all that follow it. */
void wrapped_rows(struct fixture *f, size_t n) {
    const stf_shape row = {.element_size = WORD, .rank = 1, .extent = {2, 1, 1, 1}, .stride = {n}};
    wrap_all(f, n, (struct wrapping){MEMORY_DEVICE, row, SHUFFLED, FROM_BOTH_ENDS});
}

/* The same in an array of rank 3, where they interleave along both other dimensions. */
void wrapped_pencils(struct fixture *f, size_t n) {
    const stf_shape pencil = {
        .element_size = WORD, .rank = 3, .extent = {1, 2, 2, 1}, .stride = {1, n, 2 * n}};
    wrap_all(f, n, (struct wrapping){MEMORY_DEVICE, pencil, ASCENDING, SHUFFLED});
}

/* Each destroy has an epoch to submit and wait for, while all the later data are alive. */
void wrapped_one_by_one(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, n, 0);
    stf_data *data = wrap_each_word(f, memory, n);
    const size_t *turns = in_order(f, n, SHUFFLED, 1);
    for (size_t i = 0; i < n; i++) {
        add(ctx, data[turns[i]], 7);
        destroy(ctx, data[turns[i]]);
        assert_int_equal(memory[turns[i]], turns[i] + 7);
    }
    assert_int_equal(counters_of(ctx).epochs, n);
}

void many_tiles(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data whole = create_ramp(ctx, n, 0);
    for (enum order order = 0; order < ORDERS; order++) {
        const stf_tiles cells = stf_data_split(ctx, whole, 1, 0, 0, 0);
        const size_t *turns = in_order(f, n, order, 1);
        for (size_t i = 0; i < n; i++)
            add(ctx, cell(ctx, cells, turns[i]), (uint32_t)turns[i]);
        assert_ok(ctx, stf_data_unsplit(ctx, whole));
        multiply(ctx, whole, 2);
        submit(ctx);
    }
    assert_ramp(ctx, whole, 0, 46); /* four times over, add 1 to the step and double it */
}

/* Split i has two tiles, and the second is the last i + 1 words. */
void many_splits(struct fixture *f, size_t n) {
    stf_context *ctx = f->ctx;
    const stf_data whole = create_ramp(ctx, 2 * n, 0);
    stf_data *tails = alloc_handles(f, n);
    for (size_t i = 0; i < n; i++) {
        tails[i] = cell(ctx, stf_data_split(ctx, whole, 2 * n - 1 - i, 0, 0, 0), 1);
        assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, 1),
                                  stf_value(uint32_t, 7), stf_inout(tails[i])));
    }
    for (size_t i = 0; i < n; i++) {
        const stf_data again = cell(ctx, stf_data_split(ctx, whole, 2 * n - 1 - i, 0, 0, 0), 1);
        assert_memory_equal(&again, &tails[i], sizeof again);
    }
    assert_ramp(ctx, tails[n - 1], (uint32_t)n + 7, 1);
}
