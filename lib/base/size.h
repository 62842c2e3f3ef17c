/* Comparing sizes, and rounding them up. */
#ifndef STF_LIB_BASE_SIZE_H
#define STF_LIB_BASE_SIZE_H

#include <stddef.h>
#include <stdint.h>

/* As CUDA aligns its allocations. The host back end does the same, since host versions may rely on
 * what their kernels do. */
enum { STFI_DATA_ALIGNMENT = 256 };

static inline int stfi_lesser(int a, int b) {
    return a < b ? a : b;
}

static inline int stfi_greater(int a, int b) {
    return a > b ? a : b;
}

static inline size_t stfi_smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t stfi_larger(size_t a, size_t b) {
    return a > b ? a : b;
}

/* The sum, or SIZE_MAX if that is less. */
static inline size_t stfi_add_bytes(size_t a, size_t b) {
    return a + stfi_smaller(b, SIZE_MAX - a);
}

static inline size_t stfi_round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

static inline uint64_t stfi_divide_up(uint64_t count, uint64_t each) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no caller has none of anything
    return (count + each - 1) / each;
}

/* The logarithm of a count, rounded up, or `most` if that is less. */
static inline uint8_t stfi_count_class(int64_t count, int most) {
    return (uint8_t)stfi_lesser(count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0, most);
}

/* Geometric rounding of sizes: multiples of 256 bytes, four to each doubling. A sweep of lengths
 * meets logarithmically many classes, and a large chunk wastes under a quarter of its size. */

/* The largest size that has a class, and so the largest datum. */
#define STFI_MAX_BYTES ((size_t)1 << 60)
#define STFI_SIZE_CLASSES 208

static inline unsigned stfi_size_class(size_t bytes) {
    if (bytes <= 2048)
        return (unsigned)((bytes + 255) / 256);
    unsigned doublings = 53 - (unsigned)__builtin_clzll(bytes - 1);
    return 4 * doublings + (unsigned)((bytes - 1) >> (doublings + 8)) + 1;
}

static inline size_t stfi_size_class_bytes(unsigned size_class) {
    unsigned doublings = size_class <= 8 ? 0 : (size_class - 5) / 4;
    return (size_t)(size_class - 4 * doublings) << (doublings + 8);
}

#endif
