/* Short runs of loops with STF_BY, over drawn boxes, index lists and storage orders, against
 * sequential C. STF_RANDOM_SEED and STF_RANDOM_COUNT choose the draws. */
#include "loops.h"
#include "random/dice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 9, FULL_ARRAYS = 3, TEMPORARY = 2, MOST_PARAMS = 6, ROW_ARRAYS = 3 };

/* Each dimension has one index. The first arrays have all of them, in order. */
struct array {
    unsigned count, by[STF_MAX_RANK], mask;
    stf_shape shape;
    int64_t origin[STF_MAX_RANK];
    size_t size;
    uint32_t *memory, *expected, *before;
    stf_data data;
    bool is_written;
};

struct run {
    stf_context *ctx;
    struct dice dice;
    stf_box box;
    unsigned order[STF_MAX_RANK]; /* in which most arrays are stored */
    struct array arrays[ARRAYS];
};

struct draft {
    stf_param params[MOST_PARAMS];
    struct array *arrays[MOST_PARAMS];
    size_t count;
};

static void shuffle(struct dice *dice, unsigned *items, unsigned count) {
    for (; count > 1; count--) {
        const unsigned other = dice_below(dice, count), last = items[count - 1];
        items[count - 1] = items[other];
        items[other] = last;
    }
}

/* Sides are powers of two, or lie anywhere below one. */
static void draw_box(struct run *r, unsigned bits) {
    r->box = (stf_box){.rank = dice_chance(&r->dice, 55) ? 2 : dice_between(&r->dice, 3, 4)};
    for (unsigned d = 0; d < r->box.rank; d++)
        r->order[d] = d;
    shuffle(&r->dice, r->order, r->box.rank);
    for (unsigned d = 0; d < r->box.rank; d++) {
        const unsigned own = d + 1 < r->box.rank ? dice_below(&r->dice, bits + 1) : bits;
        const unsigned side = dice_chance(&r->dice, 40)
                                  ? 1U << own
                                  : dice_between(&r->dice, (1U << own) / 2 + 1, 1U << own);
        r->box.lower[d] = (int64_t)dice_below(&r->dice, 7) - 3;
        r->box.upper[d] = r->box.lower[d] + side;
        bits -= own;
    }
}

static void lay_out(struct run *r, struct array *a, bool has_rim) {
    unsigned order[STF_MAX_RANK];
    memcpy(order, r->order, sizeof order);
    if (dice_chance(&r->dice, 15))
        shuffle(&r->dice, order, r->box.rank);
    a->shape = (stf_shape){.element_size = sizeof(uint32_t), .rank = a->count};
    a->size = 1;
    for (unsigned s = 0; s < r->box.rank; s++) {
        for (unsigned d = 0; d < a->count; d++) {
            if (a->by[d] != order[s])
                continue;
            a->origin[d] = r->box.lower[order[s]] - has_rim;
            a->shape.extent[d] = (size_t)(r->box.upper[order[s]] - a->origin[d]);
            a->shape.stride[d] = a->size;
            a->size *= a->shape.extent[d];
        }
    }
}

static void make_array(struct run *r, unsigned number, unsigned mask) {
    struct array *a = &r->arrays[number];
    *a = (struct array){.mask = mask, .is_written = number != TEMPORARY};
    for (unsigned d = 0; d < r->box.rank; d++)
        if (mask >> d & 1)
            a->by[a->count++] = d;
    if (number >= FULL_ARRAYS)
        shuffle(&r->dice, a->by, a->count);
    lay_out(r, a, a->is_written && dice_chance(&r->dice, 25));
    a->memory = malloc(3 * a->size * sizeof *a->memory);
    assert_non_null(a->memory);
    a->expected = a->memory + a->size;
    a->before = a->expected + a->size;
    random_bytes((unsigned char *)a->memory, a->size * sizeof *a->memory, dice_bits(&r->dice));
    memcpy(a->expected, a->memory, a->size * sizeof *a->memory);
    stf_shape packed = a->shape;
    memset(packed.stride, 0, sizeof packed.stride);
    a->data = a->is_written ? stf_data_wrap_shape(r->ctx, a->memory, a->shape)
                            : stf_data_create_shape(r->ctx, packed);
    assert_ok(r->ctx, stf_data_set_origin(r->ctx, a->data, a->origin[0], a->origin[1], a->origin[2],
                                          a->origin[3]));
}

