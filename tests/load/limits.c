/* The limits of docs/limits.md. Each can be reached, one more is refused in plain words, and the
 * context and its data are then as they were. */
#include "load.h"
#include "support/places.h"
#include "watch/reports.h"

#include <stdio.h>

#define POWER(n) ((size_t)1 << (n))

STF_LOOP(bump, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

STF_LOOP(peek, (i, j), (STF_IN(uint32_t, x)), { (void)x; });

static struct error_log *errors;

/* Each of these goes as far as `n`, and checks the outcome unless there was an error. */

static stf_arg *many_reads(struct fixture *f, size_t n) {
    stf_arg *args = fixture_alloc(f, MEMORY_PAGEABLE, n * sizeof *args);
    args[0] = stf_in(stf_data_token(f->ctx));
    for (size_t i = 1; i < n; i++)
        args[i] = args[0];
    return args;
}

static void arguments_of_a_task(struct fixture *f, size_t n) {
    /* Too many are refused before any is read. */
    (void)record_nothing(f->ctx, many_reads(f, n < POWER(24) ? n : 1), n);
}

static void tasks_and_arguments_of_an_epoch(struct fixture *f, size_t n) {
    const size_t most = POWER(20);
    const stf_arg *args = many_reads(f, most);
    for (size_t left = n; left != 0; left -= left < most ? left : most)
        (void)record_nothing(f->ctx, args, (left < most ? left : most) - 1);
}

static int check_last_byte(const stf_host_call *call) {
    return stf_host_pointer(call, 0, char)[call->args[0].shape.element_size - 1] != 'z';
}

static void bytes_of_a_value(struct fixture *f, size_t n) {
    const size_t size = n < POWER(30) ? n : 1;
    char *bytes = fixture_alloc(f, MEMORY_PAGEABLE, size);
    bytes[size - 1] = 'z';
    (void)stf_host(f->ctx, check_last_byte, stf_value_bytes(bytes, n));
}

static void bytes_of_a_datum(struct fixture *f, size_t n) {
    (void)stf_data_create(f->ctx, n, 1);
}

static void rank_of_a_datum(struct fixture *f, size_t n) {
    stf_shape shape = stf_shape_4d(2, 2, 2, 2, 1);
    shape.rank = (unsigned)n;
    (void)stf_data_create_shape(f->ctx, shape);
}

static void tiles_of_a_split(struct fixture *f, size_t n) {
    const stf_tiles tiles = stf_data_split(f->ctx, create_words(f->ctx, n), 1, 0, 0, 0);
    if (stf_data_is_null(tiles.whole))
        return;
    iota(f->ctx, cell(f->ctx, tiles, n - 1), 7);
    assert_int_equal(read_word(f->ctx, cell(f->ctx, tiles, n - 1)), 7);
}

static void freezes_of_a_datum(struct fixture *f, size_t n) {
    const stf_data x = create_ramp(f->ctx, 1, 0);
    stf_view view;
    size_t frozen = 0;
    while (frozen < n && stf_data_freeze(f->ctx, stf_in(x), NULL, &view) == STF_OK)
        frozen++;
    while (frozen-- > 0)
        assert_ok(f->ctx, stf_data_unfreeze(f->ctx, x, NULL));
}

/* Adds 1 to each word by a loop, which an error in the epoch may have refused. */
static void try_bump(stf_context *ctx, stf_data x, size_t n) {
    (void)stf_run(ctx, bump, stf_range(n), x);
}

static void check_bumped_unless_refused(stf_context *ctx, stf_data x) {
    const stf_status status = stf_submit(ctx);
    assert_ramp(ctx, x, status == STF_OK, 1);
}

static void nesting_of_blocks(struct fixture *f, size_t n) {
    const stf_data x = create_ramp(f->ctx, 1, 0);
    for (size_t i = 0; i < n; i++)
        (void)stf_block_begin(f->ctx, &(stf_block_params){.limit = 1}, NULL, 0);
    try_bump(f->ctx, x, 1);
    for (size_t i = 0; i < n; i++)
        (void)stf_block_end(f->ctx);
    check_bumped_unless_refused(f->ctx, x);
}

static void iterations_of_a_block(struct fixture *f, size_t n) {
    const stf_data x = create_ramp(f->ctx, 1, UINT32_MAX);
    stf_while(f->ctx, x, n) {
        try_bump(f->ctx, x, 1);
    }
    const stf_status status = stf_submit(f->ctx);
    assert_int_equal(read_word(f->ctx, x), status == STF_OK ? 0 : UINT32_MAX);
}

/* It is recorded, and never run. 2^62 - 1 is a multiple of 3. */
static void points_of_a_box(struct fixture *f, size_t n) {
    const int64_t rows = n % 3 == 0 ? 3 : 2;
    const stf_data x = create_ramp(f->ctx, 1, 0);
    stf_recording recording;
    assert_ok(f->ctx, stf_recording_begin(f->ctx));
    (void)stf_run(f->ctx, peek, stf_box_2d(0, (int64_t)n / rows, 0, rows), x);
    (void)stf_recording_end(f->ctx, &recording);
}

static void members_of_a_place(struct fixture *f, size_t n) {
    const stf_data x = create_ramp(f->ctx, N, 0);
    stf_place grid = stf_place_blocked();
    grid.member_count = (unsigned)n;
    stf_on(f->ctx, grid) try_bump(f->ctx, x, N);
    check_bumped_unless_refused(f->ctx, x);
}

static void nesting_of_places(struct fixture *f, size_t n) {
    const stf_data x = create_ramp(f->ctx, 1, 0);
    for (size_t i = 0; i < n; i++)
        (void)stf_place_push(f->ctx, &(stf_place){0});
    try_bump(f->ctx, x, 1);
    for (size_t i = 0; i < n; i++)
        assert_ok(f->ctx, stf_place_pop(f->ctx));
    check_bumped_unless_refused(f->ctx, x);
}

static void nesting_of_sections(struct fixture *f, size_t n) {
    size_t open = 0;
    while (open < n && stf_section_push(f->ctx, "section") == STF_OK)
        open++;
    assert_ok(f->ctx, record_nothing(f->ctx, NULL, 0));
    while (open-- > 0)
        assert_ok(f->ctx, stf_section_pop(f->ctx));
}

static void parts_of_a_grid(struct fixture *f, size_t n) {
    const stf_data x = create_ramp(f->ctx, n, 0);
    stf_on(f->ctx, stf_place_cyclic(1)) try_bump(f->ctx, x, n);
    check_bumped_unless_refused(f->ctx, x);
}

static void create_loop(stf_context *ctx, const stf_param *params, size_t count) {
    const stf_loop_source source = {
        .indices = "i", .params = params, .param_count = count, .body = ""};
    const stf_loop *loop = NULL;
    (void)stf_loop_create(ctx, &source, &loop);
}

static void parameters_of_a_loop(struct fixture *f, size_t n) {
    stf_param params[STF_MAX_LOOP_PARAMS + 1];
    char names[COUNT_OF(params)][24];
    for (size_t i = 0; i < COUNT_OF(params); i++) {
        snprintf(names[i], sizeof names[i], "p%zu", i);
        params[i] = (stf_param){.kind = STF_PARAM_IN, .type = "char", .name = names[i], .size = 1};
    }
    create_loop(f->ctx, params, n);
}

static void bytes_of_accumulators(struct fixture *f, size_t n) {
    const stf_param total = {STF_PARAM_REDUCE, "big", "total", n, 1, false, "join", "none", {0}};
    create_loop(f->ctx, &total, 1);
}

static void variants_of_an_entry(struct fixture *f, size_t n) {
    (void)stf_cache_configure(f->ctx, &(stf_cache_params){.max_variants = (unsigned)n});
}

static void try_context(stf_context_params params) {
    params.on_error = log_error;
    params.on_error_user = errors;
    stf_context *ctx = NULL;
    if (stf_context_create(&ctx, &params) != STF_OK)
        return;
    const stf_data x = create_ramp(ctx, 1, 0);
    stf_on(ctx, stf_place_device(stf_context_device_count(ctx) - 1)) add(ctx, x, 1);
    host_add(ctx, x, 1);
    assert_int_equal(read_word(ctx, x), 2);
    assert_ok(NULL, stf_context_destroy(ctx));
}

static void epochs_in_flight(struct fixture *f, size_t n) {
    (void)f;
    try_context((stf_context_params){.max_in_flight = (unsigned)n});
}

static void devices_of_a_context(struct fixture *f, size_t n) {
    (void)f;
    stf_context_params params = {0};
    list_devices(&params, STF_MAX_DEVICES);
    params.device_count = n;
    try_context(params);
}

static void costs_of_a_context(struct fixture *f, size_t n) {
    FILE *file = fopen(path_of("costs"), "w");
    assert_non_null(file);
    fprintf(file, "stf costs 1\n");
    for (size_t i = 0; i < n; i++)
        fprintf(file, "1000 1 3 task %zu\n", i);
    fprintf(file, "end %zu\n", n);
    assert_int_equal(fclose(file), 0);
    (void)stf_costs_load(f->ctx, path_of("costs"));
}

/* What takes hundreds of megabytes or more is left to the full load. */
enum expense { CHEAP, DEAR_TO_REACH, DEAR_TO_PASS };

struct limit {
    const char *name;
    void (*go)(struct fixture *f, size_t n);
    size_t most;
    const char *message;
    stf_status status;
    enum expense expense;
};

#define LIMIT(go, most, status, message, expense)                                                  \
    { #go, go, most, message, STF_ERROR_##status, expense }

static const struct limit limits[] = {
    LIMIT(arguments_of_a_task, POWER(24) - 1, TOO_LARGE, "under 2^24 arguments", DEAR_TO_REACH),
    LIMIT(tasks_and_arguments_of_an_epoch, POWER(27) - 1, TOO_LARGE, "under 2^27", DEAR_TO_PASS),
    LIMIT(bytes_of_a_value, POWER(30) - 1, TOO_LARGE, "under 1 GiB", DEAR_TO_REACH),
    LIMIT(bytes_of_a_datum, POWER(60), TOO_LARGE, "the limit is 2^60 bytes", CHEAP),
    LIMIT(rank_of_a_datum, 4, INVALID_ARGUMENT, "must be 1 to 4", CHEAP),
    LIMIT(tiles_of_a_split, POWER(24), TOO_LARGE, "the limit is 2^24", CHEAP),
    LIMIT(freezes_of_a_datum, 65535, TOO_LARGE, "already frozen 65535 times", CHEAP),
    LIMIT(nesting_of_blocks, 32, TOO_LARGE, "regions nest at most 32 deep", CHEAP),
    LIMIT(iterations_of_a_block, POWER(63) - 1, INVALID_ARGUMENT, "not under 2^63", CHEAP),
    LIMIT(points_of_a_box, POWER(62) - 1, TOO_LARGE, "under 2^62 points", CHEAP),
    LIMIT(members_of_a_place, 16, TOO_LARGE, "the limit is 16", CHEAP),
    LIMIT(nesting_of_places, 16, TOO_LARGE, "places nest at most 16 deep", CHEAP),
    LIMIT(nesting_of_sections, 64, TOO_LARGE, "sections nest at most 64 deep", CHEAP),
    LIMIT(parts_of_a_grid, 1024, TOO_LARGE, "the limit is 1024", CHEAP),
    LIMIT(parameters_of_a_loop, 32, INVALID_ARGUMENT, "1 to 32 parameters", CHEAP),
    LIMIT(bytes_of_accumulators, 1024, TOO_LARGE, "more than 1024 bytes", CHEAP),
    LIMIT(variants_of_an_entry, 16, TOO_LARGE, "the limit is 16", CHEAP),
    LIMIT(epochs_in_flight, 65536, TOO_LARGE, "the limit is 65536", CHEAP),
    LIMIT(devices_of_a_context, 16, TOO_LARGE, "the limit is 16", CHEAP),
    LIMIT(costs_of_a_context, 65536, TOO_LARGE, "65536 costs at most", CHEAP),
};

static const struct limit *current;

static void is_reached_and_not_passed(void **state) {
    struct fixture *f = *state;
    if (current->expense == DEAR_TO_PASS && !load_is_full())
        skip();
    const stf_context_params params = logging_params(&errors);
    stf_context *ctx = fixture_create_context(f, &params);
    const stf_data x = create_words(ctx, N);
    iota(ctx, x, 1);
    submit(ctx);
    if (current->expense == CHEAP || load_is_full())
        current->go(f, current->most);
    finish(ctx);
    assert_string_equal(errors->message, "");

    current->go(f, current->most + 1);
    assert_int_equal(errors->status, current->status);
    assert_contains(errors->message, current->message);
    const stf_status submitted = stf_submit(ctx); /* a refused task fails its epoch */
    assert_true(submitted == STF_OK || submitted == current->status);
    add(ctx, x, 1);
    assert_ramp(ctx, x, 2, 1);
}

static int setup(void **state) {
    current = *state;
    return folder_setup(state);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[COUNT_OF(limits)];
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        tests[i] = (struct CMUnitTest){limits[i].name, is_reached_and_not_passed, setup,
                                       reports_teardown, (void *)&limits[i]};
    RUN_SUITE(argc, argv, tests);
}
