/* The patterns that keys.h declares. */
#include "keys.h"

/* Returns the first of `count` data that are valid on the device. */
static uint32_t lasting(uint32_t count) {
    const uint32_t first = key_datum(STFI_AT(STFI_DEVICE));
    while (--count > 0)
        key_datum(STFI_AT(STFI_DEVICE));
    return first;
}

static void chain_with_constant(uint32_t n) {
    const uint32_t constant = lasting(1);
    const uint32_t x = lasting(3);
    key_kernel(STFI_NONE, constant);
    for (uint32_t i = 0; i < n; i++) {
        key_kernel(x + i % 3, x + (i + 1) % 3);
        key_arg(STFI_READS, constant);
    }
    key_kernel(STFI_NONE, constant);
}

static void lanes(uint32_t n) {
    enum { LANES = 8 };
    const uint32_t x = lasting(2 * LANES);
    for (uint32_t i = 0; i < n; i++)
        key_kernel(x + i % (2 * LANES), x + (i + LANES) % (2 * LANES));
}

static void stencil(uint32_t n, uint32_t width) {
    const uint32_t x = lasting(2 * width);
    for (uint32_t i = 0; i < n; i++) {
        const uint32_t cell = i % width;
        const uint32_t from = x + i / width % 2 * width;
        key_kernel(from + cell, x + (i + width) % (2 * width));
        key_arg(STFI_READS, from + (cell + 1) % width);
        key_arg(STFI_READS, from + (cell + width - 1) % width);
    }
}

static void narrow_stencil(uint32_t n) {
    stencil(n, 8);
}

static void wide_stencil(uint32_t n) {
    stencil(n, 300);
}

static void fork_joins(uint32_t n) {
    enum { WIDTH = 500 };
    const uint32_t hub = lasting(1);
    const uint32_t parts = lasting(WIDTH);
    for (uint32_t round = 0; round < n / WIDTH; round++) {
        for (uint32_t i = 0; i < WIDTH; i++)
            key_kernel(hub, parts + i);
        key_kernel(STFI_NONE, hub);
        for (uint32_t i = 0; i < WIDTH; i++)
            key_arg(STFI_READS, parts + i);
    }
}

static void readers(uint32_t n) {
    const uint32_t x = lasting(1);
    key_kernel(STFI_NONE, x);
    for (uint32_t i = 0; i < n; i++)
        key_kernel(x, STFI_NONE);
    key_kernel(STFI_NONE, x);
}

static void chained_temporaries(uint32_t n) {
    uint32_t previous = STFI_NONE;
    for (uint32_t i = 0; i < n; i++) {
        const uint32_t next = key_temporary((size_t)256 << i % 7);
        key_kernel(previous, next);
        previous = next;
    }
}

static void unordered_temporaries(uint32_t n) {
    for (uint32_t i = 0; i < n; i++)
        key_kernel(STFI_NONE, key_temporary((size_t)256 << i % 7));
}

/* One temporary has many readers, and each later one follows all of them but the first. */
static void nearly_vacant_temporary(uint32_t n) {
    const uint32_t shared = key_temporary(4096);
    const uint32_t x = lasting(1);
    key_kernel(STFI_NONE, shared);
    key_kernel(shared, STFI_NONE);
    for (uint32_t i = 0; i < n / 2; i++)
        key_kernel(shared, x);
    for (uint32_t i = 0; i < n / 2; i++)
        key_kernel(x, key_temporary(4096));
}

const struct pattern patterns[PATTERN_COUNT] = {
    {"a chain with a constant", chain_with_constant, true},
    {"lanes", lanes, true},
    {"a narrow stencil", narrow_stencil, true},
    {"a wide stencil", wide_stencil, true},
    {"forks and joins", fork_joins, true},
    {"readers", readers, true},
    {"chained temporaries", chained_temporaries, true},
    {"unordered temporaries", unordered_temporaries, true},
    {"a nearly vacant temporary", nearly_vacant_temporary, false},
};
