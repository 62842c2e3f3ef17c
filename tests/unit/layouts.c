/* Layouts, their overlaps and the walks between them, against listing every element. */
#include "lib/data/layout.h"
#include "lib/data/wraps.h"
#include "random/dice.h"
#include "support/world.h"

#include <string.h>

enum { ROOM = 1 << 14, TRIALS = 5000 };

static size_t element_count(const struct stfi_layout *layout) {
    return layout->extent[0] * layout->extent[1] * layout->extent[2] * layout->extent[3];
}

static size_t offset_of(const struct stfi_layout *layout, size_t index) {
    size_t offset = 0;
    for (int d = 0; d < STF_MAX_RANK; index /= layout->extent[d++])
        offset += index % layout->extent[d] * layout->stride[d];
    return offset * layout->element_size;
}

static stf_shape random_extents(struct dice *dice) {
    stf_shape shape = {.element_size = dice_between(dice, 1, 4), .rank = dice_between(dice, 1, 4)};
    for (unsigned d = 0; d < shape.rank; d++)
        shape.extent[d] = dice_between(dice, 1, 4);
    return shape;
}

/* The dimensions come in any order, and each steps just over those before it, or further. */
static struct stfi_layout with_random_strides(struct dice *dice, stf_shape shape) {
    unsigned order[STF_MAX_RANK] = {0};
    for (unsigned i = 1; i < shape.rank; i++) {
        const unsigned j = dice_chance(dice, 50) ? i : dice_between(dice, 0, i);
        order[i] = order[j];
        order[j] = i;
    }
    size_t spanned = 1;
    for (unsigned i = 0; i < shape.rank; i++) {
        const unsigned d = order[i];
        shape.stride[d] = spanned + (dice_chance(dice, 50) ? 0 : dice_below(dice, 5));
        spanned += shape.stride[d] * (shape.extent[d] - 1);
    }
    struct stfi_layout layout;
    struct stfi_error error;
    assert_int_equal(stfi_layout_make(&shape, &layout, &error), STF_OK);
    assert_true(layout.span <= ROOM / 2);
    return layout;
}

static struct stfi_layout random_layout(struct dice *dice) {
    return with_random_strides(dice, random_extents(dice));
}

/* Gives the layout's bytes to `owner`, unless that is 0. Returns an owner that they had, or 0. */
static unsigned claim(unsigned char *owners, const struct stfi_layout *layout, unsigned owner) {
    unsigned previous = 0;
    for (size_t i = 0; i < element_count(layout); i++) {
        unsigned char *element = owners + offset_of(layout, i);
        for (size_t byte = 0; byte < layout->element_size; byte++) {
            previous = element[byte] ? element[byte] : previous;
            element[byte] = owner ? (unsigned char)owner : element[byte];
        }
    }
    return previous;
}

static void an_accepted_shape_has_distinct_elements_and_true_flags(void **state) {
    (void)state;
    size_t accepted = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        struct dice dice = {seed, 0};
        stf_shape shape = random_extents(&dice);
        for (unsigned d = 0; d < shape.rank; d++)
            shape.stride[d] = dice_chance(&dice, 40) ? 0 : dice_below(&dice, 12);
        struct stfi_layout layout;
        struct stfi_error error;
        if (stfi_layout_make(&shape, &layout, &error) != STF_OK)
            continue;
        accepted++;

        unsigned char owners[ROOM] = {0};
        bool in_order = true;
        const size_t count = element_count(&layout);
        for (size_t i = 0; i < count; i++)
            in_order &= offset_of(&layout, i) == i * shape.element_size;
        assert_int_equal(layout.span, offset_of(&layout, count - 1) + shape.element_size);
        assert_int_equal(claim(owners, &layout, 1), 0);
        assert_int_equal(layout.has_gaps, memchr(owners, 0, layout.span) != NULL);
        assert_int_equal(layout.packed, in_order);
        assert_int_equal(stfi_layout_bytes(&layout), count * shape.element_size);
    }
    assert_in_range(accepted, TRIALS / 4, TRIALS - TRIALS / 8);
}

static void layouts_overlap_exactly_where_they_share_a_byte(void **state) {
    (void)state;
    size_t interleaved = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        struct dice dice = {seed, 0};
        const struct stfi_layout a = random_layout(&dice);
        const struct stfi_layout b = dice_chance(&dice, 30) ? a : random_layout(&dice);
        const uintptr_t base = 4096 + dice_below(&dice, 64);
        unsigned char owners[ROOM] = {0};
        claim(owners, &a, 1);
        for (int i = 0; i < 20; i++) {
            const size_t shift = dice_between(&dice, 0, (unsigned)a.span);
            const bool expected = claim(owners + shift, &b, 0) != 0;
            assert_int_equal(stfi_layouts_overlap(base, &a, base + shift, &b), expected);
            assert_int_equal(stfi_layouts_overlap(base + shift, &b, base, &a), expected);
            interleaved += !expected && shift < a.span;
        }
    }
    assert_true(interleaved > TRIALS);
}

