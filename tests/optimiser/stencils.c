/* Stencil kernels: what fuses and what does not, and what that leaves in the data. Each program
 * also runs at the host's place, where nothing fuses. tests/random has the many shapes. */
#include "loops/loops.h"
#include "support/folder.h"

#include <string.h>

enum { NX = 70, NY = 45, CELLS = NX * NY, FIELDS = 3 };

STF_LOOP(sweep, (i, j), (STF_NEAR(uint32_t, u, 1, 1), STF_EACH_OUT(uint32_t, next)), {
    *next = 3 * STF_AT(u, i - 1, j) + 5 * STF_AT(u, i + 1, j) + 7 * STF_AT(u, i, j - 1) +
            11 * STF_AT(u, i + 1, j + 1) + (uint32_t)(i ^ j);
});
STF_LOOP(undeclared, (i, j), (STF_IN(uint32_t, u), STF_EACH_OUT(uint32_t, next)),
         { *next = STF_AT(u, i - 1, j) + 3 * STF_AT(u, i, j + 1); });
STF_LOOP(through_pointer, (i, j), (STF_NEAR(uint32_t, u, 1, 0), STF_EACH_OUT(uint32_t, next)), {
    const uint32_t *here = &STF_AT(u, i, j);
    *next = here[-1] + 3 * here[1];
});
STF_LOOP(counting, (i, j), (STF_NEAR(uint32_t, u, 1, 0), STF_EACH_INOUT(uint32_t, next)),
         { stf_atomic_add_u32(next, STF_AT(u, i - 1, j)); });
STF_LOOP(beyond, (i, j),
         (STF_VALUE(int, far), STF_NEAR(uint32_t, u, 1, 1), STF_EACH_OUT(uint32_t, next)),
         { *next = STF_AT(u, i + far, j - far); });
STF_LOOP(faces, (i, j), (STF_NEAR(uint32_t, u, (-1, 0), 0), STF_EACH_OUT(uint32_t, flux)),
         { *flux = STF_AT(u, i, j) * STF_AT(u, i - 1, j); });
STF_LOOP(balance, (i, j), (STF_NEAR(uint32_t, flux, (0, 1), 0), STF_EACH_INOUT(uint32_t, total)),
         { *total += STF_AT(flux, i + 1, j) - 3 * STF_AT(flux, i, j); });
STF_LOOP(mirror, (i, j), (STF_NEAR(uint32_t, u, 0, (1, 1)), STF_EACH_OUT(uint32_t, edge)),
         { *edge = ~STF_AT(u, i, j + 1); });
STF_LOOP(excite, (i, j), (STF_SCALAR(int64_t, step), STF_EACH_INOUT(uint32_t, u)),
         { *u += (uint32_t)(step * step + 1); });
STF_LOOP(total_of, (i, j), (STF_EACH_IN(uint32_t, u), STF_ANY(bool, has_any)),
         { *has_any |= u != 0; });

struct fields {
    stf_data of[FIELDS];
    stf_box inside;
    int64_t count;
};

typedef void program(stf_context *ctx, const struct fields *fields);

static stf_data make_field(stf_context *ctx) {
    return stf_data_create_shape(ctx, stf_shape_2d(NX, NY, sizeof(uint32_t)));
}

static struct fields make_fields(stf_context *ctx, int64_t count) {
    struct fields fields = {.inside = stf_box_2d(1, NX - 1, 1, NY - 1), .count = count};
    for (uint32_t n = 0; n < FIELDS; n++) {
        stf_view view;
        fields.of[n] = make_field(ctx);
        assert_ok(ctx, stf_data_acquire(ctx, stf_out(fields.of[n]), &view));
        for (uint32_t i = 0; i < CELLS; i++)
            ((uint32_t *)view.ptr)[i] = (i + 77 * n) * 2654435761U >> 7;
        assert_ok(ctx, stf_data_release(ctx, fields.of[n]));
    }
    return fields;
}

static void assert_same(stf_context *ctx, const struct fields *a, const struct fields *b) {
    static uint32_t found[CELLS], expected[CELLS];
    for (int n = 0; n < FIELDS; n++) {
        READ(ctx, a->of[n], found);
        READ(ctx, b->of[n], expected);
        assert_memory_equal(found, expected, sizeof found);
        assert_ok(ctx, stf_data_destroy(ctx, a->of[n]));
        assert_ok(ctx, stf_data_destroy(ctx, b->of[n]));
    }
}

