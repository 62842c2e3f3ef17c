/* Arguments: how long a value lasts, an absent datum, and fields that must be zero. */
#include "stream_steps.h"

#include <stdio.h>

struct pair {
    uint64_t low, high;
};

/* (numbers..., out): out[i] = the sum of number i's bytes. */
static int sum_bytes(const stf_host_call *call) {
    uint32_t *out = stf_host_pointer(call, call->arg_count - 1, uint32_t);
    for (size_t i = 0; i + 1 < call->arg_count; i++) {
        out[i] = 0;
        for (size_t byte = 0; byte < call->args[i].shape.element_size; byte++)
            out[i] += stf_host_pointer(call, i, unsigned char)[byte];
    }
    return 0;
}

__attribute__((noinline)) static stf_arg value_of(uint32_t n) {
    if (n % 4 == 0)
        return stf_value(uint8_t, (uint8_t)n);
    if (n % 4 == 1)
        return stf_value(uint32_t, n << 24);
    if (n % 4 == 2)
        return stf_value(uint64_t, (uint64_t)n << 56);
    return stf_value(struct pair, {1, (uint64_t)(n - 1) << 56});
}

static void a_small_value_outlives_the_function_that_made_it(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data sums = create_words(ctx, N);
    stf_arg args[N + 1];
    for (uint32_t i = 0; i < N; i++)
        args[i] = value_of(i);
    args[N] = stf_out(sums);
    assert_ok(ctx, stf_record_host(ctx, &(stf_host_params){.function = sum_bytes}, args, N + 1));
    assert_ramp(ctx, sums, 0, 1);

    assert_ok(ctx, stf_fill(ctx, sums, value_of(5)));
    assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value(size_t, N), value_of(9),
                              stf_inout(sums)));
    assert_ramp(ctx, sums, 14U << 24, 0);
}

static void a_value_may_be_given_by_its_address(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    const size_t n = N;
    for (uint32_t a = 1; a <= 3; a++)
        assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid(1, 1), stf_value_bytes(&n, sizeof n),
                                  stf_value_bytes(&a, sizeof a), stf_inout(x)));
    assert_ramp(ctx, x, 6, 1);
}

/* (anything, seen) */
static int note_presence(const stf_host_call *call) {
    *stf_host_pointer(call, 1, uint32_t) = stf_host_pointer(call, 0, void) != NULL;
    return 0;
}

static void an_absent_datum_is_a_null_pointer(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data by_kernel = create_words(ctx, 1);
    const stf_data by_host = create_words(ctx, 1);
    for (uint32_t epoch = 0; epoch < 6; epoch++) {
        const bool present = epoch % 2;
        const stf_arg optional = present ? stf_in(x) : stf_null();
        assert_ok(ctx, stf_kernel(ctx, k_is_given, stf_grid(1, 1), optional, stf_out(by_kernel)));
        assert_ok(ctx, stf_host(ctx, note_presence, optional, stf_out(by_host), stf_scratch(64)));
        assert_int_equal(read_word(ctx, by_kernel), present);
        assert_int_equal(read_word(ctx, by_host), present);
    }
}

static void a_stream_task_takes_a_host_version(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    assert_ok(ctx, stf_stream_pure(ctx, stf_with_host(add_on_stream, add_to_columns),
                                   stf_value(uint32_t, 7), stf_inout(x)));
    assert_ramp(ctx, x, 7, 1);
    assert_status(ctx, stf_stream(ctx, add_on_stream, stf_value(uint32_t, 0), stf_inout(x)),
                  world_has_cuda() ? STF_OK : STF_ERROR_NO_HOST_VERSION);
    assert_status(ctx, stf_submit(ctx), world_has_cuda() ? STF_OK : STF_ERROR_NO_HOST_VERSION);
}

static void check_refused(stf_context *ctx, stf_status status, const char *text) {
    assert_status(ctx, status, STF_ERROR_INVALID_ARGUMENT);
    assert_message(ctx, text);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
}

