/* STF_NEAR, STF_POINT_OUT and STF_POINT_INOUT, and helpers that take arrays, one loop at a time. */
#include "fields.h"
#include "loops.h"
#include "support/places.h"

#include <string.h>

#define FORMULA(name, value)                                                                       \
    static int64_t name(int64_t i, int64_t j, int64_t k, int64_t l) {                              \
        (void)i, (void)j, (void)k, (void)l;                                                        \
        return value;                                                                              \
    }

static stf_context *context_of(void **state) {
    return ((struct fixture *)*state)->ctx;
}

/* Ranks, orders and origins. */

STF_LOOP(line, (i), (STF_NEAR(int64_t, u, 127), STF_EACH_OUT(int64_t, out)),
         { *out = STF_AT(u, i - 127) + 2 * STF_AT(u, i) + 3 * STF_AT(u, i + 127); });
FORMULA(of_line,
        initial(i - 127, 0, 0, 0) + 2 * initial(i, 0, 0, 0) + 3 * initial(i + 127, 0, 0, 0))

STF_LOOP(plane, (i, j), (STF_NEAR(int64_t, u, (-2, 1), (0, 3)), STF_POINT_OUT(int64_t, out)), {
    STF_AT(out, i, j) = STF_AT(u, i - 2, j) + 2 * STF_AT(u, i + 1, j + 3) + 3 * STF_AT(u, i, j + 1);
});
FORMULA(of_plane,
        initial(i - 2, j, 0, 0) + 2 * initial(i + 1, j + 3, 0, 0) + 3 * initial(i, j + 1, 0, 0))

STF_LOOP(cube, (i, j, k),
         (STF_NEAR(int64_t, u, 1, (1, 1), (-2, -1)), STF_POINT_INOUT(int64_t, out)), {
             for (int a = -1; a <= 1; a += 2)
                 STF_AT(out, i, j, k) += (2 + a) * STF_AT(u, i + a, j + 1, k - 1 - (a > 0));
         });
FORMULA(of_cube,
        initial(i, j, k, 0) + initial(i - 1, j + 1, k - 1, 0) + 3 * initial(i + 1, j + 1, k - 2, 0))

STF_LOOP(lattice, (i, j, k, l), (STF_NEAR(int64_t, u, 1, 0, (0, 1), 1), STF_EACH_OUT(int64_t, out)),
         { *out = STF_AT(u, i - 1, j, k + 1, l + 1) - STF_AT(u, i + 1, j, k, l - 1); });
FORMULA(of_lattice, initial(i - 1, j, k + 1, l + 1) - initial(i + 1, j, k, l - 1))

/* Each input has just the elements that the loop reads. */
static void check_ranks(stf_context *ctx, int64_t o, bool is_reversed) {
    stf_box box = stf_box_1d(o, o + 300);
    stf_data out = create_field(ctx, stf_interior(box, -1), "0");
    RUN(ctx, line, box, create_field(ctx, stf_box_1d(o - 127, o + 427), "0"), out);
    assert_field(ctx, out, box, of_line);

    const char *order = is_reversed ? "10" : "01";
    box = stf_box_2d(o, o + 37, -o, 9 - o);
    out = create_field(ctx, stf_interior(box, -1), order);
    RUN(ctx, plane, box, create_field(ctx, stf_box_2d(o - 2, o + 38, -o, 12 - o), order), out);
    assert_field(ctx, out, box, of_plane);

    order = is_reversed ? "210" : "012";
    box = stf_box_3d(0, 7, o, o + 5, 2, 6);
    out = create_field(ctx, stf_interior(box, -1), order);
    RUN(ctx, cube, box, create_field(ctx, stf_box_3d(-1, 8, o + 1, o + 6, 0, 5), order), out);
    assert_field(ctx, out, box, of_cube);

    order = is_reversed ? "3210" : "0123";
    box = stf_box_4d(0, 3, 0, 2, 0, 4, o, o + 3);
    out = create_field(ctx, box, order);
    RUN(ctx, lattice, box, create_field(ctx, stf_box_4d(-1, 4, 0, 2, 0, 5, o - 1, o + 4), order),
        out);
    assert_field(ctx, out, box, of_lattice);
}

static void every_rank_reads_its_neighbours_in_either_order(void **state) {
    check_ranks(context_of(state), 0, false);
    check_ranks(context_of(state), -5, true);
}

static void indices_may_need_64_bits(void **state) {
    check_ranks(context_of(state), INT64_C(1) << 40, false);
}

