#include "region.h"

#include <string.h>

#define MARGIN 32
#define REGION_BYTES 16384
#define RELEASED 0xA5

_Static_assert(MAX_SPAN_BYTES + 3 * MARGIN <= REGION_BYTES, "a region holds any datum");

void expect_bytes(const char *what, const void *actual, const void *expected, size_t size) {
    const unsigned char *found = actual;
    const unsigned char *wanted = expected;
    for (size_t i = 0; i < size; i++)
        if (found[i] != wanted[i])
            fail_msg("%s: byte %zu of %zu is 0x%02x, and should be 0x%02x", what, i, size, found[i],
                     wanted[i]);
}

static void transfer(const struct region *region, void *target, const void *source) {
    if (region->memory == MEMORY_DEVICE)
        assert_cuda(cudaMemcpy(target, source, region->size, cudaMemcpyDefault));
    else
        memcpy(target, source, region->size);
}

static void paint(const struct region *region, unsigned char *image,
                  const unsigned char *contents) {
    random_bytes(image, region->size, region->background);
    layout_scatter(&region->layout, image + region->offset, contents);
}

static void check_released(const struct region *region) {
    unsigned char actual[REGION_BYTES];
    unsigned char expected[REGION_BYTES];
    if (region->size == 0)
        return;
    transfer(region, actual, region->start);
    memset(expected, RELEASED, region->size);
    expect_bytes("memory that is no longer wrapped", actual, expected, region->size);
}

struct region *region_claim(struct regions *regions, struct fixture *f, struct dice *dice,
                            const struct recipe *recipe, const struct mix_layout *layout,
                            const unsigned char *contents) {
    struct region *region = regions->of[recipe->memory];
    if (!region->start) {
        unsigned char *all = fixture_alloc(f, recipe->memory, REGION_COUNT * REGION_BYTES);
        for (size_t i = 0; i < REGION_COUNT; i++)
            region[i] = (struct region){.memory = recipe->memory, .start = all + i * REGION_BYTES};
    }
    /* One of the first two that are free, so that addresses both recur and change. */
    for (unsigned skip = dice_below(dice, 2); region->in_use || skip-- != 0;)
        region++;
    check_released(region);

    region->in_use = true;
    region->offset = MARGIN + recipe->misalignment;
    region->size = region->offset + layout_span(layout) + MARGIN;
    region->layout = *layout;
    region->background = dice_bits(dice);
    unsigned char image[REGION_BYTES];
    paint(region, image, contents);
    transfer(region, region->start, image);
    return region;
}

void region_repaint(struct region *region, uint64_t background) {
    bool is_element[REGION_BYTES];
    unsigned char image[REGION_BYTES];
    memset(is_element, false, region->size);
    layout_set(&region->layout, is_element + region->offset, true);
    region->background = background;
    random_bytes(image, region->size, background);
    for (size_t i = 0; i < region->size; i++)
        if (!is_element[i])
            region->start[i] = image[i];
}

void region_check(const struct region *region, const unsigned char *contents) {
    static const char *const names[MEMORY_KINDS] = {
        "wrapped pageable memory", "wrapped pinned memory", "wrapped device memory",
        "wrapped managed memory"};
    unsigned char actual[REGION_BYTES];
    unsigned char expected[REGION_BYTES];
    unsigned char elements[MAX_DATUM_BYTES];
    transfer(region, actual, region->start);
    layout_gather(&region->layout, elements, actual + region->offset);
    if (contents)
        expect_bytes(names[region->memory], elements, contents, layout_bytes(&region->layout));
    paint(region, expected, elements);
    expect_bytes("the gaps and margins of wrapped memory", actual, expected, region->size);
}

void region_release(struct region *region) {
    unsigned char image[REGION_BYTES];
    memset(image, RELEASED, region->size);
    transfer(region, region->start, image);
    region->in_use = false;
}

void regions_check_released(const struct regions *regions) {
    for (size_t kind = 0; kind < MEMORY_KINDS; kind++)
        for (size_t i = 0; i < REGION_COUNT; i++)
            check_released(&regions->of[kind][i]);
}
