/* Short array programs, over drawn boxes, index lists and storage orders, against sequential C.
 * They have broadcasts, rows, loops over the rows, bins, scans and upper bounds. STF_RANDOM_SEED
 * and STF_RANDOM_COUNT choose the draws. */
#include "dice.h"
#include "support/fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 9, FULL_ARRAYS = 3, TEMPORARY = 2, MOST_PARAMS = 8, ROW_ARRAYS = 3 };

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
    struct array bins, bound, total;
    unsigned bounded_index;
};

struct draft {
    stf_param params[MOST_PARAMS];
    struct array *arrays[MOST_PARAMS];
    size_t count;
    unsigned mask; /* of the run's indices that it has, in their order */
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
    static const unsigned ranks[] = {1, 1, 1, 2, 2, 2, 2, 3, 3, 4};
    r->box = (stf_box){.rank = DICE_PICK(&r->dice, ranks)};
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

static void give_memory(struct run *r, struct array *a) {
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

static void make_vector(struct run *r, struct array *a, size_t size) {
    *a = (struct array){
        .shape = stf_shape_1d(size, sizeof(uint32_t)), .size = size, .is_written = true};
    give_memory(r, a);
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
    give_memory(r, a);
}

/* Several arrays share one kind of row, which often leaves out only the contiguous index. */
static void make_arrays(struct run *r) {
    static const unsigned bin_counts[] = {1, 5, 256, 3000, 20000};
    const unsigned all = (1U << r->box.rank) - 1;
    const unsigned rows = all == 1                    ? all
                          : dice_chance(&r->dice, 50) ? all ^ 1U << r->order[0]
                                                      : dice_between(&r->dice, 1, all - 1);
    for (unsigned n = 0; n < ARRAYS; n++) {
        const unsigned own = n < FULL_ARRAYS + ROW_ARRAYS ? rows : dice_between(&r->dice, 1, all);
        make_array(r, n, n < FULL_ARRAYS ? all : own);
    }
    make_vector(r, &r->bins, DICE_PICK(&r->dice, bin_counts));
    make_vector(r, &r->total, 1);
    make_vector(r, &r->bound, 1);
    const unsigned d = r->bounded_index = dice_below(&r->dice, r->box.rank);
    const unsigned side = (unsigned)(r->box.upper[d] - r->box.lower[d]);
    *r->bound.memory = *r->bound.expected =
        (uint32_t)r->box.lower[d] + dice_below(&r->dice, side + 3) - 1;
}

static stf_param *add_param(struct draft *draft, stf_param_kind kind, struct array *a,
                            bool accumulates) {
    static const char *const names[MOST_PARAMS] = {"p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7"};
    stf_param *param = &draft->params[draft->count];
    *param = (stf_param){.kind = kind,
                         .type = kind == STF_PARAM_UPPER_BOUND ? "int32_t" : "uint32_t",
                         .name = names[draft->count],
                         .size = sizeof(uint32_t),
                         .accumulate = accumulates};
    const bool has_by =
        kind == STF_PARAM_EACH_IN_BY || kind == STF_PARAM_SUM || kind == STF_PARAM_MAX;
    for (unsigned d = 0; has_by && d < a->count; d++)
        param->reserved[1] |= STF_INDICES(a->by[d]) << 8 * d;
    if (kind >= STF_PARAM_BINS && kind <= STF_PARAM_EXCLUSIVE_SCAN)
        param->reserved[1] = STF_OPERATION(STF_PARAM_SUM);
    draft->arrays[draft->count++] = a;
    return param;
}

static bool is_in_order(const struct array *a) {
    for (unsigned d = 1; d < a->count; d++)
        if (a->by[d] < a->by[d - 1])
            return false;
    return a->count != 0;
}

/* The first input often takes up the loop before's last result. */
static void draw_inputs(struct run *r, struct draft *draft, struct array *latest) {
    for (unsigned n = dice_between(&r->dice, 1, 3); n > 0; n--, latest = NULL) {
        struct array *a =
            &r->arrays[dice_below(&r->dice, dice_chance(&r->dice, 40) ? FULL_ARRAYS : ARRAYS)];
        a = latest && latest->count != 0 ? latest : a;
        a = a->is_written ? a : r->arrays;
        add_param(draft, a < r->arrays + FULL_ARRAYS ? STF_PARAM_EACH_IN : STF_PARAM_EACH_IN_BY, a,
                  false);
    }
}

static void draw_rows(struct run *r, struct draft *draft) {
    struct array *result = &r->arrays[dice_between(&r->dice, FULL_ARRAYS, ARRAYS - 2)];
    if (result->count == r->box.rank)
        result = &r->arrays[FULL_ARRAYS];
    add_param(draft, STF_PARAM_SUM, result, dice_chance(&r->dice, 30));
    if (result[1].mask == result->mask && dice_chance(&r->dice, 30))
        add_param(draft, STF_PARAM_MAX, result + 1, dice_chance(&r->dice, 30));
}

static struct draft draw_loop(struct run *r, struct array *latest, bool is_bounded) {
    struct draft draft = {.mask = r->arrays->mask};
    if (is_bounded)
        add_param(&draft, STF_PARAM_UPPER_BOUND, &r->bound, false)->reserved[1] =
            STF_BOUNDED_INDEX(r->bounded_index);
    draw_inputs(r, &draft, latest);
    const unsigned shape = dice_below(&r->dice, 100), output = dice_below(&r->dice, FULL_ARRAYS);
    const bool is_plain = shape >= 75, has_bins = shape < 20;
    if (is_plain || dice_chance(&r->dice, 35))
        add_param(&draft, STF_PARAM_EACH_OUT, &r->arrays[output], false);
    if ((is_plain || has_bins || r->box.rank == 1) && dice_chance(&r->dice, 25))
        add_param(&draft, STF_PARAM_SUM, &r->total, dice_chance(&r->dice, 30));
    if (has_bins)
        add_param(&draft, STF_PARAM_BINS, &r->bins, dice_chance(&r->dice, 30));
    else if (!is_plain && r->box.rank == 1)
        add_param(&draft, shape % 2 ? STF_PARAM_INCLUSIVE_SCAN : STF_PARAM_EXCLUSIVE_SCAN,
                  &r->arrays[(output + 1) % FULL_ARRAYS], false);
    else if (!is_plain)
        draw_rows(r, &draft);
    return draft;
}

static struct draft draw_loop_over(struct run *r, struct array *results) {
    struct draft draft = {.mask = results->mask};
    struct array *other = &r->arrays[dice_between(&r->dice, FULL_ARRAYS, ARRAYS - 1)];
    add_param(&draft, STF_PARAM_EACH_IN, results, false);
    add_param(&draft, STF_PARAM_EACH_OUT,
              other->mask == results->mask && is_in_order(other) ? other : results, false);
    return draft;
}

static void record(const struct run *r, const struct draft *draft) {
    static const char *const indices[] = {"i", "i, j", "i, j, k", "i, j, k, l"};
    static const char *const statements[] = {[STF_PARAM_EACH_IN] = "h = 31 * h + #;",
                                             [STF_PARAM_EACH_IN_BY] = "h = 31 * h + #;",
                                             [STF_PARAM_EACH_OUT] = "*# = h;",
                                             [STF_PARAM_SUM] = "*# += h;",
                                             [STF_PARAM_MAX] = "*# = h > *# ? h : *#;",
                                             [STF_PARAM_BINS] = "#[h % STF_EXTENT(#, 0)] += h;",
                                             [STF_PARAM_INCLUSIVE_SCAN] = "*# += h;",
                                             [STF_PARAM_EXCLUSIVE_SCAN] = "*# += h;",
                                             [STF_PARAM_UPPER_BOUND] = ""};
    stf_loop_params params = {0};
    for (unsigned d = 0; d < r->box.rank; d++) {
        params.box.lower[params.box.rank] = r->box.lower[d];
        params.box.upper[params.box.rank] = r->box.upper[d];
        params.box.rank += draft->mask >> d & 1;
    }
    char body[400];
    stf_arg args[MOST_PARAMS];
    char *end = stpcpy(body, params.box.rank > 1 ? "uint32_t h = (uint32_t)(i + 7 * j);"
                                                 : "uint32_t h = (uint32_t)i;");
    for (size_t n = 0; n < draft->count; n++) {
        for (const char *next = statements[draft->params[n].kind]; *next != '\0'; next++)
            end = *next == '#' ? stpcpy(end, draft->params[n].name) : stpncpy(end, next, 1);
        args[n] = stf_in(draft->arrays[n]->data);
    }
    *end = '\0';
    const stf_loop_source source = {.indices = indices[params.box.rank - 1],
                                    .params = draft->params,
                                    .param_count = draft->count,
                                    .body = body};
    assert_ok(r->ctx, stf_loop_create(r->ctx, &source, &params.loop));
    assert_ok(r->ctx, stf_record_loop(r->ctx, &params, args, draft->count));
}

static size_t offset_in(const struct array *a, const int64_t *point) {
    size_t offset = 0;
    for (unsigned d = 0; d < a->count; d++)
        offset += (size_t)(point[a->by[d]] - a->origin[d]) * a->shape.stride[d];
    return offset;
}

/* A loop has at most one scan, whose terms so far are in *running. */
static void run_point(const struct draft *draft, const int64_t *point, uint32_t *running) {
    const unsigned later = draft->mask & (draft->mask - 1);
    uint32_t h = (uint32_t)(point[__builtin_ctz(draft->mask)] +
                            (later != 0 ? 7 * point[__builtin_ctz(later)] : 0));
    for (size_t n = 0; n < draft->count; n++) {
        const struct array *a = draft->arrays[n];
        const stf_param_kind kind = draft->params[n].kind;
        uint32_t *own = &a->expected[kind == STF_PARAM_BINS ? h % a->size : offset_in(a, point)];
        if (kind == STF_PARAM_EACH_IN || kind == STF_PARAM_EACH_IN_BY)
            h = 31 * h + a->before[own - a->expected];
        else if (kind == STF_PARAM_EACH_OUT || (kind == STF_PARAM_MAX && h > *own))
            *own = h;
        else if (kind == STF_PARAM_SUM || kind == STF_PARAM_BINS)
            *own += h;
        else if (kind == STF_PARAM_INCLUSIVE_SCAN || kind == STF_PARAM_EXCLUSIVE_SCAN)
            *own = (*running += h) - (kind == STF_PARAM_EXCLUSIVE_SCAN ? h : 0);
    }
}

static bool step(const stf_box *box, unsigned mask, int64_t *point) {
    for (unsigned d = 0; d < box->rank; d++) {
        if ((mask >> d & 1) && ++point[d] != box->upper[d])
            return true;
        point[d] = box->lower[d];
    }
    return false;
}

static void run_reference(const struct run *r, const struct draft *draft) {
    const bool is_bounded = draft->params->kind == STF_PARAM_UPPER_BOUND;
    int64_t point[STF_MAX_RANK];
    memcpy(point, r->box.lower, sizeof point);
    for (size_t n = 0; n < draft->count; n++)
        memcpy(draft->arrays[n]->before, draft->arrays[n]->expected,
               draft->arrays[n]->size * sizeof(uint32_t));
    for (size_t n = 0; n < draft->count; n++) {
        struct array *a = draft->arrays[n];
        const stf_param *param = &draft->params[n];
        a->is_written |= !is_bounded;
        if (param->kind == STF_PARAM_BINS && !param->accumulate)
            memset(a->expected, 0, a->size * sizeof *a->expected);
        if ((param->kind == STF_PARAM_SUM || param->kind == STF_PARAM_MAX) && !param->accumulate)
            do
                a->expected[offset_in(a, point)] = 0;
            while (step(&r->box, a->mask, point));
    }
    uint32_t running = 0;
    do
        if (!is_bounded || point[r->bounded_index] < (int32_t)*r->bound.expected)
            run_point(draft, point, &running);
    while (step(&r->box, draft->mask, point));
}

static void finish(stf_context *ctx, const struct array *a, uint64_t seed) {
    assert_ok(ctx, stf_data_destroy(ctx, a->data));
    if (memcmp(a->memory, a->expected, a->size * sizeof *a->memory) != 0)
        fail_msg("an array of %zu is wrong with STF_RANDOM_SEED=%" PRIu64, a->size, seed);
    free(a->memory);
}

static void play(stf_context *ctx, uint64_t seed) {
    static const unsigned sizes[] = {6, 11, 14, 17, 20, 21};
    static const unsigned bounded_chances[] = {0, 0, 0, 50, 100};
    struct run r = {.ctx = ctx, .dice = {seed, 0}};
    draw_box(&r, DICE_PICK(&r.dice, sizes));
    make_arrays(&r);
    const unsigned bounded_chance = DICE_PICK(&r.dice, bounded_chances);
    struct array *latest = NULL;
    for (unsigned n = dice_between(&r.dice, 1, 5); n > 0; n--) {
        const bool has_rows = latest && latest->count < r.box.rank && is_in_order(latest);
        const struct draft draft = has_rows && dice_chance(&r.dice, 40)
                                       ? draw_loop_over(&r, latest)
                                       : draw_loop(&r, dice_chance(&r.dice, 75) ? latest : NULL,
                                                   dice_chance(&r.dice, bounded_chance));
        record(&r, &draft);
        run_reference(&r, &draft);
        latest = draft.arrays[draft.count - 1];
    }
    assert_ok(ctx, stf_data_destroy(ctx, r.arrays[TEMPORARY].data));
    free(r.arrays[TEMPORARY].memory);
    for (unsigned n = 0; n < ARRAYS; n++)
        if (n != TEMPORARY)
            finish(ctx, &r.arrays[n], seed);
    finish(ctx, &r.bins, seed);
    finish(ctx, &r.total, seed);
    finish(ctx, &r.bound, seed);
}

static void drawn_loops_agree_with_sequential_c(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const uint64_t first = world_setting("STF_RANDOM_SEED", 1);
    const uint64_t count = world_setting("STF_RANDOM_COUNT", world() == WORLD_GPU ? 40 : 10);
    for (uint64_t seed = first; seed < first + count; seed++)
        play(ctx, seed);
    print_message("%" PRIu64 " programs, with %" PRIu64 " fused and %" PRIu64 " folded loops\n",
                  count, counters_of(ctx).fused_loops, counters_of(ctx).folded_loops);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(drawn_loops_agree_with_sequential_c)};
    RUN_SUITE(argc, argv, tests);
}
