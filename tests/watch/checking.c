/* The checking mode. */
#include "reports.h"

#include <time.h>

STF_LOOP(set, (i), (STF_EACH_OUT(uint32_t, x)), { *x = (uint32_t)i; });
STF_LOOP(total, (i), (STF_EACH_IN(uint32_t, x), STF_SUM(uint32_t, sum)), { *sum += x; });
STF_LOOP(count_down, (i), (STF_EACH_INOUT(uint32_t, left)), { *left -= 1; });

enum { SIDE = 8 };

static void add_to_input(stf_context *ctx, int kind, stf_data x) {
    const stf_arg one = stf_value(uint32_t, 1);
    NAMED(ctx, "culprit");
    if (kind < CAPTURE_KINDS)
        stream_task(ctx, kind, add_on_stream, one, stf_in(x));
    else
        stf_host(ctx, add_to_columns, one, stf_in(x));
}

static void a_kernel_that_writes_its_input_is_named_once(void **state) {
    stf_context *ctx = WATCH(*state, .check = true);
    const stf_data x = labelled(ctx, create_words(ctx, N), "victim");
    iota(ctx, x, 0);
    stf_kernel(ctx, k_multiply, stf_grid(1, 64), stf_value(size_t, N), stf_value(uint32_t, 2),
               stf_in(x));
    add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_UNDECLARED_WRITE);
    assert_message(ctx, "task 2 'k_multiply' (");
    assert_message(ctx, "checking.c:");
    assert_message(ctx, "argument 3, data 'victim'");
    assert_message(ctx, "changed element 1");
    assert_ramp(ctx, x, 1, 2);
}

static void an_output_excuses_only_its_own_elements(void **state) {
    stf_context *ctx = WATCH(*state, .check = true);
    const stf_data matrix = stf_data_create_shape(ctx, stf_shape_2d(SIDE, SIDE, WORD));
    const stf_data corner = tile_at(ctx, stf_data_split(ctx, matrix, 4, 4, 0, 0), 0, 0);
    stf_fill(ctx, matrix, stf_value(uint32_t, 0));
    stream_task(ctx, STF_CAPTURE_NEVER, add_on_stream, stf_value(uint32_t, 1), stf_in(matrix),
                stf_inout(corner));
    assert_status(ctx, stf_submit(ctx), STF_ERROR_UNDECLARED_WRITE);
    assert_message(ctx, "changed element 4");
}

static void so_are_other_tasks_on_tiles_of_temporaries_in_blocks(void **state) {
    stf_context *ctx = WATCH(*state, .check = true);
    for (int kind = 0; kind <= CAPTURE_KINDS; kind++) {
        const stf_data matrix = stf_data_create_shape(ctx, stf_shape_2d(SIDE, SIDE, WORD));
        const stf_tiles tiles = stf_data_split(ctx, matrix, 4, 4, 0, 0);
        stf_fill(ctx, matrix, stf_value(uint32_t, 0));
        stf_repeat(ctx, 2) {
            add_to_input(ctx, kind, tile_at(ctx, tiles, 1, 1));
        }
        destroy(ctx, matrix);
        assert_status(ctx, stf_submit(ctx), STF_ERROR_UNDECLARED_WRITE);
        assert_message(ctx, "task 3 'culprit'");
        assert_message(ctx, "iteration 0, argument 2, a tile of data");
    }
}

static void an_input_that_is_also_an_output_may_change(void **state) {
    stf_context *ctx = WATCH(*state, .check = true);
    const stf_data matrix = stf_data_create_shape(ctx, stf_shape_2d(SIDE, SIDE, WORD));
    const stf_tiles tiles = stf_data_split(ctx, matrix, 4, 4, 0, 0);
    const stf_data tile = tile_at(ctx, tiles, 0, 0);
    const stf_data others[] = {tile, matrix, tile_at(ctx, tiles, 1, 0)};
    stf_fill(ctx, matrix, stf_value(uint32_t, 0));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        stream_task(ctx, STF_CAPTURE_NEVER, add_on_stream, stf_value(uint32_t, 1), stf_inout(tile),
                    stf_in(others[i]));
        assert_ok(ctx, stf_submit(ctx));
    }
}

static void record_mixture(struct fixture *f, size_t pitch, uint32_t addend) {
    stf_context *ctx = f->ctx;
    uint32_t *memory = alloc_ramp(f, MEMORY_PAGEABLE, pitch * SIDE, (uint32_t)pitch);
    stf_shape shape = stf_shape_2d(SIDE, SIDE, WORD);
    shape.stride[0] = 1;
    shape.stride[1] = pitch;
    const stf_data matrix = stf_data_wrap_shape(ctx, memory, shape);
    const stf_tiles tiles = stf_data_split(ctx, matrix, 4, 4, 0, 0);
    const stf_data partial = create_words(ctx, N);
    const stf_data left = stf_data_scalar(ctx, WORD);
    stf_fill(ctx, matrix, stf_value(uint32_t, 5));
    stf_run(ctx, set, stf_range(3), partial);
    stf_run(ctx, total, stf_range(3), partial, left);
    stf_while(ctx, left, 10) {
        stf_run(ctx, count_down, stf_range(1), left);
        stf_if(ctx, left) {
            stf_host(ctx, add_to_columns, stf_value(uint32_t, 1),
                     stf_inout(tile_at(ctx, tiles, 1, 0)));
            assert_ok(ctx, stf_block_else(ctx));
            NAMED(ctx, "last");
            stream_add(ctx, STF_CAPTURE_NEVER, tile_at(ctx, tiles, 1, 1), addend);
        }
    }
    stream_add(ctx, 0, matrix, 1);
    destroy(ctx, partial);
}

