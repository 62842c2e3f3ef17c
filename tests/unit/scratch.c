/* How much memory the arena takes when every task of a wide DAG has scratch. */
#include "keys.h"

#include "support/world.h"

enum { MAX_SIDE = 64, SCRATCH_BYTES = 4096 };

static uint32_t tiles[MAX_SIDE][MAX_SIDE];

/* Either input may be STFI_NONE. */
static void update(uint32_t tile, uint32_t first, uint32_t second) {
    key_kernel(first, key_temporary(SCRATCH_BYTES));
    if (second != STFI_NONE)
        key_arg(STFI_READS, second);
    key_arg(STFI_READS | STFI_WRITES, tile);
}

static void update_by_rows(uint32_t side, uint32_t k) {
    for (uint32_t i = k + 1; i < side; i++) {
        update(tiles[i][k], tiles[k][k], STFI_NONE);
        update(tiles[i][i], tiles[i][k], STFI_NONE);
        for (uint32_t j = k + 1; j < i; j++)
            update(tiles[i][j], tiles[i][k], tiles[j][k]);
    }
}

static void update_by_columns(uint32_t side, uint32_t k) {
    for (uint32_t i = k + 1; i < side; i++)
        update(tiles[i][k], tiles[k][k], STFI_NONE);
    for (uint32_t j = k + 1; j < side; j++) {
        update(tiles[j][j], tiles[j][k], STFI_NONE);
        for (uint32_t i = j + 1; i < side; i++)
            update(tiles[i][j], tiles[i][k], tiles[j][k]);
    }
}

static size_t slots_for_cholesky(uint32_t side, void (*update_rest)(uint32_t, uint32_t)) {
    key_begin();
    for (uint32_t i = 0; i < side; i++)
        for (uint32_t j = 0; j <= i; j++)
            tiles[i][j] = key_datum(STFI_AT(STFI_DEVICE));
    for (uint32_t k = 0; k < side; k++) {
        update(tiles[k][k], STFI_NONE, STFI_NONE);
        update_rest(side, k);
    }
    struct stfi_dag plan = plan_of(key_end());
    const size_t slots = plan.arena_size / SCRATCH_BYTES;
    stfi_dag_free(&plan);
    return slots;
}

/* The first step's updates are unordered, so there can be no fewer slots than those. */
static void a_tiled_cholesky_needs_about_one_slot_for_each_tile(void **state) {
    (void)state;
    for (uint32_t side = 8; side <= MAX_SIDE; side *= 2) {
        const size_t unordered = side * (side - 1) / 2;
        const size_t tile_count = unordered + side;
        assert_in_range(slots_for_cholesky(side, update_by_rows), unordered, tile_count * 11 / 10);
        assert_in_range(slots_for_cholesky(side, update_by_columns), unordered,
                        tile_count * 11 / 10);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tiled_cholesky_needs_about_one_slot_for_each_tile),
    };
    RUN_SUITE(argc, argv, tests);
}