/* Returns how many loops joined stencil kernels. */
static uint64_t compare(stf_context *ctx, program *record, int64_t count) {
    const uint64_t before = counters_of(ctx).stencil_loops;
    const struct fields fused = make_fields(ctx, count), plain = make_fields(ctx, count);
    record(ctx, &fused);
    assert_ok(ctx, stf_submit(ctx));
    enter_host(ctx);
    record(ctx, &plain);
    assert_ok(ctx, leave_host(ctx, STF_OK));
    assert_same(ctx, &fused, &plain);
    assert_int_equal(counters_of(ctx).unfusable_epochs, 0);
    return counters_of(ctx).stencil_loops - before;
}

static void assert_fused(stf_context *ctx, program *record, int64_t count, uint64_t loops) {
    assert_int_equal(compare(ctx, record, count), world_has_cuda() ? loops : 0);
}

static void assert_explained(struct fixture *f, const char *part) {
    const char *text = explanation_of(f);
    if (world_has_cuda())
        assert_contains(text, part);
}

static void record_fluxes(stf_context *ctx, const struct fields *x) {
    const stf_data flux = x->count ? make_field(ctx) : x->of[2];
    RUN(ctx, faces, stf_box_2d(1, NX, 1, NY - 1), x->of[0], flux);
    RUN(ctx, balance, x->inside, flux, x->of[1]);
    if (x->count)
        assert_ok(ctx, stf_data_destroy(ctx, flux));
}

static void a_producer_fuses_whether_or_not_its_output_outlives_the_epoch(void **state) {
    stf_context *ctx = create_explained_context(*state, 0);
    assert_fused(ctx, record_fluxes, false, 1);
    assert_int_equal(counters_of(ctx).register_temporaries, 0);
    assert_fused(ctx, record_fluxes, true, 1);
    assert_int_equal(counters_of(ctx).register_temporaries, world_has_cuda());
    assert_explained(*state, "stencil: one pass over memory runs these loops");
}

STF_LOOP(square, (i, j), (STF_EACH_IN(uint32_t, u), STF_EACH_OUT(uint32_t, next)),
         { *next = u * u; });

static void record_pipeline(stf_context *ctx, const struct fields *x) {
    const stf_data smooth = make_field(ctx), squares = make_field(ctx);
    RUN(ctx, sweep, x->inside, x->of[0], smooth);
    RUN(ctx, square, x->inside, smooth, squares);
    RUN(ctx, sweep, stf_interior(x->inside, 1), squares, x->of[1]);
    assert_ok(ctx, stf_data_destroy(ctx, smooth));
    assert_ok(ctx, stf_data_destroy(ctx, squares));
}

static void a_plain_loop_links_the_stencils_on_each_side_of_it(void **state) {
    assert_fused(fixture_create_context(*state, NULL), record_pipeline, 0, 2);
}

static void record_repeat(stf_context *ctx, const struct fields *x) {
    stf_repeat(ctx, x->count) {
        RUN(ctx, sweep, x->inside, x->of[0], x->of[1]);
        RUN(ctx, sweep, x->inside, x->of[1], x->of[0]);
    }
}

static void a_repeat_is_one_kernel_for_any_count(void **state) {
    static const int64_t counts[] = {0, 1, 2, 3, 5, 7, 13};
    stf_context *ctx = create_explained_context(*state, 0);
    for (size_t n = 0; n < COUNT_OF(counts); n++)
        assert_fused(ctx, record_repeat, counts[n], 2);
    assert_explained(*state, "one pass over memory runs up to ");
    if (world_has_cuda()) /* one epoch on the device, and one on the host */
        assert_int_equal(counters_of(ctx).misses, 2);
}

static void record_written_out(stf_context *ctx, const struct fields *x) {
    for (int64_t n = 0; n < x->count; n++)
        RUN(ctx, sweep, x->inside, x->of[n % 2], x->of[1 - n % 2]);
}

static void sweeps_that_are_written_out_fuse(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    assert_true(compare(ctx, record_written_out, 13) >= (world_has_cuda() ? 7 : 0));
}

static void two_sweeps_alone_would_leave_their_input_hidden(void **state) {
    stf_context *ctx = create_explained_context(*state, 0);
    assert_fused(ctx, record_written_out, 2, 0);
    assert_explained(*state, "'u' of task 1 would be left in a second allocation");
}

static void record_wave(stf_context *ctx, const struct fields *x) {
    const stf_data step = stf_data_scalar(ctx, sizeof(int64_t));
    stf_repeat_indexed(ctx, x->count, step) {
        RUN(ctx, faces, stf_box_2d(1, NX, 0, NY), x->of[0], x->of[1]);
        RUN(ctx, balance, x->inside, x->of[1], x->of[0]);
        RUN(ctx, excite, stf_box_2d(30, 31, 20, 21), step, x->of[0]);
        RUN(ctx, mirror, stf_range_2d(NX, 1), x->of[0], x->of[0]);
    }
    RUN(ctx, excite, x->inside, step, x->of[2]);
    assert_ok(ctx, stf_data_destroy(ctx, step));
}

