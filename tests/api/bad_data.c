/* Declarations and calls on data that are refused. None of them fails the pending epoch. */
#include "steps.h"

#define assert_not_declared(call, status, text)                                                    \
    do {                                                                                           \
        assert_true(stf_data_is_null(call));                                                       \
        assert_status(ctx, stf_error_status(ctx), status);                                         \
        assert_message(ctx, text);                                                                 \
        submit(ctx);                                                                               \
    } while (0)

static void a_shape_that_is_malformed_or_overflows(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t big = (size_t)1 << 32;
    const struct {
        stf_shape shape;
        stf_status status;
        const char *text;
    } shapes[] = {
        {{4, 0, {1}, {0}, {0}}, STF_ERROR_INVALID_ARGUMENT, "its rank is 0"},
        {{4, 5, {1}, {0}, {0}}, STF_ERROR_INVALID_ARGUMENT, "its rank is 5"},
        {{0, 1, {1}, {0}, {0}}, STF_ERROR_INVALID_ARGUMENT, "its element size is 0"},
        {{4, 2, {5, 5}, {1, 4}, {0}},
         STF_ERROR_INVALID_ARGUMENT,
         "stride[1] is 4, but must be at least"},
        {{4, 2, {2, 2}, {3, 3}, {0}}, STF_ERROR_INVALID_ARGUMENT, "stride[1]"},
        {{1, 1, {SIZE_MAX}, {0}, {0}}, STF_ERROR_TOO_LARGE, "overflows"},
        {{big, 1, {big}, {0}, {0}}, STF_ERROR_TOO_LARGE, "overflows"},
        {{1, 2, {big, big}, {0}, {0}}, STF_ERROR_TOO_LARGE, "overflows"},
        {{1, 4, {65536, 65536, 65536, 65536}, {0}, {0}}, STF_ERROR_TOO_LARGE, "overflows"},
        {{8, 1, {3}, {SIZE_MAX / 4}, {0}}, STF_ERROR_TOO_LARGE, "overflows"},
        {{1, 1, {2}, {SIZE_MAX}, {0}}, STF_ERROR_TOO_LARGE, "overflows"},
    };
    char memory[1];
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const stf_shape shape = shapes[i].shape;
        assert_not_declared(stf_data_create_shape(ctx, shape), shapes[i].status, shapes[i].text);
        assert_message_is_about_here(ctx);
        assert_not_declared(stf_data_wrap_shape(ctx, memory, shape), shapes[i].status, "'memory'");
    }
}

static void params_that_contradict_themselves(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_shape shape = stf_shape_1d(4, WORD);
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    const struct {
        stf_data_params params;
        const char *text;
    } cases[] = {
        {{.kind = 3, .shape = shape}, "3 is no kind of data"},
        {{.kind = STF_DATA_WRAPPED, .shape = shape}, "its memory is NULL"},
        {{.shape = shape, .memory = &shape}, "STF_DATA_WRAPPED only"},
        {{.shape = shape, .read_only = true}, "STF_DATA_WRAPPED only"},
        {{.kind = STF_DATA_TOKEN, .read_only = true}, "STF_DATA_WRAPPED only"},
        {{.shape = shape, .reserved[7] = 1}, "reserved"},
        {{.kind = STF_DATA_TOKEN, .shape.reserved[1] = 1}, "reserved"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_not_declared(stf_data_declare(ctx, &cases[i].params), invalid, cases[i].text);
    assert_not_declared(stf_data_declare(ctx, NULL), invalid, "params is NULL");
    assert_not_declared(stf_data_wrap(ctx, (void *)(UINTPTR_MAX - 7), 4, WORD), STF_ERROR_TOO_LARGE,
                        "past the last address");
}

static void overlapping_memory_is_refused_by_name_and_adjacent_is_not(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        uint32_t *memory = alloc_ramp(f, kind, 3 * N, 0);
        char *middle = (char *)(memory + N);
        stf_data parts[3] = {stf_data_wrap(ctx, middle, N, WORD)};
        const ptrdiff_t size = N * WORD;
        const ptrdiff_t ranges[][2] = {{0, size}, {-1, 2},         {size - 1, 2},
                                       {9, 1},    {-8, size + 16}, {0, 1}};
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            assert_not_declared(
                stf_data_wrap_const(ctx, middle + ranges[i][0], (size_t)ranges[i][1], 1),
                STF_ERROR_OVERLAP, "overlaps that of data 'middle' (");
            assert_message_is_about_here(ctx);
        }
        parts[1] = wrap_words(ctx, memory, N);
        parts[2] = wrap_words(ctx, memory + 2 * N, N);
        destroy(ctx, wrap_words(ctx, memory + N, 0));
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            (i == 0 ? host_add : add)(ctx, parts[i], 1);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            destroy(ctx, parts[i]);
        assert_ramp(ctx, wrap_words(ctx, memory, 3 * N), 1, 1);
    }
}