/* Several arrays share one kind of row, which often leaves out only the contiguous index. */
static void make_arrays(struct run *r) {
    const unsigned all = (1U << r->box.rank) - 1;
    const unsigned rows =
        dice_chance(&r->dice, 50) ? all ^ 1U << r->order[0] : dice_between(&r->dice, 1, all - 1);
    for (unsigned n = 0; n < ARRAYS; n++) {
        const unsigned own = n < FULL_ARRAYS + ROW_ARRAYS ? rows : dice_between(&r->dice, 1, all);
        make_array(r, n, n < FULL_ARRAYS ? all : own);
    }
}

static void add_param(struct draft *draft, stf_param_kind kind, struct array *a, bool accumulates) {
    static const char *const names[MOST_PARAMS] = {"p0", "p1", "p2", "p3", "p4", "p5"};
    stf_param *param = &draft->params[draft->count];
    *param = (stf_param){.kind = kind,
                         .type = "uint32_t",
                         .name = names[draft->count],
                         .size = sizeof(uint32_t),
                         .accumulate = accumulates};
    for (unsigned d = 0; kind != STF_PARAM_EACH_IN && kind != STF_PARAM_EACH_OUT && d < a->count;
         d++)
        param->reserved[1] |= STF_INDICES(a->by[d]) << 8 * d;
    draft->arrays[draft->count++] = a;
}

/* The inputs come first. The first of them often takes up the loop before's last result. */
static struct draft draw_loop(struct run *r, struct array *latest) {
    struct draft draft = {0};
    for (unsigned n = dice_between(&r->dice, 1, 3); n > 0; n--) {
        struct array *a =
            &r->arrays[dice_below(&r->dice, dice_chance(&r->dice, 40) ? FULL_ARRAYS : ARRAYS)];
        a = draft.count == 0 && latest ? latest : a->is_written ? a : r->arrays;
        add_param(&draft, a < r->arrays + FULL_ARRAYS ? STF_PARAM_EACH_IN : STF_PARAM_EACH_IN_BY, a,
                  false);
    }
    const bool reduces = dice_chance(&r->dice, 70);
    if (!reduces || dice_chance(&r->dice, 35))
        add_param(&draft, STF_PARAM_EACH_OUT, &r->arrays[dice_below(&r->dice, FULL_ARRAYS)], false);
    struct array *result = &r->arrays[dice_between(&r->dice, FULL_ARRAYS, ARRAYS - 2)];
    if (result->count == r->box.rank)
        result = &r->arrays[FULL_ARRAYS];
    if (reduces)
        add_param(&draft, STF_PARAM_SUM, result, dice_chance(&r->dice, 30));
    if (reduces && result[1].mask == result->mask && dice_chance(&r->dice, 30))
        add_param(&draft, STF_PARAM_MAX, result + 1, dice_chance(&r->dice, 30));
    return draft;
}

static void record(const struct run *r, const struct draft *draft) {
    static const char *const indices[] = {"i, j", "i, j, k", "i, j, k, l"};
    static const char *const statements[] = {[STF_PARAM_EACH_IN] = "h = 31 * h + #;",
                                             [STF_PARAM_EACH_IN_BY] = "h = 31 * h + #;",
                                             [STF_PARAM_EACH_OUT] = "*# = h;",
                                             [STF_PARAM_SUM] = "*# += h;",
                                             [STF_PARAM_MAX] = "*# = h > *# ? h : *#;"};
    char body[400] = "uint32_t h = (uint32_t)(i + 7 * j);";
    stf_arg args[MOST_PARAMS];
    char *end = body + strlen(body);
    for (size_t n = 0; n < draft->count; n++) {
        for (const char *next = statements[draft->params[n].kind]; *next != '\0'; next++)
            end = *next == '#' ? stpcpy(end, draft->params[n].name) : stpncpy(end, next, 1);
        args[n] = stf_in(draft->arrays[n]->data);
    }
    const stf_loop_source source = {.indices = indices[r->box.rank - 2],
                                    .params = draft->params,
                                    .param_count = draft->count,
                                    .body = body};
    stf_loop_params params = {.box = r->box};
    assert_ok(r->ctx, stf_loop_create(r->ctx, &source, &params.loop));
    assert_ok(r->ctx, stf_record_loop(r->ctx, &params, args, draft->count));
}

