/* Parts and directories, against a table with an entry for each element. */
#include "lib/data/directory.h"
#include "random/dice.h"
#include "support/fixture.h"

#include <string.h>
#include <time.h>

enum { SIDE = 4, ELEMENTS = SIDE * SIDE * SIDE * SIDE, UNWRITTEN = -1 };

static bool holds(const struct stfi_part *part, size_t element) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++, element /= SIDE)
        if (element % SIDE < part->lower[d] || element % SIDE >= part->upper[d])
            return false;
    return true;
}

static struct stfi_layout layout_of(stf_shape shape) {
    struct stfi_layout layout;
    struct stfi_error error;
    assert_int_equal(stfi_layout_make(&shape, &layout, &error), STF_OK);
    return layout;
}

static void every_run_is_cut_into_its_own_elements(void **state) {
    (void)state;
    const struct stfi_layout whole =
        layout_of((stf_shape){.element_size = 2, .rank = 4, .extent = {SIDE, SIDE, SIDE, SIDE}});
    for (size_t first = 0; first < ELEMENTS; first++) {
        for (size_t end = first + 1; end <= ELEMENTS; end++) {
            const struct stfi_layout run = layout_of(stf_shape_1d(end - first, 2));
            const struct stfi_parts parts = stfi_parts_of(&whole, 2 * first, &run);
            size_t next = 2 * first;
            assert_true(parts.count <= sizeof parts.of / sizeof *parts.of);
            for (unsigned i = 0; i < parts.count; i++) {
                struct stfi_layout layout;
                assert_int_equal(stfi_part_layout(&whole, &parts.of[i], &layout), next);
                assert_false(layout.has_gaps);
                next += layout.span;
            }
            assert_int_equal(next, 2 * end);
        }
    }
}

static struct stfi_part draw_part(struct dice *dice) {
    struct stfi_part part;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        part.lower[d] = dice_below(dice, SIDE);
        part.upper[d] = dice_between(dice, (unsigned)part.lower[d] + 1, SIDE);
    }
    return part;
}

static int owner_of(const struct stfi_directory *directory, size_t element) {
    int owner = UNWRITTEN;
    for (size_t i = 0; i < stfi_piece_count(directory); i++) {
        const struct stfi_piece *piece = &stfi_pieces(directory)[i];
        if (!holds(&piece->part, element))
            continue;
        assert_int_equal(owner, UNWRITTEN);
        owner = (int)piece->owner;
    }
    return owner;
}

static void each_element_is_with_its_last_writer(void **state) {
    (void)state;
    struct dice dice = {1, 0};
    struct stfi_directory directory = {0};
    int owners[ELEMENTS];
    memset(owners, UNWRITTEN, sizeof owners);
    for (int round = 0; round < 300; round++) {
        const struct stfi_part read = draw_part(&dice);
        const struct stfi_part written = draw_part(&dice);
        const unsigned store = dice_below(&dice, STFI_STORES);
        assert_true(stfi_directory_cut(&directory, &read, 0));
        assert_true(stfi_directory_write(&directory, &written, store));
        assert_int_equal(stfi_directory_holders(&directory, &written), STFI_IN(store));
        for (size_t element = 0; element < ELEMENTS; element++) {
            owners[element] = holds(&written, element) ? (int)store : owners[element];
            assert_int_equal(owner_of(&directory, element), owners[element]);
        }
    }
    assert_true(stfi_directory_write(&directory,
                                     &(struct stfi_part){.upper = {SIDE, SIDE, SIDE, SIDE}}, 0));
    assert_int_equal(stfi_piece_count(&directory), 1);
    stfi_directory_free(&directory);
}

static void check_holding(const struct stfi_directory *directory, const struct stfi_part *part,
                          const struct stfi_holding *elements) {
    struct stfi_holding expected = {.holders = STFI_IN(STFI_STORES) - 1};
    for (size_t element = 0; element < ELEMENTS; element++) {
        if (!holds(part, element) || elements[element].owners == 0)
            continue;
        expected.holders &= elements[element].holders;
        expected.owners |= elements[element].owners;
    }
    const struct stfi_holding found = stfi_directory_holding(directory, part);
    assert_int_equal(found.holders, expected.holders);
    assert_int_equal(found.owners, expected.owners);
}

/* Stores 0 to 2 write, and store 3 only reads, so that it can be forgotten. */
static void each_element_is_with_its_readers(void **state) {
    (void)state;
    struct dice dice = {2, 0};
    struct stfi_directory directory = {0};
    struct stfi_holding elements[ELEMENTS] = {0};
    for (int round = 0; round < 3000; round++) {
        const struct stfi_part part = draw_part(&dice);
        const unsigned store = dice_below(&dice, 4);
        const bool writes = store != 3 && dice_chance(&dice, 40);
        const bool forgets = dice_chance(&dice, 3);
        if (writes)
            assert_true(stfi_directory_write(&directory, &part, store));
        assert_true(stfi_directory_cut(&directory, &part, STFI_IN(store)));
        STFI_FOR_PIECES(piece, &directory, &part, STFI_IN(store)) {
            assert_false(piece->holders & STFI_IN(store));
            stfi_directory_share(&directory, piece, store);
        }
        if (forgets)
            stfi_directory_forget(&directory, 3);
        for (size_t element = 0; element < ELEMENTS; element++) {
            if (writes && holds(&part, element))
                elements[element] = (struct stfi_holding){.owners = STFI_IN(store)};
            elements[element].holders |= holds(&part, element) ? STFI_IN(store) : 0;
            elements[element].holders &= forgets ? ~STFI_IN(3) : ~0U;
        }
        const struct stfi_part asked = draw_part(&dice);
        check_holding(&directory, &asked, elements);
        check_holding(&directory, &part, elements);
    }
    stfi_directory_free(&directory);
}

/* With a scan of all pieces for each tile, this would take minutes. */
static void a_sweep_over_many_tiles_is_not_quadratic(void **state) {
    (void)state;
    enum { TILES = 384 };
    struct stfi_directory directory = {0};
    assert_true(
        stfi_directory_write(&directory, &(struct stfi_part){.upper = {TILES, TILES, 1, 1}}, 0));
    const clock_t start = clock();
    for (unsigned sweep = 1; sweep <= 2; sweep++) {
        for (size_t n = 0; n < (size_t)TILES * TILES; n++) {
            const size_t i = sweep == 1 ? n % TILES : n / TILES;
            const size_t j = sweep == 1 ? n / TILES : n % TILES;
            const struct stfi_part tile = {{i, j}, {i + 1, j + 1, 1, 1}};
            assert_int_equal(stfi_directory_holders(&directory, &tile), STFI_IN(sweep - 1));
            assert_true(stfi_directory_write(&directory, &tile, sweep));
        }
    }
    assert_int_equal(stfi_piece_count(&directory), TILES * TILES);
    assert_true(clock() - start < 20 * CLOCKS_PER_SEC);
    stfi_directory_free(&directory);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(every_run_is_cut_into_its_own_elements),
        BARE_TEST(each_element_is_with_its_last_writer),
        BARE_TEST(each_element_is_with_its_readers),
        BARE_TEST(a_sweep_over_many_tiles_is_not_quadratic),
    };
    RUN_SUITE(argc, argv, tests);
}
