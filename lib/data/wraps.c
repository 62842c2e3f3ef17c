#include "lib/data/wraps.h"

#include "lib/base/hash.h"
#include "lib/base/size.h"

#include <stdlib.h>
#include <string.h>

/* A treap ordered by start and then by slot, whose priorities are hashes of those. The expected
 * depth, which bounds the recursion here, is logarithmic.
 *
 * Spans may intersect, since strided data can interleave, so each node also knows the highest end
 * below it. All the rows of a matrix span each other, and what tells those apart is their band for
 * the stride that they share. A band's period is 0 where there is no such stride. */
struct stfi_wrap {
    uintptr_t start;
    uintptr_t end;
    uintptr_t highest_end;
    struct stfi_band bands[STF_MAX_RANK];
    struct stfi_band bands_below[STF_MAX_RANK]; /* its own included */
    uint32_t slot;
    struct stfi_wrap *left;
    struct stfi_wrap *right;
};

static struct stfi_band band_around(struct stfi_band a, struct stfi_band b) {
    if (a.period != b.period)
        return (struct stfi_band){0};
    const size_t start = stfi_smaller(a.start, b.start);
    const size_t end = stfi_larger(a.start + a.width, b.start + b.width);
    return (struct stfi_band){a.period, start, end - start};
}

static void take_in(struct stfi_wrap *node, const struct stfi_wrap *child) {
    if (!child)
        return;
    if (child->highest_end > node->highest_end)
        node->highest_end = child->highest_end;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        if (node->bands_below[d].period != 0)
            node->bands_below[d] = band_around(node->bands_below[d], child->bands_below[d]);
}

static struct stfi_wrap *refresh(struct stfi_wrap *node) {
    node->highest_end = node->end;
    memcpy(node->bands_below, node->bands, sizeof node->bands);
    take_in(node, node->left);
    take_in(node, node->right);
    return node;
}

/* False if nothing at or below the node can overlap the layout. */
static bool may_reach(const struct stfi_wrap *node, uintptr_t start,
                      const struct stfi_layout *layout) {
    if (!node || node->highest_end <= start)
        return false;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        const struct stfi_band band = node->bands_below[d];
        if (band.period != 0 &&
            stfi_bands_are_apart(band, stfi_layout_band(start, layout, band.period)))
            return false;
    }
    return true;
}

static uint64_t priority(const struct stfi_wrap *node) {
    return stfi_hash_word(node->start ^ (uint64_t)node->slot << 40);
}

// NOLINTBEGIN(misc-no-recursion)

static struct stfi_wrap *join(struct stfi_wrap *low, struct stfi_wrap *high) {
    if (!low || !high)
        return low ? low : high;
    if (priority(low) > priority(high)) {
        low->right = join(low->right, high);
        return refresh(low);
    }
    high->left = join(low, high->left);
    return refresh(high);
}

/* Nodes that come before that start and slot go to *low, and the rest to *high. */
static void split(struct stfi_wrap *node, uintptr_t start, uint32_t slot, struct stfi_wrap **low,
                  struct stfi_wrap **high) {
    if (!node) {
        *low = *high = NULL;
    } else if (node->start != start ? node->start < start : node->slot < slot) {
        split(node->right, start, slot, &node->right, high);
        *low = refresh(node);
    } else {
        split(node->left, start, slot, low, &node->left);
        *high = refresh(node);
    }
}

static const struct stfi_datum *find(const struct stfi_wrap *node, const struct stfi_table *table,
                                     uintptr_t start, const struct stfi_layout *layout) {
    for (; may_reach(node, start, layout); node = node->right) {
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
                                         const struct stfi_layout *layout, bool read_only) {
    const struct stfi_datum *found = NULL;
    for (int i = 0; layout->span != 0 && !found && i < (read_only ? 1 : 2); i++)
        found = find(wraps->roots[i], table, (uintptr_t)memory, layout);
    return found;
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
    const struct stfi_layout *layout = &datum->layout;
    for (unsigned d = 0; layout->has_gaps && d < layout->rank; d++)
        if (stfi_layout_steps(layout, d))
            node->bands[d] =
                stfi_layout_band(node->start, layout, layout->stride[d] * layout->element_size);

    struct stfi_wrap *low = NULL;
    struct stfi_wrap *high = NULL;
    struct stfi_wrap **root = &wraps->roots[datum->read_only];
    split(*root, node->start, node->slot, &low, &high);
    *root = join(join(low, refresh(node)), high);
    return true;
}

void stfi_wraps_remove(struct stfi_wraps *wraps, const struct stfi_table *table,
                       const struct stfi_datum *datum) {
    const uint32_t slot = stfi_table_slot(table, datum);
    struct stfi_wrap **root = &wraps->roots[datum->read_only];
    struct stfi_wrap *low = NULL;
    struct stfi_wrap *rest = NULL;
    struct stfi_wrap *node = NULL;
    struct stfi_wrap *high = NULL;
    split(*root, (uintptr_t)datum->wrapped, slot, &low, &rest);
    split(rest, (uintptr_t)datum->wrapped, slot + 1, &node, &high);
    free(node);
    *root = join(low, high);
}
