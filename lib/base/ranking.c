#include "lib/base/ranking.h"

#include <stdlib.h>

static int compare(const void *left, const void *right) {
    const struct stfi_ranked *a = left;
    const struct stfi_ranked *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void stfi_sort_ranked(struct stfi_ranked *items, size_t count) {
    qsort(items, count, sizeof *items, compare);
}