static void the_host_place_runs_stencils(void **state) {
    stf_context *ctx = context_of(state);
    stf_on(ctx, stf_place_host()) check_ranks(ctx, 3, true);
}

/* The tile of 8 by 8 at (a, b), with the indices that it has in the field. */
static stf_data tile_of(stf_context *ctx, stf_tiles tiles, int64_t a, int64_t b) {
    const stf_data tile = stf_tile(ctx, tiles, (size_t)a, (size_t)b, 0, 0);
    assert_ok(ctx, stf_data_set_origin(ctx, tile, 8 * a, 8 * b, 0, 0));
    return tile;
}

static void a_tile_must_hold_the_neighbourhood_itself(void **state) {
    stf_context *ctx = context_of(state);
    const stf_data u = create_field(ctx, stf_range_2d(24, 16), "01");
    const stf_data out = create_field(ctx, stf_range_2d(24, 16), "10");
    const stf_data from = tile_of(ctx, stf_data_split(ctx, u, 8, 8, 0, 0), 1, 1);
    const stf_data to = tile_of(ctx, stf_data_split(ctx, out, 8, 8, 0, 0), 1, 1);
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "its neighbourhood", plane,
                       stf_box_2d(9, 15, 8, 13), from, to);
    RUN(ctx, plane, stf_box_2d(10, 15, 8, 13), from, to);
    assert_field(ctx, out, stf_box_2d(10, 15, 8, 13), of_plane);
}

/* Elements with parts. */

STF_DEFINITIONS(
    cells, typedef struct {
        int32_t mass;
        double speed[2];
    } cell;);
STF_LOOP_USING(drift, (cells), (i), (STF_NEAR(cell, q, 1), STF_POINT_OUT(cell, out)), {
    cell own = STF_AT(q, i - 1);
    own.speed[1] += STF_AT(q, i + 1).speed[0] * STF_AT(q, i).mass;
    STF_AT(out, i) = own;
});

static void elements_may_be_structs(void **state) {
    enum { COUNT = 40 };
    struct fixture *f = *state;
    cell *q = fixture_alloc(f, MEMORY_PAGEABLE, COUNT * sizeof *q);
    for (int n = 0; n < COUNT; n++)
        q[n] = (cell){n, {n * n, -n}};
    const stf_data out = stf_data_create(f->ctx, COUNT - 2, sizeof *q);
    assert_ok(f->ctx, stf_data_set_origin(f->ctx, out, 1, 0, 0, 0));
    RUN(f->ctx, drift, stf_box_1d(1, COUNT - 1), stf_data_wrap(f->ctx, q, COUNT, sizeof *q), out);
    cell found[COUNT - 2];
    READ(f->ctx, out, found);
    for (int n = 1; n < COUNT - 1; n++) {
        assert_int_equal(found[n - 1].mass, n - 1);
        assert_true(found[n - 1].speed[0] == (n - 1) * (n - 1));
        assert_true(found[n - 1].speed[1] == 1 - n + (n + 1) * (n + 1) * n);
    }
}

STF_LOOP(fluxes, (i, j), (STF_NEAR(int64_t, q, (-1, 0), (0, 1)), STF_POINT_OUT(int64_t, flux)), {
    for (int64_t v = 0; v < STF_EXTENT(flux, 2); v++)
        STF_AT(flux, i, j, v) = STF_AT(q, i - 1, j, v) - 2 * STF_AT(q, i, j + 1, 2 - v);
});
FORMULA(of_fluxes, initial(i - 1, j, k, 0) - 2 * initial(i, j + 1, 2 - k, 0))

STF_LOOP(transposes, (i), (STF_NEAR(int64_t, m, (1, 1)), STF_POINT_OUT(int64_t, out)), {
    for (int a = 0; a < 2; a++)
        for (int b = 0; b < 3; b++)
            STF_AT(out, i, a, b) = STF_AT(m, i + 1, b, a);
});
FORMULA(of_transposes, initial(i + 1, k, j, 0))

