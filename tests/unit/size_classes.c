/* The geometric rounding of sizes. */
#include "lib/base/size.h"
#include "support/world.h"

static void classes_tile_all_sizes_up_to_the_largest(void **state) {
    (void)state;
    assert_int_equal(stfi_size_class(0), 0);
    assert_true(stfi_size_class(STFI_MAX_BYTES) < STFI_SIZE_CLASSES);
    for (unsigned i = 1; i <= stfi_size_class(STFI_MAX_BYTES); i++) {
        const size_t smallest = stfi_size_class_bytes(i - 1) + 1;
        const size_t largest = stfi_size_class_bytes(i);
        assert_true(smallest < largest && largest % 256 == 0);
        assert_int_equal(stfi_size_class(smallest), i);
        assert_int_equal(stfi_size_class(smallest + (largest - smallest) / 2), i);
        assert_int_equal(stfi_size_class(largest), i);
    }
}

static void a_class_holds_its_size_and_wastes_under_a_quarter(void **state) {
    (void)state;
    for (size_t size = 1; size <= STFI_MAX_BYTES; size += size / 10000 + 1) {
        const size_t capacity = stfi_size_class_bytes(stfi_size_class(size));
        assert_true(capacity >= size);
        assert_true(capacity - size < 256 || 4 * (capacity - size) < size);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_tile_all_sizes_up_to_the_largest),
        cmocka_unit_test(a_class_holds_its_size_and_wastes_under_a_quarter),
    };
    RUN_SUITE(argc, argv, tests);
}
