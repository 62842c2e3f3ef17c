/* The edges of a DAG whose nodes are numbered in an order that it allows. */
#ifndef STF_LIB_IR_EDGES_H
#define STF_LIB_IR_EDGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Node v comes after from[start[v]] up to from[start[v + 1]], which are distinct and below v. */
struct stfi_edges {
    uint32_t node_count;
    uint32_t *start;
    uint32_t *from;
};

/* Room for `capacity` edges; start[0] is 0. Returns false when out of memory. */
bool stfi_edges_init(struct stfi_edges *edges, uint32_t node_count, size_t capacity);
void stfi_edges_free(struct stfi_edges *edges);

static inline uint32_t stfi_edges_into(const struct stfi_edges *edges, uint32_t node) {
    return edges->start[node + 1] - edges->start[node];
}

#define STFI_FOR_PARENTS(parent, edges, node)                                                      \
    for (const uint32_t *parent = (edges)->from + (edges)->start[node],                            \
                        *parent##_end = (edges)->from + (edges)->start[(node) + 1];                \
         (parent) < parent##_end; (parent)++)

/* Drops edges that other paths imply. Each such edge makes instantiation slower, and can keep the
 * driver from seeing a chain as a chain. The nodes stay ordered exactly as they were, and each
 * one's edges end in rising order. Returns false when out of memory, with `edges` as it was. */
bool stfi_edges_prune(struct stfi_edges *edges);

/* Each node's depth, which counts the edges of the longest path to it, and after those the
 * greatest. To be freed with free(); NULL when out of memory. */
uint32_t *stfi_edges_depths(const struct stfi_edges *edges);

/* Adds one to a rising list that has room for it, and returns the new count. */
static inline uint32_t stfi_insert_parent(uint32_t *parents, uint32_t count, uint32_t parent) {
    uint32_t position = count;
    for (; position > 0 && parents[position - 1] > parent; position--)
        parents[position] = parents[position - 1];
    parents[position] = parent;
    return count + 1;
}

/* Answers "does the DAG order u before v?" in constant time, from a summary of constant size per
 * node. Exact answers would take quadratic memory, so this errs one way: "yes" is always true, and
 * a wrong "no" only costs a redundant edge or unshared memory.
 *
 * Three summaries cover each other's blind spots:
 *   window  exact, for the 192 or more nodes before v
 *   tracks  the latest ancestor on each of 16 chains, at any distance
 *   floor   the node below which all are ancestors, as after a wide fork and join */

enum { STFI_WINDOW_WORDS = 4, STFI_TRACKS = 16 };

/* Each summary counts the node as its own ancestor. */
struct stfi_ancestors {
    uint64_t window[STFI_WINDOW_WORDS]; /* word w has the 64 nodes from 64 * (v / 64 - w) */
    uint32_t track_end[STFI_TRACKS];    /* the latest ancestor in each track, plus one */
    uint32_t floor;
    uint32_t track;
    uint32_t chain; /* tracks are reused; this is the first node of the chain that v is on */
};

/* One summary per node, to be freed with free(); NULL when out of memory. */
struct stfi_ancestors *stfi_find_ancestry(const struct stfi_edges *edges);

/* Whether u is known to be v or an ancestor of v. Needs u <= v. */
static inline bool stfi_precedes(const struct stfi_ancestors *ancestry, uint32_t u, uint32_t v) {
    const struct stfi_ancestors *of_v = &ancestry[v];
    const uint32_t words_back = v / 64 - u / 64;
    if (words_back < STFI_WINDOW_WORDS)
        return of_v->window[words_back] >> u % 64 & 1;
    if (u < of_v->floor)
        return true;
    const uint32_t end = of_v->track_end[ancestry[u].track];
    return end > u && ancestry[end - 1].chain == ancestry[u].chain;
}

#endif