static size_t offset_in(const struct array *a, const int64_t *point) {
    size_t offset = 0;
    for (unsigned d = 0; d < a->count; d++)
        offset += (size_t)(point[a->by[d]] - a->origin[d]) * a->shape.stride[d];
    return offset;
}

static void run_point(const struct run *r, const struct draft *draft, const int64_t *point) {
    uint32_t h = (uint32_t)(point[0] + 7 * point[1]);
    for (size_t n = 0; n < draft->count; n++) {
        const struct array *a = draft->arrays[n];
        const stf_param_kind kind = draft->params[n].kind;
        uint32_t *own = &a->expected[offset_in(a, point)];
        bool starts = !draft->params[n].accumulate;
        for (unsigned d = 0; d < r->box.rank; d++)
            starts &= (a->mask >> d & 1) || point[d] == r->box.lower[d];
        if (kind == STF_PARAM_EACH_IN || kind == STF_PARAM_EACH_IN_BY)
            h = 31 * h + a->before[own - a->expected];
        else if (starts || (kind == STF_PARAM_MAX && h > *own))
            *own = h;
        else if (kind == STF_PARAM_SUM)
            *own += h;
    }
}

static void run_reference(const struct run *r, const struct draft *draft) {
    for (size_t n = 0; n < draft->count; n++) {
        struct array *a = draft->arrays[n];
        memcpy(a->before, a->expected, a->size * sizeof *a->before);
        a->is_written = true;
    }
    int64_t point[STF_MAX_RANK];
    memcpy(point, r->box.lower, sizeof point);
    for (unsigned d = 0; d < r->box.rank;) {
        run_point(r, draft, point);
        for (d = 0; d < r->box.rank && ++point[d] == r->box.upper[d]; d++)
            point[d] = r->box.lower[d];
    }
}

static void play(stf_context *ctx, uint64_t seed) {
    static const unsigned sizes[] = {6, 11, 14, 17, 20, 21};
    struct run r = {.ctx = ctx, .dice = {seed, 0}};
    draw_box(&r, DICE_PICK(&r.dice, sizes));
    make_arrays(&r);
    struct array *latest = NULL;
    for (unsigned n = dice_between(&r.dice, 1, 4); n > 0; n--) {
        const struct draft draft = draw_loop(&r, dice_chance(&r.dice, 75) ? latest : NULL);
        record(&r, &draft);
        run_reference(&r, &draft);
        latest = draft.arrays[draft.count - 1];
    }
    assert_ok(ctx, stf_data_destroy(ctx, r.arrays[TEMPORARY].data));
    for (unsigned n = 0; n < ARRAYS; n++) {
        const struct array *a = &r.arrays[n];
        if (n != TEMPORARY)
            assert_ok(ctx, stf_data_destroy(ctx, a->data));
        if (n != TEMPORARY && memcmp(a->memory, a->expected, a->size * sizeof *a->memory) != 0)
            fail_msg("array %u is wrong with STF_RANDOM_SEED=%" PRIu64, n, seed);
        free(a->memory);
    }
}

static void drawn_loops_agree_with_sequential_c(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const uint64_t first = world_setting("STF_RANDOM_SEED", 1);
    const uint64_t count = world_setting("STF_RANDOM_COUNT", world() == WORLD_GPU ? 40 : 10);
    for (uint64_t seed = first; seed < first + count; seed++)
        play(ctx, seed);
    print_message("%" PRIu64 " programs, with %" PRIu64 " fused loops\n", count,
                  counters_of(ctx).fused_loops);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(drawn_loops_agree_with_sequential_c)};
    RUN_SUITE(argc, argv, tests);
}