static void check_further_indices(stf_context *ctx) {
    static const char *const orders[] = {"012", "201", "210"};
    for (size_t n = 0; n < COUNT_OF(orders); n++) {
        const stf_data q = create_field(ctx, stf_box_3d(-1, 10, 0, 8, 0, 3), orders[n]);
        const stf_data flux = create_field(ctx, stf_box_3d(-1, 11, 0, 7, 0, 3), orders[n]);
        RUN(ctx, fluxes, stf_range_2d(10, 7), q, flux);
        assert_field(ctx, flux, stf_range_2d(10, 7), of_fluxes);
    }
    const stf_data out = create_field(ctx, stf_range_3d(9, 2, 3), "012");
    RUN(ctx, transposes, stf_range(9), create_field(ctx, stf_range_3d(10, 3, 2), "120"), out);
    assert_field(ctx, out, stf_range(9), of_transposes);
}

static void further_indices_may_lie_anywhere_in_memory(void **state) {
    check_further_indices(context_of(state));
}

static void a_grid_cuts_the_outputs_and_shares_the_input(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    stf_on(ctx, stf_place_blocked()) check_ranks(ctx, -5, true);
    stf_on(ctx, stf_place_tiled(4, 3, 0, 0)) check_further_indices(ctx);
}

STF_LOOP(variation, (i, j),
         (STF_NEAR(int64_t, u, (0, 1), 0), STF_SUM(int64_t, sum), STF_MAX(int64_t, top)), {
             const int64_t step = STF_AT(u, i + 1, j) - STF_AT(u, i, j);
             *sum += step;
             *top = step > *top ? step : *top;
         });

static void a_stencil_may_reduce(void **state) {
    stf_context *ctx = context_of(state);
    const stf_data sum = stf_data_scalar(ctx, sizeof(int64_t));
    const stf_data top = stf_data_scalar(ctx, sizeof(int64_t));
    RUN(ctx, variation, stf_range_2d(99, 70), create_field(ctx, stf_range_2d(100, 70), "01"), sum,
        top);
    int64_t ends = 0;
    int64_t steepest = INT64_MIN;
    for (int64_t j = 0; j < 70; j++) {
        ends += initial(99, j, 0, 0) - initial(0, j, 0, 0);
        for (int64_t i = 0; i < 99; i++)
            if (initial(i + 1, j, 0, 0) - initial(i, j, 0, 0) > steepest)
                steepest = initial(i + 1, j, 0, 0) - initial(i, j, 0, 0);
    }
    assert_int_equal(read_int64(ctx, sum), ends);
    assert_int_equal(read_int64(ctx, top), steepest);
}

/* Helpers. */

/* clang-format off */
STF_DEFINITIONS(differences,
    static inline int64_t slope(STF_ARRAY_PARAM(const int64_t, f), int64_t i, int64_t j) {
        return STF_AT(f, i + 1, j) - STF_AT(f, i, j);
    }
    static inline int64_t curve(STF_ARRAY_PARAM(const int64_t, g), int64_t i, int64_t j) {
        return slope(STF_ARRAY_ARG(g), i, j) - slope(STF_ARRAY_ARG(g), i - 1, j) + STF_EXTENT(g, 1);
    }
    static inline void add(int64_t term, STF_ARRAY_PARAM(int64_t, to), int64_t i, int64_t j) {
        STF_AT(to, i, j) += term;
    });
/* clang-format on */

#define ADD_CURVES                                                                                 \
    add(curve(STF_ARRAY_ARG(u), i, j) + 2 * slope(STF_ARRAY_ARG(w), i, j), STF_ARRAY_ARG(out), i, j)

STF_LOOP_USING(curves, (differences), (i, j),
               (STF_NEAR(int64_t, u, 1, 0), STF_IN(int64_t, w), STF_POINT_INOUT(int64_t, out)),
               { ADD_CURVES; });
STF_LAUNCH_USING(launched_curves, (differences),
                 (STF_VALUE(int64_t, o), STF_IN(int64_t, u), STF_IN(int64_t, w),
                  STF_INOUT(int64_t, out)),
                 {
                     STF_FOR(i, STF_CYCLIC(STF_GRID, stf_span_of(o, o + 20)))
                     for (int64_t j = 0; j < 6; j++)
                         ADD_CURVES;
                 });
FORMULA(of_curves,
        3 * initial(i + 1, j, 0, 0) - 3 * initial(i, j, 0, 0) + initial(i - 1, j, 0, 0) + 6)

