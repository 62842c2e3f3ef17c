#include "lib/ir/edges.h"

#include <stdlib.h>
#include <string.h>

static void inherit(struct stfi_ancestors *restrict heir,
                    const struct stfi_ancestors *restrict parent, uint32_t words_back) {
    for (uint32_t w = words_back; w < STFI_WINDOW_WORDS; w++)
        heir->window[w] |= parent->window[w - words_back];
    for (int track = 0; track < STFI_TRACKS; track++) {
        const uint32_t own = heir->track_end[track];
        heir->track_end[track] = parent->track_end[track] > own ? parent->track_end[track] : own;
    }
    if (parent->floor > heir->floor)
        heir->floor = parent->floor;
}

/* Extends the latest chain that ends in an ancestor, or else starts one in the stalest track. */
static void join_track(struct stfi_ancestors *ancestry, uint32_t v, uint32_t *track_ends) {
    struct stfi_ancestors *node = &ancestry[v];
    uint32_t stalest = 0;
    uint32_t extended_end = 0;
    for (uint32_t track = 0; track < STFI_TRACKS; track++) {
        if (track_ends[track] < track_ends[stalest])
            stalest = track;
        if (track_ends[track] == node->track_end[track] && track_ends[track] > extended_end)
            extended_end = track_ends[track];
    }
    node->track = extended_end ? ancestry[extended_end - 1].track : stalest;
    node->chain = extended_end ? ancestry[extended_end - 1].chain : v;
    node->track_end[node->track] = track_ends[node->track] = v + 1;
}

/* The steps are bounded by the node's edges, which keeps the whole pass linear. */
static void raise_floor(struct stfi_ancestors *ancestry, uint32_t v, const uint32_t *last_child,
                        size_t steps) {
    uint32_t *floor = &ancestry[v].floor;
    for (; steps > 0 && *floor < v; steps--, ++*floor)
        if (last_child[*floor] != v && !stfi_precedes(ancestry, *floor, v))
            return;
}

struct stfi_ancestors *stfi_find_ancestry(const struct stfi_edges *edges) {
    struct stfi_ancestors *ancestry = calloc((size_t)edges->node_count + 1, sizeof *ancestry);
    uint32_t *last_child = calloc((size_t)edges->node_count + 1, sizeof *last_child);
    if (!ancestry || !last_child) {
        free(ancestry);
        free(last_child);
        return NULL;
    }
    uint32_t track_ends[STFI_TRACKS] = {0};
    for (uint32_t v = 0; v < edges->node_count; v++) {
        ancestry[v].window[0] = (uint64_t)1 << v % 64;
        for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++) {
            const uint32_t u = edges->from[e];
            inherit(&ancestry[v], &ancestry[u], v / 64 - u / 64);
            last_child[u] = v;
        }
        join_track(ancestry, v, track_ends);
        raise_floor(ancestry, v, last_child, 4 * (size_t)stfi_edges_into(edges, v));
    }
    free(last_child);
    return ancestry;
}

bool stfi_edges_init(struct stfi_edges *edges, uint32_t node_count, size_t capacity) {
    edges->node_count = node_count;
    edges->start = calloc((size_t)node_count + 1, sizeof *edges->start);
    edges->from = calloc(capacity + 1, sizeof *edges->from);
    if (edges->start && edges->from)
        return true;
    stfi_edges_free(edges);
    return false;
}

void stfi_edges_free(struct stfi_edges *edges) {
    free(edges->start);
    free(edges->from);
    *edges = (struct stfi_edges){0};
}

uint32_t *stfi_edges_depths(const struct stfi_edges *edges) {
    uint32_t *depths = calloc((size_t)edges->node_count + 1, sizeof *depths);
    for (uint32_t v = 0; depths && v < edges->node_count; v++) {
        STFI_FOR_PARENTS (parent, edges, v)
            if (depths[*parent] >= depths[v])
                depths[v] = depths[*parent] + 1;
        if (depths[v] > depths[edges->node_count])
            depths[edges->node_count] = depths[v];
    }
    return depths;
}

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

static void keep_needed(const struct stfi_edges *edges, const struct stfi_ancestors *ancestry,
                        uint32_t *grandchild, struct stfi_edges *kept) {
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
}

bool stfi_edges_prune(struct stfi_edges *edges) {
    struct stfi_ancestors *ancestry = stfi_find_ancestry(edges);
    uint32_t *grandchild = calloc((size_t)edges->node_count + 1, sizeof *grandchild);
    struct stfi_edges kept;
    const bool ok = ancestry && grandchild &&
                    stfi_edges_init(&kept, edges->node_count, edges->start[edges->node_count]);
    if (ok) {
        keep_needed(edges, ancestry, grandchild, &kept);
        stfi_edges_free(edges);
        *edges = kept;
    }
    free(grandchild);
    free(ancestry);
    return ok;
}