/* Visiting every element would take minutes. */
static void fields_of_a_huge_array_are_told_apart_at_once(void **state) {
    (void)state;
    struct stfi_layout field;
    struct stfi_error error;
    assert_int_equal(
        stfi_layout_make(&(stf_shape){8, 1, {(size_t)1 << 40}, {3}, {0}}, &field, &error), STF_OK);
    for (uintptr_t shift = 0; shift < 48; shift++)
        assert_int_equal(stfi_layouts_overlap(4096, &field, 4096 + shift, &field),
                         shift % 24 < 8 || shift % 24 > 16);
}

/* A block of one array, so that all have the same strides. It may run over the end of a row. */
static struct stfi_layout random_block(struct dice *dice) {
    const stf_shape shape = {
        .element_size = 2,
        .rank = 3,
        .extent = {dice_between(dice, 1, 3), dice_between(dice, 2, 3), dice_between(dice, 2, 4)},
        .stride = {1, 40, 40 * 8}};
    struct stfi_layout layout;
    struct stfi_error error;
    assert_int_equal(stfi_layout_make(&shape, &layout, &error), STF_OK);
    return layout;
}

static void check_index_of_wraps(struct stfi_layout (*draw_layout)(struct dice *)) {
    enum { SLOTS = 200 };
    static unsigned char owners[2 * ROOM];
    static struct stfi_datum data[SLOTS];
    const struct stfi_table table = {.data = data, .count = SLOTS};
    struct stfi_wraps wraps = {0};
    struct dice dice = {1, 0};
    for (int step = 0; step < 4 * TRIALS + SLOTS; step++) {
        const unsigned slot = step < 4 * TRIALS ? dice_below(&dice, SLOTS) : (unsigned)step % SLOTS;
        struct stfi_datum *datum = &data[slot];
        if (datum->wrapped) {
            stfi_wraps_remove(&wraps, &table, datum);
            for (size_t i = 0; i < element_count(&datum->layout); i++)
                memset((char *)datum->wrapped + offset_of(&datum->layout, i), 0,
                       datum->layout.element_size);
            datum->wrapped = NULL;
        } else if (step < 4 * TRIALS) {
            unsigned char *start = owners + dice_below(&dice, ROOM / 4);
            datum->layout = draw_layout(&dice);
            const bool found =
                stfi_wraps_find(&wraps, &table, start, &datum->layout, false) != NULL;
            assert_int_equal(found, claim(start, &datum->layout, 0) != 0);
            if (found)
                continue;
            datum->wrapped = start;
            claim(start, &datum->layout, 1);
            assert_true(stfi_wraps_add(&wraps, &table, datum));
        }
    }
    assert_null(wraps.roots[0]);
}

static void the_index_of_wraps_finds_every_overlap(void **state) {
    (void)state;
    check_index_of_wraps(random_layout);
    check_index_of_wraps(random_block);
}

/* A NULL `from` repeats the source's first element. */
static void check_walk(struct stfi_traversal walk, const struct stfi_layout *to,
                       const struct stfi_layout *from, const unsigned char *source) {
    unsigned char found[ROOM] = {0};
    unsigned char expected[ROOM] = {0};
    for (size_t i = 0; i < element_count(to); i++)
        memcpy(expected + offset_of(to, i), source + (from ? offset_of(from, i) : 0),
               to->element_size);
    stfi_traversal_run(&walk, found, source);
    assert_true(memcmp(found, expected, ROOM) == 0);
}

static void walks_move_every_element_and_nothing_else(void **state) {
    static unsigned char source[ROOM];
    (void)state;
    random_bytes(source, ROOM, 1);
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        struct dice dice = {seed, 0};
        const stf_shape shape = random_extents(&dice);
        const struct stfi_layout to = with_random_strides(&dice, shape);
        const struct stfi_layout from = with_random_strides(&dice, shape);
        const struct stfi_layout packed = stfi_layout_packed(&to);
        check_walk(stfi_traversal_copy(&to, &from), &to, &from, source);
        check_walk(stfi_traversal_copy(&packed, &from), &packed, &from, source);
        check_walk(stfi_traversal_unpack(&to), &to, &packed, source);
        check_walk(stfi_traversal_fill(&to), &to, NULL, source);

        /* Memcpy and memset nodes rely on these being one run and one dimension. */
        assert_int_equal(stfi_traversal_copy(&to, &to).rank == 0, !to.has_gaps);
        assert_true(to.has_gaps || stfi_traversal_fill(&to).rank <= 1);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_accepted_shape_has_distinct_elements_and_true_flags),
        cmocka_unit_test(layouts_overlap_exactly_where_they_share_a_byte),
        cmocka_unit_test(fields_of_a_huge_array_are_told_apart_at_once),
        cmocka_unit_test(the_index_of_wraps_finds_every_overlap),
        cmocka_unit_test(walks_move_every_element_and_nothing_else),
    };
    RUN_SUITE(argc, argv, tests);
}