static const char *list_mixture(struct fixture *f, stf_backend backend, size_t pitch,
                                uint32_t addend, const char *name) {
    stf_context *ctx = fixture_create_context(f, &(stf_context_params){.backend = backend});
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.outputs = path_of(name)}));
    record_mixture(f, pitch, addend);
    return finish_report(f, name);
}

static void a_bad_placed_stream_fails_the_epoch_before_it_runs(void **state) {
    require_cuda();
    stf_context *ctx = WATCH(*state, .check = true);
    cudaStream_t stream = fixture_stream(*state);
    const stf_data x = create_ramp(ctx, N, 0);
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    add(ctx, x, 1);
    assert_ok(ctx, stf_next_task_on_stream(ctx, stream));
    add(ctx, x, 1);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_INVALID_ARGUMENT);
    cudaGraph_t graph = NULL;
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_cuda(cudaGraphDestroy(graph));
    assert_ramp(ctx, x, 0, 1);
}

static void outputs_depend_on_neither_back_end_nor_gaps(void **state) {
    const char *expected = list_mixture(*state, STF_HOST_BACKEND, SIDE, 1, "a.txt");
    assert_int_equal(count_in(expected, "\n"), 10);
    assert_string_equal(list_mixture(*state, world_backend(), SIDE + 3, 1, "b.txt"), expected);
}

static void the_first_line_that_differs_names_the_task(void **state) {
    const char *a = list_mixture(*state, world_backend(), SIDE, 1, "a.txt");
    const char *b = list_mixture(*state, world_backend(), SIDE, 2, "b.txt");
    size_t same = 0;
    while (a[same] != '\0' && a[same] == b[same])
        same++;
    assert_contains(line_with(a + same, "epoch"), "'last'");
    assert_contains(line_with(a + same, "epoch"), "iteration 2, argument 2");
}

static void checking_a_row_costs_a_row_and_not_its_matrix(void **state) {
    require_cuda();
    enum { ORDER = 2048 };
    stf_context *ctx = WATCH(*state, .outputs = "/dev/null");
    const stf_data matrix = stf_data_create_shape(ctx, stf_shape_2d(ORDER, ORDER, WORD));
    const stf_tiles rows = stf_data_split(ctx, matrix, 1, ORDER, 0, 0);
    const stf_data packed = stf_data_create_shape(ctx, stf_shape_2d(1, ORDER, WORD));
    stf_fill(ctx, matrix, stf_value(uint32_t, 0));
    assert_ok(ctx, stf_wait(ctx));
    clock_t spent[2];
    for (size_t strided = 0; strided < 2; strided++) {
        const clock_t start = clock();
        for (size_t i = 0; i < 200; i++)
            stf_fill(ctx, strided ? tile_at(ctx, rows, i, 0) : packed, stf_value(uint32_t, 1));
        assert_ok(ctx, stf_wait(ctx));
        spent[strided] = clock() - start;
    }
    assert_in_range(spent[1], 0, 10 * spent[0] + CLOCKS_PER_SEC / 10);
}

static void a_dump_has_the_elements_of_listed_data(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = WATCH(f, .outputs = path_of("a.txt"), .dump = true);
    const stf_data shown = labelled(ctx, create_words(ctx, 10), "two\nlines");
    const stf_data hidden = create_words(ctx, N);
    assert_ok(ctx, stf_data_set_checksummed(ctx, hidden, false));
    assert_status(ctx, stf_data_set_checksummed(ctx, (stf_data){0}, false),
                  STF_ERROR_INVALID_HANDLE);
    iota(ctx, hidden, 0);
    add(ctx, tile_at(ctx, stf_data_split(ctx, hidden, 10, 0, 0, 0), 1, 0), 1);
    iota(ctx, shown, 0x100);
    const char *outputs = finish_report(f, "a.txt");
    assert_int_equal(count_in(outputs, "\n"), 3);
    assert_contains(outputs, "'two\\nlines'");
    assert_contains(outputs, " 00000107\n         8: 00000108 00000109\n");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        WATCH_TEST(a_kernel_that_writes_its_input_is_named_once),
        WATCH_TEST(an_output_excuses_only_its_own_elements),
        WATCH_TEST(so_are_other_tasks_on_tiles_of_temporaries_in_blocks),
        WATCH_TEST(an_input_that_is_also_an_output_may_change),
        WATCH_TEST(a_bad_placed_stream_fails_the_epoch_before_it_runs),
        WATCH_TEST(outputs_depend_on_neither_back_end_nor_gaps),
        WATCH_TEST(the_first_line_that_differs_names_the_task),
        WATCH_TEST(checking_a_row_costs_a_row_and_not_its_matrix),
        WATCH_TEST(a_dump_has_the_elements_of_listed_data),
    };
    RUN_SUITE(argc, argv, tests);
}
