/* Boxes that are large enough for a thread to take a batch of points. Each point must run once,
 * and nothing outside the box may change. */
#include "effects.h"
#include "support/folder.h"

#include <string.h>

/* Boxes of more points than these get batches: any loop's, and that of a loop which reduces. */
enum { LARGE = 1 << 19, MEDIUM = 1 << 15 };

static void assert_batched(struct fixture *f) {
    const char *text = explanation_of(f);
    if (world_has_cuda())
        assert_contains(text, " points a thread");
}

static uint32_t read_word(stf_context *ctx, stf_data data) {
    uint32_t word = 0;
    assert_ok(ctx, stf_data_read(ctx, data, &word, sizeof word));
    return word;
}

/* Arrays in any layout. */

struct layout {
    const char *order;           /* of the indices in memory, fastest first */
    int64_t sides[STF_MAX_RANK]; /* of the box, in that order */
    int64_t rim;                 /* elements around the box */
    size_t gap;                  /* elements added to each stride, the first too */
    int64_t shift;               /* of the first index */
};

struct array {
    stf_data data;
    stf_shape shape;
    stf_box box;
    int64_t origin[STF_MAX_RANK];
    size_t span;
    uint32_t *words;
    uint32_t *expected;
};

/* Word n of its memory starts as seed * (n + 1). Its box has lower bounds of both signs. */
static struct array make_array(struct fixture *f, struct layout layout, uint32_t seed) {
    const int64_t lower[STF_MAX_RANK] = {layout.shift - 77, 5, -103, 0};
    struct array a = {.box = stf_range(1), .span = 1};
    a.shape = stf_shape_1d(1, sizeof(uint32_t));
    a.shape.rank = a.box.rank = (unsigned)strlen(layout.order);
    for (unsigned place = 0; place < a.box.rank; place++) {
        const int d = layout.order[place] - 'i';
        a.box.lower[d] = lower[d];
        a.box.upper[d] = lower[d] + layout.sides[place];
        a.origin[d] = lower[d] - layout.rim;
        a.shape.extent[d] = (size_t)(layout.sides[place] + 2 * layout.rim);
        a.shape.stride[d] = a.span + layout.gap;
        a.span = a.shape.stride[d] * a.shape.extent[d];
    }
    a.words = fixture_alloc(f, MEMORY_PAGEABLE, 2 * a.span * sizeof *a.words);
    a.expected = a.words + a.span;
    for (size_t n = 0; n < a.span; n++)
        a.words[n] = a.expected[n] = seed * (uint32_t)(n + 1);
    a.data = stf_data_wrap_shape(f->ctx, a.words, a.shape);
    assert_ok(f->ctx, stf_data_set_origin(f->ctx, a.data, a.origin[0], a.origin[1], a.origin[2],
                                          a.origin[3]));
    return a;
}

static uint32_t *expected_at(const struct array *a, const int64_t *index) {
    size_t offset = 0;
    for (unsigned d = 0; d < a->box.rank; d++)
        offset += (size_t)(index[d] - a->origin[d]) * a->shape.stride[d];
    return &a->expected[offset];
}

/* FOR_POINTS(p, box) runs its statement with the indices of each point in p. */
#define FOR_POINTS(p, box)                                                                         \
    for (int64_t                                                                                   \
             p[STF_MAX_RANK] = {(box).lower[0], (box).lower[1], (box).lower[2], (box).lower[3]},   \
             more = true;                                                                          \
         more; more = advance(p, &(box)))

static bool advance(int64_t *index, const stf_box *box) {
    for (unsigned d = 0; d < box->rank; d++) {
        if (++index[d] < box->upper[d])
            return true;
        index[d] = box->lower[d];
    }
    return false;
}

/* Destroys the datum, and compares all of its memory. */
static void check_array(stf_context *ctx, const struct array *a) {
    assert_ok(ctx, stf_data_destroy(ctx, a->data));
    for (size_t n = 0; n < a->span; n++)
        if (a->words[n] != a->expected[n])
            fail_msg("word %zu of %zu is %u, not %u", n, a->span, a->words[n], a->expected[n]);
}

/* One loop of each rank, which adds to its element, and one that also counts. */