/* One iteration takes a second pass, which only brings the field back. */
static void a_source_and_a_boundary_are_stages_like_any_other(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    for (int64_t count = 0; count < 12; count = 2 * count + 1)
        assert_fused(ctx, record_wave, count, 4);
}

static void record_converging(stf_context *ctx, const struct fields *x) {
    const stf_data goes_on = stf_data_scalar(ctx, sizeof(bool));
    RUN(ctx, total_of, x->inside, x->of[0], goes_on);
    stf_while(ctx, goes_on, 2) {
        record_repeat(ctx, x);
        RUN(ctx, total_of, x->inside, x->of[0], goes_on);
    }
    assert_ok(ctx, stf_data_destroy(ctx, goes_on));
}

static void a_test_every_so_many_sweeps_does_not_stand_in_the_way(void **state) {
    assert_fused(fixture_create_context(*state, NULL), record_converging, 3, 2);
}

static void record_obstacle(stf_context *ctx, const struct fields *x) {
    RUN(ctx, sweep, x->inside, x->of[0], x->of[1]);
    if (x->count == 0)
        RUN(ctx, undeclared, x->inside, x->of[1], x->of[2]);
    else if (x->count == 1)
        RUN(ctx, through_pointer, x->inside, x->of[1], x->of[2]);
    else if (x->count == 2)
        RUN(ctx, counting, x->inside, x->of[1], x->of[2]);
    else
        RUN(ctx, sweep, x->inside, x->of[1], x->of[2]);
}

static void the_explanation_names_what_stands_in_the_way(void **state) {
    static const char *const reasons[] = {"declare how near with STF_NEAR", "through a pointer",
                                          "no point of it can be computed twice",
                                          "the pass 'stencils' is off"};
    for (int64_t n = 0; n < (int64_t)COUNT_OF(reasons); n++) {
        assert_fused(create_explained_context(*state, n == 3 ? STF_PASS_STENCILS : 0),
                     record_obstacle, n, 0);
        assert_explained(*state, reasons[n]);
    }
}

static void record_beyond(stf_context *ctx, const struct fields *x) {
    RUN(ctx, sweep, x->inside, x->of[0], x->of[1]);
    RUN(ctx, beyond, x->inside, (int)x->count, x->of[1], x->of[2]);
}

static void a_read_beyond_the_declaration_stays_within_it(void **state) {
    static uint32_t read[NY][NX], found[NY][NX];
    stf_context *ctx = fixture_create_context(*state, NULL);
    assert_fused(ctx, record_beyond, 1, 1);
    const struct fields x = make_fields(ctx, 1 << 24);
    record_beyond(ctx, &x);
    READ(ctx, x.of[1], read);
    READ(ctx, x.of[2], found);
    assert_int_equal(counters_of(ctx).stencil_loops, world_has_cuda() ? 2 : 0);
    for (int j = 1; j < NY - 1; j++) {
        for (int i = 1; i < NX - 1; i++) {
            bool is_near = false;
            for (int n = 0; n < 9; n++)
                is_near |= found[j][i] == read[j + n / 3 - 1][i + n % 3 - 1];
            assert_true(is_near);
        }
    }
}

static void sweeps_run_unfused_if_the_second_allocation_does_not_fit(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    const struct fields capped = make_fields(ctx, 5);
    RUN(ctx, sweep, capped.inside, capped.of[0], capped.of[1]);
    assert_ok(ctx, stf_wait(ctx));
    assert_ok(ctx, stf_memory_cap(ctx, counters_of(ctx).device_bytes + CELLS));
    record_repeat(ctx, &capped);
    assert_ok(ctx, stf_wait(ctx));
    assert_int_equal(counters_of(ctx).stencil_loops, 0);

    assert_ok(ctx, stf_memory_cap(ctx, 0));
    const struct fields roomy = make_fields(ctx, 5);
    record_repeat(ctx, &roomy);
    assert_same(ctx, &capped, &roomy);
    assert_int_equal(counters_of(ctx).stencil_loops, world_has_cuda() ? 2 : 0);
}