static void blocks_of_one_matrix_overlap_only_where_they_share_an_element(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    uint32_t *matrix = alloc_ramp(f, MEMORY_PAGEABLE, 64, 0);
    const stf_shape block = {WORD, 2, {4, 4}, {1, 8}, {0}};
    const stf_shape diagonal = {WORD, 1, {8}, {9}, {0}};
    const stf_shape antidiagonal = {WORD, 1, {8}, {7}, {0}};
    assert_false(stf_data_is_null(stf_data_wrap_shape(ctx, matrix + 4, block)));
    assert_false(stf_data_is_null(stf_data_wrap_shape(ctx, matrix + 32, block)));
    assert_not_declared(stf_data_wrap_shape(ctx, matrix + 7, antidiagonal), STF_ERROR_OVERLAP,
                        "overlaps");
    assert_false(stf_data_is_null(stf_data_wrap_shape(ctx, matrix, diagonal)));
    assert_not_declared(stf_data_wrap_shape(ctx, matrix + 36, block), STF_ERROR_OVERLAP,
                        "that of data 'matrix' (");
}

static void the_host_back_end_refuses_device_and_managed_memory(void **state) {
    struct fixture *f = *state;
    stf_context *ctx =
        fixture_create_context(f, &(stf_context_params){.backend = STF_HOST_BACKEND});
    assert_ramp(ctx, wrap_ramp(f, MEMORY_PINNED, N, 1), 1, 1);
    for (enum memory_kind kind = MEMORY_DEVICE; kind <= MEMORY_MANAGED; kind++) {
        void *memory = fixture_alloc(f, kind, WORD);
        assert_not_declared(stf_data_wrap(ctx, memory, 1, WORD), STF_ERROR_INVALID_ARGUMENT,
                            "cannot wrap device or managed memory");
    }
}

static void a_length_far_past_the_allocation_is_refused(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    void *memory = fixture_alloc(f, MEMORY_DEVICE, WORD);
    assert_not_declared(stf_data_wrap(ctx, memory, (size_t)1 << 50, 1), STF_ERROR_INVALID_ARGUMENT,
                        "run past their allocation");
}

static void every_call_refuses_a_stale_handle_by_its_own_name(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status status = STF_ERROR_INVALID_HANDLE;
    stf_data stale = create_words(ctx, 1);
    iota(ctx, stale, 0);
    destroy(ctx, stale);
    for (int round = 0; round < 2; round++) {
        stf_data successor = create_words(ctx, 1);
        iota(ctx, successor, 8);
        assert_status(ctx, stf_data_destroy(ctx, stale), status);
        assert_message(ctx, "stf_data_destroy: the handle is stale");
        assert_status(ctx, stf_data_acquire(ctx, stf_in(stale), &(stf_view){0}), status);
        assert_message(ctx, "stf_data_acquire: ");
        assert_status(ctx, stf_data_release(ctx, stale), status);
        assert_message(ctx, "stf_data_release: ");
        assert_status(ctx, stf_data_read(ctx, stale, &(uint32_t){0}, WORD), status);
        assert_message(ctx, "stf_data_read: ");
        assert_status(ctx, stf_data_set_write_back(ctx, stale, true), status);
        assert_status(ctx, stf_data_set_label(ctx, stale, "label"), status);
        assert_status(ctx, stf_data_get_shape(ctx, stale, &(stf_shape){0}), status);
        assert_int_equal(read_word(ctx, successor), 8);
    }
}