static void helpers_take_near_point_and_whole_arrays(void **state) {
    stf_context *ctx = context_of(state);
    static const int64_t origins[] = {-7, INT64_C(1) << 35};
    for (size_t n = 0; n < COUNT_OF(origins); n++) {
        const int64_t o = origins[n];
        const stf_box box = stf_box_2d(o, o + 20, 0, 6);
        const stf_box all = stf_box_2d(o - 1, o + 21, 0, 6);
        const stf_data u = create_field(ctx, all, "01");
        const stf_data w = create_field(ctx, all, "10");
        const stf_data out[] = {create_field(ctx, all, "01"), create_field(ctx, all, "01")};
        RUN(ctx, curves, box, u, w, out[0]);
        RUN(ctx, launched_curves, stf_widths_of(2, 8, 0), o, u, w, out[1]);
        assert_field(ctx, out[0], box, of_curves);
        assert_field(ctx, out[1], box, of_curves);
    }
}

/* Loops from text. */

struct text_loop {
    stf_param params[2];
    stf_loop_source source;
};

static void write_plane(struct text_loop *text) {
    static const stf_definitions helper = {
        .name = "helper",
        .text = "#define U(a, b) STF_AT(u, i + (a), j + (b))\n"
                "static int64_t left(STF_ARRAY_PARAM(const int64_t, f), int64_t i, int64_t j) {\n"
                "    return STF_AT(f, i - 2, j);\n"
                "}\n"};
    static const stf_definitions *const groups[] = {&helper};
    *text = (struct text_loop){
        {{.kind = STF_PARAM_NEAR,
          .type = "int64_t",
          .name = "u",
          .size = 8,
          .reserved = {STF_REACH((-2, 1), (0, 3))}},
         {.kind = STF_PARAM_POINT_OUT, .type = "int64_t", .name = "out", .size = 8}},
        {.site = STF_HERE("plane"),
         .indices = "i, j",
         .params = text->params,
         .param_count = 2,
         .body = "STF_AT(out, i, j) = left(STF_ARRAY_ARG(u), i, j) + 2 * U(1, 3) + 3 * U(0, 1);",
         .definitions = groups,
         .definition_count = 1}};
}

static void a_loop_from_text_has_a_reach(void **state) {
    stf_context *ctx = context_of(state);
    struct text_loop text;
    write_plane(&text);
    stf_loop_params params = {.box = stf_range_2d(11, 5)};
    assert_ok(ctx, stf_loop_create(ctx, &text.source, &params.loop));
    memset(&text, 0, sizeof text);
    assert_ok(ctx, stf_loop_check(ctx, params.loop));
    require_cuda();
    const stf_data u = create_field(ctx, stf_box_2d(-2, 12, 0, 8), "10");
    const stf_data out = create_field(ctx, stf_range_2d(12, 6), "01");
    const stf_arg args[] = {stf_in(u), stf_out(out)};
    assert_ok(ctx, stf_record_loop(ctx, &params, args, 2));
    assert_field(ctx, out, params.box, of_plane);
    params.box.upper[1]++;
    assert_status(ctx, stf_record_loop(ctx, &params, args, 2), STF_ERROR_SIGNATURE);
    assert_status(ctx, stf_submit(ctx), STF_ERROR_SIGNATURE);
}

static void a_bad_reach_is_refused(void **state) {
    stf_context *ctx = context_of(state);
    static const struct {
        unsigned param, d;
        int8_t lowest, highest;
        const char *indices, *message;
    } cases[] = {
        {0, 1, 1, 0, "i, j", "parameter 1: its reach along index 2 must rise"},
        {0, 0, -128, 0, "i, j", "must rise within -127 to 127"},
        {0, 2, 0, 1, "i, j", "along index 3, which the loop lacks"},
        {1, 0, -1, 0, "i, j", "parameter 2: "},
        {0, 0, 0, 0, NULL, "a launch has no indices"},
    };
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        struct text_loop text;
        write_plane(&text);
        text.source.indices = cases[n].indices;
        const int8_t pair[] = {cases[n].lowest, cases[n].highest};
        memcpy((char *)text.params[cases[n].param].reserved + sizeof pair * cases[n].d, pair,
               sizeof pair);
        const stf_loop *loop = NULL;
        assert_status(ctx, stf_loop_create(ctx, &text.source, &loop), STF_ERROR_INVALID_ARGUMENT);
        assert_message(ctx, cases[n].message);
    }
}

/* Mistakes. */

