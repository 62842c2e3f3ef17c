/* Putting things in order of a rank. */
#ifndef STF_LIB_BASE_RANKING_H
#define STF_LIB_BASE_RANKING_H

#include <stddef.h>
#include <stdint.h>

struct stfi_ranked {
    double rank;
    uint32_t index;
};

/* The highest rank first, and of equal ones the lowest index. */
void stfi_sort_ranked(struct stfi_ranked *items, size_t count);

#endif
