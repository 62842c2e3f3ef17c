/* Stencils on a grid of devices, which exchange only what they declare. */
#include "whereabouts.h"

enum { WIDTH = 24, HEIGHT = 43, CELLS = WIDTH * HEIGHT, DEVICES = 4, BELOW = 2, ABOVE = 1 };

STF_LOOP(start, (i, j), (STF_VALUE(int, width), STF_EACH_OUT(uint32_t, u)),
         { *u = (uint32_t)(i + width * j); });
STF_LOOP(sweep, (i, j), (STF_NEAR(uint32_t, u, 1, (-2, 1)), STF_EACH_OUT(uint32_t, v)), {
    *v = STF_AT(u, i - 1, j - 2) + 3 * STF_AT(u, i + 1, j + 1) + 5 * STF_AT(u, i, j) +
         (uint32_t)STF_EXTENT(u, 1);
});
STF_LOOP(top, (i, j), (STF_NEAR(uint32_t, u, 0, (-1, -1)), STF_POINT_OUT(uint32_t, edge)),
         { STF_AT(edge, i, j) = STF_AT(u, i, j - 1) + (uint32_t)STF_EXTENT(edge, 0); });
STF_LOOP(raw, (i), (STF_NEAR(uint32_t, u, 1), STF_EACH_OUT(uint32_t, v)),
         { *v = u[i - 1] + u[i + 1]; });

struct plate {
    stf_data data[2];
    uint32_t model[2][HEIGHT][WIDTH];
};

static void begin(stf_context *ctx, struct plate *plate) {
    for (int k = 0; k < 2; k++) {
        plate->data[k] = stf_data_create_shape(ctx, stf_shape_2d(WIDTH, HEIGHT, WORD));
        assert_ok(ctx, stf_run(ctx, start, stf_range_2d(WIDTH, HEIGHT), WIDTH, plate->data[k]));
        for (int cell = 0; cell < CELLS; cell++)
            plate->model[k][cell / WIDTH][cell % WIDTH] = (uint32_t)cell;
    }
}

static void sweep_from(stf_context *ctx, struct plate *plate, int k) {
    uint32_t(*u)[WIDTH] = plate->model[k];
    assert_ok(ctx, stf_run(ctx, sweep, stf_box_2d(1, WIDTH - 1, BELOW, HEIGHT - ABOVE),
                           plate->data[k], plate->data[!k]));
    for (int j = BELOW; j < HEIGHT - ABOVE; j++)
        for (int i = 1; i < WIDTH - 1; i++)
            plate->model[!k][j][i] = u[j - 2][i - 1] + 3 * u[j + 1][i + 1] + 5 * u[j][i] + HEIGHT;
}

static void check(stf_context *ctx, const struct plate *plate) {
    for (int k = 0; k < 2; k++) {
        uint32_t found[CELLS];
        assert_ok(ctx, stf_data_read(ctx, plate->data[k], found, sizeof found));
        assert_memory_equal(found, plate->model[k], sizeof found);
    }
}

/* Between parts along the last index. The plate's edges never change, so move only once. */
static void only_the_declared_rows_move(void **state) {
    static const struct {
        size_t run;
        unsigned borders;
    } cases[] = {{0, DEVICES - 1}, {5, 7}};
    static struct plate plate;
    for (unsigned run = 0; run < 2 * COUNT_OF(cases); run++) {
        const bool peers = run % 2;
        stf_context *ctx = create_with_devices(*state, DEVICES, peers);
        stf_counters before = {0};
        stf_on(ctx,
               cases[run / 2].run ? stf_place_cyclic(cases[run / 2].run) : stf_place_blocked()) {
            begin(ctx, &plate);
            for (int epoch = 0; epoch < 4; epoch++) {
                before = counters_of(ctx);
                sweep_from(ctx, &plate, 0);
                sweep_from(ctx, &plate, 1);
                assert_true(submit_hits(ctx) || epoch < 2);
            }
        }
        const size_t bytes = WORD * 2 * cases[run / 2].borders * (BELOW + ABOVE) * (WIDTH - 2);
        const stf_counters after = counters_of(ctx);
        assert_int_equal(after.peer_bytes - before.peer_bytes,
                         world_has_cuda() && peers ? bytes : 0);
        assert_int_equal(after.staged_bytes - before.staged_bytes,
                         world_has_cuda() && !peers ? bytes : 0);
        check(ctx, &plate);
    }
}

static void tiles_boundaries_and_regions_give_the_same_plate(void **state) {
    static struct plate plate;
    const stf_place grids[] = {stf_place_tiled(7, 9, 0, 0), stf_place_tiled(5, 0, 0, 0),
                               stf_place_cyclic(1), stf_place_blocked()};
    for (unsigned run = 0; run < 2 * COUNT_OF(grids); run++) {
        fixture_restart(*state, run);
        stf_context *ctx = create_with_devices(*state, 3, run % 2);
        assert_ok(ctx, stf_watch_configure(ctx, &(stf_watch_params){.check = run == 1}));
        stf_on(ctx, grids[run / 2]) {
            begin(ctx, &plate);
            for (int k = 0; k < 2; k++) {
                stf_repeat(ctx, 2) sweep_from(ctx, &plate, k);
                assert_ok(ctx, stf_run(ctx, top, stf_box_2d(0, WIDTH, HEIGHT - 1, HEIGHT),
                                       plate.data[!k], plate.data[!k]));
                for (int i = 0; i < WIDTH; i++)
                    plate.model[!k][HEIGHT - 1][i] = plate.model[!k][HEIGHT - 2][i] + WIDTH;
            }
        }
        check(ctx, &plate);
    }
}

static void a_raw_subscript_gets_the_whole_datum(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data u = create_ramp(ctx, N + 2, 0);
    const stf_data v = create_words(ctx, N);
    assert_ok(ctx, stf_data_set_origin(ctx, v, 1, 0, 0, 0));
    stf_on(ctx, stf_place_blocked()) assert_ok(ctx, stf_run(ctx, raw, stf_box_1d(1, N + 1), u, v));
    assert_ramp(ctx, v, 2, 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(only_the_declared_rows_move),
        BARE_TEST(tiles_boundaries_and_regions_give_the_same_plate),
        BARE_TEST(a_raw_subscript_gets_the_whole_datum),
    };
    RUN_SUITE(argc, argv, tests);
}