static void data_that_lack_a_side_are_refused_by_name(void **state) {
    stf_context *ctx = context_of(state);
    const stf_box box = stf_range_2d(6, 5);
    const stf_data out = create_field(ctx, box, "01");
    const struct {
        stf_box indices;
        const char *message;
    } cases[] = {
        {stf_box_2d(-1, 7, 0, 8),
         "dimension 0 it has 8 elements from -1, and the loop reads 9 from -2"},
        {stf_box_2d(-2, 6, 0, 8),
         "dimension 0 it has 8 elements from -2, and the loop reads 9 from -2"},
        {stf_box_2d(-2, 7, 1, 8),
         "dimension 1 it has 7 elements from 1, and the loop reads 8 from 0"},
        {stf_box_2d(-2, 7, 0, 7),
         "dimension 1 it has 7 elements from 0, and the loop reads 8 from 0"},
        {stf_box_3d(-2, 7, 0, 8, 1, 3), "from 1 along dimension 2, but a further index must"},
        {stf_box_1d(-2, 7), "it has rank 1, and the loop has rank 2"},
    };
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        const stf_data u = create_field(ctx, cases[n].indices, "012");
        assert_ok(ctx, stf_data_set_label(ctx, u, "small"));
        assert_status(ctx, stf_run(ctx, plane, box, u, out), STF_ERROR_SIGNATURE);
        assert_message(ctx, cases[n].message);
        assert_message(ctx, "argument 1 'u': data 'small'");
        assert_status(ctx, stf_submit(ctx), STF_ERROR_SIGNATURE);
    }
    const stf_data large = create_field(ctx, stf_interior(box, -5), "01");
    assert_run_refused(ctx, STF_ERROR_SIGNATURE, "argument 2 'out'", plane, stf_range_2d(7, 5),
                       large, out);
    RUN(ctx, plane, stf_box_2d(100, 100, 0, 5), large, out);
    assert_field(ctx, out, box, initial);
}

static void only_a_point_output_may_be_unwritten(void **state) {
    stf_context *ctx = context_of(state);
    const stf_box box = stf_range_3d(2, 2, 2);
    const stf_data written = create_field(ctx, stf_interior(box, -3), "012");
    const stf_data fresh = stf_data_create_shape(ctx, stf_shape_3d(8, 8, 8, sizeof(int64_t)));
    assert_run_refused(ctx, STF_ERROR_NEVER_WRITTEN, "argument 2", cube, box, written, fresh);
    assert_run_refused(ctx, STF_ERROR_NEVER_WRITTEN, "argument 1", cube,
                       stf_box_3d(2, 4, 2, 4, 2, 4), fresh, written);
}

STF_LOOP(stray, (i),
         (STF_VALUE(int64_t, by), STF_VALUE(int64_t, v), STF_NEAR(int64_t, u, (-1, 2)),
          STF_POINT_OUT(int64_t, out)),
         { STF_AT(out, i + by, v) = STF_AT(u, i + by, v); });

static bool is_declared(int64_t value, int64_t i) {
    for (int64_t a = -1; a <= 2; a++)
        if (value == initial(i + a, 0, 0, 0) || value == initial(i + a, 1, 0, 0))
            return true;
    return false;
}

static void check_strays(stf_context *ctx, int64_t o) {
    static const int64_t strays[][2] = {
        {3, 0}, {-2, 1}, {0, 2}, {0, -1}, {1 << 30, 1 << 30}, {-(INT64_C(1) << 50), INT64_MAX}};
    const stf_data u = create_field(ctx, stf_box_2d(o - 5, o + 15, 0, 2), "01");
    for (size_t n = 0; n < COUNT_OF(strays); n++) {
        const stf_data out = create_field(ctx, stf_box_1d(o - 5, o + 15), "0");
        int64_t found[20];
        RUN(ctx, stray, stf_box_1d(o, o + 10), strays[n][0], strays[n][1], u, out);
        READ(ctx, out, found);
        for (int64_t a = -5; a < 15; a++)
            assert_true(a >= 0 && a < 10 ? is_declared(found[a + 5], o + a)
                                         : found[a + 5] == initial(o + a, 0, 0, 0));
    }
}

static void an_access_beyond_the_declaration_stays_within_it(void **state) {
    stf_context *ctx = context_of(state);
    check_strays(ctx, 0);
    check_strays(ctx, INT64_C(1) << 40);
    stf_on(ctx, stf_place_host()) check_strays(ctx, 0);
}

/* Aliases. */

STF_LOOP(wall, (i, j), (STF_NEAR(int64_t, u, (1, 1), 0), STF_EACH_OUT(int64_t, ghost)),
         { *ghost = -STF_AT(u, i + 1, j); });
STF_LOOP(point_wall, (i, j), (STF_NEAR(int64_t, u, (1, 1), 0), STF_POINT_OUT(int64_t, ghost)),
         { STF_AT(ghost, i, j) = -STF_AT(u, i + 1, j); });