#define MARK(i, j, k, l) (uint32_t)(1 + (i) + 1009 * (j) + 100003 * (k) + 10000019 * (l))
#define MARK_AT(p) MARK((p)[0], (p)[1], (p)[2], (p)[3])

#define VISITS(rank, indices, mark)                                                                \
    STF_LOOP(visit_##rank, indices, (STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y)),       \
             { *y += x ^ (mark); });                                                               \
    STF_LOOP(count_##rank, indices,                                                                \
             (STF_EACH_IN(uint32_t, x), STF_EACH_INOUT(uint32_t, y), STF_SUM(uint32_t, sum)), {    \
                 *y += x ^ (mark);                                                                 \
                 *sum += (mark);                                                                   \
             })

VISITS(1, (i), MARK(i, 0, 0, 0));
VISITS(2, (i, j), MARK(i, j, 0, 0));
VISITS(3, (i, j, k), MARK(i, j, k, 0));
VISITS(4, (i, j, k, l), MARK(i, j, k, l));

/* With `sum`, it counts. Returns the sum of the marks. */
static uint32_t visit(stf_context *ctx, const struct array *x, const struct array *y,
                      const stf_data *sum) {
    static const stf_loop *const loops[][STF_MAX_RANK] = {{&visit_1, &visit_2, &visit_3, &visit_4},
                                                          {&count_1, &count_2, &count_3, &count_4}};
    const stf_loop_params params = {.loop = loops[sum != NULL][y->box.rank - 1], .box = y->box};
    const stf_arg args[] = {stf_in(x->data), stf_inout(y->data), stf_out(sum ? *sum : x->data)};
    assert_ok(ctx, stf_record_loop(ctx, &params, args, sum ? 3 : 2));
    uint32_t marks = 0;
    FOR_POINTS(p, y->box) {
        *expected_at(y, p) += *expected_at(x, p) ^ MARK_AT(p);
        marks += MARK_AT(p);
    }
    return marks;
}

static void check_layout(struct fixture *f, struct layout layout, bool counts) {
    const struct array x = make_array(f, layout, 3), y = make_array(f, layout, 5);
    const stf_data sum = stf_data_scalar(f->ctx, sizeof(uint32_t));
    const uint32_t marks = visit(f->ctx, &x, &y, counts ? &sum : NULL);
    if (counts)
        assert_int_equal(read_word(f->ctx, sum), marks);
    check_array(f->ctx, &y);
    check_array(f->ctx, &x);
}

/* Which kernels are light enough for batches is the optimiser's choice, but a line's must be. */
static void each_point_runs_once_at_every_rank(void **state) {
    static const struct layout layouts[] = {{"i", {LARGE + 77}, .rim = 200},
                                            {"ij", {1001, 525}, .rim = 2},
                                            {"ji", {131, 4003}, .rim = 1},
                                            {"kij", {161, 59, 57}, .rim = 1},
                                            {"ljki", {223, 17, 13, 11}, .rim = 1}};
    for (size_t n = 0; n < COUNT_OF(layouts); n++) {
        create_explained_context(*state, 0);
        check_layout(*state, layouts[n], false);
        if (n == 0)
            assert_batched(*state);
    }
}

/* Each order has kernels of its own, and the simulation builds those more slowly. */
static void and_in_every_order(void **state) {
    static const char *const orders[] = {
        "ij",   "ji",   "ijk",  "ikj",  "jik",  "jki",  "kij",  "kji",  "ijkl", "ijlk", "ikjl",
        "iklj", "iljk", "ilkj", "jikl", "jilk", "jkil", "jkli", "jlik", "jlki", "kijl", "kilj",
        "kjil", "kjli", "klij", "klji", "lijk", "likj", "ljik", "ljki", "lkij", "lkji"};
    struct fixture *f = *state;
    stf_context *ctx = create_context_without(f, STF_PASS_FUSE);
    struct array x[COUNT_OF(orders)], y[COUNT_OF(orders)];
    stf_data sums[COUNT_OF(orders)];
    uint32_t marks[COUNT_OF(orders)];
    const size_t step = world() == WORLD_SIM ? 3 : 1;
    for (size_t n = 0; n < COUNT_OF(orders); n += step) {
        static const int64_t sides[][STF_MAX_RANK] = {{259, 129}, {35, 33, 31}, {5, 19, 17, 23}};
        struct layout layout = {orders[n], .rim = 1};
        memcpy(layout.sides, sides[strlen(orders[n]) - 2], sizeof layout.sides);
        x[n] = make_array(f, layout, 3);
        y[n] = make_array(f, layout, 5);
        sums[n] = stf_data_scalar(ctx, sizeof(uint32_t));
        marks[n] = visit(ctx, &x[n], &y[n], &sums[n]);
    }
    assert_ok(ctx, stf_submit(ctx));
    for (size_t n = 0; n < COUNT_OF(orders); n += step) {
        assert_int_equal(read_word(ctx, sums[n]), marks[n]);
        check_array(ctx, &y[n]);
    }
}

