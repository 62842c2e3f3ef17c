#include "lib/data/wraps.h"

#include "lib/base/hash.h"

#include <stdlib.h>

/* A treap ordered by start, whose priorities are hashes of the starts. Spans may intersect, since
 * strided data can interleave, so each node also knows the highest end below it. Starts are
 * distinct: a first byte always belongs to an element. The expected depth, which bounds the
 * recursion here, is logarithmic. */
struct stfi_wrap {
    uintptr_t start;
    uintptr_t end;
    uintptr_t highest_end;
    uint32_t slot;
    struct stfi_wrap *left;
    struct stfi_wrap *right;
};

// NOLINTBEGIN(misc-no-recursion)

static struct stfi_wrap *refresh(struct stfi_wrap *node) {
    node->highest_end = node->end;
    if (node->left && node->left->highest_end > node->highest_end)
        node->highest_end = node->left->highest_end;
    if (node->right && node->right->highest_end > node->highest_end)
        node->highest_end = node->right->highest_end;
    return node;
}

static struct stfi_wrap *join(struct stfi_wrap *low, struct stfi_wrap *high) {
    if (!low || !high)
        return low ? low : high;
    if (stfi_hash_word(low->start) > stfi_hash_word(high->start)) {
        low->right = join(low->right, high);
        return refresh(low);
    }
    high->left = join(low, high->left);
    return refresh(high);
}

/* Nodes that start below `start` go to *low, and the rest to *high. */
static void split(struct stfi_wrap *node, uintptr_t start, struct stfi_wrap **low,
                  struct stfi_wrap **high) {
    if (!node) {
        *low = *high = NULL;
    } else if (node->start < start) {
        split(node->right, start, &node->right, high);
        *low = refresh(node);
    } else {
        split(node->left, start, low, &node->left);
        *high = refresh(node);
    }
}

static const struct stfi_datum *find(const struct stfi_wrap *node, const struct stfi_table *table,
                                     uintptr_t start, const struct stfi_layout *layout) {
    for (; node && node->highest_end > start; node = node->right) {
        const struct stfi_datum *found = find(node->left, table, start, layout);
        if (found || node->start >= start + layout->span)
            return found;
        const struct stfi_datum *datum = &table->data[node->slot];
        if (stfi_layouts_overlap(node->start, &datum->layout, start, layout))
            return datum;
    }
    return NULL;
}

// NOLINTEND(misc-no-recursion)

const struct stfi_datum *stfi_wraps_find(const struct stfi_wraps *wraps,
                                         const struct stfi_table *table, const void *memory,
                                         const struct stfi_layout *layout) {
    return layout->span ? find(wraps->root, table, (uintptr_t)memory, layout) : NULL;
}

bool stfi_wraps_add(struct stfi_wraps *wraps, const struct stfi_table *table,
                    const struct stfi_datum *datum) {
    if (datum->layout.span == 0)
        return true;
    struct stfi_wrap *node = calloc(1, sizeof *node);
    if (!node)
        return false;
    node->start = (uintptr_t)datum->wrapped;
    node->end = node->start + datum->layout.span;
    node->slot = stfi_table_slot(table, datum);

    struct stfi_wrap *low = NULL;
    struct stfi_wrap *high = NULL;
    split(wraps->root, node->start, &low, &high);
    wraps->root = join(join(low, refresh(node)), high);
    return true;
}

void stfi_wraps_remove(struct stfi_wraps *wraps, const struct stfi_datum *datum) {
    if (datum->layout.span == 0)
        return;
    struct stfi_wrap *low = NULL;
    struct stfi_wrap *rest = NULL;
    struct stfi_wrap *node = NULL;
    struct stfi_wrap *high = NULL;
    split(wraps->root, (uintptr_t)datum->wrapped, &low, &rest);
    split(rest, (uintptr_t)datum->wrapped + 1, &node, &high);
    free(node);
    wraps->root = join(low, high);
}