FORMULA(of_wall, -initial(i + 1, j, 0, 0))

static void a_boundary_reads_the_datum_that_it_writes(void **state) {
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_place places[] = {stf_place_device(0), stf_place_host(), stf_place_blocked()};
    const stf_box edge = stf_box_2d(7, 8, 0, 8);
    for (size_t p = 0; p < COUNT_OF(places); p++) {
        stf_data u[3];
        for (size_t n = 0; n < COUNT_OF(u); n++)
            u[n] = create_field(ctx, stf_range_2d(16, 8), "01");
        const stf_data left = tile_of(ctx, stf_data_split(ctx, u[2], 8, 8, 0, 0), 0, 0);
        stf_on(ctx, places[p]) {
            RUN(ctx, wall, edge, u[0], u[0]);
            RUN(ctx, point_wall, edge, u[1], u[1]);
            RUN(ctx, point_wall, edge, u[2], left);
        }
        for (size_t n = 0; n < COUNT_OF(u); n++)
            assert_field(ctx, u[n], edge, of_wall);
    }
}

STF_LOOP(negate, (i), (STF_EACH_IN(int64_t, x), STF_POINT_OUT(int64_t, y)), { STF_AT(y, i) = -x; });
STF_LOOP(set_both, (i), (STF_EACH_INOUT(int64_t, a), STF_POINT_OUT(int64_t, b)), {
    STF_AT(b, i) = 1;
    *a += 1;
});
FORMULA(negated, -initial(i, 0, 0, 0))
FORMULA(negated_before, -initial(i - 1, 0, 0, 0))
FORMULA(negated_far_before, -initial(i - 100, 0, 0, 0))
FORMULA(two, 2)

/* All of x, whose element i then has the index i + by. */
static stf_data shifted(stf_context *ctx, stf_data x, int64_t by) {
    const stf_data all = stf_tile(ctx, stf_data_split(ctx, x, 200, 0, 0, 0), 0, 0, 0, 0);
    assert_ok(ctx, stf_data_set_origin(ctx, all, by, 0, 0, 0));
    return all;
}

static void an_input_is_copied_only_if_another_point_writes_it(void **state) {
    stf_context *ctx = context_of(state);
    static const struct {
        int64_t by;
        uint64_t tasks;
        field_formula *formula;
    } cases[] = {{0, 1, negated}, {1, 2, negated_before}, {100, 1, negated_far_before}};
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        const stf_data x = create_field(ctx, stf_range(200), "0");
        RUN(ctx, negate, stf_box_1d(100, 200), shifted(ctx, x, cases[n].by), x);
        assert_int_equal(counters_of(ctx).pending_tasks, cases[n].tasks);
        assert_field(ctx, x, stf_box_1d(100, 200), cases[n].formula);
    }
}

static void outputs_may_meet_only_at_one_point(void **state) {
    stf_context *ctx = context_of(state);
    const stf_data x = create_field(ctx, stf_range(200), "0");
    assert_run_refused(ctx, STF_ERROR_OVERLAP, "other points write as argument 1", set_both,
                       stf_box_1d(1, 200), shifted(ctx, x, 1), x);
    RUN(ctx, set_both, stf_box_1d(1, 200), x, x);
    assert_field(ctx, x, stf_box_1d(1, 200), two);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(every_rank_reads_its_neighbours_in_either_order),
        TEST(indices_may_need_64_bits),
        TEST(the_host_place_runs_stencils),
        TEST(a_tile_must_hold_the_neighbourhood_itself),
        TEST(elements_may_be_structs),
        TEST(further_indices_may_lie_anywhere_in_memory),
        BARE_TEST(a_grid_cuts_the_outputs_and_shares_the_input),
        TEST(a_stencil_may_reduce),
        TEST(helpers_take_near_point_and_whole_arrays),
        TEST(a_loop_from_text_has_a_reach),
        TEST(a_bad_reach_is_refused),
        TEST(data_that_lack_a_side_are_refused_by_name),
        TEST(only_a_point_output_may_be_unwritten),
        TEST(an_access_beyond_the_declaration_stays_within_it),
        BARE_TEST(a_boundary_reads_the_datum_that_it_writes),
        TEST(an_input_is_copied_only_if_another_point_writes_it),
        TEST(outputs_may_meet_only_at_one_point),
    };
    RUN_SUITE(argc, argv, tests);
}