static void a_side_may_end_anywhere_in_a_batch(void **state) {
    static const int64_t rests[] = {0, 1, 2, 3, 31, 32, 33, 63, 64, 65, 95, 96, 97, 127};
    create_explained_context(*state, 0);
    for (size_t n = 0; n < COUNT_OF(rests); n++) {
        check_layout(*state, (struct layout){"i", {MEDIUM + 1024 + rests[n]}, .rim = 300}, true);
        check_layout(*state, (struct layout){"ij", {256 + rests[n], 129}, .rim = 1}, true);
        check_layout(*state, (struct layout){"ij", {7, 5000 + rests[n]}, .rim = 4}, true);
    }
    assert_batched(*state);
}

static void the_fastest_sides_may_be_short(void **state) {
    fixture_create_context(*state, NULL);
    check_layout(*state, (struct layout){"ji", {3, LARGE / 3 + 5}, .rim = 1}, false);
    check_layout(*state, (struct layout){"ijk", {5, 1, LARGE / 5 + 2}, .rim = 0}, false);
    check_layout(*state, (struct layout){"ijkl", {101, 7, 7, 7}, .rim = 1}, true);
}

static void a_warp_does_not_skip_between_short_rows(void **state) {
    static const struct {
        struct layout layout;
        const char *batch;
    } cases[] = {{{"ij", {7, 5003}, .rim = 1}, " a thread, 32 apart along 'j'"},
                 {{"ji", {127, 300}, .rim = 1}, " a thread, 32 apart along 'i'"},
                 {{"ij", {128, 300}, .rim = 1}, " a thread, 32 apart along 'i'"},
                 {{"ijk", {3, 20, 601}, .rim = 1}, " a thread, 32 apart along 'k'"},
                 {{"ijk", {35, 33, 31}, .rim = 1}, " a thread, 1 apart along 'k'"}};
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        create_explained_context(*state, 0);
        check_layout(*state, cases[n].layout, true);
        const char *text = explanation_of(*state);
        if (world_has_cuda())
            assert_contains(text, cases[n].batch);
    }
}

/* Indices have 32 bits only up to some limit. */
static void a_box_may_lie_far_from_zero(void **state) {
    enum { POINTS = MEDIUM + 45 };
    fixture_create_context(*state, NULL);
    for (int bits = 30; bits <= 32; bits++) {
        const int64_t edge = (int64_t)1 << bits;
        const int64_t firsts[] = {edge - POINTS - 1,  edge - POINTS, edge - 9,
                                  -edge + POINTS + 1, -edge,         -edge - 9};
        for (size_t n = 0; n < COUNT_OF(firsts); n++)
            check_layout(*state, (struct layout){"i", {POINTS}, .shift = firsts[n] + 77}, true);
    }
}

static void arguments_may_have_gaps_and_other_orders(void **state) {
    struct fixture *f = *state;
    create_explained_context(f, 0);
    check_layout(f, (struct layout){"i", {LARGE + 1}, .rim = 1, .gap = 2}, false);
    assert_batched(f);
    const struct array x = make_array(f, (struct layout){"ji", {601, 877}, .rim = 3, .gap = 1}, 3);
    const struct array y = make_array(f, (struct layout){"ij", {877, 601}, .rim = 1}, 5);
    (void)visit(f->ctx, &x, &y, NULL);
    check_array(f->ctx, &y);
}

