#include "lib/plan/prune.h"

#include <stdlib.h>
#include <string.h>

/* A node's edges are compared with at most this many others, which keeps wide joins linear. */
enum { MAX_COMPARED = 32 };

static int compare_nodes(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a;
    const uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static void sort_nodes(uint32_t *nodes, uint32_t count) {
    if (count > MAX_COMPARED) {
        qsort(nodes, count, sizeof *nodes, compare_nodes);
        return;
    }
    for (uint32_t i = 1; i < count; i++) {
        const uint32_t node = nodes[i];
        uint32_t j = i;
        for (; j > 0 && nodes[j - 1] > node; j--)
            nodes[j] = nodes[j - 1];
        nodes[j] = node;
    }
}

/* Marks the parents of v's parents. That finds what the ancestry can lose in a wide graph: an
 * early task, such as one that sets a constant, that every task along a chain depends on. */
static void mark_grandparents(const struct stfi_edges *edges, uint32_t v, uint32_t *grandchild) {
    for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++) {
        const uint32_t parent = edges->from[e];
        if (stfi_edges_into(edges, parent) > MAX_COMPARED)
            continue;
        for (uint32_t g = edges->start[parent]; g < edges->start[parent + 1]; g++)
            grandchild[edges->from[g]] = v;
    }
}

/* Whether a later parent follows parents[0]. The nearest ones and the last are tried. */
static bool leads_to_later_parent(const struct stfi_ancestors *ancestry, const uint32_t *parents,
                                  uint32_t count) {
    for (uint32_t i = 1; i < count && i <= MAX_COMPARED; i++)
        if (stfi_precedes(ancestry, parents[0], parents[i]))
            return true;
    return count > MAX_COMPARED && stfi_precedes(ancestry, parents[0], parents[count - 1]);
}

bool stfi_plan_prune(const struct stfi_edges *edges, const struct stfi_ancestors *ancestry,
                     struct stfi_edges *kept) {
    uint32_t *grandchild = calloc((size_t)edges->node_count + 1, sizeof *grandchild);
    if (!grandchild || !stfi_edges_init(kept, edges->node_count, edges->start[edges->node_count])) {
        free(grandchild);
        return false;
    }
    uint32_t kept_count = 0;
    for (uint32_t v = 0; v < edges->node_count; v++) {
        const uint32_t count = stfi_edges_into(edges, v);
        uint32_t *parents = kept->from + kept_count;
        memcpy(parents, edges->from + edges->start[v], count * sizeof *parents);
        sort_nodes(parents, count);
        if (count > 1)
            mark_grandparents(edges, v, grandchild);
        for (uint32_t i = 0; i < count; i++) {
            const bool implied = grandchild[parents[i]] == v ||
                                 leads_to_later_parent(ancestry, parents + i, count - i);
            if (!implied)
                kept->from[kept_count++] = parents[i];
        }
        kept->start[v + 1] = kept_count;
    }
    free(grandchild);
    return true;
}