/* The task between the two kernels takes the whole window, while the first field is hidden. */
static void a_second_allocation_spills_like_any_temporary(void **state) {
    if (!world_has_cuda())
        skip();
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.dot = path_of("run.dot"),
                                                                .trace = path_of("run.json"),
                                                                .summary = path_of("run.txt")}));
    const struct fields capped = make_fields(ctx, 2), roomy = make_fields(ctx, 2);
    const size_t room = 4 * sizeof(uint32_t[CELLS]);
    const stf_data large = stf_data_create(ctx, room - 512, 1);
    record_written_out(ctx, &capped);
    assert_ok(ctx, stf_memory_cap(ctx, counters_of(ctx).device_bytes + room));
    assert_ok(ctx, stf_fill(ctx, large, stf_value(char, 0)));
    record_written_out(ctx, &capped);
    assert_ok(ctx, stf_submit(ctx));
    assert_int_equal(counters_of(ctx).stencil_loops, 2);
    assert_ok(ctx, stf_watch_configure(ctx, NULL));
    assert_contains(read_report(f, "run.dot"), "copy a stencil's second allocation to host");
    assert_contains(read_report(f, "run.txt"), "a stencil's second allocation");

    assert_ok(ctx, stf_memory_cap(ctx, 0));
    record_written_out(ctx, &roomy);
    record_written_out(ctx, &roomy);
    assert_same(ctx, &capped, &roomy);
}

STF_LOOP_USING(shifted, (stf_strict), (i), (STF_NEAR(double, x, (1, 1)), STF_EACH_OUT(double, y)),
               { *y = STF_AT(x, i + 1); });
STF_LOOP_USING(divide, (stf_strict), (i),
               (STF_VALUE(double, by), STF_NEAR(double, x, (-1, -1)), STF_EACH_OUT(double, y),
                STF_EACH_OUT(double, z)),
               {
                   *y = STF_AT(x, i - 1) / by;
                   *z = STF_AT(x, i - 1) / 1.4;
               });

static void assert_same_real(double found, double expected) {
    if (isnan(expected))
        assert_true(isnan(found));
    else
        assert_memory_equal(&found, &expected, sizeof found);
}

/* Dividends have every exponent, or give quotients that lie nearly halfway between two doubles. */
static void quotients_that_share_a_reciprocal_are_correctly_rounded(void **state) {
    static const double divisors[] = {
        3, -49, 0.1, 0x1.fffffffffffffp0, 0x1.3p-99, 0x1.7p99, 0x1p-1070, 1e308, 0, INFINITY, NAN};
    static const double specials[] = {0, -0.0, INFINITY, -INFINITY, NAN, 0x1p-1074};
    static double x[CELLS], y[CELLS], z[CELLS];
    const stf_box inside = stf_box_1d(1, CELLS - 1);
    stf_context *ctx = fixture_create_context(*state, NULL);
    for (size_t n = 0; n < COUNT_OF(divisors); n++) {
        for (int i = 0; i < CELLS; i++) {
            const double near = 1 + sin(i) * sin(i);
            x[i] = i < 2100 ? ldexp(i % 2 ? near : -near, i - 1076)
                            : fma(near, divisors[n], divisors[n] * 0x1p-53);
        }
        memcpy(x + 2, specials, sizeof specials);
        const stf_data data[] = {
            stf_data_wrap(ctx, x, CELLS, sizeof *x), stf_data_create(ctx, CELLS, sizeof *x),
            stf_data_wrap(ctx, y, CELLS, sizeof *y), stf_data_wrap(ctx, z, CELLS, sizeof *z)};
        RUN(ctx, shifted, stf_range(CELLS - 1), data[0], data[1]);
        RUN(ctx, divide, inside, divisors[n], data[1], data[2], data[3]);
        for (size_t k = 0; k < COUNT_OF(data); k++)
            assert_ok(ctx, stf_data_destroy(ctx, data[k]));
        for (int i = 1; i < CELLS - 1; i++) {
            assert_same_real(y[i], x[i] / divisors[n]);
            assert_same_real(z[i], x[i] / 1.4);
        }
    }
    assert_int_equal(counters_of(ctx).stencil_loops, world_has_cuda() ? COUNT_OF(divisors) : 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_producer_fuses_whether_or_not_its_output_outlives_the_epoch),
        BARE_TEST(a_plain_loop_links_the_stencils_on_each_side_of_it),
        FOLDER_TEST(a_repeat_is_one_kernel_for_any_count),
        BARE_TEST(sweeps_that_are_written_out_fuse),
        FOLDER_TEST(two_sweeps_alone_would_leave_their_input_hidden),
        BARE_TEST(a_source_and_a_boundary_are_stages_like_any_other),
        BARE_TEST(a_test_every_so_many_sweeps_does_not_stand_in_the_way),
        FOLDER_TEST(the_explanation_names_what_stands_in_the_way),
        BARE_TEST(a_read_beyond_the_declaration_stays_within_it),
        BARE_TEST(sweeps_run_unfused_if_the_second_allocation_does_not_fit),
        FOLDER_TEST(a_second_allocation_spills_like_any_temporary),
        BARE_TEST(quotients_that_share_a_reciprocal_are_correctly_rounded),
    };
    RUN_SUITE(argc, argv, tests);
}