/* The part of an array that is one of its tiles, with that tile's own indices. */
static struct array tile_of(stf_context *ctx, const struct array *whole, size_t width,
                            size_t position) {
    struct array tile = {.shape = whole->shape, .expected = whole->expected + width * position};
    tile.data = stf_tile(ctx, stf_data_split(ctx, whole->data, width, 0, 0, 0), position, 0, 0, 0);
    tile.box = stf_box_of(ctx, tile.data);
    return tile;
}

static void tiles_keep_to_themselves(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    const struct array whole = make_array(f, (struct layout){"ij", {3 * 333, 1600}, .rim = 0}, 3);
    const struct array x = tile_of(ctx, &whole, 333, 2), y = tile_of(ctx, &whole, 333, 1);
    (void)visit(ctx, &x, &y, NULL);
    check_array(ctx, &whole);
}

/* Arguments that are one datum. */

static const struct layout line = {"i", {LARGE + 45}, .rim = 200};

STF_LOOP(write_twice, (i), (STF_EACH_INOUT(uint32_t, x), STF_EACH_INOUT(uint32_t, same)), {
    *x += 7;
    *same *= 3;
});
STF_LOOP(read_back, (i),
         (STF_EACH_INOUT(uint32_t, x), STF_IN(uint32_t, same), STF_EACH_OUT(uint32_t, y)), {
             *x += 7;
             *y = STF_AT(same, i);
         });

static void a_point_sees_its_writes_through_another_argument(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    const struct array x = make_array(f, line, 3), y = make_array(f, line, 5);
    (void)visit(ctx, &x, &x, NULL);
    assert_ok(ctx, stf_submit(ctx));
    assert_ok(ctx, stf_run(ctx, write_twice, x.box, x.data, x.data));
    assert_ok(ctx, stf_run(ctx, read_back, x.box, x.data, x.data, y.data));
    FOR_POINTS(p, x.box) {
        *expected_at(&y, p) = *expected_at(&x, p) = (*expected_at(&x, p) + 7) * 3 + 7;
    }
    check_array(ctx, &x);
    check_array(ctx, &y);
}

static void an_input_keeps_the_values_that_other_points_overwrite(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    const struct layout both = {"i", {2 * (LARGE + 9)}, .rim = 0};
    const struct array whole = make_array(f, both, 3), before = make_array(f, both, 3);
    struct array x = tile_of(ctx, &whole, LARGE + 7, 1), y = tile_of(ctx, &whole, LARGE + 9, 1);
    x.expected = before.expected + LARGE + 7;
    y.box = x.box;
    (void)visit(ctx, &x, &y, NULL);
    check_array(ctx, &whole);
}

/* Points that return. */

STF_LOOP(sift, (i), (STF_EACH_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)), {
    if (x % 7 < 3)
        return;
    *y = x;
});
STF_LOOP(bump, (i), (STF_EACH_INOUT(uint32_t, y)), {
    *y += 1;
    if (i % 3 == 0)
        return;
    *y *= 5;
});

static void a_return_ends_one_point_of_one_loop(void **state) {
    struct fixture *f = *state;
    for (int fuses = 0; fuses < 2; fuses++) {
        stf_context *ctx = create_context_without(f, fuses ? 0 : STF_PASS_FUSE);
        const struct array x = make_array(f, line, 3), y = make_array(f, line, 5);
        assert_ok(ctx, stf_run(ctx, bump, x.box, x.data));
        assert_ok(ctx, stf_run(ctx, sift, x.box, x.data, y.data));
        FOR_POINTS(p, x.box) {
            uint32_t *element = expected_at(&x, p);
            *element = (*element + 1) * (p[0] % 3 == 0 ? 1 : 5);
            if (*element % 7 >= 3)
                *expected_at(&y, p) = *element;
        }
        check_array(ctx, &x);
        check_array(ctx, &y);
        assert_int_equal(effects_of(ctx).fused, fuses && world_has_cuda());
    }
}

/* Elements of other sizes. */

/* clang-format off */
STF_DEFINITIONS(records,
    typedef struct { uint8_t part[3]; } three;
    typedef struct { uint32_t part[9]; } nine;);
/* clang-format on */

STF_LOOP_USING(touch_parts, (records), (i),
               (STF_EACH_INOUT(three, small), STF_EACH_INOUT(nine, big), STF_SUM(uint32_t, count)),
               {
                   small->part[1] += (uint8_t)i;
                   big->part[8] += small->part[1] + (uint32_t)i;
                   *count += 1;
               });