static void fields_of_another_kind_are_refused(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    stf_arg args[] = {value_of(1), value_of(1), value_of(1), stf_in(x), stf_in(x), stf_null()};
    args[0].held = sizeof args->as.held + 1;
    args[1].place = 1;
    args[2].reserved = 1;
    args[3].held = 4;
    args[4].device = 1;
    args[5].held = 8;
    for (size_t i = 0; i < COUNT_OF(args); i++)
        check_refused(ctx, stf_host(ctx, return_value, args[i]), "it was not made");
    for (size_t i = 0; i < 3; i++)
        check_refused(ctx, stf_fill(ctx, x, args[i]), "");
    assert_ramp(ctx, x, 0, 1);
}

STF_LAUNCH(idle, (STF_VALUE(int, unused)), {});

static void nested_structs_keep_their_reserved_fields_zero(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (int word = 0; word < 2; word++) {
        stf_launch launch = stf_grid(1, 1);
        stf_function function = k_nothing;
        stf_widths widths = stf_widths_of(1, 1, 0);
        stf_shape shape = stf_shape_1d(N, WORD);
        stf_definitions shared = stf_strict;
        launch.reserved[word] = function.reserved[word] = widths.reserved[word] = 1;
        shape.reserved[word] = shared.reserved[word] = 1;

        assert_ok(ctx, stf_kernel(ctx, k_nothing, stf_grid(1, 1))); /* so that it is known */
        check_refused(ctx, stf_kernel(ctx, k_nothing, launch), "reserved");
        check_refused(ctx, stf_kernel(ctx, function, stf_grid(1, 1)), "reserved");
        stf_on(ctx, stf_place_host())
            check_refused(ctx, stf_kernel(ctx, k_nothing, launch), "reserved");
        check_refused(ctx, stf_run(ctx, idle, widths, 0), "reserved");
        assert_true(stf_data_is_null(stf_data_create_shape(ctx, shape)));
        assert_message(ctx, "reserved");

        stf_loop_source source = idle.source;
        source.definitions = (const stf_definitions *[]){&shared};
        const stf_loop *loop = NULL;
        assert_status(ctx, stf_loop_create(ctx, &source, &loop), STF_ERROR_INVALID_ARGUMENT);
        assert_message(ctx, "reserved");
    }
}

static void shapes_and_ranges_count_by_their_rank(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_box ranges[] = {stf_range(2), stf_range_2d(2, 3), stf_range_3d(2, 3, 5),
                              stf_range_4d(2, 3, 5, 7)};
    const size_t counts[] = {2, 6, 30, 210};
    assert_int_equal(stf_shape_count(&(stf_shape){0}), 0);
    for (unsigned rank = 1; rank <= STF_MAX_RANK; rank++) {
        const stf_shape shape = {.element_size = 1, .rank = rank, .extent = {2, 3, 5, 7}};
        const stf_box box = stf_box_of(ctx, stf_data_create_shape(ctx, shape));
        assert_int_equal(stf_shape_count(&shape), counts[rank - 1]);
        assert_int_equal(ranges[rank - 1].rank, rank);
        assert_memory_equal(ranges[rank - 1].lower, box.lower, rank * sizeof *box.lower);
        assert_memory_equal(ranges[rank - 1].upper, box.upper, rank * sizeof *box.upper);
    }
}

static void the_headers_have_the_librarys_version(void **state) {
    (void)state;
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d.%d", STF_VERSION_MAJOR, STF_VERSION_MINOR,
                   STF_VERSION_PATCH);
    assert_string_equal(version, stf_version());
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_small_value_outlives_the_function_that_made_it),
        TEST(a_value_may_be_given_by_its_address),
        TEST(an_absent_datum_is_a_null_pointer),
        TEST(a_stream_task_takes_a_host_version),
        TEST(fields_of_another_kind_are_refused),
        TEST(nested_structs_keep_their_reserved_fields_zero),
        TEST(shapes_and_ranges_count_by_their_rank),
        BARE_TEST(the_headers_have_the_librarys_version),
    };
    RUN_SUITE(argc, argv, tests);
}