static void acquire_release_and_read_out_of_turn(void **state) {
    static const uint32_t constant = 4;
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_view view;
    uint32_t word = 0;
    stf_data x = stf_data_scalar(ctx, WORD);
    assert_status(ctx, stf_data_acquire(ctx, stf_in(x), &view), STF_ERROR_NEVER_WRITTEN);
    assert_message_is_about_here(ctx);
    assert_status(ctx, stf_data_acquire(ctx, stf_inout(x), &view), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_data_read(ctx, x, &word, WORD), STF_ERROR_NEVER_WRITTEN);
    assert_status(ctx, stf_data_release(ctx, x), STF_ERROR_ACQUIRED);
    assert_message(ctx, "is not acquired");

    iota(ctx, x, 3);
    assert_ok(ctx, stf_data_acquire(ctx, stf_in(x), &view));
    assert_status(ctx, stf_data_acquire(ctx, stf_in(x), &view), STF_ERROR_ACQUIRED);
    assert_message(ctx, "is acquired; release it first");
    assert_status(ctx, stf_data_read(ctx, x, &word, WORD), STF_ERROR_ACQUIRED);
    assert_ok(ctx, stf_data_release(ctx, x));
    assert_int_equal(read_word(ctx, x), 3);

    stf_data fixed = stf_data_wrap_const(ctx, &constant, 1, WORD);
    assert_status(ctx, stf_data_acquire(ctx, stf_out(fixed), NULL), STF_ERROR_READ_ONLY);
    assert_status(ctx, stf_data_acquire(ctx, stf_inout(fixed), NULL), STF_ERROR_READ_ONLY);
    assert_int_equal(read_word(ctx, fixed), 4);
}

static void malformed_calls_leave_the_epoch_pending(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_status invalid = STF_ERROR_INVALID_ARGUMENT;
    uint64_t wide = 0;
    stf_data x = create_words(ctx, 1);
    iota(ctx, x, 3);
    assert_status(ctx, stf_data_acquire(ctx, stf_in(x), NULL), invalid);
    assert_message(ctx, "view is NULL");
    assert_status(ctx, stf_data_acquire(ctx, stf_value(int, 0), &(stf_view){0}), invalid);
    assert_status(ctx, stf_data_read(ctx, x, &wide, sizeof wide), invalid);
    assert_message(ctx, "the size is 8");
    assert_status(ctx, stf_data_read(ctx, x, NULL, WORD), invalid);
    assert_status(ctx, stf_data_set_write_back(ctx, x, true), invalid);
    assert_message(ctx, "is not wrapped");
    assert_status(ctx, stf_data_set_label(ctx, x, NULL), invalid);
    assert_status(ctx, stf_data_get_shape(ctx, x, NULL), invalid);
    assert_status(ctx, stf_context_is_idle(ctx, NULL), invalid);
    assert_int_equal(counters_of(ctx).pending_tasks, 1);
    assert_int_equal(read_word(ctx, x), 3);
}

/* More than any device has, so that nothing is taken from others who share it. */
static void data_too_large_for_the_device_fails_only_its_epoch(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    require_cuda();
    stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    for (uint32_t temporary = 0; temporary < 2; temporary++) {
        stf_data huge = stf_data_create(ctx, (size_t)1 << 50, 1);
        add(ctx, x, 100);
        assert_ok(ctx, stf_fill(ctx, huge, stf_value(char, 0)));
        if (temporary)
            destroy(ctx, huge);
        assert_status(ctx, stf_submit(ctx), STF_ERROR_OUT_OF_MEMORY);
        assert_message(ctx, "1125899906842624 bytes");
        assert_message(ctx, "task 2 'fill' (");
        add(ctx, x, 1);
        assert_ramp(ctx, x, temporary + 1, 1);
    }
}

static void temporaries_whose_total_overflows_fail_only_their_epoch(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (int i = 0; i < 16; i++) {
        stf_data huge = stf_data_create(ctx, (size_t)1 << 60, 1);
        assert_ok(ctx, stf_fill(ctx, huge, stf_value(char, 0)));
        destroy(ctx, huge);
    }
    assert_status(ctx, stf_submit(ctx), STF_ERROR_TOO_LARGE);
    assert_message(ctx, "total size overflows");
    submit(ctx);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_shape_that_is_malformed_or_overflows),
        TEST(params_that_contradict_themselves),
        TEST(overlapping_memory_is_refused_by_name_and_adjacent_is_not),
        TEST(blocks_of_one_matrix_overlap_only_where_they_share_an_element),
        TEST(the_host_back_end_refuses_device_and_managed_memory),
        TEST(a_length_far_past_the_allocation_is_refused),
        TEST(every_call_refuses_a_stale_handle_by_its_own_name),
        TEST(acquire_release_and_read_out_of_turn),
        TEST(malformed_calls_leave_the_epoch_pending),
        TEST(data_too_large_for_the_device_fails_only_its_epoch),
        TEST(temporaries_whose_total_overflows_fail_only_their_epoch),
    };
    RUN_SUITE(argc, argv, tests);
}