/* A thread has room for fewer of these. */
static void elements_may_have_any_size(void **state) {
    enum { POINTS = MEDIUM + 99, ROOM = POINTS + 200 };
    struct fixture *f = *state;
    stf_context *ctx = fixture_create_context(f, NULL);
    three *small =
        memset(fixture_alloc(f, MEMORY_PAGEABLE, ROOM * sizeof *small), 1, ROOM * sizeof *small);
    nine *big = fixture_alloc(f, MEMORY_PAGEABLE, ROOM * sizeof *big);
    const stf_data count = stf_data_scalar(ctx, sizeof(uint32_t));
    assert_ok(ctx, stf_run(ctx, touch_parts, stf_range(POINTS),
                           stf_data_wrap(ctx, small, ROOM, sizeof *small),
                           stf_data_wrap(ctx, big, ROOM, sizeof *big), count));
    assert_int_equal(read_word(ctx, count), POINTS);
    assert_ok(NULL, fixture_destroy_context(f));
    for (uint32_t i = 0; i < ROOM; i++) {
        const three expected_small = {{1, i < POINTS ? (uint8_t)(1 + i) : 1, 1}};
        const nine expected_big = {.part[8] = i < POINTS ? expected_small.part[1] + i : 0};
        assert_memory_equal(&small[i], &expected_small, sizeof *small);
        assert_memory_equal(&big[i], &expected_big, sizeof *big);
    }
}

/* Several loops in one kernel. */

static void fused_loops_share_their_batches(void **state) {
    struct fixture *f = *state;
    stf_context *ctx = create_explained_context(f, 0);
    const struct array x = make_array(f, (struct layout){"ji", {771, 683}, .rim = 1}, 3);
    const struct array y = make_array(f, (struct layout){"ji", {771, 683}, .rim = 2}, 5);
    const struct array z = make_array(f, (struct layout){"ji", {771, 683}, .rim = 0, .gap = 1}, 7);
    (void)visit(ctx, &x, &y, NULL);
    (void)visit(ctx, &y, &z, NULL);
    assert_batched(f);
    assert_int_equal(effects_of(ctx).fused, world_has_cuda());
    check_array(ctx, &y);
    check_array(ctx, &z);
}

STF_LOOP(mirror, (i), (STF_VALUE(int64_t, ends), STF_IN(uint32_t, x), STF_EACH_OUT(uint32_t, y)),
         { *y = STF_AT(x, ends - i); });
STF_LOOP(is_positive, (i), (STF_SCALAR(uint32_t, x), STF_EACH_OUT(uint32_t, holds)),
         { *holds = x > 0; });

/* The last loop needs the points of other threads. */
static void so_do_the_sweeps_of_a_resident_kernel(void **state) {
    enum { ITERATIONS = 3 };
    struct fixture *f = *state;
    stf_context *ctx = create_explained_context(f, 0);
    const struct layout layout = {"i", {MEDIUM + 77}, .rim = 200};
    const struct array x = make_array(f, layout, 3), y = make_array(f, layout, 5);
    const int64_t ends = x.box.lower[0] + x.box.upper[0] - 1;
    const stf_data sum = stf_data_scalar(ctx, sizeof(uint32_t));
    const stf_data holds = stf_data_scalar(ctx, sizeof(uint32_t));
    assert_ok(ctx, stf_fill(ctx, holds, stf_value(uint32_t, 1)));
    stf_while(ctx, holds, ITERATIONS) {
        assert_ok(ctx, stf_run(ctx, count_1, x.box, x.data, y.data, sum));
        assert_ok(ctx, stf_run(ctx, is_positive, stf_range(1), sum, holds));
        assert_ok(ctx, stf_run(ctx, mirror, x.box, ends, y.data, x.data));
    }
    for (int n = 0; n < ITERATIONS; n++) {
        FOR_POINTS(p, x.box) {
            *expected_at(&y, p) += *expected_at(&x, p) ^ MARK_AT(p);
        }
        FOR_POINTS(p, x.box) {
            *expected_at(&x, p) = *expected_at(&y, (int64_t[STF_MAX_RANK]){ends - p[0]});
        }
    }
    assert_batched(f);
    assert_int_equal(effects_of(ctx).resident, world_has_cuda());
    check_array(ctx, &x);
    check_array(ctx, &y);
}

