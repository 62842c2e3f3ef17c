/* The memory that programs wrap. Around and between a datum's elements lies a background that the
 * library must leave alone, as it must a region that is no longer wrapped.
 *
 * Regions are cut from one allocation of each kind: freeing CUDA memory waits for the device, and
 * would hide a missing wait. */
#ifndef STF_TESTS_RANDOM_REGION_H
#define STF_TESTS_RANDOM_REGION_H

#include "program.h"

#define REGION_COUNT (MAX_SLOTS + 2)

struct region {
    enum memory_kind memory;
    unsigned char *start;
    bool in_use;
    size_t size; /* how much of it the latest datum and its margins took */
    size_t offset;
    struct mix_layout layout;
    uint64_t background;
};

/* Starts as all zero. */
struct regions {
    struct region of[MEMORY_KINDS][REGION_COUNT];
};

/* A region that holds the packed `contents` in the layout. For device memory, the copy that puts
 * them there may still be queued on the legacy stream. */
struct region *region_claim(struct regions *regions, struct fixture *f, struct dice *dice,
                            const struct recipe *recipe, const struct mix_layout *layout,
                            const unsigned char *contents);

static inline void *region_data(const struct region *region) {
    return region->start + region->offset;
}

/* Changes the background of host memory, which is the user's to change even while wrapped. */
void region_repaint(struct region *region, uint64_t background);

/* Checks the background, and the elements too unless `contents` is NULL. */
void region_check(const struct region *region, const unsigned char *contents);

void region_release(struct region *region);
void regions_check_released(const struct regions *regions);

/* Fails the test, and says where, if the bytes differ. */
void expect_bytes(const char *what, const void *actual, const void *expected, size_t size);

#endif