/* Rounding. */

STF_LOOP_USING(seed_field, (stf_strict), (i, j), (STF_EACH_OUT(float, u)),
               { *u = (float)((i * 31 + j * 17) % 101) / 103; });
STF_LOOP_USING(smooth, (stf_strict), (i, j), (STF_IN(float, u), STF_EACH_OUT(float, v)),
               { *v = 0.3F * STF_AT(u, i - 1, j) + 0.7F * STF_AT(u, i, j + 1); });
STF_LOOP_USING(grow, (stf_strict), (i, j), (STF_EACH_IN(float, v), STF_EACH_OUT(float, w)),
               { *w = 3.7F * v * (1 - v); });
STF_LOOP_USING(relax, (stf_strict), (i, j), (STF_EACH_IN(float, w), STF_EACH_INOUT(float, u)),
               { *u = 0.9F * w + 0.1F * *u; });

static const float *run_field(struct fixture *f, unsigned passes_off, int64_t side) {
    stf_context *ctx = create_context_without(f, passes_off);
    const stf_shape shape = stf_shape_2d((size_t)side, (size_t)side, sizeof(float));
    const stf_data u = stf_data_create_shape(ctx, shape), v = stf_data_create_shape(ctx, shape),
                   w = stf_data_create_shape(ctx, shape);
    const stf_box inside = stf_interior(stf_range_2d(side, side), 1);
    assert_ok(ctx, stf_run(ctx, seed_field, stf_range_2d(side, side), u));
    stf_repeat(ctx, 2) {
        assert_ok(ctx, stf_run(ctx, smooth, inside, u, v));
        assert_ok(ctx, stf_run(ctx, grow, inside, v, w));
        assert_ok(ctx, stf_run(ctx, relax, inside, w, u));
    }
    assert_ok(ctx, stf_data_destroy(ctx, v));
    const size_t size = stf_shape_count(&shape) * sizeof(float);
    float *field = fixture_alloc(f, MEMORY_PAGEABLE, size);
    assert_ok(ctx, stf_data_read(ctx, u, field, size));
    return field;
}

static void strict_loops_give_the_same_bits_in_every_schedule(void **state) {
    static const unsigned passes_off[] = {0, STF_PASS_BATCH, STF_PASS_FUSE, STF_PASS_RESIDENT};
    static const int64_t sides[] = {37, 131, 301, 731};
    for (size_t s = 0; s < COUNT_OF(sides); s++) {
        const float *plain = run_field(*state, STF_PASS_ALL, sides[s]);
        for (size_t n = 0; n < COUNT_OF(passes_off); n++)
            assert_int_equal(memcmp((const void *)run_field(*state, passes_off[n], sides[s]),
                                    (const void *)plain,
                                    (size_t)(sides[s] * sides[s]) * sizeof *plain),
                             0);
    }
}

static void batches_can_be_turned_off(void **state) {
    require_cuda();
    create_explained_context(*state, STF_PASS_BATCH);
    check_layout(*state, line, false);
    assert_contains(explanation_of(*state), " 1 point a thread");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(each_point_runs_once_at_every_rank),
        BARE_TEST(and_in_every_order),
        FOLDER_TEST(a_side_may_end_anywhere_in_a_batch),
        BARE_TEST(the_fastest_sides_may_be_short),
        FOLDER_TEST(a_warp_does_not_skip_between_short_rows),
        BARE_TEST(a_box_may_lie_far_from_zero),
        FOLDER_TEST(arguments_may_have_gaps_and_other_orders),
        BARE_TEST(tiles_keep_to_themselves),
        BARE_TEST(a_point_sees_its_writes_through_another_argument),
        BARE_TEST(an_input_keeps_the_values_that_other_points_overwrite),
        BARE_TEST(a_return_ends_one_point_of_one_loop),
        BARE_TEST(elements_may_have_any_size),
        FOLDER_TEST(fused_loops_share_their_batches),
        FOLDER_TEST(so_do_the_sweeps_of_a_resident_kernel),
        BARE_TEST(strict_loops_give_the_same_bits_in_every_schedule),
        FOLDER_TEST(batches_can_be_turned_off),
    };
    RUN_SUITE(argc, argv, tests);
}
